"""Validates coerced values against a JSON Schema. `jsonschema` is imported only for a schema that needs it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from ..values import Schema
from .normalization import map_schemas
from .violation import SchemaViolation

_ANNOTATIONS = frozenset({"title", "description", "default", "examples", "format", "grounded", "deprecated"})


class SchemaValidator:
    """Takes a draft 2020-12 schema, as `upgrade_schema` returns it."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema

    def find_violations(self, value: Any) -> list[SchemaViolation]:
        from .keywords import find_violations

        return find_violations(self._validator, value)

    def check_schema(self) -> None:
        """Raise UsageError if the schema is invalid or refers to another document."""
        from .keywords import check_schema

        check_schema(self._schema)

    @cached_property
    def _validator(self) -> Any:
        from .keywords import create_validator

        return create_validator(self._schema)


class ParameterValidator:
    """Takes a simplified schema. An object with `properties` allows no other key, unless the schema says so."""

    def __init__(self, schema: Schema) -> None:
        self._enum = schema.get("enum")
        self._validator = SchemaValidator(map_schemas(dict(schema), _close_object)) if has_constraints(schema) else None

    def find_violations(self, value: Any) -> list[SchemaViolation]:
        if self._enum is not None and value not in self._enum:
            return [SchemaViolation((), "enum", self._enum)]
        return self._validator.find_violations(value) if self._validator else []


def has_constraints(schema: Any) -> bool:
    """Whether a parameter's schema demands more than coercion to its type and a lookup in its `enum`."""
    if not isinstance(schema, dict):
        return schema is not True
    nested = [*schema.get("anyOf", ()), schema.get("items", True)]
    if any(has_constraints(one) or (isinstance(one, dict) and "enum" in one) for one in nested):
        return True
    return bool(schema.keys() - _ANNOTATIONS - {"type", "enum", "items", "anyOf"})


def has_argument_constraints(schema: Schema) -> bool:
    """Like `has_constraints`, for the object of all arguments, whose names `Action.validate_arguments` checks."""
    if schema.keys() - _ANNOTATIONS - {"type", "properties", "required", "additionalProperties"}:
        return True
    return any(map(has_constraints, schema.get("properties", {}).values()))


def _close_object(schema: dict[str, Any]) -> dict[str, Any]:
    return {"additionalProperties": False, **schema} if schema.get("properties") else schema
