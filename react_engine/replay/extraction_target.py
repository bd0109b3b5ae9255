"""Replays an extraction log with the extraction's turn policy."""

from __future__ import annotations

from dataclasses import replace

from ..core import events
from ..core.state_machine import StateMachine
from ..extraction.prompt_builder import REASONING_STAGES, ExtractionTask
from ..extraction.turn_policy import create_extraction_machine
from .steps import Recording
from .targets import ReplayTarget


class ExtractionTarget(ReplayTarget):
    """The current task, with the recorded stages and chunk. Raises ValueError if the log does not match `task`."""

    def __init__(self, task: ExtractionTask, recording: Recording) -> None:
        try:
            facts = recording.facts["extraction"]
            if facts["reason"] not in REASONING_STAGES:
                raise KeyError("reason")
            task = task if facts["reason"] == task.reason else replace(task, reason=facts["reason"])
            self.task = task.to_partial(tuple(facts["field"])) if facts["part"] or facts["field"] else task
        except (KeyError, TypeError) as error:
            raise ValueError(f"the log does not match the task {task.name}: {error}") from None
        super().__init__(self.task.spec)

    @property
    def fingerprint(self) -> str:
        return self.task.prompt_prefix.fingerprint

    def create_machine(self, header: events.Header) -> StateMachine:
        return create_extraction_machine(self.task, header)[0]

    def detect_source_parser(self, recording: Recording) -> None:
        return None
