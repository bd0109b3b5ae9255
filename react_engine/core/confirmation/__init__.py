"""Classifies the reply to a confirmation question, without a model call."""

from .lexicon import ConfirmationLexicon
from .parser import Confirmation, Decision, parse_reply

__all__ = ["Confirmation", "ConfirmationLexicon", "Decision", "parse_reply"]
