"""The messages to the customer that no request prompted: an operator's, and the outcome of an approval.

The chat completion format cannot push them, so they precede the reply to the next request.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..core import events
from ..core.host_state import CONTEXT_CHANGED

_CUSTOMER_INPUTS = (events.Taken, events.Forwarded, events.Reminded, events.Approved, events.Declined)
_HOST_INPUTS = (events.ApprovalResolved, events.HandoffStarted)


def find_prompted_reply_indexes(log: Sequence[events.Event]) -> list[int]:
    """Return the log indexes of the replies to the customer's own input."""
    indexes = []
    is_prompted = True
    for index, event in enumerate(log):
        if isinstance(event, (*_CUSTOMER_INPUTS, *_HOST_INPUTS)):
            is_prompted = isinstance(event, _CUSTOMER_INPUTS)
        elif isinstance(event, events.Replied) and is_prompted and event.reason != CONTEXT_CHANGED:
            indexes.append(index)
    return indexes


def find_unprompted_messages(log: Sequence[events.Event], message_id: str) -> list[str]:
    """Return the unprompted messages between the message `message_id` (or the log's end) and the previous message.

    Each therefore belongs to exactly one message, and a repeated request gets the same list.
    """
    prompted_indexes = set(find_prompted_reply_indexes(log))
    texts: list[str] = []
    for index, event in enumerate(log):
        if isinstance(event, events.Received):
            if event.message_id == message_id:
                break
            texts = []
        elif isinstance(event, events.ContextChanged) and event.is_new_customer:
            texts = []
        elif isinstance(event, events.OperatorReplied) or (
            isinstance(event, events.Replied) and index not in prompted_indexes and event.reason != CONTEXT_CHANGED
        ):
            texts.append(event.text)
    return texts
