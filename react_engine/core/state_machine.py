"""The five-state machine. It does no I/O and reads no clock.

`tick` makes one transition, or returns the input that it requires. The runtime fetches that input and passes it to
`record_completion` or `record_result`. Every decision is an event, and `states.TRANSITIONS` gives its next state.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, Any

from .actions import Action
from .allowed_steps import AllowedSteps
from .call_controller import CallController
from .compiled_agent import CompiledAgent
from .completion import Completion, Constraint, Message
from .dialogue_state import DialogueState
from .events import Event, Generated, Header, Imported, Received, Resized, Started, Taken, Vetoed
from .host_controller import HostController
from .host_validation import build_proposal
from .parser.base import BaseParser
from .parser.incremental import IncrementalParser
from .preconditions import PreconditionResult
from .proposal import Proposal
from .reduced_state import ReplyKey
from .reply import ApprovalRequest, Reply
from .states import ACTING, ANSWERING, INITIAL, THINKING, State
from .template_keys import NoticeKey
from .turn_controller import TurnController
from .turn_policy import DialoguePolicy, TurnPolicy
from .turn_state import PendingCall, TurnState
from .validators.violation import Violation

if TYPE_CHECKING:
    from .planner.catalog import Catalog
    from .planner.requests import Planning

MAX_REBUILD_EVENTS = 50


class RequiredInput(Enum):
    MODEL = auto()  # send `build_messages()` to the model, then call `record_completion`
    HANDLER = auto()  # run the pending call, then call `record_result`
    PRECONDITIONS = auto()  # evaluate the pending call's preconditions, then call `record_precondition_result`
    EXTERNAL = auto()  # a customer message, a confirmation or a result from the host


class StateMachine:
    def __init__(
        self,
        agent: CompiledAgent,
        header: Header,
        events: Iterable[Event] = (),
        create_policy: Callable[[TurnController], TurnPolicy] = DialoguePolicy,
    ) -> None:
        """Raise ValueError if `events` is not a valid sequence of transitions."""
        agent = agent.with_timezone(header.timezone)
        self.agent = agent
        self.spec = agent.spec
        self._dialogue = DialogueState(header)
        self._turn = TurnController(agent, self._dialogue)
        self._calls = CallController(self._turn)
        self.host = HostController(self._turn)
        self._cache_revision = 0
        self.policy = create_policy(self._turn)
        for event in events:
            self._dialogue.apply_event(event)

    # Transitions

    def tick(self, now: float) -> RequiredInput | None:
        dialogue = self._dialogue
        host_state = dialogue.host
        if host_state.revision:
            self._release_stale_caches()
        if (host_state.resolution or host_state.is_in_handoff) and self.host.take_transition(now):
            return None
        state = dialogue.state
        if state is INITIAL:
            if not dialogue.inbox:
                return RequiredInput.EXTERNAL
            dialogue.apply_event(Taken(now))
        elif state is THINKING or (state is ANSWERING and dialogue.final_event is None):
            if not dialogue.mid_turn_message_count:
                self.policy.begin_model_call(now)
                return RequiredInput.MODEL
            dialogue.apply_event(Taken(now, continues=True))
        elif state is ACTING:
            if self._calls.dispatch_call(now):
                return RequiredInput.PRECONDITIONS
        elif state is ANSWERING:
            self.policy.finalize_answer(now)
        else:
            return self._tick_waiting(now)
        return None

    def _tick_waiting(self, now: float) -> RequiredInput | None:
        pending = self._dialogue.current_call
        if pending.executor == "handler" and not pending.is_started:
            self._dialogue.apply_event(Started(now))
            return RequiredInput.HANDLER
        if pending.executor == "handler":  # the log ends inside the handler, so its process died
            self._calls.record_interruption(now, "interrupted")
        elif pending.pause_reply is None:
            self._calls.pause_dialogue(now)
        elif self._dialogue.inbox:
            self._calls.process_message(now)
        else:
            return RequiredInput.EXTERNAL
        return None

    # Inputs

    def receive_message(self, message: Received) -> None:
        self._dialogue.apply_event(message)

    def import_message(self, message: Imported) -> None:
        """Add a message of another bot's history. Inside a turn it cannot be logged, and is only a source."""
        if self._dialogue.state is INITIAL:
            self._dialogue.apply_event(message)
        else:
            self._dialogue.sources.add_source("history", message.text)

    def append_events(self, events: Iterable[Event]) -> None:
        """Apply stored events. Raise ValueError at the first one that is not a valid transition."""
        for event in events:
            self._dialogue.apply_event(event)

    def record_completion(self, now: float, completion: Completion, seconds: float = 0.0, model_name: str = "") -> None:
        event = Generated(now, completion.text, completion.finish_reason, completion.usage, seconds, model_name)
        self.policy.process_completion(event)

    def record_result(self, now: float, value: object, seconds: float = 0.0) -> None:
        """Record the pending call's `Result` or plain return value."""
        self._calls.record_result(now, value, seconds)

    def record_precondition_result(self, now: float, result: PreconditionResult) -> None:
        """Also valid in place of `record_result`, if the handler evaluated the preconditions and wrote nothing."""
        self._calls.record_precondition_result(now, result)

    def record_interruption(self, now: float, cause: NoticeKey, seconds: float = 0.0) -> None:
        self._calls.record_interruption(now, cause, seconds)

    def confirm_by_token(self, now: float, token: str, approve: bool) -> None:
        self._calls.confirm_by_token(now, token, approve)

    def reject_call(self, now: float, violation: Violation) -> None:
        self._calls.reject_call(now, violation)

    def get_proposal(self, now: float) -> Proposal | None:
        """Return the call or answer that the next tick would accept, for the host's validators."""
        self._release_stale_caches()
        return build_proposal(self._turn, now)

    def reject_proposal(self, now: float, reason: str) -> None:
        self._dialogue.apply_event(Vetoed(now, reason))
        violation = Violation("condition", "vetoed", {"reason": reason})
        if self._dialogue.state is ACTING:
            self._calls.reject_call(now, violation)
        else:
            self._turn.record_violation(now, violation)

    def abort_turn(self, now: float, reason: str) -> None:
        self._turn.abort_turn(now, reason)

    # The model request

    @property
    def parser(self) -> BaseParser:
        return self.policy.parser

    def build_messages(self, now: float) -> list[Message]:
        return self.policy.build_messages(now)

    def build_constraint(self) -> Constraint:
        return self.policy.build_constraint()

    @property
    def supports_planner(self) -> bool:
        return isinstance(self.policy, DialoguePolicy)

    def plan_step(self, catalog: Catalog, now: float) -> Planning[str]:
        """Compose the next output from small model requests, in place of the one that `build_messages` returns."""
        from .planner.step import plan_step

        return plan_step(catalog, self._turn, self.spec.get_local_date(now))

    def set_context_window(self, now: float, window: int) -> None:
        """Log the context window that the model reports. The `window` setting takes precedence over it."""
        if window != self._dialogue.context_window and self.spec.settings.window is None:
            self._dialogue.apply_event(Resized(now, window))

    def recover_from_overflow(self, now: float, is_window_reported: bool = False) -> bool:
        """Compact the history after the server rejected the request's size. Return False if nothing can shrink."""
        return self.policy.recover_from_overflow(now, is_window_reported or self.spec.settings.window is not None)

    def create_stream_parser(self, now: float, starts_in_reasoning: bool) -> IncrementalParser:
        # A queued message will restart the step, and the host's validators need the whole answer.
        is_withheld = self._dialogue.inbox or self.spec.validators
        can_stream = None if is_withheld else partial(self._turn.can_stream_sentence, now)
        return IncrementalParser(self.parser, self.turn.expects_plain_answer, can_stream, starts_in_reasoning)

    # Queries. Callers must not mutate what these return.

    @property
    def header(self) -> Header:
        return self._dialogue.header

    @property
    def context(self) -> Mapping[str, Any]:
        return self._dialogue.host.context

    @property
    def host_context(self) -> Mapping[str, Any]:
        """`context` without the values that actions have set."""
        return self._dialogue.host.host_context

    def accepts_context(self, context: Mapping[str, Any]) -> bool:
        """Whether `context` has been the dialogue's at some time since the last change of customer."""
        return context in self._dialogue.host.accepted_contexts

    @property
    def customer_start_index(self) -> int:
        return self._dialogue.host.customer_start_index

    @property
    def is_in_handoff(self) -> bool:
        return self._dialogue.host.is_in_handoff

    def list_approval_requests(self) -> list[ApprovalRequest]:
        return self._dialogue.host.list_approval_requests(self.header)

    @property
    def secret_arguments(self) -> Sequence[Any]:
        return self._dialogue.secret_values

    @property
    def events(self) -> Sequence[Event]:
        """A live view of the log."""
        return self._dialogue.events

    @property
    def state(self) -> State:
        return self._dialogue.state

    @property
    def turn(self) -> TurnState:
        return self._dialogue.turn

    @property
    def last_reply(self) -> Reply | None:
        return self._dialogue.last_reply

    @property
    def pending_call(self) -> PendingCall | None:
        return self._dialogue.pending_call

    @property
    def current_call(self) -> PendingCall:
        """`pending_call`, in the states that have one."""
        return self._dialogue.current_call

    @property
    def pending_action(self) -> Action:
        return self._calls.action

    @property
    def is_call_read_only(self) -> bool:
        return self._calls.is_read_only

    @property
    def is_about_to_dispatch(self) -> bool:
        """Whether the next tick validates the pending call."""
        return self._dialogue.state is ACTING and not self._dialogue.mid_turn_message_count

    @property
    def has_queued_message(self) -> bool:
        return bool(self._dialogue.inbox)

    @property
    def is_reply_pending(self) -> bool:
        return bool(self._dialogue.inbox) or not self._dialogue.is_awaiting_input

    @property
    def has_unreported_write(self) -> bool:
        """Whether a write has run, and no reply has told the customer its outcome."""
        return any(report.outcome for report in self._dialogue.reports)

    def get_recommended_steps(self) -> AllowedSteps:
        return self._turn.get_recommended_steps()

    def has_received(self, key: ReplyKey) -> bool:
        return key in self._dialogue.replies_by_key

    def get_reply(self, key: ReplyKey) -> Reply | None:
        return self._dialogue.replies_by_key.get(key)

    def get_idempotency_key(self) -> str:
        return self._dialogue.get_idempotency_key()

    def has_untraceable_figure(self, now: float, text: str) -> bool:
        """Trace the figures of `text`, whatever the `trace` setting."""
        evidence = self._turn.validation_context.evidence
        return None in evidence.trace_figures(text, self.spec.get_local_date(now)).values()

    def release_caches(self) -> None:
        """Drop the message builder and validators of a short log, since most dialogues are idle. They are rebuilt."""
        if len(self._dialogue.events) < MAX_REBUILD_EVENTS:
            self._turn.release_caches()
            self.policy.release_caches()

    def _release_stale_caches(self) -> None:
        if self._cache_revision != self._dialogue.host.revision:
            self._cache_revision = self._dialogue.host.revision
            self._turn.release_caches()
            self.policy.release_caches()
