"""Revises the choice of action once its arguments are known, which routing could not see."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..actions import Action
from ..parser.base import ParsedOutput
from .call_builder import CallBuilder
from .catalog import classify_parameter
from .conversation import Conversation
from .prompts import request_category
from .requests import Planning
from .router import Route

# Score differences by which another action may trail the best one.
SIBLING_MARGIN = 5.0
RUNNER_UP_MARGIN = 3.5


def find_general_alternative(builder: CallBuilder, routes: Sequence[Route], args: Mapping[str, Any]) -> Route | None:
    """A sum of two given numbers, or a question about "an order", needs no record and so no identifier."""
    language = builder.catalog.language
    request = builder.conversation.request_text
    missing_kinds = map(classify_parameter, routes[0].action.get_missing_params(args))
    if "identifier" not in missing_kinds or language.matches("possessive", request):
        return None
    is_general = language.matches("policy_question", request) and language.matches("question", request)
    for route in routes[1:]:
        is_sum = route.features["arithmetic_fit"] > 0 and routes[0].action.risk == "low"
        if is_sum or (is_general and builder.catalog.is_search(route.action)):
            return route
    return None


def compare_with_runner_up(
    builder: CallBuilder, routes: Sequence[Route], args: dict[str, Any]
) -> Planning[tuple[Action, dict[str, Any]]]:
    """In a close contest, prefer the action that takes more of the values that the user has given."""
    best, second = routes[:2]
    is_empty_read = not args and best.action.risk == second.action.risk == "low" and bool(second.action.params)
    if best.score - second.score <= RUNNER_UP_MARGIN and (is_empty_read or builder.conversation.last_question):
        second_args = yield from builder.fill_arguments(second.action)
        if len(second_args) > len(args) and not second.action.get_missing_params(second_args):
            return second.action, second_args
    return best.action, args


def find_complete_sibling(
    conversation: Conversation, routes: Sequence[Route], args: Mapping[str, Any]
) -> ParsedOutput | None:
    """Prefer a search that the same arguments complete to a booking that lacks what the search would find."""
    called = {result.action for result in conversation.results}
    for route in routes[1:]:
        action = route.action
        is_close = routes[0].score - route.score <= SIBLING_MARGIN and action.name not in called
        takes_arguments = (
            len(args) > 1 and args.keys() <= action.params_by_name.keys() and not action.get_missing_params(args)
        )
        if is_close and takes_arguments and action.risk == "low" and not action.when:
            return ParsedOutput(action=action.name, args=dict(args))
    return None


def choose_by_name(
    builder: CallBuilder, routes: Sequence[Route], action: Action, args: Mapping[str, Any]
) -> Planning[Action]:
    """Of close reads that each take one name, such as an artist's or an album's, the model knows which it is."""
    scores = {route.action.name: route.score for route in routes}
    candidates = {
        route.action.params[0].description: route.action
        for route in routes
        if route.action.risk == "low" and route.action.params_by_name.keys() == args.keys() and len(args) == 1
        if classify_parameter(route.action.params[0]) == "text" and route.action.params[0].description
        if route.score >= scores[action.name] - RUNNER_UP_MARGIN
    }
    if len(candidates) < 2 or action not in candidates.values():
        return action
    category = yield from request_category(str(*args.values()), sorted(candidates), builder.catalog.language)
    return candidates.get(category, action)
