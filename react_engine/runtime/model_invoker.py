"""One model step: build the request, retry after an overflow or a broken stream, and record the completion."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..core.completion import Completion
from ..core.settings import Settings
from ..core.state_machine import StateMachine
from ..errors import BrokenStreamError, ContextOverflowError, EngineError, ModelError
from ..models.embedding import DEFAULT_EMBEDDING_MODEL, TextEncoder, resolve_encoder
from .effects import EffectGenerator
from .model_adapter import (
    END_OF_STREAM,
    CloseStream,
    ModelAdapter,
    ReadNextChunk,
    RequestCompletion,
    convert_to_completion,
)
from .output_stream import OutputStream

MAX_STREAM_RETRIES = 2  # for each step
MAX_OUTPUT_LENGTH = 1_000_000  # characters; a stream that ignores `max_tokens` is truncated here


def invoke_model(
    machine: StateMachine,
    model: ModelAdapter,
    clock: Callable[[], float],
    deadline: float,
    stream: OutputStream | None = None,
) -> EffectGenerator[None]:
    """`clock` gives the events' timestamps, and `deadline` is a `time.monotonic` value."""
    if machine.supports_planner and (encoder := get_planner_encoder(machine.spec.settings, model)):
        from .planner_invoker import invoke_planner

        yield from invoke_planner(machine, model, encoder, clock, deadline)
        return
    options = _build_options(machine, model)
    retry_count = 0
    has_learned_window = False
    while True:
        start_time = time.monotonic()
        if start_time >= deadline:
            raise ModelError(f"the turn's deadline of {machine.spec.settings.deadline:g} s has passed")
        options["timeout"] = deadline - start_time
        if context_window := model.get_context_window():
            machine.set_context_window(clock(), context_window)
        messages = machine.build_messages(clock())
        try:
            if stream and (model.stream or model.astream):
                output = yield from _read_stream(machine, ReadNextChunk(model, messages, options), stream, clock())
            else:
                output = yield RequestCompletion(model, messages, options)
            break
        except Exception as error:
            if stream:
                yield from stream.retract_text()
            if not isinstance(error, EngineError):
                raise ModelError(f"{model.name} raised {type(error).__name__}") from error
            if isinstance(error, BrokenStreamError) and retry_count < MAX_STREAM_RETRIES:
                retry_count += 1
            elif not isinstance(error, ContextOverflowError):
                raise
            elif model.get_context_window() != context_window and not has_learned_window:
                has_learned_window = True  # the next request is built for the new window
            elif not machine.recover_from_overflow(clock(), context_window is not None):
                raise
    completion = convert_to_completion(output, model)
    if machine.parser.markup.starts_in_reasoning(completion.text):
        model.has_untagged_reasoning = True
    machine.record_completion(clock(), completion, time.monotonic() - start_time, model.name)


def get_planner_encoder(settings: Settings, model: ModelAdapter) -> TextEncoder | None:
    """Return the encoder to plan with, or None if the model is to write whole steps itself."""
    is_small = model.is_small if settings.small_model is None else settings.small_model
    return resolve_encoder(settings.embedding_model, DEFAULT_EMBEDDING_MODEL) if is_small else None


def _build_options(machine: StateMachine, model: ModelAdapter) -> dict[str, Any]:
    settings = machine.spec.settings
    options: dict[str, Any] = {
        "temperature": 0 if machine.turn.correction_count else settings.temperature,
        "max_tokens": settings.max_tokens,
    }
    # A server that cannot tell where the reasoning ends would match a stop sequence inside it.
    stop_sequences = machine.spec.protocol.config["stop"]
    if stop_sequences and not model.has_untagged_reasoning:
        options["stop"] = list(stop_sequences)
    if model.supports_constraints and settings.constrain:
        options["constraint"] = machine.build_constraint()
    return options


def _read_stream(
    machine: StateMachine, reader: ReadNextChunk, stream: OutputStream, now: float
) -> EffectGenerator[Completion]:
    parser = machine.create_stream_parser(now, reader.model_adapter.has_untagged_reasoning)
    completion = Completion("")
    output_length = 0
    try:
        while not parser.is_complete:
            chunk = yield reader
            if chunk is END_OF_STREAM:
                break
            if isinstance(chunk, Completion):
                completion = chunk
                chunk = completion.text
            if not chunk:  # a delta's content is often None
                continue
            if text := parser.feed_chunk(chunk):
                yield from stream.emit_text(text)
            output_length += len(chunk)
            if output_length > MAX_OUTPUT_LENGTH:
                completion = Completion("", "length")
                break
    except GeneratorExit:
        raise
    except BaseException:
        yield CloseStream(reader)
        raise
    yield CloseStream(reader)
    return replace(completion, text=parser.text)
