"""The system message: the role, the rules of the protocol, and an entry for each action."""

from __future__ import annotations

import re
from typing import cast

from ..actions import Action
from ..agent_spec import AgentSpec
from ..parameters import Param
from ..parser.base import OutputParser
from ..protocol import Protocol
from ..template_keys import TypeKey
from ..values import Schema, get_type_name, to_json


def render_system_prompt(spec: AgentSpec, parser: OutputParser, has_examples: bool) -> str:
    render = spec.protocol.render_template
    cutoff = spec.settings.knowledge_cutoff
    entries = [_render_action_entry(action, parser, spec.protocol) for action in spec.actions.values()]
    rules = [render("prompt", "rules" if spec.settings.thoughts else "rules_without_thought")]
    if any(action.get_missing_params({}) for action in spec.actions.values()):
        rules.append(render("prompt", "unknown_value"))
    text = render(
        "prompt",
        "system",
        role=spec.role,
        cutoff=render("prompt", "cutoff", date=cutoff) if cutoff else render("prompt", "no_cutoff"),
        steps=render("prompt", "steps"),
        actions="\n".join(entries) or render("prompt", "no_actions"),
        rules="\n".join(rules),
        examples="" if has_examples else render("prompt", "examples"),
        wrong=render("prompt", "wrong"),
    )
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _render_action_entry(action: Action, parser: OutputParser, protocol: Protocol) -> str:
    notes = [
        protocol.render_template("prompt", "parameter", name=param.name, note=note)
        for param in action.params
        if (note := _render_parameter_note(action, param, protocol))
    ]
    return protocol.render_template(
        "prompt",
        "action",
        name=action.name,
        signature=parser.format_signature(action),
        description=" ".join(action.description.split()),
        parameters="".join(notes),
        risk=action.risk,
    )


def _render_parameter_note(action: Action, param: Param, protocol: Protocol) -> str:
    """Return "" for a required string with no description, which the signature describes fully."""
    schema = {**param.schema, "enum": list(action.questions)} if action.questions else param.schema
    constraints = []
    if get_type_name(schema) != "string" or "enum" in schema or (param.pattern and not param.description):
        constraints.append(describe_schema(schema, param, protocol))
    if not param.required:
        key: TypeKey = "optional" if param.default is None else "default"
        constraints.append(protocol.render_template("types", key, value=to_json(param.default)))
    prefix = f"({', '.join(constraints)})" if constraints else ""
    return " ".join([prefix, *param.description.split()]).strip()


def describe_schema(schema: Schema, param: Param | None, protocol: Protocol) -> str:
    """Describe the valid values in the protocol's language."""
    render = protocol.render_template
    if "enum" in schema:
        return render("types", "enum", values=", ".join(map(str, schema["enum"])))
    if "anyOf" in schema:
        return " | ".join(describe_schema(option, None, protocol) for option in schema["anyOf"])
    description = render("types", cast(TypeKey, get_type_name(schema)))
    if schema.get("items"):
        description = render("types", "array_of", item=describe_schema(schema["items"], None, protocol))
    if properties := schema.get("properties"):
        members = (f'"{name}": {describe_schema(member, None, protocol)}' for name, member in properties.items())
        description = f"{{{', '.join(members)}}}"
    if param and param.pattern:
        description = render("types", "pattern", type=description, pattern=param.pattern.pattern)
    limits = (f"{key}={schema[key]}" for key in schema if key.startswith(("min", "max")))
    return ", ".join([description, *limits])
