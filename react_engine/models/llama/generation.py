"""One completion, as a generator that yields the tokens to evaluate and receives the logits after the last of them.

Text that the grammar forces is not sampled. It is evaluated in one batch, which is several times faster.
"""

from __future__ import annotations

import codecs
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from typing import Any

from ...core.completion import Completion, Usage
from ...errors import ContextOverflowError
from .sampling import Sampler
from .tokenizer import Tokenizer


class Generation:
    """`emit` receives the text chunks, and then a `Completion` with empty text."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        prompt: list[int],
        window: int,
        options: Mapping[str, Any],
        emit: Callable[[str | Completion], object],
    ) -> None:
        available_tokens = window - len(prompt)
        if available_tokens < 1:
            raise ContextOverflowError(f"the request has {len(prompt)} tokens, and window is {window}")
        self._tokenizer = tokenizer
        self._window = window
        self._options = options
        self._emit = emit
        self.prompt = prompt
        self.max_tokens: int = min(available_tokens, options.get("max_tokens") or available_tokens)

    def generate_tokens(self, cached_count: int) -> Generator[list[int], Any, None]:
        """The first `cached_count` tokens of the prompt are already evaluated."""
        options = self._options
        constraint = options.get("constraint")
        grammar = constraint.grammar() if constraint and constraint.grammar else None
        stop = options.get("stop") or ()
        stop_filter = StopSequenceFilter([stop] if isinstance(stop, str) else stop)
        pending_tokens = self.prompt[cached_count:]
        next_tokens: list[int] = []
        token_count = 0
        is_finished = False
        with closing(Sampler(self._tokenizer.vocabulary, options.get("temperature") or 0.0, grammar)) as sampler:
            while not is_finished and token_count < self.max_tokens:
                next_tokens = next_tokens or self._get_forced_tokens(sampler)
                if not next_tokens:
                    next_tokens = [sampler.sample_token((yield pending_tokens))]
                    pending_tokens = []
                token = next_tokens.pop(0)
                token_count += 1
                if is_finished := self._tokenizer.is_end_token(token):
                    break
                self._emit(stop_filter.feed_bytes(self._tokenizer.get_token_bytes(token)))
                is_finished = stop_filter.is_stopped
                sampler.accept_token(token)
                pending_tokens.append(token)
        if not is_finished and self.max_tokens != options.get("max_tokens"):
            raise ContextOverflowError(f"the request and its completion exceed window ({self._window} tokens)")
        self._emit(stop_filter.buffered_text)
        usage = Usage(len(self.prompt), token_count, cached_count)
        self._emit(Completion("", "stop" if is_finished else "length", usage))

    def _get_forced_tokens(self, sampler: Sampler) -> list[int]:
        """Return the canonical tokenization of the text that the grammar forces next."""
        tokenizer = self._tokenizer
        if not (byte_tokens := sampler.get_forced_tokens(tokenizer.single_byte_tokens, tokenizer.eos_token)):
            return []
        text = b"".join(map(tokenizer.get_token_bytes, byte_tokens))
        # Tokenize complete characters only, after a newline, because some tokenizers prepend a space.
        decodable_text = text.decode(errors="replace").partition("\ufffd")[0].encode()
        start = len(tokenizer.tokenize_bytes(b"\n"))
        tokens = tokenizer.tokenize_bytes(b"\n" + decodable_text)[start:]
        if b"".join(map(tokenizer.get_token_bytes, tokens)) != decodable_text:
            return []
        if byte_tokens[-1] == tokenizer.eos_token and decodable_text == text:
            return [*tokens, tokenizer.eos_token]
        return tokens[:-1]  # the last may be the start of a longer token


class StopSequenceFilter:
    """Decodes token bytes up to the first stop sequence, buffering any suffix that may start one."""

    def __init__(self, stops: Sequence[str]) -> None:
        self._stop_sequences = [stop for stop in stops if stop]
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.buffered_text = ""
        self.is_stopped = False

    def feed_bytes(self, data: bytes) -> str:
        text = self.buffered_text + self._decoder.decode(data)
        if stop_indexes := [text.index(stop) for stop in self._stop_sequences if stop in text]:
            self.buffered_text = ""
            self.is_stopped = True
            return text[: min(stop_indexes)]
        partial_stop_indexes = (
            i for i in range(len(text)) if any(stop.startswith(text[i:]) for stop in self._stop_sequences)
        )
        safe_length = next(partial_stop_indexes, len(text))
        self.buffered_text = text[safe_length:]
        return text[:safe_length]
