"""The KV state of fixed prompts on disk. A file can be deleted at any time, and a disk error only costs time."""

from __future__ import annotations

import hashlib
import logging
import os
import zlib
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np

logger = logging.getLogger(__name__)

MAX_DIRECTORY_BYTES = 2 * 1024**3
_CHECKSUM_SIZE = 4


class StateFiles:
    """`fingerprint` identifies the model file and the runtime."""

    def __init__(self, directory: Path, fingerprint: str) -> None:
        self._directory = directory
        self._fingerprint = fingerprint

    def has_state(self, tokens: tuple[int, ...]) -> bool:
        return os.path.isfile(self._get_path(tokens))

    def read_state(self, tokens: tuple[int, ...]) -> Any:
        """Return None if the file is missing or corrupt."""
        path = self._get_path(tokens)
        try:
            data = np.fromfile(path, np.uint8)
            if data[-_CHECKSUM_SIZE:].tobytes() != _compute_checksum(data[:-_CHECKSUM_SIZE]):
                path.unlink()
                return None
            if os.access(path, os.W_OK):
                os.utime(path)  # eviction is by modification time
            return data[:-_CHECKSUM_SIZE]
        except OSError as error:
            logger.debug("cannot read the prompt state: %s", error)
            return None

    def write_state(self, tokens: tuple[int, ...], state: Any) -> None:
        file_size = len(state) + _CHECKSUM_SIZE
        if file_size > MAX_DIRECTORY_BYTES:
            return
        try:
            self._directory.mkdir(0o700, parents=True, exist_ok=True)
            self._evict_files(MAX_DIRECTORY_BYTES - file_size)
            with NamedTemporaryFile(dir=self._directory, suffix=".partial", delete=False) as file:
                file.write(state)
                file.write(_compute_checksum(state))
            os.replace(file.name, self._get_path(tokens))
        except OSError as error:
            logger.debug("cannot write the prompt state: %s", error)

    def _evict_files(self, max_bytes: int) -> None:
        statuses = {path: path.stat() for path in self._directory.iterdir()}
        total_bytes = 0
        for path in sorted(statuses, key=lambda path: statuses[path].st_mtime_ns, reverse=True):
            total_bytes += statuses[path].st_size
            if total_bytes > max_bytes:
                path.unlink(missing_ok=True)

    def _get_path(self, tokens: tuple[int, ...]) -> Path:
        return self._directory / f"{hashlib.sha256(repr((self._fingerprint, tokens)).encode()).hexdigest()}.state"


def _compute_checksum(state: Any) -> bytes:
    return zlib.crc32(state).to_bytes(_CHECKSUM_SIZE, "big")
