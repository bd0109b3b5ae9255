"""The parts of the dialogue state that last for one turn or one call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from . import events
from .results import Outcome

CallKey = tuple[str, Mapping[str, Any]]  # the action's name and the arguments

REPEAT_DETECTION_WINDOW = 3  # calls


@dataclass(slots=True)
class TurnState:
    """The circuit breakers' counters. Each customer message resets them; `writes` lasts for the request."""

    step_count: int = 0
    correction_count: int = 0  # consecutive
    failure_count: int = 0  # consecutive
    repeat_count: int = 0  # a repeat warning counts as one
    calls: list[tuple[CallKey, Outcome]] = field(default_factory=list)  # since the last successful write
    writes: list[CallKey] = field(default_factory=list)  # the successful ones
    distinct_results: set[int] = field(default_factory=set)  # hashes of the successful ones
    has_observation_or_deferral: bool = False
    tripped_breaker: str | None = None

    @property
    def expects_plain_answer(self) -> bool:
        """Whether a protocol with `answers: plain` now takes unprefixed text as the answer."""
        return self.has_observation_or_deferral or self.tripped_breaker is not None

    def get_non_repeatable_calls(self) -> list[CallKey]:
        fatal_error = Outcome.FATAL_ERROR  # looking up an enum member costs more than the rest of an iteration
        failed_calls = [call for call, outcome in self.calls[:-REPEAT_DETECTION_WINDOW] if outcome is fatal_error]
        recent_calls = self.calls[-REPEAT_DETECTION_WINDOW:]
        return (
            self.writes
            + failed_calls
            + [call for call, outcome in recent_calls if outcome is not Outcome.RETRYABLE_ERROR]
        )


@dataclass(slots=True)
class PendingCall:
    """A call between its proposal and its result."""

    call: events.Called
    event_index: int
    confirmation_request: events.Held | None = None
    question_index: int = 0  # the log index at which the confirmation question was first asked
    question_time: float = 0.0
    is_approved: bool = False
    is_reminded: bool = False  # an unclear reply has already made the engine repeat the question
    executor: str | None = None  # None until the call is dispatched
    risk: str = "low"
    call_id: str = ""  # the canonical identity, set on dispatch
    defaults: Mapping[str, Any] | None = None
    is_started: bool = False
    variables: Mapping[str, Any] = field(default_factory=dict)  # from the preconditions
    rollback_count: int = 0  # how often the write's transaction has found changed variables
    pause_reply: events.Replied | None = None  # the reply that paused the dialogue
