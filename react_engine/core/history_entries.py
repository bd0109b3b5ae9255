"""The dialogue as the model will see it. The reducer resolves each entry, and the message builder only renders it."""

from __future__ import annotations

from dataclasses import dataclass

from . import events
from .template_keys import TurnKey


@dataclass(slots=True)
class UserMessage:
    timestamp: float
    text: str
    request_text: str  # the whole request, including this message
    continues_request: bool
    pending_call: events.Called | None  # the call that this message answers or drops
    question: str | None  # set if `pending_call` asked the customer a question


@dataclass(slots=True)
class ModelOutput:
    """A parsed output, or the engine's own conclusion in place of one."""

    event: events.Called | events.Drafted | events.Deferred | events.Concluded
    has_observation_or_deferral: bool


@dataclass(slots=True)
class Correction:
    message: str
    has_observation_or_deferral: bool


@dataclass(slots=True)
class CallResult:
    call: events.Called
    event: events.Observed


@dataclass(slots=True)
class DeclinedCall:
    call: events.Called


@dataclass(slots=True)
class FollowUpRequest:
    """The request that came with a yes. It follows the result of the confirmed call."""

    text: str
    request_text: str


@dataclass(slots=True)
class ApprovalNotice:
    call: events.Called
    template_key: TurnKey


HistoryEntry = (
    UserMessage
    | ModelOutput
    | Correction
    | CallResult
    | DeclinedCall
    | FollowUpRequest
    | ApprovalNotice
    | events.Notified
    | events.FactsChanged
    | events.OperatorReplied
    | events.HandoffEnded
    | events.Imported
    | events.Generated
    | events.Warned
    | events.Tripped
    | events.Compacted
)
