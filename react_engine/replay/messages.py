"""Converts another chatbot's messages to steps."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..core import events
from ..core.history import ToolResult, get_fields, parse_content
from ..core.message_formats import normalize_messages
from ..core.parser.base import compile_prefix_pattern
from ..core.results import Outcome
from ..core.settings import format_unknown_name
from ..core.values import replace_lone_surrogates
from .steps import HISTORY_STEP, MESSAGES_SOURCE, MODEL_STEP, RESULT_STEP, USER_STEP, Recording, ReplayStep
from .transcripts import get_transcript_protocol

_ROLES = ("user", "assistant", "tool", "function", "system", "developer")


def build_recording(path: Path, messages: list[Any], line: int, message_lines: Sequence[int] = ()) -> Recording:
    """`message_lines` has the line of each message, if they differ. Raise ValueError for an invalid dialogue."""
    recording = Recording(path, MESSAGES_SOURCE, [], line, line)
    skipped: Counter[str] = Counter()
    builder = _StepBuilder(recording.steps, skipped)
    for number, message in normalize_messages(messages, skipped):
        try:
            builder.add_message(message, message_lines[number - 1] if message_lines else line)
        except ValueError as error:
            raise ValueError(f"message {number}: {error}") from None
    builder.finish_dialogue()
    recording.skipped = skipped
    if any(step.kind == HISTORY_STEP and step.input_event.role == "tool" for step in recording.steps):
        recording.notes.append("results whose calls were not logged were given as history")
    return recording


class _StepBuilder:
    """A result whose call was not logged is inserted as history before its turn, so that it is a source."""

    def __init__(self, steps: list[ReplayStep], skipped: Counter[str]) -> None:
        self._steps = steps
        self._skipped = skipped
        self._protocol = get_transcript_protocol()
        self._label_pattern = compile_prefix_pattern(self._protocol)
        self._line = 0
        self._output_line = 0  # of the last assistant message
        self._turn_start: int | None = None  # an index in `steps`
        self._answer_parts: list[str] = []  # they become the thought if a call follows
        self._pending_calls: list[tuple[Any, str]] = []  # the id and model output of each call without a result
        self._history: list[ReplayStep] = []

    def add_message(self, message: dict[str, Any], line: int) -> None:
        self._line = line
        if "role" not in message:
            raise ValueError("it must be an object with a `role`")
        role = message["role"]
        if role not in _ROLES:
            raise ValueError(format_unknown_name("role", role[:40], _ROLES))
        if role == "user" and not message.keys() & {"content", "parts"}:
            raise ValueError("it has no `content`")
        if role in ("system", "developer"):
            self._skipped["system message"] += 1
            return
        content = parse_content(message, role)
        self._skipped.update(content.skipped_parts)
        text = content.text.strip()
        if role in ("tool", "function"):
            is_error = message.get("is_error") is True or message.get("error") is True
            self._add_result(ToolResult(message.get("tool_call_id") or message.get("id"), text, is_error))
            return
        for result in content.tool_results:
            self._add_result(result)
        if role == "assistant":
            self._add_assistant_message(
                text, content.tool_calls or message.get("tool_calls") or message.get("function_call")
            )
        elif (text or not content.tool_results) and not self._add_react_observation(text):
            self._finish_turn()
            self._turn_start = len(self._steps)
            self._steps.append(ReplayStep(USER_STEP, events.Received(0, text), line))

    def finish_dialogue(self) -> None:
        self._finish_turn()
        if self._turn_start is None:
            raise ValueError("the dialogue has no message from the user")
        if self._output_line and not any(step.kind == MODEL_STEP for step in self._steps):
            raise ValueError("no assistant message has text or a tool call, so there is no step to replay")

    def _add_assistant_message(self, text: str, tool_calls: Any) -> None:
        if self._turn_start is None:  # a greeting
            self._add_history("assistant", text)
            return
        if self._add_react_observation(text):
            return
        self._output_line = self._line
        calls = list(_iter_call_outputs(tool_calls))
        label = self._label_pattern.match(text)
        if label and label.lastgroup in ("thought", "action", "answer") and not calls:
            self._add_output(text)
        elif text:
            self._answer_parts.append(text)
        for call_id, output in calls:
            thought = " ".join(" ".join(self._answer_parts).split())
            self._pending_calls.append((call_id, f"Thought: {thought}\n{output}" if thought else output))
            self._answer_parts.clear()

    def _add_react_observation(self, text: str) -> bool:
        """Add `text` as a result if it is the `Observation:` message of a bot that uses the ReAct format."""
        label = self._label_pattern.match(text)
        if not label or label.lastgroup != "observation":
            return False
        if self._answer_parts or not self._steps or self._steps[-1].kind != MODEL_STEP:
            return False
        self._add_observation(text[label.end() :].strip(), is_error=False)
        return True

    def _add_result(self, result: ToolResult) -> None:
        call_ids = [call_id for call_id, _ in self._pending_calls]
        if not call_ids or result.is_server_side:
            self._add_history("tool", result.text.strip())
            return
        _, output = self._pending_calls.pop(call_ids.index(result.call_id) if result.call_id in call_ids else 0)
        self._add_output(output)
        self._add_observation(result.text.strip(), result.is_error)

    def _add_observation(self, text: str, is_error: bool) -> None:
        status = self._protocol.classify_result_text(text)
        if is_error and status is Outcome.SUCCESS:
            status = Outcome.FATAL_ERROR
        self._steps.append(ReplayStep(RESULT_STEP, events.Observed(0, status, text), self._line))

    def _add_output(self, text: str) -> None:
        self._steps.append(ReplayStep(MODEL_STEP, events.Generated(0, text), self._output_line))

    def _add_history(self, role: str, text: str) -> None:
        if text:
            self._history.append(ReplayStep(HISTORY_STEP, events.Imported(0, role, text), self._line))

    def _finish_turn(self) -> None:
        for _, output in self._pending_calls:
            self._add_output(output)
        if self._answer_parts:
            self._add_output("Answer: " + "\n".join(self._answer_parts))
        turn_start = self._turn_start or 0
        self._steps[turn_start:turn_start] = self._history
        self._pending_calls.clear()
        self._answer_parts.clear()
        self._history.clear()


def _iter_call_outputs(tool_calls: Any) -> Iterator[tuple[Any, str]]:
    """Yield the id of each call, and the call as a model output."""
    for call in map(get_fields, tool_calls if isinstance(tool_calls, list) else [tool_calls]):
        function = get_fields(call.get("function")) or call
        if name := function.get("name"):
            arguments = function.get("arguments") or function.get("args") or {}
            text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
            yield call.get("id"), replace_lone_surrogates(f"Action: {name}\nAction Input: {text}")
        elif call:
            raise ValueError("a tool call has no `name`")
