"""Detects that two answers contradict each other: one says yes where the other says no.

This is a lexical test with the word lists of `protocols/polarity.yaml`. It finds an opposite opening word, a predicate
that only one answer negates, and opposite states. It misses a contradiction that shares no such word.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from ..support.paths import PROTOCOLS_DIRECTORY
from ..support.yaml_nodes import read_yaml

MAX_ANSWER_LENGTH = 10_000  # characters; the rest of an answer is ignored

_SENTENCE = re.compile(r"[^.!?。\n]+[.!?。]*")
_TERM = re.compile(r"[a-z]{2,}|(?=([\u3400-\u9fff]{1,2}))")
_INFLECTION = re.compile(r"(?:ing|ed|es|e|s)$")
_DOUBLED_LETTER = re.compile(r"([a-z])\1$")

_Predicate = tuple[str, str]  # the modality and the stem; or "state" and the index of an antonym pair


@dataclass
class _Polarity:
    opening: bool | None = None  # True for a leading yes, False for a leading no
    affirmed: set[_Predicate] = field(default_factory=set)
    negated: set[_Predicate] = field(default_factory=set)

    def negates_claim_of(self, other: _Polarity) -> bool:
        return bool((self.negated - self.affirmed) & (other.affirmed - other.negated))

    def contradicts_opening_of(self, other: _Polarity) -> bool:
        """Whether `other` opens with yes and this only refuses, or `other` opens with no and this only permits."""
        if other.opening:
            return _has_verdict(self.negated) and not _has_verdict(self.affirmed) and not other.negated
        if other.opening is False:
            return _has_verdict(self.affirmed) and not self.negated and not _has_verdict(other.affirmed)
        return False


def is_polarity_flipped(expected_answer: str, actual_answer: str) -> bool:
    analyzer = _load_analyzer()
    expected = analyzer.analyze_answer(expected_answer)
    actual = analyzer.analyze_answer(actual_answer)
    if expected.opening is not None and actual.opening is not None and expected.opening != actual.opening:
        return True
    if expected.negates_claim_of(actual) or actual.negates_claim_of(expected):
        return True
    if expected.opening is None:
        return expected.contradicts_opening_of(actual)
    return actual.opening is None and actual.contradicts_opening_of(expected)


def _has_verdict(predicates: set[_Predicate]) -> bool:
    return any(modality in ("ability", "state") for modality, _ in predicates)


@cache
def _load_analyzer() -> _PolarityAnalyzer:
    return _PolarityAnalyzer()


class _PolarityAnalyzer:
    def __init__(self) -> None:
        lists = read_yaml(PROTOCOLS_DIRECTORY / "polarity.yaml").to_python()
        self._antonyms = [(re.compile(positive), re.compile(negative)) for positive, negative in lists.pop("antonyms")]
        sources = {name: f"(?:{'|'.join(alternatives)})" for name, alternatives in lists.items()}
        self._patterns = {name: re.compile(source) for name, source in sources.items()}
        self._preamble = re.compile(rf"\W*(?:{sources['preamble']}\W*)*")
        self._negation = re.compile(rf"{sources['negator']}\s*(?:{sources['auxiliary']}\s*)*")

    def analyze_answer(self, answer: str) -> _Polarity:
        text = unicodedata.normalize("NFKC", answer[:MAX_ANSWER_LENGTH]).casefold().replace("’", "'")
        text = text.replace("can't", "cannot").replace("won't", "will not").replace("n't", " not")
        polarity = _Polarity()
        text = self._preamble.sub("", text, count=1)
        if opening := self._patterns["leading_yes"].match(text) or self._patterns["leading_no"].match(text):
            polarity.opening = opening.re is self._patterns["leading_yes"]
            text = text[opening.end() :]
        for clause in self._iter_clauses(text):
            self._add_clause(clause, polarity)
        return polarity

    def _iter_clauses(self, text: str) -> Iterator[str]:
        """Yield the unconditional part of each declarative clause."""
        for sentence in _SENTENCE.findall(self._patterns["non_negation"].sub(",", text)):
            if "?" not in sentence:
                for clause in self._patterns["clause_boundary"].split(sentence):
                    yield self._patterns["condition"].split(clause, maxsplit=1)[0]

    def _add_clause(self, clause: str, polarity: _Polarity) -> None:
        modality = next((name for name in ("ability", "future") if self._patterns[name].search(clause)), "")
        negation = self._negation.search(clause)
        negation_start = negation.start() if negation else len(clause)
        for index, patterns in enumerate(self._antonyms):
            for pattern, is_positive in zip(patterns, (True, False), strict=True):
                if modality != "future" and (match := pattern.search(clause)):
                    is_affirmed = is_positive != (negation_start < match.start())
                    (polarity.affirmed if is_affirmed else polarity.negated).add(("state", str(index)))
        if negation is None:
            polarity.affirmed.update((modality, _get_stem(term)) for term in _TERM.finditer(clause))
        elif head := _TERM.match(clause, negation.end()):
            polarity.negated.add((modality, _get_stem(head)))


def _get_stem(term: re.Match[str]) -> str:
    return term[1] or _DOUBLED_LETTER.sub(r"\1", _INFLECTION.sub("", term[0]))
