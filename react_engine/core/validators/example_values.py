"""The content that only the prompt's examples supply, which must reach neither a call nor a customer."""

from __future__ import annotations

import re

from .. import events
from ..agent_spec import AgentSpec
from ..sources import GroundingSources
from ..values import iter_scalar_strings

STEM_LENGTH = 4

_PLACEHOLDER = re.compile(r"<[^<>\n]+>")
# A capitalized word inside a sentence, or a code of letters and digits.
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}|(?<![A-Za-z0-9])[A-Z]+-?\d{3,}")
_RESULT_VALUE = re.compile(r"[:：]([^:：;；\n]+)")
_TOKEN = re.compile(r"[A-Za-z]+-?\d+|[A-Za-z]+")
_STEM = re.compile(rf"\b([a-z]{{{STEM_LENGTH}}})|(?=([\u4e00-\u9fff]{{2}}))")


class ExampleValues:
    """Values that an example took from its own customer or results, and the built-in examples' placeholders."""

    def __init__(self, spec: AgentSpec) -> None:
        self.placeholders = frozenset(_PLACEHOLDER.findall(spec.protocol.render_template("prompt", "examples")))
        self._placeholder_names = {placeholder[1:-1] for placeholder in self.placeholders}
        self.arguments: set[str] = set()
        self.names: set[str] = set()
        self.result_values_by_answer: dict[str, list[str]] = {}
        if not spec.examples:
            return
        definition = GroundingSources({})
        definition.add_source("role", spec.role)
        for action in spec.actions.values():
            parameters = (f"{param.description} {param.schema} {param.default}" for param in action.params)
            definition.add_source("action", " ".join([action.description, *action.questions, *parameters]))
        for example in spec.examples:
            sources = GroundingSources({})
            results = "\n".join(event.text for event in example if isinstance(event, events.Observed))
            result_values = [value.strip().casefold() for value in _RESULT_VALUE.findall(results)]
            for event in example:
                if isinstance(event, (events.Received, events.Observed)):
                    sources.add_source("example", event.text)
                elif isinstance(event, events.Called):
                    values = (value for value in iter_scalar_strings(list(event.args.values())) if len(value) > 1)
                    self.arguments.update(value.casefold() for value in values if sources.contains_value(value))
                elif isinstance(event, events.Drafted):
                    self.names.update(filter(sources.contains_value, _NAME.findall(event.answer)))
                    answer = event.answer.casefold()
                    self.result_values_by_answer[answer] = [value for value in result_values if value in answer]
        self.arguments = {value for value in self.arguments if not definition.contains_value(value)}
        self.names = {name for name in self.names if not definition.contains_value(name)}

    def has_placeholder(self, text: str) -> bool:
        return text in self._placeholder_names or not self.placeholders.isdisjoint(_PLACEHOLDER.findall(text))

    def is_copied_argument(self, value: str, sources: GroundingSources) -> bool:
        """Whether `value` is an example's, and shares no word stem with `sources`. A query may paraphrase."""
        if self.has_placeholder(value):
            return True
        if value.casefold() not in self.arguments:
            return False
        stems = [english or chinese for english, chinese in _STEM.findall(value.casefold())]
        return not any(stem in text.casefold() for _, text in sources.entries for stem in stems)

    def is_copied_answer(self, text: str, sources: GroundingSources) -> bool:
        names = self.names.intersection(_TOKEN.findall(text)) if self.names else ()
        result_values = self.result_values_by_answer.get(text.strip().casefold(), ())
        return self.has_placeholder(text) or not all(map(sources.contains_value, [*names, *result_values]))
