"""A first-in, first-out lock on one dialogue, shared by threads and asyncio tasks."""

from __future__ import annotations

import asyncio
import threading
from concurrent.futures import Future
from contextlib import suppress

from ..errors import UsageError
from .effects import Effect

STREAM_CLOSE_TIMEOUT = 5.0  # seconds for an event loop to close an abandoned stream

_queue_lock = threading.RLock()  # the garbage collector may close a stream, and so release a waiter, at any time


class LockWaiter(Effect):
    """The effect of waiting for the lock."""

    __slots__ = ("acquired_future", "lock", "reader_task", "thread_id")

    def __init__(self, lock: DialogueLock) -> None:
        self.lock = lock
        self.thread_id = threading.get_ident()
        self.acquired_future: Future[None] | None = None
        self.reader_task: asyncio.Task[object] | None = None  # of an async stream

    def run_sync(self) -> None:
        if any(waiter.thread_id == self.thread_id and waiter is not self for waiter in list(self.lock.waiters)):
            raise UsageError("this thread is already in a turn of this dialogue: finish or close its stream first")
        if self.acquired_future:
            self.acquired_future.result()

    async def run_async(self) -> None:
        if not self.acquired_future:
            return
        task = asyncio.current_task()
        is_reentrant = any(waiter.reader_task is task and waiter is not self for waiter in list(self.lock.waiters))
        done_futures, _ = await asyncio.wait(
            [asyncio.wrap_future(self.acquired_future)], timeout=STREAM_CLOSE_TIMEOUT if is_reentrant else None
        )
        if not done_futures:
            raise UsageError("this task is already in a turn of this dialogue: finish or close its stream first")


class DialogueLock:
    __slots__ = ("waiters",)

    def __init__(self) -> None:
        self.waiters: list[LockWaiter] = []

    def enqueue_waiter(self, is_streaming: bool) -> LockWaiter:
        """The lock is acquired immediately unless the returned waiter has an `acquired_future`."""
        waiter = LockWaiter(self)
        if is_streaming:
            with suppress(RuntimeError):  # no event loop
                waiter.reader_task = asyncio.current_task()
        with _queue_lock:
            if self.waiters:
                waiter.acquired_future = Future()
            self.waiters.append(waiter)
        return waiter

    def release_waiter(self, waiter: LockWaiter) -> None:
        with _queue_lock:
            was_holder = self.waiters[0] is waiter
            self.waiters.remove(waiter)
            next_future = self.waiters[0].acquired_future if was_holder and self.waiters else None
        if next_future:
            next_future.set_result(None)
