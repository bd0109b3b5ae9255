"""How the host's inputs change a dialogue's state: events, facts, context, handoff and approval."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import events
from .events import Event, Status
from .history_entries import (
    ApprovalNotice,
    DeclinedCall,
    FollowUpRequest,
)
from .host_state import CONTEXT_CHANGED, CallSnapshot, Resolution
from .reduced_state import ReducedState
from .reply import Reply
from .turn_state import TurnState


def _on_host_message(state: ReducedState, event: events.Notified | events.OperatorReplied) -> None:
    state.history.append(event)
    state.sources.add_source("event" if isinstance(event, events.Notified) else "operator", event.text, event.at)
    state.host.record_input_id(event)


def _on_facts_changed(state: ReducedState, event: events.FactsChanged) -> None:
    state.history.append(event)
    state.sources.replace_facts(event.facts)
    state.host.facts = event.facts
    state.host.revision += 1


def _on_context_changed(state: ReducedState, event: events.ContextChanged) -> None:
    state.host.apply_context_change(event, len(state.events))
    if event.is_new_customer:
        voided_tokens = [key for key in state.pending_reply_keys if key[0] == "token"]
        message_keys = [key for key in state.replies_by_key if key[0] == "message"]
        state.reset_customer_state()
        # A redelivered message of the earlier customer must neither run again nor return that customer's reply.
        state.replies_by_key |= {key: Reply(Status.ANSWER, "", CONTEXT_CHANGED) for key in message_keys}
        for key in voided_tokens:
            state.await_reply(key)


def _on_aborted(state: ReducedState, event: events.Aborted) -> None:
    if pending := state.pending_call:
        state.history.append(DeclinedCall(pending.call))
        if pending.confirmation_request:
            state.await_reply(("token", pending.confirmation_request.token))
    state.pending_call = None
    state.final_event = None
    state.mid_turn_message_count = 0
    state.host.resolution = None


def _on_handoff_started(state: ReducedState, event: events.HandoffStarted) -> None:
    state.host.is_in_handoff = True


def _on_forwarded(state: ReducedState, event: events.Forwarded) -> None:
    message = state.dequeue_message()
    state.history.append(events.Imported(message.at, "user", message.text))
    state.sources.add_source("customer", message.text, message.at)


def _on_handoff_ended(state: ReducedState, event: events.HandoffEnded) -> None:
    state.history.append(event)
    state.host.is_in_handoff = False


def _add_notice(state: ReducedState, notice: ApprovalNotice) -> None:
    state.history.append(notice)
    state.approval_notices.append(notice)


def _on_approval_requested(state: ReducedState, event: events.ApprovalRequested) -> None:
    pending = state.current_call
    state.host.approval_requests.setdefault(event.token, _take_snapshot(state))
    state.host.unannounced_token = event.token
    _add_notice(state, ApprovalNotice(pending.call, "pending_approval"))
    if pending.is_approved and state.follow_up:
        state.history.append(FollowUpRequest(state.follow_up, state.request_text))
    state.turn.has_observation_or_deferral = True
    state.pending_call = None


def _on_approval_resolved(state: ReducedState, event: events.ApprovalResolved) -> None:
    request = state.host.approval_requests.pop(event.token, None)
    if request is None:
        raise ValueError("the token matches no call that awaits approval")
    state.host.resolution = Resolution(request, _take_snapshot(state) if state.pending_call else None)
    _add_notice(state, ApprovalNotice(request.pending_call.call, "approved" if event.approve else "not_approved"))
    state.await_reply(("approval", event.token))
    _restore_snapshot(state, request._replace(turn=TurnState()))
    state.pending_call = None
    state.mid_turn_message_count = 0


def _on_resumed(state: ReducedState, event: events.Resumed) -> None:
    _restore_snapshot(state, state.host.pop_suspended_call())
    state.current_call.pause_reply = None  # so that its question is asked again


def _take_snapshot(state: ReducedState) -> CallSnapshot:
    outcomes = dict(state.outcomes_by_action)
    return CallSnapshot(state.current_call, state.turn, state.request_text, state.request_source_index, outcomes)


def _restore_snapshot(state: ReducedState, snapshot: CallSnapshot) -> None:
    state.pending_call, state.turn, state.request_text, state.request_source_index, state.outcomes_by_action = snapshot
    state.final_event = None
    state.follow_up = ""


HOST_REDUCERS: dict[type[Event], Callable[[ReducedState, Any], None]] = {
    events.Notified: _on_host_message,
    events.OperatorReplied: _on_host_message,
    events.FactsChanged: _on_facts_changed,
    events.ContextChanged: _on_context_changed,
    events.Aborted: _on_aborted,
    events.HandoffStarted: _on_handoff_started,
    events.Forwarded: _on_forwarded,
    events.HandoffEnded: _on_handoff_ended,
    events.ApprovalRequested: _on_approval_requested,
    events.ApprovalResolved: _on_approval_resolved,
    events.Resumed: _on_resumed,
}
