"""Decides whether two calls, or two answers, differ only in wording."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from datetime import date
from typing import Any

from ..core.actions import Action
from ..core.agent_spec import AgentSpec
from ..core.arithmetic import CalculationError, calculate
from ..core.events import Called
from ..core.parameters import Param
from ..core.validators.figures import EvidenceIndex
from .polarity import is_polarity_flipped

MIN_SENTENCE_TERMS = 4  # a shorter text, such as a city name, is a value and must match exactly

# Matches words, and character bigrams in Han text.
_TERM_PATTERN = re.compile(r"(?=([\u3400-\u9fff]{2}))|([^\W\u3400-\u9fff]+)")


def is_equivalent_call(spec: AgentSpec, first: Called, second: Called) -> bool:
    action = spec.actions.get(first.action)
    if first.action != second.action or action is None:
        return False
    first_args = action.apply_defaults(first.args)
    second_args = action.apply_defaults(second.args)
    return all(
        _is_equivalent_value(action, param, first_args.get(param.name), second_args.get(param.name))
        for param in action.params
    )


def _is_equivalent_value(action: Action, param: Param, first: Any, second: Any) -> bool:
    if first == second or not (isinstance(first, str) and isinstance(second, str)):
        return bool(first == second)
    if action.behavior.is_calculator:
        try:
            return calculate(first) == calculate(second)
        except CalculationError:
            return False
    if param.type_name != "string" or param.pattern or param.grounded or "enum" in param.schema or action.questions:
        return False
    if action.terminal == "handoff":  # the argument is a free-text reason
        return True
    if action.risk != "low":
        return _is_equivalent_write_text(first, second, is_high_risk=action.risk == "high")
    return _is_equivalent_text(first, second, is_search_query=not action.behavior.may_echo_arguments)


def _is_equivalent_write_text(first: str, second: str, is_high_risk: bool) -> bool:
    """A write may not change, add or drop a number. A high-risk one may not replace a word, as in an address."""
    first_terms = _extract_terms(first)
    second_terms = _extract_terms(second)
    if any(not term.isalpha() for term in first_terms ^ second_terms) or is_polarity_flipped(first, second):
        return False
    if is_high_risk and first_terms - second_terms and second_terms - first_terms:
        return False
    return _is_equivalent_text(first, second)


def _is_equivalent_text(first: str, second: str, is_search_query: bool = False) -> bool:
    smaller_terms, larger_terms = sorted((_extract_terms(first), _extract_terms(second)), key=len)
    if any(not term.isalpha() for term in smaller_terms - larger_terms):  # a number or an identifier differs
        return False
    if is_search_query:
        return bool(smaller_terms & larger_terms)
    return bool(smaller_terms) and (
        smaller_terms == larger_terms
        or (len(larger_terms) >= MIN_SENTENCE_TERMS and 2 * len(smaller_terms & larger_terms) >= len(smaller_terms))
    )


def _extract_terms(text: str) -> set[str]:
    words = (pair or word for pair, word in _TERM_PATTERN.findall(unicodedata.normalize("NFKC", text).casefold()))
    return {word.removesuffix("s") if len(word) > 3 else word for word in words}


def find_changed_fields(recorded: Mapping[str, Any], extracted: Mapping[str, Any]) -> list[str]:
    return [
        name for name in {**recorded, **extracted} if not _is_equivalent_field(recorded.get(name), extracted.get(name))
    ]


def _is_equivalent_field(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return not find_changed_fields(first, second)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(
            any(_is_equivalent_field(first_item, second_item) for second_item in second) for first_item in first
        )
    return bool(first == second) or (
        isinstance(first, str) and isinstance(second, str) and _is_equivalent_text(first, second)
    )


class FigureComparator:
    """Compares the figures of a dialogue's recorded and replayed answers, in any format."""

    def __init__(self, spec: AgentSpec, today: date) -> None:
        self._spec = spec
        self._today = today
        self._user_figures = EvidenceIndex(spec.lexicon, spec.settings.zone_info)

    def add_user_message(self, text: str) -> None:
        self._user_figures.add_source("user", text)

    def find_missing_figures(self, expected_answer: str, actual_answer: str) -> list[str]:
        """A figure from a user message may be omitted, but not replaced with another figure from a user message."""
        missing_figures = self._find_absent_figures(expected_answer, actual_answer)
        if not missing_figures:
            return []
        actual_sources = self._user_figures.trace_figures(actual_answer, self._today)
        if any(map(actual_sources.get, self._find_absent_figures(actual_answer, expected_answer))):
            return missing_figures
        expected_sources = self._user_figures.trace_figures(expected_answer, self._today)
        return [figure for figure in missing_figures if not expected_sources.get(figure)]

    def _find_absent_figures(self, text: str, other_text: str) -> list[str]:
        evidence = EvidenceIndex(self._spec.lexicon, self._spec.settings.zone_info)
        evidence.add_source("answer", other_text)
        return [figure for figure, source in evidence.trace_figures(text, self._today).items() if source is None]
