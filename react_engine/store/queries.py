"""Lists and deletes dialogues. Every filter is backed by an index."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ..core import event_codec
from ..core.dialogue_state import DialogueState
from ..core.events import Received
from ..core.reply import ApprovalRequest
from ..errors import StoreError, UsageError
from . import rows
from .recordings import delete_recordings
from .schema import (
    APPROVAL_LABEL,
    CHANGED_CONTEXT_OWNER,
    DatabaseTime,
    compute_former_label,
    compute_label_digest,
    deleted,
    dialogues,
    encode_id,
    inbox,
    labels,
    lines,
    to_text,
)

logger = logging.getLogger("react_engine")

BATCH_SIZE = 400  # dialogues per statement

DialogueQuery = sa.Select[Any]


@dataclass(frozen=True)
class Summary:
    id: str
    agent: str
    context: Mapping[str, Any]
    events: int
    unfinished: bool  # a reply is pending: a turn is running or was interrupted, or a message is queued
    created: datetime
    updated: datetime


@dataclass(frozen=True)
class Unanswered:
    """A message that was acknowledged and has no reply yet."""

    dialogue: str
    agent: str
    context: Mapping[str, Any]
    text: str
    message_id: str


def build_dialogue_query(
    id: str | None = None,
    context: Mapping[str, Any] | None = None,
    older_than: timedelta | None = None,
    unfinished: bool = False,
    includes_former_context: bool = False,
) -> DialogueQuery:
    """Select the dialogues that match all of the given filters."""
    query = sa.select(dialogues)
    if id is not None:
        query = query.where(dialogues.c.id == encode_id(str(id)))
    for pair in (context or {}).items():
        former_labels = [compute_former_label(*pair)] if includes_former_context else []
        query = query.where(_has_any_label(compute_label_digest(*pair), *former_labels))
    if older_than is not None:
        if not isinstance(older_than, timedelta) or older_than < timedelta(0):
            raise UsageError("older_than must be a timedelta that is not negative")
        query = query.where(dialogues.c.updated < DatabaseTime() - older_than.total_seconds())
    return query.where(dialogues.c.unfinished == sa.literal_column("1")) if unfinished else query


def filter_by_time(query: DialogueQuery, since: datetime | None, until: datetime | None) -> DialogueQuery:
    """Keep the dialogues that were last updated at or after `since`, and created before `until`."""
    if since is not None:
        query = query.where(dialogues.c.updated >= since.timestamp())
    return query if until is None else query.where(dialogues.c.created < until.timestamp())


def _has_any_label(*digests: bytes) -> sa.ColumnElement[bool]:
    return dialogues.c.number.in_(sa.select(labels.c.dialogue).where(labels.c.label.in_(digests)))


def list_approval_requests(query: DialogueQuery, connection: sa.Connection) -> list[ApprovalRequest]:
    requests = []
    for row in connection.execute(query.where(_has_any_label(APPROVAL_LABEL))).all():
        if state := _try_read_state(row, connection):
            requests += state.host.list_approval_requests(state.header)
    return sorted(requests, key=lambda request: request.requested)


def _try_read_state(row: sa.Row[Any], connection: sa.Connection) -> DialogueState | None:
    try:
        return rows.read_state(connection, row)
    except StoreError as error:  # one damaged dialogue must not hide the others
        logger.error("%s", error)
        return None


def list_summaries(query: DialogueQuery, limit: int | None, connection: sa.Connection) -> list[Summary]:
    dialogue_rows = connection.execute(query.order_by(dialogues.c.updated.desc()).limit(limit)).all()
    header_lines = _read_header_lines(dialogue_rows, connection)
    return [
        _build_summary(row, header_lines[row.number], connection) for row in dialogue_rows if row.number in header_lines
    ]


def _read_header_lines(dialogue_rows: Sequence[sa.Row[Any]], connection: sa.Connection) -> dict[int, bytes]:
    header_lines: dict[int, bytes] = defaultdict(bytes)
    first_lines = sa.select(lines.c.dialogue, lines.c.text).where(lines.c.line == 0).order_by(lines.c.part)
    for start in range(0, len(dialogue_rows), BATCH_SIZE):
        numbers = [row.number for row in dialogue_rows[start : start + BATCH_SIZE]]
        for number, text in connection.execute(first_lines.where(lines.c.dialogue.in_(numbers))):
            header_lines[number] += text
    return header_lines


def _build_summary(row: sa.Row[Any], header_line: bytes, connection: sa.Connection) -> Summary:
    header = rows.decode_stored_text(row.id, event_codec.decode_header, to_text(header_line))
    created, updated = (datetime.fromtimestamp(timestamp, timezone.utc) for timestamp in (row.created, row.updated))
    state = _try_read_state(row, connection) if row.owner == CHANGED_CONTEXT_OWNER else None
    context = state.host.context if state else header.context
    return Summary(header.id, header.agent, context, row.length - 1, bool(row.unfinished), created, updated)


def list_unanswered(row: sa.Row[Any], connection: sa.Connection) -> list[Unanswered]:
    try:
        return _read_unanswered(row, connection)
    except (StoreError, ValueError):  # one damaged dialogue must not block the others
        logger.error("Dialogue %r is damaged, or was written by a newer release", to_text(row.id))
        return []


def _read_unanswered(row: sa.Row[Any], connection: sa.Connection) -> list[Unanswered]:
    queued = rows.read_queued_messages(connection, row)  # read first: messages move only from the queue to the log
    if (state := rows.read_state(connection, row)) is None:
        return []
    header = state.header
    unanswered_by_id: dict[str, Unanswered] = {}
    for event in [*state.events[state.host.customer_start_index :], *queued]:
        if isinstance(event, Received) and (id := event.message_id) and not state.replies_by_key.get(("message", id)):
            unanswered_by_id.setdefault(id, Unanswered(header.id, header.agent, state.host.context, event.text, id))
    return list(unanswered_by_id.values())


def delete_batch(query: DialogueQuery, recording_directories: Collection[Path], connection: sa.Connection) -> int:
    """Delete up to `BATCH_SIZE` dialogues, to keep locks short, and return their count."""
    dialogue_rows = connection.execute(query.limit(BATCH_SIZE).with_for_update(of=dialogues)).all()
    if recording_directories:  # first, so that after a failure the rows remain for another attempt
        for header_line in _read_header_lines(dialogue_rows, connection).values():
            delete_recordings(recording_directories, header_line)
    if dialogue_rows:
        numbers = [row.number for row in dialogue_rows]
        for column in (lines.c.dialogue, inbox.c.dialogue, labels.c.dialogue, dialogues.c.number):
            connection.execute(column.table.delete().where(column.in_(numbers)))
        connection.execute(deleted.insert(), [{"life": row.life} for row in dialogue_rows])
    return len(dialogue_rows)
