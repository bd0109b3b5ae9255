"""Resolves the dates, times, numbers and identifiers in a message to canonical values, in English and Chinese."""

from .finder import find_mentions
from .grounding import SourceText, canonicalize_mentions, is_mentioned
from .mention import Mention

__all__ = ["Mention", "SourceText", "canonicalize_mentions", "find_mentions", "is_mentioned"]
