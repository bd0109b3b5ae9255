"""Reads the texts of a batch from documents, tables and JSON. All are read before the first model call."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..documents import Row, Table, read_document
from ..documents.blocks import MAX_TITLE_ROWS
from ..errors import FileError
from ..support.text_files import read_text

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_CONVERTED_SUFFIXES = (".html", ".htm", ".docx", ".pdf")
_DIRECTORY_SUFFIXES = (".txt", ".md", ".markdown", *_CONVERTED_SUFFIXES)

logger = logging.getLogger(__name__)


class Document(NamedTuple):
    id: str
    text: str


class _Record(NamedTuple):
    line: int | None
    values: Mapping[str, Any]  # by normalized key


def read_documents(paths: Iterable[Path], text_key: str = "text", id_key: str | None = None) -> list[Document]:
    """With no `id_key`, a record's id is its `id` value, or else its file name and number."""
    documents = []
    for path in (file for source in paths for file in _list_files(source)):
        suffix = path.suffix.lower()
        if suffix in _TABLE_SUFFIXES:
            records = _iter_table_records(path, _normalize_key(text_key))
        elif suffix in _JSON_SUFFIXES:
            records = _iter_json_records(path, _normalize_key(text_key))
        else:
            documents.append(Document(decode_file_name(path.as_posix()), _read_file_text(path)))
            continue
        documents += [
            _build_document(path, number, record, text_key, id_key) for number, record in enumerate(records, 1)
        ]
    return documents


def decode_file_name(name: str) -> str:
    """Under the C locale, the bytes of a non-ASCII name arrive as surrogate escapes."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def _list_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if file.suffix.lower() in _DIRECTORY_SUFFIXES and file.is_file())
    return sorted(file for file in files if not any(part[0] in ".~" for part in file.relative_to(path).parts))


def _read_file_text(path: Path) -> str:
    if path.suffix.lower() not in _CONVERTED_SUFFIXES:
        return read_text(path)
    document = read_document(path)
    for error in document.errors:
        logger.warning("%s", error)
    return document.format_text()


def _normalize_key(key: str) -> str:
    return key.strip().lstrip("\ufeff").casefold()


def _normalize_keys(keys: Sequence[str]) -> list[str]:
    return list(map(_normalize_key, keys))


def _build_document(path: Path, number: int, record: _Record, text_key: str, id_key: str | None) -> Document:
    line, values = record
    for key, option in ((text_key, "--text"), (id_key, "--id")):
        if key and _normalize_key(key) not in values:
            raise FileError(path, line, f"there is no {key!r} among {', '.join(values)[:200]}: name one with {option}")
    text = values[_normalize_key(text_key)]
    if not isinstance(text, (str, type(None))):
        raise FileError(path, line, f"{text_key!r} must be text")
    id_value = values.get(_normalize_key(id_key or "id"))
    explicit_id = "" if id_value is None else str(id_value).strip()
    return Document(explicit_id or f"{decode_file_name(path.as_posix())}#{number}", text or "")


def _iter_json_records(path: Path, text_key: str) -> Iterator[_Record]:
    """Read any sequence of JSON values. A list contributes its items, and a string is a text."""
    content = read_text(path)
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    line = 1
    previous_start = 0
    end = 0
    while True:
        start = end
        while start < len(content) and (content[start].isspace() or content[start] == "\ufeff"):
            start += 1
        if start == len(content):
            return
        line += content.count("\n", previous_start, start)
        previous_start = start
        try:
            value, end = decoder.raw_decode(content, start)
        except json.JSONDecodeError as error:
            raise FileError(path, line, f"not JSON: {error.msg} (line {error.lineno}, column {error.colno})") from None
        except RecursionError:
            raise FileError(path, line, "the JSON is nested too deeply") from None
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str):
                yield _Record(line, {text_key: item})
            elif isinstance(item, dict):
                yield _Record(line, {_normalize_key(key): member for key, member in item.items()})
            else:
                raise FileError(path, line, "expected an object, or a text in quotes")


def _iter_table_records(path: Path, text_key: str) -> Iterator[_Record]:
    """The header is the first row that names the text column. A worksheet without one is skipped."""

    def is_header(cells: Sequence[str]) -> bool:
        return text_key in _normalize_keys(cells)

    tables = [block.rows for block in read_document(path, is_header).blocks if isinstance(block, Table)]
    has_header = False
    for rows in tables:
        header_index = next((index for index, row in enumerate(rows[:MAX_TITLE_ROWS]) if is_header(row.cells)), None)
        if header_index is not None:
            has_header = True
            yield from _iter_row_records(path, rows[header_index], rows[header_index + 1 :], text_key)
    if not has_header:
        cause = f"no row names a column {text_key!r}: add a header, or name the column with --text"
        raise FileError(path, next((row.line for rows in tables for row in rows), None), cause)


def _iter_row_records(path: Path, header: Row, rows: Iterable[Row], text_key: str) -> Iterator[_Record]:
    names = _normalize_keys(header.cells)
    if names.count(text_key) > 1:
        raise FileError(path, header.line, f"two columns are named {text_key!r}")
    for cells, line, _ in rows:
        if any(map(str.strip, cells[len(names) :])):
            raise FileError(path, line, "more cells than the header has: quote a text that holds the delimiter")
        if len(cells) <= names.index(text_key):
            raise FileError(path, line, f"the row ends before its {text_key!r}: quote a text of several lines")
        if _normalize_keys(cells) != names:
            yield _Record(line, dict(zip(names, [*cells, *[""] * len(names)], strict=False)))
