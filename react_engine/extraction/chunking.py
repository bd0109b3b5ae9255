"""Splits a text into chunks that fit one request, at the coarsest possible boundaries."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..core.prompt_builder.compaction import estimate_tokens

_HEADING = (
    r"#{1,6} |(?i:article|section|chapter|part|schedule|exhibit|annex|appendix) +[\dA-Z]|\d{1,3}[.)] +[^\W\da-z]"
    r"|第[\d一二三四五六七八九十百零]{1,8}[章节条部]|[一二三四五六七八九十]{1,3}、"
)
# Zero-width patterns, coarsest first: before a heading; after a paragraph, sentence, line, clause or word.
_SPLIT_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?<=\f)|(?<=\n)(?=[ \t]{{0,8}}(?:{_HEADING}))",
        r"(?<=\n\n)(?!\n)",
        r"(?<=[.!?][ \n])(?![a-z\d])|(?<=[。！？])",
        r"(?<=\n)",
        r"(?<=[,;] )|(?<=[，；])",
        r"(?<= )",
    )
]


def split_into_chunks(text: str, token_limit: int) -> list[str]:
    """Return chunks of at most about `token_limit` tokens whose concatenation equals `text`."""
    chunks: list[list[str]] = [[]]
    chunk_tokens = 0
    for segment in _iter_segments(text, token_limit, 0):
        segment_tokens = _estimate_segment_tokens(segment)
        if chunk_tokens + segment_tokens > token_limit and chunks[-1]:
            chunks.append([])
            chunk_tokens = 0
        chunks[-1].append(segment)
        chunk_tokens += segment_tokens
    return ["".join(chunk) for chunk in chunks]


def _iter_segments(text: str, token_limit: int, level: int) -> Iterator[str]:
    if _estimate_segment_tokens(text) <= token_limit:
        yield text
    elif level == len(_SPLIT_PATTERNS):
        step = max(len(text) * token_limit // _estimate_segment_tokens(text), 1)
        yield from (text[start : start + step] for start in range(0, len(text), step))
    else:
        for segment in filter(None, _SPLIT_PATTERNS[level].split(text)):
            yield from _iter_segments(segment, token_limit, level + 1)


def _estimate_segment_tokens(text: str) -> int:
    return estimate_tokens(text) - estimate_tokens("") + 1
