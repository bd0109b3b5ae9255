"""Compares a replay with its recording by the outcome of each turn, whatever the wording of the model's outputs."""

from __future__ import annotations

import json
from itertools import zip_longest

from ..core import events
from .differences import (
    ComparisonResult,
    Difference,
    FailedAssertion,
    describe_missing_observation,
    describe_result_change,
    describe_status_change,
)
from .equivalence import FigureComparator, find_changed_fields, is_equivalent_call
from .player import Player
from .polarity import is_polarity_flipped
from .steps import MESSAGES_SOURCE, RESULT_STEP, USER_STEP, ReplayStep, get_last_reply, group_turns

MAX_LISTED_VALUES = 10

_Turn = list[ReplayStep]


def compare_outcomes(player: Player, failed_assertions: list[FailedAssertion]) -> ComparisonResult:
    """Compare calls, statuses and answers. Other reads that lead to the same outcome differ, but succeed."""
    comparator = _OutcomeComparator(player)
    turn_pairs = zip_longest(group_turns(player.recording.steps), group_turns(player.steps), fillvalue=_Turn())
    for recorded_turn, replayed_turn in turn_pairs:
        comparator.compare_turn(recorded_turn, replayed_turn)
    comparison = comparator.comparison
    comparison.failed_assertions = failed_assertions
    for failure in failed_assertions:
        comparison.record_difference(failure.difference)
    return comparison


class _OutcomeComparator:
    def __init__(self, player: Player) -> None:
        self.comparison = ComparisonResult()
        self._player = player
        self._spec = player.target.spec
        self._figures = FigureComparator(self._spec, self._spec.get_local_date(player.now))
        # An imported bot asks its questions, and asks for confirmation, in ordinary answers.
        self._is_import = player.recording.source_format == MESSAGES_SOURCE

    def compare_turn(self, recorded: _Turn, replayed: _Turn) -> None:
        record_difference = self.comparison.record_difference
        for step in recorded:
            if step.kind == USER_STEP:
                self._figures.add_user_message(step.input_event.text)
        # A turn in which the recorded model tripped a circuit breaker is no baseline.
        is_baseline = not any(step.breaker for step in recorded)
        if is_baseline:
            self._compare_calls(recorded, replayed)
        for step in replayed:
            if step is self._player.unmatched_call:
                self._record_unmatched_call(step)
            if step.breaker and is_baseline:
                record_difference(Difference(f"the {step.breaker} breaker now fires", None, step), is_failure=False)
        self._compare_write_results(replayed)
        if not recorded:
            return
        reply = get_last_reply(replayed)
        if not replayed:
            record_difference(Difference("this turn is not reached", recorded[-1], None))
        elif reply and reply.status is events.Status.GAVE_UP:
            record_difference(Difference("the engine gives up", recorded[-1], replayed[-1]))
        elif is_baseline and (change := self._describe_reply_change(recorded[-1], reply)):
            category, values = change
            reason = f"{category} {', '.join(values[:MAX_LISTED_VALUES])}".rstrip()
            record_difference(Difference(reason, recorded[-1], replayed[-1], f"{category} …" if values else ""))

    def _record_unmatched_call(self, step: ReplayStep) -> None:
        reason = describe_missing_observation(step)
        first_difference = self.comparison.difference
        if first_difference and first_difference.replayed is step:
            first_difference.reason += f"; {reason}"
        self.comparison.record_difference(Difference(reason, None, step))

    def _compare_write_results(self, replayed: _Turn) -> None:
        """Only the status is compared, since a write may return its reworded arguments."""
        call = None
        for step in replayed:
            call = step.call or call
            if step.kind == RESULT_STEP and step.recorded_step and call and self._is_write(call):
                expected = events.Observed(0, step.recorded_step.input_event.status, "")
                if reason := describe_result_change(expected, step.input_event):
                    self.comparison.record_difference(Difference(reason, step.recorded_step, step))

    def _is_write(self, call: events.Called) -> bool:
        action = self._spec.actions.get(call.action)
        return action is None or action.risk != "low"

    def _compare_calls(self, recorded: _Turn, replayed: _Turn) -> None:
        comparison = self.comparison
        expected_calls = {step: step.call for step in recorded if step.call}
        extra_calls = {
            step: step.call for step in replayed if step.call and not (self._is_import and step.executor == "customer")
        }
        comparison.expected_call_count += len(expected_calls)
        missed_calls = {}
        for step, call in expected_calls.items():
            matches = (other for other in extra_calls if is_equivalent_call(self._spec, call, extra_calls[other]))
            if match := next(matches, None):
                del extra_calls[match]
            else:
                missed_calls[step] = call
        for step, call in missed_calls.items():
            if match := next((other for other in extra_calls if extra_calls[other].action == call.action), None):
                del extra_calls[match]
                comparison.wrong_argument_count += 1
                difference = Difference(f"{call.action} has other arguments", step, match)
            else:
                comparison.skipped_call_count += 1
                substitute_step = next(iter(extra_calls or replayed[-1:]), None)
                difference = Difference(f"{call.action} is skipped", step, substitute_step)
            comparison.record_difference(difference, self._is_write(call))
        for step, call in extra_calls.items():
            comparison.record_difference(
                Difference(f"{call.action} is an extra step", None, step), self._is_write(call)
            )

    def _describe_reply_change(
        self, recorded_step: ReplayStep, reply: events.Replied | None
    ) -> tuple[str, list[str]] | None:
        """Return the kind of change, and the fields or figures that it concerns."""
        parsed_event = recorded_step.parsed_event
        answer = (
            parsed_event.answer if isinstance(parsed_event, events.Drafted) and not recorded_step.correction else ""
        )
        status = events.Status.ANSWER if answer else None
        if recorded_step.reply:
            status = recorded_step.reply.status
        is_asking = self._is_import and reply and reply.status in (events.Status.QUESTION, events.Status.CONFIRM)
        if status and not is_asking and (reply is None or reply.status is not status):
            return describe_status_change(status, reply), []
        if not answer or reply is None or answer == reply.text:
            return None
        if self._player.recording.is_extraction:
            changed_fields = find_changed_fields(json.loads(answer), json.loads(reply.text))
            return ("other values for", changed_fields) if changed_fields else None
        if is_polarity_flipped(answer, reply.text):
            return "the answer's yes or no is reversed", []
        missing_figures = self._figures.find_missing_figures(answer, reply.text)
        return ("the answer leaves out", missing_figures) if missing_figures else None
