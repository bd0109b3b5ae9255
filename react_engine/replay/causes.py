"""Classifies why a replayed dialogue needs attention."""

from __future__ import annotations

from collections.abc import Iterator

from ..core import events
from ..core.results import Outcome, to_text
from ..handlers.search.handler import SearchHandler
from .runs import Run
from .steps import RESULT_STEP, USER_STEP, ReplayStep

NO_PROBLEM = "no problem found"

_FAILED_OUTCOMES = (Outcome.FATAL_ERROR, Outcome.UNKNOWN)


def find_cause(runs: list[Run]) -> str:
    """Return the most serious cause among one recording's runs. It contains no value specific to the dialogue."""
    for run in runs:
        if run.error:
            return "the model request failed"
        if difference := run.difference:
            cause = difference.category or run.why
            calls = (call for step, call in _iter_steps_with_calls(run) if step is difference.replayed)
            call = next(calls, None)
            return f"{call.action}: {cause}" if call and call.action not in cause and not difference.category else cause
    return next((cause for run in runs for cause in _iter_problems(run)), NO_PROBLEM)


def _iter_problems(run: Run) -> Iterator[str]:
    """Yield the problems of a dialogue that matches its recording, the most serious first."""
    steps = run.player.steps
    statuses = {step.reply.status for step in steps if step.reply}
    if events.Status.GAVE_UP in statuses:
        yield "the engine gave up"
    yield from (f"the {step.breaker} breaker tripped" for step in steps if step.breaker)
    for step, call in _iter_steps_with_calls(run):
        if call and step.kind == RESULT_STEP and step.input_event.status in _FAILED_OUTCOMES:
            yield f"{call.action} failed"
    if events.Status.HANDOFF in statuses:
        yield "handed off to a person"
    if any(iter_unanswered_searches(run)):
        yield "search found nothing"
    yield from (f"an output was corrected ({step.correction.kind})" for step in steps if step.correction)


def iter_unanswered_searches(run: Run) -> Iterator[tuple[str, str]]:
    """Yield the user message and the last query of each turn in which every search returned no passage."""
    actions = run.player.target.spec.actions
    queries: dict[ReplayStep, str] = {}  # keyed by the user message
    answered_messages = set()
    message_step = None
    for step, call in _iter_steps_with_calls(run):
        if step.kind == USER_STEP:
            message_step = step
        action = actions.get(call.action) if call and step.kind == RESULT_STEP else None
        if not (call and action and message_step):
            continue
        if isinstance(action.handler, SearchHandler) or action.name.casefold() == "search":
            if step.input_event.status is Outcome.NOT_FOUND:
                queries[message_step] = to_text(next(iter(call.args.values()), ""))
            elif step.input_event.status is Outcome.SUCCESS:
                answered_messages.add(message_step)
    for step, query in queries.items():
        if step not in answered_messages:
            yield run.redact_text(step.input_event.text), run.redact_text(query)


def _iter_steps_with_calls(run: Run) -> Iterator[tuple[ReplayStep, events.Called | None]]:
    """Yield each replayed step with the call that it proposes or, for a result, answers."""
    last_call = None
    for step in run.player.steps:
        own_call = step.parsed_event if isinstance(step.parsed_event, events.Called) else None
        last_call = own_call or last_call
        yield step, last_call if step.kind == RESULT_STEP else own_call
