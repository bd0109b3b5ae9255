"""Evaluates the pending call's preconditions, fetching each row under the action's timeout."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ..core.preconditions import PreconditionResult
from ..core.results import Call
from ..core.state_machine import StateMachine
from .effects import EffectGenerator
from .handler_invoker import RunHandler, build_call, record_precondition_result


def invoke_preconditions(
    machine: StateMachine, secrets: Mapping[str, Any], clock: Callable[[], float]
) -> EffectGenerator[None]:
    try:
        result = yield from _evaluate_preconditions(build_call(machine, secrets, clock()))
    except Exception:
        result = PreconditionResult(error=traceback.format_exc())
    record_precondition_result(machine, result, secrets, clock())


def _evaluate_preconditions(call: Call) -> EffectGenerator[PreconditionResult]:
    assert call.precondition_check
    evaluation = call.precondition_check.evaluate()
    row = None
    while True:
        try:
            fetch_row, variables = evaluation.send(row)
        except StopIteration as stop:
            result: PreconditionResult = stop.value
            return result
        row = yield RunHandler(fetch_row, replace(call, variables=variables))
