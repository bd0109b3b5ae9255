"""Reads the visible worksheets of an Excel workbook."""

from __future__ import annotations

import re
import warnings
from contextlib import closing
from datetime import datetime, time
from pathlib import Path
from typing import Any

from ..errors import FileError
from .blocks import Document, Row, Table

MAX_LISTED_CELLS = 10
MAX_CELLS = 5_000_000  # in the used range of one worksheet

_FORMAT_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*]|\[[^\]]*]|[_*].'
    r"|(?P<digits>[0#?][0#?.,]*|General)|(?P<percent>%)|(?P<symbol>[$ ]|[^\x00-\x7f])"
)
_DIGIT_PLACEHOLDERS = re.compile(r"(0+)(?:\.(0+))?")


def read_xlsx(path: Path) -> Document:
    import openpyxl

    with warnings.catch_warnings(), path.open("rb") as file:
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which hold no text
        workbook = openpyxl.load_workbook(file, data_only=True)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        document = Document([_read_worksheet(path, sheet) for sheet in sheets])
        # openpyxl loads either the cached values or the formulas.
        with closing(openpyxl.load_workbook(file, read_only=True)) as formula_workbook:
            for sheet in sheets:
                if cells := _find_cells_without_value(sheet, formula_workbook[sheet.title]):
                    document.errors.append(_create_formula_error(path, sheet.title, cells))
    return document


def _find_cells_without_value(sheet: Any, formula_sheet: Any) -> list[Any]:
    """Return the visible cells with an error or an uncached formula. A cached empty string has the type `str`."""
    formula_sheet.reset_dimensions()  # some writers declare a wrong range
    cells = (
        sheet.cell(cell.row, cell.column)
        for row in formula_sheet.iter_rows()
        for cell in row
        if cell.data_type in ("f", "e")
    )
    hidden_ranges = [range(group.min, group.max + 1) for group in sheet.column_dimensions.values() if group.hidden]
    return [
        cell
        for cell in cells
        if cell.data_type == "e" or (cell.value is None and cell.data_type == "n")
        if not any(cell.column in columns for columns in hidden_ranges)
    ]


def _create_formula_error(path: Path, sheet_name: str, cells: list[Any]) -> FileError:
    coordinates = ", ".join(cell.coordinate for cell in cells[:MAX_LISTED_CELLS])
    if len(cells) > MAX_LISTED_CELLS:
        coordinates += f" and {len(cells) - MAX_LISTED_CELLS:,} more"
    cause = (
        f"a formula has an error or no saved value in {coordinates}: recalculate and save it in Excel or LibreOffice"
    )
    return FileError(path, cells[0].row, f"sheet {sheet_name!r}: {cause}")


def _fill_merged_cells(sheet: Any, grid: list[list[str]]) -> None:
    """Repeat a merged value in each position that it covers, except across a title row or into an unused column."""
    used_columns = {column for cells in grid for column, text in enumerate(cells) if text}
    first_column = min(used_columns, default=0)
    for merged in sheet.merged_cells.ranges:
        start_column = merged.min_col - 1
        first_row = grid[merged.min_row - 1]
        value = first_row[start_column]
        is_title = start_column == first_column and not any(first_row[start_column + 1 :])
        columns = [start_column] if is_title else used_columns.intersection(range(start_column, merged.max_col))
        for cells in grid[merged.min_row - 1 : merged.max_row]:
            for column in columns:
                cells[column] = value


def _read_worksheet(path: Path, sheet: Any) -> Table:
    if sheet.max_row * sheet.max_column > MAX_CELLS:
        raise FileError(path, None, f"sheet {sheet.title!r} spans {sheet.dimensions}, more than {MAX_CELLS:,} cells")
    grid = [[_format_cell(cell) for cell in cells] for cells in sheet.iter_rows()]
    _fill_merged_cells(sheet, grid)
    for columns in sheet.column_dimensions.values():
        if columns.hidden:
            for cells in grid:
                cells[columns.min - 1 : columns.max] = [""] * len(cells[columns.min - 1 : columns.max])
    rows = [Row(cells, number) for number, cells in enumerate(grid, 1) if any(map(str.strip, cells))]
    return Table(rows, is_spreadsheet=True, sheet_name=sheet.title)


def _format_cell(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e" or cell.font.strike:
        return ""
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    if type(value) in (int, float):
        return _format_number(value, cell.number_format.partition(";")[0])
    return str(value).replace("_x000D_", "")


def _format_number(value: float, number_format: str) -> str:
    """Apply the parts of `number_format` that change the meaning: percent, units, decimals and leading zeros."""
    tokens = [token for token in _FORMAT_TOKEN.finditer(number_format) if token.lastgroup]
    if any(token["percent"] for token in tokens):  # a quoted "%" is only a label
        value *= 100
    digits = f"{value:.15g}"
    digit_patterns = [token["digits"] for token in tokens if token["digits"]]
    if len(digit_patterns) != 1 or digit_patterns[0].endswith(",") or number_format.startswith(("[<", "[>", "[=")):
        return digits  # the format is scaled, split or conditional, so its labels may not apply to `value`
    if placeholders := _DIGIT_PLACEHOLDERS.search(digit_patterns[0]):
        if placeholders[2]:
            digits = f"{value:.{len(placeholders[2])}f}"
        digits = digits.zfill(len(placeholders[1]))
    return "".join(digits if token["digits"] else token[token.lastgroup or 0] for token in tokens).strip()
