"""Drives the state machine through a recording, with the recorded timestamps.

A handler runs only if `handlers` is given and `HandlerPolicy` allows it. Every other result is the recorded one.
"""

from __future__ import annotations

import time
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from datetime import time as time_of_day
from typing import TYPE_CHECKING, Any

from ..core import events
from ..core.completion import Completion
from ..core.preconditions import PreconditionResult
from ..core.state_machine import RequiredInput
from ..core.states import INITIAL
from ..errors import UsageError
from .handler_errors import capture_handler_errors
from .handler_policy import HandlerInputs, HandlerPolicy
from .host_steps import apply_host_input
from .preconditions import find_recorded_check, restore_result_fields
from .row_checker import RowChecker
from .steps import (
    CONFIRMATION_STEP,
    HISTORY_STEP,
    HOST_STEP,
    LOG_SOURCE,
    MODEL_ERROR,
    MODEL_STEP,
    RESULT_STEP,
    USER_STEP,
    Recording,
    ReplayStep,
    apply_event,
    count_trailing_events,
    is_approval,
)
from .targets import ReplayTarget

if TYPE_CHECKING:
    from ..handlers.sql.database import ActionDatabase


class Player:
    """Offline replay: the model outputs and their order are the recorded ones."""

    def __init__(self, recording: Recording, target: ReplayTarget, handlers: HandlerInputs | None = None) -> None:
        self.recording = recording
        self.target = target
        self._secrets = handlers.secrets if handlers else {}
        spec = target.spec
        header = recording.header or events.Header(recording.id, spec.name, "", recording.context, recording.facts)
        if handlers:
            header = replace(header, context={**spec.settings.demo, **header.context, **handlers.context})
        self.machine = target.create_machine(header)
        self.steps: list[ReplayStep] = []
        self.notes: dict[str, None] = {}
        self.row_checker = RowChecker(recording)
        self.handler_policy = HandlerPolicy(handlers, self.notes.setdefault) if handlers else None
        self._sandbox = handlers.sandbox if handlers else None
        self._database: ActionDatabase | None = None  # this dialogue's instance of the sandbox
        self.unmatched_call: ReplayStep | None = None  # the call that has no recorded observation
        self.source_parser = target.detect_source_parser(recording)
        day = recording.day
        self.now = datetime.combine(day, time_of_day(12), spec.settings.zone_info).timestamp() if day else time.time()
        self.step_index = 0  # of the next step in `recording.steps`
        self._applied_event_count = 0

    def play_recording(self) -> None:
        with self._sandbox.open_database() if self._sandbox else nullcontext() as self._database:
            self._run_machine()
            self._check_rows(len(self.recording.steps) + 1)
        self._database = None

    def _check_rows(self, end_index: int) -> None:
        if not self.row_checker.pending:
            return
        stop_reason = self.handler_policy.stop_reason if self.handler_policy else ""
        if stop_reason:
            self.row_checker.check_rows(end_index, None, stop_reason)
        else:
            reason = "there is no test database (see --handlers and --database)"
            self.row_checker.check_rows(end_index, self._database, reason)

    def _run_machine(self) -> None:
        while True:
            step = self.next_step
            if step and step.previous_event_type and self._is_input_due(step):
                if step.kind == CONFIRMATION_STEP:
                    self.supply_confirmation()
                else:
                    self.deliver_message(step)
            elif (veto := self._get_recorded_veto()) and self.machine.get_proposal(self.now):
                self.machine.reject_proposal(self.now, veto.reason)
            elif required_input := self.machine.tick(self.now):
                self.sync_steps()
                if not self._supply_input(required_input):
                    break
        self.sync_steps()

    def _get_recorded_veto(self) -> events.Vetoed | None:
        """The host's validators are not available here, so their recorded decision stands."""
        recorded_step = self.steps[-1].recorded_step if self.steps else None
        return recorded_step.veto if recorded_step else None

    def _is_input_due(self, step: ReplayStep) -> bool:
        """Whether `step` can arrive between two ticks, and the log has reached the point at which it did."""
        log = self.machine.events
        pending = self.machine.pending_call
        is_confirmation = step.kind == CONFIRMATION_STEP and pending and pending.confirmation_request
        if not (log and (is_confirmation or step.kind in (USER_STEP, HOST_STEP))):
            return False
        return step.previous_event_type is type(log[-1]) and count_trailing_events(log) >= step.previous_event_count

    def _supply_input(self, required_input: RequiredInput) -> bool:
        """Return False when the replay has ended."""
        if required_input is RequiredInput.MODEL:
            return self.supply_completion()
        if required_input is RequiredInput.PRECONDITIONS:
            self._supply_precondition_result()
            return True
        if required_input is RequiredInput.HANDLER and self._repeat_recorded_rollback():
            return True
        pending = self.machine.pending_call
        if pending and pending.confirmation_request:
            return self.supply_confirmation()
        return self.supply_result() if pending and pending.executor != "customer" else self.supply_user_message()

    @property
    def next_step(self) -> ReplayStep | None:
        steps = self.recording.steps
        return steps[self.step_index] if self.step_index < len(steps) else None

    def skip_to(self, *kinds: str) -> ReplayStep | None:
        """Skip to the next step of one of `kinds`, so that the metrics also cover the steps after a difference."""
        while (step := self.next_step) and step.kind not in kinds:
            self.step_index += 1
        return step

    def consume_step(self, step: ReplayStep) -> Any:
        self.sync_steps()
        self.step_index += 1
        self.now = step.timestamp or self.now
        return step.input_event

    def sync_steps(self, recorded_step: ReplayStep | None = None) -> None:
        """Apply the new events to `steps`. `recorded_step` supplied the input of the first new step."""
        log = self.machine.events
        if len(log) == self._applied_event_count:
            return
        steps = self.steps
        step_count = len(steps)
        for event in log[self._applied_event_count :]:
            apply_event(steps, event)
            if type(event) is events.Drafted and not self.target.spec.settings.trace:
                steps[-1].has_ungrounded_figures = self.machine.has_untraceable_figure(self.now, event.answer)
        self._applied_event_count = len(log)
        if len(steps) == step_count:
            return
        if (
            recorded_step is None
            and steps[step_count].kind == RESULT_STEP
            and (step := self.next_step)
            and step.kind == RESULT_STEP
        ):
            # The state machine abandoned a host call without input, as it did in the recording.
            recorded_step = step
            self.step_index += 1
        steps[step_count].recorded_step = recorded_step

    # User input

    def supply_user_message(self) -> bool:
        step = self.next_step
        if (
            step
            and step.kind == RESULT_STEP
            and self.machine.pending_call
            and self.recording.source_format != LOG_SOURCE
        ):
            step.convert_to_user_message()
        step = self.skip_to(USER_STEP, HISTORY_STEP, HOST_STEP)
        return bool(step and self.deliver_message(step))

    def deliver_message(self, step: ReplayStep) -> bool:
        self._check_rows(self.step_index)
        input_event = self.consume_step(step)
        machine = self.machine
        if step.kind == USER_STEP:
            machine.receive_message(input_event if input_event.at else events.Received(self.now, input_event.text))
        elif step.kind == HOST_STEP:
            try:
                apply_host_input(machine, input_event, self.recording.steps, self.steps)
            except UsageError as error:
                self.notes[str(error)] = None
        elif machine.state is INITIAL:
            machine.import_message(events.Imported(self.now, input_event.role, input_event.text))
        else:  # the previous turn is unfinished, so the message is a source but is not logged
            machine.import_message(input_event)
            self.steps.append(ReplayStep(HISTORY_STEP, input_event, recorded_step=step))
        self.sync_steps(step)
        return True

    def supply_confirmation(self) -> bool:
        step = self.next_step
        if step and step.kind == CONFIRMATION_STEP:
            self.consume_step(step)
            return self.apply_confirmation(is_approval(step), step)
        if step and step.kind == RESULT_STEP and self.recording.source_format != LOG_SOURCE:
            return self.apply_confirmation(True, None)
        return self.supply_user_message()

    def apply_confirmation(self, is_approved: bool, recorded_step: ReplayStep | None) -> bool:
        pending = self.machine.current_call
        assert pending.confirmation_request
        if recorded_step is None:
            self.notes[f"{pending.call.action} needs a confirmation, which the recording leaves out"] = None
        self.machine.confirm_by_token(self.now, pending.confirmation_request.token, is_approved)
        self.sync_steps(recorded_step)
        return True

    # Model output

    def supply_completion(self) -> bool:
        if self.step_index and self.recording.steps[self.step_index - 1].precedes_model_error:
            self.machine.abort_turn(self.now, MODEL_ERROR)
            return True
        step = self.skip_to(MODEL_STEP, USER_STEP, HISTORY_STEP, HOST_STEP)
        if step is None or step.kind != MODEL_STEP:
            return bool(step and self.deliver_message(step))
        input_event = self.consume_step(step)
        turn = self.machine.turn
        text = (
            self.target.translate_output(input_event, self.source_parser, turn.has_observation_or_deferral)
            if self.source_parser
            else input_event.text
        )
        if text is None:
            self.steps.append(ReplayStep(MODEL_STEP, input_event, recorded_step=step))
        else:
            self.machine.record_completion(
                self.now,
                Completion(text, input_event.finish_reason, input_event.usage),
                input_event.seconds,
                input_event.model,
            )
            self.sync_steps(step)
        return True

    # Handlers

    @property
    def _allows_precondition_io(self) -> bool:
        return self.handler_policy is not None and self.handler_policy.allows_preconditions(self.machine.pending_action)

    def _supply_precondition_result(self) -> None:
        """Evaluate the preconditions if they need no I/O or handlers may run, and otherwise use the recorded result."""
        machine = self.machine
        action = machine.pending_action
        needs_io = any(precondition.query or precondition.function for precondition in action.preconditions)
        has_context = {*machine.context, *self._secrets}.issuperset(action.context)
        recorded_result = find_recorded_check(self.steps[-1])
        if has_context and (self._allows_precondition_io or not needs_io):
            from ..runtime.effects import run_effects
            from ..runtime.precondition_invoker import invoke_preconditions

            with capture_handler_errors(self.notes.setdefault):
                run_effects(invoke_preconditions(machine, self._secrets, lambda: self.now))
            return
        if recorded_result is None:
            self.notes[f"the preconditions of {action.name} have no recorded result, and were assumed to hold"] = None
        machine.record_precondition_result(self.now, recorded_result or PreconditionResult())

    def _repeat_recorded_rollback(self) -> bool:
        """Return True if the recorded handler's transaction stopped at the preconditions."""
        is_offline_check = self.machine.pending_action.preconditions and not self._allows_precondition_io
        recorded_result = find_recorded_check(self.steps[-1]) if is_offline_check else None
        if recorded_result:
            self.machine.record_precondition_result(self.now, recorded_result)
        return recorded_result is not None

    def supply_result(self) -> bool:
        step = self.next_step
        if step and step.kind == RESULT_STEP:
            self.consume_step(step)
            return self.apply_result(step)
        if (
            step
            and step.kind in (USER_STEP, HOST_STEP)
            and self.recording.source_format == LOG_SOURCE
            and self.machine.current_call.executor == "host"
        ):
            return self.deliver_message(step)
        if self.machine.pending_action.terminal or step:
            return self.apply_result(None)
        return False  # the recording also ends with this call

    def apply_result(self, recorded_step: ReplayStep | None) -> bool:
        """Record a real or recorded result for the pending call. Return False if there is neither."""
        machine = self.machine
        recorded_status = recorded_step.input_event.status if recorded_step else None
        if self.handler_policy and self.handler_policy.should_run_handler(machine, recorded_status):
            # Imported on first use, because the runtime imports asyncio.
            from ..runtime.effects import run_effects
            from ..runtime.handler_invoker import invoke_handler

            with capture_handler_errors(self.notes.setdefault):
                run_effects(invoke_handler(machine, self._secrets, lambda: self.now))
        elif recorded_step:
            machine.record_result(
                self.now,
                restore_result_fields(
                    self.target.restore_result(recorded_step.input_event), machine.pending_action, recorded_step
                ),
                recorded_step.input_event.seconds,
            )
        elif machine.pending_action.terminal:
            machine.record_result(self.now, "")
        else:
            self.unmatched_call = next(step for step in reversed(self.steps) if step.kind == MODEL_STEP)
            return False
        self.sync_steps(recorded_step)
        return True
