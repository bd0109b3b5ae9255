"""Runs the rules over a message, from the most specific to the most general."""

from __future__ import annotations

from dataclasses import replace
from datetime import date

from ..lexicon import Lexicon
from .absolute_dates import scan_absolute_dates
from .identifiers import scan_identifiers, scan_phone_numbers
from .mention import Mention
from .numbers import scan_numbers
from .relative_dates import scan_relative_dates
from .scanner import Scanner
from .times import scan_times


def find_mentions(text: str, reference_date: date, lexicon: Lexicon) -> list[Mention]:
    """Return the mentions of `text` in order. `reference_date` is the day on which the message was sent.

    A date-time is a date mention and a time mention. Digits such as 2500 are both a number and an identifier.
    """
    scanner = Scanner(text, reference_date, lexicon)
    scan_phone_numbers(scanner)
    scan_absolute_dates(scanner)
    scan_relative_dates(scanner)
    scan_times(scanner)
    scan_identifiers(scanner)
    scan_numbers(scanner)
    return _merge_adjacent_dates(sorted(scanner.mentions, key=lambda mention: mention.span), text)


def find_absolute_mentions(text: str, reference_date: date, lexicon: Lexicon) -> list[Mention]:
    """Return only calendar dates and times. In a handler's result, "Monday to Friday" refers to no date."""
    scanner = Scanner(text, reference_date, lexicon)
    scan_absolute_dates(scanner)
    scan_times(scanner)
    return scanner.mentions


def _merge_adjacent_dates(mentions: list[Mention], text: str) -> list[Mention]:
    """Reduce "Friday the 8th" to one mention, with the readings that both phrases share."""
    merged: list[Mention] = []
    for mention in mentions:
        previous = merged[-1] if merged else None
        if previous and previous.kind == mention.kind == "date":
            is_adjacent = not text[previous.span[1] : mention.span[0]].strip(" ,，(（")
            shared = tuple(value for value in mention.values if value in previous.values)
            if is_adjacent and shared:
                start = previous.span[0]
                end = mention.span[1]
                merged[-1] = replace(mention, text=text[start:end], span=(start, end), values=shared)
                continue
        merged.append(mention)
    return merged
