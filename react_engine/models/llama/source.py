"""Resolves a path or a hub name to a GGUF file on disk.

Downloaded and converted files are reused without network access. A published GGUF file is preferred to conversion.
"""

from __future__ import annotations

import hashlib
import logging
import re
from collections.abc import Iterable
from pathlib import Path

from ...errors import ModelError
from ...support.environment import get_cache_directory

logger = logging.getLogger(__name__)

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.gguf)", re.A | re.I)
_PREFERRED_QUANTIZATIONS = ("q4_k_m", "q8_0")  # best first
_AUXILIARY_FILE = re.compile(r"mmproj|-(?!00001)\d{5}-of-\d{5}", re.I)  # llama.cpp finds a model's other shards itself
_SHARD_SUFFIX = re.compile(r"-\d{5}-of-\d{5}\.gguf$", re.I)


def find_gguf(source: str, threads: int, progress: bool) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        if gguf_name := _select_gguf(path, (file.name for file in path.iterdir())):
            return path / gguf_name
        if not (path / "config.json").is_file():
            raise ModelError(f"{path}: the directory contains neither a GGUF file nor a config.json with safetensors")
        file_stats = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(path.glob("*.*"))]
        digest = hashlib.sha256(repr((path.resolve(), file_stats)).encode()).hexdigest()[:16]
        return _get_converted_model(path, f"{path.resolve().name}-{digest}", threads, progress)
    if not _HUB_NAME.fullmatch(source):
        raise ModelError(f"{source}: there is no such file or directory, and it is not a hub name such as owner/model")
    name = source.replace("/", "--")
    if not _get_cache_path(name).is_file() and (published_path := _download_published_gguf(source, progress)):
        return published_path
    return _get_converted_model(source, name, threads, progress)


def _select_gguf(source: Path | str, names: Iterable[str], allow_any_quantization: bool = True) -> str | None:
    files = sorted(name for name in names if name.lower().endswith(".gguf") and not _AUXILIARY_FILE.search(name))
    for quantization in (*_PREFERRED_QUANTIZATIONS, *([""] if allow_any_quantization else [])):
        candidates = [file for file in files if quantization in file.lower()]
        if len(candidates) > 1:
            raise ModelError(f"{source}: specify one of its GGUF files: {', '.join(candidates)}")
        if candidates:
            return candidates[0]
    return None


def _download_published_gguf(name: str, progress: bool) -> Path | None:
    repository = name if name.lower().endswith("gguf") else f"{name}-GGUF"
    directory = get_cache_directory() / "models" / repository.replace("/", "--")
    if cached_path := _find_complete_gguf(directory):
        return cached_path
    from .. import hub

    for snapshot_directory in hub.list_cached_snapshots(repository):
        if cached_path := _find_complete_gguf(snapshot_directory):
            return cached_path
    try:
        names = hub.list_hub_files(repository)
    except ModelError as error:
        logger.debug("no published GGUF file: %s", error)
        return None
    if not (gguf_name := _select_gguf(repository, names, allow_any_quantization=False)):
        return None
    shard_names = [name for name in names if _SHARD_SUFFIX.sub("", name) == _SHARD_SUFFIX.sub("", gguf_name)]
    for shard_name in sorted(shard_names, reverse=True):  # the first shard marks the model as complete
        hub.download_large_file(repository, shard_name, directory / shard_name, progress)
    return directory / gguf_name


def _find_complete_gguf(directory: Path) -> Path | None:
    name = _select_gguf(directory, (file.name for file in directory.glob("*")), allow_any_quantization=False)
    return directory / name if name else None


def _get_cache_path(name: str) -> Path:
    return get_cache_directory() / "models" / f"{name}.gguf"


def _get_converted_model(source: Path | str, name: str, threads: int, progress: bool) -> Path:
    target = _get_cache_path(name)
    if not target.is_file():
        from .checkpoint import Checkpoint
        from .convert import convert_checkpoint

        convert_checkpoint(Checkpoint(source), target, threads, progress)
    return target
