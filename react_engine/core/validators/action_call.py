"""Validates a proposed call. To add a rule, write a function and list it in `CALL_VALIDATORS`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any, NamedTuple

from ...errors import FormatError
from ..actions import Action
from ..call_identity import is_same_call
from ..events import Called
from ..mentions import is_mentioned
from ..parameters import Param
from ..parser.base import VALUE_PLACEHOLDER
from ..questions import format_question, get_requested_field
from ..sources import USER_SOURCE_LABELS
from ..values import NUMERIC_TYPES, iter_scalar_strings
from .conditions import ConditionEvaluator
from .context import ValidationContext
from .example_values import ExampleValues
from .grounding import find_conversion_factors, find_ungrounded_operands
from .violation import Violation


class ProposedCall(NamedTuple):
    action: Action
    args: Mapping[str, Any]
    today: date


def validate_call(context: ValidationContext, event: Called, today: date) -> Violation | None:
    action = context.spec.actions.get(event.action)
    if action is None:  # it was removed from the agent while the call was pending
        return Violation("format", "unknown_action", {"name": event.action})
    call = ProposedCall(action, event.args, today)
    for validator in CALL_VALIDATORS:
        if violation := validator(context, call):
            return violation
    return None


def validate_incomplete_call(context: ValidationContext, event: Called, today: date) -> Violation | None:
    """Validate the arguments that a call with `?` does have. The other rules apply once it is complete."""
    action = context.spec.actions[event.action]
    for name, value in event.args.items():
        if error := action.params_by_name[name].find_error(value):
            return Violation.from_format_error(FormatError(error.fault, action=action.name, **error.details))
    return _check_grounding(context, ProposedCall(action, event.args, today))


def _check_schema(context: ValidationContext, call: ProposedCall) -> Violation | None:
    try:
        call.action.validate_arguments(call.args)
    except FormatError as error:
        return Violation.from_format_error(error)
    return None


def _check_repetition(context: ValidationContext, call: ProposedCall) -> Violation | None:
    action = call.action
    for name, args in context.dialogue.turn.get_non_repeatable_calls():
        if name == action.name and is_same_call(args, call.args, action):
            return Violation("repeat", "repeat", {"call": context.parser.format_call(action.name, call.args)})
    return None


def _check_grounding(context: ValidationContext, call: ProposedCall) -> Violation | None:
    for param in call.action.params:
        if not is_argument_grounded(context, param, call.args.get(param.name), call.today):
            return Violation("grounding", "ungrounded", {"name": param.name})
    return None


def is_argument_grounded(context: ValidationContext, param: Param, argument: Any, today: date) -> bool:
    """Whether `argument` has a source, or needs none."""
    examples = context.spec.get_derived(ExampleValues)
    requires_source = (param.grounded or argument == VALUE_PLACEHOLDER) and argument != param.default
    for value in iter_scalar_strings(argument):
        if not (requires_source or examples.is_copied_argument(value, context.dialogue.sources)):
            continue
        spellings = dict.fromkeys([value, value.removeprefix(param.literal_prefix) or value])
        if not any(_is_grounded(context, param, spelling, today) for spelling in spellings):
            return False
    return True


def _is_grounded(context: ValidationContext, param: Param, value: str, today: date) -> bool:
    spec = context.spec
    if context.dialogue.sources.contains_value(value, param.type_name in NUMERIC_TYPES):
        return True
    if is_mentioned(value, context.iter_source_texts(today), spec.settings.zone_info, spec.lexicon):
        return True
    # A date or a count may follow from the customer's words, as a check-out date does from "for three nights".
    if param.type_name not in (*NUMERIC_TYPES, "date"):
        return False
    return context.evidence.trace_figures(value, today).get(value) in USER_SOURCE_LABELS


def _check_operands(context: ValidationContext, call: ProposedCall) -> Violation | None:
    if not (call.action.behavior.is_calculator and context.spec.settings.trace):
        return None
    factors = find_conversion_factors(context.dialogue.request_text, context.spec.lexicon)

    def is_grounded(number: str) -> bool:
        return number in factors or context.evidence.supports_operand(number, call.today)

    operands = [number for value in call.args.values() for number in find_ungrounded_operands(str(value), is_grounded)]
    return Violation.from_figures("grounding", "loose_operands", operands)


def _check_forwarded_figures(context: ValidationContext, call: ProposedCall) -> Violation | None:
    """Trace the figures of an argument that another model reads as the customer's text, or that the customer reads."""
    action = call.action
    if action.behavior.forwards_user_text:
        text = "\n".join(iter_scalar_strings(list(call.args.values())))
        untraced = [figure for figure, source in context.trace_figures(text, call.today).items() if source is None]
    elif action.executor == "customer" and get_requested_field(call.args) not in action.questions:
        text = format_question(action, call.args, context.spec)
        untraced = context.check_figures(text, call.today).rejected_texts
    else:
        return None
    return Violation.from_figures("grounding", "loose_operands", untraced)


def _check_conditions(context: ValidationContext, call: ProposedCall) -> Violation | None:
    if not (context.spec.hard_conditions or call.action.context or call.action.executor == "customer"):
        return None
    return ConditionEvaluator(context, context.spec.hard_conditions).find_violation(call.action, call.args)


# The model is told only the first violation, so the ones that it can fix most directly come first.
CALL_VALIDATORS: tuple[Callable[[ValidationContext, ProposedCall], Violation | None], ...] = (
    _check_schema,
    _check_repetition,
    _check_grounding,
    _check_operands,
    _check_forwarded_figures,
    _check_conditions,
)
