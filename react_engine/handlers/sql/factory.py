"""Builds an `sql` action from an action file. The handler's modules are imported only if an agent uses it."""

from __future__ import annotations

from dataclasses import replace

from ...core.actions import Action
from ...support.yaml_nodes import YamlNode, get_required_node
from ..factory import (
    HandlerFactory,
    NodesByKey,
    infer_risk,
    require_declared_names,
    warn_unused_context,
)
from ..load_context import LoadContext
from .statements import Statement, parse_statement


def _build_actions(action: Action, keys: NodesByKey, front_matter: YamlNode, context: LoadContext) -> list[Action]:
    from .handler import SqlHandler, get_parameter_names

    query = get_required_node(keys, "query", front_matter)
    with keys["handler"].attach_source_location():
        database = context.database
    has_variants = isinstance(query.value, dict)
    nodes = query.as_mapping() if has_variants else {"": query}
    transactions = {}
    for key, node in nodes.items():
        if not node.value:
            raise node.build_error("the query is empty")
        transactions[key] = [_parse_list_item(item, action, database.dialect) for item in node.as_list()]
        warn_unused_context(get_parameter_names(transactions[key]), action, node, context)
    params = list(action.params)
    if has_variants:
        if not params:
            raise query.build_error("a map of statements needs a first parameter that chooses among them")
        params[0] = replace(params[0], schema={"type": "string", "enum": list(nodes)}, is_selector=True)
    options = {"max_rows": keys["max_rows"].as_type("integer", minimum=1)} if "max_rows" in keys else {}
    handler = SqlHandler(database, transactions if has_variants else transactions[""], **options)
    for name in (param.name for param in params if not param.is_selector):
        if name not in handler.parameters and f":{name}" in str(query.to_python()):
            cause = f":{name} is not bound inside quotes; for LIKE, join the wildcards to it, as '%' || :{name}"
            context.warnings.append(query.build_error(cause))
    return [
        replace(
            action,
            params=tuple(params),
            handler=handler,
            handler_inputs=frozenset(handler.parameters),
            risk=infer_risk(action, keys, handler.is_write),
        )
    ]


def _parse_list_item(node: YamlNode, action: Action, dialect: str) -> Statement:
    """Parse a statement, or a map with `query` and `optional`."""
    keys = node.as_fields(("query", "optional")) if isinstance(node.value, dict) else {"query": node}
    query = get_required_node(keys, "query", node)
    with query.attach_source_location():
        statement = parse_statement(query.as_text(), dialect)
    require_declared_names([parameter.name for parameter in statement.bind_parameters], action, query)
    return replace(statement, is_optional="optional" in keys and keys["optional"].as_type("boolean"))


SQL_FACTORY = HandlerFactory(("query", "max_rows"), _build_actions)
