"""Finds a string in text that may have been escaped for JSON, Python, a URL or HTML."""

from __future__ import annotations

import html
import re
from bisect import bisect_right
from collections.abc import Callable
from urllib.parse import unquote

MAX_ESCAPE_DEPTH = 3  # as in JSON inside a JSON string

Span = tuple[int, int]

# Each alternative starts with a literal, so that `re` can skip to those characters.
_ESCAPE = re.compile(
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}"
    r"|\\U000[0-9a-fA-F]{5}|\\[nrt\W_]|&#?\w{1,10};"
    r"|%[0-7][0-9a-fA-F]|%[89a-fA-F][0-9a-fA-F](?:%[89a-fA-F][0-9a-fA-F])*"
)
_CONTROL_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}


def find_spans(text: str, search: Callable[[str], list[Span]], depth: int = MAX_ESCAPE_DEPTH) -> list[Span]:
    """Apply `search` to `text` and to each unescaped form of it. The spans are offsets into `text`."""
    spans = search(text)
    if not depth or not _ESCAPE.search(text):
        return spans
    # After each escape sequence: the offset in the unescaped text, and the number of characters removed so far.
    offsets = [0]
    shifts = [0]

    def unescape(match: re.Match[str]) -> str:
        decoded = _decode_escape(match[0])
        shifts.append(shifts[-1] + len(match[0]) - len(decoded))
        offsets.append(match.end() - shifts[-1])
        return decoded

    def restore_offset(offset: int) -> int:
        return offset + shifts[bisect_right(offsets, offset) - 1]

    if (unescaped := _ESCAPE.sub(unescape, text)) != text:
        nested_spans = find_spans(unescaped, search, depth - 1)
        spans += [(restore_offset(start), restore_offset(end)) for start, end in nested_spans]
    return spans


def _decode_escape(sequence: str) -> str:
    if sequence[0] == "%":
        return unquote(sequence)
    if sequence[0] == "&":
        return html.unescape(sequence)
    if len(sequence) == 2:
        return _CONTROL_CHARACTERS.get(sequence[1], sequence[1])
    characters = sequence.encode().decode("unicode_escape")
    return characters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins a surrogate pair
