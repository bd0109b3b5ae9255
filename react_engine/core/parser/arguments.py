"""Parses and formats the argument text of `Name[...]`.

A quote character delimits a string only if it opens where a value may start and closes where one may end. Any other, as
in `children's books`, is literal. Each scan is one pass, so time is linear.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...errors import FormatError
from ..actions import UNKNOWN_VALUE, Action
from ..parameters import Param
from ..values import NULL_LITERALS, DuplicateKeyError, UnquotedString, parse_literal, to_json
from .base import VALUE_PLACEHOLDER

CLOSING_BRACKETS = {"[": "]", "(": ")", "【": "】", "（": "）", "［": "］"}

_QUOTED = r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|“[^“”]*”"""
_QUOTED_VALUE = rf"(?:^|(?<=[\[(【（［{{,，=:]))[ \t]{{0,16}}(?:{_QUOTED})(?=\s{{0,16}}(?:[\])】）］}},，:]|$))"
_BRACKETS = {
    opener: re.compile(f"{_QUOTED_VALUE}|(?P<mark>[{re.escape(opener + closer)}])", re.S)
    for opener, closer in CLOSING_BRACKETS.items()
}
# Tried in order, strictest first: `1,299` is one value unless a required argument would then be missing.
_SEPARATORS = [
    re.compile(rf"{_QUOTED_VALUE}|(?P<open>[\[({{])|(?P<close>[\])}}])|(?P<comma>{comma})", re.S)
    for comma in (r"(?<!\d),|,(?!\d{3}(?!\d))|(?<=\d{4}),", ",", "[,，]")
]
_PLACEHOLDERS_BY_TYPE = {"array": "[...]", "object": "{...}"} | dict.fromkeys(
    ("string", "date", "date-time", "decimal"), f'"{VALUE_PLACEHOLDER}"'
)
_WHOLLY_QUOTED = re.compile(_QUOTED, re.S)
_NAMED_ARGUMENT = re.compile(r"([^\W\d][\w.-]*) ?(=(?!=)|[:：])\s*(.*)", re.S)
# The strings that are unambiguous without quotes.
_BARE_SINGLE_ARGUMENT = re.compile(r"""(?!['{\s]|[\w.-]+ ?[=:：])[^\[\]"“\\<]+(?<!['\s])""")
_BARE_LIST_ARGUMENT = re.compile(r"""(?!\s)[^\[\](){}"'“\\<,，=:：]+(?<!\s)""")


def find_closing_bracket(text: str, start: int, end: int) -> int | None:
    """Return the index of the bracket that closes the one at `start`, or None if there is none before `end`."""
    opener = text[start]
    depth = 0
    for match in _BRACKETS[opener].finditer(text, start, end):
        if bracket := match["mark"]:
            depth += 1 if bracket == opener else -1
            if not depth:
                return match.start()
    return None


def parse_arguments(action: Action, argument_text: str, deviations: list[str]) -> dict[str, Any]:
    """Bind `argument_text` to the parameters of `action`, or raise `FormatError`."""
    argument_text = argument_text.strip()
    if argument_text.startswith("{") and (fields := _parse_json_arguments(action, argument_text)) is not None:
        deviations.append("json_arguments")
        return action.bind_arguments((), list(fields.items()))
    positional: list[Any] = []
    named: list[tuple[str, Any]] = []
    is_single_parameter = len(action.params) == 1
    if not argument_text:
        parts = []
    elif is_single_parameter:
        parts = [argument_text]
    else:
        parts = _split_arguments(action, argument_text, deviations)
    for part in parts:
        match = _NAMED_ARGUMENT.fullmatch(part)
        if match and (match[1] in action.params_by_name or (match[2] == "=" and not is_single_parameter)):
            if match[2] != "=":
                deviations.append("call_syntax")
            named.append((match[1], _parse_value(match[3], action.params_by_name.get(match[1]))))
        elif named:
            raise FormatError("unnamed_argument", action=action.name)
        else:
            positional.append(_parse_value(part, action.params[0] if is_single_parameter else None))
    return action.bind_arguments(positional, named)


def _parse_json_arguments(action: Action, text: str) -> dict[str, Any] | None:
    """Return the arguments if `text` is a JSON object of them, or None if it is the value of the first parameter."""
    if action.params and action.params[0].type_name in ("object", "any"):
        return None
    try:
        fields = parse_literal(text)
    except DuplicateKeyError as error:
        raise FormatError("repeated_argument", action=action.name, name=error.args[0][:60]) from None
    except ValueError:
        return None
    if not isinstance(fields, dict):
        return None
    return fields if not fields or len(action.params) != 1 or action.params[0].name in fields else None


def _split_arguments(action: Action, argument_text: str, deviations: list[str]) -> list[str]:
    for separators in _SEPARATORS:
        parts = []
        depth = 0
        start = 0
        for match in separators.finditer(argument_text):
            if match.lastgroup == "open":
                depth += 1
            elif match.lastgroup == "close":
                depth = max(depth - 1, 0)
            elif match.lastgroup == "comma" and not depth:
                parts.append(argument_text[start : match.start()].strip())
                start = match.end()
        if last_part := argument_text[start:].strip():
            parts.append(last_part)
        if len(parts) >= action.required_param_count:
            break
    if separators is _SEPARATORS[-1]:
        deviations.append("full_width")
    return parts


def _parse_value(text: str, param: Param | None) -> Any:
    if text[:1] not in ('"', "'", "“") or not _WHOLLY_QUOTED.fullmatch(text) or (param and param.type_name == "array"):
        return UnquotedString(text)
    try:
        return parse_literal(text)
    except ValueError:
        return text[1:-1].replace("\\" + text[0], text[0])


def uses_named_arguments(action: Action) -> bool:
    """Short, fixed parameter lists are formatted positionally, and all others by name."""
    return len(action.params) > 2 or (len(action.params) == 2 and action.required_param_count < 2)


def format_parameters(action: Action) -> str:
    """Each placeholder starts with the same character as its value.

    A grammar that forces a quote the model did not expect degrades its output.
    """
    if not uses_named_arguments(action):
        return ", ".join(action.params_by_name)
    return ", ".join(
        f"{param.name}={_PLACEHOLDERS_BY_TYPE.get(param.type_name, VALUE_PLACEHOLDER)}" for param in action.params
    )


def format_arguments(action: Action | None, args: Mapping[str, Any]) -> str:
    """If `action` is None (it was removed after the call was logged), every argument is named."""
    args = action.mark_missing_arguments(args) if action else args
    if action is None or uses_named_arguments(action) or not args.keys() <= action.params_by_name.keys():
        return ", ".join(f"{name}={format_value(value, None)}" for name, value in args.items())
    is_single_parameter = len(action.params) == 1
    return ", ".join(
        [format_value(value, action.params_by_name[name], is_single_parameter) for name, value in args.items()]
    )


def format_value(value: Any, param: Param | None, is_single_parameter: bool = False) -> str:
    """Leave a string unquoted if that is unambiguous. If `param` is None, the value is always JSON."""
    if value == UNKNOWN_VALUE:
        return UNKNOWN_VALUE
    is_plain_string = (
        isinstance(value, str)
        and param
        and param.type_name != "any"
        and value.isprintable()
        and value not in NULL_LITERALS
    )
    bare_pattern = _BARE_SINGLE_ARGUMENT if is_single_parameter else _BARE_LIST_ARGUMENT
    if is_plain_string and bare_pattern.fullmatch(value):
        return str(value)
    return to_json(value).replace("<", "\\u003c")  # a tag would parse as reasoning or an end token
