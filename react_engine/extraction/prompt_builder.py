"""A compiled extraction task: its output schema, templates and prompt prefix. It is immutable and thread-safe."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

from ..core.agent_spec import AgentSpec
from ..core.compiled_agent import CompiledAgent
from ..core.completion import Constraint
from ..core.parser.base import BaseParser, ParsedOutput
from ..core.parser.json_object import parse_first_object
from ..core.prompt_builder.prompt_prefix import PromptPrefix
from ..core.protocol import Protocol
from ..core.settings import Settings
from ..core.template_keys import ExtractionSection
from ..core.values import Schema, to_json
from .grammar import (
    build_notes_grammar,
    build_object_grammar,
    build_plan_grammar,
    build_quotes_grammar,
    order_fields_by_notes,
)
from .output_schema import JsonObject, OutputSchema

DEFAULT_WINDOW = 4096  # it sets the chunk size, so it does not depend on the model
# For each value of `reason`, the stages of each model call that precedes the `struct` stage.
REASONING_STAGES: dict[bool | str, tuple[tuple[str, ...], ...]] = {
    False: (),
    True: (("plan", "reason"),),
    "split": (("plan",), ("reason",)),
}


class Example(NamedTuple):
    text: str
    data: JsonObject
    schema: Schema | None = None  # set for built-in examples, which have their own schema
    notes: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class ExtractionTask:
    spec: AgentSpec  # it has no actions
    output_schema: OutputSchema
    few_shot_examples: Sequence[Example]
    reason: bool | str
    retries: int
    field_path: tuple[str, ...] = ()  # the conflicting field, in a task that resolves a conflict

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def protocol(self) -> Protocol:
        return self.spec.protocol

    @property
    def settings(self) -> Settings:
        return self.spec.settings

    @cached_property
    def agent(self) -> CompiledAgent:
        return CompiledAgent(self.spec)

    def to_partial(self, field_path: tuple[str, ...] = ()) -> ExtractionTask:
        """Return the task for one chunk or, if `field_path` is given, for resolving a conflict in that field."""
        output_schema = self.output_schema.to_partial(field_path)
        return (
            replace(self, output_schema=output_schema, field_path=field_path, few_shot_examples=(), reason=False)
            if field_path
            else replace(self, output_schema=output_schema)
        )

    @property
    def facts(self) -> JsonObject:
        """The header facts that replay needs to rebuild this task."""
        return {
            "extraction": {"reason": self.reason, "part": self.output_schema.is_partial, "field": list(self.field_path)}
        }

    @cached_property
    def parser(self) -> JsonObjectParser:
        return JsonObjectParser(self, "")

    @cached_property
    def prompt_prefix(self) -> PromptPrefix:
        """The fixed messages of each request. The document is appended to the last one, a user message."""
        render_template = self.protocol.render_template
        shown_schema = None
        turns = []
        for example in self.few_shot_examples:
            schema = example.schema or self.output_schema.prompt_schema
            schema_text = "" if schema is shown_schema else self._render_schema(schema)
            shown_schema = schema
            if self.reason and example.notes:
                turns += [
                    schema_text + self.render_request(example.text, "reason"),
                    example.notes,
                    render_template("next", "struct"),
                ]
            else:
                turns.append(schema_text + self.render_request(example.text, "struct"))
            turns.append(to_json(example.data))
        schema_text = (
            ""
            if self.output_schema.prompt_schema is shown_schema
            else self._render_schema(self.output_schema.prompt_schema)
        )
        turns.append(
            schema_text
            + (render_template("prompt", "part") if self.output_schema.is_partial and not self.field_path else "")
        )
        messages = ({"role": role, "content": text} for role, text in zip(cycle(("user", "assistant")), turns))
        system_prompt = render_template("prompt", "system", role=self.spec.role).strip()
        return PromptPrefix([{"role": "system", "content": system_prompt}, *messages])

    def _render_schema(self, schema: Schema) -> str:
        """Render `schema`, with the field descriptions moved to a plain list after it."""
        render_template = self.protocol.render_template
        fields = schema.get("properties", {})
        descriptions = {
            name: subschema["description"] for name, subschema in fields.items() if "description" in subschema
        }
        undescribed_fields = {
            name: {key: subschema[key] for key in subschema if key != "description"}
            for name, subschema in fields.items()
        }
        lines = [render_template("prompt", "field", name=name, description=text) for name, text in descriptions.items()]
        field_list = render_template("prompt", "fields", fields="\n".join(lines)) if lines else ""
        schema_json = to_json({**schema, "properties": undescribed_fields} if undescribed_fields else schema)
        return render_template("prompt", "schema", schema=schema_json, fields=field_list)

    def render_request(self, text: str, stage: str) -> str:
        labeled_text = self.protocol.render_template(
            "prompt", "text", text=self.parser.escape_protocol_markers(text.strip())
        )
        return labeled_text + self.render_instruction("stages", stage)

    def render_instruction(self, section: ExtractionSection, stage: str) -> str:
        return self.protocol.render_template(
            section, "quote" if stage == "reason" and self.output_schema.is_sparse else stage
        )

    @property
    def context_window(self) -> int:
        return self.settings.window or DEFAULT_WINDOW

    @cached_property
    def text_token_limit(self) -> int:
        """The context window minus the tokens reserved for the prefix, notes, output and one retry."""
        window = self.context_window
        output_tokens = min(self.settings.max_tokens, window // 4)
        return window - self.prompt_prefix.token_count - output_tokens - window // (4 if self.reason else 8)


class JsonObjectParser(BaseParser):
    """Parses the model output for one text into a JSON object that is coerced to the schema."""

    def __init__(self, task: ExtractionTask, text: str) -> None:
        super().__init__(task.protocol, {}, task.settings)
        self._output_schema = task.output_schema
        self._text = text

    def _parse_visible_text(
        self, text: str, is_truncated: bool, has_observation_or_deferral: bool, deviations: list[str]
    ) -> ParsedOutput:
        return ParsedOutput(
            answer=to_json(
                self._output_schema.coerce_to_schema(
                    parse_first_object(text, is_truncated, deviations), self._text, self.protocol
                )
            )
        )

    def format_output(self, parsed_output: ParsedOutput, has_observation_or_deferral: bool = False) -> str:
        return self.escape_protocol_markers(parsed_output.answer or parsed_output.thought or "…")

    def build_stage_constraint(self, stage: str, notes: str = "") -> Constraint:
        schema = self._output_schema.schema
        text = self._text
        templates = self.protocol.templates["notes"]
        if stage == "plan":
            return Constraint(lambda: build_plan_grammar(schema, templates))
        if stage == "reason" and self._output_schema.is_sparse:
            return Constraint(lambda: build_quotes_grammar(schema, text, templates))
        if stage == "reason":
            return Constraint(lambda: build_notes_grammar(schema))
        return Constraint(
            lambda: build_object_grammar(order_fields_by_notes(schema, notes, templates), text),
            lambda: self._output_schema.prompt_schema,
        )
