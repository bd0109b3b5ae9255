"""Parses the entries under `params` in an action file."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..core.parameters import Param
from ..core.schema.coercion import coerce_value
from ..core.settings import format_unknown_name
from ..support.yaml_nodes import YamlNode

SCHEMA_KEYS = ("type", "enum", "items", "fields", "min", "max", "description", "optional")
_KEYS = (*SCHEMA_KEYS, "pattern", "default", "grounded", "secret", "question", "label")
_TYPES: dict[str, dict[str, Any]] = {
    **{type_name: {"type": type_name} for type_name in ("string", "integer", "number", "boolean", "array", "object")},
    "list": {"type": "array"},
    "decimal": {"type": "string", "format": "decimal"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
    "any": {},
}
_TYPE_ALIASES = {"str": "string", "text": "string", "int": "integer", "float": "number", "bool": "boolean"}
_TYPE_ALIASES |= {"dict": "object", "tuple": "list", "enum": "string"}
_LIMIT_SUFFIXES = {"array": "Items", "string": "Length"}


def parse_param(name: str, node: YamlNode | None) -> Param:
    if node is None:
        return Param(name)
    keys = _get_schema_fields(node, _KEYS)
    flags = {key: key in keys and keys[key].as_type("boolean") for key in ("optional", "grounded", "secret")}
    schema = _build_schema(keys)
    param = Param(
        name,
        schema,
        required=not (flags["optional"] or "default" in keys),
        description=schema.pop("description", ""),
        pattern=keys["pattern"].as_pattern() if "pattern" in keys else None,
        grounded=flags["grounded"],
        secret=flags["secret"],
        question=keys["question"].as_prose() if "question" in keys else None,
        label=keys["label"].as_prose() if "label" in keys else None,
    )
    if "default" not in keys or keys["default"].value in ("null", "~"):
        return param
    with keys["default"].attach_source_location():
        default = param.coerce_value(keys["default"].to_literal())
        if default != "" and not param.is_valid_value(default):
            raise ValueError(f"the default of {name} breaks its own rules")
    return replace(param, default=default)


def parse_schema(node: YamlNode) -> dict[str, Any]:
    """Convert a type name, or a mapping of `SCHEMA_KEYS`, to a JSON Schema."""
    return _build_schema(_get_schema_fields(node, SCHEMA_KEYS))


def _get_schema_fields(node: YamlNode, allowed_keys: tuple[str, ...]) -> dict[str, YamlNode]:
    return {"type": node} if isinstance(node.value, str) and node.value else node.as_fields(allowed_keys)


def _build_schema(keys: dict[str, YamlNode]) -> dict[str, Any]:
    type_name = "list" if "items" in keys else "object" if "fields" in keys else "string"
    if "type" in keys:
        type_name = keys["type"].as_text().lower()
        type_name = _TYPE_ALIASES.get(type_name, type_name)
        if type_name not in _TYPES:
            raise keys["type"].build_error(format_unknown_name("type", type_name, _TYPES))
    schema = dict(_TYPES[type_name])
    if "items" in keys:
        schema["items"] = parse_schema(keys["items"])
    if "fields" in keys:
        fields = {name: _get_schema_fields(node, SCHEMA_KEYS) for name, node in keys["fields"].as_mapping().items()}
        schema["properties"] = {name: _build_schema(field) for name, field in fields.items()}
        schema["required"] = [
            name for name, field in fields.items() if not ("optional" in field and field["optional"].as_type("boolean"))
        ]
    if "enum" in keys:
        if not (isinstance(keys["enum"].value, list) and keys["enum"].value):
            raise keys["enum"].build_error("enum must be a list, like [small, large]")
        with keys["enum"].attach_source_location():
            target = schema.setdefault("items", {"type": "string"}) if schema.get("type") == "array" else schema
            target["enum"] = [coerce_value(item.to_literal(), target) for item in keys["enum"].as_list()]
    for key in keys.keys() & {"min", "max"}:
        if schema.get("type") in (None, "boolean", "object") or schema.get("format") in ("date", "date-time"):
            raise keys[key].build_error("min and max are for numbers, and for the length of a text or list")
        limit_suffix = None if "format" in schema else _LIMIT_SUFFIXES.get(schema.get("type", ""))
        schema[key + (limit_suffix or "imum")] = keys[key].as_type("integer" if limit_suffix else "number")
    if "description" in keys:
        schema["description"] = keys["description"].as_text()
    return schema
