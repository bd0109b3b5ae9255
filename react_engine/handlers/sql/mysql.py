"""Two guarantees that MySQL does not give by itself: exact equality of a number with text, and a timeout on writes."""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import Connection

_EQUALITY = r"(?:<=>|<>|(?<![<>:])!?=)"
_RIGHT_OPERAND = re.compile(rf"(?:{_EQUALITY}|\bWHEN|\bIN) *(?:\((?:[^()]*,)? *)?$", re.IGNORECASE)
_LEFT_OPERAND = re.compile(rf" *(?:{_EQUALITY}|(?:NOT +)?IN\b)", re.IGNORECASE)
_ARITHMETIC_BEFORE = re.compile(r"[-+*/%&|^] *$")
_OPERATOR_AFTER = re.compile(r" *[-+*/%&|^<>]")
_JSON_OPERAND = re.compile(rf"(?:-> *'[^']*'|JSON_EXTRACT\([^()]*\)) *(?:{_EQUALITY}|(?:NOT +)?IN) *$", re.IGNORECASE)
_CLAUSE = re.compile(r"\b(?:SET|UPDATE|SELECT|WHERE|HAVING|ON|CASE|IF)\b", re.IGNORECASE)

logger = logging.getLogger(__name__)


def is_equality_operand(before: str, after: str) -> bool:
    """Whether the parameter between the SQL texts `before` and `after` is tested for equality.

    MySQL converts text to a number to compare it with one, so 4821 equals '4821-A', and MySQL 8 may not even warn. Such
    a parameter is bound as text, which a numeric column converts back. JSON does not, nor do LIMIT and assignments.
    """
    if _LEFT_OPERAND.match(after):
        return not _ARITHMETIC_BEFORE.search(before)
    clauses = _CLAUSE.findall(before)
    if clauses and clauses[-1].upper() in ("SET", "UPDATE"):
        return False
    return bool(_RIGHT_OPERAND.search(before)) and not (_OPERATOR_AFTER.match(after) or _JSON_OPERAND.search(before))


@contextmanager
def kill_after_timeout(connection: Connection, timeout: float) -> Iterator[None]:
    """Stops the block's statement after `timeout` seconds and raises TimeoutError.

    MySQL's max_execution_time applies to SELECT only, so a second connection sends KILL QUERY.
    """
    connection_id = int(connection.exec_driver_sql("SELECT CONNECTION_ID()").scalar_one())
    expired = threading.Event()

    def kill_query() -> None:
        expired.set()
        pool = connection.engine.pool.recreate()  # every connection of the engine's own pool may be blocked
        try:
            with closing(pool.connect()) as killer:
                killer.cursor().execute(f"KILL QUERY {connection_id}")
        except connection.dialect.loaded_dbapi.Error as error:
            logger.error("KILL QUERY failed after the timeout of %g s: %s", timeout, type(error).__name__)
        finally:
            pool.dispose()

    timer = threading.Timer(timeout, kill_query)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()  # a late KILL QUERY must not reach the connection's next statement
    if expired.is_set():  # some interrupted statements, such as SLEEP(), end without an error
        raise TimeoutError(f"the statement exceeded its timeout of {timeout:g} s")
