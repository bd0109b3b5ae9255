"""Parses requests and builds responses in OpenAI's chat completion format."""

from __future__ import annotations

import json
import os
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from ..core.history import import_messages, parse_content
from ..core.reply import Reply
from ..errors import UsageError
from ..host_interface import MAX_MESSAGE_LENGTH
from .marks import ContinuationToken, unmark

MAX_MESSAGES = 2_000
MAX_TEXT = 2 * 1024 * 1024  # characters in all messages; attachments do not count
MAX_JSON_VALUES = 1_000_000  # a decoded value takes far more memory than its bytes

Json = dict[str, Any]

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class ChatMessage(NamedTuple):
    role: str
    text: str
    continuation_token: ContinuationToken | None


@dataclass(frozen=True, slots=True)
class ChatRequest:
    history: list[ChatMessage]
    new_messages: list[str]  # the user messages after the last reply
    user: object
    stream: bool
    stream_usage: bool
    system_text: str = ""
    is_system_request: bool = False  # `new_messages` holds a system message, as no user message awaits a reply


def parse_chat_request(body: bytes, attachment_text: str = "") -> ChatRequest:
    """The request's model name, sampling options and tools are ignored; the agent's settings apply."""
    if count_json_values(body) > MAX_JSON_VALUES:
        raise HTTPException(413, f"the body has more than {MAX_JSON_VALUES:,} JSON values")
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        raise HTTPException(400, "the body is not valid JSON") from None
    messages = fields.get("messages") if isinstance(fields, dict) else None
    if not isinstance(messages, list) or len(messages) > MAX_MESSAGES:
        raise HTTPException(400, f"messages must be a list of at most {MAX_MESSAGES:,}")
    if fields.get("n") not in (None, 1):
        raise HTTPException(400, "n must be 1")
    user = fields.get("user")
    if not isinstance(user, str | int | None) or len(str(user)) > MAX_MESSAGE_LENGTH:
        raise HTTPException(400, f"user must be a string of at most {MAX_MESSAGE_LENGTH:,} characters")
    try:
        events = import_messages(messages, 0, attachment_text)
        system_texts = [parse_content(message, "system").text for message in messages if _is_system(message)]
    except (UsageError, ValueError, RecursionError) as error:
        raise HTTPException(400, str(error)) from None
    if sum(len(event.text) for event in events) + sum(map(len, system_texts)) > MAX_TEXT:
        raise HTTPException(413, f"the text of the messages is longer than {MAX_TEXT:,} characters")
    history = [ChatMessage(event.role, *unmark(event.text)) for event in events]
    new_messages: list[str] = []
    while history and history[-1].role == "user":
        new_messages.insert(0, history.pop().text)
    is_system_request = bool(not new_messages and messages and _is_system(messages[-1]))
    if is_system_request:
        new_messages = system_texts[-1:]
    if not (new_messages and new_messages[-1]):
        raise HTTPException(400, "the last message must be the user's, and have text or an attachment")
    if sum(len(text) + 2 for text in new_messages) - 2 > MAX_MESSAGE_LENGTH:
        raise HTTPException(400, f"the new message is longer than {MAX_MESSAGE_LENGTH:,} characters")
    options = fields.get("stream_options")
    stream_usage = isinstance(options, dict) and bool(options.get("include_usage"))
    history = [message for message in history if message.text or message.continuation_token]
    system_text = "\n".join(system_texts)[:MAX_MESSAGE_LENGTH]
    stream = bool(fields.get("stream"))
    return ChatRequest(history, new_messages, user, stream, stream_usage, system_text, is_system_request)


def count_json_values(data: bytes) -> int:
    """Return an upper bound, for which `data` need not be decoded."""
    return sum(map(data.count, (b",", b"[", b"{")))


def _is_system(message: Json) -> bool:
    return message.get("role") in ("system", "developer")


class TurnResult(NamedTuple):
    reply: Reply
    dialogue_id: str

    @property
    def usage(self) -> Json:
        """Summed over the model calls of the turn."""
        usage = self.reply.usage
        return {
            "prompt_tokens": usage.prompt_tokens,
            "completion_tokens": usage.completion_tokens,
            "total_tokens": usage.total_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        }

    @property
    def extension_fields(self) -> Json:
        reply = self.reply
        return {
            "status": reply.status,
            "reason": reply.reason,
            "action": reply.action,
            "dialogue_id": self.dialogue_id,
            "citations": [
                {"file": citation.file, "heading": citation.heading, "page": citation.page}
                for citation in reply.citations
            ],
        }


class ResponseBuilder:
    """Builds one completion, as a single response or as stream chunks."""

    def __init__(self, model: str) -> None:
        self._common_fields = {"id": f"chatcmpl-{os.urandom(12).hex()}", "created": int(time.time()), "model": model}

    def build_completion(self, text: str, result: TurnResult) -> Json:
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        body = {"choices": [choice], "usage": result.usage, "react_engine": result.extension_fields}
        return {**self._common_fields, "object": "chat.completion", **body}

    def build_chunk(self, delta: Json | None, finish_reason: str | None = None, **extra_fields: Any) -> str:
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return format_sse_event(
            {**self._common_fields, "object": "chat.completion.chunk", "choices": choices, **extra_fields}
        )


def format_sse_event(data: Json) -> str:
    """The JSON is ASCII-only, because some clients also split lines at Unicode line separators."""
    return f"data: {json.dumps(data)}\n\n"


def build_error_body(error: HTTPException) -> Json:
    error_type = _ERROR_TYPES.get(
        error.status_code, "invalid_request_error" if error.status_code < 500 else "server_error"
    )
    return {"error": {"message": error.detail, "type": error_type, "param": None, "code": None}}
