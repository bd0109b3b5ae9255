"""Dates and times derived from the sources: today, other time zones, days between dates, and deadlines.

Only the newest few dates and periods are combined. With more, nearly any number would be some difference.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone, tzinfo
from itertools import combinations, product
from typing import TypeVar

from ...figure_parser.dates import add_period, build_date_keys, build_time_keys, to_date
from ...figure_parser.figure import PLACEHOLDER_YEAR, Figure, FigureKey, PartialDate

T = TypeVar("T")

TODAY_LABEL = "today"
_MAX_RECENT_ITEMS = 12
_SUPPORTED_YEARS = range(1900, 2200)  # 9999-12-31 means "never", so nothing is derived from it


class CalendarIndex:
    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone
        self._labels_by_key: dict[FigureKey, str] = {}
        self._dates: dict[date, str] = {}
        self._datetimes: dict[datetime, str] = {}
        self._periods: dict[tuple[int, str], str] = {}

    def add_figures(self, label: str, figures: list[Figure], today: date) -> None:
        # Reversed, so that the first dates of a long result are the ones kept.
        for figure in reversed(figures):
            days = [each for day in figure.dates if (each := _resolve_date(day, today))]
            days += _iter_relative_dates(figure, today)
            for moment in figure.datetimes:
                has_date = moment.year != PLACEHOLDER_YEAR
                if not has_date:
                    moment = datetime.combine(today, moment.timetz())
                if moment.year not in _SUPPORTED_YEARS:
                    continue
                local_time = moment.astimezone(self._zone)
                utc_time = moment.astimezone(timezone.utc)
                keys = [
                    *build_time_keys(local_time.hour, local_time.minute, local_time.second),
                    ("utc", utc_time.hour, utc_time.minute),
                ]
                self._labels_by_key.update(dict.fromkeys(keys, label))
                if has_date:
                    days.append(local_time.date())
                    _add_recent_item(self._datetimes, moment, label)
            for day in days:
                self._labels_by_key.update(dict.fromkeys(_get_date_keys(day), label))
                _add_recent_item(self._dates, day, label)
            if figure.unit in ("day", "workday", "week", "month", "year") and figure.value and figure.value <= 400:
                _add_recent_item(self._periods, (int(figure.value), figure.unit), label)

    def find_source(self, figure: Figure, nearby: list[Figure], today: date) -> str | None:
        """Return the source of a derived date or time. `nearby` are the adjacent figures of the answer."""
        for day in (today, *(day for other in nearby for day in _iter_relative_dates(other, today))):
            if _matches_date(figure, day):
                return TODAY_LABEL
        for key in figure.required_keys:
            if key in self._labels_by_key:
                return self._labels_by_key[key]
        return self._find_deadline_source(figure, today)

    def is_inferred(self, figure: Figure, today: date) -> bool:
        """Whether `figure` is a deadline or an interval, and not `today` or a converted date."""
        if figure.value is not None:
            return self.find_interval_source(figure.value, figure.unit, today) is not None
        is_known = _matches_date(figure, today) or any(key in self._labels_by_key for key in figure.required_keys)
        return not is_known and self._find_deadline_source(figure, today) is not None

    def is_derivable(self, figure: Figure, today: date) -> bool:
        """Whether a date would have a source even if none stated it."""
        return _matches_date(figure, today) or self._find_deadline_source(figure, today) is not None

    def _find_deadline_source(self, figure: Figure, today: date) -> str | None:
        """Return the source of a period that, added to or subtracted from a known date, gives `figure`."""
        if figure.dates and figure.dates[0][2]:
            for start, ((size, unit), label) in product((today, *self._dates), self._periods.items()):
                for end in (add_period(start, size, unit), add_period(start, -size, unit)):
                    if end and any(day in figure.dates for day in (end.timetuple()[:3], (None, end.month, end.day))):
                        return label
        return None

    def matches_weekday(self, figure: Figure, weekday: int | None, today: date) -> bool:
        """Whether the date `figure` can fall on `weekday`."""
        days = [_resolve_date(day, today) for day in figure.dates]
        days += [known_date for known_date in self._dates if (None, known_date.month, known_date.day) in figure.dates]
        return any(day and day.weekday() == weekday for day in days)

    def find_interval_source(self, value: float, unit: str, today: date) -> str | None:
        """Return the source of two dates or times that are `value` units apart."""
        if unit in ("hour", "minute"):
            for (first, _), (second, label) in combinations(self._datetimes.items(), 2):
                if abs(abs((first - second).total_seconds()) / (3600 if unit == "hour" else 60) - value) < 1:
                    return label
        elif unit in ("day", "workday", "week", "month", "year"):
            for (start, _), (other, label) in combinations([(today, TODAY_LABEL), *self._dates.items()], 2):
                if value in _compute_distances(min(start, other), max(start, other), unit):
                    return label
        return None


def _add_recent_item(recent: dict[T, str], item: T, label: str) -> None:
    recent.pop(item, None)
    recent[item] = label
    if len(recent) > _MAX_RECENT_ITEMS:
        del recent[next(iter(recent))]


def _get_date_keys(day: date) -> list[FigureKey]:
    return build_date_keys(day.year, day.month, day.day)


def _matches_date(figure: Figure, day: date) -> bool:
    return any(key in figure.required_keys for key in _get_date_keys(day))


def _iter_relative_dates(figure: Figure, today: date) -> Iterator[date]:
    return (
        today + timedelta(key[1]) for key in figure.provided_keys if isinstance(key, tuple) and key[0] == "relative"
    )


def _resolve_date(day: PartialDate, today: date) -> date | None:
    """A date with no year resolves to its occurrence nearest to `today`."""
    years = [day[0]] if day[0] else [today.year - 1, today.year, today.year + 1]
    candidates = [each for year in years if year in _SUPPORTED_YEARS and (each := to_date(year, *day[1:]))]
    return min(candidates, key=lambda each: abs(each - today), default=None)


def _compute_distances(first: date, last: date, unit: str) -> tuple[int, ...]:
    days = (last - first).days
    if unit == "day":
        return (days,)
    if unit == "workday":
        return (days // 7 * 5 + sum((first.weekday() + step + 1) % 7 < 5 for step in range(days % 7)),)
    if unit == "week":
        return days // 7, round(days / 7)
    months = (last.year - first.year) * 12 + last.month - first.month - (last.day < first.day)
    return (months, round(days / 30.44)) if unit == "month" else (months // 12,)
