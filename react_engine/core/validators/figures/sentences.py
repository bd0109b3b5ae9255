"""Finds the sentence and the clause around a figure."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import NamedTuple

from ...figure_parser.extractor import normalize_text
from ...figure_parser.figure import Figure
from ...lexicon import Lexicon

MAX_CONTEXT_LENGTH = 300  # characters on each side of a figure, so that a long sentence costs linear time

# A period ends no sentence after list numbering or in "e.g. X", and none before a digit or a lowercase letter.
_SENTENCE_END = re.compile(
    r"""(?: [。！？]+ | [!?]+(?=\s) | \n | (?<![.][a-z]) (?<!^\d) (?<!^\d\d) [.] (?=[ ]+[^\s\da-z]) ) \s*""",
    re.VERBOSE | re.MULTILINE,
)
_CLAUSE_END = re.compile(r"[，;—]|,(?!\d)|\b(?:but|because|while|whereas)\b")


class FigureContext(NamedTuple):
    """Normalized text around one figure."""

    text: str
    sentence: str
    prefix: str  # from the start of the clause to the figure
    suffix: str  # from the figure to the end of the clause

    @property
    def clause(self) -> str:
        return self.prefix + self.text + self.suffix

    @property
    def is_question(self) -> bool:
        return self.sentence.rstrip("*_\"') \n").endswith("?")


class SegmentedText:
    def __init__(self, text: str, lexicon: Lexicon) -> None:
        self.normalized = normalize_text(text, lexicon).replace("’", "'")
        self._boundaries = sorted({0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)})

    @property
    def sentence_spans(self) -> list[tuple[int, int]]:
        """Each span includes the whitespace that follows its sentence."""
        return list(zip(self._boundaries, self._boundaries[1:], strict=False))

    def get_sentence_index(self, figure: Figure) -> int:
        return bisect_right(self._boundaries, figure.start) - 1

    def get_context(self, figure: Figure) -> FigureContext:
        index = self.get_sentence_index(figure)
        start = max(self._boundaries[index], figure.start - MAX_CONTEXT_LENGTH)
        end = min(self._boundaries[index + 1], figure.end + MAX_CONTEXT_LENGTH)
        text = self.normalized
        prefix = _CLAUSE_END.split(text[start : figure.start])[-1]
        suffix = _CLAUSE_END.split(text[figure.end : end])[0]
        return FigureContext(text[figure.start : figure.end], text[start:end], prefix, suffix)
