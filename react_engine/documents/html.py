"""Reads the main content of an HTML page."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..errors import FileError
from ..support.text_files import read_text
from .blocks import (
    Block,
    Document,
    Heading,
    Paragraph,
    Row,
    Table,
    format_link_target,
    get_superscript_marker,
    normalize_whitespace,
)

MAX_SPAN = 100

_NON_CONTENT = (
    "//head | //script | //style | //noscript | //template | //svg | //nav | //select | //del | //s | //strike"
    " | //*[@role='navigation'] | //body/header[not(.//h1)]"
)
_HEADING_LEVELS = {"h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6, "summary": 7, "dt": 7}
_BLOCK_TAGS = frozenset(
    "address article aside blockquote caption dd details div dl fieldset figcaption figure footer form header hr"  # noqa: SIM905
    " li main ol p pre section table td th tr ul".split()
)


def read_html(path: Path) -> Document:
    import lxml.html

    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root: Any = lxml.html.document_fromstring(read_text(path).encode(), parser)
    for element in root.xpath(_NON_CONTENT):
        element.drop_tree()
    main_elements = root.xpath("//main | //*[@role='main']")
    document = _BlockCollector().read_element(main_elements[0] if main_elements else root)
    if not document.blocks:
        raise FileError(path, None, "the file has no text; if a script renders the page, save it from a browser")
    return document


class _BlockCollector:
    """Accumulates inline text, and emits it as a paragraph at each block boundary."""

    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._inline_parts: list[str] = []
        self._list_marker = ""

    def read_element(self, element: Any) -> Document:
        self._visit_children(element)
        self._flush_paragraph()
        return Document(self._blocks)

    def _visit_children(self, element: Any) -> None:
        self._append_text(element.text)
        for child in element:
            self._visit_element(child)
            self._append_text(child.tail)

    def _visit_element(self, element: Any) -> None:
        if element.tag in _BLOCK_TAGS or element.tag in _HEADING_LEVELS:
            self._flush_paragraph()
        if element.tag in _HEADING_LEVELS:
            if text := " ".join(element.text_content().split()).rstrip(" ¶"):
                self._blocks.append(Heading(_HEADING_LEVELS[element.tag], text))
        elif element.tag == "table" and not element.xpath(".//table | .//h1 | .//h2 | .//h3"):  # else it is layout
            self._blocks += [Paragraph(_get_text(caption)) for caption in element.xpath("caption")]
            self._blocks.append(_read_table(element))
        elif element.tag == "pre":
            self._inline_parts.append(element.text_content())
        elif element.tag == "br":
            self._inline_parts.append("\n")
        elif element.tag == "img" and element.xpath("ancestor::td"):  # such as a check mark in a comparison table
            self._append_text(f" {element.get('alt', '')} ")
        else:
            if element.tag == "li":
                self._list_marker = "- "
            elif element.tag == "sup":
                self._append_text(get_superscript_marker(element.text_content()))
            self._visit_children(element)
            if element.tag == "a":
                self._append_text(format_link_target(element.text_content(), element.get("href", "")))
        if element.tag in _BLOCK_TAGS:
            self._flush_paragraph()
            self._list_marker = ""

    def _append_text(self, text: str | None) -> None:
        self._inline_parts.append((text or "").replace("\n", " "))

    def _flush_paragraph(self) -> None:
        if text := normalize_whitespace("".join(self._inline_parts)):
            self._blocks.append(Paragraph(self._list_marker + text))
            self._list_marker = ""
        self._inline_parts.clear()


def _get_text(element: Any) -> str:
    return _BlockCollector().read_element(element).format_text()


def _read_table(table: Any) -> Table:
    """A cell with `rowspan` or `colspan` is repeated in each position that it covers."""
    row_elements = table.xpath(".//tr")
    grid: list[dict[int, str]] = [{} for _ in row_elements]
    for row_index, row_element in enumerate(row_elements):
        column = 0
        for cell in row_element.xpath("td | th"):
            while column in grid[row_index]:
                column += 1
            columns = range(column, column + _get_span(cell, "colspan"))
            for cells in grid[row_index : row_index + _get_span(cell, "rowspan")]:
                cells.update(dict.fromkeys(columns, _get_text(cell)))
    return Table(
        [
            Row([cells.get(column, "") for column in range(max(cells, default=-1) + 1)], element.sourceline)
            for cells, element in zip(grid, row_elements, strict=True)
        ]
    )


def _get_span(cell: Any, attribute: str) -> int:
    value = cell.get(attribute, "")
    return min(max(int(value), 1), MAX_SPAN) if value.isdecimal() else 1
