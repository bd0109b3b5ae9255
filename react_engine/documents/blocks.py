"""The format-independent content of a document. `page` is one-based, and None in formats without pages."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import FileError

MAX_TITLE_ROWS = 50  # rows that may precede the header of a table

HeaderPredicate = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Heading:
    level: int  # 0 is the document title
    text: str
    page: int | None = None


@dataclass(frozen=True)
class Paragraph:
    text: str
    page: int | None = None


class Row(NamedTuple):
    cells: Sequence[str]
    line: int | None = None  # the line of a text file, or the row number of a worksheet
    page: int | None = None


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    is_spreadsheet: bool = False  # a file or worksheet of records, as opposed to a table within a text
    sheet_name: str = ""


Block = Heading | Paragraph | Table


@dataclass
class Document:
    blocks: list[Block]
    errors: list[FileError] = field(default_factory=list)  # parts that could not be read, such as a scanned page

    def format_text(self) -> str:
        """Return the content as plain text, with one table row per line."""
        return "\n\n".join(map(_format_block, self.blocks))


def normalize_whitespace(text: str) -> str:
    """Collapse whitespace within each line of `text`, and remove blank lines."""
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def format_link_target(label: str, target: str) -> str:
    """Return the text to append to a link's `label`, so that an answer can give the URL, address or phone number."""
    address = target.removeprefix("mailto:").removeprefix("tel:")
    is_absolute = target.startswith(("http://", "https://", "mailto:", "tel:"))
    return f" ({address})" if is_absolute and label.strip() and address.rstrip("/") not in label else ""


def get_superscript_marker(text: str) -> str:
    """Return the prefix for superscript `text`. Without one, $120 with the footnote mark 1 would be read as $1201."""
    return "^" if text[:1].isdigit() else ""


def _format_block(block: Block) -> str:
    if isinstance(block, Table):
        return "\n".join(" | ".join(row.cells) for row in block.rows)
    return block.text
