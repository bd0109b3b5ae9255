"""Selects the operands and operations for a computed figure, and the correct value for a miscalculated one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import cast

from ...arithmetic import CalculationError, calculate, extract_operands
from ...figure_parser.figure import Figure
from ...lexicon import TIME_UNITS, Lexicon
from .conversions import find_conversion
from .counts import iter_list_lengths, parse_records
from .derivation import (
    Operands,
    Operations,
    SearchSpace,
    Term,
    add_terms,
    find_derivation,
    matches_value,
    multiply_terms,
    subtract_terms,
)
from .evidence import EvidenceIndex
from .schedules import find_schedule_product
from .sentences import FigureContext, SegmentedText

MAX_ANSWER_OPERANDS = 16
MAX_SOURCE_OPERANDS = 40
MAX_FACTORS = 4
MAX_MULTIPLIER = 1000
MAX_RECENT_SOURCES = 8
MAX_COLUMN_LENGTH = 50
MAX_SMALL_INTEGER = 9

_PLAIN_NUMBER = re.compile(r"[$¥€£]?(\d{1,6}(?:\.\d+)?)")
_EQUATION = re.compile(r"(?:^|[:=,，;])((?:[^:=,，;]|,(?=\d))+)=[ *]*[-−+]?[$¥€£]?$")
_NAME_SUFFIX = re.compile(r"(?:[A-Z]?[a-z]+|.)$")  # the last word, or the last Chinese character
_LABEL = re.compile(r"\([^\d()]*\)|\*\*|^\W*[-*•] |/?(?!x\b)[^\W\d]+")


class CalculationVerifier:
    """Verifies the computed figures of one answer."""

    def __init__(self, text: SegmentedText, evidence: EvidenceIndex, lexicon: Lexicon) -> None:
        self._text = text
        self._evidence = evidence
        self._lexicon = lexicon

    def find_calculation(self, figure: Figure, sourced: Sequence[Figure]) -> Term | None:
        """Return a calculation that produces `figure`. `sourced` are the traced figures of the answer, in order."""
        if not _is_quantity(figure) or figure.unit in ("discount", "tenths", "name"):
            return None
        if equation := self._evaluate_equation(figure, sourced):
            return equation if matches_value(figure, equation.value) else None
        if duration := _find_duration(figure, sourced):
            return duration
        context = self._text.get_context(figure)
        operands = [*filter(_is_quantity, sourced), *self._recent_quantities[:MAX_SOURCE_OPERANDS]]
        if conversion := find_conversion(figure, context, operands, self._lexicon):
            return conversion
        texts = islice(self._evidence.iter_recent_texts(), MAX_RECENT_SOURCES)
        if product := find_schedule_product(figure, context, operands, texts, self._lexicon):
            return product
        space = self._build_search_space(figure, sourced)
        if not space:
            return None
        expected = self._select_expected_calculation(figure, space)
        return expected if expected and matches_value(figure, expected.value) else find_derivation(figure, space)

    def suggest_calculation(self, figure: Figure, sourced: Sequence[Figure]) -> Term | None:
        """Return the calculation that an untraced `figure` was most likely meant to be."""
        if not _is_quantity(figure):
            return None
        if equation := self._evaluate_equation(figure, sourced):
            return equation
        space = self._build_search_space(figure, sourced)
        return self._select_expected_calculation(figure, space) if space else None

    def _select_expected_calculation(self, figure: Figure, space: SearchSpace) -> Term | None:
        if figure.unit == "percent":
            return None
        clause = self._text.get_context(figure).clause
        run = max(space.adjacent_runs, key=len)[::-1]
        values = run if len(run) > 1 else space.sources.values
        if self._lexicon.contains_word("difference_words", clause):
            return subtract_terms(*values) if len(values) == 2 else None
        if not self._lexicon.contains_word("sum_words", clause):
            return None
        if len(run) > 1:
            return add_terms(run)
        if len(run) == len(space.answer.multipliers) == 1:
            return multiply_terms(run[0], space.answer.multipliers[0])
        return add_terms(space.columns[0]) if len(space.columns) == 1 else None

    def _evaluate_equation(self, figure: Figure, sourced: Sequence[Figure]) -> Term | None:
        """Evaluate the left side of "a + b = figure", if all its operands are sourced."""
        match = _EQUATION.search(self._text.get_context(figure).prefix)
        if not match:
            return None
        expression = " ".join(_LABEL.sub(" ", match[1]).split())
        known_operands = {"1", "100", *(other.canonical_text for other in sourced)}
        operands = [operand.replace(",", "") for operand in extract_operands(expression)]
        if len(operands) < 2 or not known_operands.issuperset(operands):
            return None
        try:
            return Term(float(calculate(expression)), expression)
        except CalculationError:
            return None

    def _get_operations(self, figure: Figure, context: FigureContext) -> Operations | None:
        """Return None if nothing marks the figure as computed."""
        contains_word = self._lexicon.contains_word
        is_sum = contains_word("sum_words", context.clause)
        is_difference = contains_word("difference_words", context.clause)
        is_rate = contains_word("rate_words", context.clause)
        is_explicit = is_sum or is_difference or is_rate
        if not is_explicit:
            # Few invented amounts match to the cent, but any other figure needs a word such as "total".
            has_cents = round((figure.value or 0) * 100) % 10 != 0
            is_amount = figure.kind == "amount" and contains_word("amount_words", context.clause)
            is_share = figure.unit == "money" and "%" in context.sentence
            if not (has_cents or is_amount or is_share):
                return None
        # A total is a difference only if the answer mentions a deduction.
        can_subtract = not is_sum or contains_word("difference_words", self._text.normalized)
        can_add = is_sum or not is_difference or figure.unit == "money"
        is_comparison = is_difference and not is_sum
        return Operations(can_add, can_subtract, is_rate, is_explicit, is_comparison)

    def _build_search_space(self, figure: Figure, sourced: Sequence[Figure]) -> SearchSpace | None:
        operations = self._get_operations(figure, self._text.get_context(figure))
        if not operations:
            return None
        quantities = sorted(filter(_is_quantity, sourced), key=lambda other: abs(other.start - figure.start))
        values = [other for other in quantities if self._is_addend(other, figure)][:MAX_ANSWER_OPERANDS]
        sides = [
            [other for other in values if other.start < figure.start],
            [other for other in values if other.start > figure.start],
        ]
        weighted_runs = [[self._apply_quantity(other, quantities) for other in side] for side in sides]
        plain_runs = [list(map(_to_term, side)) for side in sides]
        runs = weighted_runs + [run for run in plain_runs if run not in weighted_runs]
        answer = Operands(list(map(_to_term, values)), *_select_factors(quantities, figure))
        context = self._text.get_context(figure)
        if not answer.multipliers and self._lexicon.contains_word("product_words", context.sentence):
            answer.multipliers.extend(self._row_counts)  # "$100 per passenger, so $300"
        recent = self._recent_quantities
        source_values = dict.fromkeys(_to_term(other) for other in recent if _has_compatible_unit(other, figure))
        sources = Operands(list(source_values)[:MAX_SOURCE_OPERANDS], *_select_factors(recent, figure))
        sources.multipliers.extend(count for count in self._row_counts if count not in sources.multipliers)
        if figure.unit != "money" and _is_small_integer(figure):
            sources.multipliers.clear()  # some quotient of source values is nearly always a small integer
        if figure.rounding_range and figure.rounding_range[0] == figure.value:
            sources.multipliers.clear()  # a lower bound such as "over $900" includes some product by chance
        if figure.unit in ("mg", "mcg"):  # a multiple of a dose is valid only through its schedule
            sources.multipliers.clear()
            answer.multipliers.clear()
        return SearchSpace(operations, runs, answer, sources, self._columns)

    def _is_addend(self, operand: Figure, figure: Figure) -> bool:
        """In an answer, a unitless integer is usually a count, unless it follows an operator."""
        if not _has_compatible_unit(operand, figure):
            return False
        if operand.unit or not figure.unit or "." in operand.canonical_text:
            return True
        prefix = self._text.normalized[max(operand.start - 8, 0) : operand.start]
        return bool(self._lexicon.patterns["<operator_words> [ ]? $"].search(prefix))

    def _apply_quantity(self, price: Figure, quantities: Sequence[Figure]) -> Term:
        """Return 50 * 2 for the price in "2 bags at $50 each"."""
        context = self._text.get_context(price)
        if not self._lexicon.contains_word("product_words", context.clause):
            return _to_term(price)
        start = price.start - len(context.prefix)
        multipliers, _ = _select_factors(
            (
                other
                for other in quantities
                if start <= other.start < start + len(context.clause) and other is not price
            ),
            price,
        )
        return multiply_terms(_to_term(price), multipliers[0]) if len(multipliers) == 1 else _to_term(price)

    @cached_property
    def _row_counts(self) -> list[Term]:
        """The lengths of the lists in recent JSON results, such as the number of passengers."""
        texts = islice(self._evidence.iter_recent_texts(), MAX_RECENT_SOURCES)
        counts = dict.fromkeys(count for text in texts for count in iter_list_lengths(text) if count > 1)
        return [Term(count, str(count)) for count in counts][:MAX_FACTORS]

    @cached_property
    def _recent_quantities(self) -> list[Figure]:
        return list(filter(_is_quantity, self._evidence.iter_recent_figures(MAX_RECENT_SOURCES)))

    @cached_property
    def _columns(self) -> list[list[Term]]:
        """The numeric columns of each recent result, also weighted by a quantity column, and across results.

        The related fields of a single record, such as `exam_fee` and `lab_fee`, count as a column too.
        """
        columns: list[list[Term]] = []
        single_values: dict[str, list[Term]] = defaultdict(list)
        for text in islice(self._evidence.iter_recent_texts(), MAX_RECENT_SOURCES):
            terms_by_column: dict[tuple[str, bool], list[Term]] = defaultdict(list)
            for record in parse_records(text):
                matches = ((name, _PLAIN_NUMBER.fullmatch(value)) for name, value in record.cells)
                terms = {name: Term(float(match[1]), match[1]) for name, match in matches if match}
                quantity = next((terms[name] for name in self._lexicon.words["quantity_fields"] if name in terms), None)
                for name, term in terms.items():
                    terms_by_column[name, False].append(term)
                    if quantity and term is not quantity:
                        terms_by_column[name, True].append(multiply_terms(term, quantity))
            terms_by_suffix: dict[str, list[Term]] = defaultdict(list)
            for (name, is_weighted), column in terms_by_column.items():
                columns.append(column)
                if len(column) == 1 and not is_weighted:
                    single_values[name] += column
                    terms_by_suffix["".join(_NAME_SUFFIX.findall(name))] += column
            columns += terms_by_suffix.values()
        return [column for column in (*columns, *single_values.values()) if 1 < len(column) <= MAX_COLUMN_LENGTH]


def _find_duration(figure: Figure, sourced: Sequence[Figure]) -> Term | None:
    """Match hours or minutes against the interval between the two nearest times of the answer."""
    if figure.unit not in ("hour", "minute"):
        return None
    times = sorted(
        (other for other in sourced if other.kind == "time"), key=lambda other: abs(other.start - figure.start)
    )
    if len(times) < 2:
        return None
    start, end = (
        cast("tuple[str, int, int, int | None]", time.required_keys[0])
        for time in sorted(times[:2], key=lambda other: other.start)
    )
    minutes = ((end[1] - start[1]) * 60 + end[2] - start[2]) % (24 * 60)
    values = (minutes / 60, minutes // 60) if figure.unit == "hour" else (minutes, minutes % 60)
    expression = f"{end[1]}:{end[2]:02} - {start[1]}:{start[2]:02}"
    return Term(figure.value, expression) if figure.value and figure.value in values else None


def _is_quantity(figure: Figure) -> bool:
    return bool(figure.canonical_text and figure.value)


def _is_small_integer(figure: Figure) -> bool:
    return figure.canonical_text.isdecimal() and (figure.value or 0) <= MAX_SMALL_INTEGER


def _to_term(figure: Figure) -> Term:
    return Term(figure.value or 0, figure.canonical_text)


def _has_compatible_unit(operand: Figure, figure: Figure) -> bool:
    if figure.unit == "percent":
        return operand.unit not in ("percent", "discount", "tenths", "name")
    if operand.unit == "money" and not figure.unit and _is_small_integer(figure):
        return False
    return operand.unit in ("", figure.unit) or (not figure.unit and operand.unit in ("money", "count"))


def _select_factors(quantities: Iterable[Figure], figure: Figure) -> tuple[list[Term], list[Term]]:
    """Return the multipliers and the rates among `quantities`."""
    multipliers: dict[Term, None] = {}
    rates: dict[Term, None] = {}
    for other in quantities:
        value = other.value or 0
        if other.unit == "percent":
            rates[Term(value / 100, other.canonical_text)] = None
        elif other.unit in ("discount", "tenths"):
            rates[Term(float(other.canonical_text), other.canonical_text)] = None
        elif other.unit in ("money", "name") or not 1 < value <= MAX_MULTIPLIER:
            continue
        elif other.unit in ("", "count", "times") or (other.unit != figure.unit and figure.unit not in TIME_UNITS):
            multipliers[_to_term(other)] = None
    return list(multipliers)[:MAX_FACTORS], list(rates)[:MAX_FACTORS]
