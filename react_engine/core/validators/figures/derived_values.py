"""The values of a dialogue's sources that support a figure by rounding, by counting or through the calendar."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable
from datetime import tzinfo

from ...figure_parser.figure import Figure, FigureKey
from . import calendar
from .counts import Field, compute_counts

_MAX_INCREMENTAL_INSERTS = 100  # above this, sorting is faster


class DerivedValues:
    """Built on first use, since most dialogues need none."""

    def __init__(self, timezone: tzinfo | None) -> None:
        self.indexed_source_count = 0
        self.calendar_source_count = 0
        self.values: dict[str, list[tuple[float, str]]] = {}  # by unit, sorted, with labels
        self.counts: dict[float, str] = {}
        self.canonical_keys: dict[FigureKey, str] = {}  # of phrases such as "on Friday"
        self.records: set[frozenset[Field]] = set()
        self.field_counts: Counter[Field] = Counter()
        self.calendar = calendar.CalendarIndex(timezone)

    def add_values(self, label: str, figures: Iterable[Figure]) -> None:
        new_values: dict[str, set[tuple[float, str]]] = {}
        for figure in figures:
            if figure.canonical_text and figure.value is not None:
                new_values.setdefault(figure.unit, set()).add((figure.value, label))
        for unit, values in new_values.items():
            sorted_values = self.values.setdefault(unit, [])
            if len(values) > _MAX_INCREMENTAL_INSERTS:
                sorted_values[:] = sorted([*sorted_values, *values])
            else:
                for value in values:
                    insort(sorted_values, value)

    def add_counts(self, label: str, text: str) -> None:
        counts, fields = compute_counts(text)
        if frozenset(fields) not in self.records:  # "two pending orders", each from its own call
            self.records.add(frozenset(fields))
            self.field_counts.update(fields)
            counts |= {self.field_counts[field] for field in fields}
        self.counts.update(dict.fromkeys(counts, label))

    def find_source_in_range(self, low: float, high: float, units: Iterable[str]) -> str | None:
        tolerance = high * 1e-14  # for floating-point error: 2.675 rounds to 2.68
        for unit in units:
            sorted_values = self.values.get(unit, [])
            index = bisect_left(sorted_values, (low - tolerance, ""))
            if index < len(sorted_values) and sorted_values[index][0] <= high + tolerance:
                return sorted_values[index][1]
        return None
