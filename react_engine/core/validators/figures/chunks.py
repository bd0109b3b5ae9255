"""Splits a large result into chunks, so that only those that can support an answer are parsed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ...figure_parser.figure import Figure
from ...lexicon import Lexicon
from .counts import parse_json

MAX_UNCHUNKED_LENGTH = 50_000  # characters
MAX_UNCHUNKED_NUMBERS = 5000  # in a message; parsing more at once causes long garbage collections
CHUNK_LENGTH = 1000
HEAD_CHUNK_COUNT = 12  # always parsed, so that figures in words or in other units are found there
MAX_CHUNKS_PER_TERM = 3
MAX_SPLIT_DEPTH = 8

_TEXT_CHUNK = re.compile(
    rf"(?s).{{1,{CHUNK_LENGTH}}}(?:\n|\Z)|.{{1,{CHUNK_LENGTH}}}[\s。，]|.{{1,{CHUNK_LENGTH}}}\w{{0,99}}"
)
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


class ChunkedSource:
    def __init__(self, text: str) -> None:
        root = parse_json(text)
        self._chunks = list(_split_json(text if root is None else root, MAX_SPLIT_DEPTH))
        self._loaded_indexes: set[int] = set()

    def load_chunks(self, terms: Iterable[str]) -> list[str]:
        """Return the first chunks and those that contain one of `terms`, except for those returned earlier."""
        indexes = set(range(min(HEAD_CHUNK_COUNT, len(self._chunks))))
        for term in terms:
            # The lookbehind follows the literal, so that the regex engine can search for the literal.
            pattern = re.compile(
                rf"{re.escape(term)}(?<!\d{re.escape(term)})(?!\d)" if term.isdecimal() else re.escape(term)
            )
            matches = (index for index, chunk in enumerate(self._chunks) if term in chunk and pattern.search(chunk))
            indexes.update(islice(matches, MAX_CHUNKS_PER_TERM))
        new_indexes = sorted(indexes - self._loaded_indexes, reverse=True)
        self._loaded_indexes |= indexes
        return [self._chunks[index] for index in new_indexes]


def has_too_many_numbers(text: str, lexicon: Lexicon) -> bool:
    if len(text) <= MAX_UNCHUNKED_NUMBERS:
        return False
    return len(lexicon.patterns[r"[\d<han:numbers>]+"].findall(text)) > MAX_UNCHUNKED_NUMBERS


def build_search_terms(text: str, figures: Iterable[Figure]) -> set[str]:
    """Return the strings by which a result may spell the `figures` of `text`."""
    terms = set()
    for figure in figures:
        figure_text = text[figure.start : figure.end]
        for number in _NUMBER.findall(figure_text):
            terms |= {number, number.replace(",", "")}
        if figure.value is not None:
            terms |= {f"{figure.value:.2f}".rstrip("0").rstrip("."), f"{figure.value:.2f}"[:-1]}
        else:
            terms |= {figure_text, figure_text.upper(), figure_text.lower()}
        for _, month, day in figure.dates:
            if month and day:
                terms |= {f"{month:02}-{day:02}", f"{month}/{day}", f"{month}月{day}"}
    return terms


def _split_json(node: Any, depth: int) -> Iterator[str]:
    """Yield JSON texts that contain whole records where possible."""
    if not depth or not isinstance(node, (dict, list)):
        # Unlike `findall`, this lets other threads run between matches.
        yield from (match[0] for match in _TEXT_CHUNK.finditer(node if isinstance(node, str) else _encode_json(node)))
        return
    is_object = isinstance(node, dict)
    template = "{%s}" if is_object else "[%s]"
    members: list[str] = []
    length = 0
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        member = _encode_json({key: value})[1:-1] if is_object else _encode_json(value)
        if len(member) > 4 * CHUNK_LENGTH:
            yield from _split_json(value, depth - 1)
            member = _encode_json({key: None})[1:-1] if is_object else "null"
        members.append(member)
        length += len(member)
        if length >= CHUNK_LENGTH:
            yield template % ", ".join(members)
            members = []
            length = 0
    if members:
        yield template % ", ".join(members)
