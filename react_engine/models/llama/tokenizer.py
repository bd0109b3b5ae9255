"""A GGUF model's vocabulary and chat template. A control token's text inside a message is tokenized as plain text."""

from __future__ import annotations

import ctypes
import json
import re
from datetime import datetime
from typing import Any, NoReturn

import numpy as np
from jinja2 import TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ...core.completion import Message
from ...errors import ModelError
from ..openai.compatibility import merge_system_message
from .library import load_library

_TOKEN_BOUNDARY = "\ufdd0"  # a noncharacter; the prompt is tokenized in parts that end at it
_PREFIX_END = "\ufdd1"
_MAX_TOKEN_BYTES = 1024


class Tokenizer:
    def __init__(self, vocabulary: int, chat_template: str) -> None:
        self._library = library = load_library()
        self.vocabulary = vocabulary
        self.size: int = library.llama_vocab_n_tokens(vocabulary)
        self.eos_token: int = library.llama_vocab_eos(vocabulary)
        self._bos_token: int = library.llama_vocab_bos(vocabulary)
        self._template = _create_template_environment().from_string(
            chat_template,
            {"bos_token": self._get_token_text(self._bos_token), "eos_token": self._get_token_text(self.eos_token)},
        )
        control_tokens = (token for token in range(self.size) if library.llama_vocab_is_control(vocabulary, token))
        control_patterns = [re.escape(text) for text in map(self._get_token_text, control_tokens) if len(text) > 1]
        self._control_token_pattern = re.compile(f"(?={'|'.join(control_patterns) or '(?!)'}).", re.S)
        byte_tokens = {data: token for token in range(self.size) if len(data := self.get_token_bytes(token)) == 1}
        self.single_byte_tokens = np.array([*byte_tokens.values(), self.eos_token])

    def is_end_token(self, token: int) -> bool:
        return bool(self._library.llama_vocab_is_eog(self.vocabulary, token))

    def get_token_bytes(self, token: int, special: bool = False) -> bytes:
        buffer = ctypes.create_string_buffer(_MAX_TOKEN_BYTES)
        size = self._library.llama_token_to_piece(self.vocabulary, token, buffer, len(buffer), 0, special)
        return buffer.raw[: max(size, 0)]

    def tokenize_bytes(self, data: bytes, special: bool = False) -> list[int]:
        capacity = len(data) + 1
        while True:
            tokens = (ctypes.c_int32 * capacity)()
            count = self._library.llama_tokenize(self.vocabulary, data, len(data), tokens, capacity, False, special)
            if count >= 0:
                return tokens[:count]
            capacity = -count

    def tokenize_messages(self, messages: list[Message]) -> list[int]:
        return self._tokenize_prompt(self._render_messages(messages))

    def tokenize_prefix(self, messages: list[Message]) -> list[int]:
        """Return the tokens that start every request that extends `messages`, or the text of a final user message."""
        if not messages or messages[-1]["role"] != "user":
            messages = [*messages, {"role": "user", "content": ""}]
        marked_messages = [*messages[:-1], {**messages[-1], "content": messages[-1]["content"] + _PREFIX_END}]
        text = self._render_messages(marked_messages).partition(_PREFIX_END)[0]
        return self._tokenize_prompt(text.rstrip())[:-1]  # the last token may merge with the text after it

    def _tokenize_prompt(self, text: str) -> list[int]:
        parts = text.split(_TOKEN_BOUNDARY)
        tokens = [token for part in parts for token in self.tokenize_bytes(part.encode(errors="replace"), special=True)]
        if self._library.llama_vocab_get_add_bos(self.vocabulary) and tokens[:1] != [self._bos_token]:
            tokens.insert(0, self._bos_token)
        return tokens

    def _render_messages(self, messages: list[Message]) -> str:
        escaped_messages = [
            {**message, "content": self._control_token_pattern.sub(rf"\g<0>{_TOKEN_BOUNDARY}", message["content"])}
            for message in messages
        ]
        try:
            # A grammar applies from the first token, so it rules out a think block.
            return self._template.render(messages=escaped_messages, add_generation_prompt=True, enable_thinking=False)
        except TemplateError as error:
            if (merged_messages := merge_system_message(messages)) is not messages:
                return self._render_messages(merged_messages)
            raise ModelError(f"the model's chat template rejects the request: {error}") from None

    def _get_token_text(self, token: int) -> str:
        return self.get_token_bytes(token, special=True).decode(errors="replace") if token >= 0 else ""


class _GenerationTag(Extension):
    """`{% generation %}` marks the assistant's text for training. Its body is rendered unchanged."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _raise_template_error(message: str) -> NoReturn:
    raise TemplateError(message)


def _format_json(value: Any, **options: Any) -> str:
    return json.dumps(value, **{"ensure_ascii": False, **options})


def _create_template_environment() -> ImmutableSandboxedEnvironment:
    """Return an environment with the options and functions that `transformers` gives a chat template."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationTag, loopcontrols]
    )
    environment.filters["tojson"] = _format_json
    environment.globals["raise_exception"] = _raise_template_error
    environment.globals["strftime_now"] = lambda pattern: datetime.now().strftime(pattern)
    return environment
