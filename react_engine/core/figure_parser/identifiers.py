"""Parses identifiers: emails, phone numbers and codes that mix letters and digits.

An identifier is supported only whole, though letter case, spaces and hyphens may differ. Its digits are not
quantities: SPRING20 does not support "20% off".
"""

from __future__ import annotations

from re import Match

from ..lexicon import Lexicon
from . import quantities
from .figure import Figure, FigureKey

EMAIL_PATTERN = r"(?<![a-z0-9._%+-]) [a-z0-9._%+-]{1,64} @ [a-z0-9-]{1,63} (?: \.[a-z0-9-]{1,63} ){1,8}"
MASKED_NUMBER_PATTERN = r"(\d (?<!\d\d) \d\d) \d{0,3} [ -]? (?: [*x•]{3,12} [ -]? ){1,3} (\d{4}) (?!\d)"
# A maximal run of letters, digits and separators that contains a letter and a digit.
CODE_PATTERN = r"""(?<![a-z0-9]) (?<![a-z0-9][-_]) (?<!\d[.,](?=\d))
    (?= (?:[a-z]+[-_])* [a-z]* [0-9] ) (?= (?:[0-9]+[-_])* [0-9]* [a-z] )
    [a-z0-9]+ (?: [-_][a-z0-9]+ )* (?: (?<=\d) (?:\.\d+)+ )?"""
GROUPED_DIGITS_PATTERN = r"""(?<![\d.]) (?<!\d,) (?: (?P<country> \+\d{1,3} ) [ -]? )?
    (?P<groups> (?: \(\d{2,4}\)[ ]? | \d{1,6}[-] | \d{3,4}[ ] ){1,6} \d{3,12} | (?<=[ -])(?(country)\d{7,12}|(?!))
      | \d{3}\.\d{3}\.\d{4} | \d{1,4}(?:\.\d{1,4}){2,5} ) (?![\d%]|[.,]\d)"""

# 500ml, 30-day, 3-5-day, usd299, x2, 10x20cm, 2h30m, 21st, 2-in-1: quantities, not codes.
_MEASUREMENT_PATTERN = r"""(?: <en:currencies> | x | [a-z]{2,12}-(?=\d{1,3}-[a-z]) )?
    (?: \d{1,6} (?:\.\d+)? (?: <en:units> | <ordinal_endings> | <attached_units> | (?:-[a-z]{2,20}){1,3} )?
      (?: -(?=\d) | (?<!\d) | $ ) ){1,3}
    | \d+ (?:\.\d+)? e [-+]? \d*"""


def parse_email(match: Match[str], lexicon: Lexicon) -> list[Figure]:
    address = match[0].lstrip("_.-")
    return [Figure(match.end() - len(address), match.end(), [address], [address])]


def parse_masked_number(match: Match[str], lexicon: Lexicon) -> list[Figure]:
    key = ("masked", *match.groups())
    return [Figure(*match.span(), [key], [key, ("tail", match[2])])]


def parse_code(match: Match[str], lexicon: Lexicon) -> list[Figure] | None:
    if len(match[0]) < 40 and lexicon.patterns[_MEASUREMENT_PATTERN].fullmatch(match[0]):
        return None
    segments = match[0].replace("_", "-").split("-")
    identifier = "".join(segments)
    provided_keys: list[FigureKey] = [
        identifier,
        ("tail", identifier[-4:]),
        *(segment for segment in segments if not segment.isalpha()),
    ]
    for number in lexicon.patterns[r"\d{4,}"].findall(match[0]):
        provided_keys += [number, *quantities.build_suffix_keys(number)]
    figure = Figure(*match.span(), [identifier, ("tail", identifier)], provided_keys)
    # A word and a number may be written together or apart: iPhone15, SF 1234567890.
    if word_and_number := lexicon.patterns[r"([a-z]{2,}) (\d{1,15})"].fullmatch(identifier):
        figure.required_keys.append(("named", *word_and_number.groups()))
        provided_keys.append(("named", *word_and_number.groups()))
    elif word_and_number := lexicon.patterns[r"(\d{1,6}) [a-z]{2,}"].fullmatch(identifier):
        provided_keys.append(float(word_and_number[1]))  # a unit that the lexicon lacks
    return [figure]


def parse_grouped_digits(match: Match[str], lexicon: Lexicon) -> list[Figure] | None:
    """Parse a phone or card number. Its `parts` are the alternative parse as a range or a sequence of numbers."""
    groups = list(lexicon.patterns[r"\d+"].finditer(match.string, *match.span("groups")))
    identifier = "".join(group[0] for group in groups)
    if len(identifier) < 7 and "." not in match[0]:
        return None
    international_number = (match["country"] or "").lstrip("+") + identifier
    keys: list[FigureKey] = [identifier, international_number] if len(identifier) > 6 else [match[0]]
    figure = Figure(*match.span(), keys, [*keys, *quantities.build_suffix_keys(identifier)])
    if (len(groups) == 2 and "(" not in match[0]) or match[0].replace(" ", "").isdecimal():
        numbers = lexicon.patterns[quantities.DIGITS_PATTERN].finditer(match.string, *match.span("groups"))
        figure.parts = [part for number in numbers for part in quantities.parse_digits(number, lexicon)]
    return [figure]
