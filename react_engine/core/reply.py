"""The reply that the host receives. It is derived from the log."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from .audit import NOT_RUN_STATUSES, Step, build_audit_trail
from .citations import Citations
from .completion import Usage
from .events import (
    Called,
    Corrected,
    Drafted,
    Event,
    Generated,
    Observed,
    Status,
)
from .results import Outcome


@dataclass(frozen=True, slots=True)
class ApprovalRequest:
    """A call that awaits approval. Secret arguments are masked."""

    dialogue: str
    agent: str
    context: Mapping[str, Any]
    token: str = field(repr=False)
    action: str
    args: Mapping[str, Any]
    requested: datetime


@dataclass(slots=True)
class Reply:
    status: Status
    text: str
    reason: str | None = None
    token: str | None = field(default=None, repr=False)
    action: str | None = None  # with `args`: the call to confirm, or for the host to run
    args: Mapping[str, Any] | None = field(default=None, repr=False)
    idempotency_key: str | None = None
    figures: Mapping[str, str] = field(default_factory=dict)
    events: Sequence[Event] = field(default=(), repr=False, compare=False)

    @property
    def steps(self) -> list[Step]:
        """The calls that ran for this reply."""
        return [step for step in build_audit_trail(self.events) if step.status not in NOT_RUN_STATUSES]

    @property
    def citations(self) -> Citations:
        """The passages that the answer rests on."""
        for event in reversed(self.events):
            if isinstance(event, Drafted):
                return event.citations
            if isinstance(event, Observed) and event.status is Outcome.TERMINAL and event.retrieval:
                return event.retrieval.passages
            if isinstance(event, (Called, Corrected)):
                break
        return ()

    @property
    def usage(self) -> Usage:
        counts = [event.usage for event in self.events if isinstance(event, Generated) and event.usage]
        return Usage(*map(sum, zip(*counts, strict=True)))
