"""The values that an SQL statement or an HTTP request can refer to, and their JSON form."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from ..core.results import Call, to_text


def get_template_values(call: Call) -> dict[str, Any]:
    """The host's context takes precedence over the model's arguments, and both over variables."""
    return {**call.variables, **call.args, **call.context, "idempotency_key": call.idempotency_key}


def to_json_value(value: Any) -> Any:
    """Convert decimals to numbers, and dates to ISO 8601 strings."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {str(key): to_json_value(item) for key, item in value.items()}
    return [to_json_value(item) for item in value] if isinstance(value, (list, tuple)) else to_text(value)
