"""The interface of a dialogue store. Every method may block, and raises `StoreError` if the database fails."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from .events import Event, Header, Received


class Claim(Protocol):
    """A lease: one worker's exclusive right to append to a dialogue, until it is released or expires."""

    header: Header  # the stored one, which is the caller's own if the dialogue is new
    start: int  # where `events` begin in the log: the caller's `known`, or 0 if its copy is not this log's beginning
    events: Sequence[Event]
    posted: Sequence[Received]  # oldest first; the holder logs them, and its first commit takes them off the queue

    def commit(self, events: Sequence[Event], *, unfinished: bool = False, release: bool = False) -> None:
        """Append `events` durably and atomically. This fails if another worker has acquired the lease.

        `unfinished` means that a reply is still pending. `release` releases the lease in the same transaction.
        """

    def release(self) -> None:
        """Release the lease without changing the log or the queue. If this fails, the lease expires."""


class Store(Protocol):
    """`claim` and `post` create a new dialogue, but never restore a deleted one.

    All methods raise `UsageError` if the stored dialogue has another context or agent.
    """

    def claim(self, header: Header, known: int) -> Claim | None:
        """Acquire the lease, or return None if it is held. The caller already has the first `known` events."""

    def post(self, header: Header, message: Received) -> None:
        """Queue `message` durably, at least once, without waiting for the lease."""

    def read(self, header: Header) -> tuple[Header, Sequence[Event]] | None:
        """Return the stored header and committed events without a lease, or None if the dialogue does not exist."""
