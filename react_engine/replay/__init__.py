"""Replays recorded dialogues against the current agent: offline as regression tests, or live to compare models."""

from .runs import Run
from .session import Replay

__all__ = ["Replay", "Run"]
