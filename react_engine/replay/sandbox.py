"""Gives each dialogue a disposable database, so that `sql` writes can run without changing any real data."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.actions import Action
from ..core.agent_spec import AgentSpec
from ..errors import UsageError
from ..handlers.sql.database import ActionDatabase, create_memory_engine
from ..handlers.sql.handler import SqlHandler
from ..handlers.sql.row_query import RowQuery
from ..support.database_url import parse_database_url

if TYPE_CHECKING:
    from sqlalchemy import Connection, Engine

_DEFAULT_PORTS = {"postgresql": 5432, "mysql": 3306}
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


def create_sandbox(spec: AgentSpec, test_source: str | None) -> DatabaseSandbox | None:
    """Return None if the agent runs no SQL, or if it has a real database and `test_source` is None."""
    actions = spec.actions.values()
    callables = [action.handler for action in actions]
    callables += [precondition.fetch_row for action in actions for precondition in action.preconditions]
    database = next((item.database for item in callables if isinstance(item, (SqlHandler, RowQuery))), None)
    if database is None or (test_source is None and not database.is_embedded):
        return None
    return DatabaseSandbox(database, test_source)


class DatabaseSandbox:
    """Replaces `database`, the agent's own, with disposable instances of `test_source`, or of its `.sql` file."""

    def __init__(self, database: ActionDatabase, test_source: str | None) -> None:
        self._database = database
        self._lock = threading.Lock()
        if test_source is None:
            # A new instance, because the agent's own may have been changed by earlier dialogues.
            self._template = ActionDatabase(database.source, database.base_directory)
            self._template.get_engine()
            return
        try:
            self._template = ActionDatabase(test_source, Path())
            self._validate_template()
            self._template.get_engine()
        except ValueError as error:
            raise UsageError(f"--database: {error}") from None
        self._require_connection()

    def _require_connection(self) -> None:
        from sqlalchemy.exc import SQLAlchemyError

        try:
            with self._template.connect():
                pass
        except SQLAlchemyError as error:  # the driver's message may contain credentials
            raise UsageError(f"--database: the connection failed with {type(error).__name__}") from None

    def covers_action(self, action: Action) -> bool:
        return isinstance(action.handler, SqlHandler) and action.handler.database is self._database

    def _validate_template(self) -> None:
        dialect = self._template.dialect
        if dialect != self._database.dialect:
            raise ValueError(
                f"its dialect is {dialect}, and the agent's is {self._database.dialect}. "
                "To replace a server with an .sql file, use --set database=FILE.sql"
            )
        if dialect == "sqlite":
            return
        if dialect not in _DEFAULT_PORTS:
            raise ValueError(f"the dialect must be sqlite, postgresql or mysql, not {dialect}")
        if _get_address(self._template) == _get_address(self._database):
            raise ValueError("it is the agent's own database, which replay never writes to; name a test database")

    @contextmanager
    def open_database(self) -> Iterator[ActionDatabase]:
        """Redirect the agent's connections, in this context, to a database whose changes are discarded on exit."""
        open_instance = self._open_copy if self._template.dialect == "sqlite" else self._open_transaction
        with open_instance() as instance, self._database.redirect_connections(instance):
            yield instance

    @contextmanager
    def _open_copy(self) -> Iterator[ActionDatabase]:
        memory_connection = sqlite3.connect(":memory:", check_same_thread=False)
        with closing(memory_connection):
            with self._lock, self._template.connect() as connection:
                source_connection = connection.connection.driver_connection
                assert source_connection is not None
                source_connection.backup(memory_connection)
            engine = create_memory_engine(memory_connection)
            try:
                yield _CopiedDatabase(self._template, engine)
            finally:
                engine.dispose()

    @contextmanager
    def _open_transaction(self) -> Iterator[ActionDatabase]:
        # Concurrent dialogues would wait for each other's row locks, so they run one at a time.
        with self._lock, self._template.connect() as connection:
            connection.begin()
            yield _TransactionDatabase(self._template, connection)


def _get_address(database: ActionDatabase) -> tuple[object, ...]:
    url = parse_database_url(database.source)
    host = (url.host or "localhost").lower()
    port = url.port or _DEFAULT_PORTS[database.dialect]
    return "localhost" if host in _LOOPBACK_HOSTS else host, port, url.database or url.username


class _CopiedDatabase(ActionDatabase):
    def __init__(self, template: ActionDatabase, engine: Engine) -> None:
        super().__init__(template.source, template.base_directory)
        self._engine = engine


class _TransactionDatabase(ActionDatabase):
    """Runs everything in one transaction that is never committed. A commit only releases a savepoint."""

    def __init__(self, template: ActionDatabase, connection: Connection) -> None:
        super().__init__(template.source, template.base_directory)
        self._connection = connection

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        savepoint = self._connection.begin_nested()
        vars(self._connection).update(commit=savepoint.commit, rollback=savepoint.rollback)
        try:
            yield self._connection
        finally:
            if savepoint.is_active:
                savepoint.rollback()
