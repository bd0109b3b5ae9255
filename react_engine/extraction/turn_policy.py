"""Runs the extraction of one text as one turn of the state machine, with the states and events of a dialogue.

| Stage        | State     | Ends with                                               |
|--------------|-----------|---------------------------------------------------------|
| init         | THINKING  | the text has been `Taken`                               |
| plan, reason | THINKING  | `Deferred`: the notes stay in the request               |
| struct       | THINKING  | `Drafted`, or `Corrected` if the output holds no object |
| validate     | ANSWERING | done, or `Corrected` and struct again                   |
| done, failed | ANSWERING | `Replied`                                               |
"""

from __future__ import annotations

import json
from functools import cached_property, partial
from itertools import islice
from typing import cast

from ..core import events
from ..core.completion import Constraint, Message
from ..core.parser.base import ParsedOutput
from ..core.prompt_builder.compaction import estimate_tokens, truncate_to_tokens
from ..core.state_machine import StateMachine
from ..core.turn_controller import TurnController
from ..errors import FormatError
from .output_schema import JsonObject
from .prompt_builder import REASONING_STAGES, ExtractionTask, JsonObjectParser

MIN_CHUNK_TOKENS = 256
MAX_REPORTED_ERRORS = 20


def create_extraction_machine(task: ExtractionTask, header: events.Header) -> tuple[StateMachine, ExtractionPolicy]:
    machine = StateMachine(task.agent, header, create_policy=partial(ExtractionPolicy, task))
    return machine, cast(ExtractionPolicy, machine.policy)


class ExtractionPolicy:
    def __init__(self, task: ExtractionTask, turn: TurnController) -> None:
        self._task = task
        self._dialogue = turn.dialogue
        self._notes = ""
        self.data: JsonObject | None = None  # set after validation succeeds
        self.errors: dict[str, str] = {}
        self.raw_output = ""

    @cached_property
    def parser(self) -> JsonObjectParser:
        return JsonObjectParser(self._task, self._dialogue.request_text)

    @property
    def can_split(self) -> bool:
        return estimate_tokens(self._dialogue.request_text) >= 2 * MIN_CHUNK_TOKENS

    def begin_model_call(self, now: float) -> None:
        step_index = self._dialogue.turn.step_count
        if step_index == 0:
            self._dialogue.apply_event(events.Staged(now, "init"))
        for stage in self._get_stages(step_index):
            self._dialogue.apply_event(events.Staged(now, stage))

    def build_messages(self, now: float) -> list[Message]:
        *messages, open_message = self._task.prompt_prefix.messages
        request = self._task.render_request(self._dialogue.request_text, self._get_stages(0)[-1])
        messages.append({"role": "user", "content": open_message["content"] + request})
        output_token_limit = self._task.context_window // 8
        output = ""
        for event in self._dialogue.events:
            if isinstance(event, events.Generated):
                text = truncate_to_tokens(self.parser.strip_reasoning(event.text, []), output_token_limit, " … ")
                output = self.parser.format_output(ParsedOutput(text))
            elif isinstance(event, (events.Deferred, events.Corrected)):
                messages += [{"role": "assistant", "content": output}, {"role": "user", "content": event.message}]
        return messages

    def build_constraint(self) -> Constraint:
        stage = self._get_stages(self._dialogue.turn.step_count)[-1]
        return self.parser.build_stage_constraint(stage, self._notes)

    def recover_from_overflow(self, now: float, is_window_known: bool) -> bool:
        return False  # the pipeline splits the text instead

    def process_completion(self, event: events.Generated) -> None:
        step_index = self._dialogue.turn.step_count
        self.raw_output = event.text
        event.prompt = self._task.prompt_prefix.fingerprint
        self._dialogue.apply_event(event)
        if event.finish_reason == "content_filter":
            self._reject_output(event.at, event.finish_reason, is_final=True)
        elif self._get_stages(step_index) == ("struct",):
            self._parse_object(event)
        else:
            self._notes = event.text
            instruction = self._task.render_instruction("next", self._get_stages(step_index + 1)[-1])
            self._dialogue.apply_event(events.Deferred(event.at, instruction))

    def finalize_answer(self, now: float) -> None:
        apply_event = self._dialogue.apply_event
        final_event = self._dialogue.final_event
        if isinstance(final_event, events.Concluded):
            apply_event(events.Staged(now, "failed"))
            apply_event(events.Replied(now, final_event.status, final_event.text, final_event.reason))
        elif final_event:
            apply_event(events.Staged(now, "validate"))
            data = json.loads(final_event.answer)
            self.errors = self._task.output_schema.find_errors(data, self._dialogue.request_text, self._task.protocol)
            if self.errors:
                self._retry_or_fail(now, "arguments", "invalid", is_final=False)
                return
            self.data = data
            apply_event(events.Staged(now, "done"))
            apply_event(events.Replied(now, events.Status.ANSWER, final_event.answer))

    def release_caches(self) -> None:
        """An extraction ends with its turn, so it caches nothing for a later one."""

    def _get_stages(self, step_index: int) -> tuple[str, ...]:
        stages_by_step = REASONING_STAGES[self._task.reason]
        return stages_by_step[step_index] if step_index < len(stages_by_step) else ("struct",)

    def _parse_object(self, event: events.Generated) -> None:
        try:
            output = self.parser.parse_output(event.text, event.finish_reason)
        except FormatError as error:
            # Told to be brief, a model would omit items. Splitting the text shortens the output instead.
            is_final = error.fault == "cut_off" and self.can_split
            self._reject_output(event.at, error.fault, is_final, **error.details)
        else:
            self._dialogue.apply_event(events.Drafted(event.at, None, output.answer or "", output.drift))

    def _reject_output(self, now: float, error_code: str, is_final: bool, **details: object) -> None:
        self.errors = {"*": self._task.protocol.render_template("errors", error_code, **details)}
        self._retry_or_fail(now, "format", error_code, is_final)

    def _retry_or_fail(self, now: float, kind: str, error_code: str, is_final: bool) -> None:
        reported_errors = islice(self.errors.items(), MAX_REPORTED_ERRORS)
        text = "\n".join(error if field == "*" else f"{field}: {error}" for field, error in reported_errors)
        if is_final or self._dialogue.turn.correction_count >= self._task.retries:
            self._dialogue.apply_event(events.Concluded(now, events.Status.GAVE_UP, text, error_code))
        else:
            escaped_text = self.parser.escape_protocol_markers(text)
            message = self._task.protocol.render_template("next", "retry", errors=escaped_text)
            self._dialogue.apply_event(events.Corrected(now, kind, error_code, message))
