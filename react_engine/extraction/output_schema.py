"""The target of an extraction: a Pydantic class, its JSON Schemas, and the validation of model output."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, PydanticUserError, RootModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from ..core.actions import normalize_name
from ..core.protocol import Protocol
from ..core.schema.coercion import coerce_value
from ..core.schema.normalization import list_subschemas, normalize_schema, split_nullable, upgrade_schema
from ..core.schema.validation import SchemaValidator
from ..core.schema.violation import SchemaViolation
from ..core.values import Schema, to_json
from ..errors import UsageError

JsonObject = dict[str, Any]
FieldPath = tuple[str | int, ...]

_STRUCTURAL_KEYWORDS = frozenset(
    {"type", "format", "properties", "required", "items", "anyOf", "enum", "$ref", "$defs"}
    | {"title", "description", "default", "examples", "grounded"}
)


class _GroundedMarker:
    def __get_pydantic_json_schema__(self, core_schema: Any, handler: Any) -> Any:
        return {**handler(core_schema), "grounded": True}


# A string that must occur in the document, ignoring letter case and whitespace.
Grounded = Annotated[str, _GroundedMarker()]


class _ExactDecimals(GenerateJsonSchema):
    """Declares a Decimal as a string, because a JSON number would lose digits when parsed as a float."""

    def decimal_schema(self, schema: Any) -> JsonObject:
        return {"type": "string", "format": "decimal"}


@dataclass(frozen=True)
class OutputSchema:
    model: type[BaseModel]
    schema: Schema  # normalized
    prompt_schema: Schema  # minified
    is_sparse: bool  # most fields are optional
    is_partial: bool = False  # for one chunk, in which any field may be absent
    validator: SchemaValidator | None = None  # for keywords that Pydantic only documents, as in `json_schema_extra`

    @classmethod
    def from_model(cls, model: type[BaseModel]) -> OutputSchema:
        if not (isinstance(model, type) and issubclass(model, BaseModel)) or issubclass(model, RootModel):
            raise UsageError("the schema must be a Pydantic class with named fields")
        try:
            schema = model.model_json_schema(schema_generator=_ExactDecimals)
        except PydanticUserError as error:
            raise UsageError(f"{model.__name__} has no JSON Schema: {error.message}") from None
        if not (normalized_schema := normalize_schema(schema)).get("properties"):
            raise UsageError(f"{model.__name__} has no fields")
        is_sparse = 2 * len(normalized_schema.get("required", ())) < len(normalized_schema["properties"])
        has_constraints = any(subschema.keys() - _STRUCTURAL_KEYWORDS for subschema in list_subschemas(schema))
        validator = SchemaValidator(upgrade_schema(schema)) if has_constraints else None
        return cls(model, normalized_schema, _minify_schema(schema), is_sparse, validator=validator)

    def to_partial(self, field_path: Sequence[str] = ()) -> OutputSchema:
        """Return a copy with no required field. A non-empty `field_path` restricts it to that field."""
        schema = _make_fields_optional(self.schema, field_path)
        return OutputSchema(self.model, schema, _minify_schema(schema), self.is_sparse, is_partial=True)

    def coerce_to_schema(self, raw_object: JsonObject, text: str, protocol: Protocol) -> JsonObject:
        """Apply unambiguous type and name corrections to `raw_object`. Other values are left for `find_errors`."""
        coerced: JsonObject = _SchemaCoercer(text, protocol).coerce_value(raw_object, self.schema)
        return coerced

    def find_errors(self, data: JsonObject, text: str | None, protocol: Protocol) -> dict[str, str]:
        """Return error messages by field path. If `text` is None, grounding is not checked."""
        errors: dict[str, str] = {}
        normalized_text = None if text is None else normalize_text(text)
        for path, error_code in _iter_violations(data, self.schema, (), normalized_text):
            errors[format_field_path(path)] = protocol.render_template("errors", error_code)
        try:
            instance = self.build_instance(data)
        except ValidationError as validation_error:
            for error in validation_error.errors(include_url=False):
                if not (self.is_partial and _is_deferred_error(error["type"], error["loc"])):
                    errors.setdefault(format_field_path(error["loc"]), error["msg"])
        else:
            for violation in self._find_violations(data, instance):
                errors.setdefault(format_field_path(violation.path), violation.format_constraint())
        return errors

    def _find_violations(self, data: JsonObject, instance: BaseModel) -> list[SchemaViolation]:
        """Omit the violations that the model's own validators have repaired."""
        if self.validator is None or not (violations := self.validator.find_violations(data)):
            return []
        validated_data = instance.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
        remaining = self.validator.find_violations(validated_data)
        return [violation for violation in violations if violation in remaining]

    def build_instance(self, data: JsonObject) -> BaseModel:
        return self.model.model_validate_json(to_json(data))

    def fill_required_fields(self, data: JsonObject) -> JsonObject:
        """Set each missing required field of merged `data` to null or [], where the schema allows it."""
        return _fill_required_fields(data, self.schema)


def _is_deferred_error(kind: str, path: FieldPath) -> bool:
    """Whether merging the chunks may resolve the error. Errors inside a list item are never deferred."""
    return not path or (kind in ("missing", "too_short") and all(isinstance(key, str) for key in path))


def format_field_path(path: FieldPath) -> str:
    return ".".join(str(key)[:60] for key in path) or "*"


def normalize_text(text: str) -> str:
    """Apply NFKC and case folding and remove whitespace, for comparison."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


class _SchemaCoercer:
    def __init__(self, text: str, protocol: Protocol) -> None:
        self._text = text
        self._null_pattern = re.compile("|".join(protocol.config["nothing"]), re.IGNORECASE)

    def coerce_value(self, value: Any, schema: Schema) -> Any:
        schema, is_nullable = split_nullable(schema)
        if is_nullable and self._is_null_placeholder(value, schema):
            return None
        if isinstance(value, dict) and "properties" in schema:
            return self._coerce_object(value, schema)
        if isinstance(value, list) and schema.get("type") == "array":
            return [self.coerce_value(item, schema.get("items", {})) for item in value]
        for target in (schema, {}):
            with suppress(ValueError):
                return coerce_value(value, target)
        return None

    def _coerce_object(self, raw_object: JsonObject, schema: Schema) -> JsonObject:
        properties = schema["properties"]
        data = {}
        names_by_normalized_name = {normalize_name(name): name for name in properties if name not in raw_object}
        for key, value in raw_object.items():
            name = (
                key
                if key in properties
                else names_by_normalized_name.pop(normalize_name(key), coerce_value(key, {"type": "string"}))
            )
            data[name] = self.coerce_value(value, properties.get(name, {}))
            # Drop null for an optional field, so that its default applies.
            if data[name] is None and name in properties and name not in schema.get("required", ()):
                del data[name]
        return data | _get_null_defaults(data, schema)

    def _is_null_placeholder(self, value: Any, schema: Schema) -> bool:
        """Whether `value` is a placeholder such as "N/A" that neither the schema's enum nor the text contains."""
        if not isinstance(value, str) or not self._null_pattern.fullmatch(value.strip()):
            return False
        if "enum" in schema:
            return normalize_text(value) not in (normalize_text(str(option)) for option in schema["enum"])
        return not value.strip() or not re.search(rf"(?<!\w){re.escape(value)}(?!\w)", self._text)


def _get_null_defaults(data: JsonObject, schema: Schema) -> JsonObject:
    missing_names = (name for name in schema.get("required", ()) if name not in data)
    return {name: None for name in missing_names if split_nullable(schema["properties"].get(name, {}))[1]}


def _fill_required_fields(data: JsonObject, schema: Schema) -> JsonObject:
    filled = data | _get_null_defaults(data, schema)
    for name, field in schema["properties"].items():
        inner, is_nullable = split_nullable(field)
        if isinstance(value := filled.get(name), dict) and "properties" in inner:
            filled[name] = None if is_nullable and not value else _fill_required_fields(value, inner)
        elif name not in filled and name in schema.get("required", ()) and inner.get("type") == "array":
            filled[name] = []
    return filled


def _iter_violations(value: Any, schema: Schema, path: FieldPath, text: str | None) -> Iterator[tuple[FieldPath, str]]:
    """Yield unknown fields and ungrounded strings, which Pydantic accepts.

    Otherwise an output that echoes the schema could validate as all null.
    """
    schema, _ = split_nullable(schema)
    if isinstance(value, dict) and "properties" in schema:
        for name, item in value.items():
            if name in schema["properties"]:
                yield from _iter_violations(item, schema["properties"][name], (*path, name), text)
            elif not schema.get("additionalProperties"):
                yield (*path, name), "unknown"
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _iter_violations(item, schema.get("items", {}), (*path, index), text)
    elif (
        isinstance(value, str)
        and schema.get("grounded")
        and text
        and not (value.strip() and normalize_text(value) in text)
    ):
        yield path, "ungrounded"


def _make_fields_optional(schema: Schema, field_path: Sequence[str]) -> Schema:
    fields = {
        name: subschema for name, subschema in schema["properties"].items() if not field_path or name == field_path[0]
    }
    return {
        **schema,
        "properties": {name: _make_nullable(subschema, field_path[1:]) for name, subschema in fields.items()},
        "required": [],
    }


def _make_nullable(schema: Schema, field_path: Sequence[str]) -> Schema:
    schema, _ = split_nullable(schema)
    annotations = {key: schema[key] for key in ("description",) if key in schema}
    inner = {key: value for key, value in schema.items() if key not in ("description", "default", "minItems")}
    return {
        **annotations,
        "anyOf": [_make_fields_optional(inner, field_path) if "properties" in inner else inner, {"type": "null"}],
    }


def _minify_schema(schema: Any) -> Any:
    """Remove titles and null defaults and shorten nullable types, to save prompt tokens."""
    if not isinstance(schema, dict):
        return [_minify_schema(subschema) for subschema in schema] if isinstance(schema, list) else schema
    inner, is_nullable = split_nullable(schema)
    if is_nullable and isinstance(inner.get("type"), str) and "enum" not in inner:
        schema = {**inner, "type": [inner["type"], "null"]}
    minified = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            minified[key] = {name: _minify_schema(subschema) for name, subschema in value.items()}
        elif key not in ("title", "grounded") and value not in (None, []):
            minified[key] = _minify_schema(value) if key in ("items", "prefixItems", "anyOf", "oneOf") else value
    return minified
