"""The result types of a comparison between a replay and its recording."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..core import events
from .expectations import Expectation
from .steps import ReplayStep


@dataclass(slots=True)
class Difference:
    reason: str
    recorded: ReplayStep | None
    replayed: ReplayStep | None
    category: str = ""  # groups differences in reports, if `reason` contains values of one dialogue


@dataclass(slots=True)
class FailedAssertion:
    expectation: Expectation
    actual: str
    difference: Difference


@dataclass(slots=True)
class ComparisonResult:
    difference: Difference | None = None  # the first one
    expected_call_count: int = 0
    skipped_call_count: int = 0
    wrong_argument_count: int = 0  # calls made with other arguments than recorded
    success: bool = True
    failed_assertions: list[FailedAssertion] = field(default_factory=list)

    def record_difference(self, difference: Difference, is_failure: bool = True) -> None:
        self.difference = self.difference or difference
        self.success &= not is_failure


def describe_status_change(expected: events.Status | None, actual: events.Replied | None) -> str:
    actual_status = actual.status if actual else None
    return f"the customer now gets {format_status(actual_status)}, in place of {format_status(expected)}"


def format_status(status: events.Status | None) -> str:
    return f"`{status}`" if status else "no reply"


def describe_missing_observation(step: ReplayStep) -> str:
    subject = f"this call of {step.call.action}" if step.call else "this call"
    return f"{subject} has no recorded observation"


def describe_result_change(expected: events.Observed, actual: events.Observed) -> str | None:
    # The engine describes an empty result, appends attempt counts, and changes a terminal action's status.
    is_success = actual.status in ("success", "terminal", "handoff")
    if expected.status is not actual.status and not (expected.status == "success" and is_success):
        return f"the result is now {actual.status}, in place of {expected.status}"
    if is_success and expected.text not in ("", actual.text) and expected.text.split() != actual.text.split():
        return "the result is now different"
    return None
