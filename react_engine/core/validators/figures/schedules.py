"""Verifies the products of a daily schedule: "25 mg twice a day for 14 days" is 50 mg a day and 28 doses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ...figure_parser.extractor import normalize_text
from ...figure_parser.figure import Figure
from ...lexicon import Lexicon
from .derivation import Term, multiply_terms
from .sentences import FigureContext

_DOSE_UNITS = ("mcg", "mg", "g", "ml")
_COUNT = r"(?<![\d.]) ( \d\d? | <numbers> ) [ ]? <occurrence_nouns>"
_FREQUENCY = rf"""(?: {_COUNT} | (<frequency_words>) ) [ ] <en:daily_words>
    | <zh:daily_words> [^\W\d]{{0,2}}? {_COUNT}
    | <occurrence_nouns> _per_day "? :[ ]? (\d\d?) \b"""


def find_schedule_product(
    figure: Figure, context: FigureContext, operands: Sequence[Figure], source_texts: Iterable[str], lexicon: Lexicon
) -> Term | None:
    """Return None unless the sources state exactly one frequency, since several could be paired with any dose."""
    is_count = figure.unit == "count" and lexicon.patterns[r"[ ]? <occurrence_nouns>"].match(context.suffix)
    if not (is_count or figure.unit in _DOSE_UNITS) or lexicon.patterns[_FREQUENCY].search(context.clause):
        return None
    if lexicon.contains_word("single_dose_words", context.clause):
        return None
    frequencies = {count for text in source_texts for count in _iter_frequencies(text, lexicon)}
    if len(frequencies) != 1:
        return None
    count = frequencies.pop()
    frequency = Term(count, str(count))
    doses = _select_terms(operands, figure.unit)
    course_counts = [multiply_terms(frequency, days) for days in _select_terms(operands, "day")]
    candidates: list[Term] = []
    if is_count:
        candidates = course_counts
    elif lexicon.contains_word("daily_words", context.clause):
        candidates = [multiply_terms(dose, frequency) for dose in doses]
    elif lexicon.contains_word("sum_words", context.clause):
        candidates = [multiply_terms(dose, total) for dose in doses for total in course_counts]
    return next((term for term in candidates if round(term.value, 9) == figure.value), None)


def _select_terms(operands: Iterable[Figure], unit: str) -> list[Term]:
    return [Term(operand.value or 0, operand.canonical_text) for operand in operands if operand.unit == unit]


def _iter_frequencies(text: str, lexicon: Lexicon) -> Iterator[int]:
    for match in lexicon.patterns[_FREQUENCY].finditer(normalize_text(text, lexicon)):
        word = next(filter(None, match.groups()))
        yield int(lexicon.data["frequency_words"].get(word) or lexicon.number_values.get(word, word))
