"""The requests that the planner yields to the runtime."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from ..completion import Message

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class SimilarityRequest:
    """Answered with a list of rows: the cosine similarity of each query to each document."""

    queries: Sequence[str]
    documents: Sequence[str]


@dataclass(frozen=True, slots=True)
class CompletionRequest:
    """Answered with a `Completion`. `grammar` is applied only where the model supports one."""

    messages: list[Message]
    max_tokens: int
    grammar: str | None = None


Planning: TypeAlias = Generator[SimilarityRequest | CompletionRequest, Any, T]
