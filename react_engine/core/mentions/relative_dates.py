"""Resolves dates that depend on the reference date: "next Friday", "the 8th", 三天后. A week starts on Monday."""

from __future__ import annotations

from calendar import monthrange
from datetime import date, timedelta
from re import Match

from ..figure_parser.dates import add_period, to_date
from ..figure_parser.numerals import parse_date_component
from .absolute_dates import rank_dates
from .numbers import INTEGER, parse_integer
from .scanner import Scanner

_DAY = r"(?P<day> \d\d? <ordinal_endings>? | <ordinals> )"
_HAN_DAY = r"(?P<day> \d\d? | [<han:numbers><han:scales>]{1,3} )"
_HAN_OFFSET = r"(?: (?<![<han:compound_heads>]) | (?![上下]) ) (?P<offset> <zh:period_offsets> ) 一? <classifiers>?"
_WEEKDAY = r"(?P<weekday> <en:weekdays> | <weekday_abbreviations> | <en:weekends> )"
_WEEK = r"(?: (?P<offset> <en:period_offsets> )[ ]<en:week_nouns> | <en:week_nouns>[ ](?P<after_next> <after_next> ) )"
_MONTH = r"(?: (?P<offset> <en:period_offsets> ) | <date_fillers> ) [ ]<en:month_nouns>"
_LINK = r",?[ ] (?: (?: <date_fillers> | <date_prepositions> | in )[ ] ){0,2}"
_CLAUSE_END = r"(?! [a-z\d] | [ -] (?! <clause_words>\b ) [a-z] )"

_DAYS_IN_MONTH = (
    rf"\b {_DAY} (?:[ ]day)? {_LINK} {_MONTH} \b",
    rf"\b {_MONTH} {_LINK} {_DAY} {_CLAUSE_END}",
    rf"\b <en:month_ends> [ ] (?:<date_fillers>[ ])? {_MONTH} \b",
    rf"{_HAN_OFFSET} <zh:month_nouns> 的? {_HAN_DAY} [ ]? <day_marks>",
    rf"(?: {_HAN_OFFSET} | (?<![\d<han:numbers><han:scales>]) ) <zh:month_nouns>{{1,2}} <zh:month_ends>",
)
_WEEKDAYS_IN_WEEK = (
    rf"\b {_WEEKDAY} {_LINK} {_WEEK} \b",
    rf"\b {_WEEK} {_LINK} {_WEEKDAY} \b",
    rf"""(?: {_HAN_OFFSET} (?: <zh:week_nouns> 的? )? | (?<![\d<han:numbers>每]) )
        (?: (?P<weekday> <zh:weekends> )
          | <zh:week_nouns> (?P<number> <weekday_numbers> ) (?! [次天] | (?<=\d)\d ) )""",
)
_NAMED_WEEKDAY = rf"""\b (?: (?P<offset> <en:period_offsets> )[ ] | (?<![a-z]) )
    {_WEEKDAY} (?: [ ](?P<after_next> <after_next> ) )? \b"""
_RELATIVE_DAY = r"(?<![a-z]) (?: <en:relative_days> | <relative_day_phrases> ) (?![a-z]) | <zh:relative_days>"
_DURATION = rf"""(?: (?P<prefix> (?<![a-z])<future_prefixes> ) [ ]? )? (?P<count> {INTEGER} | \b an? \b )
    [ ]? <classifiers>? (?P<unit> <periods> ) (?![a-z])
    (?: [ ]? (?: (?P<future> <future_suffixes> ) | (?P<past> <past_suffixes> ) ) (?![a-z])
      (?: [ ] (?:the[ ])? (?P<anchor> <en:relative_days> ) \b )? )?"""
_DAYS_OF_MONTH = (
    rf"(?: \b the[ ] | (?<![a-z\d.]) (?=\d\d?[a-z]) ) {_DAY} (?<=[a-z]) {_CLAUSE_END}",
    rf"(?<![a-z\d第<han:numbers><han:scales>]) {_HAN_DAY} <day_marks> (?! <numbered_nouns> )",
)
_DATE_UNITS = ("day", "workday", "week", "month", "year")
_MAX_DURATION = 1000  # in any unit; keeps the result within the range of `date`
_SATURDAY = 5


def scan_relative_dates(scanner: Scanner) -> None:
    """Run after `scan_absolute_dates`, because "the 8th" is also the start of "the 8th of March"."""
    for template in _DAYS_IN_MONTH:
        scanner.apply_rule("date", template, _resolve_day_in_month)
    scanner.apply_rule("date", _DURATION, _resolve_duration)
    scanner.apply_rule("date", _RELATIVE_DAY, _resolve_relative_day)
    for template in _WEEKDAYS_IN_WEEK:
        scanner.apply_rule("date", template, _resolve_weekday_in_week)
    scanner.apply_rule("date", _NAMED_WEEKDAY, _resolve_named_weekday)
    for template in _DAYS_OF_MONTH:
        scanner.apply_rule("date", template, _resolve_day_of_month)


def _resolve_relative_day(match: Match[str], scanner: Scanner) -> list[date]:
    offset = scanner.get_value("relative_days", match[0]) or scanner.get_value("relative_day_phrases", match[0])
    return [scanner.reference_date + timedelta(offset)]


def _resolve_duration(match: Match[str], scanner: Scanner) -> list[date]:
    unit = scanner.lexicon.units[match["unit"]]
    count = scanner.get_value("articles", match["count"]) or parse_integer(match["count"], scanner.lexicon)
    direction = match["future"] or match["past"]
    # "2 days before the flight" counts from an event, not from the reference date.
    has_other_anchor = direction in scanner.lexicon.words["anchored_suffixes"] and not match["anchor"]
    if not (match["prefix"] or direction) or has_other_anchor or unit not in _DATE_UNITS or count > _MAX_DURATION:
        return []
    start = scanner.reference_date + timedelta(scanner.get_value("relative_days", match["anchor"]))
    resolved = add_period(start, -count if match["past"] else count, unit)
    return [resolved] if resolved else []


def _get_day_in_month(reference_date: date, month_offset: int, day: int | None) -> date | None:
    """A `day` of None selects the last day of the month."""
    year, month_index = divmod(reference_date.year * 12 + reference_date.month - 1 + month_offset, 12)
    return to_date(year, month_index + 1, monthrange(year, month_index + 1)[1] if day is None else day)


def _parse_day(word: str, scanner: Scanner) -> int:
    return parse_date_component(word.rstrip("stndrh") if word[0].isdecimal() else word, scanner.lexicon)


def _resolve_day_in_month(match: Match[str], scanner: Scanner) -> list[date]:
    day = _parse_day(match["day"], scanner) if "day" in match.re.groupindex else None
    resolved = _get_day_in_month(scanner.reference_date, scanner.get_value("period_offsets", match["offset"]), day)
    return [resolved] if resolved else []


def _resolve_day_of_month(match: Match[str], scanner: Scanner) -> list[date]:
    day = _parse_day(match["day"], scanner)
    candidates = (_get_day_in_month(scanner.reference_date, offset, day) for offset in range(-1, 3))
    return rank_dates(candidates, scanner.reference_date)


def _get_days_in_week(match: Match[str], scanner: Scanner, week_offset: int) -> list[date]:
    """Return the weekday of `match`, or both days of a weekend, `week_offset` weeks from the reference week."""
    word = match["weekday"]
    if word is None:
        weekdays = [scanner.get_value("weekday_numbers", match["number"])]
    elif word in scanner.lexicon.words["weekends"]:
        weekdays = [_SATURDAY, _SATURDAY + 1]
    else:
        weekdays = [scanner.get_value("weekdays", word) or scanner.get_value("weekday_abbreviations", word)]
    monday = scanner.reference_date + timedelta(7 * week_offset - scanner.reference_date.weekday())
    return [monday + timedelta(weekday) for weekday in weekdays]


def _get_upcoming_days(match: Match[str], scanner: Scanner) -> list[date]:
    """On a Friday, "Friday" is the reference date or the same day of the next week."""
    days = _get_days_in_week(match, scanner, 0) + _get_days_in_week(match, scanner, 1)
    return [day for day in days if 0 <= (day - scanner.reference_date).days <= 7]


def _resolve_weekday_in_week(match: Match[str], scanner: Scanner) -> list[date]:
    if match.groupdict().get("after_next"):
        return _get_days_in_week(match, scanner, 2)
    if not match["offset"]:
        return _get_upcoming_days(match, scanner)
    return _get_days_in_week(match, scanner, scanner.get_value("period_offsets", match["offset"]))


def _resolve_named_weekday(match: Match[str], scanner: Scanner) -> list[date]:
    reference_date = scanner.reference_date
    if match["weekday"] in scanner.lexicon.words["ambiguous_weekdays"] and not match["offset"]:
        preposition = scanner.lexicon.patterns[r"\b <date_prepositions> [ ] $"]
        if not preposition.search(match.string, max(match.start() - 8, 0), match.start()):
            return []
    upcoming = _get_upcoming_days(match, scanner)
    offset = scanner.get_value("period_offsets", match["offset"])
    if match["after_next"]:
        return [day + timedelta(7) for day in upcoming if day > reference_date]
    if offset == 0:
        return upcoming
    # Speakers disagree on whether "next Friday" and "last Friday" can lie in the current week.
    adjacent_week = _get_days_in_week(match, scanner, offset)
    current_week = [day for day in _get_days_in_week(match, scanner, 0) if (day - reference_date).days * offset > 0]
    return adjacent_week + current_week if offset > 0 else current_week + adjacent_week
