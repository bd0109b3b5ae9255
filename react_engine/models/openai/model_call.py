"""One attempt at a model call: the request, and its repetitions with compatibility fallbacks.

A request is repeated only while none of its text has been emitted. A fallback is saved only after a request has
succeeded with it, so a wrong fallback costs one request.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from time import monotonic
from typing import Any

from ...core.completion import Completion, Message, Usage
from . import capabilities, compatibility
from .capabilities import ServerCapabilities
from .compatibility import Fallbacks
from .effects import EmitText, ReadChunk, RequestBody, RequestFlow, SendRequest
from .endpoint import EndpointState
from .error_classifier import DEADLINE_FAILURE, FailureKind, RequestFailure
from .response_parser import ResponseParser

logger = logging.getLogger(__name__)

_MAX_DOUBLINGS = 10


@dataclass(slots=True)
class ModelCall:
    endpoint: EndpointState
    messages: list[Message]
    options: Mapping[str, Any]
    stream: bool
    deadline: float  # a `time.monotonic` value
    probe_fields: RequestBody | None = None  # set if this call is a probe
    failure_count: int = 0
    emitted_chunk_count: int = 0
    usage: Usage | None = None  # includes discarded responses
    has_succeeded: bool = False

    @property
    def backoff_factor(self) -> int:
        return 1 << min(self.failure_count, _MAX_DOUBLINGS)

    @property
    def _capabilities(self) -> ServerCapabilities:
        return self.endpoint.capabilities or capabilities.UNKNOWN_SERVER

    def request_completion(self) -> RequestFlow[Completion | RequestFailure]:
        """Repeat the request until no further fallback applies to the response."""
        fallbacks = self.endpoint.fallbacks
        chat_failure = None  # the failure that caused the switch to /completions
        stream = self.stream and not (self.failure_count and self._capabilities.has_unreliable_streams)
        while True:
            fields = self._build_fields(fallbacks)
            path, body = compatibility.build_request(self.messages, fields, self.options, stream, fallbacks)
            response = yield from self._send_request(path, body, fallbacks)
            failure = response.failure
            if failure is None and self.probe_fields and "max_tokens" in self.probe_fields:
                return (yield from self._build_completion(response))  # its truncation is no evidence of reasoning
            if failure is None:
                new_fallbacks = compatibility.select_fallbacks_for_response(response, body, fallbacks)
                is_failed_probe = self.probe_fields and compatibility.DISABLE_GRAMMAR in new_fallbacks
                if not new_fallbacks or self.emitted_chunk_count or is_failed_probe:
                    self._record_success(
                        fallbacks if self.probe_fields or not new_fallbacks else fallbacks | new_fallbacks
                    )
                    return (yield from self._build_completion(response))
            elif failure.kind is FailureKind.FILTERED:
                return Completion("", "content_filter", self.usage)
            elif failure.failed_generation is not None and not self.emitted_chunk_count:
                response.text_chunks = [failure.failed_generation]
                response.finish_reason = "stop"
                return (yield from self._build_completion(response))
            else:
                new_fallbacks = self._select_fallbacks(failure, body, fallbacks)
                if not new_fallbacks:
                    return chat_failure if chat_failure and failure.kind is FailureKind.PERMANENT else failure
                if compatibility.USE_COMPLETIONS_ENDPOINT in new_fallbacks:
                    chat_failure = failure
            fallbacks |= new_fallbacks

    def _select_fallbacks(self, failure: RequestFailure, body: RequestBody, fallbacks: Fallbacks) -> Fallbacks:
        if self.emitted_chunk_count:
            return compatibility.NO_FALLBACKS
        new_fallbacks = compatibility.select_fallbacks_for_failure(failure, body, fallbacks)
        if compatibility.SKIP_GRAMMAR_ONCE in new_fallbacks:
            if self.probe_fields:
                return compatibility.NO_FALLBACKS
            logger.warning("retrying without the grammar: %s", self.endpoint.describe_failure(failure))
        return new_fallbacks

    def _build_fields(self, fallbacks: Fallbacks) -> RequestBody:
        endpoint = self.endpoint
        fields = {"model": endpoint.name, **dict(self._capabilities.extra_fields), **endpoint.extra_body}
        if self.probe_fields:
            return fields | self.probe_fields
        constraint = self.options.get("constraint")
        if constraint and endpoint.constrain is not False:
            return fields | capabilities.build_constraint_fields(constraint, endpoint.grammar_field, fallbacks)
        return fields

    def _send_request(self, path: str, body: RequestBody, fallbacks: Fallbacks) -> RequestFlow[ResponseParser]:
        response = ResponseParser()
        remaining_seconds = self.deadline - monotonic()
        # The timeout doubles after each failure, so that a slow server can finish.
        timeout = min(remaining_seconds, self.endpoint.timeout * self.backoff_factor)
        response.failure = (yield SendRequest(path, body, timeout)) if timeout > 0 else DEADLINE_FAILURE
        while not response.failure:
            chunk = (yield ReadChunk(self.deadline)) if monotonic() < self.deadline else DEADLINE_FAILURE
            if isinstance(chunk, RequestFailure):
                response.failure = None if response.finish_reason else chunk  # only the usage is missing
                break
            response.feed_bytes(chunk)
            if not chunk:
                break
            if self.stream and response.has_content and not response.failure:
                yield from self._emit_new_text(response, fallbacks)
        if response.is_from_ollama:  # behind a gateway, which hides it from discovery
            self.endpoint.truncates_silently = True
        if response.usage:
            self._add_usage(response.usage)
        if not (response.failure or response.finish_reason):
            if response.is_closed and response.text_chunks and not self._capabilities.has_unreliable_streams:
                response.finish_reason = "stop"
            elif not self.emitted_chunk_count:
                response.failure = RequestFailure(FailureKind.TRANSIENT, "the stream ended with no finish_reason")
        return response

    def _emit_new_text(self, response: ResponseParser, fallbacks: Fallbacks) -> RequestFlow[None]:
        if new_chunks := response.text_chunks[self.emitted_chunk_count :]:
            if not self.emitted_chunk_count:
                self._record_success(fallbacks)  # now, because the caller may close the stream early
            self.emitted_chunk_count += len(new_chunks)
            yield EmitText("".join(new_chunks))

    def _add_usage(self, usage: Usage) -> None:
        self.usage = Usage(*map(sum, zip(self.usage, usage, strict=True))) if self.usage else usage

    def _build_completion(self, response: ResponseParser) -> RequestFlow[Completion]:
        text = "".join(response.text_chunks[self.emitted_chunk_count :])
        if self.stream and text:
            yield EmitText(text)
        return Completion("" if self.stream else text, response.finish_reason or "length", self.usage)

    def _record_success(self, fallbacks: Fallbacks) -> None:
        self.has_succeeded = True
        if fallbacks is not self.endpoint.fallbacks:
            self.endpoint.save_fallbacks(fallbacks)
