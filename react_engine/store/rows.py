"""Reads and writes a dialogue's rows, log and queue, in the caller's transaction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

import sqlalchemy as sa
from sqlalchemy import bindparam as param

from ..core import event_codec
from ..core.dialogue_state import DialogueState
from ..core.events import Event, Header, Received
from ..errors import StoreError, UsageError
from .schema import (
    CHANGED_CONTEXT_OWNER,
    DatabaseTime,
    compute_access_label,
    compute_digest,
    compute_label_digest,
    deleted,
    dialogues,
    encode_id,
    inbox,
    labels,
    lines,
    to_bytes,
    to_text,
)

T = TypeVar("T")
Text = TypeVar("Text", str, list[str])

MAX_PART_BYTES = 256 * 1024  # well below every supported server's statement size limit

# Statements are built once, because building one costs more than executing it.
_FIND = sa.select(dialogues).where(dialogues.c.id == param("id"))
_FIND_LABEL = sa.select(labels).where(labels.c.dialogue == param("number"), labels.c.label == param("label"))
_FIND_DELETED = sa.select(deleted).where(deleted.c.life == param("life"))
_CREATE = dialogues.insert().values(
    length=1, posted=0, taken=0, unfinished=0, created=DatabaseTime(), updated=DatabaseTime()
)
_CREATE = _CREATE.values(held_until=DatabaseTime() + param("lease_seconds", type_=sa.Double))
_INSERT_LABEL = labels.insert()
_APPEND = lines.insert()
_SELECT_LINES = (
    sa.select(lines.c.line, lines.c.text)
    .where(lines.c.dialogue == param("number"), lines.c.line >= param("first_line"))
    .order_by(lines.c.line, lines.c.part)
)
_SELECT_QUEUED = sa.select(inbox.c.text).where(inbox.c.dialogue == param("number")).order_by(inbox.c.place)


def compute_instance_digest(header: Header) -> bytes:
    return compute_digest(header.id, header.seed)


def compute_owner_digest(header: Header) -> bytes:
    return compute_digest(header.agent, dict(header.context))


def find_by_id(connection: sa.Connection, id: str) -> sa.Row[Any] | None:
    return connection.execute(_FIND, {"id": encode_id(id)}).first()


def find_dialogue(connection: sa.Connection, header: Header, accepts_copy: bool = False) -> sa.Row[Any] | None:
    """Return the row of `header.id`. Raise UsageError unless the header's agent and context open that dialogue.

    With `accepts_copy`, so does the stored header, whose context may have changed since. The caller then has to check
    its own context against the log.
    """
    row = find_by_id(connection, header.id)
    if row is None or row.owner == compute_owner_digest(header):
        return row
    if row.owner == CHANGED_CONTEXT_OWNER:
        if accepts_copy and row.life == compute_instance_digest(header):
            return row
        label = compute_access_label(header.agent, header.context)
        if connection.execute(_FIND_LABEL, {"number": row.number, "label": label}).first():
            return row
    raise UsageError(f"dialogue {header.id!r} has another context, or belongs to another agent")


def create_dialogue(
    connection: sa.Connection, header: Header, holder: bytes | None = None, lease_seconds: float = 0
) -> int:
    """Return the new dialogue's row number."""
    if connection.execute(_FIND_DELETED, {"life": compute_instance_digest(header)}).first():
        raise UsageError(f"dialogue {header.id!r} has been deleted: agent.dialogue(id) starts a new one")
    values = {
        "id": encode_id(header.id),
        "owner": compute_owner_digest(header),
        "life": compute_instance_digest(header),
        "holder": holder,
        "lease_seconds": lease_seconds,
    }
    number: int = cast(Any, connection.execute(_CREATE, values).inserted_primary_key)[0]
    append_lines(connection, number, 0, compute_instance_digest(header), [event_codec.encode_header(header)])
    if header.context:
        connection.execute(
            _INSERT_LABEL,
            [{"dialogue": number, "label": compute_label_digest(*pair)} for pair in header.context.items()],
        )
    return number


def append_lines(connection: sa.Connection, number: int, line: int, writer: bytes, texts: Iterable[str]) -> None:
    data = to_bytes("\n".join([*texts, ""]))
    for part, start in enumerate(range(0, len(data), MAX_PART_BYTES)):
        text = data[start : start + MAX_PART_BYTES]
        connection.execute(_APPEND, {"dialogue": number, "line": line, "part": part, "writer": writer, "text": text})


def read_log_text(connection: sa.Connection, number: int, first_line: int = 0) -> str:
    """Return the log from `first_line` on, or "" if no commit started at that line."""
    parts = connection.execute(_SELECT_LINES, {"number": number, "first_line": first_line}).all()
    return to_text(b"".join(part.text for part in parts)) if parts and parts[0].line == first_line else ""


def read_log_suffix(
    connection: sa.Connection, row: sa.Row[Any], header: Header, known_event_count: int
) -> Sequence[Event] | None:
    """Return the events after the first `known_event_count`, or None if the log does not continue the caller's copy."""
    if not known_event_count or row.life != compute_instance_digest(header):
        return None
    if row.length == known_event_count + 1:
        return ()
    log_suffix = read_log_text(connection, row.number, known_event_count + 1)
    return decode_events(row, log_suffix) if log_suffix else None


def read_full_log(connection: sa.Connection, row: sa.Row[Any]) -> tuple[Header, Sequence[Event]] | None:
    """Return None if the dialogue was deleted concurrently."""
    log_text = read_log_text(connection, row.number)
    if not log_text:
        return None
    header_line, _, event_lines = log_text.partition("\n")
    log_events = decode_events(row, event_lines)
    if len(log_events) < row.length - 1:
        raise StoreError(f"stored dialogue {to_text(row.id)!r} is damaged: part of its log is missing")
    return decode_stored_text(row.id, event_codec.decode_header, header_line), log_events


def read_state(connection: sa.Connection, row: sa.Row[Any]) -> DialogueState | None:
    """Reduce the whole log. Return None if the dialogue has just been deleted."""
    log = read_full_log(connection, row)
    if log is None:
        return None
    header, events = log
    state = DialogueState(header)
    try:
        for event in events:
            state.apply_event(event)
    except ValueError as error:
        raise StoreError(f"stored dialogue {header.id!r} is damaged: {error}") from None
    return state


def decode_events(row: sa.Row[Any], log_text: str) -> list[Event]:
    return decode_stored_text(row.id, event_codec.decode_events, log_text.split("\n")[:-1])


def read_queued_messages(connection: sa.Connection, row: sa.Row[Any]) -> list[Received]:
    if row.posted == row.taken:
        return []
    log_text = to_text(b"".join(connection.scalars(_SELECT_QUEUED, {"number": row.number})))
    return cast("list[Received]", decode_events(row, log_text))


def decode_stored_text(id: bytes, decode: Callable[[Text], T], text: Text) -> T:
    try:
        return decode(text)
    except ValueError:  # its message may quote the line
        raise StoreError(f"stored dialogue {to_text(id)!r} is damaged, or was written by a newer release") from None
