"""The agent under test. Converts recorded outputs to its protocol, and observations to handler results."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import cast

from ..core import events
from ..core.agent_spec import AgentSpec
from ..core.compiled_agent import CompiledAgent
from ..core.parser.base import OutputParser, ParsedOutput
from ..core.results import Notice, Result
from ..core.state_machine import StateMachine
from ..core.template_keys import NoticeKey
from ..core.validators.violation import ARGUMENT_ERROR_CODES
from ..errors import FormatError
from ..loader.protocol_file import load_protocol
from .steps import LOG_SOURCE, MESSAGES_SOURCE, MODEL_STEP, Recording

_PROTOCOLS = ("react", "intent", "need_data")


class ReplayTarget:
    def __init__(self, spec: AgentSpec) -> None:
        self.spec = spec
        self.agent = CompiledAgent(spec)
        self._parsers: dict[str, OutputParser] = {}

    @property
    def fingerprint(self) -> str:
        return self.agent.prompt_prefix.fingerprint

    def create_machine(self, header: events.Header) -> StateMachine:
        return StateMachine(self.agent, header)

    def get_lenient_parser(self, name: str = "react") -> OutputParser:
        """Return a non-strict parser of the bundled protocol `name` for this agent's actions."""
        if name not in self._parsers:
            protocol = load_protocol(name, "en", Path())
            settings = replace(self.spec.settings, strict=False)
            self._parsers[name] = CompiledAgent(replace(self.spec, protocol=protocol, settings=settings)).parser
        return self._parsers[name]

    def detect_source_parser(self, recording: Recording) -> OutputParser | None:
        """Return the parser of the recorded outputs, or None if they need no translation."""
        if recording.source_format != LOG_SOURCE:
            agent_config = self.spec.protocol.config
            react_config = self.get_lenient_parser().protocol.config
            is_react_syntax = (
                agent_config["syntax"] == react_config["syntax"]
                and agent_config["prefixes"] == react_config["prefixes"]
            )
            return None if is_react_syntax and recording.source_format != MESSAGES_SOURCE else self.get_lenient_parser()
        # A log does not name its protocol, so it is inferred from the first parsed output.
        first_output = next(
            (step.input_event for step in recording.steps if step.kind == MODEL_STEP and step.parsed_event), None
        )
        if (
            first_output is None
            or first_output.prompt == self.fingerprint
            or _can_parse(self.agent.parser, first_output.text)
        ):
            return None
        return next(
            (parser for parser in map(self.get_lenient_parser, _PROTOCOLS) if _can_parse(parser, first_output.text)),
            None,
        )

    def translate_output(
        self, generated: events.Generated, source_parser: OutputParser, has_observation_or_deferral: bool
    ) -> str | None:
        """Rewrite an output in the agent's protocol, preserving its error. Return None for a deferral."""
        try:
            output = source_parser.parse_output(generated.text, generated.finish_reason, has_observation_or_deferral)
        except FormatError as error:
            if not _is_call_error(error):
                return generated.text
            args = {"?": ""} if error.fault not in ("unknown_action", "missing_argument") else {}
            output = ParsedOutput(None, str(error.details.get("action") or error.details["name"]), args)
        if output.action is None and output.answer is None:
            return None
        if self.spec.settings.strict:  # strict mode requires a thought, which imports lack
            output.thought = output.thought or "…"
        return self.agent.parser.format_output(output, has_observation_or_deferral)

    def restore_result(self, observed: events.Observed) -> Result:
        """Return the handler's result without the engine's notice, which the engine appends again."""
        text, _, last_line = observed.text.rpartition("\n")
        for key, pattern in self._notice_patterns.items():
            if notice := pattern.fullmatch(last_line):
                restored_notice = None if key == "attempts" else Notice(key, notice.groupdict())
                return Result(observed.status, text, restored_notice, observed.retrieval)
        return Result(observed.status, observed.text, retrieval=observed.retrieval)

    @cached_property
    def _notice_patterns(self) -> dict[NoticeKey, re.Pattern[str]]:
        return {
            cast(NoticeKey, key): re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>\\S{1,80})", re.escape(template)))
            for key, template in self.spec.protocol.templates["notices"].items()
        }


def _is_call_error(error: FormatError) -> bool:
    return error.fault == "unknown_action" or error.fault in ARGUMENT_ERROR_CODES


def _can_parse(parser: OutputParser, text: str) -> bool:
    try:
        parser.parse_output(text)
    except FormatError as error:
        return _is_call_error(error) or error.fault == "drift"
    return True
