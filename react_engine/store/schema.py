"""Table definitions and the encoding of stored values.

Text is stored as UTF-8 bytes, so comparison does not depend on a collation and NUL is allowed. Times are Unix seconds
from the database clock, which all workers share.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql
from sqlalchemy.ext.compiler import compiles

from ..errors import StoreError, UsageError

SCHEMA_VERSION = 1
MAX_ID_LENGTH = 255  # characters

_MYSQL = ("mysql", "mariadb")
_NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_ID = sa.LargeBinary().with_variant(mysql.VARBINARY(4 * MAX_ID_LENGTH), *_MYSQL)
_DIGEST = sa.LargeBinary().with_variant(mysql.BINARY(16), *_MYSQL)
_TEXT = sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), *_MYSQL)

metadata = sa.MetaData()


def _define_table(name: str, *schema_items: Any, **options: Any) -> sa.Table:
    return sa.Table(f"react_engine_{name}", metadata, *schema_items, mysql_engine="InnoDB", **options)


def _define_primary_key(name: str, column_type: Any) -> sa.Column[Any]:
    return sa.Column(name, column_type, primary_key=True, autoincrement=False)


def _define_column(name: str, column_type: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, column_type, nullable=False, **options)


versions = _define_table("schema", _define_primary_key("version", sa.Integer))

# Every transaction that modifies a dialogue locks its row in this table first.
dialogues = _define_table(
    "dialogues",
    sa.Column("number", _NUMBER, primary_key=True),
    _define_column("id", _ID, unique=True),
    _define_column("owner", _DIGEST),  # digest of the agent name and context, or CHANGED_CONTEXT_OWNER
    _define_column("life", _DIGEST),  # digest of the id and seed; differs if the id is reused after deletion
    _define_column("length", sa.Integer),  # lines in the log, the header included
    _define_column("posted", sa.Integer),  # count of messages enqueued
    _define_column("taken", sa.Integer),  # count of messages moved from the queue to the log
    _define_column("unfinished", sa.SmallInteger, index=True),  # 1 while a reply is pending
    _define_column("created", sa.Double),
    _define_column("updated", sa.Double, index=True),
    sa.Column("holder", _DIGEST),
    _define_column("held_until", sa.Double),
    sqlite_autoincrement=True,
)

# A row holds the lines of one commit, starting at `line`; a large commit is split into parts. Line 0 is the header.
lines = _define_table(
    "log",
    _define_primary_key("dialogue", _NUMBER),
    _define_primary_key("line", sa.Integer),
    _define_primary_key("part", sa.Integer),
    _define_column("writer", _DIGEST),
    _define_column("text", _TEXT),
)

inbox = _define_table(
    "inbox",
    _define_primary_key("dialogue", _NUMBER),
    _define_primary_key("place", sa.Integer),
    _define_column("text", _TEXT),
)

# A digest of each context key with its value, by which a customer's dialogues are found. See label_index.py.
labels = _define_table(
    "labels",
    _define_primary_key("dialogue", _NUMBER),
    _define_primary_key("label", _DIGEST),
    sa.Index("ix_react_engine_label", "label", "dialogue"),
)

# Tombstones. They prevent a saved copy from restoring a deleted dialogue with unused confirmation tokens.
deleted = _define_table("deleted", _define_primary_key("life", _DIGEST))

# Absolute paths of the `record` directories. Optional in schema 1: it is added to an older database when first needed.
recording_directories = _define_table(
    "recording_directories", _define_primary_key("digest", _DIGEST), _define_column("path", _TEXT)
)


class DatabaseTime(sa.FunctionElement[float]):
    type = sa.Double()
    inherit_cache = True


@compiles(DatabaseTime)
def _compile_database_time(element: DatabaseTime, compiler: Any, **_: Any) -> str:
    return {
        "sqlite": "((julianday('now') - 2440587.5) * 86400)",
        "postgresql": "date_part('epoch', statement_timestamp())",
    }.get(compiler.dialect.name, "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) / 1e6)")


def read_schema_version(connection: sa.Connection) -> int | None:
    """Return None if the tables have not been completely created."""
    if not sa.inspect(connection).has_table(versions.name):
        return None
    version: int | None = connection.scalar(sa.select(sa.func.max(versions.c.version)))
    if version is not None and version > SCHEMA_VERSION:
        raise StoreError(f"the store has schema version {version}, and this release reads {SCHEMA_VERSION}: upgrade it")
    return version


def create_tables(connection: sa.Connection) -> None:
    """MySQL auto-commits DDL, so this resumes a partial creation and writes the version last."""
    for table in metadata.sorted_tables:
        table.create(connection, checkfirst=True)
        for index in table.indexes:
            index.create(connection, checkfirst=True)
    connection.execute(versions.insert(), {"version": SCHEMA_VERSION})


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def to_text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def encode_id(id: str) -> bytes:
    if not 0 < len(id) <= MAX_ID_LENGTH:
        raise UsageError(f"a stored dialogue's id must have 1 to {MAX_ID_LENGTH} characters, not {len(id):,}")
    return to_bytes(id)


def compute_digest(*values: Any) -> bytes:
    return hashlib.blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=16).digest()


def compute_label_digest(key: str, value: Any) -> bytes:
    """The values 7 and "7" have the same digest, because command-line arguments are untyped."""
    return compute_digest(key, value if isinstance(value, str) else json.dumps(value, sort_keys=True))


def compute_former_label(key: str, value: Any) -> bytes:
    """The label of a current or former context value. Only deletion matches it."""
    return compute_digest("former", compute_label_digest(key, value).hex(), None)


def compute_access_label(agent: str, context: Mapping[str, Any]) -> bytes:
    """The label of a context that may open a dialogue whose `owner` is `CHANGED_CONTEXT_OWNER`."""
    return compute_digest("access", agent, dict(context))


CHANGED_CONTEXT_OWNER = compute_digest("context changed")
APPROVAL_LABEL = compute_digest("awaits approval")
