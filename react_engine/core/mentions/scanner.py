"""Applies rules to one message. Each match is masked, so that the 8 of "March 8" is not also a number."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from re import Match

from ..figure_parser.extractor import normalize_text
from ..lexicon import Lexicon
from .mention import Mention, MentionKind

_MASK_CHARACTER = "\0"


class Scanner:
    def __init__(self, text: str, reference_date: date, lexicon: Lexicon) -> None:
        self.text = text
        self.reference_date = reference_date
        self.lexicon = lexicon
        self.normalized = normalize_text(text, lexicon)  # has the same indexes as `text`
        self.unmatched = self.normalized
        self.mentions: list[Mention] = []

    def apply_rule(self, kind: MentionKind, template: str, rule: Rule) -> None:
        """Add a mention for each match of `template` for which `rule` returns values, and mask it."""
        spans = []
        for match in self.find_matches(template):
            if values := rule(match, self):
                self.add_mention(kind, match.span(), values)
                spans.append(match.span())
        self.mask_spans(spans)

    def find_matches(self, template: str) -> Iterable[Match[str]]:
        return self.lexicon.patterns[template].finditer(self.unmatched)

    def add_mention(self, kind: MentionKind, span: tuple[int, int], values: Iterable[object]) -> None:
        self.mentions.append(Mention(kind, self.text[span[0] : span[1]], span, tuple(dict.fromkeys(map(str, values)))))

    def mask_spans(self, spans: Iterable[tuple[int, int]]) -> None:
        """`spans` must be in ascending order and must not overlap."""
        segments = []
        position = 0
        for start, end in spans:
            segments += [self.unmatched[position:start], _MASK_CHARACTER * (end - start)]
            position = end
        self.unmatched = "".join(segments) + self.unmatched[position:]

    def get_value(self, list_name: str, word: str | None) -> int:
        """Return the integer that the lexicon maps `word` to, or 0 if the list lacks it."""
        return int(self.lexicon.data[list_name].get(word, 0))


Rule = Callable[[Match[str], Scanner], Sequence[object]]
