"""Parses a result into records, and counts its rows, its list items, and the rows that share a value."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...figure_parser.extractor import LIST_ITEM_PATTERN, normalize_text
from ...figure_parser.figure import Figure
from ...lexicon import Lexicon

Field = tuple[str, object]

_IDENTIFIER_LIST = r"(?<![\w\#]) (?: \#?[a-z]{0,6}\d{4,20} (?: ,[ ] | 、 ) )+ \#?[a-z]{0,6}\d{4,20}"


class Record(NamedTuple):
    cells: list[tuple[str, str]]  # columns and values. An object in a field, such as `options`, adds its own
    tree: Any = None  # the JSON object, including nested values


def parse_json(text: str) -> Any:
    try:
        # Numbers keep their original spelling.
        return json.loads(text, parse_int=str, parse_float=str) if text.lstrip().startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        return None


def unescape_json(text: str) -> str:
    """Decode JSON escapes and add a space after each comma. Otherwise [101,202] would parse as one number."""
    root = parse_json(text) if re.search(r"\\|,\d", text) else None
    return text if root is None else re.sub(r"\\[nrt]", " ", json.dumps(root, ensure_ascii=False))


def parse_records(text: str) -> list[Record]:
    """Return one record for each line or JSON object."""
    root = parse_json(text)
    if root is None:
        return [
            Record(cells) for line in text.splitlines() if (cells := [cell for cell in _split_cells(line) if cell[1]])
        ]
    records = []
    for row in [root, *(row for table in _iter_tables(root) for row in table)]:
        parts = [row, *row.values()] if isinstance(row, dict) and not _is_table(row) else []
        if cells := [
            (key, value) for part in parts for key, value in _get_scalar_fields(part) if isinstance(value, str)
        ]:
            records.append(Record(cells, row))
    return records


def compute_counts(text: str) -> tuple[set[int], set[Field]]:
    """Return the counts within `text` and, if it is a single record, its fields, for counts across results."""
    root = parse_json(text)
    if root is None:
        return _count_lines(text)
    counts = {
        count for table in _iter_tables(root) for count in _count_rows([_get_scalar_fields(row) for row in table])
    }
    return counts, set(_get_scalar_fields(root))


def count_listed_items(answer: str, figures: list[Figure], lexicon: Lexicon) -> set[int]:
    """Return the lengths of the lists in `answer`, which support a count such as "three orders"."""
    text = normalize_text(answer, lexicon)
    patterns = lexicon.patterns
    identifiers = {
        text[figure.start : figure.end] for figure in figures if figure.required_keys and not figure.canonical_text
    }
    item_counts = (len(patterns[item].findall(text)) for item in (LIST_ITEM_PATTERN, r"(?m:^[-*•][ ])"))
    list_lengths = (len(block.splitlines()) for block in patterns[r"(?m: ^[-*•][ ].* \n? )+"].findall(text))
    inline_lists = patterns[_IDENTIFIER_LIST].findall(text)
    inline_lengths = (len(patterns[",|、"].split(items)) for items in inline_lists)
    return {len(identifiers), *item_counts, *list_lengths, *inline_lengths}


def iter_list_lengths(text: str) -> Iterator[int]:
    root = parse_json(text)
    return map(len, _iter_tables(root) if root else ())


def _iter_tables(root: Any) -> Iterator[list[Any]]:
    stack = [root]
    while stack:
        node = stack.pop()
        items = list(node.values()) if isinstance(node, dict) else node
        if _is_table(node):
            yield items
        stack += [item for item in items if isinstance(item, (dict, list))]


def _is_table(node: Any) -> bool:
    return isinstance(node, list) or all(isinstance(item, dict) for item in node.values())


def _get_scalar_fields(item: object) -> list[Field]:
    pairs = item.items() if isinstance(item, dict) else ()
    return [(key, value) for key, value in pairs if isinstance(value, (str, bool))]


def _split_cells(line: str) -> list[tuple[str, str]]:
    return [cell.strip().partition(": ")[::2] for cell in line.split(";")]


def _count_lines(text: str) -> tuple[set[int], set[Field]]:
    lines = [line for line in text.splitlines() if line.strip()]
    rows = [_split_cells(line) for line in lines]
    counts = _count_rows(rows)
    # Rows under a heading, and the items of a list in a cell.
    counts.add(sum(not line.rstrip().endswith((":", "：")) for line in lines))
    if len(rows) != 1:
        return counts, set()
    cells: set[Field] = {(key, value) for key, value in rows[0] if value}
    return counts | {str(value).replace("、", ", ").count(", ") + 1 for _, value in cells}, cells


def _count_rows(rows: Sequence[Sequence[Field]]) -> set[int]:
    return {len(rows), *Counter(field for row in rows for field in set(row)).values()}
