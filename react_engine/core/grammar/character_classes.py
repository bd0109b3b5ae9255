"""GBNF character classes that llama.cpp, xgrammar and llguidance all parse alike."""

from __future__ import annotations

import re

_SURROGATES = "\ud800-\udfff"
_MAX_CODE_POINT = 0x10FFFF
_CODE_POINTS_PER_LEAD_BYTE = 0x1000  # in a three-byte sequence


def escape_character(character: str) -> str:
    """Escapes have a fixed length, because xgrammar extends a two-digit one over any hex digits that follow."""
    if character.isalnum():
        return character
    code_point = ord(character)
    return f"\\u{code_point:04X}" if code_point <= 0xFFFF else f"\\U{code_point:08X}"


def format_complement_class(excluded: str) -> str:
    """Return a class of all characters outside `excluded`, which holds characters and ranges such as `a-z`.

    The class lists the allowed ranges, because xgrammar 0.2.3 cannot compile a negated class with non-ASCII members.
    """
    pairs = re.findall("(.)(?:-(.))?", excluded + _SURROGATES, re.S)
    excluded_ranges = sorted((ord(first), ord(last or first)) for first, last in pairs)
    allowed_ranges = []
    start = 0
    for low, high in [*excluded_ranges, (_MAX_CODE_POINT + 1, 0)]:
        if start < low:
            allowed_ranges += _split_range(start, low - 1)
        start = max(start, high + 1)
    members = (f"{escape_character(chr(low))}-{escape_character(chr(high))}" for low, high in allowed_ranges)
    return f"[{''.join(members)}]"


def _split_range(low: int, high: int) -> list[tuple[int, int]]:
    """xgrammar 0.2.3 drops the last, partial block of a range that spans several UTF-8 lead bytes."""
    block_start = high - high % _CODE_POINTS_PER_LEAD_BYTE
    return [(low, block_start - 1), (block_start, high)] if low < block_start else [(low, high)]
