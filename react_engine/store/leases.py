"""Leases on dialogues. A lease is stored in the dialogue's row, so no connection is held during a model call.

One thread renews all leases of a process. If the process dies, they expire and another worker can acquire them. Each
commit is conditional on the holder and the log length, so a replaced holder cannot append events.
"""

from __future__ import annotations

import logging
import os
import threading
import time
import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy import bindparam as param

from ..core import event_codec
from ..core.events import ContextChanged, Event, Header, Received
from ..errors import StoreError
from ..support.forks import call_in_child
from . import label_index, rows
from .database import StoreDatabase
from .schema import DatabaseTime, dialogues, encode_id, inbox, lines

logger = logging.getLogger("react_engine")

_RENEWAL_BATCH_SIZE = 400

_columns = dialogues.c
_lease_expiry = DatabaseTime() + param("lease_seconds", type_=sa.Double)
IS_UNLEASED = sa.or_(_columns.holder.is_(None), _columns.held_until < DatabaseTime())
_is_acquirable = sa.or_(IS_UNLEASED, _columns.holder == param("holder_id"))
_ACQUIRE = (
    dialogues.update()
    .where(_columns.id == param("dialogue_id"), _is_acquirable)
    .values(holder=param("holder_id"), held_until=_lease_expiry)
)
_update_leased_row = dialogues.update().where(
    _columns.number == param("dialogue_number"), _columns.holder == param("holder_id")
)
_RELEASE = _update_leased_row.values(holder=None)
_EXTEND = _update_leased_row.where(_columns.length == param("expected_length")).values(
    length=param("new_length"),
    taken=param("dequeued_count"),
    unfinished=sa.case(
        (_columns.posted > param("dequeued_count"), 1), else_=param("has_pending_reply", type_=sa.SmallInteger)
    ),
    updated=DatabaseTime(),
    holder=param("next_holder_id"),
    held_until=_lease_expiry,
)
_DEQUEUE = inbox.delete().where(inbox.c.dialogue == param("dialogue_number"), inbox.c.place <= param("dequeued_count"))
_SELECT_WRITER = (
    sa.select(lines.c.writer)
    .where(lines.c.dialogue == param("dialogue_number"), lines.c.line == param("expected_length"))
    .limit(1)
)
_RENEW = (
    dialogues.update()
    .where(_columns.number.in_(param("numbers", expanding=True)), _columns.holder.in_(param("holders", expanding=True)))
    .values(held_until=_lease_expiry)
)


class Lease:
    def __init__(self, manager: LeaseManager, header: Header) -> None:
        self._manager = manager
        self.holder = os.urandom(16)
        self.header = header
        self.start = 0
        self.events: Sequence[Event] = ()
        self.posted: Sequence[Received] = ()
        self.dialogue_number = 0
        self._log_length = 1
        self._enqueued_count = 0
        self._has_queued_messages = False

    def try_acquire(self, header: Header, known_event_count: int, connection: sa.Connection) -> bool:
        lease_seconds = self._manager.lease_seconds
        parameters = {
            "dialogue_id": encode_id(header.id),
            "holder_id": self.holder,
            "lease_seconds": lease_seconds,
        }
        connection.execute(_ACQUIRE, parameters)
        row = rows.find_dialogue(connection, header, accepts_copy=True)  # an error rolls back the acquisition
        if row is None:
            self.header = header
            self.start = 0
            self.events = ()
            self.posted = ()
            self.dialogue_number = rows.create_dialogue(connection, header, self.holder, lease_seconds)
            self._log_length = 1
            self._enqueued_count = 0
            self._has_queued_messages = False
            return True
        if row.holder != self.holder:
            return False
        self.dialogue_number = row.number
        self._log_length = row.length
        self._enqueued_count = row.posted
        self.header, self.start, self.events = _read_missing_events(connection, row, header, known_event_count)
        self.posted = rows.read_queued_messages(connection, row)
        self._has_queued_messages = bool(self.posted)
        return True

    def commit(self, events: Sequence[Event], *, unfinished: bool = False, release: bool = False) -> None:
        if not events and not self._has_queued_messages:
            if release:
                self.release()
            return
        try:
            self._manager.database.run_write(partial(self._append_events, events, unfinished, release))
        finally:
            if release:
                self._manager.stop_renewing(self)
        self._log_length = self._log_length + len(events)
        self._has_queued_messages = False

    def release(self) -> None:
        self._manager.stop_renewing(self)
        self._manager.database.run_write(
            lambda connection: connection.execute(
                _RELEASE, {"dialogue_number": self.dialogue_number, "holder_id": self.holder}
            )
        )

    def _append_events(
        self, events: Sequence[Event], unfinished: bool, release: bool, connection: sa.Connection
    ) -> None:
        texts = list(map(event_codec.encode_event, events))
        values = {
            "dialogue_number": self.dialogue_number,
            "holder_id": self.holder,
            "expected_length": self._log_length,
            "new_length": self._log_length + len(texts),
            "dequeued_count": self._enqueued_count,
            "has_pending_reply": int(unfinished),
            "next_holder_id": None if release else self.holder,
            "lease_seconds": self._manager.lease_seconds,
        }
        if connection.execute(_EXTEND, values).rowcount:
            rows.append_lines(connection, self.dialogue_number, self._log_length, self.holder, texts)
            if self._has_queued_messages:
                connection.execute(_DEQUEUE, values)
            if label_index.affects_labels(events):
                label_index.rebuild_labels(connection, self.header.id)
            if any(isinstance(event, ContextChanged) and event.is_new_customer for event in events):
                _discard_queued_messages(connection, self.dialogue_number, unfinished)
        # if equal, an earlier attempt committed
        elif texts and connection.scalar(_SELECT_WRITER, values) != self.holder:
            raise StoreError(f"dialogue {self.header.id!r} was deleted, or taken over by another worker, in mid-turn")


def _discard_queued_messages(connection: sa.Connection, dialogue_number: int, unfinished: bool) -> None:
    """A message that was queued during a change of customer belongs to the previous customer."""
    connection.execute(inbox.delete().where(inbox.c.dialogue == dialogue_number))
    update = dialogues.update().where(_columns.number == dialogue_number)
    connection.execute(update.values(taken=_columns.posted, unfinished=int(unfinished)))


def _read_missing_events(
    connection: sa.Connection, row: sa.Row[Any], header: Header, known_event_count: int
) -> tuple[Header, int, Sequence[Event]]:
    """Return the header, start index and events that the caller lacks: a suffix if possible, else the whole log."""
    if (suffix := rows.read_log_suffix(connection, row, header, known_event_count)) is not None:
        return header, known_event_count, suffix
    if (log := rows.read_full_log(connection, row)) is None:
        raise StoreError(f"stored dialogue {header.id!r} is damaged: its log is missing")
    return log[0], 0, log[1]


class LeaseManager:
    """Renews the leases of this process. A lease that is garbage-collected is no longer renewed, and expires."""

    def __init__(self, database: StoreDatabase, lease_seconds: float) -> None:
        self.database = database
        self.lease_seconds = lease_seconds
        self._reset_state()
        call_in_child(self, LeaseManager._reset_state)  # the leases and the renewal thread stay with the parent

    def _reset_state(self) -> None:
        self._lock = threading.Lock()
        self._is_renewing = False
        self._active_leases: weakref.WeakSet[Lease] = weakref.WeakSet()

    def acquire_lease(self, header: Header, known_event_count: int) -> Lease | None:
        lease = Lease(self, header)
        if not self.database.run_write(partial(lease.try_acquire, header, known_event_count)):
            return None
        with self._lock:
            self._active_leases.add(lease)
            if not self._is_renewing:
                threading.Thread(target=self._run_renewal_loop, name="react-engine-leases", daemon=True).start()
                self._is_renewing = True
        return lease

    def stop_renewing(self, lease: Lease) -> None:
        with self._lock:
            self._active_leases.discard(lease)

    def _run_renewal_loop(self) -> None:
        while True:
            time.sleep(self.lease_seconds / 4)
            with self._lock:
                lease_keys = sorted((lease.dialogue_number, lease.holder) for lease in self._active_leases)
                if not lease_keys:
                    self._is_renewing = False
                    return
            try:
                self.database.run_write(partial(self._renew_leases, lease_keys))
            except StoreError as error:
                logger.warning("Leases on %d dialogues could not be renewed: %s", len(lease_keys), error)

    def _renew_leases(self, lease_keys: list[tuple[int, bytes]], connection: sa.Connection) -> None:
        for start in range(0, len(lease_keys), _RENEWAL_BATCH_SIZE):
            numbers, holders = zip(*lease_keys[start : start + _RENEWAL_BATCH_SIZE], strict=True)
            connection.execute(_RENEW, {"numbers": numbers, "holders": holders, "lease_seconds": self.lease_seconds})
