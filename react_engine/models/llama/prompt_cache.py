"""Starts each request from the evaluated tokens that share the longest prefix with its prompt.

Attention costs time for every token in the KV cache, so an idle sequence is moved to a snapshot in memory when the next
request starts. Only a registered prefix is written to disk, when a sequence holds exactly its tokens.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Collection, Sequence
from typing import Any

from .context import MAX_SEQUENCES, Context
from .state_files import StateFiles

MAX_SNAPSHOT_BYTES = 1024**3  # in total
MIN_SNAPSHOT_TOKENS = 16  # fewer tokens are evaluated again, instead of copying their whole sequence


class PromptCache:
    def __init__(self, context: Context, files: StateFiles) -> None:
        self._context = context
        self._files = files
        self._snapshots: OrderedDict[tuple[int, ...], Any] = OrderedDict()  # least recently used first
        self._saved_prefixes: set[tuple[int, ...]] = set()
        self.unsaved_prefixes: list[tuple[int, ...]] = []

    def register_prefix(self, tokens: tuple[int, ...]) -> None:
        if self._files.has_state(tokens):
            self._saved_prefixes.add(tokens)
        elif tokens not in self.unsaved_prefixes:
            self.unsaved_prefixes.append(tokens)

    def find_unsaved_prefix_end(self, prompt: Sequence[int], start: int) -> int | None:
        """Return where evaluation from `start` must pause, so that a prefix of `prompt` can be saved."""
        ends = (len(prefix) for prefix in self.unsaved_prefixes if tuple(prompt[: len(prefix)]) == prefix)
        return min((end for end in ends if end > start), default=None)

    def save_prefix(self, sequence_id: int) -> None:
        """Write the sequence to disk if it is a registered prefix."""
        if self.unsaved_prefixes and (tokens := tuple(self._context.sequences[sequence_id])) in self.unsaved_prefixes:
            self._files.write_state(tokens, self._context.serialize_sequence(sequence_id))
            self.unsaved_prefixes.remove(tokens)
            self._saved_prefixes.add(tokens)

    def acquire_sequence(self, prompt: Sequence[int], active_ids: Collection[int]) -> int:
        """Return the id of a sequence outside `active_ids`, which now holds the longest cached prefix of `prompt`."""
        context = self._context

        def count_matches(tokens: Sequence[int]) -> int:
            return count_common_tokens(tokens, prompt)

        idle_ids = [index for index in range(MAX_SEQUENCES) if index not in active_ids]
        sequence_id = max(idle_ids, key=lambda index: count_matches(context.sequences[index]))
        match_count = count_matches(context.sequences[sequence_id])
        tokens, state = self._find_state(prompt, match_count, active_ids)
        for index in idle_ids:
            kept_count = match_count if index == sequence_id and state is None else 0
            if len(context.sequences[index]) - kept_count >= MIN_SNAPSHOT_TOKENS:
                self._store_snapshot(index)
            context.truncate_sequence(index, kept_count)
        if state is not None:
            context.restore_sequence(sequence_id, tokens, state)
            context.truncate_sequence(sequence_id, count_matches(context.sequences[sequence_id]))
        return sequence_id

    def _find_state(
        self, prompt: Sequence[int], match_count: int, active_ids: Collection[int]
    ) -> tuple[tuple[int, ...], Any]:
        """Return the tokens and state that best match `prompt`. The state is None if `match_count` is as good."""
        context = self._context
        active_sequences = {tuple(context.sequences[index]): index for index in active_ids}
        # A state is restored whole before it is truncated, so all of it must fit in the KV cache.
        candidates = [
            tokens
            for tokens in (*self._snapshots, *active_sequences, *self._saved_prefixes)
            if len(tokens) + sum(map(len, active_sequences)) <= context.window
        ]
        match_counts = {tokens: count_common_tokens(tokens, prompt) for tokens in candidates}
        for tokens in sorted(match_counts, key=lambda tokens: (-match_counts[tokens], len(tokens))):
            if match_counts[tokens] < match_count + MIN_SNAPSHOT_TOKENS:
                break
            if tokens in self._snapshots:
                self._snapshots.move_to_end(tokens)
                return tokens, self._snapshots[tokens]
            if tokens in active_sequences:
                return tokens, context.serialize_sequence(active_sequences[tokens])
            if (state := self._files.read_state(tokens)) is not None:
                return tokens, state
            self._saved_prefixes.remove(tokens)
            self.register_prefix(tokens)
        return (), None

    def _store_snapshot(self, sequence_id: int) -> None:
        tokens = tuple(self._context.sequences[sequence_id])
        available_bytes = MAX_SNAPSHOT_BYTES - self._context.get_state_size(sequence_id)
        if available_bytes < 0:
            return
        for other in list(self._snapshots):
            if len(other) - count_common_tokens(other, tokens) < MIN_SNAPSHOT_TOKENS:
                del self._snapshots[other]  # the new snapshot supersedes it
        while sum(map(len, self._snapshots.values())) > available_bytes:
            self._snapshots.popitem(last=False)
        self._snapshots[tokens] = self._context.serialize_sequence(sequence_id)


def count_common_tokens(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (index for index, (left, right) in enumerate(zip(first, second, strict=False)) if left != right)
    return next(differences, min(len(first), len(second)))
