"""A test double that returns predefined replies in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable
from typing import Any, NamedTuple

from ..core.completion import Completion, Message
from ..errors import UsageError


class RecordedRequest(NamedTuple):
    messages: list[Message]
    options: dict[str, Any]


class ScriptedModel:
    """Each reply is a `str`, a `Completion`, or an exception to raise. `requests` records each request."""

    name = "scripted"

    def __init__(self, replies: Iterable[str | Completion | BaseException], chunk_size: int = 8) -> None:
        if chunk_size < 1:
            raise UsageError(f"chunk_size must be at least 1, not {chunk_size}")
        self.replies = deque([replies] if isinstance(replies, str) else replies)
        self.chunk_size = chunk_size
        self.requests: list[RecordedRequest] = []

    def complete(self, messages: list[Message], **options: Any) -> Completion:
        self.requests.append(RecordedRequest([dict(message) for message in messages], options))
        if not self.replies:
            last_content = messages[-1]["content"][:200] if messages else ""
            raise UsageError(
                f"ScriptedModel has no reply left for request {len(self.requests)}, which ends: {last_content!r}"
            )
        reply = self.replies.popleft()
        if isinstance(reply, str):
            return Completion(reply)
        if isinstance(reply, Completion):
            return reply
        raise reply

    def stream(self, messages: list[Message], **options: Any) -> Generator[str | Completion]:
        reply = self.complete(messages, **options)
        for start in range(0, len(reply.text), self.chunk_size):
            yield reply.text[start : start + self.chunk_size]
        yield Completion("", reply.finish_reason, reply.usage)
