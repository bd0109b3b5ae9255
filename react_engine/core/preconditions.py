"""An action's `preconditions`, and their evaluation for one call.

The evaluation is a generator that requests each row, so the runtime and an SQL transaction can both drive it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ..errors import UsageError
from .expressions import Expression, ExpressionError
from .placeholders import parse_placeholders
from .redaction import redact_json
from .serialization import to_json_data
from .settings import format_unknown_name

PRECONDITION_KEYS = ("query", "function", "check", "message")

Variables = Mapping[str, Any]


@dataclass(frozen=True)
class Precondition:
    """`query` or `function` must return a row, whose columns become variables. Then `check` must be true."""

    message: str
    check: Expression | None = None
    query: str | None = None
    function: Callable[..., Any] | None = None
    # Set by `handlers.preconditions.compile_precondition`.
    fetch_row: Callable[[Any], Any] | None = None  # a handler that returns a mapping, or None for no row
    input_names: frozenset[str] = frozenset()  # the values that `fetch_row` reads
    columns: tuple[str, ...] | None = None  # None if only the row itself shows them, as for `SELECT *`

    @classmethod
    def from_mapping(cls, options: Any) -> Precondition:
        if not isinstance(options, Mapping):
            raise UsageError("each precondition must be a map with `message`, and `query`, `function` or `check`")
        if unknown_keys := options.keys() - set(PRECONDITION_KEYS):
            raise UsageError(format_unknown_name("key", min(unknown_keys), PRECONDITION_KEYS))
        if not isinstance(options.get("message"), str) or not options["message"].strip():
            raise UsageError("a precondition needs a `message`, which the customer gets if it fails")
        source_count = sum(bool(options.get(key)) for key in ("query", "function"))
        if source_count > 1 or not (source_count or options.get("check") is not None):
            raise UsageError("a precondition needs a `check`, or one of `query` and `function`, or both")
        if not isinstance(options.get("query", ""), str):
            raise UsageError("a precondition's query must be an SQL statement; pass a callable as `function`")
        check = options.get("check")
        try:
            expression = check if check is None or isinstance(check, Expression) else Expression(str(check))
        except ValueError as error:
            raise UsageError(f"check: {error}") from None
        return cls(**{**options, "check": expression}, columns=None if source_count else ())


def get_variable_names(preconditions: Sequence[Precondition]) -> list[str] | None:
    """Return None if some columns are unknown before the call."""
    if any(precondition.columns is None for precondition in preconditions):
        return None
    return [name for precondition in preconditions for name in precondition.columns or ()]


@dataclass(frozen=True, slots=True)
class PreconditionResult:
    variables: Variables = field(default_factory=dict)  # for the log: JSON, with secrets masked
    message: str | None = None  # the template of the precondition that failed
    error: str | None = None  # why the evaluation was impossible, for the developer
    native_variables: Variables = field(default_factory=dict, repr=False)  # all of them, as they were fetched

    @property
    def is_satisfied(self) -> bool:
        return self.message is None and self.error is None


@dataclass(frozen=True, slots=True)
class PreconditionCheck:
    preconditions: Sequence[Precondition]
    inputs: Variables = field(repr=False)  # every parameter and context value; a column never replaces one
    now: datetime
    logged_names: Collection[str]  # the variables that are used after the check; other columns stay out of the log
    secret_values: list[Any] = field(repr=False)
    pinned_variables: Variables = field(default_factory=dict)  # the values that the decision to dispatch relied on

    def evaluate(self) -> Generator[tuple[Callable[[Any], Any], Variables], Variables | None, PreconditionResult]:
        """Yield each `fetch_row` with the variables so far. The caller sends back its row."""
        variables: dict[str, Any] = {}
        for precondition in self.preconditions:
            if precondition.query or precondition.function:
                if precondition.fetch_row is None:
                    return PreconditionResult(error="the precondition has not been compiled")
                if missing_names := precondition.input_names - {*variables, *self.inputs}:
                    return PreconditionResult(error=format_unknown_name("variable", min(missing_names), variables))
                row = yield precondition.fetch_row, variables
                if row is None:
                    return self._build_result(variables, precondition.message)
                variables |= {name: value for name, value in row.items() if name not in self.inputs}
            try:
                if precondition.check and not precondition.check.evaluate({**variables, **self.inputs}, self.now):
                    return self._build_result(variables, precondition.message)
            except ExpressionError as error:
                return PreconditionResult(error=str(error))
        return self._build_result(variables, None)

    def permits_call(self, result: PreconditionResult) -> bool:
        """Whether a call that has been dispatched may proceed after the repeated evaluation `result`."""
        is_unchanged = all(result.variables.get(name) == value for name, value in self.pinned_variables.items())
        return result.is_satisfied and is_unchanged

    def _build_result(self, variables: Variables, message: str | None) -> PreconditionResult:
        names = set(self.logged_names if message is None else parse_placeholders(message)).difference(self.inputs)
        if missing_names := names - variables.keys():
            return PreconditionResult(error=format_unknown_name("variable", min(missing_names), variables))
        logged = {name: _round_float(variables[name]) for name in sorted(names)}
        return PreconditionResult(redact_json(to_json_data(logged), self.secret_values), message, None, variables)


def _round_float(value: Any) -> Any:
    """Drop the binary rounding error of a database's arithmetic, so that 100.1 - 100 is 0.1."""
    return round(value, 9) if isinstance(value, float) else value
