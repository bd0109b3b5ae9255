"""Coerces an argument from the model's text to the type that its JSON Schema declares.

A value is converted only where its meaning is certain. Numbers stay text until the schema is known, so
`00417` and `1.50` survive as strings. Converted values are plain JSON, because they go into the log.
"""

from __future__ import annotations

import json
import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from ..values import (
    MAX_NESTING_DEPTH,
    Schema,
    UnquotedString,
    get_type_name,
    is_null,
    parse_literal,
    replace_lone_surrogates,
)
from .normalization import split_nullable
from .validation import ParameterValidator

_NUMBER = re.compile(r"[-+]?(?:\d{1,3}(?:,\d{3}){1,9}|\d{1,40})(?:\.\d{1,40})?(?:[eE][-+]?\d{1,3})?|[-+]?\.\d{1,40}")
_DATE = re.compile(r"(\d{4})[-/年](\d\d?)[-/月](\d\d?)日?")
_BOOLEANS = {"true": True, "false": False, "yes": True, "no": False}


def coerce_value(value: Any, schema: Schema, depth: int = 0) -> Any:
    """Raise ValueError if the value is not of the schema's type."""
    if depth > MAX_NESTING_DEPTH:
        raise ValueError("nested too deeply")
    if "anyOf" in schema:
        return _coerce_union(value, schema["anyOf"], depth)
    converted = _CONVERTERS[get_type_name(schema)](value, schema, depth)
    if "enum" in schema and isinstance(converted, str) and converted not in schema["enum"]:
        matches = [option for option in schema["enum"] if str(option).casefold() == converted.casefold()]
        return matches[0] if len(matches) == 1 else converted
    return converted


def _coerce_union(value: Any, options: list[Schema], depth: int) -> Any:
    # The string option is tried last for unquoted text, which always matches it, and first for quoted text.
    candidates = []
    for option in sorted(
        options, key=lambda option: (get_type_name(option) == "string") == isinstance(value, UnquotedString)
    ):
        with suppress(ValueError):
            candidates.append((coerce_value(value, option, depth + 1), option))
    if not candidates:
        raise ValueError("matches no option of anyOf")
    if len(candidates) > 1:
        for converted, option in candidates:
            if not ParameterValidator(option).find_violations(converted):
                return converted
    return candidates[0][0]


def _coerce_string(value: Any, *_: object) -> str:
    if not isinstance(value, str):
        raise ValueError("not text")
    return replace_lone_surrogates(value)


def _coerce_decimal(value: Any) -> Decimal:
    text = unicodedata.normalize("NFKC", str(value)).strip()
    if not _NUMBER.fullmatch(text) or not math.isfinite(number := Decimal(text.replace(",", ""))):
        raise ValueError("not a number")
    return number


def _coerce_integer(value: Any, *_: object) -> int:
    if (number := _coerce_decimal(value)) != int(number):
        raise ValueError("not a whole number")
    return int(number)


def _coerce_boolean(value: Any, *_: object) -> bool:
    if (boolean := _BOOLEANS.get(str(value).lower())) is None:
        raise ValueError("not true or false")
    return boolean


def _coerce_null(value: Any, *_: object) -> None:
    if not is_null(value):
        raise ValueError("not null")


def _coerce_date(value: Any, *_: object) -> str:
    if not (match := _DATE.fullmatch(_coerce_string(value))):
        raise ValueError("not a date")
    return date(*map(int, match.groups())).isoformat()


def _coerce_array(value: Any, schema: Schema, depth: int) -> list[Any]:
    if isinstance(value, UnquotedString):
        try:
            value = parse_literal(value if value[:1] in ("[", "(") else f"[{value}]")
        except ValueError:
            content = value[1:-1] if value[:1] + value[-1:] == "[]" else value
            if re.search(r"""[\[\]{}"]""", content):
                raise
            value = [UnquotedString(item.strip()) for item in re.split("[,，]", content)]
    if not isinstance(value, list):
        raise ValueError("not a list")
    return [coerce_value(item, schema.get("items", {}), depth + 1) for item in value]


def _coerce_object(value: Any, schema: Schema, depth: int) -> dict[str, Any]:
    value = parse_literal(value) if isinstance(value, UnquotedString) else value
    if not isinstance(value, dict):
        raise ValueError("not an object")
    properties = schema.get("properties", {})
    required = schema.get("required", ())
    converted = {}
    for key, item in value.items():
        field = properties.get(key, {})
        if item is not None or key in required:
            converted[_coerce_string(key)] = coerce_value(item, field, depth + 1)
        elif split_nullable(field)[1] or not field.keys() & {"type", "enum", "anyOf"}:
            converted[_coerce_string(key)] = None  # for any other optional field, null means that it is absent
    return converted


def _coerce_any(value: Any, schema: Schema, depth: int) -> Any:
    if isinstance(value, UnquotedString):
        if re.fullmatch(r"-?(0|[1-9][0-9]{0,39})(\.[0-9]{1,40})?([eE][-+]?[0-9]{1,2})?", value):
            return json.loads(value)
        try:
            value = parse_literal(value)
        except ValueError:
            return _coerce_string(value)
    if isinstance(value, (list, dict)):
        return (_coerce_array if isinstance(value, list) else _coerce_object)(value, schema, depth)
    return _coerce_string(value) if isinstance(value, str) else value


_CONVERTERS: dict[str, Callable[[Any, Schema, int], Any]] = {
    "string": _coerce_string,
    "integer": _coerce_integer,
    "number": lambda value, *_: float(_coerce_decimal(value)),
    "decimal": lambda value, *_: f"{_coerce_decimal(value):f}",
    "boolean": _coerce_boolean,
    "null": _coerce_null,
    "date": _coerce_date,
    "date-time": lambda value, *_: datetime.fromisoformat(
        _coerce_string(value).upper().replace("Z", "+00:00")
    ).isoformat(),
    "array": _coerce_array,
    "object": _coerce_object,
    "any": _coerce_any,
}
_NATIVE_CONVERTERS: dict[str, Callable[[str], Any]] = {
    "decimal": Decimal,
    "date": date.fromisoformat,
    "date-time": datetime.fromisoformat,
}


def to_native_value(value: Any, schema: Schema) -> Any:
    """Convert the dates and decimals of a coerced value to Python types, for a handler."""
    if isinstance(value, list):
        return [to_native_value(item, schema.get("items", {})) for item in value]
    return (
        _NATIVE_CONVERTERS[type_name](value)
        if value is not None and (type_name := get_type_name(schema)) in _NATIVE_CONVERTERS
        else value
    )
