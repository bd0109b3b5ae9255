"""Rewrites third-party JSON Schemas (Pydantic's, OpenAPI's, an MCP server's).

`upgrade_schema` keeps a schema's meaning, for validation. `normalize_schema` reduces it to the subset that coercion,
prompts and grammars use, which may allow values that the complete schema rejects.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from ...errors import UsageError
from ..values import Schema

_TYPES = frozenset({"string", "integer", "number", "boolean", "null", "array", "object"})
_PRESERVED_KEYWORDS = ("format", "enum", "description", "default", "required", "pattern", "grounded")
_LIMIT_KEYWORDS = ("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")
_ANNOTATION_KEYWORDS = ("description", "default")
_SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions")
_APPLICATORS = (
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems", "contains"),
    *("additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties"),
)


def map_schemas(schema: Any, transform: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """Copy `schema` with `transform` applied to each subschema, innermost first."""
    if isinstance(schema, (list, tuple)):
        return [map_schemas(item, transform) for item in schema]
    if not isinstance(schema, dict):
        return schema
    copied = dict(schema)
    for keyword, value in schema.items():
        if keyword in _APPLICATORS:
            copied[keyword] = map_schemas(value, transform)
        elif keyword in _SCHEMA_MAPS and isinstance(value, dict):
            copied[keyword] = {name: map_schemas(item, transform) for name, item in value.items()}
    return transform(copied)


def upgrade_schema(schema: Schema) -> dict[str, Any]:
    """Translate the keywords of drafts 3 to 7 and of OpenAPI 3.0 to draft 2020-12."""
    upgraded: dict[str, Any] = map_schemas(dict(schema), _upgrade_keywords)
    return upgraded


def _upgrade_keywords(schema: dict[str, Any]) -> dict[str, Any]:
    schema.pop("$schema", None)  # it would select a validator class without the overridden keywords
    for inclusive, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and inclusive in schema:
            schema[exclusive] = schema.pop(inclusive)
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        schema["items"] = schema.pop("additionalItems", True)
    for name, dependency in schema.pop("dependencies", {}).items():
        schema.setdefault("dependentRequired" if isinstance(dependency, list) else "dependentSchemas", {})[name] = (
            dependency
        )
    if schema.pop("nullable", False) and isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
    return schema


def resolve_reference(reference: str, root: Schema) -> Any:
    """Find the subschema of `root` that a JSON Pointer, an `$anchor` or an `$id` names. Nothing is fetched."""
    if reference == "#" or reference.startswith("#/"):
        target: Any = root
        try:
            for token in unquote(reference).split("/")[1:]:
                target = target[int(token) if isinstance(target, list) else token.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise UsageError(f"$ref {reference!r} names no part of the schema") from None
        return target
    for subschema in list_subschemas(root):
        if reference in (subschema.get("$id"), f"#{subschema.get('$anchor')}"):
            return subschema
    raise UsageError(f"$ref {reference!r} is outside the schema and is never fetched: copy its target into $defs")


def list_subschemas(schema: Schema) -> list[dict[str, Any]]:
    subschemas = []

    def collect(subschema: dict[str, Any]) -> dict[str, Any]:
        subschemas.append(subschema)
        return subschema

    map_schemas(dict(schema), collect)
    return subschemas


def normalize_schema(
    schema: Any, root: Schema | None = None, visited_references: tuple[str, ...] = ()
) -> dict[str, Any]:
    """Inline references, merge `allOf` and spell every union as `anyOf`. A recursive reference allows any value."""
    if not isinstance(schema, dict):
        return {}
    root = root or schema
    schema, visited_references = _inline_references(schema, root, visited_references)
    type_name = schema.get("type")
    options = schema.get("anyOf") or schema.get("oneOf")
    if isinstance(type_name, list):
        options = [{"type": item} for item in type_name]
    elif "properties" in schema:
        options = None  # the branches only constrain the object; `_simplify_properties` collects their properties
    if options:
        omitted = _ANNOTATION_KEYWORDS if isinstance(type_name, list) else (*_ANNOTATION_KEYWORDS, "anyOf", "oneOf")
        shared = {key: value for key, value in schema.items() if key not in omitted}
        merged = (_merge_schemas(shared, option) for option in options if isinstance(option, dict))
        annotations = {key: schema[key] for key in _ANNOTATION_KEYWORDS if key in schema}
        return {**annotations, "anyOf": [normalize_schema(option, root, visited_references) for option in merged]}

    simplified = {key: schema[key] for key in (*_PRESERVED_KEYWORDS, *_LIMIT_KEYWORDS) if key in schema}
    if "const" in schema:
        simplified["enum"] = [schema["const"]]
    if type_name in _TYPES:
        simplified["type"] = type_name
    if "items" in schema and "prefixItems" not in schema:
        simplified["items"] = normalize_schema(schema["items"], root, visited_references)
    if "properties" in schema:
        simplified["properties"] = _simplify_properties(schema, root, visited_references)
    if schema.get("additionalProperties") or schema.get("patternProperties"):
        simplified["additionalProperties"] = True
    return simplified


def simplify_parameters(schema: dict[str, Any]) -> dict[str, Any]:
    """Simplify the schema of an action's arguments, which is one object even if its top level is a union."""
    return normalize_schema({"properties": {}, **schema, "type": "object"}, schema)


def _inline_references(
    schema: dict[str, Any], root: Schema, visited_references: tuple[str, ...]
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Merge `$ref` and `allOf` into `schema`. Also return all the references that have been visited."""
    parts = list(schema.get("allOf", ()))
    if (reference := schema.get("$ref")) and reference not in visited_references:
        parts.append(resolve_reference(reference, root))
        visited_references = (*visited_references, reference)
    merged: dict[str, Any] = {}
    followed = visited_references
    for part in parts:
        if isinstance(part, dict):
            inlined, references = _inline_references(part, root, visited_references)
            merged = _merge_schemas(merged, inlined)
            followed += references[len(visited_references) :]
    return _merge_schemas(
        merged, {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
    ), followed


def _merge_schemas(first: Schema, second: Schema) -> dict[str, Any]:
    merged = {**first, **second}
    if "required" in first and "required" in second:
        merged["required"] = list(dict.fromkeys([*first["required"], *second["required"]]))
    if "properties" in first and "properties" in second:
        merged["properties"] = dict(first["properties"])
        for name, subschema in second["properties"].items():
            earlier = first["properties"].get(name)
            merged["properties"][name] = subschema if earlier is None else {"allOf": [earlier, subschema]}
    return merged


def _simplify_properties(schema: Schema, root: Schema, visited_references: tuple[str, ...]) -> dict[str, Any]:
    properties = {name: normalize_schema(item, root, visited_references) for name, item in schema["properties"].items()}
    alternatives: dict[str, list[Schema]] = {}
    for branch in _iter_branches(schema):
        for name, subschema in (
            normalize_schema({"properties": {}, **branch}, root, visited_references).get("properties", {}).items()
        ):
            if name not in properties and subschema not in alternatives.setdefault(name, []):
                alternatives[name].append(subschema)
    return properties | {
        name: subschemas[0] if len(subschemas) == 1 else {"anyOf": subschemas}
        for name, subschemas in alternatives.items()
    }


def _iter_branches(schema: Schema) -> Iterator[Schema]:
    branches = [*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("then"), schema.get("else")]
    return (branch for branch in (*branches, *schema.get("dependentSchemas", {}).values()) if isinstance(branch, dict))


def split_nullable(schema: Schema) -> tuple[Schema, bool]:
    """Return the schema X of `X | None`, and whether None was allowed."""
    options = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
    if len(options) == len(schema.get("anyOf", ())):
        return schema, False
    other_keywords = {key: value for key, value in schema.items() if key != "anyOf"}
    return {**(options[0] if len(options) == 1 else {"anyOf": options}), **other_keywords}, True
