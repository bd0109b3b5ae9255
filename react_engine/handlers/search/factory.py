"""Builds a `search` action from an action file. The handler's modules are imported only if an agent uses it."""

from __future__ import annotations

from dataclasses import replace

from ...core.actions import Action
from ...core.handler_behavior import HandlerBehavior
from ...support.yaml_nodes import YamlNode
from ..factory import (
    HandlerFactory,
    NodesByKey,
    require_single_parameter,
)
from ..load_context import LoadContext

SEARCH_BEHAVIOR = HandlerBehavior(may_echo_arguments=False)


def _build_actions(action: Action, keys: NodesByKey, front_matter: YamlNode, context: LoadContext) -> list[Action]:
    from ...models.embedding import resolve_encoder
    from .handler import create_search_handler

    require_single_parameter(action, keys)
    handler = create_search_handler(keys, front_matter, context.directory, resolve_encoder(context.embedding_model))
    context.initializers[handler] = handler.knowledge_base.refresh_index
    return [replace(action, handler=handler, behavior=SEARCH_BEHAVIOR)]


SEARCH_FACTORY = HandlerFactory(("folder", "results", "min_score"), _build_actions)
