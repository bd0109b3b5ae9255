"""Executes one parsed statement on an open connection."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ...core.results import Call, to_text
from ..values import get_template_values
from .database import ActionDatabase
from .statements import Statement

if TYPE_CHECKING:
    from sqlalchemy import Connection, CursorResult


class CoercionError(Exception):
    """MySQL converted text to a number to compare it, so the statement matched the wrong rows."""


class StatementOutput(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]] | None  # None if the statement has no result set
    affected_row_count: int | None = None  # None if there is a result set, or the count is meaningless

    @property
    def is_empty(self) -> bool:
        return self.affected_row_count == 0 if self.rows is None else not self.rows


def execute_statement(
    database: ActionDatabase, connection: Connection, statement: Statement, call: Call, row_limit: int
) -> StatementOutput:
    with _bind_and_execute(database, connection, statement, call) as cursor:
        if cursor.returns_rows:
            output = StatementOutput(list(cursor.keys()), cursor.fetchmany(row_limit))
        else:
            output = StatementOutput((), None, cursor.rowcount if statement.counts_rows else None)
    if warning := database.get_coercion_warning(connection):
        raise CoercionError(warning)
    if output.affected_row_count is None:
        return output
    return output._replace(affected_row_count=database.count_changed_rows(connection, output.affected_row_count))


def _bind_and_execute(
    database: ActionDatabase, connection: Connection, statement: Statement, call: Call
) -> CursorResult[Any]:
    from sqlalchemy import bindparam, text

    values = get_template_values(call)
    bound_values: dict[str, Any] = {}
    list_parameters: list[Any] = []
    for key, name, is_list, binds_text in statement.bind_parameters:
        value = values.get(name)
        if is_list:
            items = value if isinstance(value, (list, tuple, set)) else [value]
            bound_values[key] = [database.to_bind_value(item, binds_text) for item in items]
            list_parameters.append(bindparam(key, expanding=True))
        else:
            bound_values[key] = database.to_bind_value(value, binds_text)
    options = {"stream_results": not statement.is_write}
    clause = text(statement.text).bindparams(*list_parameters)
    return connection.execute(clause, bound_values, execution_options=options)


def describe_error(error: BaseException, call: Call) -> str:
    """Return the driver's message without the bound values, which may be secrets. Drivers may truncate them."""
    cause = getattr(error, "orig", None) or error
    message = f"{type(cause).__name__}: {cause}"
    groups = (value if isinstance(value, (list, tuple)) else [value] for value in get_template_values(call).values())
    for text in sorted((to_text(value) for group in groups for value in group), key=len, reverse=True):
        if len(text) > 3:
            message = re.sub(f"{re.escape(text[:24])}(?:{re.escape(text[24:])}|[^'\"]*)", "…", message)
    return message.partition("\n")[0]
