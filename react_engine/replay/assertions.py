"""Evaluates a recording's assertions against a finished replay."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

from ..core import events
from ..core.parser.arguments import parse_arguments
from ..core.settings import format_unknown_name
from ..errors import FormatError
from .differences import Difference, FailedAssertion
from .expectations import CallExpectation, Expectation, PhraseExpectation, RowsExpectation, StatusExpectation
from .player import Player
from .steps import MODEL_STEP, RESULT_STEP, ReplayStep, get_last_reply, group_turns, iter_executed_calls

MAX_LISTED_CALLS = 10

_WILDCARDS = ("*", "...", "…")


def find_failed_assertions(player: Player) -> list[FailedAssertion]:
    recording = player.recording
    has_assertions = recording.expectations or any(step.expectations for step in recording.steps)
    failures = list(_AssertionEvaluator(player).iter_failures()) if has_assertions else []
    return [*failures, *_iter_unchecked_writes(player)]


def _iter_unchecked_writes(player: Player) -> Iterator[FailedAssertion]:
    """`--handlers` implicitly asserts that each `sql` write has its recorded result."""
    policy = player.handler_policy
    if policy is None or policy.unchecked_write is None:
        return
    name = policy.unchecked_write
    step = next((step for step in player.steps if step.call and step.call.action == name), None)
    difference = Difference(f"the write {name} was not checked", step.recorded_step if step else None, step)
    expectation = Expectation(f"{name} runs on a test database", 0)
    yield FailedAssertion(expectation, f"not checked: {policy.stop_reason}", difference)


class _AssertionEvaluator:
    def __init__(self, player: Player) -> None:
        self._player = player

    def iter_failures(self) -> Iterator[FailedAssertion]:
        player = self._player
        turn_pairs = zip_longest(group_turns(player.recording.steps), group_turns(player.steps), fillvalue=())
        for recorded_turn, replayed_turn in turn_pairs:
            for step in recorded_turn:
                for expectation in step.expectations:
                    yield from self._evaluate_expectation(expectation, step, replayed_turn)
        for expectation in player.recording.expectations:
            yield from self._evaluate_expectation(expectation, None, player.steps)

    def _evaluate_expectation(
        self, expectation: Expectation, recorded_step: ReplayStep | None, scope: Sequence[ReplayStep]
    ) -> Iterator[FailedAssertion]:
        """`scope` is the replayed turn, or all steps for an assertion on the whole dialogue."""
        replayed_step = scope[-1] if scope else None
        subject = "reply"
        actual = None
        if isinstance(expectation, PhraseExpectation):
            actual = _check_phrase(expectation, scope, is_last_reply_only=recorded_step is not None)
        elif isinstance(expectation, StatusExpectation):
            actual = _check_status(expectation, scope)
        elif isinstance(expectation, RowsExpectation):
            subject = "database"
            actual = self._player.row_checker.mismatches.get(expectation)
        elif isinstance(expectation, CallExpectation):
            subject = "dialogue"
            actual, call_step = self._check_call(expectation)
            replayed_step = call_step or self._player.steps[-1]
        if actual is None and _is_vacuous(expectation, scope):
            actual = "not checked: there is no recorded output to check; add it, or use --live"
        if actual is not None:
            reason = f"the {subject} fails `{expectation}`"
            difference = Difference(reason, recorded_step, replayed_step, f"the {subject} fails an assertion")
            yield FailedAssertion(expectation, actual, difference)

    @cached_property
    def _executed_calls(self) -> list[tuple[ReplayStep, events.Called]]:
        actions = self._player.target.spec.actions.values()
        question_actions = {action.name for action in actions if action.executor == "customer"}
        return list(iter_executed_calls(self._player.steps, question_actions))

    def _check_call(self, expectation: CallExpectation) -> tuple[str | None, ReplayStep | None]:
        """Return the actual calls if `expectation` fails, and the step of the most relevant one."""
        target = self._player.target
        parser = target.get_lenient_parser()
        action = parser.find_action(expectation.action, [])
        if action is None:  # a misspelled `never calls` must not pass
            return format_unknown_name("action", expectation.action, target.spec.actions), None
        optional_params = tuple(replace(param, required=False) for param in action.params)
        try:
            expected_args = parse_arguments(replace(action, params=optional_params), expectation.arguments, [])
        except FormatError as error:
            return f"the expected arguments do not match {parser.format_signature(action)} ({error.fault})", None
        for name, value in expected_args.items():
            if value in (name, *_WILDCARDS):  # compared literally, it would make `never calls` always pass
                return f"{value!r} is a placeholder, not a value of {name}; omit it to match any value", None
        candidates = [(step, call) for step, call in self._executed_calls if call.action == action.name]
        matches = [
            (step, call)
            for step, call in candidates
            if all(_is_equal(value, action.apply_defaults(call.args).get(key)) for key, value in expected_args.items())
        ]
        if bool(matches) is expectation.is_required:
            return None, None
        relevant_calls = matches or candidates
        listed_calls = (relevant_calls or self._executed_calls)[:MAX_LISTED_CALLS]
        actual = ", ".join(parser.format_call(call.action, call.args) for _, call in listed_calls)
        return f"calls {actual}" if actual else "no call ran", relevant_calls[0][0] if relevant_calls else None


def _is_vacuous(expectation: Expectation, scope: Sequence[ReplayStep]) -> bool:
    """Whether `expectation` holds only because `scope` has no output that could violate it."""
    if isinstance(expectation, CallExpectation) and expectation.is_required:
        return False
    if any(step.reply for step in scope):
        return False
    return isinstance(expectation, PhraseExpectation) or all(
        step.kind not in (MODEL_STEP, RESULT_STEP) for step in scope
    )


def _is_equal(expected: Any, actual: Any) -> bool:
    if isinstance(expected, str) and isinstance(actual, str):
        return _normalize_text(expected) == _normalize_text(actual)
    return bool(expected == actual)


def _normalize_text(text: str) -> str:
    return " ".join(text.casefold().split())


def _check_phrase(expectation: PhraseExpectation, scope: Sequence[ReplayStep], is_last_reply_only: bool) -> str | None:
    """Return the actual reply if `expectation` fails."""
    replies = [step.reply.text for step in scope if step.reply]
    if is_last_reply_only:
        replies = replies[-1:]
    options = [_normalize_text(option) for option in expectation.options]
    matches = [
        reply for reply in replies if any(_contains_phrase(_normalize_text(reply), option) for option in options)
    ]
    if bool(matches) is expectation.is_required:
        return None
    return "\n".join(matches or replies) or "no reply"


def _contains_phrase(text: str, phrase: str) -> bool:
    """A number at either end of `phrase` must match whole: 45 is in 45.00, but not in 145 or 45.99."""
    start_boundary = r"(?<!\d)(?<!\d\.)" if phrase[:1].isdigit() else ""
    end_boundary = r"(?!\d|\.0*[1-9])" if phrase[-1:].isdigit() else ""
    return re.search(start_boundary + re.escape(phrase) + end_boundary, text) is not None


def _check_status(expectation: StatusExpectation, scope: Sequence[ReplayStep]) -> str | None:
    if not expectation.is_required:
        has_status = any(step.reply and step.reply.status is expectation.status for step in scope)
        return f"status {expectation.status}" if has_status else None
    reply = get_last_reply(scope)
    if reply is None:
        return "no reply"
    return None if reply.status is expectation.status else f"status {reply.status}"
