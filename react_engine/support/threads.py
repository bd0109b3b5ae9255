"""Background execution: one shared event loop, and worker threads for synchronous functions.

All threads are daemons and their number is not capped, which is why this is no `ThreadPoolExecutor`: a handler that
hangs must neither keep the process alive nor starve the next one.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from .forks import ProcessLocal

T = TypeVar("T")

_IDLE_TIMEOUT_SECONDS = 60


def _start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="react-engine-loop", daemon=True).start()
    return loop


_loop = ProcessLocal(_start_loop)
_idle_worker_queues: ProcessLocal[list[SimpleQueue[ThreadJob[Any]]]] = ProcessLocal(list)


def submit_awaitable(awaitable: Awaitable[T]) -> Future[T]:
    """Run `awaitable` for a synchronous caller. The loop is persistent, so async clients keep their connections."""

    async def await_result() -> T:
        return await awaitable

    return asyncio.run_coroutine_threadsafe(await_result(), _loop.get())


class ThreadJob(Generic[T]):
    """A synchronous function, started in a worker thread with the caller's context variables."""

    __slots__ = ("_context", "_done_lock", "_error", "_function", "_on_done", "_value")
    _value: T

    def __init__(self, function: Callable[[], T], on_done: Callable[[], object] | None = None) -> None:
        self._function = function
        self._on_done = on_done
        self._context = contextvars.copy_context()
        self._error: BaseException | None = None
        self._done_lock = threading.Lock()
        self._done_lock.acquire()
        try:
            job_queue = _idle_worker_queues.get().pop()
        except IndexError:
            job_queue = SimpleQueue()
            threading.Thread(
                target=ThreadJob._run_worker, args=(job_queue,), name="react-engine-worker", daemon=True
            ).start()
        job_queue.put(self)

    def wait_for_result(self, timeout: float | None = None) -> T:
        if not self._done_lock.acquire(timeout=min(timeout or -1, threading.TIMEOUT_MAX)):
            raise TimeoutError
        if self._error:
            raise self._error
        return self._value

    def _run_function(self, job_queue: SimpleQueue[ThreadJob[Any]]) -> None:
        try:
            self._value = self._context.run(self._function)
        except BaseException as error:
            self._error = error
        _idle_worker_queues.get().append(job_queue)
        self._done_lock.release()
        if self._on_done:
            with contextlib.suppress(RuntimeError):  # the caller's loop has closed
                self._on_done()

    @staticmethod
    def _run_worker(job_queue: SimpleQueue[ThreadJob[Any]]) -> None:
        while True:
            try:
                job_queue.get(timeout=_IDLE_TIMEOUT_SECONDS)._run_function(job_queue)
            except Empty:
                with contextlib.suppress(ValueError):  # a caller has popped this queue and is about to submit a job
                    _idle_worker_queues.get().remove(job_queue)
                    return


async def run_in_thread(function: Callable[[], T]) -> T:
    """Run a synchronous function without blocking the event loop."""
    loop = asyncio.get_running_loop()
    done_event = asyncio.Event()
    job = ThreadJob(function, lambda: loop.call_soon_threadsafe(done_event.set))
    await done_event.wait()
    return job.wait_for_result()
