"""Combines the full-text score with the embedding similarity, and decides which passages are relevant."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...core.citations import Citation
from .analyzer import Query
from .full_text import FullTextScorer
from .index import format_placeholders

FULL_TEXT_WEIGHT = 0.25  # of the full-text score; the similarity has weight 1
DEFAULT_MIN_SCORE = 0.28  # with an encoder, the best passage must reach this score
MIN_SCORE_RATIO = 0.4  # any other passage must reach this fraction of the best score
SEMANTIC_CANDIDATES = 30

# Maps the full-text candidates to the similarities of these and of the nearest passages.
SimilaritySource = Callable[[Sequence[int]], Mapping[int, float]]


class Hit(NamedTuple):
    citation: Citation
    file_name: bytes
    score: float
    full_text_score: float
    similarity: float | None  # None without an encoder
    is_relevant: bool


class _Candidate(NamedTuple):
    is_eligible: bool
    score: float
    full_text_score: float
    passage_id: int


def rank_passages(
    database: sqlite3.Connection, query: Query, get_similarities: SimilaritySource | None, min_score: float
) -> Iterator[Hit]:
    """Yield the candidates with distinct texts, best first. Those that are not relevant come last."""
    scorer = FullTextScorer(database, query)
    matched_ids = scorer.find_candidates()
    similarities = get_similarities(list(matched_ids)) if get_similarities else {}
    ids = list(matched_ids.union(sorted(similarities, key=similarities.__getitem__)[-SEMANTIC_CANDIDATES:]))
    statement = f"SELECT id, heading_terms, body_terms FROM passages WHERE id IN ({format_placeholders(ids)})"
    candidates = []
    for passage_id, heading_terms, body_terms in database.execute(statement, ids):
        full_text_score = scorer.score_passage(heading_terms, body_terms)
        score = similarities[passage_id] + FULL_TEXT_WEIGHT * full_text_score if similarities else full_text_score
        is_eligible = bool(similarities) or scorer.has_keyword_match(heading_terms + body_terms)
        candidates.append(_Candidate(is_eligible, score, full_text_score, passage_id))
    candidates.sort(key=lambda candidate: (not candidate.is_eligible, -candidate.score, candidate.passage_id))
    best_score = candidates[0].score if candidates else 0.0
    threshold = min_score if similarities and best_score < min_score else MIN_SCORE_RATIO * best_score
    seen_texts = set()
    for is_eligible, score, full_text_score, passage_id in candidates:
        statement = "SELECT file, heading, page, text FROM passages WHERE id = ?"
        file_name, heading, page, text = database.execute(statement, [passage_id]).fetchone()
        if (heading, text) not in seen_texts:
            seen_texts.add((heading, text))
            citation = Citation(file_name.decode(errors="replace").replace(os.sep, "/"), heading, page, text)
            is_relevant = is_eligible and score >= threshold
            yield Hit(citation, file_name, score, full_text_score, similarities.get(passage_id), is_relevant)
