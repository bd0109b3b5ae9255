"""Full-text retrieval: FTS5 selects candidates at a bounded cost, and BM25F scores them.

FTS5's own `bm25()` cannot be the score: it is zero for a term in half of the passages, which in a small directory is
often the decisive one, and it cannot weight query terms or score a passage that only the encoder found.
"""

from __future__ import annotations

import math
import sqlite3

from .analyzer import Query
from .index import PASSAGE_COUNT_KEY, TERM_COUNT_KEY, format_placeholders

BM25_K1 = 1.2
BM25_B = 0.75
HEADING_WEIGHT = 3.0  # occurrences in the body that one occurrence in a heading counts as

MAX_TERMS = 32
MAX_RANKED_MATCHES = 2_000  # rows that FTS5 may rank for one query
MAX_CONJUNCTION_TERMS = 5
CANDIDATES_PER_QUERY = 50


class FullTextScorer:
    """Scores passages for one query, within one transaction."""

    def __init__(self, database: sqlite3.Connection, query: Query) -> None:
        self._database = database
        self._query = query
        keys = [PASSAGE_COUNT_KEY, TERM_COUNT_KEY, *query.weights]
        rows = database.execute(f"SELECT term, frequency FROM terms WHERE term IN ({format_placeholders(keys)})", keys)
        self._frequencies: dict[str, int] = dict(rows)
        passage_count = self._frequencies.get(PASSAGE_COUNT_KEY, 0)
        self._mean_length = max(self._frequencies.get(TERM_COUNT_KEY, 0), 1) / max(passage_count, 1)
        weights = {
            term: weight * _compute_idf(self._frequencies.get(term, 0), passage_count)
            for term, weight in query.weights.items()
        }
        total_weight = sum(weights.values())
        indexed_terms = sorted(filter(self._frequencies.get, weights), key=lambda term: (-weights[term], term))
        self._weights = {term: weights[term] / total_weight for term in indexed_terms[:MAX_TERMS]}

    def find_candidates(self) -> set[int]:
        """Rank by the rare terms. If others are too frequent to rank, add passages that hold most of the terms."""
        terms = [term for term in self._weights if term in self._query.keywords or term in self._query.characters]
        rare_terms = []
        budget = MAX_RANKED_MATCHES
        for term in terms:
            if self._frequencies[term] <= budget:
                rare_terms.append(f'"{term}"')
                budget -= self._frequencies[term]
        candidates = (
            self._find_row_ids(" OR ".join(rare_terms), f"bm25(full_text, {HEADING_WEIGHT})") if rare_terms else set()
        )
        if len(rare_terms) < len(terms):
            for count in range(min(len(terms), MAX_CONJUNCTION_TERMS), 0, -1):
                conjunction = " AND ".join(f'"{term}"' for term in terms[:count])
                matches = self._find_row_ids(conjunction)
                candidates |= matches
                if len(matches) == CANDIDATES_PER_QUERY:  # there are more; include those with the terms in a heading
                    return candidates | self._find_row_ids(f"heading_terms: ({conjunction})")
        return candidates

    def score_passage(self, heading_terms: str, body_terms: str) -> float:
        """Return BM25F divided by the query's weight: 1 for each query term once in a passage of mean length."""
        heading = heading_terms.split()
        body = body_terms.split()
        saturation = BM25_K1 * (1 - BM25_B + BM25_B * (len(heading) + len(body)) / self._mean_length)
        frequencies: dict[str, float] = {}
        for terms, field_weight in ((heading, HEADING_WEIGHT), (body, 1.0)):
            for term in filter(self._weights.__contains__, terms):
                frequencies[term] = frequencies.get(term, 0.0) + field_weight
        return (BM25_K1 + 1) * sum(
            self._weights[term] * count / (count + saturation) for term, count in frequencies.items()
        )

    def has_keyword_match(self, terms: str) -> bool:
        """Whether `terms` has a whole word of the query, or most of its Chinese characters."""
        characters = self._query.characters
        if any(f" {keyword} " in terms for keyword in self._query.keywords):
            return True
        return 2 * sum(character in terms for character in characters) > len(characters)

    def _find_row_ids(self, expression: str, order: str = "rowid") -> set[int]:
        statement = f"SELECT rowid FROM full_text WHERE full_text MATCH ? ORDER BY {order} LIMIT ?"
        return {rowid for (rowid,) in self._database.execute(statement, [expression, CANDIDATES_PER_QUERY])}


def _compute_idf(frequency: int, passage_count: int) -> float:
    return math.log(1 + (passage_count - frequency + 0.5) / (frequency + 0.5))
