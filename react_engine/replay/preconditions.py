"""Restores the recorded results of preconditions and of `sets_context`, for a replay that runs no query."""

from __future__ import annotations

from dataclasses import replace

from ..core import events
from ..core.actions import Action
from ..core.preconditions import PreconditionResult
from ..core.results import Result
from .steps import ReplayStep


def find_recorded_check(replayed_step: ReplayStep) -> PreconditionResult | None:
    """Return the next precondition result of the recorded step that `replayed_step` repeats."""
    recorded_step = replayed_step.recorded_step
    remaining = recorded_step.precondition_events[len(replayed_step.precondition_events) :] if recorded_step else []
    if not remaining:
        return None
    event = remaining[0]
    if isinstance(event, events.Checked):
        return PreconditionResult(event.variables)
    if event.is_error:
        return PreconditionResult(error=event.message)
    return PreconditionResult(message=event.message.replace("{", "{{").replace("}", "}}"))


def restore_result_fields(result: Result, action: Action, recorded_step: ReplayStep) -> Result:
    """A log has the values that the call set. Otherwise they are read from the text of a recorded SQL row."""
    result = replace(result, variables=recorded_step.input_event.variables)
    if not action.sets_context:
        return result
    if context := recorded_step.verified_context:
        return replace(result, record={field: context.get(key) for key, field in action.sets_context.items()})
    if result.text.startswith("{"):
        return result
    cells = (cell.partition(": ") for cell in result.text.split("; "))
    return replace(result, record={column: value for column, _, value in cells})
