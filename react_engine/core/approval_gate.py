"""Queues a call for an approver, and ends the turn. `host_controller.py` applies the approver's decision."""

from __future__ import annotations

from datetime import datetime, timezone

from . import events
from .actions import Action
from .call_identity import compute_call_id
from .call_inputs import build_native_arguments, build_rule_inputs
from .dialogue_state import DialogueState
from .events import Status
from .expressions import ExpressionError
from .turn_controller import TurnController


def needs_approval(turn: TurnController, now: float, action: Action) -> bool:
    """An expression that cannot be evaluated requires approval, so that a person decides."""
    dialogue = turn.dialogue
    if dialogue.host.resolution:
        return False
    if action.approval_expression is None:
        return bool(action.requires_approval)
    arguments = build_native_arguments(turn.agent, action, dialogue.current_call.call.args)
    values = {**dialogue.current_call.variables, **build_rule_inputs(action, arguments, dialogue.host.context)}
    agent_time = datetime.fromtimestamp(now, timezone.utc).astimezone(turn.agent.agent_zone)
    try:
        return action.approval_expression.evaluate(values, agent_time)
    except ExpressionError:
        return True


def merge_approval_rules(first: bool | str, second: bool | str) -> bool | str:
    """Return the value of `requires_approval` that holds whenever either argument does."""
    if isinstance(first, str) and isinstance(second, str):
        return f"({first}) or ({second})"
    return first is True or second is True or first or second


def find_queued_token(dialogue: DialogueState, action: Action) -> str | None:
    """Return the token of the approval request that equals the pending call, if there is one."""
    if not dialogue.host.approval_requests:
        return None
    call_id = compute_call_id(action.name, dialogue.current_call.call.args, action)
    for token, request in dialogue.host.approval_requests.items():
        call = request.pending_call.call
        if call.action == action.name and compute_call_id(call.action, call.args, action) == call_id:
            return token
    return None


def request_approval(turn: TurnController, now: float, action: Action, token: str) -> None:
    """Queue the pending call under `token`. If that token is already queued, the customer is only told again."""
    dialogue = turn.dialogue
    pending = dialogue.current_call
    report = turn.agent.customer_messages.report_call(now, "pending_approval", action, pending.call)
    dialogue.apply_event(events.ApprovalRequested(now, token, "high" if pending.is_approved else action.risk))
    if pending.is_approved and dialogue.follow_up:  # the model still has that request to answer
        dialogue.apply_event(report)
        turn.apply_circuit_breakers(now)
    else:
        dialogue.apply_event(events.Concluded(now, Status.PENDING_APPROVAL, report.text))
