"""The definition of an agent: immutable data, shared by all threads and tasks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Any, TypeVar

import regex

from .actions import Action, Conditions
from .events import Event
from .lexicon import Lexicon
from .proposal import Validator
from .protocol import Protocol
from .settings import Settings

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class AgentSpec:
    name: str
    role: str
    actions: Mapping[str, Action]
    protocol: Protocol
    settings: Settings
    lexicon: Lexicon
    examples: Sequence[Sequence[Event]] = field(default=(), repr=False)
    validators: Sequence[Validator] = ()  # the host's
    _derived_values: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def get_derived(self, build: Callable[[AgentSpec], T]) -> T:
        """Return `build(self)`, which is computed once. Higher layers keep their tables for this agent here."""
        if build not in self._derived_values:
            self._derived_values[build] = build(self)
        value: T = self._derived_values[build]
        return value

    @cached_property
    def conditions(self) -> dict[str, Conditions]:
        """Each action's `when`, in priority order: hard before soft, and calculators after their operands' sources."""
        actions = sorted(
            self.actions.values(),
            key=lambda action: (bool(action.when and action.when.soft), action.behavior.is_calculator),
        )
        return {action.name: action.when for action in actions if action.when}

    @cached_property
    def hard_conditions(self) -> dict[str, Conditions]:
        """The conditions whose violation is corrected. Of a soft condition, only `after` is."""
        return {name: Conditions(when.after) if when.soft else when for name, when in self.conditions.items()}

    @cached_property
    def context_providers(self) -> dict[str, list[str]]:
        """The names of the actions whose `sets_context` sets each context key."""
        providers: dict[str, list[str]] = {}
        for action in self.actions.values():
            for key in action.sets_context:
                providers.setdefault(key, []).append(action.name)
        return providers

    @cached_property
    def has_context_actions(self) -> bool:
        return any(action.context for action in self.actions.values())

    @cached_property
    def field_patterns(self) -> dict[str, regex.Pattern[str]]:
        """Parameter patterns by name. They also describe the field of that name that a question asks for."""
        params = (param for action in self.actions.values() for param in action.params)
        return {param.name: param.pattern for param in params if param.pattern}

    @cached_property
    def ask_actions(self) -> list[Action]:
        return [action for action in self.actions.values() if action.executor == "customer"]

    @cached_property
    def has_date_params(self) -> bool:
        params = (param for action in self.actions.values() for param in action.params)
        return any(param.type_name in ("date", "date-time") for param in params)

    def get_local_date(self, timestamp: float) -> date:
        return datetime.fromtimestamp(timestamp, self.settings.zone_info).date()
