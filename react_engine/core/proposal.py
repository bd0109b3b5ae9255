"""The input of the host's validators."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Proposal:
    """A call (`action` and `args`) or an `answer` that the model proposes. The other fields are empty."""

    dialogue_id: str
    context: Mapping[str, Any]
    action: str = ""
    args: Mapping[str, Any] = field(default_factory=dict, repr=False)  # typed, with defaults filled in
    answer: str = ""


# Returns None to accept the proposal, or the reason for rejecting it, which only the model is shown.
Validator = Callable[[Proposal], "str | Awaitable[str | None] | None"]
