"""Evaluates the actions' `when` conditions. The same rules reject a call, narrow the grammar and list next steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import regex

from ..actions import UNKNOWN_VALUE, Action, Conditions
from ..allowed_steps import AllowedAction, AllowedSteps
from ..dialogue_state import FAILURE_OUTCOMES
from ..mentions.respelling import respell_identifiers
from ..parameters import Param
from ..questions import get_requested_field
from ..results import Outcome
from ..sources import MAX_CANDIDATES, USER_SOURCE_LABELS, find_whole_matches
from ..values import NUMERIC_TYPES, iter_scalar_strings
from .context import ValidationContext
from .violation import Violation

_NO_CONDITIONS = Conditions()
_ANY_NUMBER = regex.compile(r"(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")


class ConditionEvaluator:
    __slots__ = ("_conditions", "_context", "_dialogue", "_requested_actions", "_spec")

    def __init__(self, context: ValidationContext, conditions: Mapping[str, Conditions]) -> None:
        """`conditions` is `AgentSpec.conditions` or `AgentSpec.hard_conditions`."""
        self._context = context
        self._spec = context.spec
        self._dialogue = context.dialogue
        self._conditions = conditions
        self._requested_actions: tuple[str, list[Action]] | None = None  # with the request text

    def find_violation(self, action: Action, args: Mapping[str, Any]) -> Violation | None:
        if action.executor == "customer":
            field = get_requested_field(args)
            if value := self._find_value_in_request(field):
                return Violation("condition", "already_given", {"name": field, "value": value})
        else:
            required_action = self.get_required_action()
            if required_action and action is not required_action:
                return Violation("condition", "due", {"action": required_action.name})
        if providers := self._find_context_providers(action):
            separator = self._spec.protocol.render_template("turn", "or")
            return Violation("condition", "needs_context", {"name": action.name, "first": separator.join(providers)})
        when = self._conditions.get(action.name)
        if when is None:
            return None
        grounded_values = action.get_grounded_values(args)
        if grounded_values in self._get_completed_values(action, when):
            return Violation("repeat", "once", {"name": action.name})
        for name in when.after:
            successful_values = self._dialogue.successful_arguments.get(name)
            required_values = action.get_prerequisite_values(self._spec.actions.get(name), args)
            if successful_values is None or not successful_values.issuperset(required_values):
                return Violation("condition", "too_early", {"name": action.name, "first": name})
        return None if self._matches_request(when) else Violation("condition", "not_wanted", {"name": action.name})

    def is_requested(self, action_name: str) -> bool:
        """Whether the action's `says` and `unless` patterns allow the current request."""
        return self._matches_request(self._conditions.get(action_name, _NO_CONDITIONS))

    def get_required_action(self) -> Action | None:
        """Return the action whose `due` pattern matches. After a failed call none is: the request may be impossible."""
        if not self._conditions or self._has_failed_call():
            return None
        for name in [name for name, when in self._conditions.items() if when.due]:
            action = self._spec.actions[name]
            if self._is_required(action) and self._build_allowed_action(action):
                return action
        return None

    def get_allowed_steps(self) -> AllowedSteps:
        turn = self._dialogue.turn
        if turn.tripped_breaker:
            return AllowedSteps([], has_observation_or_deferral=True)
        required_action = self.get_required_action()
        if required_action:
            actions = self._build_required_steps(required_action)
        else:
            actions = [self._build_allowed_action(action) for action in self._list_requested_actions()]
        return AllowedSteps(list(filter(None, actions)), not required_action, turn.has_observation_or_deferral)

    def _list_requested_actions(self) -> list[Action]:
        """Return the actions whose `says` and `unless` allow the request. The steps of a request share one scan."""
        request = self._dialogue.request_text
        if self._requested_actions is None or self._requested_actions[0] != request:
            actions = [action for name, action in self._spec.actions.items() if self.is_requested(name)]
            self._requested_actions = (request, actions)
        return self._requested_actions[1]

    def _build_required_steps(self, action: Action) -> list[AllowedAction | None]:
        allowed = self._build_allowed_action(action)
        assert allowed
        params = _get_identifier_params(action)
        if not all(self._find_candidate_values(param, self._dialogue.request_source_index) for param in params):
            # Only identifiers of earlier requests are available, and this request may concern none of them.
            questions = (other for other in self._spec.actions.values() if other.questions and other is not action)
            return [allowed, *map(self._build_allowed_action, questions)]
        if len(params) == 1:
            # A small model tends to reuse earlier identifiers, so those inside the `due` match take precedence.
            param = params[0]
            due_pattern = self._conditions[action.name].due
            assert due_pattern and param.pattern
            matched_text = " ".join(match[0] for match in due_pattern.finditer(self._dialogue.request_text))
            matched_values = find_whole_matches(param.pattern, matched_text)
            values = allowed.allowed_values[param.name]
            allowed.allowed_values[param.name] = [value for value in values if str(value) in matched_values] or values
        return [allowed]

    def _build_allowed_action(self, action: Action) -> AllowedAction | None:
        """Return None if no call of `action` is allowed now."""
        when = self._conditions.get(action.name, _NO_CONDITIONS)
        successful_arguments = self._dialogue.successful_arguments
        completed_values = self._get_completed_values(action, when)
        if any(name not in successful_arguments for name in when.after) or self._find_context_providers(action):
            return None
        if set() in completed_values or not self._matches_request(when):
            return None
        excluded_calls = [args for name, args in self._dialogue.turn.get_non_repeatable_calls() if name == action.name]
        allowed = AllowedAction(action, excluded_calls=excluded_calls)
        for param in action.params:
            values = self._list_allowed_values(action, param, when, completed_values)
            if values is not None and action.can_ask_for(param) and not (when.after or self._spec.ask_actions):
                values = [*values, UNKNOWN_VALUE]
            if param.required and values == []:
                return None
            if values is not None:
                allowed.allowed_values[param.name] = values
        if action.behavior.is_calculator and self._spec.settings.trace:
            allowed.operands = self._context.evidence.list_recent_numbers(MAX_CANDIDATES)
            if not allowed.operands:
                return None
        return None if excluded_calls and allowed.enumerate_calls(len(excluded_calls)) == [] else allowed

    def _list_allowed_values(
        self, action: Action, param: Param, when: Conditions, completed_values: Sequence[set[str]]
    ) -> list[Any] | None:
        """Return None if the values of `param` cannot be enumerated."""
        if param.grounded and (param.pattern or param.type_name in NUMERIC_TYPES) and param.type_name != "array":
            values = []
            for value in self._find_candidate_values(param):
                texts = set(iter_scalar_strings(value))
                if texts not in completed_values and self._have_prerequisites_succeeded(
                    action, when, {param.name: value}
                ):
                    values.append(value)
            return values if param.default is None else [*values, param.default]
        if "enum" in param.schema:
            return list(param.schema["enum"])
        if action.questions:
            return [field for field in action.questions if not self._find_value_in_request(field)]
        return None

    def _have_prerequisites_succeeded(self, action: Action, when: Conditions, args: Mapping[str, Any]) -> bool:
        successful_arguments = self._dialogue.successful_arguments
        return all(
            action.get_prerequisite_values(self._spec.actions.get(name), args) <= successful_arguments.get(name, set())
            for name in when.after
        )

    def _find_context_providers(self, action: Action) -> list[str]:
        """Return the actions that can set a context value which `action` needs and the dialogue lacks."""
        providers = self._spec.context_providers
        context = self._dialogue.host.context
        return next(
            (providers[key] for key in action.context if key in providers and context.get(key) in (None, "")), []
        )

    def _get_completed_values(self, action: Action, when: Conditions) -> list[set[str]]:
        """Return the grounded values of each call in this turn, if `action` may run only `once`."""
        if not when.once:
            return []
        return [
            action.get_grounded_values(args)
            for (name, args), outcome in self._dialogue.turn.calls
            if name == action.name and outcome is not Outcome.RETRYABLE_ERROR
        ]

    def _matches_request(self, when: Conditions) -> bool:
        request = self._dialogue.request_text
        if when.says and not when.says.search(request):
            return False
        return not (when.unless and when.unless.search(request))

    def _is_required(self, action: Action) -> bool:
        when = self._conditions[action.name]
        dialogue = self._dialogue
        if not when.due or action.name in dialogue.outcomes_by_action or not when.due.search(dialogue.request_text):
            return False
        if not when.after:
            return True
        # Until `after` holds for the request's own identifiers, the call would be forced on an earlier one.
        params = _get_identifier_params(action)
        values = {param.name: self._find_candidate_values(param, dialogue.request_source_index) for param in params}
        return self._have_prerequisites_succeeded(action, when, values)

    def _find_value_in_request(self, field: str) -> str | None:
        """Return the request's value for `field`, unless a failed call suggests that it is wrong."""
        pattern = self._spec.field_patterns.get(field)
        if pattern is None or self._has_failed_call():
            return None
        values = find_whole_matches(pattern, self._dialogue.request_text)
        return next((value for value in values if any(map(str.isdigit, value))), None)

    def _has_failed_call(self) -> bool:
        return any(outcome in FAILURE_OUTCOMES for outcome in self._dialogue.outcomes_by_action.values())

    def _find_candidate_values(self, param: Param, start_index: int = 0) -> list[Any]:
        """Return the valid values of `param` in the sources from `start_index` on."""
        texts = self._dialogue.sources.find_matching_values(param.pattern or _ANY_NUMBER, start_index)
        if param.pattern:
            texts += self._find_respelled_identifiers(param)
        else:  # a count may be spelled in words
            evidence = self._context.evidence
            numbers = evidence.list_recent_numbers(MAX_CANDIDATES)
            texts += [number for number in numbers if evidence.find_number_source(number) in USER_SOURCE_LABELS]
        values = []
        for text in dict.fromkeys(texts):
            with suppress(ValueError):
                value = param.coerce_value(text)
                if param.is_valid_value(value):
                    values.append(value)
        return values

    def _find_respelled_identifiers(self, param: Param) -> list[str]:
        """Return the request's identifiers that match the pattern once separators and the prefix are corrected."""
        return respell_identifiers(param, self._context.get_request_identifiers())


def _get_identifier_params(action: Action) -> list[Param]:
    return [param for param in action.params if param.grounded and param.pattern and param.type_name != "array"]
