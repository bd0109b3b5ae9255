"""`sets_context`: reads context values from the fields of a successful result."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from .actions import Action
from .redaction import REDACTION_MASK
from .results import Notice, Outcome, Result, to_text
from .values import iter_scalar_strings

_FALSE_TEXTS = ("false", "0", "0.0")


def extract_context_values(
    action: Action, args: Mapping[str, Any], result: Result, context: Mapping[str, Any]
) -> tuple[Result, dict[str, Any]]:
    """Return the result to record, and the values to add to `context`. An existing value is never replaced.

    If a read does not identify exactly the current customer, its text is withheld, since it describes someone else.
    """
    if not action.sets_context or result.status not in (Outcome.SUCCESS, Outcome.TERMINAL):
        return result, {}
    record = _get_record(result, args)
    values = {key: _to_context_value(record.get(field)) for key, field in action.sets_context.items()}
    new_values = {key: value for key, value in values.items() if context.get(key) in (None, "")}
    if None in values.values():
        failure = Result(Outcome.NOT_FOUND, notice=Notice("not_verified"))
    elif any(str(context[key]) != str(values[key]) for key in values.keys() - new_values.keys()):
        failure = Result(Outcome.FATAL_ERROR, notice=Notice("context_conflict"))
    else:
        return result, new_values
    return (failure if action.risk == "low" else result), {}  # a write that has run must be reported as such


def _get_record(result: Result, args: Mapping[str, Any]) -> Mapping[str, Any]:
    """Fields are never searched for inside text, where a customer's words could imitate them."""
    if result.record is not None:
        return result.record
    if any(result.text in argument for argument in iter_scalar_strings(list(args.values()))):
        return {}
    try:
        record = json.loads(result.text)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _to_context_value(value: Any) -> Any:
    """Return None for a value that verifies nothing, such as `"verified": false`. SQLite returns false as 0."""
    if value is None or isinstance(value, (Mapping, list)) or str(value).lower() in _FALSE_TEXTS:
        return None
    if isinstance(value, (int, float)):
        return value
    text = to_text(value)
    return text if text and REDACTION_MASK not in text else None
