"""Builds a Pydantic class from the fields in a task file, which use the syntax of action parameters."""

from __future__ import annotations

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model
from pydantic_core import SchemaError

from ..core.parameters import Param
from ..core.values import Schema, get_type_name
from ..loader.parameters import parse_param
from ..support.yaml_nodes import YamlNode
from .output_schema import Grounded

_TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "decimal": Decimal,
    "date": date,
    "date-time": datetime,
    "object": dict[str, Any],
    "any": Any,
}
_LIMITS = {"minimum": "ge", "maximum": "le", "minItems": "min_length", "maxItems": "max_length"}
_LIMITS |= {"minLength": "min_length", "maxLength": "max_length"}


def parse_model_class(name: str, node: YamlNode) -> type[BaseModel]:
    params = []
    for field, entry in node.as_mapping().items():
        params.append(param := parse_param(field, entry))
        if (param.grounded or param.pattern) and get_type_name(param.schema.get("items", param.schema)) != "string":
            raise entry.build_error("`grounded` and `pattern` are for a string, or a list of strings")
        try:
            _build_model_class(name, [param])
        except SchemaError as error:  # Pydantic's patterns have no look-around
            raise entry.build_error(f"{field} cannot be checked: {str(error).splitlines()[-1].strip()}") from None
        if param.secret:
            raise entry.build_error("a field cannot be `secret`: the model reads the whole text, and the log holds it")
    if not params:
        raise node.build_error("the schema has no fields")
    return _build_model_class(name, params)


def _build_model_class(name: str, params: list[Param]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for index, param in enumerate(params):
        field_type = _build_annotation(param.schema, param)
        default = ... if param.required else param.default
        # An alias carries a name that cannot be an attribute, such as `due date` or `copy`.
        is_attribute_name = param.name.isidentifier() and not (
            param.name.startswith(("_", "model_", "field_")) or hasattr(BaseModel, param.name)
        )
        field_info = Field(default, alias=param.name, description=param.description or None, validate_default=True)
        fields[param.name if is_attribute_name else f"field_{index}"] = (
            field_type | None if default is None else field_type,
            field_info,
        )
    return create_model(name, **fields)


def _build_annotation(schema: Schema, param: Param) -> Any:
    field_type = get_type_name(schema)
    limits = {_LIMITS[key]: value for key, value in schema.items() if key in _LIMITS}
    if "enum" in schema and field_type in ("string", "integer", "number"):
        return Literal[tuple(schema["enum"])]
    if field_type == "array":
        base: Any = list[_build_annotation(schema.get("items", {}), param)]  # type: ignore[misc]
    elif "properties" in schema:
        members = [
            Param.from_schema(key, subschema, key in schema["required"])
            for key, subschema in schema["properties"].items()
        ]
        base = _build_model_class("Item", members)
    else:
        base = Grounded if param.grounded else _TYPES[field_type]
        limits |= {"pattern": f"^(?:{param.pattern.pattern})$"} if param.pattern else {}
    return Annotated[base, Field(**limits)] if limits else base
