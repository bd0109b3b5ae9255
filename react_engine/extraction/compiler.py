"""Builds an `ExtractionTask` from the arguments of `Extractor` and the templates in `protocols/extract/`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..core.agent_spec import AgentSpec
from ..core.protocol import Protocol
from ..core.settings import Settings, format_unknown_name
from ..core.values import UnquotedString
from ..errors import UsageError
from ..loader.protocol_file import load_confirmation_lexicon, load_lexicon, load_protocol
from ..support.paths import PROTOCOLS_DIRECTORY
from ..support.yaml_nodes import read_yaml
from .output_schema import OutputSchema
from .prompt_builder import DEFAULT_WINDOW, REASONING_STAGES, Example, ExtractionTask
from .turn_policy import MIN_CHUNK_TOKENS

TASK_SETTINGS = ("language", "temperature", "max_tokens", "window", "deadline", "constrain", "strict", "record")
LANGUAGES = ("en", "zh")
MAX_RETRIES = 10


def compile_task(
    schema: type[BaseModel],
    name: str | None,
    system: str,
    examples: Iterable[tuple[str, Any]],
    reason: bool | str,
    retries: int,
    values: Mapping[str, Any],
) -> ExtractionTask:
    if unknown_keys := values.keys() - set(TASK_SETTINGS):
        key = unknown_keys.pop()
        raise UsageError(
            format_unknown_name("setting", key, [*TASK_SETTINGS, "system", "examples", "reason", "retries", "reuse"])
        )
    if not isinstance(reason, (bool, str)) or reason not in REASONING_STAGES:
        raise UsageError('reason must be true, false or "split"')
    validate_retries(retries)
    window = DEFAULT_WINDOW if values.get("window") is None else values["window"]
    output_schema = OutputSchema.from_model(schema)
    settings = Settings.from_mapping({"temperature": 0, **values, "window": window})
    protocol, default_examples = load_extraction_protocol(settings.language.lower())
    validated_examples = [validate_example(text, value, output_schema, protocol) for text, value in examples]
    task = ExtractionTask(
        spec=AgentSpec(name or schema.__name__, system.strip(), {}, protocol, settings, load_lexicon()),
        output_schema=output_schema,
        few_shot_examples=validated_examples or _get_default_examples(output_schema, default_examples, protocol),
        reason=reason,
        retries=retries,
    )
    if task.text_token_limit < MIN_CHUNK_TOKENS and not validated_examples:
        task = replace(task, few_shot_examples=())
    if task.text_token_limit < MIN_CHUNK_TOKENS:
        raise UsageError(
            f"the schema and examples take about {task.prompt_prefix.token_count:,} tokens, which leaves fewer than"
            f" {MIN_CHUNK_TOKENS} for the text in a window of {task.context_window:,}: raise `window`"
        )
    return task


def _get_default_examples(
    output_schema: OutputSchema, examples: Mapping[str, list[Example]], protocol: Protocol
) -> list[Example]:
    """Select the built-in examples. For a sparse schema they demonstrate omitting optional fields."""
    if not output_schema.is_sparse:
        return examples["full"]
    empty_example = Example(
        protocol.render_template("prompt", "greeting"), {}, notes=protocol.render_template("notes", "none")
    )
    return [*examples["sparse"]] if output_schema.schema.get("required") else [*examples["sparse"], empty_example]


def validate_retries(retries: int) -> int:
    if not isinstance(retries, int) or not 0 <= retries <= MAX_RETRIES:
        raise UsageError(f"retries must be an integer from 0 to {MAX_RETRIES}, not {retries!r}")
    return retries


def validate_example(text: str, value: Any, output_schema: OutputSchema, protocol: Protocol) -> Example:
    """Raise `UsageError` if `value` violates the schema, because the model would imitate the violation."""
    json_value = _to_json_value(value)
    if not isinstance(text, str) or not isinstance(json_value, dict):
        raise UsageError("an example must be a pair of a text and its expected object")
    data = output_schema.coerce_to_schema(json_value, text, protocol)
    if errors := output_schema.find_errors(data, text, protocol):
        field, error = next(iter(errors.items()))
        raise UsageError(f"an example violates the schema: {field}: {error}")
    return Example(text, data)


def _to_json_value(value: Any) -> Any:
    """Convert `value` to JSON types. An `UnquotedString` is kept, so that the schema determines its type."""
    if isinstance(value, Mapping):
        return {key: _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_to_json_value, value))
    return value if isinstance(value, UnquotedString) else to_jsonable_python(value, by_alias=True, fallback=str)


@cache
def load_extraction_protocol(language: str) -> tuple[Protocol, dict[str, list[Example]]]:
    """Return the protocol for `language` and its built-in examples by kind."""
    if language not in LANGUAGES:
        raise UsageError(format_unknown_name("language", language, LANGUAGES))
    directory = PROTOCOLS_DIRECTORY / "extract"
    data = {**load_protocol("react", language, Path()).config, **read_yaml(directory / "format.yaml").to_python()}
    templates = read_yaml(directory / f"{language}.yaml").to_python()
    examples = {}
    for kind, group in templates.pop("examples").items():
        schema = json.loads(group["schema"])
        examples[kind] = [
            Example(example["text"], json.loads(example["output"]), schema, example.get("notes", ""))
            for example in group["texts"]
        ]
    return Protocol("extract", data, templates, load_confirmation_lexicon), examples
