"""Runs a model on one thread, which evaluates the next tokens of all concurrent requests in one batch.

Requests start in order, once the KV cache has room for their prompt and `max_tokens`. While there is no request, the
thread evaluates the registered prefixes that are not on disk yet.
"""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from ...core.completion import Completion, Message
from ...errors import ModelError
from ...support.environment import get_cache_directory
from .context import BATCH_SIZE, MAX_SEQUENCES, Context
from .generation import Generation
from .prompt_cache import MIN_SNAPSHOT_TOKENS, PromptCache
from .state_files import StateFiles

logger = logging.getLogger(__name__)

IDLE_BATCH_SIZE = 32  # a new request waits for at most this many prefix tokens


@dataclass(eq=False)
class Request:
    """`output` receives text chunks, and then a `Completion` or an exception."""

    generation: Generation
    output: SimpleQueue[str | Completion | Exception]
    cancellation: threading.Event
    steps: Generator[list[int], Any, None] | None = None
    pending_tokens: list[int] = field(default_factory=list)

    @property
    def max_length(self) -> int:
        return len(self.generation.prompt) + self.generation.max_tokens


class Scheduler:
    def __init__(self, path: Path, threads: int, window: int) -> None:
        self._context = context = Context(path, threads, window)
        self._cache = PromptCache(context, StateFiles(get_cache_directory() / "prompts", context.fingerprint))
        self._waiting: deque[Request] = deque()
        self._active: dict[int, Request] = {}  # by sequence id
        self._new_prefixes: deque[tuple[int, ...]] = deque()
        self._condition = threading.Condition()
        self._is_closed = False
        self._thread = threading.Thread(target=self._run_loop, name="react-engine-model", daemon=True)
        self._thread.start()

    def submit_request(
        self, messages: list[Message], options: Mapping[str, Any], cancellation: threading.Event | None = None
    ) -> Request:
        """Once `cancellation` is set, the request fails before the next batch."""
        output: SimpleQueue[str | Completion | Exception] = SimpleQueue()
        with self._condition:
            tokenizer = self._get_open_context().tokenizer
            prompt = tokenizer.tokenize_messages(messages)
            generation = Generation(tokenizer, prompt, self._context.window, options, output.put)
            request = Request(generation, output, cancellation or threading.Event())
            self._waiting.append(request)
            self._condition.notify()
        return request

    def register_prefixes(self, prefixes: Iterable[list[Message]]) -> None:
        with self._condition:
            for tokens in map(self._get_open_context().tokenizer.tokenize_prefix, prefixes):
                if MIN_SNAPSHOT_TOKENS <= len(tokens) < self._context.window:
                    self._new_prefixes.append(tuple(tokens))
            self._condition.notify()

    def close(self) -> None:
        """Wait for the current batch, and free the model."""
        with self._condition:
            self._is_closed = True
            self._condition.notify()
        if self._thread is not threading.current_thread():  # garbage collection may run on any thread
            self._thread.join()

    def _get_open_context(self) -> Context:
        if self._is_closed:
            raise ModelError("the model has been closed")
        return self._context

    def _run_loop(self) -> None:
        while self._wait_for_work():
            try:
                self._remove_cancelled_requests()
                self._start_requests()
                if self._active:
                    self._evaluate_requests()
                elif self._cache.unsaved_prefixes:
                    self._evaluate_prefix(self._cache.unsaved_prefixes[0])
            except Exception as error:
                logger.debug("the batch failed", exc_info=True)
                self._cache.unsaved_prefixes.clear()
                self._fail_requests(error)
        self._fail_requests(ModelError("the model has been closed"))
        self._context.close()

    def _wait_for_work(self) -> bool:
        """Return False once the scheduler is closed."""
        with self._condition:
            while True:
                while self._new_prefixes:
                    self._cache.register_prefix(self._new_prefixes.popleft())
                if self._is_closed or self._waiting or self._active or self._cache.unsaved_prefixes:
                    return not self._is_closed
                self._condition.wait()

    def _remove_cancelled_requests(self) -> None:
        """The error unblocks a thread that is still reading the output."""
        for sequence_id, request in list(self._active.items()):
            if request.cancellation.is_set():
                self._finish_request(sequence_id)
                request.output.put(ModelError("the request was cancelled"))
        with self._condition:
            for request in list(self._waiting):
                if request.cancellation.is_set():
                    self._waiting.remove(request)
                    request.output.put(ModelError("the request was cancelled"))

    def _start_requests(self) -> None:
        while self._waiting:
            request = self._waiting[0]
            if not self._can_start(request):
                return
            # The last token of the prompt is always evaluated, for its logits.
            sequence_id = self._cache.acquire_sequence(request.generation.prompt[:-1], self._active)
            self._active[sequence_id] = self._waiting.popleft()
            request.steps = request.generation.generate_tokens(len(self._context.sequences[sequence_id]))
            self._advance_request(sequence_id, None)

    def _can_start(self, request: Request) -> bool:
        """A request waits while another prompt is being evaluated: that fills the batch, and may be a shared prefix."""
        active = self._active
        return (
            len(active) < MAX_SEQUENCES
            and request.max_length + sum(other.max_length for other in active.values()) <= self._context.window
            and all(len(self._context.sequences[index]) >= len(active[index].generation.prompt) for index in active)
        )

    def _evaluate_requests(self) -> None:
        batch = {}
        available_count = BATCH_SIZE
        for sequence_id, request in self._active.items():
            token_count = available_count
            start = len(self._context.sequences[sequence_id])
            if (prefix_end := self._cache.find_unsaved_prefix_end(request.generation.prompt, start)) is not None:
                token_count = min(token_count, prefix_end - start)
            if tokens := request.pending_tokens[:token_count]:
                batch[sequence_id] = tokens
                available_count -= len(tokens)
        for sequence_id, logits in self._context.evaluate_tokens(batch).items():
            self._cache.save_prefix(sequence_id)
            request = self._active[sequence_id]
            del request.pending_tokens[: len(batch[sequence_id])]
            if not request.pending_tokens:
                self._advance_request(sequence_id, logits)

    def _advance_request(self, sequence_id: int, logits: Any) -> None:
        request = self._active[sequence_id]
        assert request.steps
        try:
            request.pending_tokens = request.steps.send(logits)
        except StopIteration:
            self._finish_request(sequence_id)
        except Exception as error:
            request.output.put(error)
            self._finish_request(sequence_id)

    def _finish_request(self, sequence_id: int) -> None:
        if steps := self._active.pop(sequence_id).steps:
            steps.close()

    def _fail_requests(self, error: Exception) -> None:
        for sequence_id, request in list(self._active.items()):
            request.output.put(error)
            self._finish_request(sequence_id)
        while self._waiting:
            self._waiting.popleft().output.put(error)

    def _evaluate_prefix(self, prefix: tuple[int, ...]) -> None:
        """Evaluate and save `prefix`, unless other work arrives first. The evaluated part stays cached."""
        sequence_id = self._cache.acquire_sequence(prefix, ())
        for start in range(len(self._context.sequences[sequence_id]), len(prefix), IDLE_BATCH_SIZE):
            if self._waiting or self._is_closed:
                return
            self._context.evaluate_tokens({sequence_id: list(prefix[start : start + IDLE_BATCH_SIZE])})
        self._cache.save_prefix(sequence_id)
