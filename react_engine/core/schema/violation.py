"""A value's violation of one JSON Schema keyword."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..values import to_json

MAX_CONSTRAINT_LENGTH = 400  # characters of a constraint that a correction quotes


@dataclass(frozen=True, slots=True)
class SchemaViolation:
    path: tuple[str | int, ...]
    keyword: str
    expected: Any

    def format_constraint(self) -> str:
        return to_json({self.keyword: self.expected})[:MAX_CONSTRAINT_LENGTH]
