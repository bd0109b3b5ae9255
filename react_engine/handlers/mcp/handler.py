"""The `mcp` handler: the tools of an MCP server, over stdio or Streamable HTTP.

One connection runs on the background loop, and is reopened after it closes. A call that may have reached the
server is never sent twice. Of the dialogue's context, only what the action's file declares is sent.
"""

from __future__ import annotations

import asyncio
import atexit
import json
import logging
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...core.results import Call, Handler, Outcome, Result, to_text
from ...support.forks import ProcessLocal
from ...support.threads import submit_awaitable
from ..http.request import split_url, validate_headers
from ..values import to_json_value

if TYPE_CHECKING:
    from mcp.types import CallToolResult

    from .connection import McpConnection

MAX_PAGES = 1000
MAX_CHARS = 2**20
CLOSE_TIMEOUT = 10

logger = logging.getLogger(__name__)


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


class _ConnectionSlot:
    """One process's connection to a server."""

    def __init__(self) -> None:
        self.connection: McpConnection | None = None
        self.lock = threading.Lock()

    def close(self) -> None:
        with self.lock:
            connection = self.connection
            self.connection = None
        if connection:
            connection.close(CLOSE_TIMEOUT)


class McpServer:
    """A `command` to start, or a `url`. `timeout` is for connecting, listing, and calls that have none of their own."""

    def __init__(
        self,
        *,
        command: Sequence[str] | None = None,
        env: Mapping[str, object] | None = None,
        cwd: Path | None = None,
        url: str | None = None,
        headers: Mapping[str, object] | None = None,
        timeout: float = 30,
    ) -> None:
        if bool(command) == bool(url):
            raise ValueError("an MCP server needs either a command or a url")
        if isinstance(command, (str, Mapping)):
            raise ValueError("the command must be a list: the program, then its arguments")
        if (url and env) or (command and headers):
            raise ValueError("env goes with a command, and headers with a url")
        if not isinstance(env or {}, Mapping):
            raise ValueError("env must be a map from names to values")
        if url:
            split_url(url)
        self._command = [to_text(argument) for argument in command or ()]
        self._cwd = cwd
        self._env = {name: to_text(value) for name, value in (env or {}).items()}
        self._url = url
        self._headers = validate_headers(headers or {})
        self._timeout = timeout
        self._slot = ProcessLocal(_ConnectionSlot)
        self._required: dict[str, Sequence[str]] = {}  # parameter names by tool

    def list_tools(self) -> list[Tool]:
        """Raise ValueError if the server cannot be reached."""
        connection = self._get_connection()
        try:
            tools = submit_awaitable(asyncio.wait_for(_list_all_tools(connection), self._timeout)).result()
        except Exception as error:
            raise ValueError(f"the MCP server did not list its tools: {connection.describe_error(error)}") from None
        self._required = {tool.name: tool.schema.get("required") or () for tool in tools}
        return tools

    def create_handler(self, name: str, *, is_write: bool = True) -> Handler:
        """An interrupted call has an unknown outcome if `is_write`, and is retryable otherwise."""
        return partial(self._call_tool, name, is_write)

    def close(self) -> None:
        """Stop the server's process, if there is one. A later call starts it again."""
        atexit.unregister(self.close)
        self._slot.get().close()

    def _get_connection(self) -> McpConnection:
        if not find_spec("mcp"):
            raise ValueError("the MCP SDK is missing: pip install 'react-engine[mcp]'")
        from .connection import McpConnection, open_http_transport, open_stdio_transport

        slot = self._slot.get()
        with slot.lock:
            if slot.connection is None:
                atexit.register(self.close)
            if slot.connection is None or slot.connection.is_closed:
                open_http = partial(open_http_transport, self._url or "", self._headers)
                open_stdio = partial(open_stdio_transport, self._command, self._env, self._cwd)
                secrets = [self._url or "", *self._headers.values(), *self._env.values()]
                slot.connection = McpConnection(open_http if self._url else open_stdio, secrets)
            connection = slot.connection
        connection.wait_until_connected(self._timeout)
        return connection

    def _call_tool(self, name: str, is_write: bool, call: Call) -> Result | str:
        # A null is omitted, so that the tool's default applies, unless the parameter is required.
        arguments = dict.fromkeys(self._required.get(name, ()))
        arguments |= {
            key: to_json_value(value) for key, value in {**call.args, **call.context}.items() if value is not None
        }
        for _ in range(2):  # a server that has restarted rejects the first attempt's session
            try:
                connection = self._get_connection()
            except ValueError as error:
                logger.error("%s", error)
                break
            try:
                result = _convert_tool_result(
                    submit_awaitable(connection.call_tool(name, arguments, call.timeout or self._timeout)).result()
                )
                # As in the http handler, `classify_value` reads the body of a write for a reported failure.
                return result.text if is_write and result.text and result == Result.success(result.text) else result
            except Exception as error:
                # The message may quote arguments, which may be secrets.
                logger.error("The MCP tool %s failed: %s %s", name, type(error).__name__, getattr(error, "code", ""))
                error_class = connection.classify_error(error)
                if error_class != "unsent":
                    interrupted_outcome = Outcome.UNKNOWN if is_write else Outcome.RETRYABLE_ERROR
                    return Result(Outcome.FATAL_ERROR if error_class == "refused" else interrupted_outcome)
        return Result.retryable_error()


async def _list_all_tools(connection: McpConnection) -> list[Tool]:
    tools: dict[str, Tool] = {}
    cursor = None
    for _ in range(MAX_PAGES):
        page = await connection.list_tools_page(cursor)
        tools |= {tool.name: Tool(tool.name, tool.description or "", tool.input_schema) for tool in page.tools}
        if not (cursor := page.next_cursor):
            return list(tools.values())
    raise ValueError(f"there are more than {MAX_PAGES} pages")


def _convert_tool_result(reply: CallToolResult) -> Result:
    """MCP tool errors are written for a model, so their text is included."""
    parts = [_format_content_block(block) for block in reply.content]
    if reply.structured_content is not None and not _is_serialized_in(reply.structured_content, parts):
        parts.append(to_text(reply.structured_content))
    text = "\n".join(parts)
    if len(text) > MAX_CHARS:
        text = f"{text[:MAX_CHARS]}…"
    return Result.fatal_error(text) if reply.is_error else Result.success(text)


def _is_serialized_in(structured: object, parts: list[str]) -> bool:
    """Whether the text blocks already hold `structured`. The Python SDK wraps a non-object value in {"result": ...}."""
    values = [_parse_json(part) for part in parts]
    candidates = [*parts, *values, parts, values]
    return structured in values or any(structured == {"result": candidate} for candidate in candidates)


def _parse_json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _format_content_block(block: Any) -> str:
    """Return a text block's text, a link's URI, or the media type of any other block."""
    content = block.resource if block.type == "resource" else block
    if hasattr(content, "text"):
        return str(content.text)
    return (
        f"[{content.name}]({content.uri})" if block.type == "resource_link" else f"[{content.mime_type or block.type}]"
    )
