"""The check that an answer claims an effect only if the event log shows it."""

from .contradictions import WriteMatcher
from .lexicon import ClaimLexicon
from .validator import ClaimValidator

__all__ = ["ClaimLexicon", "ClaimValidator", "WriteMatcher"]
