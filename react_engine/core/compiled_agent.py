"""What is derived once from an `AgentSpec` and shared by its dialogues. Each part is built on first use."""

from __future__ import annotations

from dataclasses import replace
from datetime import tzinfo
from functools import cached_property

from .agent_spec import AgentSpec
from .customer_messages import CustomerMessages
from .parser.base import OutputParser
from .parser.intent import IntentParser
from .parser.react import ReactParser
from .prompt_builder.feedback import FeedbackRenderer
from .prompt_builder.prompt_prefix import PromptPrefix, build_prompt_prefix
from .value_formatter import ValueFormatter

PARSER_CLASSES: dict[str, type[OutputParser]] = {"prefixed": ReactParser, "intent": IntentParser}


class CompiledAgent:
    def __init__(self, spec: AgentSpec, variants: dict[str | None, CompiledAgent] | None = None) -> None:
        self.spec = spec
        self._variants = variants or {None: self}  # by the customer's time zone; shared by all of them

    def with_timezone(self, timezone: str | None) -> CompiledAgent:
        """Return this agent for a customer in `timezone`, or as configured for None. Raises UsageError."""
        if timezone not in self._variants:
            spec = replace(self.spec, settings=replace(self.spec.settings, timezone=timezone))
            self._variants[timezone] = CompiledAgent(spec, self._variants)
        return self._variants[timezone]

    @property
    def agent_zone(self) -> tzinfo | None:
        """The configured time zone, which `with_timezone` does not change."""
        return self._variants[None].spec.settings.zone_info

    @cached_property
    def parser(self) -> OutputParser:
        spec = self.spec
        return PARSER_CLASSES[spec.protocol.config["syntax"]](spec.protocol, spec.actions, spec.settings)

    @cached_property
    def feedback(self) -> FeedbackRenderer:
        return FeedbackRenderer(self.spec, self.parser)

    @cached_property
    def customer_messages(self) -> CustomerMessages:
        return CustomerMessages(
            self.spec.protocol, ValueFormatter(self.spec.protocol, self.spec.settings.zone_info, self.agent_zone)
        )

    @cached_property
    def prompt_prefix(self) -> PromptPrefix:
        return build_prompt_prefix(self.feedback)
