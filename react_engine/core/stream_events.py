"""The items that a stream yields besides the log's events, and their reduction to plain text."""

from __future__ import annotations

from dataclasses import dataclass

from .reply import Reply


@dataclass(frozen=True, slots=True)
class Text:
    """A validated piece of the reply."""

    text: str


@dataclass(frozen=True, slots=True)
class Retraction:
    """Withdraws `text`, the pieces since the last retraction, because their answer was rejected."""

    text: str


class TextStreamReducer:
    """Reduces stream items to text, for a consumer that cannot retract what it has shown.

    If the corrected answer starts with the retracted text, only its remainder is emitted. Otherwise it follows on a
    new line.
    """

    def __init__(self) -> None:
        self._retracted_text = ""
        self._replacement_text = ""

    def __call__(self, item: object) -> str:
        if isinstance(item, Retraction):
            self._retracted_text = self._retracted_text or item.text
            self._replacement_text = ""
        elif isinstance(item, Text):
            if not self._retracted_text:
                return item.text
            self._replacement_text += item.text
        retracted = self._retracted_text
        replacement = self._replacement_text
        if not replacement or (retracted.startswith(replacement) and not isinstance(item, Reply)):
            return ""
        self._retracted_text = ""
        self._replacement_text = ""
        return replacement[len(retracted) :] if replacement.startswith(retracted) else f"\n{replacement}"
