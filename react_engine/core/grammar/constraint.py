"""Selects the grammar, and the JSON Schema if there is one, for a parser's protocol."""

from __future__ import annotations

from collections.abc import Callable

from ..allowed_steps import AllowedSteps
from ..completion import Constraint
from ..parser.base import OutputParser
from ..parser.intent import IntentParser
from ..parser.react import ReactParser
from .intent import build_intent_grammar, build_intent_schema
from .react import build_react_grammar


def build_constraint(parser: OutputParser, get_steps: Callable[[], AllowedSteps]) -> Constraint:
    """`get_steps` is called only if the model applies the constraint."""
    if isinstance(parser, IntentParser):
        return Constraint(
            lambda: build_intent_grammar(parser, get_steps()), lambda: build_intent_schema(parser, get_steps())
        )
    assert isinstance(parser, ReactParser)
    return Constraint(lambda: build_react_grammar(parser, get_steps()))
