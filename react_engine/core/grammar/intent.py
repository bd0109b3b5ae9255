"""The grammar of the `intent` protocol, and its JSON Schema for servers that accept no grammar."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..actions import RISK_LEVELS, UNKNOWN_VALUE
from ..allowed_steps import AllowedAction, AllowedSteps
from ..parameters import Param
from ..parser.intent import IntentParser
from ..values import to_json
from .builder import GrammarBuilder, format_alternatives, format_json_literal, format_literal, wrap_in_quotes
from .react import MAX_THOUGHT_LENGTH


def build_intent_grammar(parser: IntentParser, allowed_steps: AllowedSteps) -> str:
    grammar = GrammarBuilder()
    steps = []
    for allowed in allowed_steps.actions:
        parameters = grammar.build_arguments_rule(
            allowed, _format_members, partial(_build_member_rule, grammar, allowed)
        )
        if parameters:
            steps.append(_build_step_rule(allowed.action.name, parameters, allowed.action.risk))
    if allowed_steps.allows_answer or not steps:
        answer = format_literal('"answer": ') + " " + wrap_in_quotes("solidtext")
        steps.append(_build_step_rule(parser.answer_name, answer, "low"))
    parts = ['"{"']
    if parser.settings.thoughts:
        # A rule that ends in a bounded repetition takes xgrammar over a second to compile.
        thought = grammar.add_rule(f"solidchar quotedchar{{0,{MAX_THOUGHT_LENGTH}}} " + format_literal('", '))
        parts += [format_literal('"thought": "'), thought]
    parts += [format_alternatives(steps), format_literal(', "need_user_confirm": '), 'boolean "}"']
    return grammar.render_grammar(" ".join(parts))


def _build_step_rule(action_name: str, parameters_rule: str, min_risk: str) -> str:
    opening = format_literal(f'"action_name": "{action_name}", "parameters": {{')
    closing = format_literal('}, "risk_level": ')
    risk_rule = format_alternatives(map(format_json_literal, RISK_LEVELS[RISK_LEVELS.index(min_risk) :]))
    return f"{opening} {parameters_rule} {closing} {risk_rule}"


def _format_members(args: dict[str, Any]) -> str:
    return to_json(args)[1:-1].replace("<", "\\u003c")


def _build_member_rule(grammar: GrammarBuilder, allowed: AllowedAction, param: Param) -> str:
    value_rule = grammar.build_json_argument_rule(allowed, param)
    if allowed.action.can_ask_for(param):
        value_rule = format_alternatives([value_rule, format_json_literal(UNKNOWN_VALUE)])
    return f'{format_json_literal(param.name)} ": " {value_rule}'


def build_intent_schema(parser: IntentParser, allowed_steps: AllowedSteps) -> dict[str, Any]:
    """OpenAI requires a plain object at the root, so only the validators check that `parameters` fits `action_name`."""
    action_names = [allowed.action.name for allowed in allowed_steps.actions]
    parameter_schemas = [_build_parameters_schema(allowed) for allowed in allowed_steps.actions]
    if allowed_steps.allows_answer or not action_names:
        action_names.append(parser.answer_name)
        parameter_schemas.append(_build_object_schema({"answer": {"type": "string"}}, ["answer"]))
    properties = {
        **({"thought": {"type": "string"}} if parser.settings.thoughts else {}),
        "action_name": {"type": "string", "enum": action_names},
        "parameters": {"anyOf": parameter_schemas},
        "risk_level": {"type": "string", "enum": list(RISK_LEVELS)},
        "need_user_confirm": {"type": "boolean"},
    }
    return _build_object_schema(properties, list(properties))


def _build_parameters_schema(allowed: AllowedAction) -> dict[str, Any]:
    params = allowed.action.params
    values = allowed.allowed_values
    properties = {
        param.name: {"enum": values[param.name]} if param.name in values else param.schema for param in params
    }
    for param in params:
        is_free_text = properties[param.name] == {"type": "string"}
        if allowed.action.can_ask_for(param) and param.name not in values and not is_free_text:
            properties[param.name] = {"anyOf": [param.schema, {"enum": [UNKNOWN_VALUE]}]}
    return _build_object_schema(properties, [param.name for param in params if param.required])


def _build_object_schema(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
