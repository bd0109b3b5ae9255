"""Stores passage embeddings, and finds the passages nearest to a query. This module needs NumPy.

A passage has one vector for its whole text, then one for its heading and each alternative wording. The sign bits of
all vectors are held in memory. A search selects candidates by Hamming distance, then reads only their vectors.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...errors import ModelError
from ...models.embedding import TextEncoder
from .analyzer import load_language_data
from .index import SearchIndex, format_placeholders
from .progress import track_progress

PASSAGES_PER_COMMIT = 64
HAMMING_CANDIDATES = 300  # vectors
WHOLE_TEXT_WEIGHT = 0.5  # the remainder goes to the passage's most similar vector


class _CodeTable(NamedTuple):
    revision: int | None
    passage_ids: Any  # one per vector
    words: Any  # uint64, shaped (words per code, vectors) so that each row is contiguous


class VectorStore:
    def __init__(self, index: SearchIndex, encoder: TextEncoder) -> None:
        self._index = index
        self._encoder = encoder
        self._codes = _CodeTable(None, None, None)

    def encode_queued_passages(self, limit: int | None = None) -> None:
        """Encode the passages that have no vectors, unless there are more than `limit`. Raises ModelError."""
        with self._index.open_transaction() as database:
            (count,) = database.execute("SELECT count(*) FROM embedding_queue").fetchone()
        if limit is not None and count > limit:
            return
        with track_progress("Encoding", count, "passage") as advance:
            while count and (encoded_count := self._encode_batch()):
                advance(encoded_count)

    def is_complete(self, database: sqlite3.Connection) -> bool:
        return database.execute("SELECT 1 FROM embedding_queue").fetchone() is None

    def encode_query(self, text: str) -> Any:
        return self._encoder.encode([text])[0]

    def load_codes(self, database: sqlite3.Connection) -> _CodeTable:
        metadata = _read_metadata(database)
        if metadata.get("revision") != self._codes.revision:
            code_size = 8 * -(-metadata.get("dimensions", 1) // 64)
            rows = database.execute("SELECT id, data FROM codes").fetchall()
            passage_ids: Any = np.repeat([row[0] for row in rows], [len(row[1]) // code_size for row in rows] or 0)
            words = np.frombuffer(b"".join(row[1] for row in rows), np.uint64).reshape(-1, code_size // 8)
            self._codes = _CodeTable(metadata.get("revision"), passage_ids, np.ascontiguousarray(words.T))
        return self._codes

    def compute_similarities(
        self, database: sqlite3.Connection, query_vector: Any, passage_ids: Sequence[int]
    ) -> dict[int, float]:
        """Return the similarity of `passage_ids` and of the nearest passages: 0 if unrelated, 1 if identical."""
        metadata = _read_metadata(database)
        if not metadata:
            return {}
        self._check_dimensions(metadata, len(query_vector))
        ids = list({*passage_ids, *self._find_nearest(self.load_codes(database), query_vector)})
        rows = database.execute(
            f"SELECT id, data FROM vectors WHERE id IN ({format_placeholders(ids)})", ids
        ).fetchall()
        if not rows:
            return {}
        vectors = np.frombuffer(b"".join(data for _, data in rows), np.float16).reshape(-1, len(query_vector))
        cosines = vectors.astype(np.float32) @ query_vector
        starts = np.cumsum([0, *(len(data) for _, data in rows[:-1])]) // vectors[0].nbytes
        scores = WHOLE_TEXT_WEIGHT * cosines[starts] + (1 - WHOLE_TEXT_WEIGHT) * np.maximum.reduceat(cosines, starts)
        scores = (scores - metadata["baseline"]) / max(1 - metadata["baseline"], 1e-6)
        return dict(zip((passage_id for passage_id, _ in rows), scores.tolist(), strict=True))

    @staticmethod
    def _find_nearest(codes: _CodeTable, query_vector: Any) -> Sequence[int]:
        if len(codes.passage_ids) <= HAMMING_CANDIDATES:
            return list(codes.passage_ids.tolist())
        distances: Any = np.zeros(len(codes.passage_ids), np.int32)
        for words, query_word in zip(codes.words, _pack_signs(query_vector[None])[0], strict=True):
            distances += np.bitwise_count(words ^ query_word)
        return list(codes.passage_ids[np.argpartition(distances, HAMMING_CANDIDATES)[:HAMMING_CANDIDATES]].tolist())

    def _encode_batch(self) -> int:
        """The encoder runs outside any transaction, so searches and other processes are not blocked."""
        with self._index.open_transaction() as database:
            rows = database.execute("SELECT id, texts FROM embedding_queue LIMIT ?", [PASSAGES_PER_COMMIT]).fetchall()
            metadata = _read_metadata(database)
        if not rows:
            return 0
        texts_by_id = {passage_id: json.loads(texts) for passage_id, texts in rows}
        vectors = self._encoder.encode([text for texts in texts_by_id.values() for text in texts], use_cache=False)
        metadata = metadata or {"dimensions": vectors.shape[1], "baseline": self._measure_baseline()}
        self._check_dimensions(metadata, vectors.shape[1])
        codes = _pack_signs(vectors)
        with self._index.open_transaction(is_write=True) as database:
            end = 0
            for passage_id, texts in texts_by_id.items():
                span = slice(end, end := end + len(texts))
                if database.execute("DELETE FROM embedding_queue WHERE id = ?", [passage_id]).rowcount:
                    data = vectors[span].astype(np.float16).tobytes()
                    database.execute("INSERT INTO vectors VALUES (?, ?)", [passage_id, data])
                    database.execute("INSERT INTO codes VALUES (?, ?)", [passage_id, codes[span].tobytes()])
            database.executemany("REPLACE INTO metadata VALUES (?, ?)", metadata.items())
            database.execute("REPLACE INTO metadata VALUES ('revision', random())")
        return len(rows)

    def _measure_baseline(self) -> float:
        """Return the mean cosine of unrelated sentences, which makes one threshold fit different encoders."""
        vectors = self._encoder.encode(load_language_data()["calibration_sentences"])
        return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())

    def _check_dimensions(self, metadata: dict[str, Any], dimensions: int) -> None:
        if dimensions != metadata["dimensions"]:
            raise ModelError(
                f"embedding_model now returns {dimensions} dimensions, but the index has {metadata['dimensions']}: "
                f"delete {self._index.path}"
            )


def _read_metadata(database: sqlite3.Connection) -> dict[str, Any]:
    return dict(database.execute("SELECT key, value FROM metadata"))


def _pack_signs(vectors: Any) -> Any:
    bits = np.pad(vectors > 0, [(0, 0), (0, -vectors.shape[1] % 64)])
    return np.packbits(bits, axis=1).view(np.uint64)
