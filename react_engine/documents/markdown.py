"""Reads Markdown and plain text, including forms that CommonMark rejects, such as `#标题` with no space."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from ..support.text_files import read_text
from .blocks import Block, Document, Heading, Paragraph, Row, Table

MAX_HEADING_BYTES = 400

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=[\w-]+:)(.{0,5000}?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_TITLE = re.compile(r"^title:(.{1,120})", re.MULTILINE | re.IGNORECASE)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_HEADING = re.compile(r"(#{1,6})(?: |(?=[^\x00-\x7f]))(.+)")
_RULE = re.compile(r"[-=*_|: ]{3,}")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_CELL_DELIMITER = re.compile(r"(?<!\\)\|")
_LINE_BREAK_TAG = re.compile(r"<br ?/?>")


def read_markdown(path: Path) -> Document:
    return Document(list(parse_markdown(read_text(path))))


def parse_markdown(text: str) -> Iterator[Block]:
    if front_matter := _FRONT_MATTER.match(text):
        text = text[front_matter.end() :]
        if title := _TITLE.search(front_matter[1]):
            yield Heading(0, title[1].strip(" '\""))
    lines: list[str] = []
    is_fenced = False
    for raw_line in _COMMENT.sub("", text).splitlines():
        line = " ".join(raw_line.split())
        if line.startswith(("```", "~~~")) and line.count("```") < 2:
            is_fenced = not is_fenced
        elif is_fenced:
            lines += [line] if line else []
        elif heading := _parse_heading(line := _BOLD.sub(r"\1", line)):
            yield from _iter_body_blocks(lines)
            yield heading
            lines = []
        elif len(lines) == 1 and len(line) > 2 and set(line) in ({"="}, {"-"}) and _is_heading_size(lines[0]):
            yield Heading(1 if line.startswith("=") else 2, lines.pop())
        elif not line:
            yield from _iter_body_blocks(lines)
            lines = []
        elif not _RULE.fullmatch(line):
            lines.append(line)
    yield from _iter_body_blocks(lines)


def _parse_heading(line: str) -> Heading | None:
    match = _HEADING.match(line)
    return Heading(len(match[1]), match[2].removesuffix(f" {match[1]}")) if match and _is_heading_size(line) else None


def _is_heading_size(line: str) -> bool:
    return len(line.encode()) <= MAX_HEADING_BYTES


def _iter_body_blocks(lines: list[str]) -> Iterator[Block]:
    for is_table, group in groupby(lines, lambda line: line.startswith("|")):
        block_lines = list(group)
        yield (
            Table([Row(_split_cells(line)) for line in block_lines]) if is_table else Paragraph("\n".join(block_lines))
        )


def _split_cells(line: str) -> list[str]:
    cells = _CELL_DELIMITER.split(line.removeprefix("|").removesuffix("|"))
    return [_LINE_BREAK_TAG.sub("\n", cell.strip().replace("\\|", "|")) for cell in cells]
