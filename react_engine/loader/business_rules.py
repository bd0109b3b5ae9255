"""Parses the `preconditions` and `sets_context` keys of an action file."""

from __future__ import annotations

from typing import Any

from ..core.actions import Action
from ..core.expressions import Expression
from ..core.preconditions import PRECONDITION_KEYS, Precondition
from ..handlers.load_context import LoadContext
from ..handlers.preconditions import PreconditionNameError, compile_precondition, validate_precondition_names
from ..support.yaml_nodes import YamlNode


def parse_preconditions(node: YamlNode, context: LoadContext) -> tuple[Precondition, ...]:
    return tuple(_parse_precondition(item, context) for item in node.as_list())


def _parse_precondition(node: YamlNode, context: LoadContext) -> Precondition:
    keys = node.as_fields(PRECONDITION_KEYS)
    parsers = {
        "query": YamlNode.as_text,
        "function": lambda value: context.importer.import_object(value.as_text()),
        "check": lambda value: Expression(value.as_text()),
        "message": YamlNode.as_template,
    }
    options: dict[str, Any] = {}
    for key, value_node in keys.items():
        with value_node.attach_source_location():
            options[key] = parsers[key](value_node)
    with node.attach_source_location():
        precondition = Precondition.from_mapping(options)
    with keys.get("query", keys.get("function", node)).attach_source_location():
        return compile_precondition(precondition, context)


def check_precondition_names(action: Action, node: YamlNode) -> None:
    """Raise FileError at the line that uses an undefined name."""
    try:
        validate_precondition_names(action)
    except PreconditionNameError as error:
        keys = node.as_list()[error.index].as_fields(PRECONDITION_KEYS)
        raise keys[error.key].build_error(str(error)) from None


def parse_sets_context(node: YamlNode) -> dict[str, str]:
    """Return the result's field by context key. In a list, the two have the same name."""
    if isinstance(node.value, dict):
        return {key: field.as_text() for key, field in node.as_mapping().items()}
    return {name: name for name in node.as_name_list()}
