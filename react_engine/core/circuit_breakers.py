"""The circuit breakers, which end a turn that makes no progress. To add one, add a row to `CIRCUIT_BREAKERS`.

A breaker warns the model one step before it trips, because stopping at the first sign of a loop would end many runs
that go on to succeed. After it trips, the model gets one call in which it may only answer.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .events import Tripped, Warned
from .protocol import Protocol
from .results import Outcome
from .settings import Settings
from .template_keys import BreakerKey
from .turn_state import TurnState

MAX_STEPS_WITHOUT_PROGRESS = 8
MAX_TOTAL_STEPS = 32

_NON_RETRYABLE_OUTCOMES = (Outcome.NOT_FOUND, Outcome.FATAL_ERROR)


class CircuitBreaker(NamedTuple):
    name: BreakerKey  # also `reply.reason`, and the key of its message in the protocol
    count_remaining: Callable[[TurnState, Settings], int]
    warning_key: BreakerKey | None = None  # None if a correction already serves as the warning
    should_warn: Callable[[TurnState], bool] = lambda turn: True


def _count_remaining_steps(turn: TurnState, settings: Settings) -> int:
    """Unless `max_steps` is set, a result that differs from the earlier ones adds a step, up to `MAX_TOTAL_STEPS`."""
    progress_count = max(len(turn.distinct_results) - 1, 0)
    step_limit = settings.max_steps or min(MAX_STEPS_WITHOUT_PROGRESS + progress_count, MAX_TOTAL_STEPS)
    return step_limit - turn.step_count


# If several trip at once, the first is reported, so the least specific comes last.
CIRCUIT_BREAKERS = (
    CircuitBreaker("format_errors", lambda turn, settings: settings.max_corrections - turn.correction_count),
    CircuitBreaker("repeat", lambda turn, settings: settings.max_repeats - turn.repeat_count),
    CircuitBreaker(
        "failures",
        lambda turn, settings: settings.max_failures - turn.failure_count,
        "failures_warning",
        lambda turn: turn.failure_count > 0,
    ),
    CircuitBreaker("max_steps", _count_remaining_steps, "max_steps_warning"),
)


def check_circuit_breakers(
    now: float, turn: TurnState, settings: Settings, protocol: Protocol
) -> Tripped | Warned | None:
    warning = None
    for breaker in CIRCUIT_BREAKERS:
        remaining_count = breaker.count_remaining(turn, settings)
        if remaining_count <= 0:
            return trip_breaker(now, breaker.name, protocol)
        if remaining_count == 1 and breaker.warning_key and not warning and breaker.should_warn(turn):
            warning = Warned(now, breaker.name, protocol.render_template("breakers", breaker.warning_key))
    if warning:
        return warning
    # A model that repeats a failed call seldom recovers, so that warning precedes the first repeat.
    has_call_failed = bool(turn.calls) and turn.calls[-1][1] in _NON_RETRYABLE_OUTCOMES
    if has_call_failed and not turn.repeat_count and settings.max_repeats > 1:
        return Warned(now, "repeat", protocol.render_template("breakers", "repeat_warning"))
    return None


def trip_breaker(now: float, name: BreakerKey, protocol: Protocol) -> Tripped:
    cause = protocol.render_template("breakers", name)
    answer_instruction = protocol.render_template("turn", "begin")
    return Tripped(now, name, protocol.render_template("breakers", "answer_now", why=cause, begin=answer_instruction))
