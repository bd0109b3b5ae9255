"""Builds the values that a call's handler, preconditions and approval rule receive."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any

from .actions import Action
from .compiled_agent import CompiledAgent
from .values import Schema, get_type_name


def convert_argument_times(agent: CompiledAgent, action: Action, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the JSON `arguments`, with each naive datetime converted from the customer's time zone to the agent's."""
    customer_zone = agent.spec.settings.zone_info
    if customer_zone is None or customer_zone == agent.agent_zone:
        return dict(arguments)
    schema = {"properties": {param.name: param.schema for param in action.params}}
    return dict(_convert_times(dict(arguments), schema, customer_zone, agent.agent_zone))


def build_native_arguments(agent: CompiledAgent, action: Action, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Defaults are applied after the conversion, because they are already in the agent's time zone."""
    values = action.apply_defaults(convert_argument_times(agent, action, arguments))
    return {name: action.params_by_name[name].to_native_value(value) for name, value in values.items()}


def build_rule_inputs(
    action: Action, native_arguments: Mapping[str, Any], context: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the inputs of `check` and `requires_approval`. An omitted argument is None."""
    declared_context = {name: value for name, value in context.items() if name in action.context}
    return {**dict.fromkeys(action.params_by_name), **native_arguments, **declared_context}


def _convert_times(value: Any, schema: Schema, source_zone: tzinfo, target_zone: tzinfo | None) -> Any:
    if not isinstance(schema, Mapping):  # a boolean schema
        return value
    if isinstance(value, list):
        return [_convert_times(item, schema.get("items", {}), source_zone, target_zone) for item in value]
    if isinstance(value, dict):
        schemas = schema.get("properties", {})
        return {
            key: _convert_times(item, schemas.get(key, {}), source_zone, target_zone) for key, item in value.items()
        }
    if isinstance(value, str) and get_type_name(schema) == "date-time":
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(value)
            if moment.tzinfo is None:
                return moment.replace(tzinfo=source_zone).astimezone(target_zone).replace(tzinfo=None).isoformat()
    return value
