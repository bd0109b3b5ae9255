"""The synchronous and asynchronous drivers of a generator that yields effects. Each effect implements both.

An exception from an effect, including a cancellation, is thrown into the generator, which may then yield cleanup
effects. Any yielded item that is not an effect is output for a stream.
"""

from __future__ import annotations

import asyncio
import sys
import time
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
EffectGenerator = Generator[Any, Any, T]


class Effect:
    __slots__ = ()

    def run_sync(self) -> Any:
        raise NotImplementedError

    async def run_async(self) -> Any:
        raise NotImplementedError


class BlockingCall(Effect):
    """A short database or disk call. A cancellation waits for it to finish."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self.function = function

    def run_sync(self) -> Any:
        return self.function()

    async def run_async(self) -> Any:
        future = asyncio.ensure_future(asyncio.to_thread(self.function))
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            await asyncio.gather(future, return_exceptions=True)
            raise


class InlineCall(Effect):
    """A call that must run in the caller's thread, even if the generator runs in another: see offloading.py.

    `sys.exc_info()` in `function` returns the exception that the generator is handling, as in a direct call.
    """

    def __init__(self, function: Callable[[], Any]) -> None:
        self.function = function
        self._handled_error = sys.exc_info()[1]

    def run_sync(self) -> Any:
        if self._handled_error is None:
            return self.function()
        traceback = self._handled_error.__traceback__
        try:
            raise self._handled_error
        except BaseException as error:
            error.__traceback__ = traceback
            return self.function()

    async def run_async(self) -> Any:
        return self.run_sync()


class Sleep(Effect):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def run_sync(self) -> None:
        time.sleep(self.seconds)

    async def run_async(self) -> None:
        await asyncio.sleep(self.seconds)


class StreamAbandoned(BaseException):
    """The consumer closed the stream before its end."""


def run_effects(generator: EffectGenerator[Any], error: BaseException | None = None) -> Any:
    """Run `generator` until its next output or its end, and return that output or its return value."""
    value = None
    while True:
        try:
            item = generator.throw(error) if error else generator.send(value)
        except StopIteration as stop:
            return stop.value
        if not isinstance(item, Effect):
            return item
        try:
            value = item.run_sync()
            error = None
        except BaseException as raised:
            error = raised


async def arun_effects(generator: EffectGenerator[Any], error: BaseException | None = None) -> Any:
    value = None
    while True:
        try:
            item = generator.throw(error) if error else generator.send(value)
        except StopIteration as stop:
            return stop.value
        if not isinstance(item, Effect):
            return item
        try:
            value = await item.run_async()
            error = None
        except BaseException as raised:
            error = raised


def iter_outputs(generator: EffectGenerator[Any]) -> Generator[Any]:
    """Lazily yield each output of `generator`, and finally its return value."""
    try:
        while (item := run_effects(generator)) is not None:
            yield item
    finally:
        with suppress(StreamAbandoned):
            run_effects(generator, StreamAbandoned())


async def aiter_outputs(generator: EffectGenerator[Any]) -> AsyncGenerator[Any]:
    try:
        while (item := await arun_effects(generator)) is not None:
            yield item
    finally:
        with suppress(StreamAbandoned):
            await arun_effects(generator, StreamAbandoned())
