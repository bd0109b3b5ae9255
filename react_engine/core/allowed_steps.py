"""The outputs that the model may produce next. Grammars and corrections are generated from them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .actions import Action


@dataclass(slots=True)
class AllowedAction:
    action: Action
    allowed_values: dict[str, list[Any]] = field(default_factory=dict)  # for the parameters that can be enumerated
    excluded_calls: Sequence[Mapping[str, Any]] = ()  # arguments that would be a repeat
    operands: Sequence[str] | None = None  # for a calculator

    def enumerate_calls(self, limit: int) -> list[dict[str, Any]] | None:
        """Return the arguments of every allowed call, or None if there are more than `limit`."""
        params = self.action.params
        if not all(param.required and param.name in self.allowed_values for param in params):
            return None
        value_lists = [self.allowed_values[param.name] for param in params]
        if math.prod(map(len, value_lists)) > limit:
            return None
        calls = (dict(zip(self.action.params_by_name, row, strict=True)) for row in itertools.product(*value_lists))
        return [args for args in calls if args not in self.excluded_calls]


@dataclass(slots=True)
class AllowedSteps:
    actions: list[AllowedAction]
    allows_answer: bool = True
    has_observation_or_deferral: bool = False
