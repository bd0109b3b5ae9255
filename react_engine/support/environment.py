"""Settings from the environment and the nearest `.env` file, which never changes the host's own environment."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import MappingProxyType

from ..errors import FileError
from .text_files import read_text

_load_variables: ContextVar[Mapping[str, str]] = ContextVar("load_variables", default=MappingProxyType({}))


@contextmanager
def use_load_variables(variables: Mapping[str, object]) -> Iterator[None]:
    """Make `variables` the values of `${NAME}` in the files that this thread reads, a subagent's included."""
    texts = {name: str(value) for name, value in variables.items() if value is not None}
    token = _load_variables.set({**_load_variables.get(), **texts})
    try:
        yield
    finally:
        _load_variables.reset(token)


def get_load_variables() -> Mapping[str, str]:
    return _load_variables.get()


def read_environment() -> dict[str, str]:
    """Return the variables of the nearest `.env` at or above the working directory, overridden by `os.environ`."""
    working_directory = Path.cwd()
    candidates = (directory / ".env" for directory in (working_directory, *working_directory.parents))
    path = next(filter(Path.is_file, candidates), None)
    return {**(_read_dotenv(path) if path else {}), **os.environ}


def get_cache_directory() -> Path:
    """Return the directory of search indexes and converted models."""
    from platformdirs import user_cache_path

    return Path(read_environment().get("REACT_ENGINE_CACHE") or user_cache_path("react-engine"))


def _read_dotenv(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    text = read_text(path)
    for binding in parse_stream(io.StringIO(text)):
        if binding.error:  # the error omits the line, which may contain an API key
            source, line = binding.original  # `source` includes the preceding blank lines
            raise FileError(path, line + source.count("\n", 0, -len(source.lstrip())), "expected NAME=value")
    values = {name: value for name, value in dotenv_values(stream=io.StringIO(text)).items() if value is not None}
    return {name.upper(): value for name, value in values.items()} | values
