"""Parses prefixed lines: a thought, then one action or answer, as specified in `protocols/react/SPEC.md`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import regex

from ...errors import FormatError
from ..actions import Action, normalize_name
from ..parameters import Param
from ..values import LENIENT_JSON_DECODER, parse_literal
from . import arguments
from .base import OutputParser, ParsedOutput

if TYPE_CHECKING:
    PrefixMatch = regex.Match[str]

_CALL = re.compile(r"(\s*[`*]{0,3}\s?)([^\W\d](?:[\w.\\-]| (?=\w)|/(?=\w)){0,99})([`*]{0,3}[ \t]?)([\[(【（［]?)")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[^`\n]*$", re.M)
_DECORATION_CHARACTERS = " \t`*.。;；"
_FINISH = Action("Finish", (Param("answer"),))


class ReactParser(OutputParser):
    shows_answers = True

    @cached_property
    def prefixes(self) -> dict[str, str]:
        return {role: f"{label}:" for role, label in self.protocol.config["prefixes"].items()}

    @cached_property
    def uses_thoughts(self) -> bool:
        return self.settings.thoughts and "thought" in self.prefixes

    @cached_property
    def _canonical_pattern(self) -> re.Pattern[str]:
        """The fast path: matches an output of two lines in the canonical format."""
        if self.uses_plain_answers or "thought" not in self.prefixes:
            return re.compile("(?!)")
        thought, action, answer = (re.escape(self.prefixes[role]) for role in ("thought", "action", "answer"))
        return re.compile(rf"""{thought} (\S.*)\n(?:{action} ([^\W\d]\w{{0,99}})\[([^][\n"'“]*)\]|{answer} (\S.*))""")

    def _parse_visible_text(
        self, text: str, is_truncated: bool, has_observation_or_deferral: bool, deviations: list[str]
    ) -> ParsedOutput:
        if canonical_match := self._canonical_pattern.fullmatch(text):
            if canonical_match[4]:
                return _build_answer_output(canonical_match[1].strip(), canonical_match[4], is_truncated)
            if action := self.actions.get(canonical_match[2]):
                return ParsedOutput(
                    canonical_match[1].strip(),
                    action.name,
                    arguments.parse_arguments(action, canonical_match[3], deviations),
                )
        lines = self.prefix_pattern.finditer(text)
        line = next(lines, None)
        if self.uses_plain_answers and has_observation_or_deferral and text and self._is_plain_answer(text):
            return _build_answer_output(None, text, is_truncated)
        if line is None:
            raise FormatError("cut_off" if is_truncated else "no_prefix" if text else "empty")
        thought = None
        if line.start():
            deviations.append("preamble")
        while line:
            role = line.lastgroup
            next_line = next(lines, None)
            end = next_line.start() if next_line else len(text)
            if line[0] != self.prefixes.get(role or "") and not self.uses_plain_answers:
                deviations.append("prefix")
            if role == "thought":
                thought = thought or text[line.end() : end].strip() or None
            elif role == "observation":
                raise FormatError("invented_observation")
            elif role in ("action", "answer"):
                if thought is None and self.uses_thoughts:
                    deviations.append("missing_thought")
                if role == "answer":
                    return self._parse_answer(text, line, next_line, lines, thought, is_truncated, deviations)
                if parsed_output := self._parse_action(text, line, next_line, is_truncated, deviations):
                    parsed_output.thought = thought
                    return parsed_output
            line = next_line
        raise FormatError("cut_off" if is_truncated else "no_step")

    def _is_plain_answer(self, text: str) -> bool:
        """Whether `text` contains no step. An action or answer label in mid-line also disqualifies it."""
        if any(self.prefixes[role][:-1] in text for role in ("action", "answer")):
            return False
        return all(line.lastgroup in ("other", "user") for line in self.prefix_pattern.finditer(text))

    def _parse_action(
        self, text: str, line: PrefixMatch, next_line: PrefixMatch | None, is_truncated: bool, deviations: list[str]
    ) -> ParsedOutput | None:
        """Return None if the line states that there is no action."""
        end = next_line.start() if next_line else len(text)
        is_input_truncated = is_truncated
        is_truncated = is_truncated and next_line is None
        if not (call := _CALL.match(text, line.end(), end)):
            raise FormatError("cut_off" if is_truncated else "bad_call")
        name = call[2].rstrip(".")
        action = self.find_action(name, deviations)
        if action is None and normalize_name(name) in self._aliases["none"]:
            deviations.append("action_none")
            return None
        if action is None and normalize_name(name) not in self._aliases["finish"]:
            raise FormatError("cut_off" if is_truncated and call.end() == end else "unknown_action", name=name)
        if (
            call[1] != " "
            or call[3]
            or call[4] != ("" if self.uses_plain_answers and not (action and action.params) else "[")
        ):
            deviations.append("call_syntax")

        if call[4]:
            argument_text = self._parse_bracket(text, call.end() - 1, end, is_truncated, deviations)
        elif is_truncated or _get_rest_of_line(text, call.end(), end).strip(_DECORATION_CHARACTERS):
            raise FormatError("cut_off" if is_truncated else "bad_call")
        else:
            argument_text = ""
        if not argument_text and next_line and next_line.lastgroup == "input":
            deviations.append("action_input")
            argument_text = self._parse_action_input(text, next_line, action, is_input_truncated)
        if action is None:
            deviations.append("answer_alias")
            return _build_answer_output(None, _unwrap_finish_argument(argument_text), False)
        return ParsedOutput(None, action.name, arguments.parse_arguments(action, argument_text, deviations))

    @staticmethod
    def _parse_bracket(text: str, start: int, end: int, is_truncated: bool, deviations: list[str]) -> str:
        close_index = arguments.find_closing_bracket(text, start, end)
        if close_index is None:
            raise FormatError("cut_off" if is_truncated else "unclosed_bracket")
        if trailing_text := _get_rest_of_line(text, close_index + 1, end).strip():
            if trailing_text.count(text[close_index]) > trailing_text.count(
                text[start]
            ):  # the closing bracket is ambiguous
                raise FormatError("unclosed_bracket")
            deviations.append("trailing_text")
        return text[start + 1 : close_index]

    def _parse_action_input(self, text: str, line: PrefixMatch, action: Action | None, is_truncated: bool) -> str:
        """Return the argument text of an `Action Input:` line: a JSON object or one paragraph."""
        later_line = self.prefix_pattern.search(text, line.end())
        body = _FENCE.sub("", text[line.end() : later_line.start() if later_line else len(text)]).strip()
        if is_truncated and later_line is None and not (action and body.startswith("{")):
            raise FormatError("cut_off")
        if action is None:
            return body
        if not body.startswith("{"):
            body = body.partition("\n\n")[0].strip("`")
            return "" if not action.required_param_count and normalize_name(body) in self._aliases["none"] else body
        try:
            body = body[: LENIENT_JSON_DECODER.raw_decode(body)[1]]
        except (ValueError, RecursionError):
            body = body.partition("\n\n")[0]
        try:
            fields = parse_literal(body)
        except ValueError:
            raise FormatError("bad_call") from None
        if len(action.params) == 1 and action.params[0].type_name not in ("object", "any") and isinstance(fields, dict):
            # rejects a wrong key, which would otherwise parse as the text of the single argument
            action.bind_arguments((), list(fields.items()))
        return body

    def _parse_answer(
        self,
        text: str,
        line: PrefixMatch,
        next_line: PrefixMatch | None,
        lines: Iterator[PrefixMatch],
        thought: str | None,
        is_truncated: bool,
        deviations: list[str],
    ) -> ParsedOutput:
        start = line.end()
        scan_offset = start
        end = len(text)
        is_in_fence = False
        while next_line:
            later_line = next(lines, None)
            is_in_fence ^= len(_FENCE.findall(text, scan_offset, next_line.start())) % 2 == 1
            scan_offset = next_line.start()
            if not is_in_fence and self._starts_step(text, next_line, later_line):
                end = next_line.start()
                is_truncated = False
                break
            next_line = later_line
        answer = text[start:end].strip()
        if line.start() and len(_FENCE.findall(text, 0, start)) % 2:  # the entire output is inside a code fence
            fences = list(_FENCE.finditer(answer))
            if len(fences) % 2:
                answer = answer[: fences[-1].start()]
                is_truncated = False
        if line[1] and line[0].count(line[1]) == 1:  # the whole line is in bold
            answer = answer.replace(line[1], "", 1)
        if self.uses_plain_answers and not answer and not is_truncated:
            return ParsedOutput(thought)
        return _build_answer_output(thought, answer, is_truncated)

    def _starts_step(self, text: str, line: PrefixMatch, next_line: PrefixMatch | None) -> bool:
        if line.lastgroup != "action":
            return line.lastgroup == "thought"
        try:
            parsed_output = self._parse_action(text, line, next_line, False, [])
        except FormatError:
            return False
        return parsed_output is not None and parsed_output.action is not None

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        return {
            role: {normalize_name(name) for name in self.protocol.config["names"][role]} for role in ("none", "finish")
        }

    def format_output(self, parsed_output: ParsedOutput, has_observation_or_deferral: bool = False) -> str:
        if parsed_output.action is not None:
            step = f"{self.prefixes['action']} {self.format_call(parsed_output.action, parsed_output.args or {})}"
        elif self.uses_plain_answers:
            flag = "" if has_observation_or_deferral else self.answer_name
            step = f"{flag}\n{parsed_output.answer or ''}".strip()
        else:
            step = f"{self.prefixes['answer']} {parsed_output.answer}" if parsed_output.answer else ""
        if not (parsed_output.thought and "thought" in self.prefixes and (self.uses_thoughts or not step)):
            return step
        return f"{self.prefixes['thought']} {parsed_output.thought}\n{step}".rstrip()

    def format_call(self, name: str, args: Mapping[str, Any]) -> str:
        action = self.actions.get(name)
        if self.uses_plain_answers and not args and not (action and action.params):
            return name
        return f"{name}[{arguments.format_arguments(action, args)}]"

    def format_signature(self, action: Action) -> str:
        if self.uses_plain_answers and not action.params:
            return action.name
        return f"{action.name}[{arguments.format_parameters(action)}]"


def _get_rest_of_line(text: str, start: int, end: int) -> str:
    newline_index = text.find("\n", start, end)
    return text[start : end if newline_index < 0 else newline_index]


def _unwrap_finish_argument(argument_text: str) -> str:
    """Return the answer in `Finish["text"]`, `Finish[answer=text]` and similar forms."""
    try:
        return str(arguments.parse_arguments(_FINISH, argument_text, [])["answer"])
    except FormatError:
        return argument_text


def _build_answer_output(thought: str | None, answer: str, is_truncated: bool) -> ParsedOutput:
    if is_truncated or not (answer := answer.strip()):
        raise FormatError("cut_off" if is_truncated else "empty_answer")
    return ParsedOutput(thought, answer=answer)
