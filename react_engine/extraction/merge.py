"""Merges the results of chunks. Lists are concatenated and deduplicated; differing scalars become a conflict."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..core.values import to_json
from .output_schema import JsonObject, normalize_text

MAX_NAME_LENGTH = 80  # characters; a longer value is prose and is not looked up in the document
CONTEXT_CHARS = 150  # characters on each side of a value


class ChunkResult(NamedTuple):
    value: Any
    chunk_text: str  # the chunk that `value` was extracted from

    @property
    def excerpt(self) -> str | None:
        """`value` with its surrounding text, or None if it does not occur in `chunk_text`."""
        words = str(self.value).split() if len(str(self.value)) <= MAX_NAME_LENGTH else ()
        match = words and re.search(r"\s*".join(map(re.escape, words)), self.chunk_text, re.IGNORECASE)
        if not match:
            return None
        return " ".join(self.chunk_text[max(match.start() - CONTEXT_CHARS, 0) : match.end() + CONTEXT_CHARS].split())


@dataclass(frozen=True)
class Conflict:
    """Chunks produced different `values` for `field`; `chosen` is the value in the result."""

    field: str
    values: list[Any]
    chosen: Any


ConflictsByPath = dict[tuple[str, ...], list[ChunkResult]]


def merge_chunk_results(results: Sequence[ChunkResult]) -> tuple[JsonObject, ConflictsByPath]:
    """Return the merged object, which has the first value of each conflict, and the conflicts by field path."""
    conflicts: ConflictsByPath = {}
    return _merge_values(results, (), conflicts) or {}, conflicts


def _merge_values(results: Sequence[ChunkResult], path: tuple[str, ...], conflicts: ConflictsByPath) -> Any:
    results = [result for result in results if result.value not in (None, "")] or results[:1]
    if all(isinstance(result.value, dict) for result in results):
        members: dict[str, list[ChunkResult]] = {}
        for result in results:
            for name, value in result.value.items():
                members.setdefault(name, []).append(ChunkResult(value, result.chunk_text))
        return {
            name: _merge_values(member_results, (*path, name), conflicts) for name, member_results in members.items()
        }
    if all(isinstance(result.value, list) for result in results):
        return _merge_lists([result.value for result in results])
    distinct: dict[str, ChunkResult] = {}
    for result in results:
        if (key := get_comparison_key(result.value)) not in distinct or (not distinct[key].excerpt and result.excerpt):
            distinct[key] = result
    if len(distinct) > 1:
        conflicts[path] = list(distinct.values())
    return next(iter(distinct.values())).value


def _merge_lists(lists: list[list[Any]]) -> list[Any]:
    items: dict[str, Any] = {}
    for values in lists:
        for item in values:
            items.setdefault(get_comparison_key(item), item)
    return list(items.values())


def get_comparison_key(value: Any) -> str:
    """Return a key that ignores letter case, whitespace, a trailing period and field order."""
    if isinstance(value, dict):
        return to_json(sorted((name, get_comparison_key(item)) for name, item in value.items() if item is not None))
    if isinstance(value, list):
        return to_json([get_comparison_key(item) for item in value])
    return normalize_text(value).rstrip(".。") if isinstance(value, str) else to_json(value)


def select_candidates(results: list[ChunkResult]) -> list[ChunkResult]:
    """Prefer the values that occur in their chunk. If any value is prose or not a string, keep all."""
    if any(not isinstance(result.value, str) or len(result.value) > MAX_NAME_LENGTH for result in results):
        return results
    return [result for result in results if result.excerpt] or results
