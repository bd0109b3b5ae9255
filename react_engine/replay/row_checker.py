"""Runs the queries of `Expect: rows` assertions, each at the end of its turn."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from .expectations import RowsExpectation
from .steps import Recording

if TYPE_CHECKING:
    from ..handlers.sql.database import ActionDatabase

MAX_ROWS = 100
QUERY_TIMEOUT = 30  # seconds
NO_ROWS = "no rows"

_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")  # a leading zero marks an identifier


class RowChecker:
    def __init__(self, recording: Recording) -> None:
        self.mismatches: dict[RowsExpectation, str] = {}  # the actual rows, or the reason why there are none
        expectation_groups = [*(step.expectations for step in recording.steps), recording.expectations]
        self.pending = deque(
            (step_index, expectation)
            for step_index, expectations in enumerate(expectation_groups)
            for expectation in expectations
            if isinstance(expectation, RowsExpectation)
        )

    def check_rows(self, end_index: int, database: ActionDatabase | None, unavailable_reason: str) -> None:
        """Check the assertions of the steps before `end_index`. With no `database`, they fail."""
        while self.pending and self.pending[0][0] < end_index:
            _, expectation = self.pending.popleft()
            actual = _find_mismatch(expectation, database) if database else f"not checked: {unavailable_reason}"
            if actual is not None:
                self.mismatches[expectation] = actual


def _find_mismatch(expectation: RowsExpectation, database: ActionDatabase) -> str | None:
    from sqlalchemy.exc import SQLAlchemyError

    from ..handlers.sql.handler import format_cell
    from ..handlers.sql.statements import parse_statement

    try:
        if parse_statement(expectation.query, database.dialect).is_write:
            return "not checked: the query must be read-only"
        with database.connect() as connection:
            database.apply_limits(connection, is_write=False, row_limit=MAX_ROWS + 1, timeout=QUERY_TIMEOUT)
            with connection.exec_driver_sql(expectation.query, execution_options={"no_parameters": True}) as cursor:
                columns = list(cursor.keys())
                rows = [list(map(format_cell, row)) for row in cursor.fetchmany(MAX_ROWS + 1)]
    except (SQLAlchemyError, ValueError) as error:
        cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
        return f"the query failed: {cause}"
    if len(rows) > MAX_ROWS:
        return f"more than {MAX_ROWS} rows"
    actual = " | ".join("; ".join(map("{}: {}".format, columns, row)) for row in rows) or NO_ROWS
    return None if actual == expectation.rows or _matches_rows(expectation.rows, columns, rows) else actual


def _matches_rows(expected: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """`expected` separates rows with `|` and cells with `;`. A cell may start with its column name."""
    expected_rows = [] if expected.lower() == NO_ROWS else [row.split(";") for row in expected.split("|")]
    if len(expected_rows) != len(rows) or any(len(row) != len(columns) for row in expected_rows):
        return False
    return all(
        _matches_cell(expected_cell.strip().removeprefix(f"{column}:").strip(), cell)
        for expected_row, row in zip(expected_rows, rows, strict=True)
        for expected_cell, column, cell in zip(expected_row, columns, row, strict=True)
    )


def _matches_cell(expected: str, actual: str) -> bool:
    if _NUMBER.fullmatch(expected) and _NUMBER.fullmatch(actual):
        return Decimal(expected) == Decimal(actual)
    return " ".join(expected.split()) == actual
