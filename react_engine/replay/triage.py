"""Summarizes, prints and converts a stored dialogue. None of this requires its agent."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from ..core import events
from ..core.actions import normalize_name
from ..core.parser.arguments import format_value
from ..core.redaction import redact_secrets
from ..core.results import Outcome
from ..core.settings import format_unknown_name
from ..errors import UsageError
from . import transcripts
from .host_steps import describe_host_input
from .steps import (
    CONFIRMATION_STEP,
    HISTORY_STEP,
    MODEL_STEP,
    RESULT_STEP,
    USER_STEP,
    Recording,
    ReplayStep,
    iter_executed_calls,
)

ANY_BREAKER = "any"

_TRANSCRIPT_STEP_KINDS = (USER_STEP, MODEL_STEP, RESULT_STEP, CONFIRMATION_STEP)
_CALL_LINE = re.compile(r"^Action: (\S+\[.*\])\s*\Z", re.M)


@dataclass(frozen=True)
class DialogueOutcome:
    """Each list has distinct values, in the order of their first occurrence."""

    statuses: list[str]  # of the replies
    breakers: list[str]
    actions: list[str]  # of the calls that ran


@dataclass(frozen=True)
class DialogueFilter:
    """A condition that is None matches every dialogue. Raises UsageError for an unknown status or breaker."""

    status: str | None
    breaker: str | None
    action: str | None

    def __post_init__(self) -> None:
        statuses = list(map(str, events.Status))
        breakers = [*transcripts.BREAKER_NAMES, ANY_BREAKER]
        if self.status is not None and self.status not in statuses:
            raise UsageError(format_unknown_name("status", self.status, statuses))
        if self.breaker is not None and self.breaker not in breakers:
            raise UsageError(format_unknown_name("breaker", self.breaker, breakers))

    def matches_outcome(self, outcome: DialogueOutcome) -> bool:
        breakers = [*outcome.breakers, ANY_BREAKER] if outcome.breakers else []
        return (
            (self.status is None or self.status in outcome.statuses)
            and (self.breaker is None or self.breaker in breakers)
            and (self.action is None or normalize_name(self.action) in map(normalize_name, outcome.actions))
        )


def summarize_outcome(recording: Recording) -> DialogueOutcome:
    steps = recording.steps
    return DialogueOutcome(
        list(dict.fromkeys(str(step.reply.status) for step in steps if step.reply)),
        list(dict.fromkeys(step.breaker for step in steps if step.breaker)),
        list(dict.fromkeys(call.action for _, call in iter_executed_calls(steps))),
    )


def format_steps(recording: Recording) -> str:
    """Return the dialogue for a person to read, with step numbers, corrections and secrets masked."""
    lines = []
    step_number = 0
    for step in recording.steps:
        step_number += step.kind == MODEL_STEP
        if step.kind == USER_STEP:
            lines += ["", _get_local_time(recording, step).isoformat(" ", "seconds")]
        margin = f"{step_number:>3}  " if step.kind == MODEL_STEP else " " * 5
        for line in "\n".join(_iter_step_lines(step)).split("\n"):
            lines.append(margin + line)
            margin = " " * 5
    return _redact_text(recording, "\n".join(lines).lstrip("\n"))


def _iter_step_lines(step: ReplayStep) -> Iterator[str]:
    if step.kind == HISTORY_STEP:
        yield f"History ({step.input_event.role}): {step.input_event.text}"
    elif step.kind in _TRANSCRIPT_STEP_KINDS:
        yield _format_input(step)
    else:
        yield f"Host: {describe_host_input(step.input_event)}"
    if step.correction:
        yield f"Corrected ({step.correction.kind}): {step.correction.message}"
    if step.breaker:
        yield f"Breaker: {step.breaker}"
    if step.reply:
        yield f"Reply ({step.reply.status}): {step.reply.text}"


def format_transcript(recording: Recording) -> str:
    """Return a transcript that asserts the dialogue's statuses and calls, with secrets masked."""
    lines = ["---", *_iter_front_matter(recording), "---"]
    for step in recording.steps:
        if step.kind in _TRANSCRIPT_STEP_KINDS:
            lines += ["", _format_input(step)] if step.kind == USER_STEP else [_format_input(step)]
            lines += transcripts.format_expectations(step)
            if step.reply and step.reply.status is events.Status.ANSWER:
                lines.append(f"Expect: {step.reply.status}")
        elif step.kind != HISTORY_STEP:
            lines.append(f"# Omitted: {type(step.input_event).__name__}")
    lines += ["", *dict.fromkeys(_iter_call_assertions(recording))]
    return _redact_text(recording, "\n".join(lines).rstrip("\n"))


def has_omitted_steps(recording: Recording) -> bool:
    """Whether the dialogue has inputs that a transcript cannot express."""
    return any(
        step.precedes_model_error or step.veto or step.kind not in (*_TRANSCRIPT_STEP_KINDS, HISTORY_STEP)
        for step in recording.steps
    )


def _iter_front_matter(recording: Recording) -> Iterator[str]:
    # A transcript has no history lines, but facts are a source of figures and arguments too.
    history = [step.input_event.text for step in recording.steps if step.kind == HISTORY_STEP]
    values = {
        "agent": recording.agent,
        "origin": recording.origin,
        "date": _get_local_time(recording, recording.steps[0]).date().isoformat(),
        "context": dict(recording.context),
        "facts": {**recording.facts, "history": history} if history else dict(recording.facts),
    }
    return (f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in values.items() if value)


def _iter_call_assertions(recording: Recording) -> Iterator[str]:
    executed_calls = list(iter_executed_calls(recording.steps))
    for step, call in executed_calls:
        call_text = _format_call(step, call)
        can_state_arguments = not call.secret and "\n" not in call_text
        yield f"Expect: calls {call_text if can_state_arguments else call.action}"
    executed_actions = {call.action for _, call in executed_calls}
    for step in recording.steps:
        is_held = step.reply is not None and step.reply.status is events.Status.CONFIRM
        if is_held and step.call and step.call.action not in executed_actions:
            yield f"Expect: never calls {step.call.action}"


def _format_input(step: ReplayStep) -> str:
    input_event = step.input_event
    parsed_event = step.parsed_event
    if step.kind == USER_STEP:
        return transcripts.format_user_message(input_event.text)
    if step.kind == CONFIRMATION_STEP:
        return transcripts.format_confirmation(isinstance(input_event, events.Approved))
    if step.kind == RESULT_STEP:
        # The last line of a retryable error is the engine's attempt count, which replay appends again.
        is_retryable = input_event.status is Outcome.RETRYABLE_ERROR
        text = input_event.text.rpartition("\n")[0] if is_retryable else input_event.text
        return transcripts.format_observation(input_event.status, text)
    if parsed_event is None:
        return transcripts.format_model_output(input_event.text)
    lines = [f"Thought: {' '.join(parsed_event.thought.split())}"] if parsed_event.thought else []
    if isinstance(parsed_event, events.Called):
        lines.append(f"Action: {_format_call(step, parsed_event)}")
    else:
        lines.append(f"Answer: {parsed_event.answer}")
    return transcripts.format_model_output("\n".join(lines))


def _format_call(step: ReplayStep, call: events.Called) -> str:
    """Keep the model's own call line if it is canonical. Otherwise the parameter order is unknown, so use names."""
    match = _CALL_LINE.search(step.input_event.text)
    if match and match[1].startswith(f"{call.action}[") and step.input_event.text.count(f"{call.action}[") == 1:
        return match[1]
    arguments = ", ".join(f"{name}={format_value(value, None)}" for name, value in call.args.items())
    return f"{call.action}[{arguments}]"


def _get_local_time(recording: Recording, step: ReplayStep) -> datetime:
    timezone = recording.header.timezone if recording.header else None
    return datetime.fromtimestamp(step.input_event.at).astimezone(ZoneInfo(timezone) if timezone else None)


def _redact_text(recording: Recording, text: str) -> str:
    calls = [step.parsed_event for step in recording.steps if isinstance(step.parsed_event, events.Called)]
    return redact_secrets(text, [call.args.get(name) for call in calls for name in call.secret])
