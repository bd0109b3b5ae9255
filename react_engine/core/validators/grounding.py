"""Keeps the model's own values from becoming sources, through a calculation or a result that echoes its arguments."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any

from ..arithmetic import UNIT_CONSTANTS, extract_operands
from ..escapes import Span, find_spans
from ..lexicon import Lexicon
from ..sources import NUMBER_PATTERN, TOKEN_WITH_DIGIT_PATTERN, extract_numbers, is_whole_token, normalize_width
from ..values import iter_scalar_strings
from .figures.date_echoes import DATE_ARGUMENT_PATTERN, remove_unconfirmed_dates

_ADDEND = re.compile(r"[-+\u2212]\s*[$¥€£]?([0-9][0-9,.]*)\s*(?=[-+\u2212)]|$)")


def find_ungrounded_operands(expression: str, is_grounded: Callable[[str], bool]) -> list[str]:
    """Return the operands that need a source and have none.

    A unit constant needs none only where it converts a grounded operand. Constants alone can produce any figure, and
    one that is added or subtracted, other than 0 and 1, is an amount.
    """
    operands = extract_operands(expression)
    ungrounded = [number for number in operands if not is_grounded(number)]
    if len(ungrounded) == len(operands):
        return [number for number in ungrounded if not _is_unit_constant(number)] or ungrounded
    addends = set(_ADDEND.findall(normalize_width(expression))) - {"0", "1"}
    return [number for number in ungrounded if number in addends or not _is_unit_constant(number)]


def find_conversion_factors(request_text: str, lexicon: Lexicon) -> set[str]:
    """Return the factors of the units that `request_text` names, such as 7 for "week"."""
    pattern = lexicon.patterns[r"(?<![a-z]) (<en:conversion_factors>) s? (?![a-z]) | (<zh:conversion_factors>)"]
    units = map("".join, pattern.findall(request_text.lower()))
    return {factor for unit in units for factor in lexicon.data["conversion_factors"][unit]}


def _is_unit_constant(number: str) -> bool:
    try:
        return number == "100%" or Decimal(number.replace(",", "")) in UNIT_CONSTANTS
    except InvalidOperation:
        return False


def extract_evidence(text: str, args: Mapping[str, Any], is_failure: bool, lexicon: Lexicon) -> str:
    """Return the part of a result that is a source. A date argument stays where the result confirms it."""
    values = list(iter_scalar_strings(dict(args)))
    if dates := list(filter(DATE_ARGUMENT_PATTERN.fullmatch, values)):
        text = remove_unconfirmed_dates(text, dates, is_failure, lexicon)
        values = [value for value in values if is_failure or value not in dates]
    return _remove_echoes(text, values, is_failure)


def remove_echoed_arguments(text: str, args: Mapping[str, Any], is_failure: bool) -> str:
    """Return the result `text` without the values of `args`. After a failure, parts of those values are removed too."""
    return _remove_echoes(text, list(iter_scalar_strings(dict(args))), is_failure)


def _remove_echoes(text: str, echoes: list[str], is_failure: bool) -> str:
    if is_failure:
        echoes = [*echoes, *(token for echo in echoes for token in TOKEN_WITH_DIGIT_PATTERN.findall(echo))]
    if numbers := list(filter(NUMBER_PATTERN.fullmatch, echoes)):
        amounts = {amount for number in numbers for amount in extract_numbers(number)}
        text = NUMBER_PATTERN.sub(lambda match: " " if extract_numbers(match[0])[0] in amounts else match[0], text)
    spans = find_spans(text, partial(_find_echoes, echoes))
    if not spans:
        return text
    segments = []
    offset = 0
    for start, end in sorted(spans):
        if start >= offset:
            segments.append(text[offset:start])
        offset = max(offset, end)
    return " ".join([*segments, text[offset:]])


def _find_echoes(echoes: list[str], text: str) -> list[Span]:
    lowercase_text = text.lower()
    return [
        match.span()
        for echo in echoes
        for variant in {echo, echo.replace(" ", "+")}  # as in a query string
        if variant and variant.lower() in lowercase_text
        for match in re.finditer(re.escape(variant), text, re.IGNORECASE)
        if is_whole_token(text, *match.span())
    ]
