"""Interprets a table as question-and-answer entries, or else as records with labelled values."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from pathlib import Path

from ...documents import Paragraph, Row, Table
from ...documents.blocks import MAX_TITLE_ROWS, normalize_whitespace
from ...errors import FileError, FileWarning
from .analyzer import get_analyzer, load_language_data

MAX_COLUMN_NAME_LENGTH = 80

_COLUMN_NAME_NOISE = re.compile(r"\([^()]*\)|[\W\d_]")
_WORD_BOUNDARY = re.compile(r"[\s_]+|(?<=[a-z])(?=[A-Z])")
_ALTERNATIVE_SEPARATOR = re.compile(r"[\n|;；]|##|(?<=[?？])")

_ROLES = ("question", "answer", "alternatives", "category")  # the keys of `columns` in protocols/search.yaml

_ColumnsByRole = Mapping[str, Sequence[int]]


@dataclass
class TableEntry:
    categories: list[str]
    question: str
    answer: str
    alternatives: list[str]
    page: int | None


def is_faq_header(cells: Sequence[str]) -> bool:
    columns = _classify_columns(cells)
    return bool(columns["question"] and columns["answer"])


def remove_internal_columns(path: Path, table: Table, errors: list[FileError]) -> Table:
    """Return `table` without the columns whose header marks them as internal, and name those in a FileWarning."""
    rows = _get_nonblank_rows(table)
    if len(rows) < 2:
        return table
    header_index = _find_faq_header(rows)
    if header_index is None:
        header_index = _find_record_header(rows)
    header = rows[header_index]
    names = {index: name for index, name in enumerate(header.cells) if _is_internal_name(name)}
    if header_index:  # a merged cell above the header labels a group of columns, unless it is a title
        group_names = rows[header_index - 1].cells
        is_title = bool(group_names[0]) and len(set(filter(None, group_names))) == 1
        names |= {index: name for index, name in enumerate(group_names) if not is_title and _is_internal_name(name)}
    if not names:
        return table
    cause = f"internal columns are left out of search: {', '.join(map(repr, dict.fromkeys(names.values())))}"
    errors.append(FileWarning(path, header.line, _create_error(path, table, header, cause).cause))
    public_rows = [
        row._replace(cells=[cell for index, cell in enumerate(row.cells) if index not in names]) for row in rows
    ]
    return replace(table, rows=public_rows)


def _is_internal_name(name: str) -> bool:
    if len(name) > MAX_COLUMN_NAME_LENGTH or name.endswith(("?", "？", ".", "。")):  # a data cell of a headerless table
        return False
    words = _WORD_BOUNDARY.sub(" ", unicodedata.normalize("NFKC", name)).replace("’", "'")
    text = get_analyzer().normalize_text(words)
    return any(re.search(pattern, text, re.IGNORECASE) for pattern in load_language_data()["internal_columns"])


def _find_faq_header(rows: Sequence[Row]) -> int | None:
    return next((index for index, row in enumerate(rows[:MAX_TITLE_ROWS]) if is_faq_header(row.cells)), None)


def _find_record_header(rows: Sequence[Row]) -> int:
    """Return the index of the first row with over half the median width."""
    widths = [len(set(filter(None, row.cells))) for row in rows]
    min_width = min(max(2, (sorted(widths)[len(widths) // 2] + 2) // 2), max(widths))
    return next(index for index, width in enumerate(widths) if width >= min_width)


def read_faq_entries(path: Path, table: Table, errors: list[FileError]) -> list[TableEntry] | None:
    """Return None if `table` is not an FAQ. Skipped rows are appended to `errors`; an ambiguous table raises."""
    rows = _get_nonblank_rows(table)
    header_index = _find_faq_header(rows)
    if header_index is None:
        return _read_unlabelled_entries(rows)
    header = rows[header_index]
    columns = _classify_columns(header.cells)
    if len(columns["answer"]) > 1:
        names = " and ".join(repr(header.cells[index]) for index in columns["answer"])
        raise _create_error(path, table, header, f"the answer column is ambiguous: rename all but one of {names}")
    entries: dict[tuple[str, ...], TableEntry] = {}
    for row in _get_data_rows(path, table, rows, header_index):
        entry = _read_entry(row, columns)
        if entry.answer:
            existing = entries.setdefault((*entry.categories, entry.question, entry.answer), entry)
            if existing is not entry:
                existing.alternatives += entry.alternatives
        elif entry.question:
            errors.append(_create_error(path, table, row, f"the question {entry.question[:60]!r} has no answer"))
        elif entries:  # a continuation row, which holds only further wordings
            next(reversed(entries.values())).alternatives += entry.alternatives
    return list(entries.values())


def format_table_rows(path: Path, table: Table) -> list[Paragraph]:
    """Return each row as `column: value` pairs."""
    rows = _get_nonblank_rows(table)
    widths = [len(set(filter(None, row.cells))) for row in rows]
    if len(rows) < 2 or max(widths) < 2:
        return [Paragraph("; ".join(filter(None, row.cells)), row.page) for row in rows]
    if _is_key_value_table(rows):
        return [Paragraph(": ".join(filter(None, row.cells)).replace("\n", " "), row.page) for row in rows]
    header_index = _find_record_header(rows)
    names = rows[header_index].cells
    paragraphs = [Paragraph(" ".join(dict.fromkeys(filter(None, row.cells))), row.page) for row in rows[:header_index]]
    for row in _get_data_rows(path, table, rows, header_index):
        pairs = zip_longest(names, row.cells, fillvalue="")
        text = "; ".join(f"{name}: {value}" if name else value for name, value in pairs if value)
        paragraphs.append(Paragraph(text.replace("\n", " "), row.page))
    return paragraphs


def _is_key_value_table(rows: Sequence[Row]) -> bool:
    """Whether there are two columns and the first value is no column name: it has a digit, or recurs as a value."""
    pairs = [row.cells for row in rows if len(set(filter(None, row.cells))) > 1]
    if any(len(cells) != 2 for cells in pairs):
        return False
    first_key, first_value = pairs[0]
    return any(map(str.isdigit, first_value)) or any(value == first_value and key != first_key for key, value in pairs)


def _get_nonblank_rows(table: Table) -> list[Row]:
    rows = (row._replace(cells=[normalize_whitespace(cell) for cell in row.cells]) for row in table.rows)
    return [row for row in rows if any(row.cells)]


def _get_data_rows(path: Path, table: Table, rows: Sequence[Row], header_index: int) -> list[Row]:
    names = rows[header_index].cells
    data_rows = [row for row in rows[header_index + 1 :] if row.cells != names]
    for row in data_rows:
        if table.is_spreadsheet and any(row.cells[len(names) :]):
            cause = (
                f"the row has {len(row.cells)} cells and the header {len(names)}: quote a cell that holds the delimiter"
            )
            raise _create_error(path, table, row, cause)
    return data_rows


def _read_entry(row: Row, columns: _ColumnsByRole) -> TableEntry:
    values = {
        role: [cell for index, cell in enumerate(row.cells) if index in columns[role] and cell] for role in _ROLES
    }
    question, *other_questions = [" ".join(cell.split()) for cell in values["question"]] or [""]
    alternatives = [part.strip() for cell in values["alternatives"] for part in _ALTERNATIVE_SEPARATOR.split(cell)]
    answer = "".join(values["answer"])
    return TableEntry(values["category"], question, answer, [*other_questions, *filter(None, alternatives)], row.page)


def _read_unlabelled_entries(rows: Sequence[Row]) -> list[TableEntry] | None:
    """A table of two columns is an FAQ if most cells of the first are questions, whatever its header."""
    pairs = [(cells, row.page) for row in rows if len(cells := list(filter(None, row.cells))) > 1]
    is_question = [cells[0].endswith(("?", "？")) for cells, _ in pairs]
    if any(len(cells) != 2 for cells, _ in pairs) or 2 * sum(is_question) <= len(pairs):
        return None
    return [TableEntry([], cells[0], cells[1], [], page) for cells, page in pairs[0 if is_question[0] else 1 :]]


def _classify_columns(names: Sequence[str]) -> _ColumnsByRole:
    columns = defaultdict(list)
    for index, name in enumerate(names):
        columns[_get_roles_by_name().get(_normalize_column_name(name), "")].append(index)
    return columns


@cache
def _get_roles_by_name() -> dict[str, str]:
    names_by_role = load_language_data()["columns"]
    return {_normalize_column_name(name): role for role in _ROLES for name in names_by_role[role].split(",")}


def _normalize_column_name(name: str) -> str:
    return _COLUMN_NAME_NOISE.sub("", get_analyzer().normalize_text(name[:MAX_COLUMN_NAME_LENGTH]))


def _create_error(path: Path, table: Table, row: Row, cause: str) -> FileError:
    return FileError(path, row.line, f"sheet {table.sheet_name!r}: {cause}" if table.sheet_name else cause)
