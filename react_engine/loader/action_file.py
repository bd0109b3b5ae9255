"""Reads an action's Markdown file: front matter, a description, then examples."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import regex

from ..core.actions import (
    NAME_PATTERN,
    RISK_LEVELS,
    Action,
    Conditions,
    check_template,
    resolve_risk,
    validate_approval_rule,
    validate_confirmation_template,
)
from ..core.preconditions import get_variable_names
from ..core.settings import format_unknown_name
from ..handlers.factory import HandlerFactory
from ..handlers.load_context import LoadContext
from ..support.yaml_nodes import YamlNode, get_required_node, read_markdown
from .business_rules import check_precondition_names, parse_preconditions, parse_sets_context
from .parameters import parse_param

_KEYS = (
    *("call", "params", "handler", "context", "secrets", "risk"),
    *("confirm", "success_message", "terminal", "timeout", "when", "requests", "requires_approval"),
    *("preconditions", "sets_context"),
)
_CALL = re.compile(rf"({NAME_PATTERN})\s*(?:[\[【](.*)[\]】])?", re.S)
_EXAMPLE = re.compile(r"^[ \t]*#{1,6}[ \t]*(?:examples?\b|示例|例子).*$", re.I | re.M)


@dataclass(frozen=True)
class ActionFile:
    path: Path
    keys: Mapping[str, YamlNode]
    actions: list[Action]  # several only for an MCP server
    examples: list[tuple[str, int]]  # the text and its first line number


def read_action_file(path: Path, dispatch_table: Mapping[str, HandlerFactory], load_context: LoadContext) -> ActionFile:
    front_matter, body, body_line = read_markdown(path, _KEYS)
    if not front_matter.value:
        raise front_matter.build_error(
            "an action file starts with front matter: `---`, `call: Name[params]`, `handler: ...`, `---`"
        )
    handler_node = next((node for key, node in front_matter.as_mapping().items() if key.lower() == "handler"), None)
    factory = dispatch_table[handler_node.as_choice(dispatch_table) if handler_node else "python"]
    # Without a `handler` key, every handler's keys are accepted here, so that the error can name the missing key.
    candidates = [factory] if handler_node else dispatch_table.values()
    keys = front_matter.as_fields([*_KEYS, *(key for candidate in candidates for key in candidate.keys)])
    if foreign_keys := keys.keys() - {*_KEYS, *factory.keys}:
        key = min(foreign_keys)
        raise keys[key].build_error(f"the key {key!r} needs a `handler`")

    description, *examples = _EXAMPLE.split(body)
    example_lines = [body_line + body.count("\n", 0, heading.end()) for heading in _EXAMPLE.finditer(body)]
    with front_matter.attach_source_location():
        base_action = _build_base_action(
            keys, front_matter, description.strip(), factory.requires_call_key, load_context
        )
        actions = factory.build_actions(
            replace(base_action, risk_declared=True) if factory.knows_risk else base_action,
            keys,
            front_matter,
            load_context,
        )
    if "preconditions" in keys:
        for action in actions:
            check_precondition_names(action, keys["preconditions"])
    return ActionFile(path, keys, actions, list(zip(examples, example_lines, strict=True)))


def _build_base_action(
    keys: Mapping[str, YamlNode],
    front_matter: YamlNode,
    description: str,
    requires_call_key: bool,
    load_context: LoadContext,
) -> Action:
    """Build the action from the keys that all handlers share."""
    name, names = (
        _parse_signature(get_required_node(keys, "call", front_matter))
        if requires_call_key or "call" in keys
        else ("_", [])
    )
    entries = keys["params"].as_mapping() if "params" in keys else {}
    if unknown_names := entries.keys() - set(names):
        entry = min(unknown_names)
        raise entries[entry].build_error(format_unknown_name("parameter", entry, names) + " (as listed in `call`)")
    options: dict[str, Any] = {"context": ()}
    for key in ("context", "secrets"):
        options["context"] += keys[key].as_name_list() if key in keys else ()
        if shared_names := set(options["context"]) & set(names):
            raise keys[key].build_error(
                f"{min(shared_names)} comes from the host, so it cannot also be a parameter in `call`"
            )
    if "preconditions" in keys:
        options["preconditions"] = parse_preconditions(keys["preconditions"], load_context)
    if "sets_context" in keys:
        options["sets_context"] = parse_sets_context(keys["sets_context"])
    variable_names = get_variable_names(options.get("preconditions", ()))
    template_names = None if variable_names is None else [*names, *variable_names]
    if "risk" in keys:
        options["risk"] = keys["risk"].as_choice(RISK_LEVELS)
    if "confirm" in keys:
        options["confirm"] = keys["confirm"].as_template()
        with keys["confirm"].attach_source_location():
            validate_confirmation_template(options["confirm"], options.setdefault("risk", "high"), template_names)
    if "success_message" in keys:
        options["success_message"] = keys["success_message"].as_template()
        with keys["success_message"].attach_source_location():
            check_template("success_message", options["success_message"], template_names)
    if "requests" in keys:
        options["requests"] = tuple(keys["requests"].as_text_list())
    if "terminal" in keys:
        terminal = keys["terminal"].as_choice(["true", "yes", "false", "no", "handoff"])
        options["terminal"] = {"true": "answer", "yes": "answer", "handoff": "handoff"}.get(terminal)
    if "requires_approval" in keys:
        options["requires_approval"] = _parse_approval_rule(keys["requires_approval"])
        with keys["requires_approval"].attach_source_location():
            validate_approval_rule(options["requires_approval"], [*names, *options["context"]], variable_names)
    if "timeout" in keys:
        options["timeout"] = keys["timeout"].as_type("number", minimum=0)
    if "when" in keys:
        when = keys["when"].as_fields(["after", "says", "unless", "due", "once", "soft"])
        after = when.pop("after").as_name_list() if "after" in when else ()
        flags: dict[str, Any] = {flag: when.pop(flag).as_type("boolean") for flag in ("once", "soft") if flag in when}
        patterns: dict[str, Any] = {key: _compile_pattern_list(node) for key, node in when.items()}
        options["when"] = Conditions(after, **flags, **patterns)
    return Action(
        name,
        tuple(parse_param(param_name, entries.get(param_name)) for param_name in names),
        description,
        **resolve_risk(options),
    )


def _compile_pattern_list(node: YamlNode) -> regex.Pattern[str]:
    """Compile one pattern, or a list of alternatives."""
    flags = regex.I | regex.S
    if not isinstance(node.value, list):
        return node.as_pattern(flags)
    patterns = [item.as_pattern(flags).pattern for item in node.as_list()]
    if not patterns or not all(patterns):
        raise node.build_error(f"{node.name} needs a pattern in each item")
    # With (?|, each keeps its own group numbers.
    return regex.compile("(?|" + "|".join(f"(?:{pattern})" for pattern in patterns) + ")", flags)


def _parse_signature(node: YamlNode) -> tuple[str, list[str]]:
    match = _CALL.fullmatch(node.as_text())
    names = [name.strip() for name in re.split("[,，]", match[2] or "") if name.strip()] if match else []
    if not match or not all(re.fullmatch(NAME_PATTERN, name) for name in names) or len(set(names)) < len(names):
        raise node.build_error("call must look like Name[first, second], with each parameter named once")
    return match[1], names


def _parse_approval_rule(node: YamlNode) -> bool | str:
    text = node.as_raw_text().strip()
    return node.as_type("boolean") if text.lower() in ("true", "false", "yes", "no") else node.as_text()
