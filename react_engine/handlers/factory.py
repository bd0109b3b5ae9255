"""The interface of a handler factory, and the checks that several factories share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from ..core.actions import Action
from ..core.settings import format_unknown_name
from ..support.yaml_nodes import YamlNode
from .load_context import LoadContext

NodesByKey = Mapping[str, YamlNode]

MIN_SECRET_LENGTH = 6  # characters; masking a shorter value, such as a port, would garble results


class HandlerFactory(NamedTuple):
    """`build_actions(action, keys, front_matter, load_context)` completes the action that the common keys describe."""

    keys: tuple[str, ...]  # the front matter keys that only this handler reads
    build_actions: Callable[[Action, NodesByKey, YamlNode, LoadContext], list[Action]]
    requires_call_key: bool = True
    knows_risk: bool = True  # False if the handler runs code whose effects the engine cannot see


class SecretCollector:
    """Collects the values that `${NAME}` inserts into a request, so that they can be masked in its results."""

    def __init__(self) -> None:
        self.values: list[str] = []

    def __call__(self, value: str) -> str:
        if len(value) >= MIN_SECRET_LENGTH and "://" not in value:
            self.values.append(value)
        return value


def require_single_parameter(action: Action, keys: NodesByKey) -> None:
    if len(action.params) != 1:
        raise keys["call"].build_error(f"the {keys['handler'].as_text()} handler takes exactly one parameter")


def require_declared_names(used_names: Collection[str], action: Action, node: YamlNode) -> None:
    if action.template_names is None:  # the preconditions verify the names at run time
        return
    declared_names = [*action.template_names, *action.context, "idempotency_key"]
    if undeclared_names := set(used_names).difference(declared_names):
        cause = format_unknown_name("parameter", min(undeclared_names), declared_names)
        raise node.build_error(f"{cause}; declare it in `call` or `context`")


def warn_unused_context(used_names: Collection[str], action: Action, node: YamlNode, context: LoadContext) -> None:
    query_names = (name for precondition in action.preconditions for name in precondition.input_names)
    checks = (precondition.check for precondition in action.preconditions if precondition.check)
    check_names = (name for check in checks for name in check.names)
    for name in sorted(set(action.context).difference(used_names, query_names, check_names)):
        cause = f"{name} is declared but never used, so it does not restrict which records the action can access"
        context.warnings.append(node.build_error(cause))


def infer_risk(action: Action, keys: NodesByKey, is_write: bool) -> str:
    return "high" if is_write and "risk" not in keys else action.risk
