"""The exceptions that the library raises."""

from __future__ import annotations

from os import PathLike


class EngineError(Exception):
    """The base class of all of them."""


class UsageError(EngineError):
    """The calling program passed an invalid argument, or called a method in the wrong state."""


class FileError(UsageError):
    """A file cannot be used. The message reads `path:line: cause`."""

    def __init__(self, path: str | PathLike[str], line: int | None, cause: str) -> None:
        super().__init__(path, line, cause)
        self.path = path
        self.line = line
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.cause}" if self.line else f"{self.path}: {self.cause}"


class FileWarning(FileError):
    """A part of a file is deliberately not used. It is reported, and never raised."""


class FormatError(EngineError):
    """A model output violates the protocol. `fault` is the error code, and `details` fill in its correction."""

    def __init__(self, fault: str, /, **details: object) -> None:
        super().__init__(fault)
        self.fault = fault
        self.details = details

    def __str__(self) -> str:
        return ", ".join([self.fault, *(f"{key}={value}" for key, value in self.details.items())])


class ModelError(EngineError):
    """The model request failed. The dialogue is intact, and `resume()` continues the turn."""


class ContextOverflowError(ModelError):
    """The request exceeds the model's context window."""


class ExtractionError(EngineError):
    """No attempt produced a valid object. `errors` gives the cause by field, and `raw` the last output."""

    def __init__(self, errors: dict[str, str], raw: str) -> None:
        super().__init__(errors, raw)
        self.errors = errors
        self.raw = raw

    def __str__(self) -> str:
        return "; ".join(f"{field}: {error}" for field, error in self.errors.items())


class BrokenStreamError(ModelError):
    """A stream ended early. The engine retracts what was read, and retries the request."""


class StoreError(EngineError):
    """The database failed. Everything that it had acknowledged is durable."""
