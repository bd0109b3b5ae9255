"""Appends batch results to a JSON Lines or CSV file, which also records the progress of the batch."""

from __future__ import annotations

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.values import replace_lone_surrogates, to_json
from ..errors import FileError

RESULTS_VERSION = 1
BOM = "\ufeff"  # without it, Excel reads UTF-8 in the system's code page

ResultRecord = Mapping[str, Any]

_KEY = re.compile(rf"v{RESULTS_VERSION}-[0-9a-f]{{24}}")
_TRAILER_COLUMNS = ("errors", "conflicts", "raw", "key")


class ResultsFile:
    """`statuses` maps each key written by earlier runs to its status.

    A file with other content raises `FileError` and is not modified.
    """

    def __init__(self, path: Path, fields: Sequence[str]) -> None:
        self.path = path
        self._fields = fields
        self._is_csv = path.suffix.lower() == ".csv"
        # The underscore prefix avoids collisions with schema fields named `id` or `status`.
        self._columns = ["_id", "_status", *fields, *(f"_{name}" for name in _TRAILER_COLUMNS)]
        self.statuses: dict[str, str] = {}
        try:
            self._load_existing_results()
        except OSError as error:
            raise FileError(path, None, error.strerror or "the file is not writable") from None

    def _load_existing_results(self) -> None:
        with self.path.open("a+b") as file:
            file.seek(0)
            text = file.read().decode(errors="surrogateescape")
            lines = list(io.StringIO(text, newline=""))
            complete_line_count = 0
            for end, key, status in self._iter_csv_records(lines) if self._is_csv else self._iter_json_records(lines):
                complete_line_count = end
                if key:
                    self.statuses[key] = status
            # Truncate a partial record that a crash left after the last complete one.
            complete_text = "".join(lines[:complete_line_count])
            file.truncate(len(complete_text.encode(errors="surrogateescape")))
            if complete_text and not complete_text.endswith("\n"):
                file.write(b"\n")
            if self._is_csv and not complete_text.strip():
                file.write((BOM + _format_row(self._columns)).encode())

    def _iter_json_records(self, lines: list[str]) -> Iterator[tuple[int, str, str]]:
        record_prefix = to_json({"version": RESULTS_VERSION})[:-1]
        for line_number, line in enumerate(lines, 1):
            if not (text := line.lstrip(BOM).strip()):
                continue
            try:
                record = json.loads(text)
                key = _KEY.fullmatch(record["key"])
                status = record["status"]
            except (ValueError, LookupError, TypeError, RecursionError):
                if (
                    line_number == len(lines)
                    and not line.endswith("\n")
                    and record_prefix.startswith(text[: len(record_prefix)])
                ):
                    return
                raise self._build_format_error(line_number) from None
            if not key:
                raise self._build_format_error(line_number)
            yield line_number, key[0], status

    def _iter_csv_records(self, lines: list[str]) -> Iterator[tuple[int, str, str]]:
        reader = csv.reader(line.removeprefix(BOM) for line in lines)
        has_header = False
        csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
        for cells in reader:
            if not any(cells):
                continue
            if not has_header:
                if cells != list(map(_format_cell, self._columns)):
                    raise self._build_format_error(reader.line_num)
                has_header = True
                yield reader.line_num, "", ""
            elif (
                len(cells) == len(self._columns)
                and _KEY.fullmatch(cells[-1])
                and _is_complete_row(lines[reader.line_num - 1])
            ):
                yield reader.line_num, cells[-1], cells[1]
            elif reader.line_num < len(lines) or lines[-1].endswith("\r\n"):
                raise self._build_format_error(reader.line_num)

    def _build_format_error(self, line: int) -> FileError:
        return FileError(
            self.path, line, f"this is not a result of this task (version {RESULTS_VERSION}): name another file"
        )

    def write_record(self, record: ResultRecord) -> None:
        if self._is_csv:
            values = [(record["data"] or {}).get(name) for name in self._fields]
            text = _format_row(
                [record["id"], record["status"], *values, *(record.get(name) for name in _TRAILER_COLUMNS)]
            )
        else:
            text = to_json(record) + "\n"
        try:
            with self.path.open("ab") as file:
                file.write(replace_lone_surrogates(text).encode())
        except OSError as error:
            raise FileError(self.path, None, error.strerror or "the file is not writable") from None


def _is_complete_row(line: str) -> bool:
    """Detect a row truncated before its closing quote: it has every cell, but would absorb the next row."""
    return not re.search(rf'"{_KEY.pattern}$', line)


def _format_row(values: Sequence[Any]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerow(map(_format_cell, values))
    return buffer.getvalue()


def _format_cell(value: Any) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if not isinstance(value, str):
        return "" if value is None else to_json(value)
    text = re.sub(r"\r\n?", "\n", value).replace("\0", "")
    first_character = unicodedata.normalize("NFKC", text.lstrip()[:1])
    is_formula = (first_character in ("=", "+", "-", "@") or text[:1] in ("\t", "\n")) and not re.fullmatch(
        r"-[0-9]+(\.[0-9]+)?", text
    )
    return f"'{text}" if is_formula else text
