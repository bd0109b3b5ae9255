"""Moves a turn's computation to worker threads, so that a large input does not block the event loop of a server."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..core.events import Event
from .effects import BlockingCall, Effect, EffectGenerator
from .model_adapter import ReadNextChunk

T = TypeVar("T")

# Up to these sizes, checking one chunk of a stream costs less than the switch to a thread.
MAX_INLINE_EVENT_COUNT = 200
MAX_INLINE_TEXT_LENGTH = 10_000  # characters, of all events


class _Resumption:
    """One `send` or `throw`. The outcome is an attribute, so that it outlasts a cancellation of the waiting task."""

    def __init__(self, generator: EffectGenerator[Any], value: Any, error: BaseException | None) -> None:
        self._generator = generator
        self._value = value
        self._error = error
        self.item: Any = None
        self.exit_error: BaseException | None = None  # StopIteration, if the generator returned

    def resume_generator(self) -> None:
        try:
            self.item = self._generator.throw(self._error) if self._error else self._generator.send(self._value)
        except BaseException as error:
            self.exit_error = error


def offload_computation(generator: EffectGenerator[T], get_events: Callable[[], Sequence[Event]]) -> EffectGenerator[T]:
    """Yield the items of `generator`, and run its code between them as `BlockingCall` effects."""
    value = None
    error: BaseException | None = None
    is_inline = False
    try:
        while True:
            resumption = _Resumption(generator, value, error)
            error = None
            if is_inline:
                resumption.resume_generator()
            else:
                _, error = yield from _capture_outcome(BlockingCall(resumption.resume_generator))
            if isinstance(resumption.exit_error, StopIteration) and error is None:
                result: T = resumption.exit_error.value
                return result
            if resumption.exit_error:
                raise error or resumption.exit_error
            item = resumption.item
            if error is None or isinstance(item, BlockingCall):  # a cancellation must not skip a commit
                value, item_error = yield from _capture_outcome(item)
                error = error or item_error
            is_stream_item = isinstance(item, ReadNextChunk) or not isinstance(item, Effect)
            is_inline = is_stream_item and _is_small_log(get_events())
    finally:
        generator.close()


def _capture_outcome(item: Any) -> EffectGenerator[tuple[Any, BaseException | None]]:
    """Yield `item`, and return the value that is sent and the exception that is thrown in response."""
    try:
        return (yield item), None
    except GeneratorExit:
        raise
    except BaseException as error:
        return None, error


def _is_small_log(events: Sequence[Event]) -> bool:
    if len(events) > MAX_INLINE_EVENT_COUNT:
        return False
    return sum(len(getattr(event, "text", "")) for event in events) <= MAX_INLINE_TEXT_LENGTH
