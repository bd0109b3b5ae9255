"""`search`: shows how an agent's search actions rank the passages for a query."""

from __future__ import annotations

import textwrap
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from ..errors import UsageError
from .console import escape_control_characters, print_notice

if TYPE_CHECKING:
    from ..handlers.search.handler import SearchHandler
    from ..handlers.search.ranking import Hit


@click.command("search")
@click.argument("source", metavar="AGENT")
@click.argument("query")
@click.option("--limit", "-n", type=click.IntRange(min=1), default=5, show_default=True, help="Passages to show.")
def search_command(source: str, query: str, limit: int) -> None:
    """Show the ranked passages for QUERY, and which of them the model gets. Exits 1 if it gets none."""
    from ..agent import Agent
    from ..handlers.search.handler import SearchHandler
    from ..models.default import is_model_configured
    from ..models.local import LocalModel

    # The model is never loaded, but it selects the default encoder. Like `chat`, fall back on the local one.
    model = LocalModel() if not is_model_configured() and find_spec("xllamacpp") else None
    actions = Agent.load(source, model).spec.actions
    handlers = {name: action.handler for name, action in actions.items() if isinstance(action.handler, SearchHandler)}
    if not handlers:
        raise UsageError(f"{source} has no action with `handler: search`")
    found_flags = [_print_ranking(name, handler, query, limit) for name, handler in handlers.items()]
    raise SystemExit(0 if any(found_flags) else 1)


def _print_ranking(action_name: str, handler: SearchHandler, query: str, limit: int) -> bool:
    """Return whether any passage is relevant."""
    hits = handler.knowledge_base.search(query, limit, handler.min_score)
    is_hybrid = any(hit.similarity is not None for hit in hits)
    method = f"full text and embeddings, min_score {handler.min_score:g}" if is_hybrid else "full text"
    print_notice(f"{action_name}: {method}")
    for rank, hit in enumerate(hits, 1):
        if not hit.is_relevant:
            status = "not relevant"
        else:
            status = "returned" if rank <= handler.max_results else f"beyond results: {handler.max_results}"
        click.secho(escape_control_characters(f"{rank}. {hit.citation}"), bold=True)
        click.echo(f"   {_format_scores(hit)} [{status}]")
        click.echo(textwrap.indent(escape_control_characters(hit.citation.text), "   "))
    is_found = any(hit.is_relevant for hit in hits)
    if not is_found:
        reason = "the best score is below min_score" if is_hybrid else "no passage has a keyword of the query"
        click.echo(f"not_found: {reason}")
    return is_found


def _format_scores(hit: Hit) -> str:
    if hit.similarity is None:
        return f"score {hit.score:.2f}"
    return f"score {hit.score:.2f} (similarity {hit.similarity:.2f}, full text {hit.full_text_score:.2f})"
