"""The search index of a directory: one SQLite file in the cache directory, shared by any number of processes.

Changes are committed in batches, so indexing resumes after a kill. Each transaction has its own connection.
"""

from __future__ import annotations

import hashlib
import json
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ...core.citations import format_passage
from ...errors import FileError, FileWarning
from ...support.environment import get_cache_directory
from ...support.forks import defer_fork
from .analyzer import get_analyzer, load_language_data
from .files import get_file_signature, scan_directory
from .passages import Passage, read_passages
from .progress import track_progress

INDEX_VERSION = 4  # incremented with any change to the schema, the passages or the terms
LOCK_TIMEOUT = 600  # seconds; another process may be indexing
COMMIT_INTERVAL = 0.5  # seconds of reading files between commits

# `heading_terms` and `body_terms` have a space on each side of every term. `terms` holds document frequencies, which
# FTS5 would recount for every query. A passage is in `embedding_queue` until it has rows in `vectors` and `codes`.
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (name BLOB PRIMARY KEY, signature TEXT, errors TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file BLOB, digest BLOB, page INT, heading TEXT, text TEXT,
    heading_terms TEXT, body_terms TEXT
);
CREATE INDEX IF NOT EXISTS passages_by_file ON passages (file);
CREATE VIRTUAL TABLE IF NOT EXISTS full_text USING fts5(heading_terms, body_terms, content='', tokenize='ascii');
CREATE TABLE IF NOT EXISTS terms (term TEXT PRIMARY KEY, frequency INT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS embedding_queue (id INTEGER PRIMARY KEY, texts TEXT);
CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS codes (id INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS metadata (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
PRAGMA user_version = 1;
COMMIT;
"""
# Corpus totals, stored in `terms` under keys that no text can produce.
PASSAGE_COUNT_KEY = "#passages"
TERM_COUNT_KEY = "#terms"


class _FileContent(NamedTuple):
    name: bytes
    signature: str | None  # None if the file was deleted
    passages: Sequence[Passage] = ()
    errors: Sequence[FileError] = ()


class SearchIndex:
    def __init__(self, directory: Path, encoder_name: str | None = None) -> None:
        self.directory = directory
        self._has_encoder = encoder_name is not None
        identity = json.dumps([INDEX_VERSION, str(directory), encoder_name, load_language_data()])
        digest = hashlib.sha256(identity.encode()).hexdigest()[:24]
        self.path = get_cache_directory().absolute() / "search" / f"{digest}.sqlite"

    @contextmanager
    def open_transaction(self, is_write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            cause = f"{error.strerror}: set REACT_ENGINE_CACHE to a writable directory"
            raise FileError(self.path.parent, None, cause) from None
        with (
            defer_fork(),
            closing(sqlite3.connect(self.path, timeout=LOCK_TIMEOUT, isolation_level=None)) as database,
            database,
        ):
            if not database.execute("PRAGMA user_version").fetchone()[0]:
                database.executescript(_SCHEMA)
            database.execute("BEGIN IMMEDIATE" if is_write else "BEGIN")
            yield database

    def sync_files(self) -> tuple[int, list[FileError]]:
        """Index the files that changed. Return the file count, and an error for each skipped file or part of one."""
        # The index is read before the scan, or a file that another process has just added would count as deleted.
        with self.open_transaction() as database:
            indexed = dict(database.execute("SELECT name, signature FROM files"))
        signatures = scan_directory(self.directory)
        batch = [_FileContent(name, None) for name in indexed.keys() - signatures.keys()]
        changed = sorted(name for name, signature in signatures.items() if indexed.get(name) != signature)
        commit_at = time.monotonic() + COMMIT_INTERVAL
        with track_progress("Reading", len(changed), "file") as advance:
            for name in changed:
                batch.append(_FileContent(name, signatures[name], *read_passages(self._get_path(name))))
                if time.monotonic() >= commit_at:
                    self._write_files(batch)
                    batch = []
                    commit_at = time.monotonic() + COMMIT_INTERVAL
                advance(1)
            self._write_files(batch)
        return len(signatures), self._read_errors()

    def is_current(self, database: sqlite3.Connection, name: bytes) -> bool:
        (signature,) = database.execute("SELECT signature FROM files WHERE name = ?", [name]).fetchone()
        return bool(signature == get_file_signature(str(self._get_path(name))))

    def _get_path(self, name: bytes) -> Path:
        return self.directory / os.fsdecode(name)

    def _read_errors(self) -> list[FileError]:
        with self.open_transaction() as database:
            rows = database.execute("SELECT name, errors FROM files WHERE errors != '[]'").fetchall()
        return [
            (FileWarning if is_warning else FileError)(self._get_path(name), line, cause)
            for name, errors in rows
            for line, cause, is_warning in json.loads(errors)
        ]

    def _write_files(self, batch: Sequence[_FileContent]) -> None:
        if not batch:
            return
        frequency_changes: Counter[str] = Counter()
        with self.open_transaction(is_write=True) as database:
            for content in batch:
                self._write_file(database, content, frequency_changes)
            database.executemany(
                "INSERT INTO terms VALUES (?, ?)"
                " ON CONFLICT (term) DO UPDATE SET frequency = frequency + excluded.frequency",
                sorted(frequency_changes.items()),
            )

    def _write_file(self, database: sqlite3.Connection, content: _FileContent, changes: Counter[str]) -> None:
        """An unchanged passage keeps its row, so that editing one entry of a file encodes only that entry."""
        stale_ids = dict(database.execute("SELECT digest, id FROM passages WHERE file = ?", [content.name]))
        for digest, passage in {_compute_digest(passage): passage for passage in content.passages}.items():
            if digest in stale_ids:
                database.execute("UPDATE passages SET page = ? WHERE id = ?", [passage.page, stale_ids.pop(digest)])
            else:
                self._insert_passage(database, content.name, digest, passage, changes)
        for passage_id in stale_ids.values():
            _delete_passage(database, passage_id, changes)
        database.execute("DELETE FROM files WHERE name = ?", [content.name])
        if content.signature is not None:
            errors = json.dumps([(error.line, error.cause, isinstance(error, FileWarning)) for error in content.errors])
            database.execute("INSERT INTO files VALUES (?, ?, ?)", [content.name, content.signature, errors])

    def _insert_passage(
        self, database: sqlite3.Connection, name: bytes, digest: bytes, passage: Passage, changes: Counter[str]
    ) -> None:
        heading = " > ".join(passage.headings)
        heading_terms = _join_terms(heading or os.path.splitext(name.decode(errors="ignore"))[0])
        body_terms = _join_terms("\n".join([passage.text, *passage.alternatives]))
        row = [name, digest, passage.page, heading, passage.text, heading_terms, body_terms]
        passage_id = database.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        database.execute(
            "INSERT INTO full_text (rowid, heading_terms, body_terms) VALUES (?, ?, ?)",
            [passage_id, heading_terms, body_terms],
        )
        _update_frequencies(changes, heading_terms + body_terms, 1)
        if self._has_encoder:
            texts = [format_passage(heading, passage.text), *passage.headings[-1:], *passage.alternatives]
            database.execute("INSERT INTO embedding_queue VALUES (?, ?)", [passage_id, json.dumps(texts)])


def format_placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _delete_passage(database: sqlite3.Connection, passage_id: int, changes: Counter[str]) -> None:
    terms = database.execute("SELECT heading_terms, body_terms FROM passages WHERE id = ?", [passage_id]).fetchone()
    database.execute(
        "INSERT INTO full_text (full_text, rowid, heading_terms, body_terms) VALUES ('delete', ?, ?, ?)",
        [passage_id, *terms],
    )
    _update_frequencies(changes, "".join(terms), -1)
    for table in ("passages", "embedding_queue", "vectors", "codes"):
        database.execute(f"DELETE FROM {table} WHERE id = ?", [passage_id])


def _update_frequencies(changes: Counter[str], joined_terms: str, sign: int) -> None:
    terms = joined_terms.split()
    (changes.update if sign > 0 else changes.subtract)({PASSAGE_COUNT_KEY, *terms})
    changes[TERM_COUNT_KEY] += sign * len(terms)


def _join_terms(text: str) -> str:
    return f" {' '.join(get_analyzer().extract_terms(text))} "


def _compute_digest(passage: Passage) -> bytes:
    return hashlib.blake2b(json.dumps(passage._replace(page=None)).encode(), digest_size=12).digest()
