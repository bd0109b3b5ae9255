"""Resolves times of day. An hour up to 12 has two readings, unless an adjacent word names the part of the day."""

from __future__ import annotations

from re import Match

from ..figure_parser import dates
from .numbers import parse_integer
from .scanner import Scanner

_MINUTES_PER_DAY = 24 * 60
_LIKELY_HOURS = range(8, 20)

_HOUR = r"(?P<hour> \d\d? | <en:numbers> | <en:implied_hours> ) (?!\d)"
_MINUTE_WORDS = r"<en:numbers> (?: [ -]<en:numbers> )?"
_HAN = r"\d\d? | [<han:numbers><han:scales>]{1,3}"
_HAN_MINUTES_TO = rf"(?P<to> <zh:minutes_to> ) (?P<minutes> <zh:minute_words> | {_HAN} ) <minute_marks>?"
_END = r"(?! [a-z\d%] | [.,:/-]\d | [ ]?<units>\b )"
_CLAUSE_END = r"(?! [ -] (?! (?: <clause_words> | <en:day_periods> ) \b ) [a-z] )"
_SPOKEN_MINUTE = rf"(?: \. (?P<minute> \d\d ) | [ -] (?:oh?[ ])? (?P<minute_words> {_MINUTE_WORDS} | [0-5]\d ) )?"
_PERIOD_BEFORE = r"(?<![a-z]) (?P<period> <day_periods> ) (?: [ ,]{0,2} <time_fillers> ){0,2} [ ,]{0,2}"
_PERIOD_AFTER = r"[ ]? (?: <en:time_fillers>[ ] )? (?P<period> <en:day_periods> ) (?![a-z])"

_OFFSET_TIMES = (
    rf"""\b (?P<minutes> <en:minute_words> | \d\d? | {_MINUTE_WORDS} ) (?P<unit> [ ]min(?:ute)?s? )?
        [ ] (?: <minutes_past> | (?P<to> <en:minutes_to> ) ) [ ] {_HOUR} (?: [ ]<en:hour_marks> )?
        (?: (?={_PERIOD_AFTER}) | {_END} )""",
    rf"{_HAN_MINUTES_TO} (?P<hour> {_HAN} ) <zh:hour_marks>",
    rf"(?P<hour> {_HAN} ) <zh:hour_marks> {_HAN_MINUTES_TO}",
)
_HOUR_BEFORE_PERIOD = rf"(?<![a-z\d.:$]) {_HOUR} {_SPOKEN_MINUTE} (?![ ]<countable_periods>) (?={_PERIOD_AFTER})"
_HOUR_AFTER_CUE = rf"""\b (?: <time_prepositions> | <en:day_periods> ) [ ] (?:<en:time_fillers>[ ])?
    {_HOUR} {_SPOKEN_MINUTE} {_END} {_CLAUSE_END}"""
_RANGE_START = rf"""(?<![a-z\d.:$]) {_HOUR} {_SPOKEN_MINUTE} (?= [ ]? (?: <ranges> | <joiners> ) [ ]?
    (?: \d\d? (?::\d\d)? | <en:numbers> ) [ ]? (?: <en:morning> | <en:afternoon> ) (?![a-z]) )"""
_NAMED_HOUR = r"\b (?:12[ ])? (?P<hour> <en:implied_hours> ) \b | (?P<han> <zh:implied_hours> )"


def scan_times(scanner: Scanner) -> None:
    for template in _OFFSET_TIMES:
        scanner.apply_rule("time", template, _resolve_offset_time)
    scanner.apply_rule("time", _RANGE_START, _resolve_spoken_time)
    scanner.apply_rule("time", dates.CLOCK_TIME_PATTERN, _resolve_written_time)
    scanner.apply_rule("time", dates.CHINESE_HOUR_PATTERN, _resolve_written_time)
    scanner.apply_rule("time", _HOUR_BEFORE_PERIOD, _resolve_spoken_time)
    scanner.apply_rule("time", dates.HOUR_PATTERN, _resolve_written_time)
    scanner.apply_rule("time", _HOUR_AFTER_CUE, _resolve_spoken_time)
    scanner.apply_rule("time", _NAMED_HOUR, _resolve_named_hour)


def _resolve_written_time(match: Match[str], scanner: Scanner) -> list[str]:
    """For a range such as 两到三点, the values are those of its start and then of its end."""
    values = []
    follows_iso_date = scanner.lexicon.patterns[r"(?<= \d{4}-\d\d-\d\d[t ] )"].match(scanner.normalized, match.start())
    for figure in dates.parse_time(match, scanner.lexicon) or ():
        keys = [key for key in figure.required_keys if isinstance(key, tuple) and key[0] == "time"]
        readings = [hour * 60 + minute for _, hour, minute, _ in keys if hour < 24 and minute < 60]
        is_24_hour_clock = follows_iso_date or match.groupdict().get("second")
        values += _select_readings(readings[:1] if is_24_hour_clock else readings, match, scanner)
    return values


def _resolve_offset_time(match: Match[str], scanner: Scanner) -> list[str]:
    named_minutes = scanner.get_value("minute_words", match["minutes"])
    minutes = named_minutes or parse_integer(match["minutes"], scanner.lexicon)
    if match["to"] in scanner.lexicon.words["ranges"] and not (named_minutes or match["unit"]):
        # "5 to 6" is a range. In words, "ten to six" is a time.
        is_ascending = minutes < parse_integer(match["hour"], scanner.lexicon)
        if match["minutes"].isdecimal() or minutes % 5 or is_ascending:
            return []
    return _resolve_hour(match, scanner, -minutes if match["to"] else minutes)


def _resolve_spoken_time(match: Match[str], scanner: Scanner) -> list[str]:
    return _resolve_hour(
        match, scanner, parse_integer(match["minute"] or match["minute_words"] or "0", scanner.lexicon)
    )


def _resolve_named_hour(match: Match[str], scanner: Scanner) -> list[str]:
    return [_format_time(scanner.get_value("implied_hours", match["hour"] or match["han"]) * 60)]


def _resolve_hour(match: Match[str], scanner: Scanner, minute_offset: int) -> list[str]:
    word = match["hour"]
    if word in scanner.lexicon.data["implied_hours"]:
        hours = [scanner.get_value("implied_hours", word)]
    else:
        hour = parse_integer(word, scanner.lexicon)
        hours = [hour, hour + 12] if 0 < hour <= 12 else [hour]
    if hours[0] > 24 or abs(minute_offset) > 59:
        return []
    return _select_readings([(hour * 60 + minute_offset) % _MINUTES_PER_DAY for hour in hours], match, scanner)


def _select_readings(readings: list[int], match: Match[str], scanner: Scanner) -> list[str]:
    """Filter `readings`, in minutes after midnight, by the part of the day adjacent to `match`, and rank them."""
    patterns = scanner.lexicon.patterns
    text = scanner.normalized
    period = (
        patterns[_PERIOD_AFTER].match(text, match.end())
        or patterns[r"(?<![a-z]) (?P<period> <day_periods> )"].search(text, *match.span())
        or patterns[_PERIOD_BEFORE + "$"].search(text, max(match.start() - 32, 0), match.start())
    )
    if period:
        first_hour, last_hour = map(int, scanner.lexicon.data["day_periods"][period["period"]])
        readings = [each for each in readings if (each // 60 - first_hour) % 24 <= last_hour - first_hour] or readings
    return [_format_time(each) for each in sorted(readings, key=lambda each: each // 60 not in _LIKELY_HOURS)]


def _format_time(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
