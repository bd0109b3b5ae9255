"""A loaded model and its KV cache, which several token sequences share. Only one thread may evaluate tokens.

llama.cpp zeroes the whole KV cache on allocation, which takes seconds for a full window, so it grows on demand.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import TemplateError

from ...errors import ModelError
from .library import XLLAMACPP_VERSION, load_library
from .tokenizer import Tokenizer

BATCH_SIZE = 128  # tokens between two cancellation points
MAX_SEQUENCES = 4
INITIAL_CAPACITY = 1024  # tokens


class Context:
    def __init__(self, path: Path, threads: int, window: int) -> None:
        self._library = library = load_library()
        self.window = window
        self.sequences: list[list[int]] = [[] for _ in range(MAX_SEQUENCES)]  # the evaluated tokens, by sequence id
        self._handle: int | None = None
        self._capacity = 0
        self._params = params = library.llama_context_default_params()
        params.n_batch = params.n_ubatch = BATCH_SIZE
        params.n_threads = params.n_threads_batch = threads
        params.n_seq_max = MAX_SEQUENCES
        params.kv_unified = True
        # On a CPU, flash attention slows each token by a third once the context is long. -1 is automatic.
        params.flash_attn_type = -1 if library.llama_supports_gpu_offload() else 0
        with ExitStack() as resources:
            model = library.llama_model_load_from_file(os.fsencode(path), library.llama_model_default_params())
            if not model:
                raise ModelError(
                    f"{path}: llama.cpp cannot load it; is it a complete GGUF file? "
                    "Delete a corrupt file in the cache directory to download it again"
                )
            resources.callback(library.llama_model_free, model)
            self.tokenizer = _create_tokenizer(model, path)
            self._model = model
            self._reserve_tokens(1)
            resources.callback(lambda: library.llama_free(self._handle))
            self._batch = library.llama_batch_init(BATCH_SIZE, 0, 1)
            resources.callback(library.llama_batch_free, self._batch)
            self._resources = resources.pop_all()
        status = path.stat()
        # A serialized state is valid only for the same values.
        self.fingerprint = repr(
            (path.resolve(), status.st_size, status.st_mtime_ns, XLLAMACPP_VERSION, params.flash_attn_type)
        )

    def close(self) -> None:
        self._resources.close()

    def evaluate_tokens(self, tokens_by_sequence: Mapping[int, list[int]]) -> dict[int, Any]:
        """Append at most BATCH_SIZE tokens in all. Return each sequence's logits, valid until the next call."""
        self._reserve_tokens(sum(map(len, tokens_by_sequence.values())))
        batch = self._batch
        batch.n_tokens = 0
        last_indexes = {}
        for sequence_id, tokens in tokens_by_sequence.items():
            for position, token in enumerate(tokens, len(self.sequences[sequence_id])):
                index = batch.n_tokens
                if index == BATCH_SIZE:
                    raise ValueError(f"a batch holds at most {BATCH_SIZE} tokens")
                batch.token[index] = token
                batch.pos[index] = position
                batch.n_seq_id[index] = 1
                batch.seq_id[index][0] = sequence_id
                batch.logits[index] = False
                batch.n_tokens += 1
            batch.logits[index] = True
            last_indexes[sequence_id] = index
        if status := self._library.llama_decode(self._handle, batch):
            for sequence_id in tokens_by_sequence:
                self.truncate_sequence(sequence_id, 0)
            raise ModelError(f"llama_decode failed with status {status}")
        for sequence_id, tokens in tokens_by_sequence.items():
            self.sequences[sequence_id] += tokens
        return {
            sequence_id: np.ctypeslib.as_array(
                self._library.llama_get_logits_ith(self._handle, index), (self.tokenizer.size,)
            )
            for sequence_id, index in last_indexes.items()
        }

    def truncate_sequence(self, sequence_id: int, length: int) -> None:
        """Keep the first `length` tokens, or none if the model cannot roll back (recurrent or sliding-window state)."""
        library = self._library
        if 0 < length == len(self.sequences[sequence_id]):
            return
        has_all_positions = library.llama_memory_seq_pos_min(self._memory, sequence_id) == 0
        if not (length and has_all_positions and library.llama_memory_seq_rm(self._memory, sequence_id, length, -1)):
            library.llama_memory_seq_rm(self._memory, sequence_id, -1, -1)
            length = 0
        del self.sequences[sequence_id][length:]

    def get_state_size(self, sequence_id: int) -> int:
        return int(self._library.llama_state_seq_get_size(self._handle, sequence_id))

    def serialize_sequence(self, sequence_id: int) -> Any:
        """Return the state of this sequence alone, as a byte array."""
        state: Any = np.empty(self.get_state_size(sequence_id), np.uint8)
        self._library.llama_state_seq_get_data(self._handle, state.ctypes.data, len(state), sequence_id)
        return state

    def restore_sequence(self, sequence_id: int, tokens: tuple[int, ...], state: Any) -> None:
        """Replace the sequence. It is left empty if llama.cpp rejects `state`."""
        self.truncate_sequence(sequence_id, 0)
        self._reserve_tokens(len(tokens))
        if self._library.llama_state_seq_set_data(self._handle, state.ctypes.data, len(state), sequence_id):
            self.sequences[sequence_id] = list(tokens)
        else:
            self.truncate_sequence(sequence_id, 0)

    def _reserve_tokens(self, token_count: int) -> None:
        """Make room for `token_count` more tokens, by moving the sequences to a larger KV cache."""
        library = self._library
        required_count = token_count + sum(map(len, self.sequences))
        if required_count <= self._capacity:
            return
        capacity = max(required_count, min(self.window, max(INITIAL_CAPACITY, 2 * self._capacity)))
        self._params.n_ctx = max(capacity, BATCH_SIZE)
        if not (handle := library.llama_init_from_model(self._model, self._params)):
            raise ModelError(f"llama.cpp cannot allocate a KV cache of {capacity} tokens; reduce window")
        for sequence_id in (index for index, tokens in enumerate(self.sequences) if tokens):
            state = self.serialize_sequence(sequence_id)
            if not library.llama_state_seq_set_data(handle, state.ctypes.data, len(state), sequence_id):
                library.llama_free(handle)
                raise ModelError(f"llama.cpp cannot move a sequence to a KV cache of {capacity} tokens")
        library.llama_free(self._handle)
        self._handle = handle
        self._memory = library.llama_get_memory(handle)
        self._capacity = capacity


def _create_tokenizer(model: int, path: Path) -> Tokenizer:
    library = load_library()
    if not (template := library.llama_model_chat_template(model, None)):
        raise ModelError(f"{path}: the model has no chat template; use its instruction-tuned version")
    try:
        return Tokenizer(library.llama_model_get_vocab(model), template.decode(errors="replace"))
    except TemplateError as error:
        raise ModelError(f"{path}: the model's chat template is invalid: {error}") from None
