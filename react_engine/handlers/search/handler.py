"""The `search` handler and its factory."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ...core.citations import Retrieval, format_passage
from ...core.results import Call, Notice, Outcome, Result, to_text
from ...models.embedding import DEFAULT_EMBEDDING_MODEL, TextEncoder, resolve_encoder
from ...models.local import LocalModel
from ...support.yaml_nodes import YamlNode
from .knowledge_base import KnowledgeBase
from .ranking import DEFAULT_MIN_SCORE

DEFAULT_DIRECTORY = "knowledge"
DEFAULT_MAX_RESULTS = 2


class SearchHandler:
    """Uses the call's first argument as the query, and returns at most `max_results` relevant passages."""

    def __init__(
        self,
        knowledge_base: KnowledgeBase,
        max_results: int = DEFAULT_MAX_RESULTS,
        min_score: float = DEFAULT_MIN_SCORE,
    ) -> None:
        self.knowledge_base = knowledge_base
        self.max_results = max_results
        self.min_score = min_score
        self._has_small_model = False

    def configure_model(self, is_small: bool, embedding_model: str | None) -> bool:
        """Apply the defaults for the agent's chat model. Return whether the encoder, and so the index, has changed."""
        self._has_small_model = is_small
        encoder = resolve_encoder(embedding_model, DEFAULT_EMBEDDING_MODEL if is_small else None)
        if encoder is self.knowledge_base.encoder:
            return False
        self.knowledge_base.set_encoder(encoder)
        return True

    def list_topics(self, limit: int) -> list[str]:
        """Return what the documents are about, for routing: the innermost part of their first `limit` headings."""
        return list(dict.fromkeys(heading.rpartition(" > ")[2] for heading in self.knowledge_base.list_headings(limit)))

    def __call__(self, call: Call) -> Result:
        query = to_text(next(iter(call.args.values()), ""))
        hits = self.knowledge_base.search(query, self.max_results, self.min_score)
        citations = tuple(hit.citation for hit in hits if hit.is_relevant)
        retrieval = Retrieval(citations, is_extractive=self._has_small_model or isinstance(call.model, LocalModel))
        if not citations:
            return Result(Outcome.NOT_FOUND, notice=Notice("no_passage"), retrieval=retrieval)
        text = "\n\n".join(format_passage(citation.heading, citation.text) for citation in citations)
        return Result(Outcome.SUCCESS, text, retrieval=retrieval)


def create_search_handler(
    keys: Mapping[str, YamlNode], front_matter: YamlNode, agent_directory: Path, encoder: TextEncoder | None
) -> SearchHandler:
    directory = agent_directory / (keys["folder"].as_text() if "folder" in keys else DEFAULT_DIRECTORY)
    if not directory.is_dir():
        raise keys.get("folder", front_matter).build_error(f"there is no folder {directory}")
    max_results = keys["results"].as_type("integer", minimum=1) if "results" in keys else DEFAULT_MAX_RESULTS
    min_score = float(keys["min_score"].as_type("number", minimum=0)) if "min_score" in keys else DEFAULT_MIN_SCORE
    return SearchHandler(KnowledgeBase(directory, encoder), max_results, min_score)
