"""Runs transactions, retries transient failures and reports errors without stored data or passwords.

If a connection fails around COMMIT, the outcome is unknown and the operation is retried. Every operation passed to
`run_write` must therefore be idempotent.
"""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy import exc

from ..core.redaction import redact_secrets
from ..errors import StoreError, UsageError
from ..support.database_url import create_database_engine, get_sqlite_path, parse_database_url
from ..support.forks import ProcessLocal, defer_fork
from . import schema

T = TypeVar("T")

TIMEOUT_SECONDS = 30  # for a lock or a server response

_SESSION_STATEMENTS = {
    "sqlite": ["PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL", "PRAGMA secure_delete = ON"],
    "postgresql": [],
    "mysql": [f"SET innodb_lock_wait_timeout = {TIMEOUT_SECONDS}", "/*M! SET idle_transaction_timeout = 10 */"],
}
# Without these timeouts, a worker that dies in a transaction keeps its row locked until TCP times out. They use SET
# LOCAL, because session settings would leak to other clients of a transaction pooler.
_POSTGRESQL_TIMEOUTS = (
    f"SET LOCAL lock_timeout = '{TIMEOUT_SECONDS}s'; SET LOCAL idle_in_transaction_session_timeout = '10s'"
)
_SCHEMA_LOCK = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": f"{_POSTGRESQL_TIMEOUTS}; SELECT pg_advisory_xact_lock(hashtext('react_engine_schema'))",
    "mysql": f"SELECT GET_LOCK('react_engine_schema', {TIMEOUT_SECONDS})",
}
_DRIVER_OPTIONS: dict[str, dict[str, Any]] = {
    "pysqlite": {"timeout": TIMEOUT_SECONDS, "isolation_level": None, "check_same_thread": False},
    "psycopg": {"tcp_user_timeout": TIMEOUT_SECONDS * 1000, "keepalives_idle": TIMEOUT_SECONDS // 3},
    "pymysql": {"read_timeout": 2 * TIMEOUT_SECONDS, "write_timeout": 2 * TIMEOUT_SECONDS},
}
# Closing a descriptor drops the process's POSIX locks on its file, so no thread may connect during the creation.
_file_creation_lock = threading.Lock()


class StoreDatabase:
    def __init__(self, url: str, pool_size: int, retry_timeout: float) -> None:
        self._retry_timeout = retry_timeout
        self._is_schema_ready = False
        self._schema_lock = ProcessLocal(threading.Lock)
        try:
            self.engine = _create_engine(url, pool_size)
        except ValueError as error:
            raise UsageError(f"store: {error}") from None
        self._backend_name = _get_backend_name(self.engine.url)
        sa.event.listen(self.engine, "connect", partial(_configure_session, self._backend_name))
        if self._backend_name == "sqlite":
            sa.event.listen(self.engine, "do_connect", partial(_create_private_file, self.engine.url))
        weakref.finalize(self, self.engine.dispose)

    def run_read(self, operation: Callable[[sa.Connection], T]) -> T:
        return self._run_transaction(operation, "BEGIN")

    def run_write(self, operation: Callable[[sa.Connection], T]) -> T:
        return self._run_transaction(operation, "BEGIN IMMEDIATE")

    def truncate_wal(self) -> None:
        """`secure_delete` overwrites deleted rows in SQLite's main file, but copies remain in the WAL until this."""
        if self._backend_name == "sqlite":
            self._run_transaction(
                lambda connection: connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all(), None
            )

    def close(self) -> None:
        # The pool is kept: a connection that the lease thread is using returns to it, and is closed with the store.
        self.engine.pool.dispose()
        self._is_schema_ready = False  # an in-memory database is lost with its connection

    def _run_transaction(self, operation: Callable[[sa.Connection], T], sqlite_begin: str | None) -> T:
        backoff_seconds = 0.005
        deadline = None
        while True:
            try:
                with defer_fork() if self._backend_name == "sqlite" else nullcontext():
                    return self._run_once(operation, sqlite_begin)
            except exc.SQLAlchemyError as error:
                cause = self._describe_error(error)
                is_transient = self._is_transient_error(error)
            deadline = deadline or time.monotonic() + self._retry_timeout
            if not is_transient or time.monotonic() > deadline:
                raise StoreError(f"the store failed: {cause}")  # outside `except`, so the driver's error is not chained
            backoff_seconds = min(2 * backoff_seconds, 0.5)
            time.sleep(backoff_seconds)

    def _run_once(self, operation: Callable[[sa.Connection], T], sqlite_begin: str | None) -> T:
        if not self._is_schema_ready:
            self._ensure_schema()
        with self.engine.begin() as connection:
            if self._backend_name == "postgresql":
                connection.exec_driver_sql(_POSTGRESQL_TIMEOUTS)
            elif self._backend_name == "sqlite" and sqlite_begin:
                connection.exec_driver_sql(sqlite_begin)
            return operation(connection)

    def _ensure_schema(self) -> None:
        with self.engine.connect() as connection, self._schema_lock.get():
            if not self._is_schema_ready and schema.read_schema_version(connection) is None:
                connection.rollback()
                connection.exec_driver_sql(_SCHEMA_LOCK[self._backend_name])
                try:
                    if schema.read_schema_version(connection) is None:
                        schema.create_tables(connection)
                    connection.commit()
                finally:
                    if self._backend_name == "mysql":  # GET_LOCK is held until the connection closes
                        connection.invalidate()
            self._is_schema_ready = True

    def _is_transient_error(self, error: exc.SQLAlchemyError) -> bool:
        if not isinstance(error, exc.DBAPIError):
            return False
        if self._backend_name == "sqlite":
            return "locked" in str(error.orig)
        # An IntegrityError is a race to create one dialogue. Before the first success, assume a wrong URL.
        is_retryable = self._is_schema_ready and isinstance(error, (exc.OperationalError, exc.IntegrityError))
        return is_retryable or error.connection_invalidated

    def _describe_error(self, error: exc.SQLAlchemyError) -> str:
        """An error about a statement may quote its data, so only the error's type and code are returned."""
        original = getattr(error, "orig", None) or error
        if self._backend_name == "sqlite" and isinstance(error, exc.DBAPIError):
            return f"{self.engine.url.database}: {original}"
        if isinstance(error, exc.OperationalError):
            url = self.engine.url
            return redact_secrets(str(original).partition("\n")[0], [url.password, url.query.get("password")])
        code = next((f" {arg}" for arg in original.args if isinstance(arg, int)), "")
        return f"{type(original).__name__}{code}"


def _configure_session(backend_name: str, connection: Any, _: object) -> None:
    cursor = connection.cursor()
    for statement in _SESSION_STATEMENTS[backend_name]:
        cursor.execute(statement)
    cursor.close()
    connection.commit()


def _create_private_file(url: sa.URL, *_: object) -> None:
    """SQLite would create the file with mode 0644. It gives the WAL and SHM files the mode of this one."""
    if (path := get_sqlite_path(url)) and url.query.get("mode", "rwc") == "rwc":
        with _file_creation_lock, suppress(OSError):  # it exists, or SQLite reports why it cannot be opened
            path.resolve().touch(mode=0o600, exist_ok=False)


def _get_backend_name(url: sa.URL) -> str:
    backend_name = url.get_backend_name().replace("mariadb", "mysql")
    if backend_name not in _SESSION_STATEMENTS:
        raise ValueError(f"the URL must begin with sqlite:///, postgresql:// or mysql://, not {backend_name}://")
    return backend_name


def _create_engine(url: str, pool_size: int) -> sa.Engine:
    parsed_url = parse_database_url(url)
    # Every transaction ends before its connection is returned, so the pool's rollback is a wasted round trip.
    options: dict[str, Any] = {
        "pool_size": pool_size,
        "isolation_level": "READ COMMITTED",
        "pool_reset_on_return": None,
    }
    if _get_backend_name(parsed_url) == "sqlite":
        # SQLite allows one writer, and waiting in the pool is faster than its busy handler.
        options = {"pool_size": 1}
    defaults = _DRIVER_OPTIONS.get(parsed_url.get_driver_name(), {})
    return create_database_engine(
        parsed_url,
        poolclass=sa.QueuePool,
        max_overflow=0,
        pool_timeout=2 * TIMEOUT_SECONDS,
        pool_pre_ping=False,  # a dead connection fails on use and is retried, which saves a round trip
        connect_args={name: value for name, value in defaults.items() if name not in parsed_url.query},
        **options,
    )
