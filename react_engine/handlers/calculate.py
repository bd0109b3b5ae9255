"""The `calculate` handler."""

from __future__ import annotations

from ..core.arithmetic import CalculationError, calculate
from ..core.results import Call, Notice, Outcome, Result


def handle_calculation(call: Call) -> Result:
    (expression,) = call.args.values()
    try:
        return Result.success(calculate(str(expression)))
    except CalculationError as error:
        return Result(Outcome.FATAL_ERROR, notice=Notice(error.error_code))
