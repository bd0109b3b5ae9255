"""The result of extracting one text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from ..core import event_codec
from ..core.completion import Usage
from ..core.events import Event, Generated, Header, Staged
from ..errors import ExtractionError
from .merge import Conflict

T = TypeVar("T", bound=BaseModel)


class ExtractionLog(NamedTuple):
    header: Header
    events: Sequence[Event]

    def dumps(self) -> str:
        return event_codec.encode_log(self.header, self.events)


@dataclass
class Extraction(Generic[T]):
    """On failure, `value` is None and `raw` is the rejected output.

    `errors` maps field paths to messages; the path `*` means the whole object.
    """

    value: T | None = None
    errors: dict[str, str] = field(default_factory=dict)
    raw: str = ""
    conflicts: list[Conflict] = field(default_factory=list)
    # One log per chunk, and one per model call that resolves a conflict.
    logs: list[ExtractionLog] = field(default_factory=list, repr=False)

    def unwrap(self) -> T:
        if self.value is None:
            raise ExtractionError(self.errors, self.raw)
        return self.value

    @property
    def data(self) -> dict[str, Any] | None:
        """`value` as JSON types, keyed by field alias."""
        return None if self.value is None else self.value.model_dump(mode="json", by_alias=True)

    @property
    def stages(self) -> list[str]:
        return [event.stage for event in self._iter_events() if isinstance(event, Staged)]

    @property
    def usage(self) -> Usage:
        usages = [event.usage for event in self._iter_events() if isinstance(event, Generated) and event.usage]
        return Usage(*map(sum, zip(*usages, strict=True)))

    def _iter_events(self) -> Iterator[Event]:
        return (event for log in self.logs for event in log.events)
