"""Reads dialogues from a CSV or TSV file that has one message per row: dialogue id, role and text."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from ..core.actions import normalize_name
from ..core.settings import format_unknown_name
from ..documents.blocks import Row
from ..documents.delimited import read_delimited
from ..errors import FileError
from ..support.paths import PROTOCOLS_DIRECTORY
from ..support.yaml_nodes import read_yaml
from .messages import build_recording
from .row_order import sort_rows_by_time
from .steps import Recording


def read_csv_dialogues(path: Path) -> Iterator[Recording | FileError]:
    rows = read_delimited(path, _is_header).rows
    if not rows:
        raise FileError(path, None, "the file is empty")
    first_row = rows[0]
    if columns := _find_columns(first_row.cells):
        rows = rows[1:]
    elif len(first_row.cells) == 3 and _resolve_role(first_row.cells[1]):
        columns = (0, 1, 2)
    else:
        raise FileError(path, first_row.line, "expected a header with the columns dialogue_id, role and text")
    id_column, role_column, text_column = columns
    rows_by_id: dict[str, list[Row]] = {}
    dialogue_id = ""
    for row in rows:
        if any(map(str.strip, row.cells[len(first_row.cells) :])):
            raise FileError(path, row.line, "the row has more cells than the header; quote text that has the delimiter")
        if row.cells == first_row.cells and row is not first_row and _is_header(row.cells):
            continue  # concatenated exports repeat the header
        # A spreadsheet saves merged cells with the value in the first row only.
        dialogue_id = _get_cell(row, id_column) or dialogue_id
        rows_by_id.setdefault(dialogue_id, []).append(row)
    if not rows_by_id:
        raise FileError(path, first_row.line, "the file has a header, but no rows")
    dialogues = list(rows_by_id.values())
    if _is_header(first_row.cells) and (time_columns := _find_time_columns(first_row.cells)):
        dialogues = sort_rows_by_time(path, dialogues, time_columns)
    for dialogue_id, dialogue_rows in zip(rows_by_id, dialogues, strict=True):
        try:
            yield _build_dialogue(path, dialogue_id, dialogue_rows, role_column, text_column)
        except FileError as error:
            yield error


def _build_dialogue(path: Path, dialogue_id: str, rows: list[Row], role_column: int, text_column: int) -> Recording:
    lines = [row.line or 1 for row in rows]
    messages = []
    for row in rows:
        role_name = _get_cell(row, role_column)
        role = _resolve_role(role_name)
        if role is None:
            raise FileError(path, row.line, format_unknown_name("role", role_name[:40], _load_names()["roles"]))
        messages.append({"from": role, "value": _get_cell(row, text_column)})
    try:
        recording = build_recording(path, messages, lines[0], lines)
    except ValueError as error:
        raise FileError(path, lines[0], f"dialogue {dialogue_id[:40]!r}: {error}") from None
    recording.id = dialogue_id[:200]
    return recording


def _get_cell(row: Row, column: int) -> str:
    return row.cells[column].strip() if column < len(row.cells) else ""


def _is_header(cells: Sequence[str]) -> bool:
    return _find_columns(cells) is not None


def _find_columns(cells: Sequence[str]) -> tuple[int, ...] | None:
    """Return the indices of the id, role and text columns."""
    headers = [normalize_name(cell) for cell in cells]
    columns = []
    for names in _load_names()["columns"].values():
        header = next((name for name in names if name in headers), None)
        if header is None:
            return None
        columns.append(headers.index(header))
    return tuple(columns)


def _find_time_columns(cells: Sequence[str]) -> list[int]:
    """Return the timestamp column, or else the date and time columns. A suffix such as `(UTC)` is ignored."""
    headers = [normalize_name(unicodedata.normalize("NFKC", cell).partition("(")[0]) for cell in cells]
    columns = {
        kind: [headers.index(name) for name in names if name in headers][:1]
        for kind, names in _load_names()["times"].items()
    }
    return columns["timestamp"] or columns["date"] + columns["time"]


def _resolve_role(name: str) -> str | None:
    normalized_name = normalize_name(unicodedata.normalize("NFKC", name))
    return next((role for role, names in _load_names()["roles"].items() if normalized_name in names), None)


@cache
def _load_names() -> dict[str, dict[str, list[str]]]:
    root = read_yaml(PROTOCOLS_DIRECTORY / "dialogue_tables.yaml")
    return dict(root.to_python(lambda node: normalize_name(str(node.value))))
