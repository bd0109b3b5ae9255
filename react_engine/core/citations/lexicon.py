"""The language data of protocols/citations.yaml, and the sentence and term splitting that depends on it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import pairwise

STEM_LENGTH = 5

_TOKEN = re.compile(r"([\u3400-\u9fff]+)|([^\W_\u3400-\u9fff]+)")
_INFLECTION = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_SENTENCE_END = re.compile(r"""[.!?]["')”]?\s+(?=[^\sa-z])|[。！？][”」）]?\s*""")
_LIST_START = re.compile(r"^(?:[-*+•] |\d{1,3}(?:[.)] |、))", re.MULTILINE)


class CitationLexicon:
    def __init__(self, patterns: Mapping[str, Iterable[str]], stop_words: Iterable[str]) -> None:
        self._patterns = {name: re.compile("|".join(items), re.IGNORECASE) for name, items in patterns.items()}
        self._stop_words = frozenset(stop_words)

    def matches_pattern(self, name: str, text: str) -> bool:
        return self._patterns[name].search(text.replace("’", "'")) is not None

    def extract_terms(self, text: str) -> set[str]:
        """Return truncated word stems and Chinese bigrams, without stop words."""
        terms: set[str] = set()
        for run, word in _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()):
            if run:
                terms.update(first + second for first, second in pairwise(run))
            elif word not in self._stop_words:
                terms.add(_INFLECTION.sub("", word)[:STEM_LENGTH] if word.isalpha() else word)
        return terms - self._stop_words

    def split_sentences(self, text: str) -> list[str]:
        """Return parts that concatenate to `text`. A list, and all that follows it, stays with its lead-in."""
        list_start = match.start() if (match := _LIST_START.search(text)) else len(text)
        ends = [
            match.end()
            for match in _SENTENCE_END.finditer(text, 0, list_start)
            if match.end() < list_start
            and not self.matches_pattern("abbreviation", text[max(match.start() - 10, 0) : match.start() + 1])
        ]
        return [text[start:end] for start, end in pairwise([0, *ends, len(text)])]
