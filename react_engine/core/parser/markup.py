"""Removes chat-template markup from model output: reasoning blocks, special tokens and wrapper tags.

`protocols/markup.yaml` lists the markers. The scan is one pass, and a closing marker that was not found is never
searched for again, so time is linear.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import regex

from ..protocol import Protocol

_CODE = r"```(?<=^[ \t]{0,8}```)[^`\n]*+\n(?:[^`]++|`(?!``))*+```|``(?<!```)[^`\n]++``|`(?<!``)[^`\n]++`"
# A JSON string or a call's brackets. Arguments and extracted values are data, and must stay unchanged.
_LITERAL = r'"(?<=[\[=,:] ?")(?:[^"\\\n]++|\\.)*+"(?=\s{0,16}[,\]}])|\[(?<=[:：] ?\w{1,99}\[)[^\[\]\n]*+\]'
# A tag that is used as a word of a sentence, as in "opens with a <think> tag".
_BEFORE_MENTION = regex.compile(r"""(?<=[\w,] |[ \p{Han}]["'“(（])""")
_AFTER_MENTION = regex.compile(r""" (?![\w*#]{1,20}[:：])[\p{Ll}\p{Han}]|[.,;?)"'”。，）]""")
_HAN_PAIR = regex.compile(r"\p{Han}{2}")
_WORD = regex.compile(r"\w+")
_MAX_MENTION_GAP = 5  # characters between two mentioned tags, as in "between <think> and </think>"


@dataclass(slots=True)
class StrippedOutput:
    text: str
    has_tool_call: bool = False
    has_special_token: bool = False
    starts_in_reasoning: bool = False  # the chat template put the opening marker in the prompt


class Markup:
    def __init__(self, protocol: Protocol) -> None:
        data = protocol.config["markup"]
        blocks = data["reasoning"]
        self._closers = {f"open{index}": regex.compile(block["close"]) for index, block in enumerate(blocks)}
        self.reasoning_end = regex.compile(_join_patterns(block["close"] for block in blocks))
        # In order of precedence: the last wrapper patterns match any special token.
        groups = {
            "call": _join_patterns(data["tool_calls"]),
            **{f"open{index}": block["open"] for index, block in enumerate(blocks)},
            "end": _join_patterns(protocol.config["end_tokens"]),
            "close": self.reasoning_end.pattern,
            "wrapper": _join_patterns(data["wrappers"]),
        }
        markers = "|".join(f"(?P<{name}>{pattern})" for name, pattern in groups.items())
        self._marker = regex.compile(markers)
        self._hint = re.compile(data["hint"])
        self._end_token = regex.compile(groups["end"])  # a protocol may have its own, which the hint does not cover
        self._tool_call = regex.compile(groups["call"])
        self._answer_pattern = f"{markers}|(?P<code>(?m:{_CODE}))"

    # Most outputs have no marker, so the scanners are compiled on first use.

    @cached_property
    def _answer_scanner(self) -> regex.Pattern[str]:
        return regex.compile(self._answer_pattern)

    @cached_property
    def _output_scanner(self) -> regex.Pattern[str]:
        return regex.compile(f"{self._answer_pattern}|(?P<literal>{_LITERAL})")

    def has_marker(self, text: str) -> bool:
        return bool((self._hint.search(text) or self._end_token.search(text)) and self._marker.search(text))

    def starts_in_reasoning(self, text: str) -> bool:
        """Whether `text` closes a reasoning block that the chat template has opened in the prompt."""
        return self._hint.search(text) is not None and self.strip_output(text).starts_in_reasoning

    def strip_output(self, text: str, action_names: Container[str] = ()) -> StrippedOutput:
        """Strip a whole model output. Markers inside arguments and JSON strings are kept."""
        return (
            self._strip_markers(text, self._output_scanner, action_names)
            if self.has_marker(text)
            else StrippedOutput(text)
        )

    def strip_answer(self, text: str, action_names: Container[str] = ()) -> StrippedOutput:
        """Strip a parsed answer, which may have been decoded from a JSON string."""
        return (
            self._strip_markers(text, self._answer_scanner, action_names)
            if self.has_marker(text)
            else StrippedOutput(text)
        )

    def _strip_markers(self, text: str, scanner: regex.Pattern[str], action_names: Container[str]) -> StrippedOutput:
        result = StrippedOutput("")
        segments: list[str] = []
        unclosed: set[str] = set()
        copied = position = 0
        has_ended = False  # the scan continues after an end token, which may be part of untagged reasoning
        while match := scanner.search(text, position):
            kind = str(match.lastgroup)
            position = match.end()
            if kind == "code":
                if scanner is self._output_scanner and match.start() == 0:  # a fence around the whole output
                    position = 3 if match[0].startswith("```") else position
                elif not has_ended and self._calls_action(match[0], action_names):
                    result.has_tool_call = True
                continue
            if kind == "literal" or (kind in ("call", "close") and _is_mention(match)):
                continue
            if kind == "call":
                result.has_tool_call |= not has_ended
                continue
            if kind == "close":
                result = StrippedOutput("", starts_in_reasoning=True)
                segments.clear()
                copied = position
                has_ended = False
                continue
            if kind in self._closers:
                closer = None if kind in unclosed else self._closers[kind].search(text, position)
                if closer is None:
                    unclosed.add(kind)
                position = _find_block_end(match, closer)
                if position == match.end() and position < len(text):
                    continue
                if closer and closer.start() - match.end() <= _MAX_MENTION_GAP and _is_mention(match):
                    continue
            else:
                result.has_special_token = True
            if not has_ended:
                segments.append(text[copied : match.start()])
            copied = position
            has_ended |= kind == "end"
        result.text = "".join(segments) + ("" if has_ended else text[copied:])
        return result

    def _calls_action(self, code: str, action_names: Container[str]) -> bool:
        """Whether a code span holds a native call of one of the agent's actions, rather than an example."""
        return bool(self._tool_call.search(code)) and any(word in action_names for word in _WORD.findall(code))


@lru_cache(maxsize=32)
def get_markup(protocol: Protocol) -> Markup:
    return Markup(protocol)


def _join_patterns(patterns: Iterable[str]) -> str:
    return "|".join(f"(?:{pattern})" for pattern in patterns)


def _is_mention(match: regex.Match[str]) -> bool:
    if not match[0].endswith((">", "]", "▷")):
        return False
    return bool(_BEFORE_MENTION.match(match.string, match.start()) and _AFTER_MENTION.match(match.string, match.end()))


def _find_block_end(opener: regex.Match[str], closer: regex.Match[str] | None) -> int:
    """An unclosed block runs to the end of the text, unless its opening marker is only mentioned."""
    if closer:
        return closer.end()
    text = opener.string
    neighbors = text[opener.start() - 1 : opener.start()] + text[opener.end() : opener.end() + 1]
    return opener.end() if _is_mention(opener) or _HAN_PAIR.match(neighbors) else len(text)
