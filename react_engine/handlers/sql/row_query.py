"""The `query` of a precondition: a read whose first row supplies variables."""

from __future__ import annotations

import inspect
from dataclasses import replace
from typing import TYPE_CHECKING

from ...core.preconditions import PreconditionCheck, PreconditionResult, Variables
from ...core.results import Call
from .database import ActionDatabase
from .execution import CoercionError, describe_error, execute_statement
from .statements import parse_column_names, parse_statement

if TYPE_CHECKING:
    from sqlalchemy import Connection


class QueryError(Exception):
    """A query failed. The message contains no bound value."""


class RowQuery:
    def __init__(self, database: ActionDatabase, source: str) -> None:
        self.database = database
        self._statement = parse_statement(source, database.dialect)
        if self._statement.is_write:
            raise ValueError("a precondition's query must only read; the engine does the locking")
        self.parameters = frozenset(parameter.name for parameter in self._statement.bind_parameters)
        self.columns = parse_column_names(source, database.dialect)

    def __call__(self, call: Call) -> Variables | None:
        from sqlalchemy.exc import SQLAlchemyError

        try:
            with self.database.connect() as connection:
                self.database.apply_limits(connection, is_write=False, row_limit=1, timeout=call.timeout)
                return self.fetch_row(connection, call)
        except (SQLAlchemyError, CoercionError, OverflowError, UnicodeError) as error:
            raise QueryError(describe_error(error, call)) from None

    def fetch_row(self, connection: Connection, call: Call) -> Variables | None:
        output = execute_statement(self.database, connection, self._statement, call, row_limit=1)
        if not output.rows:
            return None
        # PostgreSQL converts an unquoted name to lower case, so the spelling comes from the query's text.
        spellings = {name.lower(): name for name in self.columns or ()}
        names = (spellings.get(name.lower(), name) for name in output.columns)
        return dict(zip(names, output.rows[0], strict=True))


def evaluate_in_transaction(check: PreconditionCheck, connection: Connection, call: Call) -> PreconditionResult:
    """Evaluate the preconditions with every query on `connection`, so that its locks cover their rows."""
    evaluation = check.evaluate()
    row = None
    while True:
        try:
            fetch_row, variables = evaluation.send(row)
        except StopIteration as stop:
            result: PreconditionResult = stop.value
            return result
        row_call = replace(call, variables=variables)
        if isinstance(fetch_row, RowQuery):
            row = fetch_row.fetch_row(connection, row_call)
        elif inspect.iscoroutinefunction(fetch_row):
            from ...support.threads import submit_awaitable  # imports asyncio, which loading an agent does not need

            row = submit_awaitable(fetch_row(row_call)).result(call.timeout)
        else:
            row = fetch_row(row_call)
