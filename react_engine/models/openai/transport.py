"""Performs the effects of a request flow through the `openai` package, for synchronous and asynchronous callers.

Responses are read as raw bytes, because the package's typed objects cost more CPU time than the request.
All models share one connection pool for threads and one for each event loop, so a model needs no `close`.
"""

from __future__ import annotations

import asyncio
import atexit
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import httpx2
import openai

from ...support.forks import ProcessLocal
from ...support.proxies import get_proxy_options, has_socks_proxy
from ...support.threads import ThreadJob, submit_awaitable
from .credentials import EndpointAddress
from .effects import EmitText, ReadChunk, RequestFlow, SendRequest, Sleep
from .error_classifier import DEADLINE_FAILURE, FailureKind, RequestFailure, classify_error_response
from .senders import UNUSED_API_KEY, ClientSender, HttpSender, Sender, build_headers

DEADLINE_TOLERANCE = 0.1  # seconds that a read may exceed the deadline; a stricter limit costs a thread or a task

_Operation = SendRequest | ReadChunk | None  # None closes the open response
_Result = bytes | RequestFailure | None


class Transport:
    """Sends requests to `address`, or through the caller's `client`. `is_anonymous` omits the environment's headers."""

    def __init__(self, address: EndpointAddress | None, client: Any, is_anonymous: bool) -> None:
        self._address = address
        self._client = client
        self._is_anonymous = is_anonymous
        self._has_async_client = isinstance(client, openai.AsyncOpenAI)
        self._sync_sender = ProcessLocal(lambda: self._create_sender(openai.OpenAI, _sync_pool.get()))

    def run_flow(self, flow: RequestFlow[Any]) -> Generator[Any]:
        """Yield each text that `flow` emits, and then its return value."""
        perform = self._open_sync_connection()
        result = None
        try:
            while True:
                effect = flow.send(result)
                result = None
                if isinstance(effect, EmitText):
                    yield effect.text
                elif isinstance(effect, Sleep):
                    perform(None)
                    time.sleep(effect.seconds)
                else:
                    result = perform(effect)
        except StopIteration as stop:
            return_value = stop.value
        finally:
            flow.close()
            perform(None)
        yield return_value

    async def arun_flow(self, flow: RequestFlow[Any]) -> AsyncGenerator[Any]:
        perform = await self._open_async_connection()
        result = None
        try:
            while True:
                effect = flow.send(result)
                result = None
                if isinstance(effect, EmitText):
                    yield effect.text
                elif isinstance(effect, Sleep):
                    await perform(None)
                    await asyncio.sleep(effect.seconds)
                else:
                    result = await perform(effect)
        except StopIteration as stop:
            return_value = stop.value
        finally:
            flow.close()
            await perform(None)
        yield return_value

    def _open_sync_connection(self) -> Callable[[_Operation], _Result]:
        if self._has_async_client:
            # A keep-alive connection on the background loop could not be reused on the caller's loop.
            connection = _AsyncConnection(ClientSender(self._client, {"Connection": "close"}))
            return partial(_perform_on_background_loop, connection)
        sender = self._sync_sender.get() if self._client is None else ClientSender(self._client, {})
        return _SyncConnection(sender).perform_operation

    async def _open_async_connection(self) -> Callable[[_Operation], Awaitable[_Result]]:
        if self._has_async_client:
            return _AsyncConnection(ClientSender(self._client, {})).perform_operation
        if self._client is not None:
            return partial(_perform_in_thread, ThreadPoolExecutor(1), _SyncConnection(ClientSender(self._client, {})))
        pool = await _get_loop_pool()
        if self not in pool.senders:
            pool.senders[self] = self._create_sender(openai.AsyncOpenAI, pool.http_client)
        return _AsyncConnection(pool.senders[self]).perform_operation

    def _create_sender(self, client_class: Callable[..., Any], http_client: Any) -> HttpSender:
        assert self._address
        client = client_class(base_url=self._address.url, api_key=UNUSED_API_KEY, http_client=http_client)
        return HttpSender(http_client, self._address, build_headers(client, self._address, self._is_anonymous))


class _SyncConnection:
    """Holds one response at a time. The client may be the caller's, so any exception is a `RequestFailure`."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._response: httpx2.Response | None = None
        self._chunks: Iterator[bytes]
        self._read_timeout = 0.0

    def perform_operation(self, operation: _Operation) -> _Result:
        try:
            if isinstance(operation, ReadChunk):
                return self._read_chunk(operation.deadline)
            if self._response is not None:
                self._response.close()
            if operation is not None:
                self._response = response = self._sender.open_response(operation)
                if not response.is_success:
                    response.read()
                    return _classify_response(response)
                self._chunks = response.iter_bytes()
                self._read_timeout = operation.timeout
        except Exception as error:
            return _classify_exception(error)
        return None

    def _read_chunk(self, deadline: float) -> _Result:
        """The socket's timeout is fixed for the whole response, so a read that could pass `deadline` uses a thread."""
        remaining_seconds = deadline - time.monotonic()
        if self._read_timeout <= remaining_seconds + DEADLINE_TOLERANCE:
            return next(self._chunks, b"")
        response = self._response
        self._response = None  # it must not be closed while the thread reads it
        job = ThreadJob(partial(next, self._chunks, b""))
        try:
            chunk: bytes = job.wait_for_result(max(remaining_seconds, 0.001))
        except (TimeoutError, KeyboardInterrupt) as error:
            ThreadJob(partial(_close_after_read, job, response))
            if isinstance(error, KeyboardInterrupt):
                raise
            return DEADLINE_FAILURE
        self._response = response  # after any other exception, the HTTP client has closed it
        return chunk


def _close_after_read(job: ThreadJob[Any], response: Any) -> None:
    try:
        job.wait_for_result()
    finally:
        response.close()


class _AsyncConnection:
    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._response: httpx2.Response | None = None
        self._chunks: AsyncIterator[bytes]
        self._read_timeout = 0.0

    async def perform_operation(self, operation: _Operation) -> _Result:
        try:
            if isinstance(operation, ReadChunk):
                return await self._read_chunk(operation.deadline)
            if self._response is not None:
                await self._response.aclose()
            if operation is not None:
                self._response = response = await self._sender.open_response(operation)
                if not response.is_success:
                    await response.aread()
                    return _classify_response(response)
                self._chunks = response.aiter_bytes()
                self._read_timeout = operation.timeout
        except Exception as error:
            return _classify_exception(error)
        return None

    async def _read_chunk(self, deadline: float) -> _Result:
        remaining_seconds = deadline - time.monotonic()
        if self._read_timeout <= remaining_seconds + DEADLINE_TOLERANCE:
            return await anext(self._chunks, b"")
        try:
            return await asyncio.wait_for(anext(self._chunks, b""), remaining_seconds)
        except asyncio.TimeoutError:
            return DEADLINE_FAILURE


def _perform_on_background_loop(connection: _AsyncConnection, operation: _Operation) -> _Result:
    future = submit_awaitable(connection.perform_operation(operation))
    try:
        return future.result()
    finally:
        future.cancel()  # after KeyboardInterrupt


async def _perform_in_thread(
    executor: ThreadPoolExecutor, connection: _SyncConnection, operation: _Operation
) -> _Result:
    """`executor` has one thread, so the close that follows a cancellation runs after the blocked read."""
    future = executor.submit(connection.perform_operation, operation)
    return None if operation is None else await asyncio.wrap_future(future)


def _classify_response(response: httpx2.Response) -> RequestFailure:
    return classify_error_response(response.status_code, response.headers, response.text)


def _classify_exception(error: Exception) -> RequestFailure:
    if isinstance(error, openai.APIStatusError):
        return _classify_response(error.response)
    cause = error.__cause__ if isinstance(error, openai.APIError) and error.__cause__ else error
    while isinstance(cause, httpx2.TransportError) and cause.__cause__:  # the root cause is the most specific
        cause = cause.__cause__
    return RequestFailure(FailureKind.TRANSIENT, f"{type(cause).__name__}: {cause}".removesuffix(": "))


class _LoopPool:
    def __init__(self) -> None:
        # aiohttp costs less CPU time than the default transport, but has no SOCKS support.
        client_class = openai.DefaultAsyncHttpxClient if has_socks_proxy() else openai.DefaultAioHttpClient
        self.http_client = client_class(**get_proxy_options(is_async=True))
        self.http_client.headers.clear()  # each request has all of its headers, and merging is expensive
        self.senders: WeakKeyDictionary[Transport, Sender] = WeakKeyDictionary()
        self.shutdown_hook = self._close_on_shutdown()

    async def _close_on_shutdown(self) -> AsyncGenerator[None]:
        """An event loop has no shutdown hook, but `asyncio.run` closes the async generators that started on it."""
        loop = asyncio.get_running_loop()
        pools = _loop_pools.get()
        try:
            yield
        finally:
            pools.pop(loop, None)
            await self.http_client.aclose()


async def _get_loop_pool() -> _LoopPool:
    loop = asyncio.get_running_loop()
    pools = _loop_pools.get()
    if (pool := pools.get(loop)) is None:
        pool = pools[loop] = _LoopPool()
        await anext(pool.shutdown_hook)
        for other_loop in list(pools):  # `loop.close()` alone does not run the shutdown hook
            if other_loop.is_closed() and (stale_pool := pools.pop(other_loop, None)):
                await stale_pool.shutdown_hook.aclose()
    return pool


def _create_sync_pool() -> httpx2.Client:
    http_client = openai.DefaultHttpxClient(**get_proxy_options())
    http_client.headers.clear()
    return http_client


_sync_pool = ProcessLocal(_create_sync_pool, close=httpx2.Client.close)
_loop_pools: ProcessLocal[dict[asyncio.AbstractEventLoop, _LoopPool]] = ProcessLocal(dict)


@atexit.register
def _close_loop_pools() -> None:
    for loop, pool in list(_loop_pools.get().items()):
        if loop.is_running():
            asyncio.run_coroutine_threadsafe(pool.http_client.aclose(), loop).result(1)
        elif loop.is_closed():
            asyncio.run(pool.http_client.aclose())
        else:
            loop.run_until_complete(pool.http_client.aclose())
