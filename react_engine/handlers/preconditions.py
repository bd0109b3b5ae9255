"""Compiles the `query` or `function` of a precondition to a handler, and validates the names that it uses."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ..core.actions import Action, check_template
from ..core.preconditions import Precondition, Variables, get_variable_names
from ..core.results import Call
from ..core.serialization import to_json_data
from ..core.settings import format_unknown_name
from ..errors import UsageError
from .functions import is_async
from .load_context import LoadContext
from .values import get_template_values


class PreconditionNameError(UsageError):
    """The key `key` of the precondition at `index` uses a name that is undefined or ambiguous there."""

    def __init__(self, index: int, key: str, cause: str) -> None:
        super().__init__(cause)
        self.index = index
        self.key = key


def compile_precondition(precondition: Precondition, context: LoadContext) -> Precondition:
    """Raise ValueError if its query or function is unusable."""
    if precondition.fetch_row:
        return precondition
    if precondition.query:
        from .sql.row_query import RowQuery

        query = RowQuery(context.database, precondition.query)
        return replace(precondition, fetch_row=query, input_names=query.parameters, columns=query.columns)
    if precondition.function:
        return _compile_function(precondition, precondition.function)
    return precondition


def compile_preconditions(action: Action, context: LoadContext) -> Action:
    """Compile and validate the preconditions of an action that was defined in Python."""
    try:
        action = replace(action, preconditions=[compile_precondition(item, context) for item in action.preconditions])
        validate_precondition_names(action)
    except (ValueError, UsageError) as error:
        raise UsageError(f"{action.name}: {error}") from None
    return action


def _compile_function(precondition: Precondition, function: Callable[..., Any]) -> Precondition:
    if not callable(function):
        raise ValueError(f"a precondition's function must be callable, not {type(function).__name__}")
    parameters = inspect.signature(function).parameters.values()
    named = [item for item in parameters if item.kind in (item.POSITIONAL_OR_KEYWORD, item.KEYWORD_ONLY)]
    required_names = frozenset(item.name for item in named if item.default is item.empty)

    def build_arguments(call: Call) -> dict[str, Any]:
        values = {**dict.fromkeys(required_names), **get_template_values(call)}
        return {item.name: values[item.name] for item in named if item.name in values}

    async def fetch_row_async(call: Call) -> Variables | None:
        return _convert_to_row(await function(**build_arguments(call)))

    def fetch_row(call: Call) -> Variables | None:
        return _convert_to_row(function(**build_arguments(call)))

    handler = fetch_row_async if is_async(function) else fetch_row
    return replace(precondition, fetch_row=handler, input_names=required_names)


def _convert_to_row(value: Any) -> Variables | None:
    if value is None or isinstance(value, bool):
        return {} if value else None
    row = value if isinstance(value, Mapping) else to_json_data(value)
    if not isinstance(row, Mapping):  # as a truth value, the text "not allowed" would pass
        raise TypeError(f"a precondition's function must return a record, a bool or None, not {type(value).__name__}")
    return row


def validate_precondition_names(action: Action) -> None:
    """Raise PreconditionNameError. Names after a precondition with unknown columns are checked at run time."""
    input_names = [*action.params_by_name, *action.context]
    for index, precondition in enumerate(action.preconditions):
        earlier_names = get_variable_names(action.preconditions[:index])
        variable_names = get_variable_names(action.preconditions[: index + 1])
        unknown_names = precondition.input_names.difference(input_names, earlier_names or ())
        if earlier_names is not None and unknown_names:
            source_key = "query" if precondition.query else "function"
            cause = format_unknown_name("name", min(unknown_names), [*input_names, *earlier_names])
            raise PreconditionNameError(index, source_key, f"{source_key}: {cause}")
        try:
            if precondition.check:
                precondition.check.validate_names(input_names, variable_names)
        except ValueError as error:
            raise PreconditionNameError(index, "check", f"check: {error}") from None
        # With no row, the precondition's own columns are undefined.
        message_names = earlier_names if precondition.fetch_row else variable_names
        try:
            names = None if message_names is None else [*action.params_by_name, *message_names]
            check_template("message", precondition.message, names)
        except UsageError as error:
            raise PreconditionNameError(index, "message", str(error)) from None
