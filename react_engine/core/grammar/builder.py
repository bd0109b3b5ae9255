"""GBNF rules for JSON values and for the arguments of a call.

Rule names are alphanumeric, because llama.cpp ignores a grammar with other names. Answers and values cannot contain a
tag, which would be parsed as a reasoning block or an end token.

Only a character class is repeated once per character: repeating alternatives costs xgrammar up to a second per token.
A bounded repetition is fast in llguidance only if its class contains every JSON string character, including "<".
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..allowed_steps import AllowedAction
from ..arithmetic import UNIT_CONSTANTS
from ..parameters import Param
from ..values import Schema, get_type_name, to_json
from .character_classes import format_complement_class
from .patterns import convert_regex_to_rule

MAX_LISTED_CALLS = 64
MAX_REPETITIONS = 200  # llama.cpp expands a bounded repetition into one rule per item
MAX_BOUNDED_ITEMS = 100
MAX_ENUMERATED_INTEGERS = 200
WHITESPACE_EXCEPT_SPACE = "\x00-\x1f\x7f-\xa0\u1680\u2000-\u200f\u2028-\u202f\u205f\u3000\ufeff"
STRING_CLASS = r'[^"\\<\x00-\x1F]'
_PROSE_CLASS = r"[^<\x00-\x09\x0B-\x1F]"
_RULES = {
    "less": '"<" [ =0-9]',
    "solid": format_complement_class(WHITESPACE_EXCEPT_SPACE + " <"),
    "solidchar": format_complement_class(WHITESPACE_EXCEPT_SPACE + ' <"\\'),
    "prose": f"{_PROSE_CLASS}* (less {_PROSE_CLASS}*)*",
    "chars": rf'{STRING_CLASS}* ((less | "\\" ["\\nt]) {STRING_CLASS}*)*',
    "solidtext": "solidchar chars",  # xgrammar inlines a one-character rule only at the start of another rule
    "linechar": r"[^\x00-\x1F]",  # this and `quotedchar` are for bounded thoughts and notes
    "quotedchar": r'[^"\\\x00-\x1F]',
    "string": r'"\"" chars "\""',
    "integer": '"-"? ("0" | [1-9] [0-9]{0,17})',
    "number": 'integer ("." [0-9]{1,15})? ([eE] "-"? [0-9]{1,2})?',
    "amount": 'integer ("." [0-9]{1,15})?',
    "boolean": '"true" | "false"',
    "null": '"null"',
    "day": '[12] [0-9]{3} "-" (("0" [1-9] | "1" [0-2]) "-" ("0" [1-9] | "1" [0-9] | "2" [0-8])'
    ' | ("0" [13-9] | "1" [0-2]) "-" ("29" | "30") | ("0" [13578] | "1" [02]) "-31")'
    ' | "20" ([02468] [048] | [13579] [26]) "-02-29"',
    "moment": 'day "T" ([01] [0-9] | "2" [0-3]) ":" [0-5] [0-9] ":" [0-5] [0-9]'
    ' ("Z" | ("+" | "-") [01] [0-9] ":" [0-5] [0-9])?',
    "scalar": "string | number | boolean",
    "any": "scalar | list | map",
    "list": '"[" (any (", " any)*)? "]"',
    "map": '"{" (string ": " any (", " string ": " any)*)? "}"',
}
_QUOTED_TYPE_RULES = {"date": "day", "date-time": "moment", "decimal": "amount"}
_ESCAPES = {"b": r"\u0008", "f": r"\u000C"}
_QUOTE = r'"\""'


def format_literal(text: str) -> str:
    """Return `text` as a GBNF string literal. GBNF lacks JSON's backspace and form feed escapes."""
    return re.sub(r"\\([\\bf])", lambda match: _ESCAPES.get(match[1], match[0]), to_json(text))


def format_alternatives(options: Iterable[str]) -> str:
    return f"({' | '.join(options)})"


def format_repetition(rule: str, min_count: int, max_count: int | None) -> str:
    """`max_count` is None for no limit. llguidance rejects a repetition whose maximum is 0."""
    return '""' if max_count == 0 else f"{rule}{{{min_count},{max_count or ''}}}"


def wrap_in_quotes(rule: str) -> str:
    return f"{_QUOTE} {rule} {_QUOTE}"


def format_json_literal(value: Any) -> str:
    return format_literal(to_json(value).replace("<", "\\u003c"))


class GrammarBuilder:
    def __init__(self) -> None:
        self._rule_names: dict[str, str] = {}

    def add_rule(self, body: str) -> str:
        """Return the name of the rule for `body`. Equal bodies share one rule."""
        return self._rule_names.setdefault(body, f"r{len(self._rule_names)}")

    def render_grammar(self, root: str) -> str:
        # llguidance compiles every rule but the root to a regular expression, which is faster than its parser.
        rules = {"root": self.add_rule(root), **{name: body for body, name in self._rule_names.items()}, **_RULES}
        return "".join(f"{name} ::= {body}\n" for name, body in rules.items())

    def build_json_rule(self, schema: Schema, pattern: str | None = None) -> str:
        """Return the rule for a JSON value of a normalized `schema`. `pattern` overrides the schema's pattern."""
        type_name = get_type_name(schema)
        if "enum" in schema:
            return self.add_rule(format_alternatives(map(format_json_literal, schema["enum"])))
        if "anyOf" in schema:
            return self.add_rule(format_alternatives(self.build_json_rule(option) for option in schema["anyOf"]))
        if type_name in _QUOTED_TYPE_RULES:
            return self.add_rule(wrap_in_quotes(_QUOTED_TYPE_RULES[type_name]))
        if type_name == "string":
            return self._build_string_rule(schema, pattern or schema.get("pattern"))
        if type_name == "integer" and (integers := _get_integer_range(schema)):
            return self.add_rule(format_alternatives(map(format_json_literal, integers)))
        if type_name == "array":
            return self._build_array_rule(schema, pattern)
        if type_name == "object":
            return self._build_object_rule(schema) if schema.get("properties") else "map"
        return type_name

    def _build_string_rule(self, schema: Schema, pattern: str | None) -> str:
        if pattern and (pattern_rule := convert_regex_to_rule(pattern)):
            return self.add_rule(wrap_in_quotes(pattern_rule))
        if "minLength" not in schema and "maxLength" not in schema:
            return "string"
        min_length = min(schema.get("minLength", 0), MAX_REPETITIONS)
        if schema.get("maxLength", math.inf) <= MAX_REPETITIONS:
            return self.add_rule(wrap_in_quotes(format_repetition(STRING_CLASS, min_length, schema["maxLength"])))
        return self.add_rule(wrap_in_quotes(f"{format_repetition(STRING_CLASS, min_length, min_length)} chars"))

    def _build_array_rule(self, schema: Schema, pattern: str | None) -> str:
        item = self.build_json_rule(schema.get("items", {}), pattern)
        min_items = schema.get("minItems", 0)
        max_items = schema.get("maxItems", math.inf)
        if max_items == 0:
            return '"[]"'
        max_extra_items = max_items - 1 if max_items <= MAX_BOUNDED_ITEMS else None
        extra_items = format_repetition(f'(", " {item})', max(min_items - 1, 0), max_extra_items)
        items = f"({item} {extra_items})"
        return self.add_rule(f'"[" {items}{"" if min_items else "?"} "]"')

    def _build_object_rule(self, schema: Schema) -> str:
        required_names = schema.get("required", ())
        members = [
            (f'{format_json_literal(name)} ": " {self.build_json_rule(property_schema)}', name in required_names)
            for name, property_schema in schema["properties"].items()
        ]
        return self.add_rule(f'"{{" {self.build_sequence_rule(members)} "}}"')

    def build_sequence_rule(self, members: Sequence[tuple[str, bool]]) -> str:
        """Return the rule for comma-separated `members` in order. Each is a pair of a rule and `is_required`."""
        head = '""'
        tail = '""'
        for member, is_required in reversed(members):
            head = self.add_rule(f"{member} {tail}" + ("" if is_required else f" | {head}"))
            tail = self.add_rule(f'(", " {member}){"" if is_required else "?"} {tail}')
        return head

    def build_expression_rule(self, operands: Sequence[str]) -> str:
        """Return the rule for at least one operation on `operands`. Unit constants are only factors or divisors."""
        numbers = [format_literal(operand) for operand in operands if not operand.endswith("%")]
        percentages = [format_literal(operand) for operand in operands if operand.endswith("%")]
        percent_of = []
        if percentages and numbers:
            percent_of.append(f'{format_alternatives(percentages)} " of " {format_alternatives(numbers)}')
        operand = self.add_rule(format_alternatives([*numbers, *percentages, *percent_of]))
        constants = [format_literal(str(constant)) for constant in sorted(UNIT_CONSTANTS)]
        factor = self.add_rule(format_alternatives([operand, *constants]))
        additive = self.add_rule('" " [-+] " "')
        multiplicative = self.add_rule('" " [*/] " "')
        simple_step = self.add_rule(f'{additive} ({operand} | "1") | {multiplicative} {factor}')
        group = self.add_rule(
            f'"(" ({operand} {simple_step} | ("1" | "100") {additive} {operand}) {simple_step}{{0,7}} ")"'
        )
        step = self.add_rule(f"{simple_step} | ({additive} | {multiplicative}) {group}")
        return self.add_rule(format_alternatives([f"({operand} {step} | {group}) {step}{{0,16}}", *percent_of]))

    def build_arguments_rule(
        self,
        allowed: AllowedAction,
        format_arguments: Callable[[dict[str, Any]], str],
        build_member_rule: Callable[[Param], str],
    ) -> str | None:
        """Return the rule for the arguments of every allowed call, or None if every call is excluded."""
        calls = allowed.enumerate_calls(MAX_LISTED_CALLS)
        if calls is None:
            members = [(build_member_rule(param), param.required) for param in allowed.action.params]
            return self.build_sequence_rule(members)
        if not calls:
            return None
        return self.add_rule(format_alternatives(format_literal(format_arguments(args)) for args in calls))

    def build_json_argument_rule(self, allowed: AllowedAction, param: Param) -> str:
        if allowed.operands:
            return wrap_in_quotes(self.build_expression_rule(allowed.operands))
        if param.name in allowed.allowed_values:
            return format_alternatives(map(format_json_literal, allowed.allowed_values[param.name]))
        return self.build_json_rule(param.schema, param.pattern.pattern if param.pattern else None)


def _get_integer_range(schema: Schema) -> range | None:
    if schema.get("maximum", math.inf) - schema.get("minimum", -math.inf) > MAX_ENUMERATED_INTEGERS:
        return None
    return range(math.ceil(schema["minimum"]), math.floor(schema["maximum"]) + 1)
