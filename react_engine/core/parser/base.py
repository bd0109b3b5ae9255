"""Logic shared by all parsers: markup removal, escaping of protocol markers and action lookup."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import regex

from ...errors import FormatError
from ..actions import Action, normalize_name
from ..protocol import Protocol
from ..settings import Settings
from .markup import Markup, StrippedOutput, get_markup

VALUE_PLACEHOLDER = "..."  # replaces a value in a signature


@dataclass(slots=True)
class ParsedOutput:
    """A parsed model output. If `action` and `answer` are both None, the answer is deferred to the next output."""

    thought: str | None = None
    action: str | None = None
    args: dict[str, Any] | None = None
    answer: str | None = None
    drift: tuple[str, ...] = ()
    risk: str = "low"


_TOKEN = regex.compile(r"<(?=[|｜]|/?(?:s|think|start_of_turn|end_of_turn)>)|\[(?=/?INST\])")
_NEWLINE = regex.compile(r"\r\n?|[\v\f\x1c-\x1e\x85\u2028\u2029]")


@lru_cache(maxsize=32)
def compile_prefix_pattern(protocol: Protocol) -> regex.Pattern[str]:
    """Match a prefix at the start of a line, with any Markdown decoration, in a group named after its role."""
    labels = {
        role: [label, *protocol.config["aliases"].get(role, ())] for role, label in protocol.config["prefixes"].items()
    }
    labels["other"] = protocol.config["reserved"]
    roles = "|".join(
        f"(?P<{role}>{'|'.join(regex.escape(name) for name in sorted(names, key=len, reverse=True))})"
        for role, names in labels.items()
        if names
    )
    colon = "[:：]"
    if protocol.config.get("colon") == "optional":  # only for action and answer: other labels are common words
        label_end = r"[.,。，]|$|(?<=[ \t])"
        colon = f"(?:{colon}|(?(action)(?:{label_end})|(?(answer)(?:{label_end})|(*FAIL))))"
    return regex.compile(
        rf"^[ \t\u3000\xa0\u200b]*+(?:(?:[-*+>]|#{{1,6}}|\d{{1,3}}[.)、])[ \t]++)?(\*\*|__|`|\*)?(?:{roles})"
        rf"(?:[ ]?\d{{1,3}})?(?:\1[ \t]*+{colon}|[ \t]*+{colon}\1?)",
        regex.M | regex.I,
    )


class BaseParser(ABC):
    """Parses a model output, and escapes text that could be mistaken for one."""

    shows_answers = False  # whether an answer is text for a customer, rather than extracted data

    def __init__(self, protocol: Protocol, actions: Mapping[str, Action], settings: Settings) -> None:
        self.protocol = protocol
        self.actions = actions
        self.settings = settings
        self.prefix_pattern = compile_prefix_pattern(protocol)

    def parse_output(
        self, text: str, finish_reason: str = "stop", has_observation_or_deferral: bool = False
    ) -> ParsedOutput:
        """Parse `text`, or raise `FormatError`."""
        deviations: list[str] = []
        output = self._strip_markup(text, deviations)
        has_native_call = output.has_tool_call and self.shows_answers
        try:
            parsed_output = self._parse_visible_text(
                output.text, finish_reason == "length", has_observation_or_deferral, deviations
            )
        except FormatError:
            if not has_native_call:
                raise
            parsed_output = ParsedOutput()
        if has_native_call and parsed_output.action is None:
            raise FormatError("native_call")
        if parsed_output.answer is not None and self.shows_answers:
            parsed_output.answer = self._strip_answer(parsed_output.answer)
        if deviations:
            if self.settings.strict:
                raise FormatError("drift", drift=deviations[0])
            parsed_output.drift = tuple(dict.fromkeys(deviations))
        return parsed_output

    @cached_property
    def markup(self) -> Markup:
        return get_markup(self.protocol)

    @cached_property
    def uses_plain_answers(self) -> bool:
        """Whether prefixes only select the route: calls have no brackets, and the answer that follows is plain text."""
        return bool(self.protocol.config.get("answers") == "plain")

    @property
    def answer_name(self) -> str:
        """The name that denotes an answer in a list of action names."""
        return str(self.protocol.config["prefixes"]["answer"])

    @abstractmethod
    def _parse_visible_text(
        self, text: str, is_truncated: bool, has_observation_or_deferral: bool, deviations: list[str]
    ) -> ParsedOutput: ...

    @abstractmethod
    def format_output(self, parsed_output: ParsedOutput, has_observation_or_deferral: bool = False) -> str:
        """Return the canonical text of `parsed_output`."""

    def strip_reasoning(self, text: str, deviations: list[str]) -> str:
        """Remove reasoning blocks, special tokens and surrounding whitespace from `text`."""
        return self._strip_markup(text, deviations).text

    def _strip_markup(self, text: str, deviations: list[str]) -> StrippedOutput:
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if text.startswith("\ufeff"):
            text = text[1:]
            deviations.append("whitespace")
        output = self.markup.strip_output(text.strip(), self.actions)
        if output.has_special_token:
            deviations.append("end_token")
        output.text = output.text.strip()
        return output

    def _strip_answer(self, answer: str) -> str:
        output = self.markup.strip_answer(answer, self.actions)
        if output.has_tool_call:
            raise FormatError("native_call")
        if not (answer := output.text.strip()):
            raise FormatError("empty_answer")
        return answer

    def escape_protocol_markers(self, text: str) -> str:
        """Escape untrusted `text` so that no line parses as a prefix and no tag as a control token."""
        if not text.isprintable():
            text = self.prefix_pattern.sub(r"| \g<0>", _NEWLINE.sub("\n", text))
        elif self.prefix_pattern.match(text):
            text = "| " + text
        return _TOKEN.sub(r"\g<0> ", text) if "<" in text or "INST]" in text else text

    def find_action(self, name: str, deviations: list[str]) -> Action | None:
        """Return the action named `name`, or the only one whose name differs just in case and separators."""
        action = self.actions.get(name)
        if action is None and (action := self._actions_by_normalized_name.get(normalize_name(name))):
            deviations.append("name_spelling")
        return action

    @cached_property
    def _actions_by_normalized_name(self) -> dict[str, Action | None]:
        actions_by_name: dict[str, Action | None] = {}
        for name, action in self.actions.items():
            actions_by_name[normalize_name(name)] = None if normalize_name(name) in actions_by_name else action
        return actions_by_name


class OutputParser(BaseParser):
    """The parser of a protocol that has action calls."""

    @abstractmethod
    def format_call(self, name: str, args: Mapping[str, Any]) -> str:
        """Format a call on one line, for observations and corrections."""

    @abstractmethod
    def format_signature(self, action: Action) -> str:
        """Format a call with parameter names in place of values."""
