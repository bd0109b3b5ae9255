"""Splits a document into passages that are understandable on their own.

A passage is consecutive text of one section, with that section's headings. A question counts as a heading, so an FAQ
has the same passages as a table and as running text. Sizes are in UTF-8 bytes, which approximate tokens in English
and Chinese alike.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...documents import Block, Heading, Paragraph, Table, read_document
from ...errors import FileError
from .analyzer import load_language_data
from .tables import TableEntry, format_table_rows, is_faq_header, read_faq_entries, remove_internal_columns

MAX_PASSAGE_BYTES = 800
MAX_LEAD_IN_BYTES = 240
QUESTION_LEVEL = 10  # below every explicit heading level

_LIST_ITEM = re.compile(r"[-*+•] |\d{1,3}(?:[.)] |、)")
_QUESTION = re.compile(r"(?![-*+•] ).{1,200}[?？]")
_SENTENCE_ENDINGS = tuple(".?!。？！")
_SPLIT_POINTS = ("\n", "。", ". ", "！", "？", "；", "; ", "，", " ")  # in order of preference


class Passage(NamedTuple):
    headings: tuple[str, ...]  # outermost first
    text: str
    page: int | None = None
    alternatives: tuple[str, ...] = ()  # other wordings of the question, which are indexed but not shown


def read_passages(path: Path) -> tuple[list[Passage], list[FileError]]:
    """Return the passages of `path`, and an error for each part of it that was skipped."""
    try:
        document = read_document(path, is_faq_header)
    except FileError as error:
        return [], [error]
    splitter = _Splitter(path)
    for block in _promote_questions(document.blocks):
        splitter.add_block(block)
    splitter.close_section()
    return splitter.passages, document.errors + splitter.errors


class _Splitter:
    def __init__(self, path: Path) -> None:
        self.passages: list[Passage] = []
        self.errors: list[FileError] = []
        self._path = path
        self._headings: list[Heading] = []
        self._paragraphs: list[Paragraph] = []
        self._is_section_empty = False

    def add_block(self, block: Block) -> None:
        if isinstance(block, Heading):
            self.close_section(block.level)
            self._headings = [*(outer for outer in self._headings if outer.level < block.level), block]
        elif isinstance(block, Paragraph):
            self._paragraphs.append(block)
        else:
            try:
                self._add_table(block)
            except FileError as error:
                self.errors.append(error)
        self._is_section_empty = isinstance(block, Heading)

    def close_section(self, next_level: int = 0) -> None:
        if self._is_section_empty and next_level <= self._headings[-1].level:  # the heading is the only content
            heading = self._headings.pop()
            self._paragraphs.append(Paragraph(heading.text, heading.page))
        self.passages += _pack_paragraphs(self._get_heading_texts(), self._paragraphs)
        self._paragraphs = []
        self._is_section_empty = False

    def _get_heading_texts(self, *inner: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, [*(heading.text for heading in self._headings), *inner])))

    def _add_table(self, table: Table) -> None:
        table = remove_internal_columns(self._path, table, self.errors)
        entries = read_faq_entries(self._path, table, self.errors)
        if entries is not None:
            self.passages += [passage for entry in entries for passage in self._split_entry(entry)]
        elif table.is_spreadsheet:
            for row in format_table_rows(self._path, table):
                self.passages += _pack_paragraphs((), [row])
        else:
            self._paragraphs += [replace(row, text=f"- {row.text}") for row in format_table_rows(self._path, table)]

    def _split_entry(self, entry: TableEntry) -> Iterator[Passage]:
        paragraphs = [Paragraph(line, entry.page) for line in entry.answer.splitlines()]
        for passage in _pack_paragraphs(self._get_heading_texts(*entry.categories, entry.question), paragraphs):
            yield passage._replace(alternatives=tuple(entry.alternatives))


def _promote_questions(blocks: Iterable[Block]) -> Iterator[Block]:
    """Convert each line of running text that is a question to a heading, and remove `Q:` and `A:` labels."""
    question_label = _compile_label_pattern("question_labels")
    answer_label = _compile_label_pattern("answer_labels")
    follows_heading = False
    for block in blocks:
        if not isinstance(block, Paragraph):
            follows_heading = isinstance(block, Heading)
            yield replace(block, text=question_label.sub("", block.text)) if isinstance(block, Heading) else block
            continue
        lines: list[str] = []
        for line in block.text.splitlines():
            starts_sentence = not lines or lines[-1].endswith(_SENTENCE_ENDINGS)
            if question_label.match(line) or (starts_sentence and _QUESTION.fullmatch(line)):
                if lines:
                    yield Paragraph("\n".join(lines), block.page)
                yield Heading(QUESTION_LEVEL, question_label.sub("", line), block.page)
                lines = []
                follows_heading = True
            else:
                lines.append(answer_label.sub("", line) if follows_heading else line)
                follows_heading = False
        if lines:
            yield Paragraph("\n".join(lines), block.page)


@cache
def _compile_label_pattern(key: str) -> re.Pattern[str]:
    labels = "|".join(load_language_data()[key].split())
    return re.compile(rf"^(?:{labels}) ?\d{{0,3}} ?[:：] ?(?=\S)", re.IGNORECASE)


def _pack_paragraphs(headings: tuple[str, ...], paragraphs: Sequence[Paragraph]) -> list[Passage]:
    """Paragraphs under a heading share a passage while they fit. With no heading, they may be unrelated."""
    passages: list[Passage] = []
    for page, lines in _attach_lists(paragraphs):
        for text in _split_paragraph(lines):
            if headings and passages and _count_bytes(joined := f"{passages[-1].text}\n{text}") <= MAX_PASSAGE_BYTES:
                passages[-1] = passages[-1]._replace(text=joined)
            else:
                passages.append(Passage(headings, text, page))
    return passages


def _attach_lists(paragraphs: Sequence[Paragraph]) -> list[tuple[int | None, list[str]]]:
    """Return the page and lines of each paragraph, with list items appended to their lead-in."""
    groups: list[tuple[int | None, list[str]]] = []
    for paragraph in paragraphs:
        lines = paragraph.text.splitlines()
        if groups and (_LIST_ITEM.match(paragraph.text) or groups[-1][1][-1].endswith((":", "："))):
            groups[-1][1].extend(lines)
        elif lines:
            groups.append((paragraph.page, lines))
    return groups


def _split_paragraph(lines: list[str]) -> list[str]:
    """Each part of a long list repeats the list's lead-in."""
    first_item = next((index for index, line in enumerate(lines) if _LIST_ITEM.match(line)), 0)
    lead_in = "".join(f"{line}\n" for line in lines[:first_item])
    if _count_bytes(lead_in) > MAX_LEAD_IN_BYTES:
        first_item = 0
        lead_in = ""
    parts = _split_text("\n".join(lines[first_item:]), MAX_PASSAGE_BYTES - _count_bytes(lead_in))
    return [lead_in + part for part in parts if part]


def _split_text(text: str, max_bytes: int) -> Iterator[str]:
    start = 0
    while start < len(text):
        part = text[start : start + max_bytes].encode()[:max_bytes].decode(errors="ignore")
        if start + len(part) < len(text):
            ends = (index + len(mark) for mark in _SPLIT_POINTS if (index := part.rfind(mark)) > len(part) // 4)
            part = part[: next(ends, None)]
        yield part.strip()
        start += len(part)


def _count_bytes(text: str) -> int:
    return len(text.encode())
