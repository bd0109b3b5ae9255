"""The database of an agent's `sql` actions, and the differences between dialects.

Nothing is opened before the first call. Every statement has a server-side timeout, and a read runs in a
read-only transaction.
"""

from __future__ import annotations

import datetime
import json
import math
import re
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import FileError
from ...support.database_url import create_database_engine, parse_database_url
from ...support.forks import ProcessLocal, defer_fork
from ...support.text_files import read_text
from ..values import to_json_value
from .mysql import kill_after_timeout

if TYPE_CHECKING:
    from sqlalchemy import Connection, Engine

_URL = re.compile(r"(\w+)(\+\w+)?://")
_DIALECTS = {"postgres": "postgresql", "mariadb": "mysql"}
_MAX_TIMEOUT_SECONDS = 24 * 3600.0
_MYSQL_TRUNCATED_VALUE = 1292
# PostgreSQL's SQLSTATEs, MySQL's error numbers and SQLite's messages.
_CONFLICT_ERROR_CODES = {"40001", "40P01", 1020, 1213, "database is locked"}
_TIMEOUT_ERROR_CODES = {"57014", "55P03", 1205, 1317, 1969, 3024, "interrupted"}

# The database whose connections are redirected in this context, and its replacement.
_redirect: ContextVar[tuple[ActionDatabase, ActionDatabase] | None] = ContextVar("database_redirect", default=None)


class ActionDatabase:
    """A SQLAlchemy URL, or an `.sql` file that fills a private SQLite database in memory."""

    def __init__(self, source: str, base_directory: Path) -> None:
        url = _URL.match(source)
        if not url and not source.lower().endswith(".sql"):
            raise ValueError("the database must be an .sql file, or a URL such as sqlite:///data.db")
        self.dialect = _DIALECTS.get(url[1], url[1]) if url else "sqlite"
        self.source = source
        self.base_directory = base_directory.absolute()
        self.is_embedded = not url
        self._engine: Engine | None = None
        self._lock = ProcessLocal(threading.Lock)

    def get_engine(self) -> Engine:
        """Populate an embedded database, but connect to no server. Raise ValueError, or FileError for the script."""
        with self._lock.get():
            if self._engine is None:
                self._engine = (
                    _create_embedded_database(self.base_directory / self.source)
                    if self.is_embedded
                    else self._create_engine_from_url()
                )
                weakref.finalize(self, self._engine.dispose)
            return self._engine

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """Yield a pooled connection. Uncommitted changes are rolled back."""
        redirect = _redirect.get()
        if redirect and redirect[0] is self:
            with redirect[1].connect() as connection:
                yield connection
            return
        with defer_fork() if self.dialect == "sqlite" else nullcontext(), self.get_engine().connect() as connection:
            yield connection

    @contextmanager
    def redirect_connections(self, replacement: ActionDatabase) -> Iterator[None]:
        """Make `connect` use `replacement` in the current context only. Replay uses it to run writes on a copy."""
        token = _redirect.set((self, replacement))
        try:
            yield
        finally:
            _redirect.reset(token)

    def close(self) -> None:
        """Close the connections. An embedded database loses its changes."""
        with self._lock.get():
            if self._engine is not None:
                self._engine.dispose()
            self._engine = None

    def apply_limits(self, connection: Connection, *, is_write: bool, row_limit: int, timeout: float | None) -> None:
        """Set the timeout, row limit and read-only mode. Other dialects rely on the rollback after a read."""
        execute = connection.exec_driver_sql
        seconds = min(timeout or _MAX_TIMEOUT_SECONDS, _MAX_TIMEOUT_SECONDS)
        milliseconds = math.ceil(seconds * 1000)
        if self.dialect == "sqlite":
            deadline = time.monotonic() + seconds
            driver: Any = connection.connection.driver_connection
            driver.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
            driver.execute(f"PRAGMA query_only = {int(not is_write)}")
        elif self.dialect == "postgresql":
            execute(
                f"SET LOCAL statement_timeout = {milliseconds}" + ("" if is_write else "; SET TRANSACTION READ ONLY")
            )
        elif self.dialect == "mysql":
            is_mariadb = getattr(connection.dialect, "is_mariadb", False)
            limit = f"max_statement_time = {seconds:f}" if is_mariadb else f"max_execution_time = {milliseconds}"
            # The protocol has no way to stop reading rows, so the server must stop sending them.
            execute(f"SET SESSION {limit}, sql_select_limit = {row_limit}")
            if not is_write and not connection.in_nested_transaction():  # it would commit the outer transaction
                execute("START TRANSACTION READ ONLY")

    def begin_write(self, connection: Connection, is_serializable: bool) -> None:
        """Start a transaction of several statements. A serializable one behaves as if no other ran concurrently."""
        if self.dialect == "sqlite":
            driver: Any = connection.connection.driver_connection
            driver.execute("PRAGMA query_only = 0")
            if not driver.in_transaction:
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # takes the write lock before the first read
        elif is_serializable and not connection.in_nested_transaction():
            # Unlike FOR UPDATE, this also covers aggregates and rows that do not exist yet.
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")

    def limit_write(self, connection: Connection, timeout: float | None) -> AbstractContextManager[None]:
        """Enforce `timeout` on a write where `apply_limits` cannot, which is on MySQL."""
        if timeout and self.dialect == "mysql" and not getattr(connection.dialect, "is_mariadb", False):
            return kill_after_timeout(connection, min(timeout, _MAX_TIMEOUT_SECONDS))
        return nullcontext()

    def to_bind_value(self, value: Any, number_as_text: bool = False) -> Any:
        """Convert `value` to a type that the driver accepts."""
        if number_as_text and isinstance(value, (int, float, Decimal)):
            return str(int(value) if isinstance(value, bool) else value)
        if isinstance(value, (dict, list, tuple)):
            is_array = self.dialect == "postgresql" and not isinstance(value, dict)  # as in `= ANY(:name)`
            if is_array and not any(isinstance(item, dict) for item in value):
                return list(value)
            return json.dumps(to_json_value(value), ensure_ascii=False)
        if self.dialect != "sqlite" or isinstance(value, bytes):
            return value
        if isinstance(value, str) and "\0" in value:  # recent SQLite ignores the rest, so "1\0x" would equal 1
            from sqlalchemy.exc import ArgumentError

            raise ArgumentError("a text parameter contains a NUL character")
        # SQLite's own date functions write a space. A Decimal bound as text would be greater than every number.
        return value.isoformat(" ") if isinstance(value, datetime.datetime) else to_json_value(value)

    def get_coercion_warning(self, connection: Connection) -> str | None:
        """Return MySQL's warning that it coerced text such as 'u1001' to a number, and so matched wrong rows."""
        if self.dialect != "mysql":
            return None
        warnings = connection.exec_driver_sql("SHOW WARNINGS LIMIT 64").all()
        return next((message for _, error_code, message in warnings if error_code == _MYSQL_TRUNCATED_VALUE), None)

    def count_changed_rows(self, connection: Connection, reported_count: int) -> int:
        if reported_count < 0 and self.dialect == "sqlite":  # the driver does not count a write that opens with WITH
            return int(connection.exec_driver_sql("SELECT changes()").scalar_one())
        return reported_count

    def _create_engine_from_url(self) -> Engine:
        url = parse_database_url(self.source)
        if self.dialect == "sqlite" and "uri" not in url.query:
            path = self.base_directory / (url.database or "")
            if not path.is_file():  # SQLite would create an empty database
                raise ValueError(f"there is no database file {path}")
            url = url.set(database=str(path))
        return create_database_engine(url)


def is_transient_error(error: BaseException) -> bool:
    """Whether a driver's error shows that the statement was rolled back, and may succeed if it is retried."""
    return is_conflict_error(error) or not _TIMEOUT_ERROR_CODES.isdisjoint(_get_error_codes(error))


def is_conflict_error(error: BaseException) -> bool:
    """Whether the transaction failed because of a concurrent one: a serialization failure, a deadlock or a lock."""
    return not _CONFLICT_ERROR_CODES.isdisjoint(_get_error_codes(error))


def _get_error_codes(error: BaseException) -> tuple[object, ...]:
    return (getattr(error, "sqlstate", None), *error.args[:1])


def _create_embedded_database(script: Path) -> Engine:
    source = read_text(script)
    connection = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
    start = 0
    for end in [*(match.end() for match in re.finditer(";", source)), len(source)]:
        statement = source[start:end]
        if end < len(source) and not sqlite3.complete_statement(statement):
            continue
        try:
            connection.execute(statement)
        except sqlite3.Error as error:
            connection.close()
            statement_text = re.sub(r"\A(?:\s+|--.*)*", "", statement)
            raise FileError(script, source.count("\n", 0, end - len(statement_text)) + 1, str(error)) from None
        start = end
    connection.commit()
    return create_memory_engine(connection)


def create_memory_engine(connection: sqlite3.Connection) -> Engine:
    """Return an engine that owns `connection`, the only one to an in-memory database."""
    from sqlalchemy.pool import QueuePool

    connection.execute("PRAGMA foreign_keys = ON")
    connection.isolation_level = "DEFERRED"
    # A pool of one lends the only connection to one thread at a time.
    options = {"poolclass": QueuePool, "pool_size": 1, "max_overflow": 0, "pool_pre_ping": False}
    engine = create_database_engine("sqlite://", creator=lambda: connection, **options)
    engine.connect().close()  # the pool now owns the connection, so `dispose` closes it
    return engine
