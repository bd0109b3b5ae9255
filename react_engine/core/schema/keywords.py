"""The `jsonschema` validator class, with exact arithmetic, a timeout for patterns and no remote references."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

import regex
from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from ...errors import UsageError
from ..values import Schema, get_type_name
from .normalization import list_subschemas, resolve_reference
from .violation import SchemaViolation

PATTERN_TIMEOUT = 1  # seconds

Errors = Iterator[ValidationError]

_COMPARISONS: dict[str, Callable[[Fraction, Fraction], bool]] = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
    "multipleOf": lambda number, divisor: number % divisor == 0,
}


class _PatternTimeoutError(Exception):
    """Aborts validation. As a ValidationError, a timeout inside `not` would count as a pass."""


def create_validator(schema: Schema) -> Any:
    return _Validator(schema, registry=Registry())  # the default registry fetches remote references


def find_violations(validator: Any, value: Any) -> list[SchemaViolation]:
    try:
        errors = [_unwrap_nullable(error) for error in validator.iter_errors(value)]
    except _PatternTimeoutError as timeout:
        return [SchemaViolation((), "pattern", timeout.args[0])]
    except Unresolvable as error:
        return [SchemaViolation((), "$ref", error.ref)]
    except RecursionError:  # a reference cycle that consumes no input
        return [SchemaViolation((), "$ref", "#")]
    return [
        SchemaViolation(tuple(error.absolute_path), str(error.validator or "not"), error.validator_value)
        for error in errors
    ]


def check_schema(schema: Schema) -> None:
    try:
        Draft202012Validator.check_schema(dict(schema), format_checker=FormatChecker(()))  # `re` lacks \p{L}
    except SchemaError as error:
        raise UsageError(f"invalid JSON Schema at {error.json_path}: {error.message}") from None
    for subschema in list_subschemas(schema):
        if "$ref" in subschema:
            resolve_reference(subschema["$ref"], schema)
        for pattern in (subschema.get("pattern", ""), *subschema.get("patternProperties", ())):
            try:
                _compile_pattern(pattern)
            except regex.error as error:
                raise UsageError(f"pattern {pattern!r} is not a regular expression: {error}") from None


def _unwrap_nullable(error: ValidationError) -> ValidationError:
    """For `X | None`, the error of X names the violated constraint."""
    causes = [cause for cause in error.context or () if (cause.validator, cause.validator_value) != ("type", "null")]
    return _unwrap_nullable(causes[0]) if len({cause.schema_path[0] for cause in causes}) == 1 else error


@lru_cache(maxsize=512)
def _compile_pattern(pattern: str) -> regex.Pattern[str]:
    # In JSON Schema, `$` does not match before a trailing newline.
    return regex.compile(re.sub(r"(?<!\\)\$\Z", r"\\Z", pattern))


def _search_pattern(pattern: str, text: str) -> bool:
    try:
        return _compile_pattern(pattern).search(text, timeout=PATTERN_TIMEOUT) is not None
    except TimeoutError:
        raise _PatternTimeoutError(pattern) from None


def _check_pattern(validator: Any, pattern: str, instance: Any, schema: Schema) -> Errors:
    if isinstance(instance, str) and not _search_pattern(pattern, instance):
        yield ValidationError("pattern")


def _check_pattern_properties(validator: Any, patterns: Schema, instance: Any, schema: Schema) -> Errors:
    for key in instance if isinstance(instance, dict) else ():
        for pattern, subschema in patterns.items():
            if _search_pattern(pattern, key):
                yield from validator.descend(instance[key], subschema, path=key, schema_path=pattern)


def _check_additional_properties(validator: Any, subschema: Any, instance: Any, schema: Schema) -> Errors:
    patterns = schema.get("patternProperties", ())
    for key in instance if isinstance(instance, dict) else ():
        if key in schema.get("properties", ()) or any(_search_pattern(pattern, key) for pattern in patterns):
            continue
        if subschema is False:
            yield ValidationError("additionalProperties", path=[key])
        else:
            yield from validator.descend(instance[key], subschema, path=key)


def _check_number(keyword: str, validator: Any, limit: Any, instance: Any, schema: Schema) -> Errors:
    """Compare decimal digits, so that 19.99 is a multiple of 0.01. A `decimal` is a number stored as a string."""
    if not (
        validator.is_type(instance, "number") or (isinstance(instance, str) and get_type_name(schema) == "decimal")
    ):
        return
    try:
        is_valid = _COMPARISONS[keyword](Fraction(str(instance)), Fraction(str(limit)))
    except ValueError:  # NaN, infinity or text
        is_valid = False
    if not is_valid:
        yield ValidationError(keyword)


_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    {
        "pattern": _check_pattern,
        "patternProperties": _check_pattern_properties,
        "additionalProperties": _check_additional_properties,
        **{keyword: partial(_check_number, keyword) for keyword in _COMPARISONS},
    },
)
