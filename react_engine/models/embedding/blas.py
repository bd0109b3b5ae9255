"""Limits NumPy's BLAS to one thread while an encoder runs.

BLAS threads spin while they wait. On an encoder's small matrices and a busy machine, that multiplies the CPU time.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

from ...support.forks import ProcessLocal


class _SharedLimit:
    """The limit applies to the whole process, so the first concurrent caller sets it and the last one restores it."""

    def __init__(self) -> None:
        self.controller = ThreadpoolController()
        self.lock = threading.Lock()
        self.caller_count = 0
        self.exit_stack = ExitStack()


_shared_limit = ProcessLocal(_SharedLimit)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    limit = _shared_limit.get()
    with limit.lock:
        if not limit.caller_count:
            limit.exit_stack.enter_context(limit.controller.limit(limits=1, user_api="blas"))
        limit.caller_count += 1
    try:
        yield
    finally:
        with limit.lock:
            limit.caller_count -= 1
            if not limit.caller_count:
                limit.exit_stack.close()
