"""The questions that the customer is asked: for a `?` argument, or for the field that an `ask` action names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import regex

from .actions import Action, normalize_name
from .agent_spec import AgentSpec
from .labels import humanize_name, is_in_language, shorten_description, translate_label
from .parameters import Param
from .protocol import Protocol
from .template_keys import CustomerKey
from .values import iter_scalar_strings

MAX_QUESTION_LENGTH = 200
MAX_LISTED_OPTIONS = 8


def get_requested_field(args: Mapping[str, Any]) -> str:
    return next(iter_scalar_strings(list(args.values())), "")


def format_question(action: Action, args: Mapping[str, Any], spec: AgentSpec) -> str:
    if missing := action.get_missing_params(args):
        return _format_parameter_question(missing[0], spec)
    field = get_requested_field(args)
    if field in action.questions:
        return action.questions[field]
    text = " ".join(field.replace("_", " ").split())[:MAX_QUESTION_LENGTH]
    if text.endswith(("?", "？")):
        return text
    for other in spec.actions.values():
        for param in other.params:
            is_described = param.question or (param.description and not is_in_language(text, spec.protocol))
            if is_described and normalize_name(param.name) == normalize_name(field):
                return _format_parameter_question(param, spec)
    label = translate_label(text, spec.protocol)
    return spec.protocol.render_template("customer", "question" if label else "question_unnamed", field=label)


def _select_question_key(param: Param, label: str, protocol: Protocol) -> CustomerKey:
    if param.type_name == "boolean":
        return "question_boolean"
    is_clause = regex.match(protocol.render_template("customer", "clause_start"), label)
    return "question_clause" if is_clause else "question_value"


def _format_parameter_question(param: Param, spec: AgentSpec) -> str:
    """Use the author's wording if there is one, else the parameter's description, else its name in words."""
    listed = (action.questions.get(param.name) for action in spec.ask_actions)
    if question := param.question or next(filter(None, listed), None):
        return question
    protocol = spec.protocol
    description = param.label or shorten_description(param, protocol)
    if not (description and is_in_language(description, protocol)):
        description = translate_label(humanize_name(param.name), protocol)
    if not description:
        question = protocol.render_template("customer", "question_unnamed")
    else:
        label = description if description[:2].isupper() else description[0].lower() + description[1:]
        question = protocol.render_template("customer", _select_question_key(param, label, protocol), field=label)
    options = [str(value).replace("_", " ") for value in param.schema.get("enum", ())]
    if not 0 < len(options) <= MAX_LISTED_OPTIONS:
        return question
    listing = protocol.render_template("customer", "option_separator").join(options)
    return protocol.render_template("customer", "question_options", question=question, options=listing)
