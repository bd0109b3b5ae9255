"""Parses the body of a successful response, which is one JSON object or server-sent events.

The first byte determines the format, because gateways send wrong content types and some ignore `stream`. Reasoning
fields set `has_reasoning` and are discarded. An inline think block stays in the text, but `has_content` is false until
the block closes, so that a response which ends inside it can be requested again.
"""

from __future__ import annotations

import json
from typing import Any

from ...core.completion import Usage
from .error_classifier import FailureKind, RequestFailure, classify_error

MAX_BYTES = 64 * 2**20
_THINK_OPEN_TAG = "<think>"
_THINK_CLOSE_TAG = "</think>"
_FINISH_REASONS = {
    **dict.fromkeys(("max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(
        ("refusal", "safety", "sensitive", "recitation", "prohibited_content", "blocklist", "spii"), "content_filter"
    ),
    "content_filtered": "content_filter",
}
_ABORTED_FINISH_REASONS = ("abort", "error", "insufficient_system_resource", "network_error")
_decode_json = json.JSONDecoder(strict=False).raw_decode


class ResponseParser:
    """Call `feed_bytes` with each chunk of the body, and then with b""."""

    def __init__(self) -> None:
        self.text_chunks: list[str] = []
        self.finish_reason: str | None = None
        self.usage: Usage | None = None
        self.failure: RequestFailure | None = None
        self.has_reasoning = False
        self.has_content = False  # there is text besides whitespace and an open think block
        self.is_closed = False  # the server marked the end
        self.is_from_ollama = False
        self._is_event_stream: bool | None = None
        self._buffer = bytearray()
        self._byte_count = 0
        self._tag_buffer = ""  # the start of the text or, inside a think block, its end
        self._is_in_reasoning = False

    def feed_bytes(self, data: bytes) -> None:
        self._byte_count += len(data)
        if self._byte_count > MAX_BYTES:
            self.failure = RequestFailure(FailureKind.PERMANENT, f"the response is larger than {MAX_BYTES >> 20} MB")
            return
        if self._is_event_stream is None and (start := data.lstrip(b" \t\r\n\xef\xbb\xbf")):
            self._is_event_stream = start[0] in b":deir"  # a comment, data, event, id or retry
            data = start
        self._buffer += data
        if not self._is_event_stream:
            if not data:
                self._parse_json_body()
        elif b"\n" in data or not data:
            lines = self._buffer.split(b"\n")
            self._buffer = lines.pop() if data else bytearray()
            for line in lines:
                if line.startswith((b"data:", b"error:")):
                    self._parse_event_line(line)

    def _parse_json_body(self) -> None:
        self._parse_payload(self._buffer.decode(errors="replace").strip())
        self.is_closed = True
        if not (self.failure or self.text_chunks or self.finish_reason):
            self.failure = RequestFailure(FailureKind.TRANSIENT, "the response has no choices")

    def _parse_event_line(self, line: bytearray) -> None:
        field, _, value = line.decode(errors="replace").partition(":")
        value = value.strip()
        if value == "[DONE]":
            self.is_closed = True
        elif value:
            self._parse_payload(value if field == "data" else f'{{"error": {value}}}')  # older llama.cpp

    def _parse_payload(self, text: str) -> None:
        try:
            self._process_event(_decode_json(text)[0])
        except (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError):
            self.failure = RequestFailure(
                FailureKind.TRANSIENT, f"the response is not a chat completion: {text[:1000]!r}"
            )

    def _process_event(self, event: Any) -> None:
        if isinstance(event, list) or event.get("error") or _is_flat_error(event):
            self.failure = classify_error(event)
            return
        if event.get("system_fingerprint") == "fp_ollama":
            self.is_from_ollama = True
        groq_extension = event.get("x_groq")
        if groq_extension and groq_extension.get("error"):
            self.failure = classify_error(groq_extension)
        if usage := event.get("usage") or (groq_extension and groq_extension.get("usage")):
            self._process_usage(usage)
        if choices := event.get("choices"):
            self._process_choice(choices[0])

    def _process_usage(self, usage: dict[str, Any]) -> None:
        cached_tokens = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or usage.get(
            "prompt_cache_hit_tokens"
        )
        token_counts = usage.get("prompt_tokens"), usage.get("completion_tokens"), cached_tokens
        self.usage = Usage(*[int(count or 0) for count in token_counts])
        if (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"):
            self.has_reasoning = True

    def _process_choice(self, choice: dict[str, Any]) -> None:
        message = choice.get("delta") or choice.get("message") or {}
        text = message.get("content") or choice.get("text")
        if isinstance(text, list):  # typed parts
            self.has_reasoning |= any(part.get("type") == "thinking" for part in text)
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        if text:
            if not isinstance(text, str):
                raise TypeError
            self.text_chunks.append(text)
            if not self.has_content:
                self._detect_content_start(text)
        if message.get("reasoning_content") or message.get("reasoning") or message.get("reasoning_details"):
            self.has_reasoning = True
        if message.get("refusal"):
            self.finish_reason = "content_filter"
        if choice.get("error"):
            self.failure = classify_error(choice)
        elif reason := choice.get("finish_reason"):
            reason = reason.lower().partition(":")[0]  # Gemini sends "content_filter: RECITATION"
            if reason in _ABORTED_FINISH_REASONS:
                self.failure = RequestFailure(
                    FailureKind.TRANSIENT, f"the server aborted with finish_reason {reason!r}"
                )
            elif self.finish_reason != "content_filter":
                self.finish_reason = _FINISH_REASONS.get(reason, reason)
        elif "message" in choice and not self._is_event_stream:
            self.finish_reason = self.finish_reason or "stop"

    def _detect_content_start(self, text: str) -> None:
        boundary_text = (self._tag_buffer + text) if self._is_in_reasoning else (self._tag_buffer + text).lstrip()
        if boundary_text.startswith(_THINK_OPEN_TAG):
            self._is_in_reasoning = True
            self.has_reasoning = True
        if self._is_in_reasoning:
            self.has_content = _THINK_CLOSE_TAG in boundary_text
            self._tag_buffer = boundary_text[-len(_THINK_CLOSE_TAG) :]
        else:
            self.has_content = not _THINK_OPEN_TAG.startswith(boundary_text)
            self._tag_buffer = boundary_text


def _is_flat_error(event: dict[str, Any]) -> bool:
    return "choices" not in event and ("message" in event or "msg" in event or "detail" in event)
