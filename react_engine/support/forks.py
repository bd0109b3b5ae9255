"""Fork safety: a child process neither uses nor closes the connections, threads, locks and event loops of its parent.

A resource is held in a `ProcessLocal`, which is empty again in the child. SQLite needs more, because it tracks file
locks in process memory: its transactions run in `defer_fork`, and its files are closed before the fork.
"""

from __future__ import annotations

import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

T = TypeVar("T")

DEFER_TIMEOUT = 60  # seconds that a fork waits for each `defer_fork` block

_Hooks = weakref.WeakKeyDictionary[Any, Callable[[Any], object]]
_before_hooks = _Hooks()
_child_hooks = _Hooks()
_fork_lock = threading.RLock()
_block_locks: set[threading.Lock] = set()


class ProcessLocal(Generic[T]):
    """A value that `create` builds on first use in each process.

    `close` is called with it, in that process only, when this object is collected or the interpreter exits.
    """

    def __init__(self, create: Callable[[], T], close: Callable[[T], object] | None = None) -> None:
        self._create = create
        self._close = close
        self._value: T | None = None
        self._finalizer: weakref.finalize[[T], ProcessLocal[T]] | None = None
        self._lock = threading.Lock()
        call_in_child(self, ProcessLocal._reset_in_child)

    def get(self) -> T:
        with self._lock:
            if self._value is None:
                self._value = self._create()
                if self._close:
                    self._finalizer = weakref.finalize(self, self._close, self._value)
            return self._value

    def _reset_in_child(self) -> None:
        if self._finalizer:
            self._finalizer.detach()
        prevent_finalization(self._value)
        self._value = None
        self._lock = threading.Lock()


def call_before_fork(owner: T, hook: Callable[[T], object]) -> None:
    """Calls `hook(owner)` before each fork, once no `defer_fork` block is running. `owner` is weakly referenced."""
    _before_hooks[owner] = hook


def call_in_child(owner: T, hook: Callable[[T], object]) -> None:
    """Calls `hook(owner)` in the child after each fork. `owner` is weakly referenced."""
    _child_hooks[owner] = hook


def prevent_finalization(inherited: object) -> None:
    """Leaks a reference, which unlike a global also outlasts interpreter shutdown.

    A destructor in the child could end the parent's session, or remove its sockets from the epoll set that both share.
    """
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


@contextmanager
def defer_fork() -> Iterator[None]:
    """A fork in another thread waits until this block has ended. Blocks run concurrently, and must not be nested."""
    lock = threading.Lock()
    with lock:
        try:
            with _fork_lock:
                _block_locks.add(lock)
            yield
        finally:
            _block_locks.discard(lock)


def _run_hooks(hooks: _Hooks) -> None:
    for reference in hooks.keyrefs():  # a snapshot: other threads may register hooks meanwhile
        if (owner := reference()) is not None:
            hooks[owner](owner)


def _prepare_fork() -> None:
    _fork_lock.acquire()
    for lock in _block_locks.copy():
        lock.acquire(timeout=DEFER_TIMEOUT)
    _run_hooks(_before_hooks)


def _initialize_child() -> None:
    _block_locks.clear()
    _fork_lock.release()
    _run_hooks(_child_hooks)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_prepare_fork, after_in_parent=_fork_lock.release, after_in_child=_initialize_child)
