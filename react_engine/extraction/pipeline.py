"""Runs each chunk of a text through the agent loop and merges the results.

The pipeline is an effect generator, so the sync and async drivers share it.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import getitem
from typing import Any

from ..core import events
from ..core.prompt_builder.compaction import estimate_tokens
from ..core.values import to_json
from ..errors import ContextOverflowError
from ..runtime.agent_loop import AgentLoop
from ..runtime.effects import EffectGenerator
from ..runtime.model_adapter import ModelAdapter
from ..runtime.persistence import DialoguePersistence, Observer
from .chunking import split_into_chunks
from .merge import MAX_NAME_LENGTH, ChunkResult, Conflict, get_comparison_key, merge_chunk_results, select_candidates
from .output_schema import JsonObject, format_field_path
from .prompt_builder import ExtractionTask
from .result import Extraction, ExtractionLog
from .turn_policy import MIN_CHUNK_TOKENS, ExtractionPolicy, create_extraction_machine


class ExtractionPipeline:
    def __init__(self, task: ExtractionTask, model: ModelAdapter, observers: Sequence[Observer] = ()) -> None:
        self._task = task
        self._model = model
        self._observers = observers
        self._id = os.urandom(8).hex()
        self._chunk_token_limit = max(task.text_token_limit, MIN_CHUNK_TOKENS)
        self._result: Extraction[Any] = Extraction()

    def process_text(self, text: str) -> EffectGenerator[Extraction[Any]]:
        task = self._task
        result = self._result
        is_too_long = estimate_tokens(text) > self._chunk_token_limit
        pending_chunks = deque(split_into_chunks(text, self._chunk_token_limit) if is_too_long else [text])
        chunk_results: list[ChunkResult] = []
        partial_task = None
        while pending_chunks:
            chunk = pending_chunks.popleft()
            if not chunk.strip():
                continue
            if chunk is not text:
                partial_task = partial_task or task.to_partial()
            policy = yield from self._extract_chunk(partial_task or task, chunk)
            if policy is None:
                # The remaining chunks have the same size and would also overflow, so split them again too.
                self._chunk_token_limit = max(estimate_tokens(chunk) * 3 // 5, MIN_CHUNK_TOKENS)
                pending_chunks = deque(split_into_chunks("".join([chunk, *pending_chunks]), self._chunk_token_limit))
            elif policy.data is None:
                return replace(result, errors=policy.errors, raw=policy.raw_output)
            elif partial_task is None:
                return replace(result, value=task.output_schema.build_instance(policy.data), raw=policy.raw_output)
            else:
                chunk_results.append(ChunkResult(policy.data, chunk))
        data = yield from self._merge_chunk_results(chunk_results)
        result.raw = to_json(data)
        result.errors = task.output_schema.find_errors(data, None, task.protocol)
        return result if result.errors else replace(result, value=task.output_schema.build_instance(data))

    def _extract_chunk(self, task: ExtractionTask, text: str) -> EffectGenerator[ExtractionPolicy | None]:
        """Return None if `text` or its result was too long for the model, and `text` can be split."""
        log_id = f"{self._id}-{len(self._result.logs) + 1}"
        header = events.Header(log_id, task.name, os.urandom(16).hex(), facts=task.facts)
        machine, policy = create_extraction_machine(task, header)
        self._result.logs.append(ExtractionLog(header, machine.events))
        loop = AgentLoop(DialoguePersistence(machine, None, self._observers), {})
        try:
            reply = yield from loop.run_command(
                task.agent, self._model, lambda _, now: machine.receive_message(events.Received(now, text))
            )
        except ContextOverflowError:
            if policy.can_split:
                return None
            raise
        return None if reply and reply.reason == "cut_off" and policy.can_split else policy

    def _merge_chunk_results(self, chunk_results: list[ChunkResult]) -> EffectGenerator[JsonObject]:
        data, conflicts = merge_chunk_results(chunk_results)
        for path, candidates in conflicts.items():
            remaining = select_candidates(candidates)
            while len(remaining) > 1:
                groups = list(self._group_candidates(remaining))
                remaining = []
                for group in groups:
                    remaining.append((yield from self._resolve_conflict(path, group)) if len(group) > 1 else group[0])
            reduce(getitem, path[:-1], data)[path[-1]] = remaining[0].value
            self._result.conflicts.append(
                Conflict(format_field_path(path), [candidate.value for candidate in candidates], remaining[0].value)
            )
        return self._task.output_schema.fill_required_fields(data)

    def _group_candidates(self, chunk_results: list[ChunkResult]) -> Iterator[list[ChunkResult]]:
        """Yield groups that fit one request. Only the last may have one member, so each round reduces the count."""
        group: list[ChunkResult] = []
        group_tokens = 0
        for candidate in chunk_results:
            candidate_tokens = estimate_tokens(self._render_candidate(candidate))
            group_tokens += candidate_tokens
            if group_tokens > self._chunk_token_limit and len(group) > 1:
                yield group
                group = []
                group_tokens = candidate_tokens
            group.append(candidate)
        yield group

    def _render_candidate(self, candidate: ChunkResult) -> str:
        passage = candidate.excerpt
        key = "quoted" if passage else "bare"
        return self._task.protocol.render_template("merge", key, value=to_json(candidate.value), passage=passage)

    def _resolve_conflict(self, path: tuple[str, ...], group: list[ChunkResult]) -> EffectGenerator[ChunkResult]:
        """Have the model choose a value, or combine the values if they are prose. The fallback is the first value."""
        is_prose = any(
            isinstance(candidate.value, str)
            and estimate_tokens(candidate.value) > estimate_tokens(" " * MAX_NAME_LENGTH)
            for candidate in group
        )
        lines = "\n".join(map(self._render_candidate, group))
        text = self._task.protocol.render_template(
            "merge", "join" if is_prose else "choose", field=format_field_path(path), values=lines
        )
        policy = yield from self._extract_chunk(self._task.to_partial(path), text)
        with suppress(KeyError, TypeError):
            value = reduce(getitem, path, policy and policy.data)  # type: ignore[arg-type]
            for candidate in group:
                if get_comparison_key(candidate.value) == get_comparison_key(value):
                    return candidate
            if is_prose and value:
                return ChunkResult(value, "")
        return group[0]
