"""Parses dates, weekdays and times of day, in English and Chinese spellings.

The parts of a date are not quantities: 2027-03-31 supports "31 March" and "the 31st", but not "31 days".
"""

from __future__ import annotations

from datetime import date, datetime, timedelta, timezone
from re import Match

from ..lexicon import Lexicon
from .figure import PLACEHOLDER_YEAR, Figure, FigureKey, PartialDate
from .numerals import parse_date_component

_ZONE = r"""(?: [ ]?\(? (?P<zone> <zones> ) (?![a-z]) )?
    (?: (?(zone)|(?<=:\d\d:\d\d|\.\d\d\d\d\d|\d\d\.\d\d\d)(?!-\d\d:\d\d:)[ ]?)
      (?P<offset> [-+]\d\d?(?::?\d\d)? ) (?!\d) )?"""
_CLOCK = r"(?P<hour>\d\d?) : (?P<minute>\d\d) (?: :(?P<second>\d\d) (?:\.\d{1,9})? )? (?!\d)"
_MERIDIEM = r"(?P<half> <en:morning> | <en:afternoon> ) (?![a-z])"
_TIME_PREFIX = r"""
    (?: (?P<place> <zh:zones> ) [ ]? )? (?: (?P<period> <zh:morning> | <zh:afternoon> | <either_half> ) [ ]? )?"""
_ZH_NUMBER = r"(?: \d\d? | [<han:numbers><han:scales>]{1,3} )"
_DAY = r"(?: \d\d? (?!\d) <ordinal_endings>? | <ordinals> ) (?![a-z])"
_YEAR = r"(?: ,?[ -] (?:<date_fillers>[ ])? (?P<year> (?:1\d|2[01])\d\d ) (?![\d:]|[.,]\d|[ ]?<en:units>\b) )"

ISO_DATE_PATTERN = rf"""
    (?<![a-z\d-]) (?P<date> (?P<year>[12]\d\d\d) (?P<joint>[-/.]) (?P<month>\d\d?) (?P=joint) (?P<day>\d\d?) )
    (?!\d) (?: [t ] (?P<time> {_CLOCK} (?:[ ]?{_MERIDIEM})? {_ZONE} ) )?"""
NUMERIC_DATE_PATTERN = r"""(?<![a-z\d./:-])
    (?: (?P<a>\d\d?) (?P<joint>[-/.]) (?P<b>\d\d?) (?P=joint) (?P<year>(?:19|20)\d\d|(?<=/)\d\d)
      | (?P<c>\d\d?) / (?P<d>\d\d?|20\d\d) | (?P<e>0\d|20\d\d) [-/] (?P<f>[0-3]\d)
      | (?P<g>1?\d) \. (?P<h>[0-3]?\d) (?=<day_marks>) ) (?![a-z\d/]|[-.:]\d)"""
MONTH_FIRST_PATTERN = rf"""(?<![a-z]) (?P<month> <months> ) (?![a-z]) \.?
    (?: [ ] (?:<date_fillers>[ ])? (?P<day> {_DAY} ) (?![:%]\d?\d|[.,]\d\d?\b)
      (?: [ ]?(?:<ranges>|<joiners>)[ ]? (?P<other> {_DAY} )
        (?! [:%] | [.,]\d\d?\b | [ ]?(?:<months>|<en:morning>|<en:afternoon>|<en:units>|[a-z]{{3,20}}s)\b ) )?
    )? {_YEAR}?"""
DAY_FIRST_PATTERN = rf"""(?<![a-z\d.:$]) (?: (?P<other> {_DAY} ) [ ]?(?:<ranges>|<joiners>)[ ]? )? (?P<day> {_DAY} )
    [ -] (?:<date_fillers>[ ])? (?P<month> <months> ) (?![a-z]) (?![ ]\d\d?(?![\d:])) (?:\.(?=[ ]\d))? {_YEAR}?"""
CHINESE_DATE_PATTERN = rf"""(?<!\d) (?: (?P<year> \d{{4}} | \d\d | [<han:numbers>]{{4}} ) [ ]?<year_marks>[ ]? )?
    (?P<month> {_ZH_NUMBER} ) [ ]?<month_marks>
    (?: [ ]? (?P<day> {_ZH_NUMBER} ) (?: [ ]?<day_marks> | (?![\d:.]|<units>) | (?=<ranges>) )
      (?: [ ]?<ranges>[ ]? (?P<other> {_ZH_NUMBER} ) [ ]?<day_marks> )? )?"""
# Not the end of a longer time, as in 25:10:30, though a code may precede it: G101:7:00.
CLOCK_TIME_PATTERN = rf"""
    {_TIME_PREFIX} (?<![\d.]) (?<!(?<![a-z\d])\d:) (?<!(?<![a-z\d])\d\d:) {_CLOCK} (?:[ ]?{_MERIDIEM})? {_ZONE}"""
HOUR_PATTERN = rf"""(?<![a-z\d.:$]) (?: (?P<other> \d\d? ) [ ]?<ranges>[ ]? )? (?P<hour> \d\d? | <en:numbers> )
    (?:\.(?P<minute>\d\d))? [ ]? (?= <en:hour_marks> | <en:morning> | <en:afternoon> )
    (?: <en:hour_marks> (?:[ ](?=[api]))? )? (?:{_MERIDIEM})? (?![a-z]) {_ZONE}"""
CHINESE_HOUR_PATTERN = rf"""
    {_TIME_PREFIX} (?<![\d.]) (?: (?P<other> {_ZH_NUMBER} ) <ranges> )? (?P<hour> {_ZH_NUMBER} ) [ ]?<zh:hour_marks>
    (?: (?P<past> <past_the_hour> )
      | [ ]? (?P<minute> {_ZH_NUMBER} ) (?: [ ]?<minute_marks> (?: (?P<second> {_ZH_NUMBER} ) <second_marks> )?
        | (?:(?<=\d\d)|(?<=[<han:scales>])) (?!<units>) )
      | (?![<han:numbers>]) )"""
WEEKDAY_PATTERN = r"""
    (?<![a-z]) <en:weekdays> (?![a-z]) | (?<![\d<han:numbers>]) <zh:weekdays> (?! [<han:scales>] | [次天] )"""
TIMESTAMP_PATTERN = r"""
    (?<![a-z\d.]) (?: (?P<unix> [12]\d{9} ) (?:\d{3})? | (?P<packed> 20\d\d[01]\d[0-3]\d ) ) (?![a-z\d])"""


def build_date_keys(year: int | None, month: int | None, day: int | None) -> list[FigureKey]:
    """Return the keys of every partial date that this date supports."""
    keys: list[FigureKey] = [("date", year, month, day), ("date", None, month, day), ("date", None, month, None)]
    if year:
        keys += [("date", year, month, None), ("date", year, None, None)]
    if day:
        keys.append(("date", None, None, day))
    if full_date := to_date(year, month, day):
        keys.append(("weekday", full_date.weekday()))
    return keys


def build_time_keys(hour: int, minute: int, second: int | None) -> list[FigureKey]:
    return [("time", hour, minute, None), ("time", hour, minute, second or 0)]


def to_date(year: int | None, month: int | None, day: int | None) -> date | None:
    try:
        return date(year or 0, month or 0, day or 0)
    except ValueError:
        return None


def add_period(start: date, size: int, unit: str) -> date | None:
    """Return `start` plus `size` units, or None if the resulting month has no such day."""
    if unit == "workday":
        if start.weekday() > 4:  # a weekend counts on from its Friday, and back from its Monday
            start += timedelta((4 if size > 0 else 7) - start.weekday())
        return start + timedelta(size + (start.weekday() + size) // 5 * 2)
    if unit in ("day", "week"):
        return start + timedelta(size * (7 if unit == "week" else 1))
    year, month = divmod(start.year * 12 + start.month - 1 + size * (12 if unit == "year" else 1), 12)
    return to_date(year, month + 1, start.day)


def _build_date_figure(span: tuple[int, int], *days: PartialDate) -> Figure:
    return Figure(
        *span, [("date", *day) for day in days], [key for day in days for key in build_date_keys(*day)], dates=days
    )


def parse_iso_date(match: Match[str], lexicon: Lexicon) -> list[Figure]:
    day = int(match["year"]), int(match["month"]), int(match["day"])
    figures = [_build_date_figure(match.span("date"), day)]
    if match["time"]:
        figures += _build_time_figures(match, match.span("time"), lexicon, to_date(*day))
    return figures


def parse_numeric_date(match: Match[str], lexicon: Lexicon) -> list[Figure] | None:
    if match["year"]:
        first = int(match["a"])
        second = int(match["b"])
        year = int(match["year"])
        year += 2000 if year < 100 else 0
        days: list[PartialDate] = [
            (year, month, day) for month, day in ((first, second), (second, first)) if month <= 12
        ]
        return [_build_date_figure(match.span(), *days)] if days else None
    first = int(match["c"] or match["e"] or match["g"])
    second = int(match["d"] or match["f"] or match["h"])
    if max(first, second) > 99:
        days = [(max(first, second), min(first, second), None)]
    else:
        days = [(None, month, day) for month, day in ((first, second), (second, first)) if to_date(2000, month, day)]
    figure = _build_date_figure(match.span(), *days)
    figure.required_keys.append(match[0])
    figure.provided_keys.append(match[0])
    if match["c"]:  # also a fraction or a score: 3/4
        figure.parts = [
            Figure(*match.span(), [float(number)], [float(number)], value=number, canonical_text=str(number))
            for number in (first, second)
        ]
        if first < second <= 10:
            figure.required_keys.append(first / second)
            figure.provided_keys.append(first / second)
        figure.dates = () if max(first, second) <= 10 and match[0][0] != "0" else days
    return [figure]


def parse_named_month_date(match: Match[str], lexicon: Lexicon, original_text: str) -> list[Figure] | None:
    """Parse a date whose month is a word or ends in 月. `original_text` is "" if the text is all lowercase."""
    name = match["month"]
    if name in lexicon.words["verbs"] and original_text and original_text[match.start("month")].islower():
        return None
    month = int(lexicon.data["months"].get(name, 0)) or parse_date_component(name, lexicon)
    year = parse_date_component(match["year"], lexicon) if match["year"] else None
    year = year + 2000 if year and year < 100 else year
    days = [_parse_day_of_month(text, lexicon) for text in (match["day"], match["other"]) if text]
    if name.isalpha() and name.isascii() and not (days or year):
        return [Figure(*match.span(), [], build_date_keys(None, month, None))]
    return [_build_date_figure(match.span(), (year, month, day)) for day in days] or [
        _build_date_figure(match.span(), (year, month, None))
    ]


def _parse_day_of_month(text: str, lexicon: Lexicon) -> int:
    return parse_date_component(text[:-2] if text[0].isdecimal() and not text.isdecimal() else text, lexicon)


def parse_weekday(match: Match[str], lexicon: Lexicon) -> list[Figure]:
    number = int(lexicon.data["weekdays"][match[0]])
    return [Figure(*match.span(), [("weekday", number)], [("weekday", number)], weekday=number)]


def parse_timestamp(match: Match[str]) -> Figure:
    """Parse a long number as a Unix time or as a compact date such as 20270331."""
    if packed := match["packed"]:
        return Figure(*match.span(), [], build_date_keys(int(packed[:4]), int(packed[4:6]), int(packed[6:])))
    return Figure(*match.span(), [], [], datetimes=[datetime.fromtimestamp(int(match["unix"]), timezone.utc)])


def parse_time(match: Match[str], lexicon: Lexicon) -> list[Figure] | None:
    groups = match.groupdict()
    # 一点 is "a little" and 一时 "for now", unless minutes or a day period mark them as a time.
    is_bare = not any(groups.get(name) for name in ("minute", "past", "half", "other"))
    if (
        is_bare
        and not groups["hour"].isascii()
        and lexicon.number_values.get(groups["hour"]) == 1
        and len(groups.get("period") or "") < 2
    ):
        return None
    return _build_time_figures(match, match.span(), lexicon, None)


def _build_time_figures(match: Match[str], span: tuple[int, int], lexicon: Lexicon, day: date | None) -> list[Figure]:
    groups = match.groupdict()
    meridiem = groups.get("half") or groups.get("period") or ""
    minute = parse_date_component(groups["minute"] or "0", lexicon) or int(
        lexicon.data["past_the_hour"].get(groups.get("past"), 0)
    )
    second = parse_date_component(groups["second"], lexicon) if groups.get("second") else None
    offsets = [float(hours) for hours in lexicon.data["zones"].get(groups.get("zone") or groups.get("place"), ())]
    if offset := groups.get("offset"):
        size = offset[1:].replace(":", "")
        offsets = [(int(size) if len(size) < 3 else int(size[:-2]) + int(size[-2:]) / 60) * int(offset[0] + "1")]
    zones = [timezone(timedelta(hours=hours)) for hours in offsets if abs(hours) < 24]

    def build_time_figure(hour_text: str, meridiem: str, minute: int) -> Figure:
        hour = parse_date_component(hour_text, lexicon)
        if hour > 12 or (not meridiem and (day or hour_text[0] == "0")):
            hours = [hour % 24 if hour == 24 else hour]
        elif meridiem in lexicon.words["morning"]:
            hours = [hour % 12] if hour < 12 or meridiem.isascii() else [0, 12]
        elif meridiem in lexicon.words["afternoon"]:
            hours = [hour % 12 + 12] if hour < 12 or meridiem.isascii() else [0, 12]
        else:
            hours = [hour, (hour + 12) % 24]
        # A source that writes 10:30 with no AM or PM uses the 24-hour clock.
        provided_hours = hours[:1] if ":" in match[0] and not meridiem and len(hour_text) == 2 else hours
        result = Figure(*span, [("time", each, minute, second) for each in hours], [])
        result.provided_keys = [key for each in provided_hours for key in build_time_keys(each, minute, second)]
        if hour < 24 and minute < 60 and (second or 0) < 60:
            base_date = day or date(PLACEHOLDER_YEAR, 6, 1)
            naive_datetimes = [
                datetime(base_date.year, base_date.month, base_date.day, each, minute, second or 0)
                for each in provided_hours
            ]
            result.datetimes = [each.replace(tzinfo=zone) for each in naive_datetimes for zone in zones]
            utc_datetimes = [each.astimezone(timezone.utc) for each in result.datetimes]
            result.required_keys += [("utc", each.hour, each.minute) for each in utc_datetimes]
            if day and not zones:  # databases often store UTC without an offset
                result.datetimes = [each.replace(tzinfo=timezone.utc) for each in naive_datetimes]
        return result

    range_start = [build_time_figure(groups["other"], "", 0)] if groups.get("other") else []
    return [*range_start, build_time_figure(groups["hour"], meridiem, minute)]
