"""The reducer: the state of a dialogue, computed from its events alone and never from the agent's definition."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from . import events
from .call_identity import compute_call_id
from .events import Event, Status
from .history_entries import (
    CallResult,
    Correction,
    DeclinedCall,
    FollowUpRequest,
    ModelOutput,
    UserMessage,
)
from .host_reducers import HOST_REDUCERS
from .reduced_state import QueuedMessage, ReducedState
from .reply import Reply
from .results import Outcome
from .sources import IDENTIFIER_PATTERN
from .states import get_next_state
from .turn_state import PendingCall, TurnState
from .values import iter_scalar_strings

FAILURE_OUTCOMES = (Outcome.NOT_FOUND, Outcome.RETRYABLE_ERROR, Outcome.FATAL_ERROR, Outcome.UNKNOWN)
_UNRESOLVED_OUTCOMES = (Outcome.RETRYABLE_ERROR, Outcome.UNKNOWN)


class DialogueState(ReducedState):
    def apply_event(self, event: Event) -> None:
        """Append `event` to the log. Raise ValueError if the transition table does not allow it."""
        event_type = type(event)
        next_state = get_next_state(self.state, event_type)
        if next_state is None:
            raise ValueError(f"{event_type.__name__.lower()} cannot happen in the state {self.state}")
        if reducer := _REDUCERS.get(event_type):
            reducer(self, event)
        self.state = next_state
        self.events.append(event)

    def apply_example_event(self, event: Event) -> None:
        """Apply `event` without a transition. A prompt example omits the state machine's own events."""
        _REDUCERS[type(event)](self, event)

    def compute_call_digest(self, purpose: str) -> str:
        """Return a token for the pending call that is unguessable, and equal in every process."""
        pending = self.current_call
        call = pending.call
        text = f"{self.header.seed}|{purpose}|{pending.event_index}|{call.at!r}|{call.action}|{call.args!r}"
        return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()

    def get_idempotency_key(self) -> str:
        """Return the pending call's key. A repeat after a retryable or unknown outcome reuses the earlier key."""
        earlier_key = self._unresolved_keys.get(self._get_call_id()) if self._unresolved_keys else None
        return earlier_key or self.compute_call_digest("key")

    def _get_call_id(self) -> str:
        pending = self.current_call
        return pending.call_id or compute_call_id(pending.call.action, pending.call.args)

    # Customer messages

    def _on_imported(self, event: events.Imported) -> None:
        self.history.append(event)
        if event.role == "user":
            self.sources.add_source("customer", event.text, event.at)
        elif event.role != "assistant":
            self.sources.add_source("history", event.text)
        elif identifiers := IDENTIFIER_PATTERN.findall(event.text):  # an earlier bot's other figures are unverified
            self.sources.add_source("history", " | ".join(identifiers))

    def _on_received(self, event: events.Received) -> None:
        self.inbox.append(QueuedMessage(len(self.events), event))
        if not self.is_awaiting_input:
            self.mid_turn_message_count += 1
        if event.message_id is not None:
            self.replies_by_key[("message", event.message_id)] = None

    def _on_taken(self, event: events.Taken) -> None:
        message = self.dequeue_message()
        self.sources.add_source("customer", message.text, message.at)
        is_repeated = self.request_text.endswith(message.text)
        if not event.continues:
            self.request_text = message.text
            self.request_source_index = len(self.sources.entries) - 1
            self.outcomes_by_action = {}
        elif not is_repeated:
            self.request_text = f"{self.request_text} {message.text}"

        self.turn = TurnState(writes=self.turn.writes if event.continues else [])
        call = None
        question = None
        if pending := self.pending_call:
            call = pending.call
            if pending.pause_reply and pending.pause_reply.status is Status.QUESTION:
                question = pending.pause_reply.text
            if pending.executor == "customer" and is_repeated:
                # The customer repeated the request. Record the question as failed, so that asking again is a repeat.
                self.turn.calls.append(((call.action, call.args), Outcome.NOT_FOUND))
        self.history.append(UserMessage(event.at, message.text, self.request_text, event.continues, call, question))
        self.pending_call = None
        self.final_event = None
        self.follow_up = ""
        self.host.resolution = None

    # Model outputs

    def _on_generated(self, event: events.Generated) -> None:
        self.content_filter.record_response(event, self.history)
        self.history.append(event)
        self.turn.step_count += 1

    def _on_called(self, event: events.Called) -> None:
        self.history.append(ModelOutput(event, self.turn.has_observation_or_deferral))
        self.pending_call = PendingCall(event, len(self.events))
        if resolution := self.host.resolution:
            queued_call = resolution.request.pending_call
            self.pending_call = replace(queued_call, call=event, event_index=len(self.events), is_approved=True)
        if event.secret:
            self.secret_values += [event.args.get(name) for name in event.secret]

    def _on_final_event(self, event: events.Drafted | events.Concluded) -> None:
        self.history.append(ModelOutput(event, self.turn.has_observation_or_deferral))
        self.final_event = event

    def _on_deferred(self, event: events.Deferred) -> None:
        self.history.append(ModelOutput(event, self.turn.has_observation_or_deferral))
        self.turn.has_observation_or_deferral = True

    def _on_corrected(self, event: events.Corrected) -> None:
        self.history.append(Correction(event.message, self.turn.has_observation_or_deferral))
        if event.kind == "repeat":
            self.turn.repeat_count += 1
        else:
            self.turn.correction_count += 1
        self.pending_call = None
        self.final_event = None

    def _on_warned(self, event: events.Warned) -> None:
        self.history.append(event)
        if event.breaker == "repeat":
            self.turn.repeat_count += 1

    def _on_tripped(self, event: events.Tripped) -> None:
        self.history.append(event)
        self.turn.tripped_breaker = event.breaker

    def _on_resized(self, event: events.Resized) -> None:
        self.context_window = event.window

    def _on_compacted(self, event: events.Compacted) -> None:
        self.history.append(event)

    # Calls

    def _on_checked(self, event: events.Checked) -> None:
        pending = self.current_call
        pending.variables = event.variables
        if pending.is_started:
            pending.rollback_count += 1
        pending.is_started = False
        pending.executor = None

    def _on_refused(self, event: events.Refused) -> None:
        self._on_observed(events.Observed(event.at, Outcome.FATAL_ERROR, event.message, evidence=event.evidence))

    def _on_held(self, event: events.Held) -> None:
        pending = self.current_call
        pending.is_approved = False
        pending.is_reminded = False
        pending.rollback_count = 0
        pending.confirmation_request = event
        pending.question_index = len(self.events)
        pending.question_time = event.at

    def _on_reminded(self, event: events.Reminded) -> None:
        self.dequeue_message()
        self.current_call.is_reminded |= event.is_unclear

    def _resolve_confirmation(self, event: events.Approved | events.Declined) -> PendingCall:
        pending = self.current_call
        if pending.confirmation_request is None:
            raise ValueError(f"the pending call of {pending.call.action} is not awaiting confirmation")
        if event.by == "message":
            self.dequeue_message()
        self.await_reply(("token", pending.confirmation_request.token))
        turn = self.turn
        self.turn = TurnState(
            calls=turn.calls, writes=turn.writes, has_observation_or_deferral=turn.has_observation_or_deferral
        )
        pending.confirmation_request = None
        pending.pause_reply = None
        return pending

    def _on_approved(self, event: events.Approved) -> None:
        self._resolve_confirmation(event).is_approved = True
        self.follow_up = event.follow_up
        if event.follow_up:
            self.sources.add_source("customer", event.follow_up, event.at)
            self.request_text = f"{self.request_text} {event.follow_up}"

    def _on_declined(self, event: events.Declined) -> None:
        self.history.append(DeclinedCall(self._resolve_confirmation(event).call))
        self.pending_call = None

    def _on_dispatched(self, event: events.Dispatched) -> None:
        pending = self.current_call
        pending.executor = event.to
        pending.risk = event.risk
        pending.defaults = event.defaults
        pending.call_id = event.call_id or ""
        self.turn.correction_count = 0

    def _on_started(self, event: events.Started) -> None:
        self.current_call.is_started = True

    def _on_observed(self, event: events.Observed) -> None:
        pending = self.current_call
        call = pending.call
        turn = self.turn
        is_failure = event.status in FAILURE_OUTCOMES
        if event.status in _UNRESOLVED_OUTCOMES:
            self._unresolved_keys[self._get_call_id()] = self.get_idempotency_key()
        elif self._unresolved_keys:
            self._unresolved_keys.pop(self._get_call_id(), None)
        self._last_write_id = ""
        if pending.risk != "low":
            self._record_write(call, event)
        turn.calls.append(((call.action, call.args), event.status))
        turn.failure_count = turn.failure_count + 1 if is_failure else 0
        turn.has_observation_or_deferral = True
        self.outcomes_by_action[call.action] = event.status
        if event.status is Outcome.SUCCESS:
            turn.distinct_results.add(hash((call.action, event.text, len(turn.writes))))
            values = iter_scalar_strings(list(call.args.values()))
            self.successful_arguments.setdefault(call.action, set()).update(values)
        self.sources.add_source(call, event.text if event.evidence is None else event.evidence)
        self.history.append(CallResult(call, event))
        if pending.is_approved and self.follow_up:
            self.history.append(FollowUpRequest(self.follow_up, self.request_text))
        self.pending_call = None

    def _record_write(self, call: events.Called, event: events.Observed) -> None:
        self._last_write_id = self._get_call_id()
        is_failure = event.status in FAILURE_OUTCOMES
        if not is_failure or event.status is Outcome.UNKNOWN:
            self.write_results[self._last_write_id] = event
        if not is_failure:
            self.turn.writes.append((call.action, call.args))
            self.turn.calls = []  # a write invalidates earlier results, so reading again is not a repeat

    # Replies

    def _on_reported(self, event: events.Reported) -> None:
        if event.outcome is not None:  # the result of a retry supersedes the transient failure of the same call
            superseded = self._retryable_reports.pop(self._last_write_id, None)
            self.reports = [report for report in self.reports if report is not superseded]
        if event.outcome is Outcome.RETRYABLE_ERROR:
            self._retryable_reports[self._last_write_id] = event
        self.reports.append(event)

    def _on_replied(self, event: events.Replied) -> None:
        reply_events = self.events[self._reply_start_index :]
        reply = Reply(event.status, event.text, event.reason, figures=event.figures or {}, events=reply_events)
        self._reply_start_index = len(self.events)
        if self.pending_call:
            self._pause_call(self.pending_call, event, reply)
        elif event.status is Status.PENDING_APPROVAL:
            self.host.announce_request(reply)
        self.last_reply = reply
        self.replies_by_key.update(dict.fromkeys(self.pending_reply_keys, reply))
        self.pending_reply_keys = []
        self.final_event = None
        if event.status is not Status.ACTION:  # a host need not show that reply
            self.host.resolution = None
            self.host.unannounced_token = None
            self.reports = []

    def _pause_call(self, pending: PendingCall, event: events.Replied, reply: Reply) -> None:
        if pending.pause_reply is None:
            pending.question_index = len(self.events)
            pending.question_time = event.at
        pending.pause_reply = event
        if event.status is Status.QUESTION:
            return
        reply.action = pending.call.action
        if pending.confirmation_request:
            reply.token = pending.confirmation_request.token
            reply.args = pending.call.shown_args
        else:  # only a host that runs the call needs its secret arguments
            reply.idempotency_key = self.get_idempotency_key()
            reply.args = {**pending.call.args, **(pending.defaults or {})}
        self._reply_start_index = pending.event_index  # the next reply's steps include this call


_REDUCERS: dict[type[Event], Callable[[DialogueState, Any], None]] = {
    events.Imported: DialogueState._on_imported,
    events.Received: DialogueState._on_received,
    events.Taken: DialogueState._on_taken,
    events.Generated: DialogueState._on_generated,
    events.Called: DialogueState._on_called,
    events.Drafted: DialogueState._on_final_event,
    events.Concluded: DialogueState._on_final_event,
    events.Deferred: DialogueState._on_deferred,
    events.Corrected: DialogueState._on_corrected,
    events.Warned: DialogueState._on_warned,
    events.Tripped: DialogueState._on_tripped,
    events.Resized: DialogueState._on_resized,
    events.Compacted: DialogueState._on_compacted,
    events.Checked: DialogueState._on_checked,
    events.Refused: DialogueState._on_refused,
    events.Held: DialogueState._on_held,
    events.Reminded: DialogueState._on_reminded,
    events.Approved: DialogueState._on_approved,
    events.Declined: DialogueState._on_declined,
    events.Dispatched: DialogueState._on_dispatched,
    events.Started: DialogueState._on_started,
    events.Observed: DialogueState._on_observed,
    events.Reported: DialogueState._on_reported,
    events.Replied: DialogueState._on_replied,
    **HOST_REDUCERS,
}
