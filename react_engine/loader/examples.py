"""Turns an example in an action file into events, checking it against the protocol and the actions' rules."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..core import events
from ..core.actions import Action
from ..core.agent_spec import AgentSpec
from ..core.compiled_agent import CompiledAgent
from ..core.parser.base import ParsedOutput
from ..core.parser.transcript import TranscriptEntry, parse_observation, split_transcript
from ..core.questions import format_question
from ..core.sources import GroundingSources
from ..core.validators.violation import Violation
from ..core.values import iter_scalar_strings
from ..errors import FileError, FormatError


class MissingActionError(FileError):
    """The example uses an action that the agent no longer has."""


def parse_example(
    text: str, path: Path, line: int, example_agent: CompiledAgent, spec: AgentSpec
) -> list[events.Event]:
    """`example_agent` parses `react`, the protocol of all examples. `spec` supplies the wording of questions."""
    example_events: list[events.Event] = []
    sources = GroundingSources({})
    pending_call = None
    entries = split_transcript(text.replace("```", ""), example_agent.spec.protocol, line)
    if not entries or entries[0].speaker != "user":
        raise FileError(path, entries[0].line if entries else line, "an example starts with a `User:` line")
    for previous_entry, entry in zip([None, *entries], entries, strict=False):
        is_question_pending = (
            pending_call is not None and example_agent.spec.actions[pending_call.action].executor == "customer"
        )
        if entry.speaker == "model":
            if previous_entry and previous_entry.speaker == "model":
                expected = "an `Observation:`" if pending_call and not is_question_pending else "a `User:`"
                raise FileError(path, entry.line, f"{expected} line is missing before this one")
            step = _parse_step(entry, path, example_agent, sources)
            example_events.append(step)
            pending_call = step if isinstance(step, events.Called) else None
            if pending_call and (action := example_agent.spec.actions[pending_call.action]).executor == "customer":
                example_events.append(
                    events.Replied(0, events.Status.QUESTION, format_question(action, pending_call.args, spec))
                )
            continue
        if entry.speaker == "user" or is_question_pending:
            example_events += [events.Received(0, entry.text), events.Taken(0, continues=is_question_pending)]
        elif pending_call:
            example_events.append(parse_observation(entry.text, example_agent.spec.protocol))
        else:
            raise FileError(path, entry.line, "an `Observation:` must follow an `Action:`")
        sources.add_source(entry.speaker, entry.text)
        pending_call = None
    return example_events


def _parse_step(
    entry: TranscriptEntry, path: Path, example_agent: CompiledAgent, sources: GroundingSources
) -> events.Called | events.Drafted:
    line = entry.line + next(
        (offset for offset, text in enumerate(entry.text.split("\n")) if _is_action_line(text, example_agent)), 0
    )
    try:
        step: ParsedOutput = example_agent.parser.parse_output(entry.text)
        if step.action is None:
            return events.Drafted(0, step.thought, step.answer or "")
        action = example_agent.spec.actions[step.action]
        args = step.args or {}
        action.validate_arguments(args)
        _check_grounding(action, args, sources)
    except FormatError as error:
        error_class = MissingActionError if error.fault == "unknown_action" else FileError
        correction = example_agent.feedback.render_correction(Violation.from_format_error(error))
        raise error_class(path, line, f"this example would be refused: {correction}") from None
    return events.Called(0, step.thought, action.name, args)


def _is_action_line(line: str, example_agent: CompiledAgent) -> bool:
    label = example_agent.parser.prefix_pattern.match(line)
    return bool(label and label.lastgroup == "action")


def _check_grounding(action: Action, args: Mapping[str, object], sources: GroundingSources) -> None:
    for param in action.params:
        if (
            param.grounded
            and param.type_name == "string"
            and not all(map(sources.contains_value, iter_scalar_strings(args.get(param.name))))
        ):
            raise FormatError("ungrounded", name=param.name)
