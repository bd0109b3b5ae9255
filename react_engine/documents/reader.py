"""Selects a reader by file suffix, enforces the size limits and converts parser exceptions to FileError."""

from __future__ import annotations

import zipfile
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ..errors import FileError
from ..support.text_files import MAX_FILE_BYTES
from .blocks import Document, HeaderPredicate
from .delimited import read_delimited
from .docx import read_docx
from .html import read_html
from .markdown import read_markdown
from .pdf import read_pdf
from .xlsx import read_xlsx

MAX_UNCOMPRESSED_BYTES = 256 * 2**20


class _Reader(NamedTuple):
    read: Callable[[Path], Document]
    package: str | None = None  # of the `documents` extra
    is_archive: bool = False


_DELIMITED_SUFFIXES = (".csv", ".tsv")
_READERS = {
    **dict.fromkeys((".md", ".markdown", ".txt"), _Reader(read_markdown)),
    **dict.fromkeys((".html", ".htm"), _Reader(read_html, "lxml")),
    ".docx": _Reader(read_docx, "docx", is_archive=True),
    ".xlsx": _Reader(read_xlsx, "openpyxl", is_archive=True),
    ".pdf": _Reader(read_pdf, "pdfplumber"),
}
READABLE_SUFFIXES = (*_READERS, *_DELIMITED_SUFFIXES)


def read_document(path: Path, is_header: HeaderPredicate = lambda cells: False) -> Document:
    """Read `path`, or raise FileError. `is_header` recognizes a header row, which determines a CSV file's delimiter."""
    suffix = path.suffix.lower()
    if suffix not in READABLE_SUFFIXES:
        raise FileError(path, None, f"unsupported file type: save it as one of {', '.join(READABLE_SUFFIXES)}")
    if suffix in _DELIMITED_SUFFIXES:
        return Document([read_delimited(path, is_header)])
    if not is_reader_installed(suffix):
        raise FileError(path, None, f"{suffix} files need the `documents` extra: pip install 'react-engine[documents]'")
    reader = _READERS[suffix]
    try:
        _check_size(path, reader.is_archive)
        return reader.read(path)
    except FileError:
        raise
    except Exception as error:  # the parsing libraries raise arbitrary exception types for malformed input
        cause = f"not a readable {suffix} file; it may be corrupt or password-protected ({error!r:.200})"
        raise FileError(path, None, getattr(error, "strerror", None) or cause) from None


@cache
def is_reader_installed(suffix: str) -> bool:
    """Return False if files with `suffix` need a package that is not installed."""
    package = _READERS[suffix].package if suffix in _READERS else None
    return package is None or find_spec(package) is not None


def _check_size(path: Path, is_archive: bool) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FileError(path, None, f"the file is larger than {MAX_FILE_BYTES >> 20} MB")
    if is_archive:
        with zipfile.ZipFile(path) as archive:  # zipfile never returns more than a member's declared size
            if sum(member.file_size for member in archive.infolist()) > MAX_UNCOMPRESSED_BYTES:
                raise FileError(path, None, f"the uncompressed size exceeds {MAX_UNCOMPRESSED_BYTES >> 20} MB")
