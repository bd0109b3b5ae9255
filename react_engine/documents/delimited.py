"""Reads CSV and TSV files, with any of four delimiters and with title rows above the header."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from ..errors import FileError
from ..support.text_files import MAX_FILE_BYTES, read_text
from .blocks import MAX_TITLE_ROWS, HeaderPredicate, Row, Table

DELIMITERS = ",;\t|"
SAMPLE_LINES = 200


def read_delimited(path: Path, is_header: HeaderPredicate) -> Table:
    """Return the non-blank rows, starting at the first that satisfies `is_header` if there is one."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    lines = list(io.StringIO(read_text(path)))
    delimiters = sorted(DELIMITERS, key=lambda delimiter: (delimiter == "\t") != (path.suffix.lower() == ".tsv"))
    for index, line in islice(((index, line) for index, line in enumerate(lines) if line.strip()), MAX_TITLE_ROWS):
        for delimiter in delimiters:
            if is_header(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))):
                return Table(list(_iter_rows(path, lines, index, delimiter)), is_spreadsheet=True)
    return Table(list(_iter_rows(path, lines, 0, _infer_delimiter(path, lines, delimiters))), is_spreadsheet=True)


def _infer_delimiter(path: Path, lines: Sequence[str], delimiters: Sequence[str]) -> str:
    """Return the delimiter that splits the most rows into one same number of cells."""
    scores = {}
    for delimiter in delimiters:
        rows = csv.reader(lines[:SAMPLE_LINES], delimiter=delimiter, skipinitialspace=True)
        scores[delimiter] = max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)
    best, second = sorted(delimiters, key=lambda delimiter: -scores[delimiter])[:2]
    if scores[best] and scores[best] == scores[second] and best != "\t":
        cause = f"the delimiter is ambiguous: {best!r} and {second!r} both split the rows. Save the table as .xlsx"
        raise FileError(path, None, cause)
    return best


def _iter_rows(path: Path, lines: Sequence[str], start: int, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines[start:], delimiter=delimiter, strict=True, skipinitialspace=True)
    line = start + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(cells, line)
            line = start + 1 + reader.line_num
    except csv.Error as error:
        raise FileError(path, line, f"not valid CSV: {error}. Write a quote inside a cell twice") from None
