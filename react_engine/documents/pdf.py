"""Reads the text layer of a PDF file. Headings and paragraphs are inferred from font sizes and line spacing."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import filterfalse, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import FileError
from .blocks import Block, Document, Heading, Paragraph, Row, Table

MAX_PAGES = 2_000
MAX_HEADING_LENGTH = 200  # characters
MARGIN_RATIO = 0.08  # of the page height, in which running headers and footers are detected
PARAGRAPH_SPACING_RATIO = 1.2  # relative to the document's line spacing
SHORT_LINE_RATIO = 0.5  # of the usual line width; a shorter line was not wrapped
MAX_UNMAPPED_RATIO = 0.2  # of a page's glyphs, which may lack a Unicode value

_UNMAPPED_GLYPH = re.compile(r"\(cid:\d+\)|[\ud800-\udfff\0]")
_BULLET = re.compile(r"^(?:[•●▪◦\uf0b7\x7f]|\(cid:127\))\s*")
_LINE_WRAP = re.compile(r"(?<=[\u2e80-\uffef])\n|\n(?=[\u2e80-\uffef])|(?<=\w-)\n")  # no space belongs here


class _Line(NamedTuple):
    text: str
    page: int
    top: float
    width: float
    font: tuple[int, bool]  # the size in points, and whether it is bold
    is_in_margin: bool


def read_pdf(path: Path) -> Document:
    import pdfplumber

    items: list[_Line | Table] = []
    scanned_pages = []
    with path.open("rb") as file, pdfplumber.open(file) as pdf:
        page_count = len(pdf.pages)
        if page_count > MAX_PAGES:
            raise FileError(path, None, f"the file has {page_count:,} pages; the limit is {MAX_PAGES:,}")
        for page in pdf.pages:
            page_items = _read_page(page)
            if _is_unreadable(page, page_items):
                scanned_pages.append(str(page.page_number))
            items += page_items
            page.close()
    if not items or len(scanned_pages) == page_count:
        raise FileError(path, None, "the file has no text layer, as in a scan: run OCR on it")
    document = Document(list(_iter_blocks(_remove_running_text(items))))
    if scanned_pages:
        document.errors.append(FileError(path, None, f"no text layer on page {', '.join(scanned_pages)}: run OCR"))
    return document


def _is_unreadable(page: Any, items: Sequence[_Line | Table]) -> bool:
    """Whether the page is an image, or uses fonts that do not map their glyphs to text."""
    unmapped_count = sum(_UNMAPPED_GLYPH.match(char["text"]) is not None for char in page.chars)
    has_body_text = any(isinstance(item, Table) or not item.is_in_margin for item in items)
    is_image = not has_body_text and bool(page.images or page.curves)
    return is_image or unmapped_count > MAX_UNMAPPED_RATIO * len(page.chars)


def _read_page(page: Any) -> list[_Line | Table]:
    """Lines keep the order of the content stream, which follows the columns of a multi-column page."""
    tables = [table for table in page.find_tables() if len(table.columns) > 1]

    def is_outside_tables(item: dict[str, Any]) -> bool:
        boxes = (table.bbox for table in tables)
        return not any(x0 <= item["x0"] < x1 and top <= item["top"] < bottom for x0, top, x1, bottom in boxes)

    items: list[_Line | Table] = []
    remaining = sorted(tables, key=lambda table: table.bbox[1])
    for line in page.filter(is_outside_tables).extract_text_lines(use_text_flow=True, x_tolerance_ratio=0.15):
        while remaining and remaining[0].bbox[1] < line["top"]:
            items.append(_read_table(remaining.pop(0), page.page_number))
        if text := _UNMAPPED_GLYPH.sub("", _BULLET.sub("- ", line["text"])).strip():
            font = min((round(char["size"]), "bold" in char["fontname"].lower()) for char in line["chars"][-20:])
            is_in_margin = not MARGIN_RATIO < line["bottom"] / page.height < 1 - MARGIN_RATIO
            items.append(_Line(text, page.page_number, line["top"], line["x1"] - line["x0"], font, is_in_margin))
    return items + [_read_table(table, page.page_number) for table in remaining]


def _read_table(table: Any, page_number: int) -> Table:
    """A merged cell is repeated in each position that it covers. pdfplumber has None in all but the first."""
    column_starts = sorted({box[0] for box in table.cells})
    covering_cells: dict[float, tuple[float, str]] = {}  # the bottom edge and text, keyed by the column start
    rows = []
    for row, texts in zip(table.rows, table.extract(), strict=True):
        for box, text in zip(row.cells, texts, strict=True):
            if box:
                starts = (start for start in column_starts if box[0] <= start < box[2])
                covering_cells.update(dict.fromkeys(starts, (box[3], _unwrap_lines(text or ""))))
        cells = (covering_cells.get(start, (0, "")) for start in column_starts)
        rows.append(Row([text if bottom > row.bbox[1] else "" for bottom, text in cells], page=page_number))
    return Table(rows)


def _remove_running_text(items: list[_Line | Table]) -> list[_Line | Table]:
    """Remove page numbers, and margin lines that recur on several pages."""
    keys = [
        (re.sub(r"\d+", "", item.text), round(item.top)) if isinstance(item, _Line) and item.is_in_margin else None
        for item in items
    ]
    counts = Counter(keys)
    return [item for item, key in zip(items, keys, strict=True) if not key or (key[0] and counts[key] == 1)]


def _iter_blocks(items: Sequence[_Line | Table]) -> Iterator[Block]:
    layout = _Layout([item for item in items if isinstance(item, _Line)])
    lines: list[_Line] = []
    table: Table | None = None
    for item in filterfalse(layout.is_browser_header, items):
        if lines and (isinstance(item, Table) or layout.is_paragraph_break(lines[-1], item)):
            yield layout.create_block(lines)
            lines = []
        if isinstance(item, _Line):
            lines.append(item)
            table = None
        elif table and _is_continuation(table, item):
            table.rows.extend(item.rows)
        else:
            table = item
            yield table
    if lines:
        yield layout.create_block(lines)


def _is_continuation(table: Table, following: Table) -> bool:
    last_row = table.rows[-1]
    return last_row.page != following.rows[0].page and len(last_row.cells) == len(following.rows[0].cells)


class _Layout:
    """The body font and line spacing of a document."""

    def __init__(self, lines: Sequence[_Line]) -> None:
        character_counts: Counter[tuple[int, bool]] = Counter()
        for line in lines:
            character_counts[line.font] += len(line.text)
        # In a list of long questions with short answers, the heading font can have the most characters.
        threshold = max(character_counts.values(), default=0) / 2
        self._body_font = min(
            (font for font, count in character_counts.items() if count > threshold), default=(0, False)
        )
        self._heading_fonts = sorted((font for font in character_counts if font > self._body_font), reverse=True)
        ratios = sorted(ratio for pair in pairwise(lines) if (ratio := _get_spacing_ratio(*pair)) >= 1)
        self._line_spacing = ratios[len(ratios) // 10] if ratios else 1.0
        widths = sorted(line.width for line in lines)
        self._line_width = widths[9 * len(widths) // 10] if widths else 0.0

    def is_browser_header(self, item: _Line | Table) -> bool:
        """Whether `item` is small print in the margin, such as the date and URL that a browser adds."""
        return isinstance(item, _Line) and item.is_in_margin and item.font[0] < self._body_font[0]

    def is_paragraph_break(self, previous: _Line, line: _Line) -> bool:
        if previous.font != line.font or line.text.startswith("- "):
            return True
        if previous.text.endswith(("?", "？")) or (line.text.endswith(("?", "？")) and _ends_sentence(previous)):
            return True  # a question in the body font, with no extra spacing
        if previous.font <= self._body_font and previous.width < SHORT_LINE_RATIO * self._line_width:
            return True
        if line.page != previous.page or line.top < previous.top:  # a new page or column
            return _ends_sentence(previous)
        return _get_spacing_ratio(previous, line) > PARAGRAPH_SPACING_RATIO * self._line_spacing

    def create_block(self, lines: Sequence[_Line]) -> Block:
        first = lines[0]
        text = _unwrap_lines("\n".join(line.text for line in lines))
        if first.font in self._heading_fonts and len(text) <= MAX_HEADING_LENGTH and not text.endswith((".", "。")):
            return Heading(self._heading_fonts.index(first.font) + 1, text, first.page)
        return Paragraph(text, first.page)


def _ends_sentence(line: _Line) -> bool:
    return line.text.endswith(tuple(".?!。？！"))


def _get_spacing_ratio(previous: _Line, line: _Line) -> float:
    return (line.top - previous.top) / max(previous.font[0], 1)


def _unwrap_lines(text: str) -> str:
    return _LINE_WRAP.sub("", _UNMAPPED_GLYPH.sub("", text)).replace("\n", " ")
