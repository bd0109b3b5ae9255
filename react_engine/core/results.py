"""A handler's input and output types."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from .citations import Retrieval
from .preconditions import PreconditionCheck
from .serialization import to_json_data
from .template_keys import NoticeKey


class TextEnum(str, Enum):
    """`enum.StrEnum`, which Python 3.10 lacks."""

    def __str__(self) -> str:
        return str(self.value)


class Outcome(TextEnum):
    SUCCESS = "success"
    NOT_FOUND = "not_found"
    RETRYABLE_ERROR = "retryable_error"
    FATAL_ERROR = "fatal_error"
    TERMINAL = "terminal"
    HANDOFF = "handoff"
    UNKNOWN = "unknown"  # a write was interrupted, and may or may not have taken effect


FINAL_OUTCOMES = (Outcome.TERMINAL, Outcome.HANDOFF)  # their text goes to the customer, and ends the turn


class WriteSignal(TextEnum):
    """What a return value says about the success of a write."""

    SUCCESS = "success"
    FAILURE = "failure"
    ABSENT = "absent"


@dataclass(frozen=True, slots=True)
class Notice:
    """A message for the model: a key under `notices` in the protocol, and the template's values."""

    key: NoticeKey
    values: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Result:
    """A handler's result. A plain return value is converted to one."""

    status: Outcome
    text: str = ""
    notice: Notice | None = None
    retrieval: Retrieval | None = None  # set by the search handler
    signal: WriteSignal = WriteSignal.SUCCESS  # set by `classify_value` for a plain value
    record: Mapping[str, Any] | None = field(
        default=None, compare=False, repr=False
    )  # a single row, for `sets_context`
    variables: Mapping[str, Any] | None = field(default=None, compare=False)  # as the write's transaction read them

    def __post_init__(self) -> None:
        if not (isinstance(self.status, Outcome) and isinstance(self.text, str)):
            raise TypeError("create a Result with one of its class methods, such as Result.success(value)")

    @classmethod
    def success(cls, value: object = None) -> Result:
        """The call succeeded, even if the text reads like a failure."""
        return cls(Outcome.SUCCESS, to_text(value))

    @classmethod
    def not_found(cls, value: object = None) -> Result:
        """The requested record does not exist."""
        return cls(Outcome.NOT_FOUND, to_text(value))

    @classmethod
    def retryable_error(cls, value: object = None) -> Result:
        """The call failed, and the model may retry it."""
        return cls(Outcome.RETRYABLE_ERROR, to_text(value))

    @classmethod
    def fatal_error(cls, value: object = None) -> Result:
        """The call failed, and is not run again in this turn."""
        return cls(Outcome.FATAL_ERROR, to_text(value))

    @classmethod
    def terminal(cls, value: object = None) -> Result:
        """The text is the answer: the turn ends with no further model call."""
        return cls(Outcome.TERMINAL, to_text(value))

    @classmethod
    def handoff(cls, value: object = None) -> Result:
        """A person takes over. The customer is shown the text."""
        return cls(Outcome.HANDOFF, to_text(value))


@dataclass(slots=True)
class Call:
    """A validated call, as a handler receives it."""

    args: Mapping[str, Any]  # typed, with defaults filled in
    context: Mapping[str, Any] = field(repr=False)  # the context values and secrets that the action declares
    idempotency_key: str
    timeout: float | None
    secret: Collection[str] = ()  # the names in `context` that are secrets
    model: Any = field(default=None, repr=False)  # the model that made the call
    variables: Mapping[str, Any] = field(default_factory=dict, repr=False)  # from the preconditions
    precondition_check: PreconditionCheck | None = None  # a transactional handler evaluates it again


# Sync or async; returns a `Result` or any value. The engine enforces the timeout and catches exceptions.
Handler = Callable[[Call], Any]


def to_text(value: object) -> str:
    """Serialize `value` for the model: text unchanged, structures as JSON.

    It never raises, because the handler has already run. A value with no JSON form gives its type name.
    """
    if value is None or isinstance(value, str):
        return value or ""
    try:
        data = to_json_data(value)
        return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    except ValueError:
        return f"<{type(value).__name__}>"
