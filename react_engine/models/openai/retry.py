"""The request flow of a model call: discovery, then attempts with exponential backoff until the deadline."""

from __future__ import annotations

import logging
import random
from collections.abc import Mapping
from time import monotonic
from typing import Any

from ...core.completion import Completion, Message
from ...core.prompt_builder.compaction import estimate_tokens
from ...errors import BrokenStreamError, ContextOverflowError, ModelError
from .discovery import discover_capabilities, needs_discovery
from .effects import RequestFlow, Sleep
from .endpoint import EndpointState
from .error_classifier import FailureKind, RequestFailure
from .model_call import ModelCall

logger = logging.getLogger(__name__)

DEFAULT_DEADLINE_SECONDS = 600.0  # for a call without the `timeout` option
INITIAL_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 8.0
ESTIMATE_TOLERANCE = 1.1  # a token estimate is usually above the real count


def run_model_call(
    endpoint: EndpointState, messages: list[Message], options: Mapping[str, Any], stream: bool
) -> RequestFlow[Completion]:
    timeout = options.get("timeout")
    deadline = monotonic() + (DEFAULT_DEADLINE_SECONDS if timeout is None else timeout)
    call = ModelCall(endpoint, messages, options, stream, deadline)
    constraint = options.get("constraint")
    has_grammar = bool(constraint and constraint.grammar)
    initial_window = endpoint.context_window
    try:
        while True:
            if needs_discovery(endpoint, has_grammar):
                yield from discover_capabilities(endpoint, has_grammar, deadline)
            if endpoint.truncates_silently and (endpoint.reported_window or initial_window is None):
                _validate_request_size(endpoint, messages)
            outcome = yield from call.request_completion()
            if isinstance(outcome, Completion):
                return outcome
            yield from _wait_for_retry(call, outcome)
    finally:
        # A failed discovery counts only if the server was up, which a successful call proves.
        if call.has_succeeded and needs_discovery(endpoint, has_grammar):
            endpoint.failed_discovery_count += 1


def _validate_request_size(endpoint: EndpointState, messages: list[Message]) -> None:
    """Raise the overflow error that a silently truncating server would not send.

    An assumed context window is enforced only on the call that discovers it, so an explicit `window` can exceed it.
    """
    context_window = endpoint.context_window
    token_count = sum(estimate_tokens(message["content"]) for message in messages)
    if context_window and token_count > context_window * ESTIMATE_TOLERANCE:
        raise ContextOverflowError(
            f"{endpoint.name}: the request has about {token_count:,} tokens, and the server would truncate it to its "
            f"context window of {context_window:,}; raise that on the server (for Ollama, OLLAMA_CONTEXT_LENGTH)"
        )


def _wait_for_retry(call: ModelCall, failure: RequestFailure) -> RequestFlow[None]:
    """Sleep for the backoff delay, or raise if `call` cannot be retried."""
    description = call.endpoint.describe_failure(failure)
    if failure.kind is FailureKind.OVERFLOW:
        call.endpoint.reported_window = failure.context_window or call.endpoint.reported_window
        raise ContextOverflowError(description)
    delay = failure.retry_after
    if delay is None:
        delay = min(INITIAL_BACKOFF_SECONDS * call.backoff_factor, MAX_BACKOFF_SECONDS) * random.uniform(0.75, 1)
    call.failure_count += 1
    is_exhausted = call.failure_count > call.endpoint.retries or monotonic() + delay >= call.deadline
    if failure.kind is not FailureKind.TRANSIENT or is_exhausted:
        raise ModelError(description)
    logger.info("retrying in %.1f s: %s", delay, description)
    yield Sleep(delay)
    if call.emitted_chunk_count:
        raise BrokenStreamError(description)
