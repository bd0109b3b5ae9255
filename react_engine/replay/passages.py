"""Decides whether a changed search result differs from the recorded one only in wording or ranking."""

from __future__ import annotations

from itertools import takewhile

from ..core import events
from ..core.results import Outcome
from ..loader.protocol_file import load_citation_lexicon
from .equivalence import FigureComparator
from .player import Player
from .polarity import is_polarity_flipped
from .steps import USER_STEP, ReplayStep

MIN_SHARED_TERM_RATIO = 2 / 3


def is_reworded_search_result(player: Player, step_index: int) -> bool:
    """Whether the result at `step_index` keeps the recorded figures, polarity, and terms that the answer uses."""
    from ..handlers.search.handler import SearchHandler

    step = player.steps[step_index]
    call = next((earlier.call for earlier in reversed(player.steps[:step_index]) if earlier.call), None)
    spec = player.target.spec
    if not (call and step.recorded_step and isinstance(spec.actions[call.action].handler, SearchHandler)):
        return False
    results = (step.recorded_step.input_event, step.input_event)
    if any(result.status is not Outcome.SUCCESS for result in results):
        return False
    expected_passages, actual_passages = (result.text.split("\n\n") for result in results)
    answer_terms = _extract_terms(_get_turn_answer(player.steps[step_index:]))
    if (_extract_terms(results[0].text) - _extract_terms(results[1].text)) & answer_terms:
        return False
    figures = FigureComparator(spec, spec.get_local_date(player.now))
    for rank, expected in enumerate(expected_passages):
        candidates = [actual for actual in actual_passages if _get_heading(actual) == _get_heading(expected)]
        if rank == 0:
            candidates.append(actual_passages[0])  # its heading may be reworded too
        # A lower-ranked passage that the answer does not use may drop out when the ranking changes.
        if candidates and not any(_is_reworded_passage(expected, actual, figures) for actual in candidates):
            return False
    return True


def _is_reworded_passage(expected: str, actual: str, figures: FigureComparator) -> bool:
    expected_terms = _extract_terms(expected)
    actual_terms = _extract_terms(actual)
    if len(expected_terms & actual_terms) < MIN_SHARED_TERM_RATIO * max(len(expected_terms), len(actual_terms)):
        return False
    if figures.find_missing_figures(expected, actual) or figures.find_missing_figures(actual, expected):
        return False
    return not is_polarity_flipped(expected, actual)


def _extract_terms(text: str) -> set[str]:
    return load_citation_lexicon().extract_terms(text)


def _get_heading(passage: str) -> str:
    return passage.partition(": ")[0]


def _get_turn_answer(steps: list[ReplayStep]) -> str:
    turn = takewhile(lambda step: step.kind != USER_STEP, steps)
    return " ".join(step.parsed_event.answer for step in turn if isinstance(step.parsed_event, events.Drafted))
