"""Converts passages and queries to index terms, which hold only letters and digits.

Words are normalized for case, width, accents and English inflection. Chinese is converted to Simplified and indexed as
character unigrams and bigrams, so no dictionary is needed. A model code is indexed as its letter and digit runs and
as their adjacent pairs, so `XR-200`, `XR 200` and `xr200` have the same terms.
"""

from __future__ import annotations

import re
import sqlite3
import threading
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

from ...support.forks import ProcessLocal
from ...support.paths import PROTOCOLS_DIRECTORY
from ...support.text_files import read_text

MAX_QUERY_LENGTH = 500  # characters
MAX_WORD_LENGTH = 40
STOP_WORD_WEIGHT = 0.3
BIGRAM_WEIGHT = 0.25  # a Chinese bigram adds to the weights of its two characters

_UNSPACED = "\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_TOKEN = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|(?P<number>\d+)|[^\W\d_{_UNSPACED}]+")
_IGNORED_CHARACTERS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\u2060\ufeff\ud800-\udfff\0]")
_HYPHENS = ("-", "\u2010", "\u2013")


@dataclass
class Query:
    weights: dict[str, float] = field(default_factory=dict)  # by term
    keywords: set[str] = field(default_factory=set)  # the terms that are whole words, other than stop words
    characters: set[str] = field(default_factory=set)  # the Chinese characters, other than stop words

    def add_term(self, term: str, weight: float, is_keyword: bool = False) -> None:
        self.weights[term] = max(weight, self.weights.get(term, 0.0))
        if is_keyword:
            self.keywords.add(term)


class Analyzer:
    def __init__(self, language_data: Mapping[str, Any]) -> None:
        self._stop_words = {word for words in language_data["stop_words"].values() for word in words.split()}
        phrases = sorted(word for word in self._stop_words if len(word) > 1 and not word.isascii())
        self._stop_phrases = re.compile("|".join(sorted(phrases, key=len, reverse=True)) or "(?!)")
        self._character_variants = {ord(pair[0]): pair[1] for pair in language_data["character_variants"].split()}
        self._stemmer = ProcessLocal(_PorterStemmer, close=_PorterStemmer.close)
        groups = [
            [self._stemmer.get().stem_word(word) for word in group.split()]
            for language_groups in language_data["forms"].values()
            for group in language_groups
        ]
        self._canonical_stems = {stem: group[0] for group in groups for stem in group}
        self._get_stem = lru_cache(maxsize=2**16)(self._compute_stem)

    def extract_terms(self, text: str) -> list[str]:
        terms: list[str] = []
        for token, is_unspaced in self._iter_tokens(text):
            terms += [*token, *map("".join, pairwise(token))] if is_unspaced else [self._get_stem(token)]
        return terms

    def parse_query(self, text: str) -> Query:
        query = Query()
        for token, is_unspaced in self._iter_tokens(text[:MAX_QUERY_LENGTH]):
            if is_unspaced:
                self._add_unspaced_terms(query, token)
            elif token in self._stop_words:
                query.add_term(self._get_stem(token), STOP_WORD_WEIGHT)
            else:
                query.add_term(self._get_stem(token), 1.0, is_keyword=True)
        return query

    def _add_unspaced_terms(self, query: Query, run: str) -> None:
        masked = self._stop_phrases.sub(lambda match: " " * len(match[0]), run)
        is_content = [False, *(character not in self._stop_words and character != " " for character in masked), False]
        for index, character in enumerate(run):
            previous, current, following = is_content[index : index + 3]
            is_whole_word = current and not (previous or following)
            query.add_term(character, 1.0 if current else STOP_WORD_WEIGHT, is_keyword=is_whole_word)
            if current:
                query.characters.add(character)
            if index + 1 < len(run):
                is_word = current and following
                query.add_term(run[index : index + 2], BIGRAM_WEIGHT * (1.0 if is_word else STOP_WORD_WEIGHT), is_word)

    def _iter_tokens(self, text: str) -> Iterator[tuple[str, bool]]:
        """Yield each word, or each run of an unspaced script, with a flag that is True for the latter."""
        previous = None
        for match in _TOKEN.finditer(self.normalize_text(text)):
            token = match[0]
            if match["unspaced"]:
                yield token, True
                continue
            yield token, False
            if previous and self._is_compound(previous, match):
                yield previous[0] + token, False
            previous = match

    def _is_compound(self, first: re.Match[str], second: re.Match[str]) -> bool:
        separator = first.string[first.end() : second.start()]
        if separator != " ":
            return not separator or separator in _HYPHENS
        if bool(first["number"]) == bool(second["number"]):
            return False
        letters = second[0] if first["number"] else first[0]
        return len(letters) == 1 or letters not in self._stop_words

    def normalize_text(self, text: str) -> str:
        if not text.isascii():
            text = unicodedata.normalize("NFC", _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKD", text)))
            text = _get_script_converter().convert(text).translate(self._character_variants)
        return text.casefold()

    def _compute_stem(self, word: str) -> str:
        word = word[:MAX_WORD_LENGTH]
        stem = self._stemmer.get().stem_word(word) if word.isascii() and word.isalpha() else word
        return self._canonical_stems.get(stem, stem)


class _PorterStemmer:
    """SQLite's English stemmer, which is accessible only through an FTS5 table."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.executescript(
            "CREATE VIRTUAL TABLE words USING fts5(word, content='', columnsize=0, tokenize='porter ascii');"
            "CREATE VIRTUAL TABLE stems USING fts5vocab(words, row)"
        )

    def stem_word(self, word: str) -> str:
        with self._lock:
            self._database.execute("INSERT INTO words (rowid, word) VALUES (1, ?)", [word])
            stems = self._database.execute("SELECT term FROM stems").fetchall()
            self._database.rollback()
        return str(stems[0][0])

    def close(self) -> None:
        self._database.close()


@cache
def load_language_data() -> Mapping[str, Any]:
    import yaml

    return dict(yaml.load(read_text(PROTOCOLS_DIRECTORY / "search.yaml"), yaml.BaseLoader))


@cache
def get_analyzer() -> Analyzer:
    return Analyzer(load_language_data())


@cache
def _get_script_converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
