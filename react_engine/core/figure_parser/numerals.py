"""Parses a number written in words: "two hundred and five", 两百零五, 一万二, 二〇二七."""

from __future__ import annotations

from collections.abc import Sequence

from ..lexicon import Lexicon


def parse_number_words(words: Sequence[str], lexicon: Lexicon) -> tuple[float, float]:
    """Return the value of English words or Chinese characters, and its rounding precision."""
    values = lexicon.number_values
    scales = lexicon.data["scales"]
    groups: list[float] = []  # descending: 2,000,000, 300,000, 40
    unscaled: float = 0  # the number that no scale has multiplied yet
    precision: float = 1
    decimal_weight: float = 0  # of the next digit after a decimal point
    for word in words:
        value = values.get(word)
        if value is None:
            decimal_weight = 0.1 if word in lexicon.words["point"] else decimal_weight
        elif word in scales:
            while groups and groups[-1] < value:
                unscaled += groups.pop()
            groups.append((unscaled or 1) * value)
            # 一万二千 may be rounded to the thousand, but "two hundred" is exact.
            precision = (precision if decimal_weight or not unscaled else 1) * value if value >= 1000 else 1
            unscaled = decimal_weight = 0
        elif decimal_weight:
            unscaled += value * decimal_weight
            precision = decimal_weight
            decimal_weight /= 10
        else:
            unscaled = unscaled + value if word.isascii() else unscaled * 10 + value
            precision = 1
    if len(words) > 2 and not words[-1].isascii() and words[-2] in scales and words[-1] not in scales:
        precision = values[words[-2]] / 10  # 一万二 is 12,000
        unscaled *= precision
    return round(sum(groups) + unscaled, 9), precision


def parse_date_component(text: str, lexicon: Lexicon) -> int:
    """Parse a year, month, day, hour or minute, in digits or words."""
    if text.isdecimal():
        return int(text)
    if text.isascii():
        return lexicon.number_values.get(text) or int(lexicon.data["ordinals"].get(text, 0))
    return int(parse_number_words(text, lexicon)[0])
