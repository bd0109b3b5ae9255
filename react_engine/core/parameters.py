"""An action's parameter: its schema, and the coercion and validation of its argument."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import regex

from ..errors import FormatError
from . import values
from .schema import coercion
from .schema.normalization import split_nullable
from .schema.validation import ParameterValidator, SchemaValidator
from .schema.violation import SchemaViolation
from .values import Schema

# The `bad_argument` correction describes these keywords. Any other is quoted from the schema.
_DESCRIBED_KEYWORDS = ("type", "enum", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")
_LITERAL_PREFIX = regex.compile(r"\^?((?:(?:\\\W|[\w#-])(?![?*+{]))*)")


@dataclass(frozen=True)
class Param:
    name: str
    schema: Schema = field(default_factory=lambda: {"type": "string"})
    required: bool = True
    default: Any = None
    description: str = ""
    pattern: regex.Pattern[str] | None = None  # each string or number in the value must match it whole
    grounded: bool = False
    secret: bool = False
    type_adapter: Callable[[Any], Any] | None = None  # to the handler's own type; raises ValueError
    question: str | None = None  # asks the customer for a missing value
    label: str | None = None  # names the value in a confirmation
    is_selector: bool = False  # it chooses among the handler's variants, so the customer is never asked for it
    validator: SchemaValidator | None = field(default=None, compare=False)  # of the schema before `normalize_schema`

    @classmethod
    def from_schema(cls, name: str, schema: Schema, required: bool, **options: Any) -> Param:
        schema, nullable = split_nullable(schema)
        if "pattern" in schema and "pattern" not in options:  # JSON Schema's patterns may match anywhere
            prefix = "" if schema["pattern"].startswith("^") else ".*"
            suffix = "" if schema["pattern"].endswith("$") else ".*"
            options["pattern"] = regex.compile(f"{prefix}(?:{schema['pattern']}){suffix}")
        options.setdefault("description", schema.get("description", ""))
        return cls(name, schema, required and not nullable, **options)

    @cached_property
    def type_name(self) -> str:
        return values.get_type_name(self.schema)

    @cached_property
    def literal_prefix(self) -> str:
        """The fixed text that `pattern` starts with, such as `ORD-`. Customers often omit it."""
        match = self.pattern and _LITERAL_PREFIX.match(self.pattern.pattern)
        return match[1].replace("\\", "") if match else ""

    def coerce_value(self, value: Any) -> Any:
        """Convert `value` to this parameter's type, or raise ValueError."""
        value = coercion.coerce_value(value, self.schema)
        if self.pattern and isinstance(value, str) and not value.isascii():
            normalized = unicodedata.normalize("NFKC", value)  # a Chinese keyboard's １２３ means 123
            return normalized if self.pattern.fullmatch(normalized) else value
        return value

    def is_valid_value(self, value: Any) -> bool:
        return self.find_error(value) is None

    def find_error(self, value: Any) -> FormatError | None:
        """Return the first constraint that a coerced value violates. The caller adds the action to the details."""
        if violations := self._simple_validator.find_violations(value):
            if not violations[0].path and violations[0].keyword in _DESCRIBED_KEYWORDS:
                return FormatError("bad_argument", name=self.name)
            return create_violation_error(violations[0], self.name)
        try:
            if self.pattern and not all(
                self.pattern.fullmatch(text, timeout=1) for text in values.iter_scalar_strings(value)
            ):
                return FormatError("bad_argument", name=self.name)
        except TimeoutError:
            return FormatError("bad_argument", name=self.name)
        if self.validator and (violations := self.validator.find_violations(value)):
            return create_violation_error(violations[0], self.name)
        try:
            if self.type_adapter:
                self.type_adapter(value)
        except ValueError as error:
            if hasattr(error, "errors"):  # Pydantic's, whose message names the constraint
                return FormatError("schema_violation", name=self.name, constraint=error.errors()[0]["msg"])
            return FormatError("bad_argument", name=self.name)
        return None

    @cached_property
    def _simple_validator(self) -> ParameterValidator:
        # `self.pattern` replaces the top-level pattern.
        return ParameterValidator({key: value for key, value in self.schema.items() if key != "pattern"})

    def to_native_value(self, value: Any) -> Any:
        return self.type_adapter(value) if self.type_adapter else coercion.to_native_value(value, self.schema)


def create_violation_error(violation: SchemaViolation, *parents: str) -> FormatError:
    name = ".".join(str(key)[:60] for key in (*parents, *violation.path))
    return FormatError("schema_violation", name=name, constraint=violation.format_constraint())
