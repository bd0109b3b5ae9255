"""`SqlStore`: the `Store` protocol on SQL databases, and the operator's queries."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import bindparam as param

from ..core import event_codec
from ..core.events import Event, Header, Received
from ..core.reply import ApprovalRequest
from ..errors import StoreError, UsageError
from ..support.machine_cache import MachineCache
from . import queries, recordings, rows
from .database import StoreDatabase
from .leases import IS_UNLEASED, Lease, LeaseManager
from .queries import Summary, Unanswered
from .schema import DatabaseTime, dialogues, encode_id, inbox, to_bytes

logger = logging.getLogger("react_engine")

_INCREMENT_ENQUEUED_COUNT = (
    dialogues.update()
    .where(dialogues.c.id == param("dialogue_id"))
    .values(posted=dialogues.c.posted + 1, unfinished=1, updated=DatabaseTime())
)
_ENQUEUE = inbox.insert()


class SqlStore:
    """A thread-safe dialogue store. The constructor does no I/O; the tables are created on first use.

    `lease` is the lease duration in seconds, for which a dead worker blocks its dialogues. `connections` is the pool
    size. `patience` is the retry timeout in seconds for transient database errors.
    """

    def __init__(self, url: str, *, lease: float = 8, connections: int = 8, patience: float = 10) -> None:
        if not (lease > 0 and connections >= 1 and patience >= 0):
            raise UsageError(
                f"lease and connections must be above 0 and patience at least 0: {lease=}, {connections=}, {patience=}"
            )
        self._database = StoreDatabase(url, connections, patience)
        self._lease_manager = LeaseManager(self._database, lease)
        self._unsaved_directories: set[Path] = set()
        self.machine_cache = MachineCache()

    def track_recordings(self, directory: str | os.PathLike[str]) -> None:
        """Makes `delete`, in any process, also delete the recordings in `directory`. An agent calls it for `record`."""
        self._unsaved_directories.add(Path(directory).resolve())

    def _save_recording_directories(self) -> None:
        if directories := self._unsaved_directories.copy():
            try:
                self._database.run_write(partial(recordings.save_directories, directories))
                self._unsaved_directories -= directories
            except StoreError as error:
                logger.error("The record directory could not be stored, so other processes cannot find it: %s", error)

    # The `Store` protocol: see core/storage.py.

    def claim(self, header: Header, known: int) -> Lease | None:
        lease = self._lease_manager.acquire_lease(header, known)
        self._save_recording_directories()
        return lease

    def post(self, header: Header, message: Received) -> None:
        self._database.run_write(partial(_enqueue_message, header, to_bytes(f"{event_codec.encode_event(message)}\n")))

    def read(self, header: Header) -> tuple[Header, Sequence[Event]] | None:
        return self._database.run_read(
            lambda connection: (
                rows.read_full_log(connection, row)
                if (row := rows.find_dialogue(connection, header, accepts_copy=True))
                else None
            )
        )

    def read_suffix(self, header: Header, cached_header: Header, known: int) -> Sequence[Event] | None:
        """Return the events after the first `known`, or None if the stored log is not that of `cached_header`.

        `header` is the caller's own, and is checked as in `read`.
        """

        def read_rows(connection: sa.Connection) -> Sequence[Event] | None:
            row = rows.find_dialogue(connection, header, accepts_copy=True)
            return rows.read_log_suffix(connection, row, cached_header, known) if row else None

        return self._database.run_read(read_rows)

    # Operator queries.

    def dialogues(
        self,
        *,
        context: Mapping[str, Any] | None = None,
        older_than: timedelta | None = None,
        unfinished: bool = False,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = 100,
    ) -> list[Summary]:
        """Return the dialogues that match all filters, newest first. Age is measured from the last activity."""
        if limit is not None and limit < 0:
            raise UsageError("limit must be 0 or more, or None for all")
        query = queries.build_dialogue_query(None, context, older_than, unfinished)
        query = queries.filter_by_time(query, since, until)
        return self._database.run_read(partial(queries.list_summaries, query, limit))

    def unanswered(self, *, older_than: timedelta | None = None) -> list[Unanswered]:
        """Return the messages that have an id and no reply, in dialogues that have no active lease."""
        query = queries.build_dialogue_query(older_than=older_than, unfinished=True).where(IS_UNLEASED)
        dialogue_rows = self._database.run_read(lambda connection: connection.execute(query).all())
        return [
            message
            for row in dialogue_rows
            for message in self._database.run_read(partial(queries.list_unanswered, row))
        ]

    def approval_requests(self, *, context: Mapping[str, Any] | None = None) -> list[ApprovalRequest]:
        """Return the calls that await approval, oldest first."""
        query = queries.build_dialogue_query(context=context)
        return self._database.run_read(partial(queries.list_approval_requests, query))

    def export(self, id: str) -> str:
        """Return the dialogue's log in the format of `Dialogue.dumps`."""
        text = self._database.run_read(
            lambda connection: (
                rows.read_log_text(connection, row.number) if (row := rows.find_by_id(connection, str(id))) else ""
            )
        )
        if not text:
            raise UsageError(f"there is no dialogue {id!r} in the store")
        return text

    def delete(
        self, id: str | None = None, *, context: Mapping[str, Any] | None = None, older_than: timedelta | None = None
    ) -> int:
        """Permanently delete the dialogues that match all filters, with their recordings, and return their count."""
        if id is None and not context and older_than is None:
            raise UsageError("delete requires at least one filter: id, context or older_than")
        query = queries.build_dialogue_query(id, context, older_than, includes_former_context=True)
        deleted_count = 0
        directories = self._unsaved_directories.copy() | self._database.run_read(recordings.load_directories)
        while batch_count := self._database.run_write(partial(queries.delete_batch, query, directories)):
            deleted_count += batch_count
        if deleted_count:
            self.machine_cache.clear_entries()
            self._database.truncate_wal()
        return deleted_count

    def close(self) -> None:
        """Close idle connections. Later calls open new ones."""
        self._database.close()


def _enqueue_message(header: Header, text: bytes, connection: sa.Connection) -> None:
    """A retry may enqueue the message twice; `DialoguePersistence` logs it once."""
    parameters = {"dialogue_id": encode_id(header.id)}
    if not connection.execute(_INCREMENT_ENQUEUED_COUNT, parameters).rowcount:
        rows.create_dialogue(connection, header)
        connection.execute(_INCREMENT_ENQUEUED_COUNT, parameters)
    if row := rows.find_dialogue(connection, header):  # a context mismatch raises and rolls back the increment
        connection.execute(_ENQUEUE, {"dialogue": row.number, "place": row.posted, "text": text})
