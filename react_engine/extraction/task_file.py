"""Parses a task file into the arguments of `Extractor`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.completion import Model
from ..core.settings import format_unknown_name
from ..core.values import UnquotedString
from ..errors import UsageError
from ..loader.agent_directory import parse_setting
from ..models.default import create_named_model
from ..support.imports import ObjectImporter
from ..support.paths import PROMPTS_DIRECTORY
from ..support.yaml_nodes import YamlNode, get_required_node, read_yaml
from .compiler import LANGUAGES, TASK_SETTINGS, load_extraction_protocol, validate_example, validate_retries
from .documents import decode_file_name
from .fields import parse_model_class
from .output_schema import OutputSchema

VERSION = "1"
TASK_FILE_NAME = "task.yaml"

_KEYS = ("version", "schema", "model", "system", "examples", "reason", "retries", "reuse", *TASK_SETTINGS)
_REASON_VALUES: dict[str, bool | str] = {"true": True, "yes": True, "false": False, "no": False, "split": "split"}


def find_task(source: str | os.PathLike[str]) -> Path:
    """Resolve a file, a directory with a task.yaml, the name of either under `./prompts`, or a bundled task name."""
    source_path = Path(source).expanduser()
    for path in (source_path, "prompts" / source_path, PROMPTS_DIRECTORY / source_path):
        for file in (path, path / TASK_FILE_NAME, Path(f"{path}.yaml")):
            if file.is_file():
                return file
    raise UsageError(
        format_unknown_name(
            "task", str(source), sorted(file.parent.name for file in PROMPTS_DIRECTORY.glob(f"*/{TASK_FILE_NAME}"))
        )
    )


def read_task(source: str | os.PathLike[str], model: Model | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    path = find_task(source)
    root = read_yaml(path)
    keys = {key: node for key, node in root.as_fields(_KEYS).items() if key not in overrides}
    if "version" in keys and keys["version"].as_text() != VERSION:
        raise keys["version"].build_error(f"this release reads tasks of version {VERSION}")
    name = decode_file_name(path.absolute().parent.name if path.name == TASK_FILE_NAME else path.stem)
    output_schema = _load_output_schema(name, get_required_node(keys, "schema", root), path.parent)
    values: dict[str, Any] = {key: parse_setting(key, node) for key, node in keys.items() if key in TASK_SETTINGS}
    if "language" in keys:
        values["language"] = keys["language"].as_choice(LANGUAGES)
    if "record" in keys:
        values["record"] = path.parent / values["record"]
    if "system" in keys:
        values["system"] = keys["system"].as_raw_text()
    if "reason" in keys:
        values["reason"] = _REASON_VALUES[keys["reason"].as_choice(_REASON_VALUES)]
    if "reuse" in keys:
        values["reuse"] = keys["reuse"].as_type("boolean")
    if "retries" in keys:
        with keys["retries"].attach_source_location():
            values["retries"] = validate_retries(keys["retries"].as_type("integer"))
    if "examples" in keys:
        values["examples"] = [_parse_example(node, output_schema) for node in keys["examples"].as_list()]
    if model is None and "model" in keys:
        model = create_named_model(keys["model"].as_text())
    return {"schema": output_schema.model, "model": model, "name": name, **values, **overrides}


def _load_output_schema(name: str, node: YamlNode, directory: Path) -> OutputSchema:
    with node.attach_source_location():
        if isinstance(node.value, str):
            return OutputSchema.from_model(ObjectImporter(directory).import_object(node.as_text()))
        return OutputSchema.from_model(parse_model_class(name, node))


def _parse_example(node: YamlNode, output_schema: OutputSchema) -> tuple[str, Any]:
    keys = node.as_fields(("text", "output"))
    text = get_required_node(keys, "text", node).as_raw_text()
    output = get_required_node(keys, "output", node)
    output.as_mapping()
    with output.attach_source_location():
        return validate_example(
            text, output.to_python(_parse_scalar), output_schema, load_extraction_protocol("en")[0]
        )[:2]


def _parse_scalar(node: YamlNode) -> str | None:
    """`${NAME}` is not expanded, because an example is document text."""
    if node.is_quoted:
        return node.as_raw_text()
    return None if node.value in ("", "~", "null") else UnquotedString(node.as_raw_text())
