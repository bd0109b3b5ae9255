"""Compares an offline replay with its recording, step by step."""

from __future__ import annotations

from contextlib import suppress
from itertools import pairwise

from ..core import events
from ..errors import FormatError
from .assertions import find_failed_assertions
from .differences import (
    ComparisonResult,
    Difference,
    describe_missing_observation,
    describe_result_change,
    describe_status_change,
    format_status,
)
from .outcome_comparison import compare_outcomes
from .passages import is_reworded_search_result
from .player import Player
from .steps import CONFIRMATION_STEP, LOG_SOURCE, MODEL_STEP, RESULT_STEP, Recording, ReplayStep
from .targets import ReplayTarget

UNPARSED_MARKER = "unread"  # in `Called.drift`: only the action name could be parsed


def parse_recorded_outputs(recording: Recording, target: ReplayTarget) -> None:
    """Set `parsed_event` on the model steps of a transcript or import, which holds only their text."""
    if recording.source_format == LOG_SOURCE:
        return
    for previous_step, step in pairwise(recording.steps):
        action = target.spec.actions.get(previous_step.call.action) if previous_step.call else None
        if step.kind == RESULT_STEP and action and action.executor == "customer":
            step.convert_to_user_message()
        elif step.kind == MODEL_STEP and step.parsed_event is None:
            try:
                output = target.get_lenient_parser().parse_output(step.input_event.text)
            except FormatError as error:
                with suppress(KeyError):  # a call that the current agent cannot parse is still expected
                    name = str(error.details.get("action") or error.details["name"])
                    step.parsed_event = events.Called(0, None, name, {}, (UNPARSED_MARKER,))
            else:
                call = output.action and events.Called(0, output.thought, output.action, output.args or {})
                step.parsed_event = call or events.Drafted(0, output.thought, output.answer or "")


def compare_offline(player: Player) -> ComparisonResult:
    difference = _find_first_difference(player)
    failed_assertions = find_failed_assertions(player)
    if difference is None and not failed_assertions:
        success = not any(step.reply and step.reply.status is events.Status.GAVE_UP for step in player.steps)
        return ComparisonResult(None, sum(step.call is not None for step in player.steps), success=success)
    parse_recorded_outputs(player.recording, player.target)
    comparison = compare_outcomes(player, failed_assertions)
    # A changed step is reported first, because it is the usual cause of a failed assertion.
    comparison.difference = difference or failed_assertions[0].difference
    return comparison


def _find_first_difference(player: Player) -> Difference | None:
    recorded_steps = iter(player.recording.steps)
    is_log = player.recording.source_format == LOG_SOURCE
    previous_step = None
    for step, next_step in zip(player.steps, [*player.steps[1:], None], strict=False):
        if step.recorded_step is None and not is_log and step.kind in (CONFIRMATION_STEP, RESULT_STEP):
            continue  # a transcript may omit a confirmation and the result of a terminal action
        recorded_step = next(recorded_steps, None)
        if recorded_step is not step.recorded_step or recorded_step is None:
            return _build_divergence(previous_step, recorded_step)
        # If the recording omits a call's result, the consequences of that result are attributed to the call.
        outcome_step = step
        if not is_log and next_step and next_step.kind == RESULT_STEP and not next_step.recorded_step:
            outcome_step = next_step
        is_last = recorded_step is player.recording.steps[-1]
        reason = (
            _describe_step_change(recorded_step, step, is_log)
            or _describe_refusal_change(recorded_step, step)
            or _describe_observation_change(player, recorded_step, step)
            or _describe_breaker_change(recorded_step, outcome_step)
            or _describe_reply_change(recorded_step, outcome_step, is_log, is_last)
        )
        if reason:
            return Difference(reason, recorded_step, step)
        if step is player.unmatched_call:
            return Difference(describe_missing_observation(step), recorded_step, step)
        previous_step = step
    remaining_step = next(recorded_steps, None)
    return _build_divergence(previous_step, remaining_step) if remaining_step else None


def _describe_step_change(recorded_step: ReplayStep, step: ReplayStep, is_log: bool) -> str | None:
    expected = recorded_step.correction
    actual = step.correction
    if actual and not (expected and expected.kind in ("", actual.kind)):
        return f"it is now corrected ({actual.fault})"
    if expected and not actual:
        return "it is no longer corrected"
    if is_log and _get_comparison_key(recorded_step) != _get_comparison_key(step):
        return "the reply is now read differently"
    return None


def _describe_refusal_change(recorded_step: ReplayStep, step: ReplayStep) -> str | None:
    """A transcript's `Expect: refused` with no message matches any refusal."""
    recorded = recorded_step.refusal
    replayed = step.refusal
    if replayed is None:
        return "a precondition no longer refuses the call" if recorded else None
    if recorded and recorded.message.split() in ([], replayed.message.split()):
        return None
    return f"a precondition refuses the call: {replayed.message}"


def _describe_observation_change(player: Player, recorded_step: ReplayStep, step: ReplayStep) -> str | None:
    if not recorded_step.kind == step.kind == RESULT_STEP:
        return None
    reason = describe_result_change(recorded_step.input_event, step.input_event)
    if reason and is_reworded_search_result(player, player.steps.index(step)):
        player.notes["a search result changed in wording or ranking, but still supports the answer"] = None
        return None
    return reason


def _get_comparison_key(step: ReplayStep) -> object:
    parsed_event = step.parsed_event
    if isinstance(parsed_event, events.Called):
        return parsed_event.action, parsed_event.args
    return parsed_event and parsed_event.answer


def _describe_breaker_change(recorded_step: ReplayStep, step: ReplayStep) -> str | None:
    if recorded_step.breaker == step.breaker:
        return None
    if step.breaker:
        return f"the {step.breaker} breaker now fires"
    return f"the {recorded_step.breaker} breaker does not fire"


def _describe_reply_change(recorded_step: ReplayStep, step: ReplayStep, is_log: bool, is_last: bool) -> str | None:
    expected = recorded_step.reply
    actual = step.reply
    if expected is None:
        # A transcript need not state a reply, and a log may end before it.
        if actual and ((is_log and not is_last) or actual.status is events.Status.GAVE_UP):
            return describe_status_change(None, actual)
        return None
    if actual is None and expected.status is events.Status.CONFIRM:
        return "the call now runs with no confirmation"
    if actual is None or actual.status is not expected.status:
        return describe_status_change(expected.status, actual)
    return "the customer is now told something else" if is_log and expected.text != actual.text else None


def _build_divergence(previous_step: ReplayStep | None, recorded_step: ReplayStep | None) -> Difference:
    if previous_step and previous_step.reply and previous_step.reply.status is not events.Status.ACTION:
        reason = f"the turn now ends here, with {format_status(previous_step.reply.status)}"
    elif recorded_step and recorded_step.kind == RESULT_STEP:
        reason = "no call runs here, so the recorded observation is not used"
    else:
        reason = "the engine now goes on differently from here"
    return Difference(reason, previous_step.recorded_step if previous_step else recorded_step, previous_step)
