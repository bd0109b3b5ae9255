"""The reason for rejecting a model output."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, cast

from ...errors import FormatError
from ..template_keys import CorrectionKey

ViolationKind = Literal["format", "arguments", "grounding", "condition", "repeat", "figure"]

MAX_LISTED_FIGURES = 10
ARGUMENT_ERROR_CODES: frozenset[CorrectionKey] = frozenset(
    {
        "too_many_arguments",
        "missing_argument",
        "unknown_argument",
        "repeated_argument",
        "unnamed_argument",
        "bad_argument",
    }
)


class Violation(NamedTuple):
    kind: ViolationKind
    error_code: CorrectionKey
    details: Mapping[str, object] = {}  # the values for the correction's template

    @classmethod
    def from_format_error(cls, error: FormatError) -> Violation:
        error_code = cast(CorrectionKey, error.fault)
        return cls("arguments" if error_code in ARGUMENT_ERROR_CODES else "format", error_code, error.details)

    @classmethod
    def from_figures(cls, kind: ViolationKind, error_code: CorrectionKey, figures: Sequence[str]) -> Violation | None:
        """Return a violation that lists `figures`, or None if there are none."""
        return cls(kind, error_code, {"figures": ", ".join(figures[:MAX_LISTED_FIGURES])}) if figures else None
