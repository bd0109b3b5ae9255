"""Builds `mcp` actions from an action file. The handler's modules are imported only if an agent uses it."""

from __future__ import annotations

from typing import Any

from ...core.actions import Action
from ...core.settings import format_unknown_name
from ...support.yaml_nodes import YamlNode, get_required_node
from ..factory import (
    HandlerFactory,
    NodesByKey,
    SecretCollector,
    infer_risk,
    warn_unused_context,
)
from ..load_context import LoadContext

_UNSUPPORTED_KEYS = {"call", "params", "confirm", "success_message"}
_INHERITED_FIELDS = ("timeout", "terminal", "when", "preconditions", "sets_context")


def _build_actions(action: Action, keys: NodesByKey, front_matter: YamlNode, context: LoadContext) -> list[Action]:
    from .handler import McpServer

    if unsupported_keys := keys.keys() & _UNSUPPORTED_KEYS:
        key = min(unsupported_keys)
        raise keys[key].build_error(f"{key} does not apply here: an MCP tool brings its own name and parameters")
    secrets = SecretCollector()
    options: dict[str, Any] = {
        key: {name: node.as_text(secrets) for name, node in keys[key].as_mapping().items()}
        for key in ("env", "headers")
        if key in keys
    }
    command = keys["command"].as_text_list() if "command" in keys else None
    url = keys["url"].as_text(secrets) if "url" in keys else None
    tool_names = get_required_node(keys, "tools", front_matter)
    with keys.get("command", keys.get("url", front_matter)).attach_source_location():
        server = McpServer(command=command, url=url, cwd=context.directory, **options)
        tools = {tool.name: tool for tool in server.list_tools()}
    risk = infer_risk(action, keys, is_write=True)
    actions = []
    for node in tool_names.as_list():
        tool = tools.get(node.as_text())
        if tool is None:
            raise node.build_error(format_unknown_name("tool", node.as_text(), tools))
        # The host supplies context values, so the model is not shown those parameters.
        properties = tool.schema.get("properties", {})
        model_properties = {name: schema for name, schema in properties.items() if name not in action.context}
        actions.append(
            Action.from_schema(
                tool.name,
                tool.description or action.description,
                {**tool.schema, "properties": model_properties},
                handler=server.create_handler(tool.name, is_write=risk != "low"),
                risk=risk,
                redacted_values=tuple(secrets.values),
                context=tuple(name for name in action.context if name in properties),
                **{field: getattr(action, field) for field in _INHERITED_FIELDS},
            )
        )
    warn_unused_context({name for tool_action in actions for name in tool_action.context}, action, tool_names, context)
    return actions


MCP_FACTORY = HandlerFactory(("command", "env", "url", "headers", "tools"), _build_actions, requires_call_key=False)
