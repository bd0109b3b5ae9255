"""One replay of one recording. All reports take their text from here, with secrets masked."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..core import events
from ..core.redaction import redact_secrets
from ..core.results import Outcome
from .compare import UNPARSED_MARKER, parse_recorded_outputs
from .differences import ComparisonResult, Difference
from .host_steps import describe_host_input
from .player import Player
from .steps import (
    HISTORY_STEP,
    HOST_STEP,
    LOG_SOURCE,
    MODEL_STEP,
    RESULT_STEP,
    USER_STEP,
    Recording,
    ReplayStep,
    is_approval,
)

RECORDED_MODEL_NAME = "recorded replies"
MAX_DISPLAY_LENGTH = 2_000  # characters per line


class DiffLine(NamedTuple):
    label: str
    text: str

    def __str__(self) -> str:
        return f"{self.label}: {self.text}"


@dataclass
class Run:
    player: Player
    comparison: ComparisonResult
    model: str = RECORDED_MODEL_NAME
    repeat: int = 1
    error: str | None = None  # the model error that ended the run
    notes: list[str] = field(default_factory=list)
    updated: bool = False

    @property
    def recording(self) -> Recording:
        return self.player.recording

    @property
    def difference(self) -> Difference | None:
        return None if self.error else self.comparison.difference

    @property
    def status(self) -> str:
        return "error" if self.error else "updated" if self.updated else "different" if self.difference else "same"

    @property
    def prompt_changed(self) -> bool:
        if self.recording.source_format != LOG_SOURCE:
            return False
        fingerprints = {step.input_event.prompt for step in self.recording.steps if step.kind == MODEL_STEP} - {""}
        return bool(fingerprints - {self.player.target.fingerprint}) if fingerprints else False

    @property
    def position(self) -> tuple[int, int]:
        """The step number of the difference, counted in model outputs, and its line number in the file."""
        assert self.difference
        recorded = self.difference.recorded
        replayed = self.difference.replayed
        steps = self.player.steps if replayed else self.recording.steps
        step = replayed or recorded
        preceding_steps = steps[: steps.index(step) + 1] if step else []
        step_number = max(1, sum(step.kind == MODEL_STEP for step in preceding_steps))
        failed_lines = (
            failure.expectation.line
            for failure in self.comparison.failed_assertions
            if failure.difference is self.difference
        )
        recorded_steps = [step.recorded_step for step in preceding_steps if step.recorded_step]
        nearest_step = recorded or next(reversed(recorded_steps), None)
        return step_number, next(failed_lines, 0) or (nearest_step.line if nearest_step else self.recording.line)

    @property
    def failed_assertions(self) -> list[dict[str, str]]:
        return [
            {"expected": self.redact_text(str(failure.expectation)), "actual": self.redact_text(failure.actual)}
            for failure in self.comparison.failed_assertions
        ]

    def redact_text(self, text: str) -> str:
        """Mask the dialogue's secret arguments in `text`, and truncate it for display."""
        return _truncate_text(redact_secrets(text, self._secrets))

    def diff(self) -> list[str]:
        """Return the differing step and its predecessor, and each failed assertion, with unified diff markers."""
        assert self.difference
        is_assertion = any(failure.difference is self.difference for failure in self.comparison.failed_assertions)
        recorded = self.difference.replayed if is_assertion else self.difference.recorded
        replayed = self.difference.replayed
        steps = self.player.steps if replayed else self.recording.steps
        step = replayed or recorded
        index = steps.index(step) if step else 0
        expected_lines = self.format_step(recorded)
        actual_lines = self.format_step(replayed)
        marked_lines = [(" ", line) for line in self.format_step(steps[index - 1] if index else None)]
        marked_lines += [
            (" " if line in actual_lines else "-", line)
            for line in expected_lines
            if line.label not in ("Thought", "Expect") or line in actual_lines
        ]
        marked_lines += [("+", line) for line in actual_lines if line not in expected_lines]
        for failure in self.failed_assertions:
            marked_lines.append(("-", DiffLine("Expected", failure["expected"])))
            marked_lines.append(("+", DiffLine("Actual", failure["actual"])))
        return [f"{mark} {part}" for mark, line in marked_lines for part in str(line).split("\n")]

    def format_step(self, step: ReplayStep | None) -> list[DiffLine]:
        if step is None:
            return []
        secrets = self._secrets  # also parses the recorded outputs
        lines = self._format_step_input(step)
        if step.correction:
            lines.append(DiffLine("Corrected", step.correction.message or step.correction.kind or "yes"))
        if step.breaker:
            lines.append(DiffLine("Breaker", step.breaker))
        if (reply := step.reply) and not (
            isinstance(step.parsed_event, events.Drafted) and step.parsed_event.answer == reply.text
        ):
            lines.append(DiffLine("Reply", f"({reply.status}) {reply.text}".rstrip()))
        lines += [DiffLine("Expect", str(expectation)) for expectation in step.expectations]
        return [DiffLine(label, _truncate_text(redact_secrets(text, secrets))) for label, text in lines]

    def _format_step_input(self, step: ReplayStep) -> list[DiffLine]:
        input_event = step.input_event
        parsed_event = step.parsed_event
        if step.kind in (USER_STEP, HISTORY_STEP):
            return [DiffLine("User" if step.kind == USER_STEP else "History", input_event.text)]
        if step.kind == HOST_STEP:
            return [DiffLine("Host", describe_host_input(input_event))]
        if step.kind == RESULT_STEP:
            tag = "" if input_event.status is Outcome.SUCCESS else f"[{input_event.status}] "
            return [DiffLine("Observation", tag + input_event.text)]
        if step.kind != MODEL_STEP:
            return [DiffLine("User", "(confirms)" if is_approval(step) else "(refuses)")]
        if parsed_event is None or UNPARSED_MARKER in parsed_event.drift:
            return [DiffLine("Raw", step.recorded_step.input_event.text if step.recorded_step else input_event.text)]
        lines = [DiffLine("Thought", parsed_event.thought)] if parsed_event.thought else []
        if isinstance(parsed_event, events.Drafted):
            return [
                *lines,
                DiffLine("Answer", parsed_event.answer),
                *(DiffLine("Source", str(citation)) for citation in parsed_event.citations),
            ]
        return [
            *lines,
            DiffLine(
                "Action", self.player.target.get_lenient_parser().format_call(parsed_event.action, parsed_event.args)
            ),
        ]

    @cached_property
    def _secrets(self) -> list[Any]:
        parse_recorded_outputs(self.recording, self.player.target)
        actions = self.player.target.spec.actions
        calls = [
            step.parsed_event
            for step in (*self.recording.steps, *self.player.steps)
            if isinstance(step.parsed_event, events.Called)
        ]
        return [
            call.args.get(name)
            for call in calls
            for name in (*call.secret, *(actions[call.action].secret_param_names if call.action in actions else ()))
        ]

    @property
    def why(self) -> str:
        assert self.difference
        return redact_secrets(self.difference.reason, self._secrets)

    def to_json(self) -> dict[str, Any]:
        difference = None
        if self.difference:
            step, line = self.position
            difference = {"step": step, "line": line, "why": self.why, "diff": self.diff()}
        return {
            "dialogue": self.recording.name,
            "agent": self.player.target.spec.name,
            "origin": self.recording.origin or None,
            "model": self.model,
            "repeat": self.repeat,
            "status": self.status,
            "success": self.comparison.success and not self.error,
            "steps": sum(step.kind == MODEL_STEP for step in self.player.steps),
            "prompt_changed": self.prompt_changed,
            "difference": difference,
            "failed_assertions": self.failed_assertions,
            "error": self.error,
            "notes": self.notes,
        }


def _truncate_text(text: str) -> str:
    return (
        text
        if len(text) <= MAX_DISPLAY_LENGTH
        else f"{text[:MAX_DISPLAY_LENGTH]}… ({len(text) - MAX_DISPLAY_LENGTH:,} more characters)"
    )
