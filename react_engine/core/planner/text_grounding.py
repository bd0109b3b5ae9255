"""Checks that a free-text argument comes from the dialogue, and maps a respelled one back to the user's words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from .language import is_chinese, normalize_text

MIN_SPELLING_SIMILARITY = 0.75
MAX_SKIPPED_TOKENS = 2
MAX_SEARCHED_WORDS = 200

_TOKEN = re.compile(r"\d+(?:\.\d+)?|[\u3400-\u9fff]|[^\W\d_\u3400-\u9fff]+")
_FIGURE = re.compile(r"\d+(?:\.\d+)?")
_LATIN_WORD = re.compile(r"[A-Za-z\d][\w'’&-]*")
_ACRONYM = re.compile(r"\b(?!OK\b)[A-Z]{2,4}\b")


def ground_text(value: str, sources: Sequence[str]) -> str | None:
    """Return `value` or the user's spelling of it if one of `sources` states it, else None."""
    tokens = _TOKEN.findall(normalize_text(value))
    if not tokens:
        return None
    may_reorder = len(tokens) > 2 or _FIGURE.search(value)
    for source in sources:
        source_tokens = _TOKEN.findall(normalize_text(source))
        if f" {' '.join(tokens)} " in f" {' '.join(source_tokens)} ":
            return _add_qualifier(value, source)
        if phrase := _find_chinese_phrase(value, source):
            return _add_qualifier(phrase, source)
        if may_reorder and _are_adjacent(tokens, source_tokens):
            return value
    return next(filter(None, (_find_spelling(value, source) for source in sources)), None)


def _are_adjacent(tokens: Sequence[str], source_tokens: Sequence[str]) -> bool:
    """Whether `tokens` stand together in any order. "12 Elm Street to 40 Oak Street" does not state "12 Oak Street"."""
    width = len(tokens) + MAX_SKIPPED_TOKENS
    starts = (index for index, token in enumerate(source_tokens) if token in tokens)
    return any(set(tokens) <= set(source_tokens[start : start + width]) for start in starts)


def _add_qualifier(name: str, source: str) -> str:
    """A bracket that is attached to a name, such as that of a branch, belongs to it."""
    match = re.search(rf"{re.escape(name)}[(（][^()（）]{{1,20}}[)）]", source)
    return match[0] if match else name


def _find_chinese_phrase(value: str, source: str) -> str | None:
    """Find the phrase in `source` that a model has copied with a character added, dropped or changed."""
    if not is_chinese(value) or _FIGURE.search(value):
        return None
    start, offset, _ = SequenceMatcher(None, source, value, autojunk=False).find_longest_match()
    window = source[max(start - offset - 1, 0) : start - offset + len(value) + 2]
    blocks = SequenceMatcher(None, window, value, autojunk=False).get_matching_blocks()[:-1]
    phrase = window[blocks[0].a : blocks[-1].a + blocks[-1].size] if blocks else ""
    return phrase if SequenceMatcher(None, phrase, value).ratio() > MIN_SPELLING_SIMILARITY else None


def _find_spelling(value: str, source: str) -> str | None:
    """Find the abbreviation or misspelling in `source` that a model has expanded or corrected to `value`."""
    words = _LATIN_WORD.findall(value)
    if not words or _FIGURE.search(value):  # a similar figure is a different figure
        return None
    initials = "".join(word[0] for word in words).upper()
    for acronym in _ACRONYM.findall(source) if len(words) > 1 else ():
        if acronym.startswith(initials) or initials.startswith(acronym):
            return str(acronym)
    spans = [match.span() for match in _LATIN_WORD.finditer(source)][:MAX_SEARCHED_WORDS]
    phrases = [
        source[start:end] for index, (start, _) in enumerate(spans) for _, end in spans[index : index + len(words)]
    ]
    ratios = [SequenceMatcher(None, value.casefold(), phrase.casefold()).ratio() for phrase in phrases]
    return phrases[ratios.index(max(ratios))] if max(ratios, default=0) >= MIN_SPELLING_SIMILARITY else None
