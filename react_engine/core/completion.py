"""The interface between the engine and a model."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

Message = dict[str, str]


class Usage(NamedTuple):
    """Tokens, as the server counted them. `cached_tokens` are among the `prompt_tokens`."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True, slots=True)
class Completion:
    """One model output. The engine acts on the finish reasons `length` and `content_filter`."""

    text: str
    finish_reason: str = "stop"
    usage: Usage | None = None


class Constraint(NamedTuple):
    """The allowed outputs. Both forms are built on demand, since most servers support neither."""

    grammar: Callable[[], str] | None = None  # GBNF; preferred where both can be used
    schema: Callable[[], Mapping[str, Any]] | None = None  # JSON Schema, for `response_format`


class Model(Protocol):
    """Anything with `complete`, plain or async. Options: `temperature`, `max_tokens`, `stop`, `timeout`.

    Optional members:

    - `acomplete`: an async twin, which async turns prefer.
    - `stream`, `astream`: (async) generators of text. A last item may be a `Completion` with no text, which gives
      the finish reason and usage. The engine closes the generator once it has read enough.
    - `constrains = True`: the model also takes the option `constraint`, and applies it where it can.
    - `is_small = True`: the engine gives the model small decisions (see docs/small-models.md).
    - `context_window`: the model's context window in tokens, or None while it is unknown.
    - `name`: for the log.
    """

    def complete(self, messages: list[Message], **options: Any) -> str | Completion | Awaitable[str | Completion]: ...
