"""The factories of the handlers that do no I/O: `ask`, `calculate`, `reply` and `host`."""

from __future__ import annotations

from dataclasses import replace

from ..core.actions import Action
from ..core.handler_behavior import ASKS_CUSTOMER, RUNS_ON_HOST, HandlerBehavior
from ..core.results import Result
from ..support.yaml_nodes import YamlNode
from .calculate import handle_calculation
from .factory import HandlerFactory, NodesByKey, require_single_parameter
from .load_context import LoadContext

CALCULATE_BEHAVIOR = HandlerBehavior(is_calculator=True, may_echo_arguments=False)
REPLY_BEHAVIOR = HandlerBehavior(may_echo_arguments=False)


def _build_ask_actions(action: Action, keys: NodesByKey, front_matter: YamlNode, context: LoadContext) -> list[Action]:
    require_single_parameter(action, keys)
    nodes = keys["questions"].as_mapping() if "questions" in keys else {}
    return [replace(action, behavior=ASKS_CUSTOMER, questions={name: node.as_text() for name, node in nodes.items()})]


def _build_calculate_actions(
    action: Action, keys: NodesByKey, front_matter: YamlNode, context: LoadContext
) -> list[Action]:
    require_single_parameter(action, keys)
    return [replace(action, handler=handle_calculation, behavior=CALCULATE_BEHAVIOR, timeout=0)]


def _build_reply_actions(
    action: Action, keys: NodesByKey, front_matter: YamlNode, context: LoadContext
) -> list[Action]:
    result = Result.success(keys["text"].as_text() if "text" in keys else None)
    return [replace(action, handler=lambda call: result, behavior=REPLY_BEHAVIOR, timeout=0)]


def _build_host_actions(action: Action, keys: NodesByKey, front_matter: YamlNode, context: LoadContext) -> list[Action]:
    return [replace(action, behavior=RUNS_ON_HOST)]


ASK_FACTORY = HandlerFactory(("questions",), _build_ask_actions)
CALCULATE_FACTORY = HandlerFactory((), _build_calculate_actions)
REPLY_FACTORY = HandlerFactory(("text",), _build_reply_actions)
HOST_FACTORY = HandlerFactory((), _build_host_actions, knows_risk=False)
