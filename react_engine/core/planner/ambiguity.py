"""Finds pairs of actions that routing cannot tell apart, for `react-engine check`."""

from __future__ import annotations

from typing import NamedTuple

from .catalog import Catalog
from .conversation import Conversation, Entry
from .requests import Planning
from .router import rank_actions

MIN_DESCRIPTION_LEAD = 4.0


class Ambiguity(NamedTuple):
    action: str
    rival: str
    text: str  # the description or sample request of `action` that `rival` also matches


def find_ambiguities(catalog: Catalog) -> Planning[list[Ambiguity]]:
    """Route each action's own description, which it must win clearly, and its samples, which it must win."""
    found: dict[frozenset[str], Ambiguity] = {}
    for name, profile in catalog.profiles.items():
        description = " ".join(profile.action.description.split()) or profile.descriptions[0]
        for text, min_lead in [
            (description, MIN_DESCRIPTION_LEAD),
            *((sample, 0.0) for sample in profile.action.requests),
        ]:
            routes = yield from rank_actions(catalog, Conversation([Entry("user", text)], 0))
            expected_route = next(route for route in routes if route.action.name == name)
            for route in routes:
                if route is not expected_route and expected_route.relevance - route.relevance < min_lead:
                    found.setdefault(frozenset((name, route.action.name)), Ambiguity(name, route.action.name, text))
    return list(found.values())
