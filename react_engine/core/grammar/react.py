"""The grammar of the line-prefixed protocols, `react` and `need_data`."""

from __future__ import annotations

from functools import partial

from ..actions import UNKNOWN_VALUE
from ..allowed_steps import AllowedAction, AllowedSteps
from ..parameters import Param
from ..parser import arguments
from ..parser.react import ReactParser
from .builder import WHITESPACE_EXCEPT_SPACE, GrammarBuilder, format_alternatives, format_literal
from .character_classes import format_complement_class

MAX_THOUGHT_LENGTH = 240  # characters; a repeating thought must not exhaust max_tokens

_RESERVED_CHARACTERS = WHITESPACE_EXCEPT_SPACE + '[]"“\\<=:：{}'


def _build_unquoted_text_rule(reserved: str) -> str:
    """The text must not parse as null or as a named argument: it has no ":" or "=", and no "nul" or "Non" prefix."""
    next_characters = {"": "nN", "n": "u", "nu": "l", "N": "o", "No": "n"}
    starts = [
        format_literal(prefix) + " " + format_complement_class(f"{reserved} '{excluded}")
        for prefix, excluded in next_characters.items()
    ]
    return f"{format_alternatives(starts)} {format_complement_class(reserved)}*"


_SINGLE_ARGUMENT_RULE = _build_unquoted_text_rule(_RESERVED_CHARACTERS)
_MULTI_ARGUMENT_RULE = _build_unquoted_text_rule(_RESERVED_CHARACTERS + "',，()")


def build_react_grammar(parser: ReactParser, allowed_steps: AllowedSteps) -> str:
    grammar = GrammarBuilder()
    prefixes = parser.prefixes
    steps = []
    for allowed in allowed_steps.actions:
        action = allowed.action
        arguments_rule = grammar.build_arguments_rule(
            allowed, partial(arguments.format_arguments, action), partial(_build_member_rule, grammar, allowed)
        )
        if arguments_rule:
            brackets = "" if parser.uses_plain_answers and not action.params else f' "[" {arguments_rule} "]"'
            steps.append(format_literal(f"{prefixes['action']} {action.name}") + brackets)
    if allowed_steps.allows_answer or not steps:
        answer = grammar.add_rule("solid prose")
        if not parser.uses_plain_answers:
            steps.append(f"{format_literal(prefixes['answer'] + ' ')} {answer}")
        elif allowed_steps.has_observation_or_deferral:
            return grammar.render_grammar(answer)
        else:
            steps.append(format_literal(parser.answer_name + "\n") + f" {answer}")
    thought = ""
    if parser.uses_thoughts:
        thought_text = grammar.add_rule(rf'solid linechar{{0,{MAX_THOUGHT_LENGTH}}} "\n"')
        thought = f"{format_literal(prefixes['thought'] + ' ')} {thought_text} "
    return grammar.render_grammar(thought + format_alternatives(steps))


def _build_member_rule(grammar: GrammarBuilder, allowed: AllowedAction, param: Param) -> str:
    is_only_param = len(allowed.action.params) == 1
    allowed_values = allowed.allowed_values.get(param.name)
    is_named = arguments.uses_named_arguments(allowed.action)
    if allowed.operands and not is_named:
        return grammar.build_expression_rule(allowed.operands)
    if allowed_values is not None and not is_named:
        return format_alternatives(
            format_literal(arguments.format_value(value, param, is_only_param)) for value in allowed_values
        )
    if allowed_values is None and _is_free_text(param):
        value_rule = grammar.add_rule(f"{_SINGLE_ARGUMENT_RULE if is_only_param else _MULTI_ARGUMENT_RULE} | string")
    elif param.type_name == "date" and not is_named:
        value_rule = "day"
    else:
        value_rule = grammar.build_json_argument_rule(allowed, param)
    if allowed.action.can_ask_for(param):
        value_rule = format_alternatives([value_rule, format_literal(UNKNOWN_VALUE)])
    return f"{format_literal(param.name + '=')} {value_rule}" if is_named else value_rule


def _is_free_text(param: Param) -> bool:
    return param.type_name == "string" and not (param.pattern or param.schema.keys() & {"minLength", "maxLength"})
