"""The sources that an agent's definition provides to every dialogue."""

from __future__ import annotations

from ...agent_spec import AgentSpec
from ...figure_parser.extractor import normalize_text

# An example in a description, up to the end of its sentence, is no fact.
_EXAMPLE = r"(?: (?<![a-z]) <en:example_markers> (?![a-z]) | <zh:example_markers> (?!果) ) (?: (?! \.[ ] | 。 ) . )*"


def build_static_sources(spec: AgentSpec) -> list[tuple[str, str]]:
    """Return the label and the text of each source."""
    descriptions = normalize_text("\n".join(action.description for action in spec.actions.values()), spec.lexicon)
    sources = {
        "actions": spec.lexicon.patterns[_EXAMPLE].sub(" ", descriptions),
        "allowed_figures": " | ".join(map(str, spec.settings.allowed_figures)),
    }
    return [*((label, text) for label, text in sources.items() if text), ("role", spec.role)]
