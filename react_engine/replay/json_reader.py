"""Reads a JSON or JSON Lines file. An invalid line affects only the dialogue that contains it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..core.history import get_fields
from ..core.message_formats import is_message
from ..core.values import replace_lone_surrogates
from ..errors import FileError
from ..support.text_files import MAX_FILE_BYTES, read_text
from .json_dialogues import is_dialogue, parse_json_value
from .logs import parse_log
from .steps import Recording

_EVENT_SENTINEL: dict[str, Any] = {}  # the value of an event line, which only `parse_log` decodes

_JsonLine = tuple[int, str, Any]  # the line number, the text, and the decoded value or its FileError


def read_json_dialogues(path: Path) -> Iterator[Recording | FileError]:
    rows = _iter_rows(path)
    first_rows = list(islice(rows, 3))
    if not first_rows:
        raise FileError(path, None, "the file is empty")
    if _is_json_lines(path, first_rows):
        yield from _parse_json_lines(path, chain(first_rows, rows))
    else:
        text = read_text(path)
        yield from parse_json_value(path, _decode_json(text, path, 1), 1, text.count("\n") + 1)


def _is_json_lines(path: Path, first_rows: list[_JsonLine]) -> bool:
    """JSON Lines has a complete value on each line, although its first line may be invalid."""
    is_complete = [text.startswith(("{", "[")) and isinstance(value, (dict, list)) for _, text, value in first_rows]
    opens_document = path.suffix.lower() == ".json" or first_rows[0][1].strip() in ("[", "{")
    return is_complete[0] or (any(is_complete) and not opens_document)


def _iter_rows(path: Path) -> Iterator[_JsonLine]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        is_in_log = False
        for line_number, line in enumerate(iter(lambda: file.readline(MAX_FILE_BYTES), ""), 1):
            if len(line) >= MAX_FILE_BYTES:
                raise FileError(path, line_number, f"the line is longer than {MAX_FILE_BYTES >> 20} MB")
            if is_in_log and line.startswith('{"type":') and (line.isascii() or line == replace_lone_surrogates(line)):
                yield line_number, line, _EVENT_SENTINEL
            elif text := line.lstrip("\ufeff").strip():
                is_in_log = text.startswith('{"format":"react-engine/')
                try:
                    yield line_number, line.lstrip("\ufeff"), _decode_json(text, path, line_number)
                except FileError as error:
                    yield line_number, line, error


def _decode_json(text: str, path: Path, line: int) -> Any:
    try:
        text.encode()
        return json.loads(text)
    except UnicodeEncodeError:
        raise FileError(path, line, "the file is not UTF-8: save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise FileError(path, line + error.lineno - 1, f"not JSON: {error.msg} (column {error.colno})") from None
    except (ValueError, RecursionError):
        raise FileError(path, line, "the JSON is nested too deeply, or holds a number that is too long") from None


def _parse_json_lines(path: Path, rows: Iterator[_JsonLine]) -> Iterator[Recording | FileError]:
    """A line is a complete dialogue, or part of a group: the events of a log, or consecutive messages."""
    group: list[_JsonLine] = []
    for row in rows:
        line_number, _, value = row
        if group and value is _EVENT_SENTINEL:
            group.append(row)
            continue
        is_complete_dialogue = is_dialogue(value)
        is_log_header = not is_complete_dialogue and "format" in get_fields(value)
        if group and (is_log_header or is_complete_dialogue):
            yield from _parse_row_group(path, group)
            group = []
        if group or is_log_header or (isinstance(value, dict) and is_message(value)):
            group.append(row)
        elif isinstance(value, FileError):
            yield value
        else:
            yield from parse_json_value(path, value, line_number, line_number)
    if group:
        yield from _parse_row_group(path, group)


def _parse_row_group(path: Path, rows: list[_JsonLine]) -> Iterator[Recording | FileError]:
    is_log = "format" in rows[0][2]
    # `parse_log` tolerates a truncated last line.
    errors = (value for _, text, value in rows if isinstance(value, FileError) and (text.endswith("\n") or not is_log))
    if error := next(errors, None):
        yield error
    elif is_log:
        yield parse_log(path, [row[:2] for row in rows])
    else:
        line_numbers, _, messages = zip(*rows, strict=True)
        yield from parse_json_value(path, list(messages), line_numbers[0], line_numbers[-1], line_numbers)
