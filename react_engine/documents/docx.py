"""Reads the body of a Word document, with tracked changes accepted."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import FileError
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

BODY_OUTLINE_LEVEL = 9

_NAMESPACE = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_VISIBLE_RUNS = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent or w:rPr/w:vanish)]"
_STRIKETHROUGH = "w:rPr/*[self::w:strike or self::w:dstrike][not(@w:val = '0' or @w:val = 'false' or @w:val = 'off')]"
_SUPERSCRIPT = "w:rPr/w:vertAlign[@w:val = 'superscript']"


def read_docx(path: Path) -> Document:
    import docx

    with path.open("rb") as file:
        document = docx.Document(file)
    blocks = list(_iter_blocks(document.element.body, document))
    if not blocks:
        raise FileError(path, None, "the file has no text; if it holds scanned images, run OCR on it")
    return Document(blocks)


def _iter_blocks(container: Any, document: Any) -> Iterator[Block]:
    import docx.table

    for element in container:
        if element.tag == f"{_NAMESPACE}p":
            yield from _iter_paragraph_blocks(element, document)
        elif element.tag == f"{_NAMESPACE}tbl":
            rows = docx.table.Table(element, document).rows
            yield Table([Row([_get_cell_text(cell, document) for cell in row.cells]) for row in rows])
        elif element.tag in (f"{_NAMESPACE}sdt", f"{_NAMESPACE}sdtContent"):  # content controls
            yield from _iter_blocks(element, document)


def _iter_paragraph_blocks(element: Any, document: Any) -> Iterator[Block]:
    styles = _get_style_chain(element, document)
    names = [(style.name or "").lower() for style in styles]
    text = _get_paragraph_text(element, document)
    if text and not any(name.startswith("toc ") for name in names):
        owners = [element, *(style.element for style in styles)]
        levels = [int(level) for owner in owners for level in owner.xpath("w:pPr/w:outlineLvl/@w:val")]
        if "title" in names:
            yield Heading(0, text)
        elif levels and levels[0] != BODY_OUTLINE_LEVEL:
            yield Heading(levels[0] + 1, text)
        else:
            is_list_item = any(owner.xpath("w:pPr/w:numPr") for owner in owners)
            yield Paragraph(f"- {text}" if is_list_item else text)
    for text_box in element.xpath(".//w:txbxContent[not(ancestor::*[local-name() = 'Fallback'])]"):
        yield from map(Paragraph, normalize_whitespace(_get_text_box_text(text_box)).splitlines())


def _get_style_chain(element: Any, document: Any) -> list[Any]:
    """Return the paragraph's style, followed by the styles that it inherits from."""
    from docx.enum.style import WD_STYLE_TYPE

    styles: list[Any] = []
    style = document.part.get_style(element.style, WD_STYLE_TYPE.PARAGRAPH) if element.style else None
    while style is not None and style not in styles:
        styles.append(style)
        style = style.base_style
    return styles


def _get_paragraph_text(element: Any, document: Any) -> str:
    parts = []
    for run in element.xpath(_VISIBLE_RUNS):
        if run.xpath(_STRIKETHROUGH):
            continue
        if run.xpath(_SUPERSCRIPT) and not run.xpath(f"preceding-sibling::w:r[1]/{_SUPERSCRIPT}"):
            parts.append(get_superscript_marker(run.text))
        parts.append(run.text)
        link = run.getparent()
        if link.tag == f"{_NAMESPACE}hyperlink" and run is link.r_lst[-1] and link.rId in document.part.rels:
            parts.append(format_link_target(link.text, document.part.rels[link.rId].target_ref))
    return normalize_whitespace("".join(parts))


def _get_text_box_text(text_box: Any) -> str:
    return "\n".join(paragraph.text for paragraph in text_box.iter(f"{_NAMESPACE}p"))


def _get_cell_text(cell: Any, document: Any) -> str:
    return Document(list(_iter_blocks(cell._tc, document))).format_text()
