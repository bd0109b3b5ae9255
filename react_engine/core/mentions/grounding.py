"""Compares canonical values with the mentions of a source, for argument grounding and for the figure check."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date, datetime, time, tzinfo
from decimal import Decimal
from typing import NamedTuple

from ..figure_parser.extractor import normalize_text
from ..lexicon import Lexicon
from .finder import find_absolute_mentions, find_mentions
from .identifiers import compact_identifier
from .mention import MentionKind

_Reading = tuple[MentionKind, str | Decimal]

_TEMPORAL = re.compile(r"(?P<date>\d{4}-\d\d-\d\d)(?P<time>[T ]\d\d:\d\d.*)?|\d\d:\d\d(?::00)?")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# A minus sign or a single decimal point is no separator: neither -1234 nor 12.34 is the identifier 1234.
_IDENTIFIER = re.compile(r"[#+(]{0,2}[0-9A-Za-z][0-9A-Za-z ()_-]*|\d+(?:\.\d+){2,}")


class SourceText(NamedTuple):
    text: str
    reference_date: date
    is_spoken: bool  # False for a handler's result, in which only calendar dates and times are resolved


def is_mentioned(value: str, sources: Iterable[SourceText], zone: tzinfo | None, lexicon: Lexicon) -> bool:
    """Return whether `sources` mention `value`. The date and the time of a date-time may have different sources."""
    alternatives = _get_required_readings(value, zone)
    if not alternatives:
        return False
    is_temporal = _TEMPORAL.fullmatch(value)
    readings: set[_Reading] = set()
    for source in sources:
        if source.is_spoken or is_temporal:
            find = find_mentions if source.is_spoken else find_absolute_mentions
            for mention in find(source.text, source.reference_date, lexicon):
                is_number = mention.kind == "number"
                readings.update((mention.kind, Decimal(each) if is_number else each) for each in mention.values)
            if any(required <= readings for required in alternatives):
                return True
    return False


def canonicalize_mentions(text: str, reference_date: date, lexicon: Lexicon) -> str:
    """Return `text` with ISO dates in place of its date phrases, followed by its times and identifiers."""
    if not lexicon.detect_categories(normalize_text(text, lexicon)):
        return text
    segments = []
    appended_values: list[str] = []
    position = 0
    for mention in find_mentions(text, reference_date, lexicon):
        if mention.kind in ("time", "identifier"):
            appended_values += mention.values
        elif mention.kind == "date" and mention.text not in mention.values:
            segments += [text[position : mention.span[0]], *mention.values]
            position = mention.span[1]
    return " | ".join([*segments, text[position:], *appended_values])


def _get_required_readings(value: str, zone: tzinfo | None) -> list[set[_Reading]]:
    """Return sets of readings, any one of which grounds `value`."""
    temporal = _TEMPORAL.fullmatch(value)
    if not temporal:
        alternatives: list[set[_Reading]] = []
        if _NUMBER.fullmatch(value):
            alternatives.append({("number", Decimal(value))})
        if _IDENTIFIER.fullmatch(value) and any(map(str.isdecimal, value)):
            alternatives.append({("identifier", compact_identifier(value))})
        return alternatives
    if not temporal["date"]:
        return [{("time", value[:5])}]
    try:
        moment = datetime.fromisoformat(value.replace("Z", "+00:00"))
        local_moment = moment.astimezone(zone) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return []
    return [_split_moment(moment), _split_moment(local_moment)]


def _split_moment(moment: datetime) -> set[_Reading]:
    readings: set[_Reading] = {("date", moment.date().isoformat())}
    if moment.time() != time.min:  # midnight is how a date-time parameter holds a plain date
        readings.add(("time", f"{moment:%H:%M}"))
    return readings
