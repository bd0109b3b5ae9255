"""Readers that convert a file to headings, paragraphs and tables. Parsing libraries are imported on first use."""

from .blocks import Block, Document, Heading, Paragraph, Row, Table
from .reader import READABLE_SUFFIXES, is_reader_installed, read_document

__all__ = [
    "READABLE_SUFFIXES",
    "Block",
    "Document",
    "Heading",
    "Paragraph",
    "Row",
    "Table",
    "is_reader_installed",
    "read_document",
]
