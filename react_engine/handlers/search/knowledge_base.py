"""Keeps the index of a directory current, and searches it.

A small directory is scanned before every query, and a large one in the background. The files of the returned passages
are always checked first, so withdrawn text is never served. While the encoder is unavailable, or passages are waiting
for it, ranking uses full text alone.
"""

from __future__ import annotations

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ...errors import FileError, ModelError
from ...models.embedding import TextEncoder
from ...support.forks import ProcessLocal
from .analyzer import MAX_QUERY_LENGTH, get_analyzer
from .index import SearchIndex
from .ranking import DEFAULT_MIN_SCORE, Hit, SimilaritySource, rank_passages

if TYPE_CHECKING:
    from .vectors import VectorStore

MAX_FOREGROUND_FILES = 200  # a larger directory is not scanned before each query
MAX_FOREGROUND_PASSAGES = 32  # more than this are not encoded before a query
SCAN_INTERVAL = 5.0  # seconds
ENCODER_RETRY_INTERVAL = 60.0  # seconds
THREAD_NAME = "react-engine-search"

T = TypeVar("T")

logger = logging.getLogger(__name__)


class KnowledgeBase:
    def __init__(self, directory: Path, encoder: TextEncoder | None = None) -> None:
        self.directory = directory.absolute()
        self.encoder = encoder
        self._file_count = 0
        self._logged_errors: set[str] = set()
        self._next_scan_time = time.monotonic() + SCAN_INTERVAL
        self._encoder_retry_time = 0.0
        self._sync_lock = ProcessLocal(threading.Lock)
        self._background_lock = ProcessLocal(threading.Lock)

    def set_encoder(self, encoder: TextEncoder | None) -> None:
        """Switch to the index of `encoder`. No search may be running."""
        self.encoder = encoder
        self._file_count = 0
        for name in ("_index", "_vectors"):
            vars(self).pop(name, None)

    def refresh_index(self) -> list[FileError]:
        """Index and encode everything now. Return the errors, which the caller reports."""
        errors = self._sync_files()
        self._logged_errors = set(map(str, errors))
        try:
            if self.encoder:
                self._retry_if_corrupt(self._prepare_vectors)
        except ModelError as error:
            self._encoder_retry_time = time.monotonic() + ENCODER_RETRY_INTERVAL
            errors.append(FileError(self.directory, None, f"only full-text search is available: {error}"))
        return errors

    def list_headings(self, limit: int) -> list[str]:
        def read_headings() -> list[str]:
            with self._index.open_transaction() as database:
                query = "SELECT DISTINCT heading FROM passages WHERE heading != '' ORDER BY id LIMIT ?"
                return [heading for (heading,) in database.execute(query, (limit,))]

        return self._retry_if_corrupt(read_headings)

    def search(self, text: str, limit: int, min_score: float = DEFAULT_MIN_SCORE) -> list[Hit]:
        """Return the best `limit` candidates, including those that are not relevant."""
        text = text[:MAX_QUERY_LENGTH]
        if self._file_count <= MAX_FOREGROUND_FILES or not self._index.path.exists():
            self._update_index(MAX_FOREGROUND_PASSAGES)
        query_vector = self._call_encoder(lambda: self._vectors.encode_query(text)) if text.strip() else None
        find_hits = partial(self._find_hits, text, query_vector, limit, min_score)
        hits, is_current = self._retry_if_corrupt(find_hits)
        if not is_current:
            self._update_index(MAX_FOREGROUND_PASSAGES)
            hits, _ = find_hits()
        if time.monotonic() > self._next_scan_time and self._background_lock.get().acquire(blocking=False):
            threading.Thread(target=self._update_in_background, name=THREAD_NAME, daemon=True).start()
        return hits

    @cached_property
    def _index(self) -> SearchIndex:
        return SearchIndex(self.directory, self.encoder.name if self.encoder else None)

    @cached_property
    def _vectors(self) -> VectorStore:
        assert self.encoder
        if not find_spec("numpy"):
            self.encoder.load()  # raises ModelError, which names the missing extra
        from .vectors import VectorStore

        return VectorStore(self._index, self.encoder)

    def _prepare_vectors(self) -> None:
        self._vectors.encode_queued_passages()
        with self._index.open_transaction() as database:
            self._vectors.load_codes(database)

    def _find_hits(self, text: str, query_vector: Any, limit: int, min_score: float) -> tuple[list[Hit], bool]:
        """Also return whether the files of the hits are unchanged since they were indexed."""
        query = get_analyzer().parse_query(text)
        with self._index.open_transaction() as database:

            def collect_hits(get_similarities: SimilaritySource | None) -> list[Hit]:
                return list(islice(rank_passages(database, query, get_similarities, min_score), limit))

            hits = None
            if query_vector is not None and self._vectors.is_complete(database):
                get_similarities = partial(self._vectors.compute_similarities, database, query_vector)
                hits = self._call_encoder(partial(collect_hits, get_similarities))
            if hits is None:
                hits = collect_hits(None)
            return hits, all(self._index.is_current(database, hit.file_name) for hit in hits)

    def _sync_files(self) -> list[FileError]:
        with self._sync_lock.get():
            self._file_count, errors = self._retry_if_corrupt(self._index.sync_files)
        return errors

    def _update_index(self, max_encoded_passages: int | None) -> None:
        messages = set(map(str, self._sync_files()))
        for message in sorted(messages - self._logged_errors):
            logger.warning("Search cannot index %s", message)
        self._logged_errors = messages
        self._call_encoder(lambda: self._vectors.encode_queued_passages(max_encoded_passages))

    def _update_in_background(self) -> None:
        try:
            self._update_index(max_encoded_passages=None)
        except (FileError, sqlite3.Error) as error:
            logger.error("The search index could not be updated: %s", error)
        finally:
            self._next_scan_time = time.monotonic() + SCAN_INTERVAL
            self._background_lock.get().release()

    def _call_encoder(self, function: Callable[[], T]) -> T | None:
        """Return None if there is no encoder, or if it has failed within `ENCODER_RETRY_INTERVAL`."""
        if not self.encoder or time.monotonic() < self._encoder_retry_time:
            return None
        try:
            return function()
        except ModelError as error:
            self._encoder_retry_time = time.monotonic() + ENCODER_RETRY_INTERVAL
            logger.warning("Search uses only full text for %g s: %s", ENCODER_RETRY_INTERVAL, error)
            return None

    def _retry_if_corrupt(self, function: Callable[[], T]) -> T:
        try:
            return function()
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # subclasses mean a lock timeout or a full disk
                raise
            logger.warning("The search index is corrupt and is being rebuilt: %s", error)
        self._index.path.unlink(missing_ok=True)
        self._index.sync_files()
        return function()
