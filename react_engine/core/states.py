"""The five states and the transition table.

An event that is not listed for a state is invalid in it: the state machine never emits one, and a log that contains
one is rejected. The events in `STATELESS_EVENTS` are valid in every state, and do not change it.
"""

from __future__ import annotations

from . import events as e
from .results import TextEnum


class State(TextEnum):
    INITIAL = "INITIAL"
    THINKING = "THINKING"
    ACTING = "ACTING"
    WAITING_FOR_OBSERVATION = "WAITING_FOR_OBSERVATION"
    ANSWERING = "ANSWERING"


INITIAL, THINKING, ACTING, WAITING, ANSWERING = State

STATELESS_EVENTS = frozenset(
    {e.Received, e.Notified, e.FactsChanged, e.ContextChanged, e.OperatorReplied, e.HandoffEnded}
)

TRANSITIONS: dict[State, dict[type[e.Event], State]] = {
    INITIAL: {
        e.Imported: INITIAL,
        e.Reported: INITIAL,
        e.HandoffStarted: INITIAL,
        e.ApprovalResolved: THINKING,
        e.Forwarded: ANSWERING,
        e.Concluded: ANSWERING,
        e.Taken: THINKING,
    },
    THINKING: {
        e.Taken: THINKING,  # a message that arrived mid-turn joins the turn
        e.Staged: THINKING,
        e.Compacted: THINKING,
        e.Resized: THINKING,
        e.Generated: THINKING,
        e.Corrected: THINKING,
        e.Deferred: THINKING,
        e.Warned: THINKING,
        e.Reported: THINKING,
        e.Called: ACTING,
        e.Drafted: ANSWERING,
        e.Tripped: ANSWERING,
        e.Concluded: ANSWERING,
        e.Aborted: INITIAL,
    },
    ACTING: {
        e.Taken: THINKING,
        e.Corrected: THINKING,
        e.Refused: THINKING,
        e.Held: WAITING,
        e.Dispatched: WAITING,
        e.Vetoed: ACTING,
        e.Checked: ACTING,
        e.ApprovalRequested: THINKING,
        e.Aborted: INITIAL,
    },
    WAITING: {
        e.Started: WAITING,
        e.Replied: WAITING,  # a question, a confirmation or a call for the host
        e.Reminded: WAITING,
        e.Approved: ACTING,  # validated again, because the agent may have changed in the meantime
        e.Checked: ACTING,  # the write's transaction found changed variables, and was rolled back
        e.Declined: THINKING,
        e.Refused: THINKING,
        e.Observed: THINKING,
        e.Taken: THINKING,
        e.Reported: WAITING,
        e.ApprovalResolved: THINKING,
        e.Aborted: INITIAL,
    },
    ANSWERING: {
        e.Taken: THINKING,
        e.Staged: ANSWERING,
        e.Compacted: ANSWERING,
        e.Resized: ANSWERING,
        e.Generated: ANSWERING,  # the one answer-only call after a breaker
        e.Drafted: ANSWERING,
        e.Concluded: ANSWERING,
        e.Corrected: THINKING,
        e.Replied: INITIAL,
        e.Vetoed: ANSWERING,
        e.Resumed: WAITING,
        e.Aborted: INITIAL,
    },
}


def get_next_state(state: State, event_type: type[e.Event]) -> State | None:
    """Return None if the event is invalid in `state`."""
    return TRANSITIONS[state].get(event_type) or (state if event_type in STATELESS_EVENTS else None)
