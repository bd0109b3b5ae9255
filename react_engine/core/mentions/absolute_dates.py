"""Resolves dates that name their month. The spellings are those of the figure check."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import date
from functools import partial
from re import Match

from ..figure_parser import dates
from ..figure_parser.figure import Figure, PartialDate
from ..lexicon import Lexicon
from .scanner import Scanner

_MAX_PAST_DAYS = 183  # of a reading of a date without a year
_PAST_WEIGHT = 3  # requests concern the future more often than the past
_YEAR_BEFORE = r"(?P<year> <year_offsets> ) [ ,的]{0,2} $"
_YEAR_AFTER = r"[ ,]{1,2} (?: <date_fillers>[ ] )? (?P<year> <en:year_offsets> )"


def scan_absolute_dates(scanner: Scanner) -> None:
    parse_named = partial(dates.parse_named_month_date, original_text="")
    _scan_spelling(scanner, dates.ISO_DATE_PATTERN, dates.parse_iso_date)
    _scan_spelling(scanner, dates.NUMERIC_DATE_PATTERN, dates.parse_numeric_date)
    for template in (dates.DAY_FIRST_PATTERN, dates.MONTH_FIRST_PATTERN, dates.CHINESE_DATE_PATTERN):
        _scan_spelling(scanner, template, parse_named)


def rank_dates(candidates: Iterable[date | None], reference_date: date) -> list[date]:
    """Return the first candidate from `reference_date` on and the last recent one before it, the likelier first."""
    offsets = {(day - reference_date).days: day for day in candidates if day}
    future = sorted(offset for offset in offsets if offset >= 0)[:1]
    past = sorted(offset for offset in offsets if -_MAX_PAST_DAYS <= offset < 0)[-1:]
    if future == [0]:
        return [reference_date]
    return [offsets[offset] for offset in sorted(future + past, key=lambda days: max(days, -days * _PAST_WEIGHT))]


def _scan_spelling(
    scanner: Scanner, template: str, parse: Callable[[Match[str], Lexicon], list[Figure] | None]
) -> None:
    spans = []
    for match in scanner.find_matches(template):
        if _is_verb(match, scanner):
            continue
        span = None
        for figure in parse(match, scanner.lexicon) or ():
            days = [key[1:] for key in figure.required_keys if isinstance(key, tuple) and key[0] == "date" and key[3]]
            if values := [value for day in days for value in _resolve_year(day, figure, scanner)]:
                span = (figure.start, figure.end)
                scanner.add_mention("date", span, values)
        if span:
            spans.append(span)
    scanner.mask_spans(spans)


def _is_verb(match: Match[str], scanner: Scanner) -> bool:
    """Return whether the month of `match` is a verb, as in "the first may be late"."""
    if match.groupdict().get("month") not in scanner.lexicon.words["verbs"] or match.end("month") < match.end():
        return False
    continuation = scanner.lexicon.patterns[r"[ ] (?! <clause_words>\b ) [a-z]"].match(match.string, match.end())
    return bool(continuation) and scanner.text[match.start("month")].islower()


def _resolve_year(day: PartialDate, figure: Figure, scanner: Scanner) -> list[date]:
    year, month, day_of_month = day
    reference_year = scanner.reference_date.year
    patterns = scanner.lexicon.patterns
    modifier = patterns[_YEAR_BEFORE].search(scanner.normalized, max(figure.start - 12, 0), figure.start)
    modifier = modifier or patterns[_YEAR_AFTER].match(scanner.normalized, figure.end)
    if modifier and not year:
        year = reference_year + scanner.get_value("year_offsets", modifier["year"])
    if year:
        resolved = dates.to_date(year, month, day_of_month)
        return [resolved] if resolved else []
    candidates = (dates.to_date(reference_year + offset, month, day_of_month) for offset in range(-1, 5))
    return rank_dates(candidates, scanner.reference_date)
