"""Creates a SQLAlchemy engine from a database URL.

A plain `postgresql://` or `mysql://` URL gets the driver that our extras install. Errors never quote the URL, and
the engine never quotes parameters. An engine's connections stay with the process that opened them.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from .forks import call_before_fork, call_in_child, prevent_finalization

if TYPE_CHECKING:
    from sqlalchemy import URL, Engine

CONNECT_TIMEOUT = 5
RECYCLE_SECONDS = 240  # gateways silently drop idle connections, and a ping on a dropped one would hang

# The mysql dialect detects MariaDB when it connects.
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
}
_EXTRAS = {"psycopg": "postgres", "pymysql": "mysql"}
_MALFORMED_URL_MESSAGE = (
    "the database URL should read like sqlite:///name.db or postgresql://user:password@host/name, "
    "with @ in a password as %40"
)


def create_database_engine(url: str | URL, **options: Any) -> Engine:
    """Return an unconnected engine. `options` are passed to `create_engine`. Raise ValueError for an invalid URL."""
    from sqlalchemy import Engine, create_engine
    from sqlalchemy.exc import ArgumentError

    parsed_url = parse_database_url(url)
    try:
        driver = parsed_url.get_driver_name()
        defaults = {"connect_timeout": str(CONNECT_TIMEOUT)} if driver in ("psycopg", "psycopg2", "pymysql") else {}
        if parsed_url.get_backend_name() in ("mysql", "mariadb"):
            defaults["charset"] = "utf8mb4"
        elif driver in ("psycopg", "psycopg2"):
            defaults["client_encoding"] = "utf8"
        parsed_url = parsed_url.set(query={**defaults, **parsed_url.query})
        recycle_seconds = -1 if parsed_url.get_backend_name() == "sqlite" else RECYCLE_SECONDS
        pool_options = {"pool_pre_ping": True, "pool_recycle": recycle_seconds}
        if driver == "psycopg":  # behind a transaction pooler, a prepared statement is on another server connection
            options["connect_args"] = {"prepare_threshold": None, **options.get("connect_args", {})}
        engine = create_engine(parsed_url, **{**pool_options, "hide_parameters": True, **options})
    except ArgumentError:
        raise ValueError(f"SQLAlchemy cannot use this {parsed_url.drivername} URL") from None
    except ImportError as error:
        extra = _EXTRAS.get(driver)
        package = f"'react-engine[{extra}]'" if extra else f"the package that has {error.name}"
        raise ValueError(f"the database driver is missing: pip install {package}") from None
    if parsed_url.get_backend_name() != "sqlite":
        call_in_child(engine, _replace_pool)
    elif get_sqlite_path(parsed_url):  # an in-memory database is private memory, of which the child gets a copy
        call_before_fork(engine, Engine.dispose)
    return engine


def _replace_pool(engine: Engine) -> None:
    prevent_finalization(engine.pool)
    engine.dispose(close=False)


def get_sqlite_path(url: URL) -> Path | None:
    """Return the file of a SQLite URL, or None for an in-memory database."""
    name = url.database or ""
    if "uri" in url.query and name.startswith("file:"):
        from urllib.request import url2pathname

        name = url2pathname(urlsplit(name).path)
    return None if name in ("", ":memory:") or url.query.get("mode") == "memory" else Path(name)


def parse_database_url(url: str | URL) -> URL:
    """Return the URL with an explicit driver. Raise ValueError if it is malformed."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        parsed_url = make_url(url)
    except (ArgumentError, ValueError):
        raise ValueError(_MALFORMED_URL_MESSAGE) from None
    if "@" in (parsed_url.host or ""):  # the rest of a password, which the driver would quote as an unknown host
        raise ValueError(_MALFORMED_URL_MESSAGE)
    return parsed_url.set(drivername=_DRIVERS.get(parsed_url.drivername, parsed_url.drivername))
