"""Detects a sourced figure that a list assigns to the wrong row, such as one order's total beside another's number.

In prose this is indistinguishable from a comparison, so only lists and tables are checked. A figure is misplaced if:

- Its item identifies a row that does not contain the figure at any depth, and has no change or comparison word.
- Another row contains it, in a column whose value the item omits.
- No unstructured source, such as a policy, a calculation or a customer message, contains it.
- An item with the same wording states its own value in that column, or identifies the figure's row.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...figure_parser.extractor import LIST_ITEM_PATTERN, extract_figures, normalize_text
from ...figure_parser.figure import Figure, FigureKey, flatten_figures
from ...lexicon import Lexicon
from .counts import parse_records, unescape_json

_LIST_MARKER = rf"(?: {LIST_ITEM_PATTERN} | (?m:^) [ \t]{{0,12}} (?: [-*•+][ ] | \| ) )"
_LAYOUTS = (
    rf"{_LIST_MARKER} .*",  # a line
    r"(?m:^) \S.* (?: \n [ \t]+ \S.* )+",  # with its details indented
    r"(?m:^) (?![-*•+][ ]) \S.* (?: \n [-*•+][ ].* )+",  # a heading, with its details in a list
)
_CHANGE = r"(?<![a-z]) <en:changes> (?: s | d | ing )? (?![a-z\d]) | <zh:changes> | ->"
_WORD = r"[a-z]+ | [^\W\d_]"
_MAX_ROWS_PER_IDENTIFIER = 20  # a value in more rows than this, such as the customer's own id, identifies none


class _Row(NamedTuple):
    cells: dict[str, set[FigureKey]]
    words: set[str]
    tree: Any
    nested_keys: set[FigureKey]  # the keys of `tree`, computed on first use


class _ListItem(NamedTuple):
    rows: list[_Row]  # the rows that the item identifies
    row_keys: dict[str, set[FigureKey]]  # their cells
    mentioned_columns: set[str]  # the columns whose value the item states
    unmatched_figures: list[tuple[Figure, str]]  # with their original text


def contains_list(text: str, lexicon: Lexicon) -> bool:
    return bool(lexicon.patterns[rf"{_LIST_MARKER} | \n [ \t]+ \S"].search(normalize_text(text, lexicon)))


class RowIndex:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self.indexed_source_count = 0
        self._rows_by_identifier: dict[FigureKey, list[_Row]] = defaultdict(list)
        self._ambiguous_identifiers: set[FigureKey] = set()  # shared by several rows of one result
        self._columns: dict[FigureKey, set[str]] = defaultdict(set)  # the columns that contain each key
        self._unparsed_texts: list[str] = []  # not yet in `_unstructured_keys`
        self._unstructured_keys: set[FigureKey] = set()

    @property
    def has_multiple_rows(self) -> bool:
        return len(self._rows_by_identifier) > 1

    def add_source(self, label: str, text: str) -> None:
        self.indexed_source_count += 1
        records = parse_records(text)
        row_counts: Counter[FigureKey] = Counter()
        for cells, tree in records:
            # A single-row result often omits its identifier, which is then only in the call that `label` shows.
            row, identifiers = self._parse_row([*cells, ("", label)] if len(records) == 1 else cells, tree)
            row_counts.update(identifiers)
            for identifier in identifiers:
                if (
                    len(self._rows_by_identifier[identifier]) <= _MAX_ROWS_PER_IDENTIFIER
                    and row not in self._rows_by_identifier[identifier]
                ):
                    self._rows_by_identifier[identifier].append(row)
        self._ambiguous_identifiers.update(identifier for identifier, count in row_counts.items() if count > 1)
        if not row_counts:
            self._unparsed_texts.append(text)

    def _parse_row(self, cells: list[tuple[str, str]], tree: Any) -> tuple[_Row, set[FigureKey]]:
        row = _Row(defaultdict(set), set(), tree, set())
        identifiers = set[FigureKey]()
        for column, value in cells:
            row.words.update(self._split_words(value))
            # The column name can mark a number as an identifier or a price.
            for figure in extract_figures(f"{column}: {value}", self._lexicon, is_source=True):
                if figure.start > len(column) and figure.required_keys:
                    row.cells[column].update(figure.provided_keys)
                    for key in figure.provided_keys:
                        self._columns[key].add(column)
                    if not figure.canonical_text:
                        identifiers.update(key for key in figure.provided_keys if isinstance(key, str))
        return row, identifiers

    def _split_words(self, text: str) -> list[str]:
        return self._lexicon.patterns[_WORD].findall(normalize_text(text, self._lexicon))

    def iter_misplaced_figures(self, answer: str) -> Iterator[tuple[Figure, str]]:
        normalized_text = normalize_text(answer, self._lexicon)
        for layout in _LAYOUTS:
            items_by_wording: dict[frozenset[str], list[_ListItem]] = defaultdict(list)
            for match in self._lexicon.patterns[layout].finditer(normalized_text):
                text = answer[match.start() : match.end()]
                is_comparison = self._lexicon.patterns[_CHANGE].search(match[0])
                figures = [] if is_comparison else extract_figures(text, self._lexicon, is_source=False)
                if rows := [row for figure in figures for row in self._iter_matching_rows(figure)]:
                    wording = frozenset(self._split_words(text)).difference(*(row.words for row in rows))
                    items_by_wording[wording].append(_build_list_item(text, figures, rows))
            for items in items_by_wording.values():
                yield from self._iter_inconsistent_figures(items)

    def _iter_matching_rows(self, figure: Figure) -> Iterator[_Row]:
        for key in figure.required_keys:
            if (
                key not in self._ambiguous_identifiers
                and len(rows := self._rows_by_identifier.get(key, ())) <= _MAX_ROWS_PER_IDENTIFIER
            ):
                yield from rows

    def _iter_inconsistent_figures(self, items: list[_ListItem]) -> Iterator[tuple[Figure, str]]:
        stated_columns = set[str]().union(*(item.mentioned_columns for item in items))
        listed_cells = {(column, key) for item in items for column, keys in item.row_keys.items() for key in keys}
        for item in items:
            omitted_columns = item.row_keys.keys() - item.mentioned_columns
            for figure, figure_text in item.unmatched_figures:
                cells = [
                    (column, key)
                    for key in figure.required_keys
                    for column in omitted_columns & self._columns.get(key, set())
                ]
                if any(
                    cell[0] in stated_columns or cell in listed_cells for cell in cells
                ) and not self._has_other_source(figure, item):
                    yield figure, figure_text

    def _has_other_source(self, figure: Figure, item: _ListItem) -> bool:
        """Whether `figure` may equal another row's value by chance. This is rarely reached, so it parses lazily."""
        while self._unparsed_texts:
            self._unstructured_keys.update(self._extract_keys(unescape_json(self._unparsed_texts.pop())))
        for row in item.rows:
            if not row.nested_keys:
                row.nested_keys.update(self._extract_keys(json.dumps(row.tree, ensure_ascii=False)))
        return any(
            not keys.isdisjoint(figure.required_keys)
            for keys in (self._unstructured_keys, *(row.nested_keys for row in item.rows))
        )

    def _extract_keys(self, text: str) -> list[FigureKey]:
        return [
            key
            for figure in flatten_figures(extract_figures(text, self._lexicon, is_source=True))
            for key in figure.provided_keys
        ]


def _build_list_item(text: str, figures: list[Figure], rows: list[_Row]) -> _ListItem:
    item = _ListItem(rows, defaultdict(set), set(), [])
    for row in rows:
        for column, keys in row.cells.items():
            item.row_keys[column] |= keys
    for figure in figures:
        columns = [column for column, keys in item.row_keys.items() if not keys.isdisjoint(figure.required_keys)]
        item.mentioned_columns.update(columns)
        # A small unitless number often equals some cell by chance.
        if not columns and not (figure.unit in ("", "count") and figure.value in range(10)):
            item.unmatched_figures.append((figure, text[figure.start : figure.end].strip()))
    return item
