"""The lifecycle of one connection to an MCP server. This module imports the SDK, so it is imported on first use.

The SDK's client must be entered and exited by the same task, so one task owns it until it closes.
"""

from __future__ import annotations

import contextlib
import logging
import os
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any, Literal

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError, SessionNotFoundError
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND, CallToolResult, ListToolsResult

from ...support.proxies import get_proxy_options
from ...support.threads import submit_awaitable
from ..http.handler import CONNECT_TIMEOUT
from ..log_filter import suppress_library_logs

LogCallback = Callable[[str], None]

# Only these codes prove that the tool did not run. A proxy sends -32000 or -32001 after it has forwarded the call,
# and the SDK reports a redirect or an unreadable response as INVALID_REQUEST or PARSE_ERROR.
_REJECTION_CODES = (METHOD_NOT_FOUND, INVALID_PARAMS)

logger = logging.getLogger(__name__)


class McpConnection:
    """Connects immediately. `transport` is a partial of `open_stdio_transport` or `open_http_transport`."""

    _client: Client

    def __init__(self, transport: Callable[[LogCallback], Any], secrets: Sequence[str]) -> None:
        self.is_closed = False
        self._secrets = sorted((secret for secret in secrets if len(secret) > 3), key=len, reverse=True)
        self._failure_message = "it gave no answer in time"
        self._last_stderr_line = ""
        self._startup_finished = threading.Event()
        self._scope: anyio.CancelScope | None = None
        self._session_future = submit_awaitable(self._run_session(transport(self._log_stderr_line)))

    def wait_until_connected(self, timeout: float) -> None:
        """Raise ValueError unless the server responds within `timeout` seconds."""
        if not self._startup_finished.wait(timeout) or not hasattr(self, "_client"):
            self.close(0)
            stderr_note = f" (it wrote: {self._last_stderr_line})" if self._last_stderr_line else ""
            raise ValueError(f"the MCP server cannot be reached: {self._failure_message}{stderr_note}")

    def close(self, timeout: float) -> None:
        self.is_closed = True
        submit_awaitable(self._cancel_session())
        futures.wait([self._session_future], timeout)

    async def list_tools_page(self, cursor: str | None) -> ListToolsResult:
        with suppress_library_logs():  # the SDK sends each request in its caller's context
            return await self._client.list_tools(cursor=cursor)

    async def call_tool(self, name: str, arguments: dict[str, Any], timeout: float) -> CallToolResult:
        with suppress_library_logs():
            return await self._client.call_tool(name, arguments, read_timeout_seconds=timeout)

    def classify_error(self, error: Exception) -> Literal["unsent", "refused", "unknown"]:
        """Return whether the call that raised `error` can have run."""
        if isinstance(error, SessionNotFoundError) or isinstance(error.__cause__, httpx2.ConnectError):
            self.close(0)
            return "unsent"
        return "refused" if isinstance(error, MCPError) and error.code in _REJECTION_CODES else "unknown"

    def describe_error(self, error: BaseException) -> str:
        while nested_errors := getattr(error, "exceptions", None):
            error = nested_errors[0]
        return self._redact_secrets(str(error.__cause__ or error)) or type(error).__name__

    async def _run_session(self, transport: Any) -> None:
        try:
            with suppress_library_logs(), anyio.CancelScope() as self._scope:
                async with Client(
                    self._monitor_transport(transport), cache=None, validate_tool_results=False
                ) as client:
                    self._client = client
                    self._startup_finished.set()
                    await anyio.sleep_forever()
        except Exception as error:
            self._failure_message = self.describe_error(error)
        finally:
            self.is_closed = True
            self._startup_finished.set()

    @contextlib.asynccontextmanager
    async def _monitor_transport(self, transport: Any) -> AsyncIterator[Any]:
        """Detect a server that exits while idle. The SDK reports that only by failing the next call."""

        async def relay_messages() -> None:
            with contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in incoming:
                    await sender.send(message)
            self.is_closed = True
            sender.close()
            if hasattr(self, "_client"):
                await self._cancel_session()

        sender, receiver = anyio.create_memory_object_stream[Any]()
        with sender, receiver:
            async with transport as (incoming, outgoing), anyio.create_task_group() as tasks:
                tasks.start_soon(relay_messages)
                yield receiver, outgoing
                tasks.cancel_scope.cancel()

    async def _cancel_session(self) -> None:
        if self._scope:
            self._scope.cancel()

    def _log_stderr_line(self, line: str) -> None:
        self._last_stderr_line = self._redact_secrets(line)[:300]
        logger.info("The MCP server wrote: %s", self._last_stderr_line)

    def _redact_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "…")
        return text


@contextlib.asynccontextmanager
async def open_stdio_transport(
    command: Sequence[str], env: Mapping[str, str], cwd: Path | None, log_line: LogCallback
) -> AsyncIterator[Any]:
    """The child gets `env` and the SDK's few defaults, such as PATH. Its stderr is passed to `log_line`."""

    def drain_stderr() -> None:
        with open(reader, encoding="utf-8", errors="replace") as lines:
            for line in filter(None, map(str.strip, lines)):
                log_line(line)

    server = StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(env), cwd=cwd)
    reader, writer = os.pipe()
    threading.Thread(target=drain_stderr, name="react-engine-mcp", daemon=True).start()
    with open(writer, "w") as stderr:
        async with stdio_client(server, stderr) as streams:
            yield streams


@contextlib.asynccontextmanager
async def open_http_transport(url: str, headers: Mapping[str, str], _: LogCallback) -> AsyncIterator[Any]:
    async with (
        httpx2.AsyncClient(
            headers=headers, timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT), **get_proxy_options(is_async=True)
        ) as client,
        streamable_http_client(url, http_client=client, keep_open_on_network_error=True) as streams,
    ):
        yield streams
