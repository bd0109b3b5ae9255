"""The host's inputs other than messages and results: events, context, facts, handoff and approval decisions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from hmac import compare_digest
from typing import Any, Final

from ..errors import UsageError
from . import events
from .actions import Action
from .events import Reported, Status
from .host_state import CONTEXT_CHANGED, merge_values
from .results import Outcome
from .states import ANSWERING, INITIAL, THINKING, WAITING
from .template_keys import CustomerKey
from .turn_controller import TurnController

HANDOFF_ACTIVE: Final = "handoff_active"
NOT_APPROVED: Final = "not_approved"


class HostController:
    __slots__ = ("_agent", "_dialogue", "_turn")

    def __init__(self, turn: TurnController) -> None:
        self._turn = turn
        self._agent = turn.agent
        self._dialogue = turn.dialogue

    def take_transition(self, now: float) -> bool:
        """Make a transition that bypasses the model, if one is due. Return whether there was one."""
        dialogue = self._dialogue
        if dialogue.host.resolution and dialogue.state in (THINKING, ANSWERING):
            self._report_resolution(now)
            return True
        if dialogue.host.is_in_handoff and dialogue.inbox and dialogue.is_awaiting_input:
            self._log_events(*self._abort_turn(now), events.Forwarded(now))
            self._turn.emit_reply(now, Status.HANDOFF, "", HANDOFF_ACTIVE)
            return True
        return False

    # Events, context and facts

    def add_event(self, now: float, text: str, event_id: str | None = None) -> None:
        if (events.Notified, event_id) not in self._dialogue.host.input_ids:
            self._log_events(events.Notified(now, text, event_id))

    def update_facts(self, now: float, values: Mapping[str, Any]) -> None:
        facts = merge_values(self._dialogue.host.facts, values)
        if facts != self._dialogue.host.facts:
            self._log_events(events.FactsChanged(now, facts))

    def update_context(self, now: float, values: Mapping[str, Any], is_same_customer: bool = False) -> None:
        host = self._dialogue.host
        event = host.build_host_context(now, values, is_same_customer)
        if (event.context, event.verified) != (host.context, host.verified_keys):
            self._change_context(event)

    def _change_context(self, event: events.ContextChanged) -> None:
        dialogue = self._dialogue
        now = event.at
        pending = dialogue.pending_call
        is_confirming = pending and (pending.confirmation_request or (pending.is_approved and not pending.executor))
        if event.is_new_customer:
            has_request = pending or dialogue.host.approval_requests
            self._abort_turn(now)  # its reports describe the earlier customer's calls
            reports = [self._create_notice(now, "customer_changed")] if has_request else []
        elif is_confirming:
            reports = [self._create_notice(now, "context_changed"), *self._abort_turn(now)]
        else:
            reports = []
        self._log_events(event, *reports)
        if reports:
            # This reply answers the voided token. The host need not deliver it, so the next reply repeats the reports.
            undelivered_reports = list(dialogue.reports)
            self._conclude_turn(now, Status.ANSWER, "", CONTEXT_CHANGED)
            self._log_events(*(replace(report, at=now) for report in undelivered_reports))

    # Handoff

    def start_handoff(self, now: float) -> None:
        if self._dialogue.host.is_in_handoff:
            return
        reports = self._abort_turn(now)
        self._log_events(events.HandoffStarted(now), *reports)
        self._conclude_turn(now, Status.HANDOFF, self._agent.spec.protocol.render_template("outcomes", "handoff"))

    def add_operator_message(self, now: float, text: str, message_id: str | None = None) -> None:
        host = self._dialogue.host
        if (events.OperatorReplied, message_id) in host.input_ids:
            return
        # Otherwise a yes to the operator's question could confirm the agent's pending call.
        if not host.is_in_handoff:
            raise UsageError(f"dialogue {self._dialogue.header.id!r} is not in handoff: call start_handoff() first")
        self._log_events(events.OperatorReplied(now, text, message_id))

    def end_handoff(self, now: float) -> None:
        if not self._dialogue.host.is_in_handoff:
            return
        while self._dialogue.inbox and self.take_transition(now):  # those messages were addressed to the operator
            pass
        self._log_events(events.HandoffEnded(now))

    # Approval

    def resolve_approval(self, now: float, token: str, approve: bool, approver: str) -> None:
        """Log the decision. An approved call is proposed again, so that it passes every check before it runs."""
        dialogue = self._dialogue
        tokens = dialogue.host.approval_requests
        if not any(compare_digest(valid_token.encode(), token.encode(errors="replace")) for valid_token in tokens):
            raise UsageError(f"the token matches no call that awaits approval in dialogue {dialogue.header.id!r}")
        pending = dialogue.pending_call
        if pending and pending.executor == "host" and pending.pause_reply:
            raise UsageError(f"pass the result of {pending.call.action} to observe() before resolving an approval")
        call = tokens[token].pending_call.call
        reports = [] if dialogue.is_awaiting_input else self._abort_turn(now)
        self._log_events(events.ApprovalResolved(now, token, approve, approver), *reports)
        if approve:
            self._log_events(replace(call, at=now))
        else:
            report = self._agent.customer_messages.report_call(now, "not_approved", self._get_action(call), call)
            self._log_events(report, events.Concluded(now, Status.ANSWER, report.text, NOT_APPROVED))

    def _report_resolution(self, now: float) -> None:
        """Report the outcome without the model, then repeat the question that was pending, if there was one."""
        dialogue = self._dialogue
        conclusion = dialogue.final_event
        if not isinstance(conclusion, events.Concluded):
            text = self._agent.customer_messages.join_sentences([report.text for report in dialogue.reports])
            conclusion = events.Concluded(now, Status.ANSWER, text)
            self._log_events(conclusion)
        if dialogue.host.resolution and dialogue.host.resolution.suspended and conclusion.status is not Status.HANDOFF:
            self._log_events(events.Resumed(now))
            if not any(report.text in conclusion.text for report in dialogue.reports):
                self._log_events(Reported(now, "", conclusion.text))
        else:
            self._turn.emit_reply(now, conclusion.status, conclusion.text, conclusion.reason)

    # Replay

    def replay_input(self, event: events.Event) -> None:
        """Repeat the operation that logged `event`. Raise UsageError if the dialogue's state does not allow it."""
        now = event.at
        if isinstance(event, events.ContextChanged):
            self._change_context(event)
        elif isinstance(event, events.HandoffStarted):
            self.start_handoff(now)
        elif isinstance(event, events.HandoffEnded):
            self.end_handoff(now)
        elif isinstance(event, events.ApprovalResolved):
            self.resolve_approval(now, event.token, event.approve, event.approver)
        else:
            self._log_events(event)

    # Ending a turn early

    def _abort_turn(self, now: float) -> list[Reported]:
        """Return to INITIAL without the model or a handler. Return the reports that the caller must log."""
        dialogue = self._dialogue
        if dialogue.state is INITIAL:
            return []
        messages = self._agent.customer_messages
        pending = dialogue.pending_call
        reports = []
        if pending and (pending.is_started or (pending.executor == "host" and pending.pause_reply)):
            action = self._get_action(pending.call)
            text = self._agent.spec.protocol.render_template("outcomes", "unknown")
            self._log_events(events.Observed(now, Outcome.UNKNOWN, text, evidence=""))
            if not (pending.risk == "low" and action.is_read_only):
                reports.append(messages.report_outcome(now, action, pending.call, Outcome.UNKNOWN, ""))
        elif pending and (pending.confirmation_request or pending.is_approved):
            reports.append(messages.report_not_done(now, self._get_action(pending.call), pending.call))
        elif isinstance(dialogue.final_event, events.Concluded):
            reports.append(Reported(now, "", dialogue.final_event.text))
        elif dialogue.state is not WAITING:
            reports.append(self._create_notice(now, "unfinished"))
        self._log_events(events.Aborted(now))
        return reports

    def _conclude_turn(self, now: float, status: Status, text: str, reason: str | None = None) -> None:
        sentences = [*(report.text for report in self._dialogue.reports), text]
        text = self._agent.customer_messages.join_sentences(sentences)
        self._log_events(events.Concluded(now, status, text, reason))
        self._turn.emit_reply(now, status, text, reason)

    def _create_notice(self, now: float, template_key: CustomerKey) -> Reported:
        return Reported(now, "", self._agent.customer_messages.render_message(template_key))

    def _get_action(self, call: events.Called) -> Action:
        """Return a placeholder if the action was removed from the agent in the meantime."""
        return self._agent.spec.actions.get(call.action) or Action(call.action)

    def _log_events(self, *new_events: events.Event) -> None:
        for event in new_events:
            self._dialogue.apply_event(event)
