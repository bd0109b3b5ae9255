"""The audit trail: each validated call with its outcome, derived from the log."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from . import events

NOT_RUN_STATUSES = (
    "pending",
    "refused",
    "expired",
    "dropped",
    "pending_approval",
    "not_approved",
    "precondition_failed",
)


@dataclass(slots=True)
class Step:
    """One validated call. Secret arguments are masked."""

    at: float
    action: str
    args: Mapping[str, Any]
    thought: str | None
    risk: str = "low"
    status: str = "pending"  # a handler's outcome; or asked, or one of NOT_RUN_STATUSES
    result: str | None = None
    seconds: float = 0.0
    confirmed_by: str | None = None  # token (the host, for the customer) or message (the customer's own yes)
    caller: Mapping[str, Any] = field(default_factory=dict)  # the dialogue's context at that time
    approver: str | None = None  # who approved or refused a call with `requires_approval`
    resolved_at: float | None = None  # the time of that decision


def build_audit_trail(log: Iterable[events.Event], caller: Mapping[str, Any] | None = None) -> list[Step]:
    builder = _AuditTrailBuilder(caller or {})
    for event in log:
        builder.apply_event(event)
    return builder.steps


class _AuditTrailBuilder:
    def __init__(self, caller: Mapping[str, Any]) -> None:
        self.steps: list[Step] = []
        self._caller = caller
        self._call: events.Called | None = None
        self._step: Step | None = None  # of `_call`, once that has passed validation
        self._queued_steps: dict[str, Step] = {}  # by approval token
        self._approval: events.ApprovalResolved | None = None  # of the call that is proposed next
        self._suspended: tuple[events.Called | None, Step | None] = (None, None)

    def apply_event(self, event: events.Event) -> None:
        if isinstance(event, events.Called):
            self._start_call(event)
        elif isinstance(event, (events.Held, events.Dispatched)):
            step = self._ensure_step(event.at, event.risk)
            if step and isinstance(event, events.Held):  # it may be asked a second time
                step.confirmed_by = None
            if step and isinstance(event, events.Dispatched) and event.to == "customer":
                step.status = "asked"
        elif isinstance(event, events.Refused):
            if self._call and (step := self._ensure_step(event.at, "low")):
                step.status = "precondition_failed"
                step.result = self._call.redact(event.message)
        elif isinstance(event, events.ApprovalRequested):
            self._queue_step(event)
        elif isinstance(event, events.ApprovalResolved):
            self._resolve_step(event)
        elif isinstance(event, events.Resumed):
            self._call, self._step = self._suspended
            if self._step and self._step.status == "dropped":
                self._step.status = "pending"
        elif isinstance(event, events.ContextChanged):
            self._change_caller(event)
        elif self._call and self._step and self._step.status == "pending":
            _update_step(self._step, self._call, event)

    def _start_call(self, call: events.Called) -> None:
        self._call = call
        self._step = None
        if approval := self._approval:
            self._approval = None
            # A reply's part of the log may begin after the request.
            self._step = self._queued_steps.pop(approval.token, None)
            if step := self._ensure_step(call.at, "medium"):
                step.status = "pending"
                step.caller = self._caller
                step.approver = approval.approver
                step.resolved_at = approval.at

    def _ensure_step(self, timestamp: float, risk: str) -> Step | None:
        if self._step is None and (call := self._call):
            thought = call.redact(call.thought or "") or None
            self._step = Step(timestamp, call.action, call.shown_args, thought, risk, caller=self._caller)
            self.steps.append(self._step)
        return self._step

    def _queue_step(self, event: events.ApprovalRequested) -> None:
        if event.token not in self._queued_steps and (step := self._ensure_step(event.at, event.risk)):
            step.status = "pending_approval"
            self._queued_steps[event.token] = step

    def _resolve_step(self, event: events.ApprovalResolved) -> None:
        self._suspended = (self._call, self._step)
        if self._step and self._step.status == "pending":
            self._step.status = "dropped"  # until it is resumed
        if event.approve:
            self._approval = event
        elif step := self._queued_steps.pop(event.token, None):
            step.status = "not_approved"
            step.approver = event.approver
            step.resolved_at = event.at

    def _change_caller(self, event: events.ContextChanged) -> None:
        self._caller = event.context
        if event.is_new_customer:
            for step in self._queued_steps.values():
                step.status = "dropped"
            self._queued_steps = {}


def _update_step(step: Step, call: events.Called, event: events.Event) -> None:
    if isinstance(event, events.Approved):
        step.confirmed_by = event.by
    elif isinstance(event, events.Observed):
        step.status = event.status
        step.result = call.redact(event.text)
        step.seconds = event.seconds
    elif isinstance(event, events.Declined):
        step.status = event.why
    elif isinstance(event, (events.Taken, events.Corrected, events.Aborted)):
        step.status = "dropped"
