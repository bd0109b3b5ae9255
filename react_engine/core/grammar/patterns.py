"""Converts the subset of regular expressions that identifiers use to GBNF."""

from __future__ import annotations

import json
import re

from .character_classes import escape_character

_TOKEN = re.compile(r"\[(?:\\.|[^\]\\])+\]|\\.|\(\?:|\{\d+(?:,\d*)?\}\??|[*+?]\??|.", re.S)
_SHORTHAND_CLASSES = {r"\d": "0-9", r"\w": "0-9A-Za-z_", r"\s": " "}
_ZERO_REPETITION = re.compile(r"\{(?:0+,)?0+\}")
_RANGE = re.compile(r"(\\u[0-9a-fA-F]{4}|\\.|.)(?:-(\\u[0-9a-fA-F]{4}|\\.|.))?", re.S)
_ESCAPED_CHARACTERS = '"\\<\n'  # these need escaping inside a JSON string


def convert_regex_to_rule(pattern: str) -> str | None:
    """Return None if `pattern` uses more than literals, classes, groups, alternatives and repetition."""
    parts: list[str] = []
    for token in _TOKEN.findall(pattern):
        if token in ("^", "$"):
            continue
        if token[0] in "*+?{":
            if not parts or parts[-1] in "(|" or token == "{":  # a flag, a look-around or a brace
                return None
            if _ZERO_REPETITION.match(token):  # llguidance rejects it
                return None
            parts[-1] += token if len(token) == 1 else token.removesuffix("?")
        elif token in ("(", "(?:", ")", "|"):
            parts.append(token[0])
        elif token == ".":
            parts.append(r'[^"\\<\x00-\x1F]')
        elif character_class := _convert_character_class(token[1:-1] if token[0] == "[" else token):
            parts.append(character_class)
        else:
            return None
    rule = re.sub(r"(?<=[(|]) ?(?=[|)])", ' "" ', f"({' '.join(parts)})")  # xgrammar rejects an empty alternative
    return rule if parts else None


def _convert_character_class(class_body: str) -> str | None:
    if class_body.startswith("^") or "[:" in class_body:
        return None
    ranges = []
    for first, last in _RANGE.findall(class_body):
        if first in _SHORTHAND_CLASSES and not last:
            ranges.append(_SHORTHAND_CLASSES[first])
            continue
        low = _decode_character(first)
        high = _decode_character(last or first)
        if low is None or high is None or any(low <= character <= high for character in _ESCAPED_CHARACTERS):
            return None
        ranges.append("-".join(map(escape_character, sorted({low, high}))))
    return f"[{''.join(ranges)}]"


def _decode_character(token: str) -> str | None:
    if token.startswith("\\u") and len(token) == 6:
        return str(json.loads(f'"{token}"'))
    return None if token[0] == "\\" and token[1:].isalnum() else token[-1]
