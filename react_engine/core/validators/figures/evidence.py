"""The index of one dialogue's sources.

- A source is parsed once, and only when a figure needs it, newest first. Its keys go into one table, so a check
  costs the same in a long dialogue as in a short one.
- A figure that no source contains may be derived by rounding, by counting rows, or from the calendar.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date, tzinfo
from functools import lru_cache
from itertools import islice

from ...figure_parser.extractor import extract_figures
from ...figure_parser.figure import Figure, FigureKey, flatten_figures
from ...figure_parser.units import PERIOD_TAG
from ...lexicon import TIME_UNITS, Lexicon
from . import calendar
from .chunks import MAX_UNCHUNKED_LENGTH, ChunkedSource, build_search_terms, has_too_many_numbers
from .counts import count_listed_items, unescape_json
from .derived_values import DerivedValues
from .rows import RowIndex, contains_list

CUSTOMER_LABEL = "customer"

_MAX_CACHED_SOURCES = 8
_MAX_CACHED_FIGURES = 10_000  # more would lengthen the pauses of the garbage collector
_CACHEABLE_TEXT_LENGTHS = range(200, 50_000)  # a shorter text is cheap to parse, and a longer one costly to keep


class _ParsedSource:
    """The figures of one text. Instances are shared between dialogues."""

    __slots__ = ("figures", "keys")

    def __init__(self, text: str, lexicon: Lexicon) -> None:
        self.figures = flatten_figures(extract_figures(unescape_json(text), lexicon, is_source=True))
        self.keys = [key for figure in self.figures for key in figure.provided_keys]


_parse_source_cached = lru_cache(maxsize=32)(_ParsedSource)


class EvidenceIndex:
    __slots__ = (
        "_canonicalizers",
        "_chunk_indexes",
        "_chunked_sources",
        "_confirmed_keys",
        "_derived",
        "_labels_by_key",
        "_listed_source_count",
        "_numbers",
        "_parsed_sources",
        "_query_labels",
        "_row_index",
        "_texts",
        "_timezone",
        "_unindexed_sources",
        "lexicon",
    )

    def __init__(self, lexicon: Lexicon, timezone: tzinfo | None) -> None:
        self.lexicon = lexicon
        self._timezone = timezone
        self._texts: list[tuple[str, str]] = []
        self._unindexed_sources: list[int] = []  # indexes in `_texts` whose keys are not yet in `_labels_by_key`
        self._parsed_sources: dict[int, _ParsedSource] = {}  # the most recently parsed
        self._labels_by_key: dict[FigureKey, str] = {}
        self._numbers: dict[str, None] = {}  # newest last, from the first `_listed_source_count` texts
        self._listed_source_count = 0
        self._derived: DerivedValues | None = None
        self._row_index: RowIndex | None = None
        self._canonicalizers: dict[int, Callable[[str], str]] = {}  # by index in `_texts`
        self._confirmed_keys: set[FigureKey] = set()  # labelled as the customer's, and also in another source
        self._query_labels: dict[FigureKey, str] = {}
        self._chunked_sources: list[tuple[str, ChunkedSource]] = []
        self._chunk_indexes: set[int] = set()  # in `_texts`

    def add_source(self, label: str, text: str, canonicalize: Callable[[str], str] | None = None) -> None:
        """`canonicalize` rewrites phrases of `text` such as "on Friday". It runs only if a figure is not stated."""
        if len(text) > MAX_UNCHUNKED_LENGTH or (label == CUSTOMER_LABEL and has_too_many_numbers(text, self.lexicon)):
            self._chunked_sources.append((label, ChunkedSource(text)))
            self._get_derived().add_counts(label, text)
            self._load_chunks("", [])
            return
        if canonicalize:
            self._canonicalizers[len(self._texts)] = canonicalize
        self._unindexed_sources.append(len(self._texts))
        self._texts.append((label, text))

    def add_query(self, label: str, date_text: str) -> None:
        """Record a date argument. It is no source, but an answer may say that nothing was found for it."""
        self._query_labels.update(dict.fromkeys(_ParsedSource(date_text, self.lexicon).keys, label))

    def find_query_source(self, figure: Figure) -> str | None:
        return next(filter(None, map(self._query_labels.get, figure.required_keys)), None)

    def trace_each_figure(self, text: str, today: date) -> list[tuple[Figure, str | None]]:
        """Return each figure of `text` with the label of its source, or None. Counts of its own items are omitted."""
        figures = extract_figures(text, self.lexicon, is_source=False)
        self._load_chunks(text, figures)
        traced = []
        listed_counts = None
        for index, figure in enumerate(figures):
            if not figure.required_keys:
                continue
            label = self._trace_figure(figure, figures, index, today)
            if label is None and figure.unit in ("", "count") and figure.value:
                listed_counts = listed_counts or count_listed_items(text, figures, self.lexicon)
                prefix = text[max(figure.start - 12, 0) : figure.start].lower()
                is_complement = self.lexicon.contains_word("complement_words", prefix)  # "the other four" of five
                if figure.value in listed_counts or (is_complement and figure.value + 1 in listed_counts):
                    continue
            traced.append((figure, label))
        return traced

    def trace_figures(self, text: str, today: date) -> dict[str, str | None]:
        """Map the text of each figure to the label of its source, or to None if any occurrence has none."""
        labels: dict[str, str | None] = {}
        for figure, label in self.trace_each_figure(text, today):
            figure_text = text[figure.start : figure.end].strip()
            if labels.get(figure_text, "") is not None:
                labels[figure_text] = label
        return labels

    def is_calendar_inference(self, figure: Figure, today: date) -> bool:
        """Whether only date arithmetic supports `figure`: a date plus a period, or the interval between two dates."""
        if not (figure.dates or figure.unit in TIME_UNITS) or self._find_literal_source(figure.required_keys):
            return False
        dates = self._derive_calendar(today)
        if any(key in self._get_derived().canonical_keys for key in figure.required_keys):
            return False
        return dates.is_inferred(figure, today)

    def has_independent_source(self, figure: Figure) -> bool:
        """Whether a source other than the customer contains `figure`."""
        self._find_literal_source([])  # indexes every source
        return any(
            key in self._confirmed_keys or self._labels_by_key.get(key, CUSTOMER_LABEL) != CUSTOMER_LABEL
            for key in figure.required_keys
        )

    def iter_recent_texts(self, label: str | None = None) -> Iterator[str]:
        """Yield the sources with `label`, or by default all but the customer's, newest first."""
        for index in reversed(range(len(self._texts))):
            source_label, text = self._texts[index]
            if source_label == label or (label is None and source_label != CUSTOMER_LABEL):
                yield text

    def iter_recent_figures(self, source_count: int) -> Iterator[Figure]:
        for index in islice(reversed(range(len(self._texts))), source_count):
            yield from self._get_parsed_source(index).figures

    def find_misplaced_figures(self, answer: str, today: date) -> list[str]:
        """Return the figures that a list assigns to the wrong row."""
        rows = self.get_row_index(answer)
        misplaced = rows.iter_misplaced_figures(answer) if rows else ()
        return list(
            {text: None for figure, text in misplaced if not self._derive_calendar(today).is_derivable(figure, today)}
        )

    def get_row_index(self, text: str) -> RowIndex | None:
        """Return the rows of the sources, if `text` contains a list and there are several rows."""
        if not contains_list(text, self.lexicon):
            return None
        rows = self._row_index = self._row_index or RowIndex(self.lexicon)
        for source in self._texts[rows.indexed_source_count :]:
            rows.add_source(*source)
        return rows if rows.has_multiple_rows else None

    def supports_operand(self, number: str, today: date) -> bool:
        """Whether an operand of a calculation comes from a source. It has no unit, so it may be of any."""
        figures = [
            each
            for figure in extract_figures(number, self.lexicon, is_source=False)
            for each in figure.parts or [figure]
        ]
        self._load_chunks(number, figures)
        return bool(figures) and all(self._is_supported_operand(figure, today) for figure in figures)

    def find_number_source(self, number: str) -> str | None:
        """Return the label of a source that states a plain number, in any spelling."""
        return self._find_literal_source(
            [key for figure in extract_figures(number, self.lexicon, is_source=False) for key in figure.required_keys]
        )

    def list_recent_numbers(self, limit: int) -> list[str]:
        """Return the canonical text of the quantities in the sources, newest first."""
        for index in range(self._listed_source_count, len(self._texts)):
            for figure in reversed(self._get_parsed_source(index).figures):
                if figure.canonical_text:
                    self._numbers[figure.canonical_text] = self._numbers.pop(figure.canonical_text, None)
        self._listed_source_count = len(self._texts)
        return list(islice(reversed(self._numbers), limit))

    def _load_chunks(self, text: str, figures: list[Figure]) -> None:
        for label, source in self._chunked_sources:
            for chunk in source.load_chunks(build_search_terms(text, figures)):
                self._chunk_indexes.add(len(self._texts))
                self.add_source(label, chunk)

    def _get_derived(self) -> DerivedValues:
        if self._derived is None:
            self._derived = DerivedValues(self._timezone)
        return self._derived

    def _get_parsed_source(self, index: int) -> _ParsedSource:
        if index not in self._parsed_sources:
            if sum(len(source.figures) for source in self._parsed_sources.values()) > _MAX_CACHED_FIGURES:
                self._parsed_sources.clear()
            elif len(self._parsed_sources) == _MAX_CACHED_SOURCES:
                del self._parsed_sources[next(iter(self._parsed_sources))]
            label, text = self._texts[index]
            may_recur = label != CUSTOMER_LABEL and len(text) in _CACHEABLE_TEXT_LENGTHS
            self._parsed_sources[index] = (_parse_source_cached if may_recur else _ParsedSource)(text, self.lexicon)
        return self._parsed_sources[index]

    def _find_literal_source(self, required_keys: list[FigureKey]) -> str | None:
        keys = self._labels_by_key
        while True:
            for key in required_keys:
                if key in keys:
                    return keys[key]
            if not self._unindexed_sources:
                return None
            index = self._unindexed_sources.pop()
            label = self._texts[index][0]
            for key in self._get_parsed_source(index).keys:
                if keys.setdefault(key, label) == CUSTOMER_LABEL != label:
                    self._confirmed_keys.add(key)

    def _index_derived_values(self) -> DerivedValues:
        derived = self._get_derived()
        for index in range(derived.indexed_source_count, len(self._texts)):
            label, text = self._texts[index]
            derived.add_values(label, self._get_parsed_source(index).figures)
            if index not in self._chunk_indexes:
                derived.add_counts(label, text)
        derived.indexed_source_count = len(self._texts)
        return derived

    def _derive_calendar(self, today: date) -> calendar.CalendarIndex:
        derived = self._get_derived()
        for index in range(derived.calendar_source_count, len(self._texts)):
            label, text = self._texts[index]
            canonicalize = self._canonicalizers.pop(index, None)
            if canonicalize and (canonical_text := canonicalize(text)) != text:
                source = _ParsedSource(canonical_text, self.lexicon)
                derived.canonical_keys.update(dict.fromkeys(source.keys, label))
            else:
                source = self._get_parsed_source(index)
            derived.calendar.add_figures(label, source.figures, today)
        derived.calendar_source_count = len(self._texts)
        return derived.calendar

    def _trace_figure(self, figure: Figure, figures: list[Figure], index: int, today: date) -> str | None:
        label = self._find_literal_source(figure.required_keys)
        if label is None:
            label = next(
                filter(None, self._iter_derived_sources(figure, figures[max(index - 8, 0) : index + 8], today)), None
            )
        if label is None and figure.parts:
            labels = [self._trace_figure(part, figures, index, today) for part in figure.parts]
            return None if None in labels else labels[0]
        return label

    def _iter_derived_sources(self, figure: Figure, nearby: list[Figure], today: date) -> Iterator[str | None]:
        derived = self._get_derived()
        # Rounding and counts come first, so that most quantities never need the calendar.
        if figure.value is not None:
            self._index_derived_values()
            if figure.rounding_range:
                low, high = figure.rounding_range
                units = ["", figure.unit]
                if figure.unit in ("", "count"):
                    units = [unit for unit in derived.values if unit != "money" or not figure.unit]
                yield derived.find_source_in_range(low, high, units)
                if figure.unit == "percent":
                    yield derived.find_source_in_range(low / 100, high / 100, [""])
            if figure.unit in ("", "count"):
                yield derived.counts.get(figure.value)
            if figure.unit == "money":
                return
        dates = self._derive_calendar(today)
        for day in figure.adjacent_dates:
            if dates.matches_weekday(day, figure.weekday, today):
                yield self._find_literal_source(day.required_keys) or dates.find_source(day, nearby, today)
        yield dates.find_source(figure, nearby, today)
        yield from map(derived.canonical_keys.get, figure.required_keys)
        if figure.value is not None:
            yield dates.find_interval_source(figure.value, figure.unit, today)

    def _is_supported_operand(self, figure: Figure, today: date) -> bool:
        if self._trace_figure(figure, [], 0, today) is not None:
            return True
        if figure.value is None or figure.unit:
            return False
        # "Half a year" supports the operand 6, and "two weeks" supports 14.
        sizes = [size for unit in TIME_UNITS for size in self.lexicon.data["sizes"][unit].items()]
        period_keys = [(dimension, figure.value * float(size)) for dimension, size in sizes]
        day_key = ("date", None, None, figure.value)
        return bool(
            self._find_literal_source([day_key, (PERIOD_TAG, figure.value), *period_keys])
            or self._derive_calendar(today).find_interval_source(figure.value, "day", today)
        )
