"""Resolves identifiers typed with separators, a country code or digit words. No reading is a part of an identifier."""

from __future__ import annotations

from re import Match

from ..figure_parser.identifiers import EMAIL_PATTERN, parse_code
from .scanner import Scanner

_MIN_DIGITS = 4  # of an identifier without letters
_MIN_NATIONAL_DIGITS = 7

_DIGIT_WORD = r"(?: (?:<digit_repeats>[ ])? (?: <en:numbers> | <en:spoken_digits> | \d ) \b )"
_SPOKEN_DIGITS = rf"""\b (?=[a-z]) {_DIGIT_WORD} (?: (?:,?[ ]|-) {_DIGIT_WORD} ){{2,40}}
    | (?<![<han:scales>]) (?: [<han:numbers><han:spoken_digits>] [ ]? ){{3,40}} [<han:numbers><han:spoken_digits>]
      (?![<han:scales>])"""
_DIGIT_TOKEN = r"<digit_repeats> | <numbers> | <spoken_digits> | \d"
_PHONE = r"(?<![a-z\d]) (?: \+ | 00(?=[1-9]\d{0,2}[ -]) ) (?P<number> \d (?: [ ().-]{0,2} \d ){7,15} ) (?!\d)"
_GROUP = r"(?= [a-z]{0,5}\d ) [a-z\d]{1,6} (?![a-z\d])"
_GROUPED = rf"""(?<![a-z\d]) (?<!\d[.,]) (?:
      (?: \(\d{{2,4}}\)[ ]? | (?P<prefix> [a-z]{{1,4}} )[ ] )?
      {_GROUP} (?: [ -] {_GROUP} (?![ ]<en:units>\b) ){{1,15}} (?![-_][a-z\d])
    | (?P<label> [a-z]{{1,4}}[ ] )? \d{{4,40}} (?![-_][a-z\d])
    | \d{{2,4}} (?: \.\d{{2,4}} ){{2,4}}
    | (?= [a-z_-]{{0,20}}\d ) [a-z\d]{{1,64}} (?: [-_][a-z\d]{{1,64}} ){{0,15}}
    ) (?! [a-z\d%] | [.,]\d )"""


def compact_identifier(text: str) -> str:
    return "".join(filter(str.isalnum, text)).upper()


def scan_phone_numbers(scanner: Scanner) -> None:
    """Run before the date rules, which would match inside an email address or an international number."""
    if "@" in scanner.unmatched:
        scanner.mask_spans(match.span() for match in scanner.find_matches(EMAIL_PATTERN))
    scanner.apply_rule("identifier", _PHONE, _resolve_phone_number)


def scan_identifiers(scanner: Scanner) -> None:
    scanner.apply_rule("identifier", _SPOKEN_DIGITS, _resolve_spoken_digits)
    spans = []
    for match in scanner.find_matches(_GROUPED):
        start = match.start()
        prefix = match["prefix"] or match["label"] or ""
        body = match[0][len(prefix) :].lstrip()
        value = compact_identifier(body)
        if len(value) < _MIN_DIGITS if value.isdecimal() else parse_code(match, scanner.lexicon) is None:
            continue
        values = [value]
        # Only its capitals distinguish the prefix of "AB 1234" from the word in "is 1234".
        if scanner.text[start : start + len(prefix)].isupper():
            values.append(compact_identifier(match[0]))
        else:
            start = match.end() - len(body)
        scanner.add_mention("identifier", (start, match.end()), values)
        if not scanner.lexicon.patterns[r"\d+ | \d{1,4}[ -]\d{1,4}"].fullmatch(body):  # these may be quantities too
            spans.append((start, match.end()))
    scanner.mask_spans(spans)


def _resolve_phone_number(match: Match[str], scanner: Scanner) -> list[str]:
    """Return the national number, and then the number with its country code."""
    digits = compact_identifier(match["number"].replace("(0)", ""))
    code_length = next((length for length in (1, 2) if digits[:length] in scanner.lexicon.words["country_codes"]), 3)
    national = digits[code_length:]
    return [national, digits] if len(national) >= _MIN_NATIONAL_DIGITS else [digits]


def _resolve_spoken_digits(match: Match[str], scanner: Scanner) -> list[str]:
    digits = ""
    repeat_count = 1
    for word in scanner.lexicon.patterns[_DIGIT_TOKEN].findall(match[0]):
        if word in scanner.lexicon.data["digit_repeats"]:
            repeat_count = scanner.get_value("digit_repeats", word)
            continue
        value = (
            int(word)
            if word.isdecimal()
            else scanner.lexicon.number_values.get(word, scanner.get_value("spoken_digits", word))
        )
        if value > 9:
            return []
        digits += str(value) * repeat_count
        repeat_count = 1
    return [digits] if len(digits) >= _MIN_DIGITS else []
