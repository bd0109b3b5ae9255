"""Applies the result of a call's preconditions: the call proceeds, is confirmed again, or is refused."""

from __future__ import annotations

from typing import Final

from . import events
from .actions import Action
from .events import Status
from .preconditions import PreconditionResult
from .turn_controller import TurnController
from .validators.grounding import remove_echoed_arguments

PRECONDITION_FAILED: Final = "precondition_failed"
PRECONDITION_ERROR: Final = "precondition_error"
MAX_ROLLBACKS = 3  # of one call; a variable that changes on every read would otherwise repeat it for ever


def apply_precondition_result(turn: TurnController, now: float, action: Action, result: PreconditionResult) -> bool:
    """Log `result`. Return True if the call may proceed to its confirmation or dispatch."""
    dialogue = turn.dialogue
    pending = dialogue.current_call
    messages = turn.agent.customer_messages
    if result.error is not None:
        _refuse_call(turn, now, action, messages.render_message("precondition_error"), is_error=True)
        return False
    if result.message is not None:
        _refuse_call(turn, now, action, messages.fill_template(result.message, action, pending.call, result.variables))
        return False
    changed_names = {
        name for name in action.pinned_variable_names if result.variables.get(name) != pending.variables.get(name)
    }
    # An approver's decision covers the earlier values only.
    if (changed_names and dialogue.host.resolution) or pending.rollback_count >= MAX_ROLLBACKS:
        _refuse_call(turn, now, action, messages.report_call(now, "not_done_changed", action, pending.call).text)
        return False
    dialogue.apply_event(events.Checked(now, result.variables))
    if not (pending.is_approved and changed_names & action.confirmed_variable_names):
        return True
    # The new question needs a new token, so that a repeat of the earlier yes does not confirm it.
    dialogue.apply_event(events.Held(now, dialogue.compute_call_digest(f"token {len(dialogue.events)}"), "high"))
    dialogue.apply_event(events.Reported(now, action.name, messages.render_message("details_changed")))
    return False


def _refuse_call(turn: TurnController, now: float, action: Action, message: str, is_error: bool = False) -> None:
    dialogue = turn.dialogue
    pending = dialogue.current_call
    evidence = remove_echoed_arguments(message, pending.call.args, True)
    dialogue.apply_event(events.Refused(now, message, None if evidence == message else evidence, is_error))
    if pending.is_approved and dialogue.follow_up:  # the model still has that request to answer
        dialogue.apply_event(events.Reported(now, action.name, message))
        turn.apply_circuit_breakers(now)
    elif is_error:
        dialogue.apply_event(events.Concluded(now, Status.GAVE_UP, message, PRECONDITION_ERROR))
    else:
        dialogue.apply_event(events.Concluded(now, Status.ANSWER, message, PRECONDITION_FAILED))
