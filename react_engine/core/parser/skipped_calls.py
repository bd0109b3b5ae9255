"""Finds the calls after the first one in a model output. They are not run, and the model is told so."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .arguments import find_closing_bracket
from .base import OutputParser
from .react import ReactParser

MAX_SKIPPED_CALLS = 10
MAX_CALL_LENGTH = 200  # characters

_CALL_START = re.compile(r"(?:and\b|[\s,;，；、`*-]|\d{1,2}[.)])*([^\W\d][\w.-]{0,99})[ ]?[\[(]")
_INTENT_NAME = re.compile(r'"action_name"\s*:\s*"([^"]{1,100})"')


def find_skipped_calls(parser: OutputParser, output: str) -> list[str]:
    if output.count("[") + output.count("(") < 2 and output.count("action_name") < 2 and output.count("\n") < 2:
        return []
    text = parser.strip_reasoning(output, [])
    if text.startswith(("{", "[", "```")) and (names := _INTENT_NAME.findall(text)):
        return [name for name in names[1:] if parser.find_action(name, [])][:MAX_SKIPPED_CALLS]
    calls = list(dict.fromkeys(_iter_calls(parser, text)))
    return [call[:MAX_CALL_LENGTH] for call in calls[1 : MAX_SKIPPED_CALLS + 1]]


def may_add_call(parser: ReactParser, partial_output: str) -> bool:
    """Whether the last line of `partial_output` may be a further call, so that its stream must be read on."""
    prefix = parser.prefixes["action"]
    *lines, last_line = partial_output.split("\n")
    last_line = last_line.strip() or next(filter(None, map(str.strip, reversed(lines))), "")
    is_call = last_line.startswith(prefix) or prefix.startswith(last_line)
    return is_call and partial_output.count(prefix) <= MAX_SKIPPED_CALLS


def _iter_calls(parser: OutputParser, text: str) -> Iterator[str]:
    for line in parser.prefix_pattern.finditer(text):
        if line.lastgroup in ("observation", "answer"):  # later calls depend on an invented result
            return
        if line.lastgroup != "action":
            continue
        offset = line.end()
        while (call := _CALL_START.match(text, offset)) and parser.find_action(call[1], []):
            close = find_closing_bracket(text, call.end() - 1, len(text))
            if close is None:
                return
            offset = close + 1
            yield " ".join(text[call.start(1) : offset].split())
        if offset == line.end():  # a call with no brackets
            name = text[offset : offset + MAX_CALL_LENGTH].partition("\n")[0].strip()
            if parser.find_action(name, []):
                yield name
