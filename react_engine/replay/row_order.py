"""Sorts the rows of a CSV file of dialogues by its time column."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timezone
from functools import partial
from itertools import pairwise
from pathlib import Path

from ..documents.blocks import Row
from ..errors import FileError

SECONDS_PER_DAY = 86_400

_DATE_FORMATS = (
    "%Y %m %d",
    "%d %m %Y",
    "%m %d %Y",
    "%d %m %y",
    "%m %d %y",
    "%b %d %Y",
    "%d %b %Y",
    "%B %d %Y",
    "%d %B %Y",
)
_TIME_PATTERN = re.compile(
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?:(?P<meridiem>[AP])M)?"
    r" ?(?:Z|UTC|GMT)?(?P<offset>[+-]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)
_DATE_SEPARATOR = re.compile(r"[-/.,年月日\s]+|(?<=\d)T$")


def sort_rows_by_time(path: Path, dialogues: Sequence[list[Row]], time_columns: Sequence[int]) -> list[list[Row]]:
    """Raise FileError if a time is unreadable, or if the order depends on whether the day or the month is first."""
    parsers: list[Callable[[str], float]] = [
        float,
        *(partial(_parse_time, date_format) for date_format in _DATE_FORMATS),
    ]
    orders = []
    errors = []
    for parse in parsers:
        try:
            times = [list(_iter_times(path, rows, time_columns, parse)) for rows in dialogues]
        except FileError as error:
            errors.append(error)
        else:
            orders.append(_sort_dialogues(dialogues, times))
    if not orders:
        raise max(errors, key=lambda error: error.line or 0)
    if any(order != orders[0] for order in orders):
        raise FileError(path, None, "the day and month in the time column are ambiguous: write dates as 2026-10-12")
    return orders[0]


def _sort_dialogues(dialogues: Sequence[list[Row]], times: Sequence[list[float]]) -> list[list[Row]]:
    """Rows with equal times are reversed too if the file is in descending order."""
    pairs = (pair for dialogue_times in times for pair in pairwise(dialogue_times))
    direction = -1 if sum((first > second) - (first < second) for first, second in pairs) > 0 else 1
    return [
        [row for _, row in sorted(list(zip(row_times, rows, strict=True))[::direction], key=lambda pair: pair[0])]
        for rows, row_times in zip(dialogues, times, strict=True)
    ]


def _iter_times(
    path: Path, rows: Sequence[Row], time_columns: Sequence[int], parse: Callable[[str], float]
) -> Iterator[float]:
    """A row with a blank time has the time of the preceding row."""
    texts = [" ".join(row.cells[column] for column in time_columns if column < len(row.cells)).strip() for row in rows]
    text = next(filter(None, texts), "")
    previous_time = None
    for row, row_text in zip(rows, texts, strict=True):
        text = row_text or text
        try:
            time = parse(text) if text else 0.0
        except ValueError:
            raise FileError(path, row.line, f"unreadable time {text[:40]!r}: write it as 2026-10-12 14:30") from None
        if previous_time is not None and _TIME_PATTERN.match(text):  # with no date, it may have crossed midnight
            time += SECONDS_PER_DAY * round((previous_time - time) / SECONDS_PER_DAY)
        previous_time = time
        yield time


def _parse_time(date_format: str, text: str) -> float:
    """Return the seconds since the epoch, or since midnight if `text` has no date."""
    match = _TIME_PATTERN.search(text)
    date_text = _DATE_SEPARATOR.sub(" ", text[: match.start()] if match else text).strip()
    seconds = datetime.strptime(date_text, date_format).replace(tzinfo=timezone.utc).timestamp() if date_text else 0.0
    if match is None:
        return seconds
    hour = int(match["hour"])
    if match["meridiem"]:
        hour = hour % 12 + (12 if match["meridiem"].upper() == "P" else 0)
    if match["offset"]:
        offset = match["offset"].replace(":", "").ljust(5, "0")
        seconds -= int(offset[:3]) * 3600 + int(offset[0] + offset[3:]) * 60
    return seconds + hour * 3600 + int(match["minute"]) * 60 + float(match["second"] or 0)
