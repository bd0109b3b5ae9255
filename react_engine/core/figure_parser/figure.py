"""The result type of the figure parser.

Sources and answers are parsed alike. A figure in an answer is supported if one of its `required_keys` is among the
`provided_keys` of a source. A key is a float for a quantity, a string for an identifier, or else a tagged tuple.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

FigureKind = Literal["amount", "quantity", "date", "time", "identifier"]
FigureKey = Hashable
PartialDate = tuple[int | None, int | None, int | None]  # year, month and day, None where omitted


@dataclass(slots=True)
class Figure:
    start: int
    end: int
    required_keys: list[FigureKey]  # empty for words that need no source in an answer, such as "half"
    provided_keys: list[FigureKey]
    parts: Sequence[Figure] = ()  # an alternative parse, in which each part is a figure: 500-1000

    # A quantity
    value: float | None = None
    canonical_text: str = ""  # as a `calculate` operand; empty if the number is an identifier
    unit: str = ""  # a group of `units` in the lexicon
    rounding_range: tuple[float, float] | None = None

    # A date or a time
    dates: Sequence[PartialDate] = ()  # several if the order of day and month is ambiguous
    weekday: int | None = None
    adjacent_dates: Sequence[Figure] = ()  # of a weekday
    datetimes: Sequence[datetime] = ()  # timezone-aware; in `PLACEHOLDER_YEAR` if the text has no date

    @property
    def kind(self) -> FigureKind:
        """An amount is a sum of money or a percentage."""
        if self.unit in ("money", "cents", "percent", "discount", "tenths"):
            return "amount"
        if self.canonical_text:
            return "quantity"
        if self.dates or self.weekday is not None:
            return "date"
        if any(isinstance(key, tuple) and key[0] == "time" for key in self.required_keys):
            return "time"
        return self.parts[0].kind if self.parts else "identifier"


PLACEHOLDER_YEAR = 4


def flatten_figures(figures: list[Figure]) -> list[Figure]:
    """Return `figures` and their parts, all of which a source supports."""
    return [each for figure in figures for each in (figure, *figure.parts)]
