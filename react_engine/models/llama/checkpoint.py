"""A safetensors checkpoint in a directory or on the hub. Weights are read by byte range, and are never stored."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import FileError
from ...support.text_files import read_text
from ..hub import HubFile, download_small_file, find_cached_file, find_hub_file

_HEADER_LENGTH_SIZE = 8
_STORAGE_TYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


@dataclass(frozen=True)
class LocalFile:
    path: Path

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @property
    def revision(self) -> str:
        return str(self.path.stat().st_mtime_ns)

    def read_range(self, offset: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read(size)


@dataclass(frozen=True)
class Tensor:
    key: str
    shape: tuple[int, ...]
    dtype: str
    file: LocalFile | HubFile
    offset: int

    def read_rows(self, start: int, row_count: int) -> Any:
        """Return a float32 matrix. A vector is one row."""
        storage_type = np.dtype(_STORAGE_TYPES[self.dtype])
        row_size = self.shape[-1] * storage_type.itemsize
        data = self.file.read_range(self.offset + start * row_size, row_count * row_size)
        rows = np.frombuffer(data, storage_type).reshape(row_count, self.shape[-1])
        if self.dtype == "BF16":  # the upper half of a float32
            return np.left_shift(rows, 16, dtype=np.uint32).view(np.float32)
        return rows.astype(np.float32)


class Checkpoint:
    """`source` is a directory or a hub name."""

    def __init__(self, source: Path | str) -> None:
        self._source = source

    def read_text(self, name: str) -> str:
        return read_text(self._get_path(name))

    def read_json(self, name: str) -> Any:
        try:
            return json.loads(self.read_text(name))
        except json.JSONDecodeError as error:
            raise FileError(self._get_path(name), error.lineno, error.msg) from None

    def list_tensors(self) -> list[Tensor]:
        if file := self._find_weight_file("model.safetensors"):
            return _read_header(file)
        tensors = []
        for shard in sorted(set(self.read_json("model.safetensors.index.json")["weight_map"].values())):
            if not (file := self._find_weight_file(Path(shard).name)):
                raise FileNotFoundError(f"the model has no {shard}")
            tensors += _read_header(file)
        return tensors

    def _get_path(self, name: str) -> Path:
        source = self._source
        path = source / name if isinstance(source, Path) else download_small_file(source, name)
        if not (path and path.is_file()):
            raise FileNotFoundError(f"the model has no {name}")
        return path

    def _find_weight_file(self, name: str) -> LocalFile | HubFile | None:
        source = self._source
        if isinstance(source, Path):
            return LocalFile(source / name) if (source / name).is_file() else None
        cached_path = find_cached_file(source, name)
        return LocalFile(cached_path) if cached_path else find_hub_file(source, name)


def _read_header(file: LocalFile | HubFile) -> list[Tensor]:
    header_size = int.from_bytes(file.read_range(0, _HEADER_LENGTH_SIZE), "little")
    data_offset = _HEADER_LENGTH_SIZE + header_size
    if data_offset > file.size:
        raise ValueError("a weight file is not in safetensors format")
    header = json.loads(file.read_range(_HEADER_LENGTH_SIZE, header_size))
    header.pop("__metadata__", None)
    for key, entry in header.items():
        if entry["dtype"] not in _STORAGE_TYPES:
            raise ValueError(f"{key} has the type {entry['dtype']}, not one of {', '.join(_STORAGE_TYPES)}")
        if data_offset + entry["data_offsets"][1] > file.size:
            raise ValueError(f"the weight file ends before the end of {key}")
    return [
        Tensor(key, tuple(entry["shape"]), entry["dtype"], file, data_offset + entry["data_offsets"][0])
        for key, entry in header.items()
    ]
