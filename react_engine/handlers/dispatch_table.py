"""The dispatch table, from the `handler` key of an action file to that handler's factory.

`Agent.read_directory` adds `agent` and `extract`, whose factories are in `subagents.py`, above this layer.
"""

from __future__ import annotations

from .builtin import ASK_FACTORY, CALCULATE_FACTORY, HOST_FACTORY, REPLY_FACTORY
from .factory import HandlerFactory
from .functions import PYTHON_FACTORY
from .http.factory import HTTP_FACTORY
from .mcp.factory import MCP_FACTORY
from .search.factory import SEARCH_FACTORY
from .sql.factory import SQL_FACTORY

DISPATCH_TABLE: dict[str, HandlerFactory] = {
    "search": SEARCH_FACTORY,
    "sql": SQL_FACTORY,
    "ask": ASK_FACTORY,
    "calculate": CALCULATE_FACTORY,
    "http": HTTP_FACTORY,
    "reply": REPLY_FACTORY,
    "python": PYTHON_FACTORY,
    "host": HOST_FACTORY,
    "mcp": MCP_FACTORY,
}
