"""Suppresses library logs of the engine's requests, whose URLs may contain secrets. The host's are unaffected."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LOGGERS = ("httpx2", "httpcore2.http11", "httpcore2.http2", "mcp.client.streamable_http")
_is_suppressed = ContextVar("is_suppressed", default=False)


@contextmanager
def suppress_library_logs() -> Iterator[None]:
    """Applies to the current thread or task, and to the tasks that it starts."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_should_log)  # idempotent
    token = _is_suppressed.set(True)
    try:
        yield
    finally:
        _is_suppressed.reset(token)


def _should_log(_: logging.LogRecord) -> bool:
    return not _is_suppressed.get()
