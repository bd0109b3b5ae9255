"""Effects that call a synchronous or asynchronous model from either kind of caller, never blocking an event loop."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ..core.completion import Completion, Message
from ..core.values import replace_lone_surrogates
from ..errors import UsageError
from ..handlers.functions import is_async
from ..support.threads import run_in_thread, submit_awaitable
from .effects import Effect

END_OF_STREAM = object()


class ModelAdapter:
    """A model's optional members, looked up once."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.name = str(getattr(model, "name", None) or type(model).__name__)
        self.supports_constraints = getattr(model, "constrains", False) is True
        self.is_small = getattr(model, "is_small", False) is True
        self.acomplete = model.complete if is_async(model.complete) else getattr(model, "acomplete", None)
        self.stream: Callable[..., Any] | None = getattr(model, "stream", None)
        self.astream: Callable[..., Any] | None = getattr(model, "astream", None)
        self.has_untagged_reasoning = False  # set once an output has started inside a reasoning block

    def get_context_window(self) -> int | None:
        """Read it on each call, because a model may learn it from its server."""
        window = getattr(self.model, "context_window", None)
        return window if type(window) is int and window > 0 else None


def convert_to_completion(output: object, model: ModelAdapter) -> Completion:
    if output is None or isinstance(output, str):
        output = Completion(output or "")
    if not isinstance(output, Completion):
        raise UsageError(f"{model.name}.complete returned a {type(output).__name__}, not a str or Completion")
    return output if output.text.isascii() else replace(output, text=replace_lone_surrogates(output.text))


class RequestCompletion(Effect):
    __slots__ = ("messages", "model_adapter", "options")

    def __init__(self, model_adapter: ModelAdapter, messages: list[Message], options: dict[str, Any]) -> None:
        self.model_adapter = model_adapter
        self.messages = messages
        self.options = options

    def run_sync(self) -> Any:
        value = self.model_adapter.model.complete(self.messages, **self.options)
        return value if isinstance(value, str) or not inspect.isawaitable(value) else submit_awaitable(value).result()

    async def run_async(self) -> Any:
        if acomplete := self.model_adapter.acomplete:
            return await acomplete(self.messages, **self.options)
        value = await run_in_thread(partial(self.model_adapter.model.complete, self.messages, **self.options))
        return await value if inspect.isawaitable(value) else value


class ReadNextChunk(RequestCompletion):
    """Each run returns the next item of the model's stream, and finally `END_OF_STREAM`."""

    __slots__ = ("chunks",)

    def __init__(self, model_adapter: ModelAdapter, messages: list[Message], options: dict[str, Any]) -> None:
        super().__init__(model_adapter, messages, options)
        self.chunks: Any = None

    def _open_stream(self, method: Any) -> None:
        chunks = method(self.messages, **self.options)
        self.chunks = aiter(chunks) if hasattr(chunks, "__aiter__") else iter(chunks)

    def run_sync(self) -> Any:
        if self.chunks is None:
            self._open_stream(self.model_adapter.stream or self.model_adapter.astream)
        if hasattr(self.chunks, "__next__"):
            return next(self.chunks, END_OF_STREAM)
        return submit_awaitable(anext(self.chunks, END_OF_STREAM)).result()

    async def run_async(self) -> Any:
        if self.chunks is None:
            self._open_stream(self.model_adapter.astream or self.model_adapter.stream)
        if hasattr(self.chunks, "__anext__"):
            return await anext(self.chunks, END_OF_STREAM)
        return await run_in_thread(partial(next, self.chunks, END_OF_STREAM))


class CloseStream(Effect):
    def __init__(self, reader: ReadNextChunk) -> None:
        self.chunks = reader.chunks

    def run_sync(self) -> None:
        if hasattr(self.chunks, "aclose"):
            submit_awaitable(self.chunks.aclose()).result()
        # A generator that a cancelled task left running in a thread is closed when that thread releases it.
        elif hasattr(self.chunks, "close") and not getattr(self.chunks, "gi_running", False):
            self.chunks.close()

    async def run_async(self) -> None:
        if hasattr(self.chunks, "aclose"):
            await self.chunks.aclose()
        else:
            self.run_sync()
