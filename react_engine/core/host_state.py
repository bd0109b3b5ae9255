"""The part of the dialogue state that the host changes: context, facts, handoff and approvals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, Final, NamedTuple

from . import events
from .reply import ApprovalRequest, Reply
from .results import Outcome
from .turn_state import PendingCall, TurnState

CONTEXT_CHANGED: Final = "context_changed"


class CallSnapshot(NamedTuple):
    """A call that was set aside, with the state of the request against which it is validated."""

    pending_call: PendingCall
    turn: TurnState
    request_text: str
    request_source_index: int
    outcomes_by_action: dict[str, Outcome]


class Resolution(NamedTuple):
    """An approver's decision whose outcome has not been reported yet."""

    request: CallSnapshot
    suspended: CallSnapshot | None  # the call that was awaiting the customer at that time


@dataclass(slots=True)
class HostState:
    context: Mapping[str, Any]
    facts: Mapping[str, Any]
    verified_keys: tuple[str, ...] = ()  # the keys of `context` that an action has set
    accepted_contexts: list[Mapping[str, Any]] = field(default_factory=list)  # each one opens the dialogue
    customer_start_index: int = 0  # the log index after the last change of customer
    revision: int = 0  # incremented when sources are removed, which invalidates the caches derived from them
    is_in_handoff: bool = False
    input_ids: set[tuple[type, str]] = field(default_factory=set)  # of events and operator messages
    approval_requests: dict[str, CallSnapshot] = field(default_factory=dict)  # by token, oldest first
    unannounced_token: str | None = None  # of the approval request that the next reply announces
    resolution: Resolution | None = None

    @classmethod
    def from_header(cls, header: events.Header) -> HostState:
        return cls(header.context, header.facts, accepted_contexts=[header.context])

    @property
    def host_context(self) -> dict[str, Any]:
        """`context` without the values that actions have set."""
        return {key: value for key, value in self.context.items() if key not in self.verified_keys}

    def build_host_context(
        self, now: float, values: Mapping[str, Any], is_same_customer: bool
    ) -> events.ContextChanged:
        """Return the event for `update_context`. Replacing or removing a value is a change of customer."""
        is_new_customer = not is_same_customer and bool(self._find_replaced_keys(values))
        context = merge_values(self.host_context if is_new_customer else self.context, values)
        verified_keys = tuple(key for key in self.verified_keys if key in context and key not in values)
        return events.ContextChanged(now, "host", context, verified_keys, is_new_customer)

    def build_verified_context(self, now: float, values: Mapping[str, Any]) -> events.ContextChanged:
        """Return the event for `sets_context`. Raise ValueError if it would replace a value."""
        if replaced_keys := self._find_replaced_keys(values):
            raise ValueError(f"the context already has another value for {replaced_keys[0]!r}")
        context = merge_values(self.context, values)
        added_keys = [key for key in context if self.context.get(key) != context[key]]
        return events.ContextChanged(now, "action", context, (*self.verified_keys, *added_keys))

    def apply_context_change(self, event: events.ContextChanged, event_index: int) -> None:
        self.context = event.context
        self.verified_keys = event.verified
        if event.is_new_customer:
            self.facts = {}
            self.accepted_contexts = []
            self.approval_requests = {}
            self.customer_start_index = event_index + 1
            self.revision += 1
        self.accepted_contexts += [self.context, self.host_context]

    def record_input_id(self, event: events.Notified | events.OperatorReplied) -> None:
        input_id = event.event_id if isinstance(event, events.Notified) else event.message_id
        if input_id is not None:
            self.input_ids.add((type(event), input_id))

    def list_approval_requests(self, header: events.Header) -> list[ApprovalRequest]:
        calls = {token: request.pending_call.call for token, request in self.approval_requests.items()}
        return [
            ApprovalRequest(
                header.id, header.agent, self.context, token, call.action, call.shown_args, _to_datetime(call.at)
            )
            for token, call in calls.items()
        ]

    def announce_request(self, reply: Reply) -> None:
        """Set the fields of `reply` that identify the latest approval request."""
        if request := self.approval_requests.get(self.unannounced_token or ""):
            reply.token = self.unannounced_token
            reply.action = request.pending_call.call.action
            reply.args = request.pending_call.call.shown_args

    def pop_suspended_call(self) -> CallSnapshot:
        suspended = self.resolution.suspended if self.resolution else None
        if suspended is None:
            raise ValueError("no call is suspended")
        self.resolution = None
        return suspended

    def _find_replaced_keys(self, values: Mapping[str, Any]) -> list[str]:
        """An empty value, as for an anonymous visitor, identifies nobody."""
        return [key for key, value in values.items() if self.context.get(key) not in (None, "", value)]


def merge_values(current: Mapping[str, Any], updates: Mapping[str, Any]) -> dict[str, Any]:
    """Return `current` with `updates` applied. An update to None removes the key."""
    merged = {**current, **updates}
    return {key: value for key, value in merged.items() if key not in updates or value is not None}


def _to_datetime(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, timezone.utc)
