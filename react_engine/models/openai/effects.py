"""The effects that a request flow yields. A flow is a generator that does no I/O; `Transport` performs its effects."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, NamedTuple, TypeVar

RequestBody = dict[str, Any]


class SendRequest(NamedTuple):
    """Close any open response and send this request. The result is None or a `RequestFailure`."""

    path: str
    body: RequestBody | None  # None for GET
    timeout: float  # seconds, for each socket operation


class ReadChunk(NamedTuple):
    """Read from the open response. The result is bytes (b"" at the end of the body) or a `RequestFailure`."""

    deadline: float  # a `time.monotonic` value


class Sleep(NamedTuple):
    """Close any open response and wait."""

    seconds: float


class EmitText(NamedTuple):
    """Yield a chunk of the completion to the caller."""

    text: str


T = TypeVar("T")
RequestFlow = Generator[SendRequest | ReadChunk | Sleep | EmitText, Any, T]
