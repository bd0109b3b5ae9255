"""Implements the `record` setting: each dialogue's log is kept in a file of its own."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..core import event_codec
from ..core.events import Event, Header
from ..support.recordings import get_recording_path

logger = logging.getLogger("react_engine")


class LogFileWriter:
    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self._directory = Path(directory)
        self._written_event_count = 0
        self._file_size = -1

    def write_events(self, header: Header, events: Sequence[Event]) -> None:
        """A failure is logged and not raised, so that the customer still gets the reply."""
        path = get_recording_path(self._directory, header)
        try:
            if path.exists() and path.stat().st_size == self._file_size:
                with path.open("ab") as file:
                    file.writelines(
                        f"{event_codec.encode_event(event)}\n".encode() for event in events[self._written_event_count :]
                    )
            else:  # new, or another process has written since
                self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                # A temporary file has mode 0600, which the recording keeps.
                with tempfile.NamedTemporaryFile(dir=self._directory, prefix=".", delete=False) as temporary_file:
                    temporary_file.write(event_codec.encode_log(header, events).encode())
                os.replace(temporary_file.name, path)
            self._written_event_count = len(events)
            self._file_size = path.stat().st_size
        except OSError as error:
            logger.error("Dialogue %s could not be recorded: %s", header.id, error)
