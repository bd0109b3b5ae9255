"""Captures the cause of a handler failure for the reports. The runtime only logs it, with secrets masked."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LOGGER_NAMES = ("react_engine", "react_engine.handlers.sql.handler")  # a filter does not apply to child loggers
_error_callback: ContextVar[Callable[[str], object] | None] = ContextVar("error_callback", default=None)


@contextmanager
def capture_handler_errors(callback: Callable[[str], object]) -> Iterator[None]:
    """Pass `callback` the first and last line of each error that is logged in the current context."""
    for name in _LOGGER_NAMES:
        logging.getLogger(name).addFilter(_forward_error)  # idempotent
    token = _error_callback.set(callback)
    try:
        yield
    finally:
        _error_callback.reset(token)


def _forward_error(record: logging.LogRecord) -> bool:
    callback = _error_callback.get()
    if callback and record.levelno >= logging.ERROR:
        first_line, *other_lines = record.getMessage().strip().split("\n")
        callback(": ".join([first_line, *other_lines[-1:]]))
    return True
