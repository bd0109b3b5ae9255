"""The result type of `find_mentions`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

MentionKind = Literal["date", "time", "number", "identifier"]


@dataclass(frozen=True, slots=True)
class Mention:
    """A phrase and its readings, the likeliest first.

    Each of `values` is an ISO date, `HH:MM`, a decimal, or an upper-case identifier without separators.
    `text` is the slice `span` of the message.
    """

    kind: MentionKind
    text: str
    span: tuple[int, int]
    values: tuple[str, ...]
