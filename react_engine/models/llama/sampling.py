"""Top-k sampling with a temperature and an optional grammar, and no repeat penalty.

Applying a grammar to the whole vocabulary can cost as much as a forward pass. So it is applied to the top-k tokens
first, and to the rest only if it rejects all of those.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...errors import ModelError
from .library import TokenDataArray, load_library

TOP_K = 40
_CANDIDATE_DTYPE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])  # llama_token_data


class Sampler:
    def __init__(self, vocabulary: Any, temperature: float, grammar: str | None) -> None:
        self._library = load_library()
        self._temperature = temperature
        self._random = np.random.default_rng()
        self._grammar = None
        if grammar is not None:
            self._grammar = self._library.llama_sampler_init_grammar(
                vocabulary, grammar.encode(errors="replace"), b"root"
            )
            if not self._grammar:
                raise ModelError("llama.cpp cannot parse the grammar; see the react_engine.models log at level DEBUG")

    def sample_token(self, logits: Any) -> int:
        tokens = np.argpartition(logits, -TOP_K)[-TOP_K:]
        if self._grammar:
            tokens = _filter_allowed_tokens(self._grammar, tokens)
            if not len(tokens):
                tokens = _filter_allowed_tokens(self._grammar, np.arange(len(logits)))
                tokens = tokens[np.argsort(logits[tokens])[-TOP_K:]]
            if not len(tokens):
                raise ModelError("the model has no token that the grammar allows")
        # The largest logit under Gumbel noise is a draw from the softmax.
        return int(tokens[np.argmax(logits[tokens] + self._temperature * self._random.gumbel(size=len(tokens)))])

    def accept_token(self, token: int) -> None:
        if self._grammar:
            self._library.llama_sampler_accept(self._grammar, token)

    def get_forced_tokens(self, byte_tokens: Any, eos_token: int) -> list[int]:
        """Return the `byte_tokens` that the grammar forces next, and `eos_token` if it ends there. None is accepted."""
        if not self._grammar or len(allowed_tokens := _filter_allowed_tokens(self._grammar, byte_tokens)) != 1:
            return []
        lookahead = self._library.llama_sampler_clone(self._grammar)
        forced_tokens = []
        while len(allowed_tokens) == 1:
            forced_tokens.append(int(allowed_tokens[0]))
            if forced_tokens[-1] == eos_token:
                break
            self._library.llama_sampler_accept(lookahead, forced_tokens[-1])
            allowed_tokens = _filter_allowed_tokens(lookahead, byte_tokens)
        self._library.llama_sampler_free(lookahead)
        return forced_tokens

    def close(self) -> None:
        if self._grammar:
            self._library.llama_sampler_free(self._grammar)


def _filter_allowed_tokens(grammar: Any, tokens: Any) -> Any:
    candidates: Any = np.zeros(len(tokens), _CANDIDATE_DTYPE)
    candidates["id"] = tokens
    load_library().llama_sampler_apply(grammar, TokenDataArray(candidates.ctypes.data, len(tokens), -1, False))
    return tokens[np.isfinite(candidates["logit"])]
