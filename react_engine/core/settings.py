"""The keys of `agent.md`, which are also the keyword arguments of `Agent`."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import tzinfo
from functools import cached_property
from os import PathLike
from typing import Any

from ..errors import UsageError


@dataclass(frozen=True)
class Settings:
    protocol: str = "react"
    language: str = "en"
    strict: bool = False
    thoughts: bool = True
    constrain: bool = True
    trace: bool = True
    allowed_figures: Sequence[str | float] = ()
    small_model: bool | None = None  # None leaves it to the model's `is_small`
    embedding_model: str | None = field(default=None, repr=False)
    extractive_answers: bool | None = None  # None: true for a local model

    max_steps: int | None = None  # None lets the limit grow while the turn makes progress
    max_repeats: int = 2
    max_failures: int = 4
    max_corrections: int = 3

    temperature: float = 0.1
    max_tokens: int = 1024
    window: int | None = None  # None: the model's, or else `DEFAULT_CONTEXT_WINDOW` until an overflow
    timeout: float = 30
    deadline: float = 300
    confirm_within: float = 600

    timezone: str | None = None
    knowledge_cutoff: str | None = None
    apology: str | None = None
    database: str | None = field(default=None, repr=False)
    record: str | PathLike[str] | None = None
    demo: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key in fields(self):
            validate_setting(key.name, getattr(self, key.name))

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Settings:
        if unknown_keys := values.keys() - SETTING_TYPES.keys():
            raise UsageError(format_unknown_name("setting", min(unknown_keys), SETTING_TYPES))
        return cls(**values)

    @cached_property
    def zone_info(self) -> tzinfo | None:
        """None means the system time zone."""
        return _load_timezone(self.timezone) if self.timezone else None


SETTING_TYPES = {key.name: str(key.type).split()[0].split("[")[0] for key in fields(Settings)}


def validate_setting(key: str, value: Any) -> None:
    if key == "window" and value is None:
        return
    type_name = SETTING_TYPES[key]
    if key == "max_steps" and value is None:
        return
    if type_name == "Sequence" and not (
        isinstance(value, (list, tuple)) and all(type(item) in (str, int, float) for item in value)
    ):
        raise UsageError(f"{key} must be a list of strings or numbers, not {value!r}")
    if type_name == "bool" and not (isinstance(value, bool) or value is getattr(Settings, key) is None):
        raise UsageError(f"{key} must be true or false")
    if type_name == "int" and not (type(value) is int and value > 0):
        raise UsageError(f"{key} must be a whole number above 0")
    if type_name == "float" and not (isinstance(value, (int, float)) and value >= 0):
        raise UsageError(f"{key} must be a number, 0 or more")
    if type_name == "str" and not (
        isinstance(value, str) or value is getattr(Settings, key) is None or key == "record"
    ):
        raise UsageError(f"{key} must be text")
    if key in ("deadline", "confirm_within") and not value:
        raise UsageError(f"{key} must be a number above 0")
    if key == "timezone" and value:
        _load_timezone(value)


def _load_timezone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UsageError(f"unknown timezone {name!r}: write it like Asia/Shanghai") from None


def format_unknown_name(category: str, name: str, known_names: Iterable[str]) -> str:
    """Return the error message for `name`, with the closest of `known_names` as a suggestion."""
    known_names = list(known_names)
    close_matches = difflib.get_close_matches(name, known_names, n=1)
    hint = (
        f"did you mean {close_matches[0]!r}?"
        if close_matches
        else f"expected one of {', '.join(known_names[:30]) or '(none)'}"
    )
    return f"unknown {category} {name!r}: {hint}"
