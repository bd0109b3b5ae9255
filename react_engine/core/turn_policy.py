"""The THINKING and ANSWERING states: the request to the model, and what becomes of its output."""

from __future__ import annotations

from typing import Any, Protocol

from ..errors import FormatError
from . import events
from .answer_attribution import attribute_draft
from .completion import Constraint, Message
from .grammar.constraint import build_constraint
from .history_entries import UserMessage
from .parser.base import BaseParser, OutputParser, ParsedOutput
from .prompt_builder.message_builder import MessageBuilder
from .prompt_builder.token_budget import MIN_DIALOGUE_TOKENS
from .turn_controller import TurnController
from .validators.violation import Violation


class TurnPolicy(Protocol):
    """The prompt builder, parser and validators that the state machine runs. Extraction has its own."""

    @property
    def parser(self) -> BaseParser: ...

    def begin_model_call(self, now: float) -> None:
        """Log whatever precedes a model call."""

    def build_messages(self, now: float) -> list[Message]: ...

    def build_constraint(self) -> Constraint: ...

    def recover_from_overflow(self, now: float, is_window_known: bool) -> bool: ...

    def process_completion(self, event: events.Generated) -> None:
        """Log `event`, and then the call, answer or correction that results from it."""

    def finalize_answer(self, now: float) -> None:
        """Log the reply, or a correction if the answer is invalid."""

    def release_caches(self) -> None: ...


class DialoguePolicy:
    __slots__ = ("_agent", "_dialogue", "_message_builder", "_turn")

    def __init__(self, turn: TurnController) -> None:
        self._turn = turn
        self._agent = turn.agent
        self._dialogue = turn.dialogue
        self._message_builder: MessageBuilder | None = None

    @property
    def parser(self) -> OutputParser:
        return self._agent.parser

    def begin_model_call(self, now: float) -> None:
        """A dialogue has no stages to log."""

    def build_messages(self, now: float) -> list[Message]:
        builder = self._update_message_builder()
        builder.set_step_names(self._get_step_names())
        if builder.needs_compaction and self._compact_history(now, has_overflowed=False):
            self._update_message_builder()
        return [*self._agent.prompt_prefix.messages, *builder.build_messages()]

    def build_constraint(self) -> Constraint:
        return build_constraint(self.parser, self._turn.get_recommended_steps)

    def recover_from_overflow(self, now: float, is_window_known: bool) -> bool:
        if not is_window_known and self._shrink_context_window(now):
            return True
        return self._compact_history(now, has_overflowed=True)

    def process_completion(self, event: events.Generated) -> None:
        event.prompt = self._agent.prompt_prefix.fingerprint
        event.offered = self._get_step_names()
        self._dialogue.apply_event(event)
        if event.finish_reason == "content_filter":
            if not self._dialogue.content_filter.should_retry:
                self._turn.abort_turn(event.at, event.finish_reason)
            return
        try:
            output = self.parser.parse_output(event.text, event.finish_reason, self._dialogue.turn.expects_plain_answer)
        except FormatError as error:
            self._turn.record_violation(event.at, Violation.from_format_error(error))
        else:
            self._process_output(event.at, output)

    def finalize_answer(self, now: float) -> None:
        final_event = self._dialogue.final_event
        if isinstance(final_event, events.Concluded):
            self._turn.emit_reply(now, final_event.status, final_event.text, final_event.reason)
        elif final_event:
            self._turn.deliver_answer(now, final_event.answer, final_event.engine_text)

    def release_caches(self) -> None:
        self._message_builder = None

    def _process_output(self, now: float, output: ParsedOutput) -> None:
        spec = self._agent.spec
        apply_event = self._dialogue.apply_event
        if output.answer is not None:
            if answer := self._turn.clean_answer(output.answer):
                draft = events.Drafted(now, output.thought, answer, output.drift)
                apply_event(attribute_draft(draft, self._agent, self._dialogue))
            else:
                self._turn.record_violation(now, Violation("format", "empty_answer"))
        elif self._dialogue.turn.tripped_breaker:
            self._turn.record_violation(now, Violation("condition", "answer_only"))
        elif output.action is not None:
            secret_names = spec.actions[output.action].secret_param_names
            args = self._add_collected_arguments(output.action, output.args or {})
            apply_event(
                events.Called(now, output.thought, output.action, args, output.drift, output.risk, secret_names)
            )
        else:
            apply_event(events.Deferred(now, spec.protocol.render_template("turn", "deferred")))
            self._turn.apply_circuit_breakers(now)

    def _add_collected_arguments(self, action_name: str, args: dict[str, Any]) -> dict[str, Any]:
        """Replace each `?` with the value that the call had when the engine asked its last question."""
        missing = self._agent.spec.actions[action_name].get_missing_params(args)
        if not missing:
            return args
        messages = (entry for entry in reversed(self._dialogue.history) if isinstance(entry, UserMessage))
        message = next(messages, None)
        call = message.pending_call if message and message.question else None
        collected = call.args if call and call.action == action_name else {}
        return {**args, **{param.name: collected[param.name] for param in missing if param.name in collected}}

    def _get_step_names(self) -> tuple[str, ...]:
        if not self._agent.prompt_prefix.lists_next_steps:
            return ()
        return self._agent.feedback.get_step_names(self._turn.get_allowed_steps())

    def _shrink_context_window(self, now: float) -> bool:
        """Set the window below the size of the request that overflowed. Return whether the request is now smaller."""
        builder = self._update_message_builder()
        rejected_size = builder.request_size
        window = max(rejected_size * 3 // 4, self._agent.prompt_prefix.token_count + MIN_DIALOGUE_TOKENS)
        if window >= builder.context_window:
            return False
        self._dialogue.apply_event(events.Resized(now, window))
        self.build_messages(now)
        return self._update_message_builder().request_size < rejected_size

    def _compact_history(self, now: float, has_overflowed: bool) -> bool:
        plan = self._update_message_builder().plan_compaction(has_overflowed)
        if plan:
            self._dialogue.apply_event(events.Compacted(now, *plan))
        return plan is not None

    def _update_message_builder(self) -> MessageBuilder:
        if self._message_builder is None or self._message_builder.is_stale:
            prefix_tokens = self._agent.prompt_prefix.token_count
            self._message_builder = MessageBuilder(self._agent.feedback, self._dialogue, prefix_tokens)
        self._message_builder.render_new_entries()
        return self._message_builder
