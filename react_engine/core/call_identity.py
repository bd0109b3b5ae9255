"""The canonical identity of a call, which reports, repeat detection and idempotency keys share."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from .actions import Action
from .values import Schema, get_type_name

_encode_sorted = json.JSONEncoder(sort_keys=True, default=str).encode


def compute_call_id(action_name: str, arguments: Mapping[str, Any], action: Action | None = None) -> str:
    """Return a digest that ignores the order of keys and the notation of numbers.

    With `action`, it also ignores omitted defaults and a decimal's trailing zeros. The string "1.10" is not "1.1".
    """
    canonical = _canonicalize_arguments(arguments, action)
    return hashlib.blake2b(_encode_sorted([action_name, canonical]).encode(), digest_size=16).hexdigest()


def is_id_action_dependent(arguments: Mapping[str, Any], action: Action) -> bool:
    """Whether `compute_call_id` returns another digest with `action` than without it."""
    if len(arguments) == len(action.params) and "." not in repr(arguments):  # no default and no decimal
        return False
    return _canonicalize_arguments(arguments, action) != _canonicalize_arguments(arguments, None)


def is_same_call(arguments: Mapping[str, Any], other_arguments: Mapping[str, Any], action: Action) -> bool:
    """Whether two calls of `action` have one id. Digests are compared last, to tell `True` from 1."""
    if _canonicalize_arguments(arguments, action) != _canonicalize_arguments(other_arguments, action):
        return False
    return compute_call_id(action.name, arguments, action) == compute_call_id(action.name, other_arguments, action)


def _canonicalize_arguments(arguments: Mapping[str, Any], action: Action | None) -> dict[str, Any]:
    schemas = {}
    if action:
        arguments = action.apply_defaults(arguments)
        schemas = {param.name: param.schema for param in action.params}
    return {name: _canonicalize_value(value, schemas.get(name, {})) for name, value in arguments.items()}


def _canonicalize_value(value: Any, schema: Schema | bool) -> Any:
    if isinstance(value, str) and "." not in value:  # the usual case, and the cheapest test
        return value
    if not isinstance(schema, Mapping):
        schema = {}
    if isinstance(value, Mapping):
        properties = schema.get("properties", {})
        return {str(key): _canonicalize_value(item, properties.get(key, {})) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_canonicalize_value(item, schema.get("items", {})) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and get_type_name(schema) == "decimal":
        return value.rstrip("0").rstrip(".")
    return value
