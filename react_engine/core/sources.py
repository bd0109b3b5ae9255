"""The texts that can ground a value: the customer's messages, the facts and handlers' results.

A value must match as a whole token: `12345` is not in `123456789`, nor `299` in `299.50`. Letter case and character
width are ignored.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import regex

from .events import Called
from .results import to_text

MAX_CANDIDATES = 24
MAX_SEARCHED_ENTRIES = 200  # when listing candidates; a grounding check reads every entry
USER_SOURCE_LABELS = ("customer", "facts")  # the sources whose numbers and dates may be spelled in words

NUMBER_PATTERN = re.compile(r"(?<![0-9A-Za-z.])-?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?(?![0-9])")
# A code of letters and at least three digits, or at least six digits that are not an amount.
IDENTIFIER_PATTERN = re.compile(
    r"""(?<![\w$¥€£.,-]) (?: \#? (?=[\d_-]{0,20}[A-Z]) (?=(?:[A-Za-z_-]{0,20}\d){3}) [A-Z\d] [\w-]{3,40}
      | \#\d{3,} | \d{6,} )
    (?! [\w%元] | [.,]\d )""",
    re.VERBOSE | re.ASCII,
)
TOKEN_WITH_DIGIT_PATTERN = re.compile(r"(?<![0-9A-Za-z])[A-Za-z]*[0-9][0-9A-Za-z]*(?:[.,][0-9]+)*")

# Chinese has no spaces, so only Latin letters and digits join a value to the adjacent text.
_JOINED_LEFT = re.compile(r"(?<=[0-9A-Za-z])(?=[0-9A-Za-z])|(?<=[0-9][.])(?=[0-9])|(?<=[0-9],)(?=[0-9]{3}(?![0-9]))")
_JOINED_RIGHT = re.compile(r"(?<=[0-9A-Za-z])(?=[0-9A-Za-z])|(?<=[0-9])(?:[.][0-9]|,[0-9]{3}(?![0-9]))")


class GroundingSources:
    __slots__ = ("entries", "sent_at")

    def __init__(self, facts: Mapping[str, Any]) -> None:
        self.entries: list[tuple[str | Called, str]] = [("facts", to_text(facts))] if facts else []
        self.sent_at: dict[int, float] = {}  # Unix time of each customer message, by index in `entries`

    def add_source(self, origin: str | Called, text: str, sent_at: float | None = None) -> None:
        if sent_at is not None:
            self.sent_at[len(self.entries)] = sent_at
        self.entries.append((origin, normalize_width(text)))

    def replace_facts(self, facts: Mapping[str, Any]) -> None:
        """The earlier entry is emptied and not removed, so that the indexes of the others stay valid."""
        self.entries = [(origin, "" if origin == "facts" else text) for origin, text in self.entries]
        self.add_source("facts", to_text(facts))

    def contains_value(self, value: str, numeric: bool = False) -> bool:
        token = normalize_width(value).lower()
        is_negative = numeric and value.startswith("-")  # "3-5 days" does not contain -5
        for _, text in reversed(self.entries):
            if not is_negative and _contains_token(text.lower(), token):
                return True
            if numeric and Decimal(value) in extract_numbers(text):
                return True
        return False

    def find_matching_values(self, pattern: regex.Pattern[str], start_index: int = 0) -> list[str]:
        """Return the matches of `pattern` in the entries from `start_index` on, newest first."""
        values: dict[str, None] = {}
        for _, text in reversed(self.entries[max(start_index, len(self.entries) - MAX_SEARCHED_ENTRIES) :]):
            values.update(dict.fromkeys(find_whole_matches(pattern, text)))
            if len(values) >= MAX_CANDIDATES:
                break
        return list(values)[:MAX_CANDIDATES]


def normalize_width(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def is_whole_token(text: str, start: int, end: int) -> bool:
    return not (_JOINED_LEFT.match(text, start) or _JOINED_RIGHT.match(text, end))


def extract_numbers(text: str) -> list[Decimal]:
    return [Decimal(number.replace(",", "")) for number in NUMBER_PATTERN.findall(text)]


def find_whole_matches(pattern: regex.Pattern[str], text: str) -> list[str]:
    """Return whole-token matches. A match in the uppercased text counts if it has a digit, which excludes words."""
    text = normalize_width(text)
    matches = _find_tokens(pattern, text)
    known_values = {value.upper() for value in matches}
    for value in _find_tokens(pattern, text.upper()):
        if value not in known_values and TOKEN_WITH_DIGIT_PATTERN.search(value):
            matches.append(value)
    return matches


def _find_tokens(pattern: regex.Pattern[str], text: str) -> list[str]:
    matches = pattern.finditer(text, timeout=1)
    return [match[0] for match in matches if match[0] and is_whole_token(text, *match.span())]


def _contains_token(text: str, token: str) -> bool:
    start = text.find(token) if token else -1
    while start >= 0:
        if is_whole_token(text, start, start + len(token)):
            return True
        start = text.find(token, start + 1)
    return False
