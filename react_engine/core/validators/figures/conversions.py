"""Verifies a sourced quantity that the answer states in another unit: 4.6 kg as 10.1 lb."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...figure_parser.figure import Figure
from ...lexicon import Lexicon
from .derivation import Term, matches_value
from .sentences import FigureContext

MAX_RELATIVE_ERROR = 0.05  # the rounding range of "about 10" would otherwise include 5 to 15


def find_conversion(
    figure: Figure, context: FigureContext, operands: Iterable[Figure], lexicon: Lexicon
) -> Term | None:
    unit = "lb" if lexicon.patterns[r"[ ]? <pound_words> \b"].match(context.suffix) else figure.unit
    for operand in operands:
        for factor in iter_conversion_factors(operand.unit, unit, lexicon):
            value = (operand.value or 0) * factor
            if matches_value(figure, value) and abs(value - (figure.value or 0)) <= MAX_RELATIVE_ERROR * value:
                return Term(value, f"{operand.canonical_text} * {factor:.6g}")
    return None


def iter_conversion_factors(source_unit: str, target_unit: str, lexicon: Lexicon) -> Iterator[float]:
    """Yield the size of `source_unit` in `target_unit`. Data units have a binary and a decimal factor."""
    for sizes in lexicon.data["conversions"].values():
        if source_unit != target_unit and source_unit in sizes and target_unit in sizes:
            yield float(sizes[source_unit]) / float(sizes[target_unit])
