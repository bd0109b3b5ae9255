"""Reads a user's text file, with a size limit and errors that name the line."""

from __future__ import annotations

from pathlib import Path

from ..errors import FileError

MAX_FILE_BYTES = 64 * 2**20


def read_text(path: Path) -> str:
    """Accept UTF-8, with or without a BOM, and any line ending. Raise FileError otherwise."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise FileError(path, None, f"the file is larger than {MAX_FILE_BYTES >> 20} MB")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(path, line, "the file is not UTF-8: save it as UTF-8") from None
    except OSError as error:
        raise FileError(path, None, error.strerror or "the file cannot be read") from None
    if "\0" in text:
        raise FileError(path, None, "the file is not UTF-8 text: save it as UTF-8")
    return text
