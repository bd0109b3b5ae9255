"""Retrieved passages and their locations."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Citation:
    file: str  # relative to the search directory
    heading: str  # the enclosing headings, outermost first, joined by " > "
    page: int | None  # one-based; None except for PDF
    text: str

    def __str__(self) -> str:
        return ", ".join(filter(None, [f"{self.file}#page={self.page}" if self.page else self.file, self.heading]))


Citations = tuple[Citation, ...]


@dataclass(frozen=True, slots=True)
class Retrieval:
    """What a search found. It is logged with the result, so replay needs neither the index nor the model's type."""

    passages: Citations  # best first; empty if nothing was relevant
    is_extractive: bool = False  # the answer must consist of sentences of these passages


def format_passage(heading: str, text: str) -> str:
    return f"{heading}: {text}" if heading else text
