"""Keeps a dialogue's labels, which index it for opening, listing and deletion, consistent with its log."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from ..core import events
from ..core.dialogue_state import DialogueState
from . import rows
from .schema import (
    APPROVAL_LABEL,
    CHANGED_CONTEXT_OWNER,
    compute_access_label,
    compute_former_label,
    compute_label_digest,
    dialogues,
    labels,
)

_LABEL_EVENTS = (events.ContextChanged, events.ApprovalRequested, events.ApprovalResolved)


def affects_labels(new_events: Iterable[events.Event]) -> bool:
    return any(isinstance(event, _LABEL_EVENTS) for event in new_events)


def rebuild_labels(connection: sa.Connection, dialogue_id: str) -> None:
    """Call it in the transaction that appends the events, which has locked the dialogue's row."""
    row = rows.find_by_id(connection, dialogue_id)
    state = rows.read_state(connection, row) if row else None
    if row is None or state is None:
        return
    changes = [event for event in state.events if isinstance(event, events.ContextChanged)]
    connection.execute(labels.delete().where(labels.c.dialogue == row.number))
    if digests := _compute_labels(state, changes):
        connection.execute(labels.insert(), [{"dialogue": row.number, "label": digest} for digest in sorted(digests)])
    if changes:
        connection.execute(
            dialogues.update().where(dialogues.c.number == row.number).values(owner=CHANGED_CONTEXT_OWNER)
        )


def _compute_labels(state: DialogueState, changes: Sequence[events.ContextChanged]) -> set[bytes]:
    host = state.host
    digests = {compute_label_digest(key, value) for key, value in host.context.items()}
    if host.approval_requests:
        digests.add(APPROVAL_LABEL)
    if changes:
        contexts = [state.header.context, *(change.context for change in changes)]
        digests.update(compute_former_label(key, value) for context in contexts for key, value in context.items())
        digests.update(compute_access_label(state.header.agent, context) for context in host.accepted_contexts)
    return digests
