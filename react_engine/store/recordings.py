"""The `record` directories of a store's agents. They are stored, so that any process can delete a recording."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Iterable
from pathlib import Path

import sqlalchemy as sa

from ..core import event_codec
from ..errors import StoreError
from ..support.recordings import get_recording_path
from .schema import compute_digest, recording_directories, to_text

logger = logging.getLogger("react_engine")


def save_directories(directories: Iterable[Path], connection: sa.Connection) -> None:
    recording_directories.create(connection, checkfirst=True)  # a database created by 0.1.0 lacks the table
    for directory in set(directories) - load_directories(connection):
        values = {"digest": compute_digest(str(directory)), "path": os.fsencode(directory)}
        connection.execute(recording_directories.insert(), values)


def load_directories(connection: sa.Connection) -> set[Path]:
    if not sa.inspect(connection).has_table(recording_directories.name):
        return set()
    return {Path(os.fsdecode(path)) for path in connection.scalars(sa.select(recording_directories.c.path))}


def delete_recordings(directories: Collection[Path], header_line: bytes) -> None:
    """Deletes one dialogue's recording from each of `directories`. Raises StoreError if one cannot be deleted."""
    try:
        header = event_codec.decode_header(to_text(header_line))
    except ValueError:  # a damaged dialogue must remain deletable
        logger.warning("A deleted dialogue has a damaged header, so its recording, if any, could not be located")
        return
    for directory in directories:
        path = get_recording_path(directory, header)
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(f"cannot delete the recording {path}: {error.strerror}") from None
