"""Builds request bodies, and selects the compatibility fallbacks that adapt them to one endpoint.

Fallbacks are selected from error responses and from empty or truncated completions, never from the model name. Each is
tried at most once in a call, so selection terminates. A fallback's value is its description in the log.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...core.completion import Message
from .effects import RequestBody
from .error_classifier import FailureKind, RequestFailure
from .response_parser import ResponseParser

Fallbacks = frozenset[str]
NO_FALLBACKS: Fallbacks = frozenset()

USE_COMPLETIONS_ENDPOINT = "use /completions"
FORCE_STREAM = "always stream"
DISABLE_THINKING = "send enable_thinking=false"
MERGE_SYSTEM_MESSAGE = "merge the system message into the first user message"
RESERVE_REASONING_TOKENS = "raise max_tokens for reasoning"
USE_JSON_OBJECT = "request json_object"
DISABLE_GRAMMAR = "send no grammar"
SKIP_GRAMMAR_ONCE = "send this request without its grammar"  # never saved

REASONING_TOKENS = 8192
MAX_STOPS = 4  # the lowest limit among the servers
GRAMMAR_FIELDS = ("grammar", "structured_outputs", "ebnf")
_TOKEN_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_REQUIRED_FIELDS = ("model", "messages", "prompt")

_REJECTION_PATTERN = re.compile(
    r"support|invalid|unknown|unrecogni[sz]ed|not (allowed|permitted)|must|should|不支持", re.I
)
_STREAM_ONLY = re.compile(
    r"only supports? stream|stream\W{0,2} (must|should) be (set to )?\W?true|enable the stream", re.I
)
_SYSTEM_ROLE = re.compile(
    r"(system|developer)\W{0,2} (role|message|prompt|instruction)|role.{0,60}\bsystem\b|roles must alternate"
    r"|only user and assistant roles",
    re.I,
)
_NOT_CHAT = re.compile(r"not a chat model|v1/completions|chat.template is no longer|chatCompletion operation", re.I)
_NO_MODEL = re.compile(r"\b(model|deployment)\b.{0,200}(not found|not exist)", re.I)


def omit_field(field: str) -> str:
    return f"omit {field}"


def build_request(
    messages: list[Message], fields: Mapping[str, Any], options: Mapping[str, Any], stream: bool, fallbacks: Fallbacks
) -> tuple[str, RequestBody]:
    """Return the request's path and body. `fields` override `options`."""
    body: RequestBody = {"messages": messages}
    if (temperature := options.get("temperature")) is not None:
        body["temperature"] = temperature
    if (max_tokens := options.get("max_tokens")) is not None and "max_completion_tokens" not in fields:
        body["max_tokens"] = max_tokens + REASONING_TOKENS if RESERVE_REASONING_TOKENS in fallbacks else max_tokens
    if stop := options.get("stop"):
        body["stop"] = [stop] if isinstance(stop, str) else list(stop)[:MAX_STOPS]
    if FORCE_STREAM in fallbacks or (stream and omit_field("stream") not in fallbacks):
        body["stream"] = True
        body["stream_options"] = {"include_usage": True}
    body.update(fields)
    path = "/completions" if USE_COMPLETIONS_ENDPOINT in fallbacks else "/chat/completions"
    return path, _apply_fallbacks(body, fallbacks)


def _apply_fallbacks(body: RequestBody, fallbacks: Fallbacks) -> RequestBody:
    if not fallbacks:
        return body
    if USE_COMPLETIONS_ENDPOINT in fallbacks:
        messages = [*body.pop("messages"), {"role": "assistant", "content": ""}]
        body["prompt"] = "\n\n".join(
            f"{message['role'].title()}: {message['content']}" for message in messages
        ).rstrip()
        body["stop"] = ["\nUser:", *body.get("stop", ())][:MAX_STOPS]
        body.setdefault("max_tokens", 1024)  # the default of /completions is 16
    elif MERGE_SYSTEM_MESSAGE in fallbacks:
        body["messages"] = merge_system_message(body["messages"])
    if DISABLE_THINKING in fallbacks:
        body["enable_thinking"] = False
    # `max_tokens` is tried first: a server that requires the new name rejects it, but Ollama ignores the new name.
    if omit_field("max_tokens") in fallbacks and "max_tokens" in body:
        body["max_completion_tokens"] = body["max_tokens"]
    return {field: value for field, value in body.items() if omit_field(field) not in fallbacks}


def merge_system_message(messages: list[Message]) -> list[Message]:
    if not messages or messages[0]["role"] != "system":
        return messages
    merged_count = 2 if messages[1:] and messages[1]["role"] == "user" else 1
    content = "\n\n".join(message["content"] for message in messages[:merged_count])
    return [{"role": "user", "content": content}, *messages[merged_count:]]


def select_fallbacks_for_failure(failure: RequestFailure, body: RequestBody, fallbacks: Fallbacks) -> Fallbacks:
    """Return the fallbacks to add after `failure`, or none if no change to the request would help."""
    if failure.kind is FailureKind.OVERFLOW:
        # The tokens reserved for reasoning may be what exceeds the context window.
        if RESERVE_REASONING_TOKENS in fallbacks and body.keys() & _TOKEN_LIMIT_FIELDS:
            return frozenset(map(omit_field, _TOKEN_LIMIT_FIELDS)) - fallbacks
        return NO_FALLBACKS
    candidates = _list_candidate_fallbacks(failure, body) if _is_rejection(failure) else []
    # vLLM answers a grammar that it cannot compile with a bare HTTP 500, or with an error event in a stream.
    if body.keys() & GRAMMAR_FIELDS and (failure.status == 500 or "grammar" in failure.message.lower()):
        candidates.append(SKIP_GRAMMAR_ONCE)
    return _select_first_unused(candidates, fallbacks)


def _is_rejection(failure: RequestFailure) -> bool:
    if failure.kind is FailureKind.PERMANENT and failure.status in (400, 404, 405, 422, 501, None):
        return True
    # llama.cpp's servers and some gateways answer an invalid request with HTTP 500.
    return failure.status in (500, None) and bool(
        _REJECTION_PATTERN.search(failure.message) or _SYSTEM_ROLE.search(failure.message)
    )


def _select_first_unused(candidates: list[str], fallbacks: Fallbacks) -> Fallbacks:
    return frozenset([candidate for candidate in candidates if candidate not in fallbacks][:1])


def _list_candidate_fallbacks(failure: RequestFailure, body: RequestBody) -> list[str]:
    """Return the fallbacks that may fix `failure`, most likely first."""
    message = f"{failure.param} {failure.message}"
    candidates = []
    is_route_missing = failure.status in (404, 405, 501) and not _NO_MODEL.search(message)
    if "enable_thinking" in message and "enable_thinking" not in body:
        candidates.append(DISABLE_THINKING)
    # If the user has set `enable_thinking`, DashScope requires streaming.
    if not body.get("stream") and (
        _STREAM_ONLY.search(message) or (body.get("enable_thinking") and "stream" in message)
    ):
        candidates.append(FORCE_STREAM)
    if _SYSTEM_ROLE.search(message) and any(entry["role"] == "system" for entry in body.get("messages", ())):
        candidates.append(MERGE_SYSTEM_MESSAGE)
    named_fields = [
        word for word in re.findall(r"\w+", message.lower()) if word in body and word not in _REQUIRED_FIELDS
    ]
    # An error that names no field is attributed to the fields that the fewest servers support.
    uncommon_fields = [field for field in (*GRAMMAR_FIELDS, "response_format", "stream_options") if field in body]
    candidates += [_get_field_fallback(field, body) for field in named_fields]
    if is_route_missing or _NOT_CHAT.search(message):
        candidates.append(USE_COMPLETIONS_ENDPOINT)
    if failure.status in (400, 422):
        candidates += [_get_field_fallback(field, body) for field in uncommon_fields]
    return candidates


def _get_field_fallback(field: str, body: RequestBody) -> str:
    if field in GRAMMAR_FIELDS:
        return SKIP_GRAMMAR_ONCE
    if field == "response_format" and "json_schema" in (body[field] or ()):
        return USE_JSON_OBJECT
    return omit_field(field)


def select_fallbacks_for_response(response: ResponseParser, body: RequestBody, fallbacks: Fallbacks) -> Fallbacks:
    """Return the fallbacks to add after a response whose content was displaced by reasoning."""
    if response.finish_reason == "length":
        # Gemini does not report its reasoning, so empty content is the only evidence.
        if (response.has_reasoning or not response.has_content) and body.keys() & _TOKEN_LIMIT_FIELDS:
            return _select_first_unused([RESERVE_REASONING_TOKENS], fallbacks)
        return NO_FALLBACKS
    if response.has_content or not response.has_reasoning or response.finish_reason == "content_filter":
        return NO_FALLBACKS
    # llama.cpp applies the grammar to the reasoning, and vLLM matches stop sequences in it.
    fallbacks_by_field = {"grammar": DISABLE_GRAMMAR, "stop": omit_field("stop")}
    return _select_first_unused(
        [fallback for field, fallback in fallbacks_by_field.items() if field in body], fallbacks
    )
