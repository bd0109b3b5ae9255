"""Identifies the server, reads its context window, and probes which request field makes it apply a grammar.

Servers ignore unknown fields, so HTTP 200 proves nothing. Grammars are sent only to a server that has answered
`PROBE_GRAMMAR` with its literal.
"""

from __future__ import annotations

import logging
from time import monotonic

from ...core.completion import Completion
from . import capabilities
from .capabilities import ServerCapabilities
from .effects import ReadChunk, RequestBody, RequestFlow, SendRequest, Sleep
from .endpoint import EndpointState
from .error_classifier import DEADLINE_FAILURE, FailureKind, RequestFailure
from .model_call import ModelCall
from .response_parser import MAX_BYTES

logger = logging.getLogger(__name__)

METADATA_TIMEOUT = 5.0
PROBE_TIMEOUT = 60.0
LOCK_POLL_INTERVAL = 0.01
MAX_DISCOVERY_FAILURES = 3  # discovery stops after this many successful calls during which it failed

PROBE_REPLY = "kq7 zx"
PROBE_GRAMMAR = f'root ::= "{PROBE_REPLY}"'
PROBE_MESSAGES = [{"role": "user", "content": "1 + 1 ="}]


def needs_discovery(endpoint: EndpointState, has_grammar: bool) -> bool:
    if endpoint.failed_discovery_count >= MAX_DISCOVERY_FAILURES:
        return False
    return endpoint.capabilities is None or (has_grammar and not endpoint.is_probed and endpoint.constrain is not False)


def discover_capabilities(endpoint: EndpointState, has_grammar: bool, call_deadline: float) -> RequestFlow[None]:
    """One call runs the discovery while concurrent calls wait. It may use half of the time until `call_deadline`."""
    now = monotonic()
    deadline = now + min(PROBE_TIMEOUT, (call_deadline - now) / 2)
    lock = endpoint.discovery_lock.get()
    if not lock.acquire(blocking=False):
        while lock.locked() and monotonic() < deadline:
            yield Sleep(LOCK_POLL_INTERVAL)
        return
    try:
        if endpoint.capabilities is None and deadline > now:
            endpoint.capabilities = yield from _identify_server(endpoint, deadline)
        if endpoint.capabilities is not None and needs_discovery(endpoint, has_grammar):
            yield from _probe_grammar_fields(endpoint, endpoint.capabilities, deadline)
    finally:
        lock.release()


def _identify_server(endpoint: EndpointState, deadline: float) -> RequestFlow[ServerCapabilities | None]:
    listing = yield from _fetch_body("/models", deadline)
    if listing is None:
        return None
    server = capabilities.identify_server(listing, endpoint.name)
    endpoint.truncates_silently |= server.truncates_silently
    context_window = server.context_window
    # The native APIs are beside /v1, not below it.
    if context_window is None and server.name == capabilities.LLAMA_CPP.name:
        context_window = capabilities.parse_llama_cpp_window((yield from _fetch_body("/../props", deadline)) or b"")
    elif context_window is None and server.name == capabilities.OLLAMA.name:
        # Ollama chooses the context window when it loads the model, which a one-token request forces.
        outcome = yield from _send_probe(endpoint, {"max_tokens": 1}, deadline)
        body = None if isinstance(outcome, RequestFailure) else (yield from _fetch_body("/../api/ps", deadline))
        if body is None:
            return None
        context_window = capabilities.parse_ollama_window(body, endpoint.name)
    endpoint.reported_window = context_window or endpoint.reported_window
    return server


def _fetch_body(path: str, deadline: float) -> RequestFlow[bytes | None]:
    """Return the body of GET `path`: None after a transient failure, and b"" after a permanent one."""
    deadline = min(deadline, monotonic() + METADATA_TIMEOUT)
    body = bytearray()
    failure = yield SendRequest(path, None, max(0.001, deadline - monotonic()))
    while not failure:
        chunk = (yield ReadChunk(deadline)) if monotonic() < deadline else DEADLINE_FAILURE
        if isinstance(chunk, RequestFailure):
            failure = chunk
        elif chunk and len(body) < MAX_BYTES:
            body += chunk
        else:
            return bytes(body)
    return None if failure.kind is FailureKind.TRANSIENT else b""


def _send_probe(
    endpoint: EndpointState, fields: RequestBody, deadline: float
) -> RequestFlow[Completion | RequestFailure]:
    return ModelCall(endpoint, PROBE_MESSAGES, {"max_tokens": 16}, False, deadline, fields).request_completion()


def _probe_grammar_fields(endpoint: EndpointState, server: ServerCapabilities, deadline: float) -> RequestFlow[None]:
    for field in capabilities.get_fields_to_probe(server, endpoint.constrain):
        outcome = yield from _send_probe(endpoint, capabilities.build_grammar_fields(field, PROBE_GRAMMAR), deadline)
        if isinstance(outcome, RequestFailure) and outcome.kind is FailureKind.TRANSIENT:
            return
        if isinstance(outcome, Completion) and outcome.text.strip() == PROBE_REPLY:
            logger.info("%s applies grammars sent in the field `%s`", endpoint.name, field)
            endpoint.grammar_field = field
            break
    endpoint.is_probed = True
