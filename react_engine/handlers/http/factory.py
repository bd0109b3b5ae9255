"""Builds an `http` action from an action file. The handler's modules are imported only if an agent uses it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...core.actions import Action
from ...core.schema.coercion import coerce_value
from ...support.yaml_nodes import YamlNode, get_required_node
from ..factory import (
    HandlerFactory,
    NodesByKey,
    SecretCollector,
    infer_risk,
    require_declared_names,
    warn_unused_context,
)
from ..load_context import LoadContext


def _build_actions(action: Action, keys: NodesByKey, front_matter: YamlNode, context: LoadContext) -> list[Action]:
    from .handler import HttpHandler

    url = get_required_node(keys, "url", front_matter)
    secrets = SecretCollector()
    parsers: dict[str, Callable[[YamlNode], Any]] = {
        "url": lambda node: node.as_text(secrets),
        "method": lambda node: node.as_text().upper(),
        "headers": lambda node: {name: value.as_text(secrets) for name, value in node.as_mapping().items()},
        "body": lambda node: coerce_value(node.to_literal(secrets), {}),
        "reason_field": YamlNode.as_text,
    }
    options: dict[str, Any] = {}
    for key, parse_node in parsers.items():  # one key at a time, so that an error has that key's line
        if key in keys:
            with keys[key].attach_source_location():
                options[key] = parse_node(keys[key])
                handler = HttpHandler(**options)
            require_declared_names(handler.parameters, action, keys[key])
    warn_unused_context(handler.parameters, action, url, context)
    risk = infer_risk(action, keys, handler.is_write)
    return [
        replace(
            action,
            handler=handler,
            risk=risk,
            handler_inputs=frozenset(handler.parameters),
            redacted_values=tuple(secrets.values),
        )
    ]


HTTP_FACTORY = HandlerFactory(("url", "method", "headers", "body", "reason_field"), _build_actions)
