"""Sends the recorded user messages to a real model. A call receives the result of an equivalent recorded call."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from ..core import events
from ..runtime.effects import run_effects
from ..runtime.model_adapter import ModelAdapter
from ..runtime.model_invoker import invoke_model
from .equivalence import is_equivalent_call
from .handler_policy import HandlerInputs
from .player import Player
from .steps import (
    CONFIRMATION_STEP,
    HISTORY_STEP,
    HOST_STEP,
    LOG_SOURCE,
    RESULT_STEP,
    USER_STEP,
    Recording,
    ReplayStep,
    is_approval,
)
from .targets import ReplayTarget


class _CallResponse(NamedTuple):
    """A recorded confirmation or result."""

    call: events.Called
    step: ReplayStep


class LivePlayer(Player):
    """Requires that `compare.parse_recorded_outputs` has been called on `recording`."""

    def __init__(
        self, recording: Recording, target: ReplayTarget, handlers: HandlerInputs | None, model: ModelAdapter
    ) -> None:
        super().__init__(recording, target, handlers)
        self.model = model
        self._used_steps: set[ReplayStep] = set()
        self._responses: list[_CallResponse] = []
        self._turn_responses: list[_CallResponse] = []
        self._responses_by_turn: dict[ReplayStep, list[_CallResponse]] = {}  # keyed by the user message
        call = None
        turn_responses: list[_CallResponse] = []
        for step in recording.steps:
            call = step.call or call
            if step.kind == USER_STEP:
                turn_responses = self._responses_by_turn[step] = []
            elif call and step.kind in (RESULT_STEP, CONFIRMATION_STEP):
                turn_responses.append(_CallResponse(call, step))
                self._responses.append(turn_responses[-1])

    def consume_step(self, step: ReplayStep) -> Any:
        input_event = super().consume_step(step)
        self._turn_responses = self._responses_by_turn.get(step, self._turn_responses)
        self.skip_to(USER_STEP, HISTORY_STEP, HOST_STEP)
        return input_event

    def supply_completion(self) -> bool:
        deadline = time.monotonic() + self.target.spec.settings.deadline
        run_effects(invoke_model(self.machine, self.model, lambda: self.now, deadline))
        return True

    def supply_confirmation(self) -> bool:
        if confirmation := self._find_unused_step(CONFIRMATION_STEP, self._turn_responses):
            self._used_steps.add(confirmation)
            self.now = confirmation.timestamp
            return self.apply_confirmation(is_approval(confirmation), confirmation)
        if self.recording.source_format != LOG_SOURCE and self._find_unused_step(RESULT_STEP, self._turn_responses):
            return self.apply_confirmation(True, None)
        return self.supply_user_message()

    def supply_result(self) -> bool:
        """Prefer an unused result, so that a retry gets the second one, and then a result of the current turn."""
        step = (
            self._find_unused_step(RESULT_STEP, self._turn_responses)
            or self._find_unused_step(RESULT_STEP, self._responses)
            or next(self._iter_matching_steps(RESULT_STEP, chain(self._turn_responses, self._responses)), None)
        )
        if step:
            self._used_steps.add(step)
        return self.apply_result(step)

    def _find_unused_step(self, kind: str, responses: Iterable[_CallResponse]) -> ReplayStep | None:
        unused = (response for response in responses if response.step not in self._used_steps)
        return next(self._iter_matching_steps(kind, unused), None)

    def _iter_matching_steps(self, kind: str, responses: Iterable[_CallResponse]) -> Iterator[ReplayStep]:
        pending_call = self.machine.current_call.call
        for call, step in responses:
            if step.kind == kind and is_equivalent_call(self.target.spec, call, pending_call):
                yield step
