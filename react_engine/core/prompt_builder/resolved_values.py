"""Shows the model the dates and times that code has resolved in a message, so that it need not compute them."""

from __future__ import annotations

from ..agent_spec import AgentSpec
from ..mentions import find_mentions

MAX_RESOLVED_VALUES = 6


def render_resolved_values(spec: AgentSpec, text: str, timestamp: float) -> str:
    """Return one line, or "" if `text` has no such phrase or no action takes a date."""
    if not spec.has_date_params:
        return ""
    render = spec.protocol.render_template
    values = [
        render(
            "turn",
            "resolved_value",
            text=" ".join(mention.text.split()),
            value=render("turn", "or").join(mention.values),
        )
        for mention in find_mentions(text, spec.get_local_date(timestamp), spec.lexicon)
        if mention.kind in ("date", "time") and mention.text not in mention.values
    ]
    listing = render("customer", "detail_separator").join(values[:MAX_RESOLVED_VALUES])
    return render("turn", "resolved", values=listing) if values else ""
