"""Verifies a figure that the model computed from sourced figures.

Candidate calculations are tried in tiers, from the few that the answer itself suggests to the many that its sources
allow. The search ends without a match when:

- the tiers so far produce so many nearby values that a match would probably be chance; or
- a likelier value differs from the figure in one digit, so that the figure is probably a miscopy of it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from ...figure_parser.figure import Figure

MAX_SUBSET_OPERANDS = 8
MAX_SMALL_SOURCE_VALUES = 6
MIN_MISCOPY_DIGITS = 4  # shorter numbers often differ in one digit by chance
MAX_ANSWER_DENSITY = 0.08  # the fraction of the values within 50% of the figure that may also be produced
MAX_SOURCE_DENSITY = 0.02
MIN_ANSWER_NEIGHBORS = 2  # allowed at any density, or no total of small round amounts would pass


class Term(NamedTuple):
    value: float
    expression: str

    @property
    def operand_text(self) -> str:
        return f"({self.expression})" if " " in self.expression else self.expression


class Operands(NamedTuple):
    """The sourced numbers that can produce one figure, each list with the nearest or newest first."""

    values: list[Term]  # in the figure's unit
    multipliers: list[Term]
    rates: list[Term]  # percentages, as fractions


class Operations(NamedTuple):
    """The operations that the wording around a figure allows."""

    can_add: bool
    can_subtract: bool
    can_divide: bool
    is_explicit: bool  # a word such as "total" marks the figure as computed
    is_comparison: bool  # a word such as "cheaper" marks it as a difference


class SearchSpace(NamedTuple):
    operations: Operations
    adjacent_runs: list[list[Term]]  # the values before and the values after the figure, each nearest first
    answer: Operands
    sources: Operands
    columns: list[list[Term]]  # the numeric columns of recent results


def find_derivation(figure: Figure, space: SearchSpace) -> Term | None:
    value = figure.value or 0
    low, high = _get_accepted_range(figure)
    # An invented figure is often round, so a round figure is compared only with equally round values.
    spacing = next((step for step in (10, 1, 0.1) if round(value / step, 6) % 1 == 0), 0.01)
    spacing = max(spacing, round(high - low, 1))
    neighbors: set[int] = set()
    likelier_values = {term.value for term in (*space.answer.values, *space.sources.values)}
    for candidates, is_from_answer in _iter_tiers(figure, space):
        match = None
        nearby_values = set()
        for term in candidates:
            magnitude = abs(term.value)
            if low <= magnitude <= high:
                match = match or term
            elif abs(magnitude - value) <= value / 2:
                nearby_values.add(magnitude)
                offset = round((magnitude - value) / spacing)
                if low <= magnitude - offset * spacing <= high:
                    neighbors.add(offset)
        max_neighbors = MAX_SOURCE_DENSITY * value / spacing
        if is_from_answer:
            max_neighbors = max(MAX_ANSWER_DENSITY * value / spacing, MIN_ANSWER_NEIGHBORS)
        if len(neighbors) > max_neighbors:
            return None
        if match:
            is_sparse = len(neighbors) <= MIN_ANSWER_NEIGHBORS
            return match if is_sparse or not _is_miscopy(figure, likelier_values) else None
        if len(nearby_values) <= MAX_SUBSET_OPERANDS:
            likelier_values |= nearby_values
    return None


def matches_value(figure: Figure, value: float) -> bool:
    low, high = _get_accepted_range(figure)
    return low <= abs(value) <= high


def add_terms(terms: Sequence[Term]) -> Term:
    return Term(sum(term.value for term in terms), " + ".join(term.expression for term in terms))


def subtract_terms(first: Term, second: Term) -> Term:
    smaller, larger = sorted((first, second))
    return Term(larger.value - smaller.value, f"{larger.expression} - {smaller.operand_text}")


def multiply_terms(first: Term, second: Term) -> Term:
    return Term(first.value * second.value, f"{first.operand_text} * {second.operand_text}")


def _get_accepted_range(figure: Figure) -> tuple[float, float]:
    low, high = figure.rounding_range or (figure.value or 0, figure.value or 0)
    return low - 1e-9, high + 1e-9


def _is_miscopy(figure: Figure, values: Iterable[float]) -> bool:
    if len(f"{figure.value:.2f}".replace(".", "").strip("0")) < MIN_MISCOPY_DIGITS:
        return False
    digits = f"{figure.value:.2f}"
    texts = (text for value in values if len(text := f"{value:.2f}") == len(digits))
    return any(sum(map(str.__ne__, text, digits)) == 1 for text in texts)


def _iter_tiers(figure: Figure, space: SearchSpace) -> Iterator[tuple[Iterable[Term], bool]]:
    """Yield the candidates of each tier, and whether the answer determines their operands."""
    operations, runs, answer, sources, columns = space
    if figure.unit == "percent":
        yield _iter_ratios(answer.values), True
        yield _iter_ratios(sources.values), len(sources.values) == 2
        return
    values = list(dict.fromkeys(answer.values))
    run_sums = [add_terms(run[:count][::-1]) for run in runs for count in range(2, len(run) + 1)]
    column_sums = [add_terms(column) for column in columns]
    if operations.can_add:
        yield [add_terms(run[::-1]) for run in runs if len(run) > 1], True
        yield run_sums, True
    for count in (2, 4, len(values)):
        yield _iter_pairs(combinations(values[:count], 2), operations), True
    yield _iter_scaled(values[:1], answer, operations), True
    yield _iter_scaled(values, answer, operations), True
    yield _iter_scaled([*run_sums, *_iter_pairs(combinations(values[:4], 2), operations)], answer, operations), True
    for count in (4, 6, MAX_SUBSET_OPERANDS) if operations.is_explicit else ():
        yield _iter_subset_sums(answer.values[:count], operations), True

    if figure.unit == "money" and len(sources.values) <= MAX_SMALL_SOURCE_VALUES:
        # With so few source values, the wording determines the calculation even if the answer omits the operands.
        bases = [*sources.values, *column_sums]
        yield [multiply_terms(base, rate) for base, rate in product(bases, answer.rates)], True
        if operations.is_comparison:
            yield [subtract_terms(*pair) for pair in combinations(sources.values, 2)], True
    if operations.can_add:
        yield column_sums, False
    if operations.is_explicit:
        yield _iter_pairs(product(column_sums, [*values[:4], *run_sums]), operations), False
        yield _iter_pairs(product(values[:4], sources.values), operations), False
    yield _iter_scaled([*values[:4], *run_sums], sources, operations), False
    for count in (4, 12, len(sources.values)) if operations.is_explicit else (4,):
        yield _iter_pairs(combinations(sources.values[:count], 2), operations), False
        yield _iter_scaled(sources.values[:count], answer, operations), False
        yield _iter_scaled(sources.values[:count], sources, operations), False
    if not operations.is_explicit:
        return
    yield _iter_scaled(column_sums, answer, operations), False
    if operations.can_add:
        for column in columns:
            yield _iter_subset_sums(column[:MAX_SUBSET_OPERANDS], operations._replace(can_subtract=False)), False


def _iter_pairs(pairs: Iterable[tuple[Term, Term]], operations: Operations) -> Iterator[Term]:
    for first, second in pairs:
        if operations.can_add and first != second:
            yield add_terms((first, second))
        if operations.can_subtract:
            yield subtract_terms(first, second)


def _iter_scaled(terms: Iterable[Term], factors: Operands, operations: Operations) -> Iterator[Term]:
    for term in terms:
        for multiplier in factors.multipliers:
            if multiplier != term:
                yield multiply_terms(term, multiplier)
            if operations.can_divide:
                yield Term(term.value / multiplier.value, f"{term.operand_text} / {multiplier.expression}")
        for rate in factors.rates:
            yield multiply_terms(term, rate)
            yield multiply_terms(term, Term(1 + rate.value, f"1 + {rate.expression}"))
            yield multiply_terms(term, Term(1 - rate.value, f"1 - {rate.expression}"))


def _iter_subset_sums(terms: Sequence[Term], operations: Operations) -> Iterator[Term]:
    sums: list[Term] = []
    for term in terms:
        extended = [add_terms((total, term)) for total in sums]
        if operations.can_subtract:
            extended += [Term(total.value - term.value, f"{total.expression} - {term.operand_text}") for total in sums]
        if operations.can_add:
            yield from extended
        else:
            yield from extended[len(sums) :]
        sums += [term, *extended]


def _iter_ratios(values: Sequence[Term]) -> Iterator[Term]:
    for smaller, larger in map(sorted, combinations(dict.fromkeys(values[:6]), 2)):
        change = subtract_terms(smaller, larger)
        for part, whole in ((smaller, larger), (change, larger), (change, smaller)):
            yield Term(100 * part.value / whole.value, f"100 * {part.operand_text} / {whole.operand_text}")
