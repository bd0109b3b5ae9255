"""Parses an endpoint's error envelope and classifies the failure.

Servers agree on neither status nor code, so the message is matched too. Rate limits are tested before context overflow,
because a rate limit message can also mention too many tokens.
"""

from __future__ import annotations

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

MAX_TEXT_LENGTH = 4000  # characters of an error message; some servers echo the whole request

_THROTTLE = re.compile(r"rate.?limit|too many requests|throttl|per.?min|#token-limit|retrydelay|overloaded", re.I)
_QUOTA = re.compile(r"insufficient.(quota|balance|credits)|arrearage|billing|余额不足|欠费", re.I)
_FILTER = re.compile(
    r"content.?filter|content.(policy|blocked|moderation)|data.?inspection.?failed|content exists risk|flagged"
    r"|(sensitive|prohibited).?(words?|content)|new_sensitive|considered high risk|inappropriate content"
    r"|敏感(内容|词|信息)|内容(审核|安全)",
    re.I,
)
_OVERFLOW = re.compile(
    r"context.length.exceeded|exceed.context.size|maximum (context|prompt) length|(prompt|input) (is )?too long"
    r"|(exceed(s|ed)?|greater than|longer than) .{0,40}(context (window|length|size|limit)|maximum model length"
    r"|token limit|max_(seq|model)_len|max message tokens)|context (window|length|size).{0,20}exceed"
    r"|\b(prompt|input)( length| tokens?| token count)?( \([^()]{1,20}\))? exceeds? .{0,20}(max|limit)"
    r"|prompt_tokens.{0,60}max_seq_len|reduce the length of the messages|range of input length"
    r"|(prompt|输入|上下文) ?(长度|内容)?(超长|过长|超过|超出)",
    re.I,
)
# The limit that an overflow error states.
_CONTEXT_WINDOW = re.compile(
    r"(?:maximum (?:context|prompt) length is|model token limit:|max_seq_len \(|maximum allowed length \("
    r"|context (?:length|size) \(|number of tokens allowed \(|input length should be \[1,|tokens >)"
    r" ?(\d{3,8})\b(?![,.]\d)",
    re.I,
)
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")


class FailureKind(Enum):
    TRANSIENT = auto()  # a retry may succeed
    PERMANENT = auto()  # the same request would fail again
    OVERFLOW = auto()
    FILTERED = auto()


@dataclass(frozen=True, slots=True)
class RequestFailure:
    kind: FailureKind
    message: str
    status: int | None = None  # None if there was no response, or it had no error status
    param: str = ""
    retry_after: float | None = None  # seconds, if the server sent a delay
    failed_generation: str | None = None  # the model's output, if the server rejected that and not the request
    context_window: int | None = None  # tokens, if an overflow error stated the limit

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.message}" if self.status else self.message


DEADLINE_FAILURE = RequestFailure(FailureKind.TRANSIENT, "the response was incomplete at the deadline")


def classify_error_response(status: int, headers: Mapping[str, str], text: str) -> RequestFailure:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = text
    return classify_error(body, status, headers)


def classify_error(body: Any, status: int | None = None, headers: Mapping[str, str] | None = None) -> RequestFailure:
    """`status` is None for an error inside an HTTP 200 response, whose `code` may hold the status."""
    error = _unwrap_error(body)
    headers = headers or {}
    if status is None and isinstance(code := error.get("code"), int) and 400 <= code < 600:
        status = code
    message = _extract_message(error)[:MAX_TEXT_LENGTH]
    details = " ".join(str(error.get(key) or "")[:MAX_TEXT_LENGTH] for key in ("code", "type", "details"))
    retry_after = _parse_retry_delay(headers, details)
    kind = _classify_kind(status, f"{message} {details}", retry_after, headers.get("x-should-retry"))
    failed_generation = str(error.get("failed_generation") or "") if error.get("code") == "tool_use_failed" else None
    window_match = _CONTEXT_WINDOW.search(message) if kind is FailureKind.OVERFLOW else None
    context_window = int(window_match[1]) if window_match else None
    param = str(error.get("param") or "")
    return RequestFailure(kind, message, status, param, retry_after, failed_generation, context_window)


def _unwrap_error(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    return body if isinstance(body, dict) else {"message": body}


def _extract_message(error: dict[str, Any]) -> str:
    message = error.get("message") or error.get("msg") or error.get("detail") or error.get("code") or "no error message"
    if isinstance(message, dict):
        message = message.get("detail", message)
    if isinstance(message, list):  # Pydantic validation errors, without the input that they echo
        message = "; ".join(
            f"{entry.get('loc')}: {entry.get('msg')}" if isinstance(entry, dict) else str(entry) for entry in message
        )
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):  # OpenRouter's upstream
        return f"{message}: {metadata['raw']}"
    return str(message)


def _classify_kind(status: int | None, text: str, retry_after: float | None, should_retry: str | None) -> FailureKind:
    # DashScope and Gemini use OpenAI's billing error message for their per-minute limits.
    is_throttled = bool(_THROTTLE.search(text)) and status not in (401, 413)
    if status == 402 or _QUOTA.search(text):
        is_transient = is_throttled or retry_after is not None
    elif status == 429 or is_throttled:
        is_transient = True
    elif _OVERFLOW.search(text) or status == 413:
        return FailureKind.OVERFLOW
    elif _FILTER.search(text):
        return FailureKind.FILTERED
    elif status is None:
        is_transient = "invalid_" not in text
    else:
        is_transient = status in (408, 409) or (status >= 500 and status != 501)
    if should_retry in ("true", "false"):
        is_transient = should_retry == "true"
    return FailureKind.TRANSIENT if is_transient else FailureKind.PERMANENT


def _parse_retry_delay(headers: Mapping[str, str], details: str) -> float | None:
    for name, seconds_per_unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * seconds_per_unit)
    if "retry-after" in headers:
        from email.utils import mktime_tz, parsedate_tz

        if date := parsedate_tz(headers["retry-after"]):
            return max(0.0, mktime_tz(date) - time.time())
    delay = _RETRY_DELAY.search(details)
    return float(delay[1]) if delay else None
