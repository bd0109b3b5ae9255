"""Stores dialogues in SQLite, PostgreSQL or MySQL. Workers are stateless and coordinate through the database."""

from .queries import Summary, Unanswered
from .sql import SqlStore

__all__ = ["SqlStore", "Summary", "Unanswered"]
