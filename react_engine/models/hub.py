"""Reads files of the Hugging Face hub by byte range.

The hub's client restarts an interrupted download from the first byte, so large files are downloaded here.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
from filelock import FileLock
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff
from tqdm import tqdm

from ..errors import ModelError

CHUNK_SIZE = 32 * 1024**2
READ_TIMEOUT = 120


@dataclass(frozen=True)
class HubFile:
    repository: str
    name: str
    revision: str
    size: int

    def read_range(self, offset: int, size: int) -> bytes:
        with _translate_errors(self.repository, self.name):
            response = http_backoff(
                "GET",
                hf_hub_url(self.repository, self.name, revision=self.revision),
                headers={
                    **build_hf_headers(),
                    "Range": f"bytes={offset}-{offset + size - 1}",
                    "Accept-Encoding": "identity",
                },
                follow_redirects=True,
                timeout=READ_TIMEOUT,
            )
            hf_raise_for_status(response)
        if len(data := bytes(response.content)) != size:
            raise ModelError(f"{self.repository}: the hub sent {len(data)} bytes of {self.name} for a range of {size}")
        return data


def find_hub_file(repository: str, name: str) -> HubFile | None:
    with _translate_errors(repository, name), suppress(huggingface_hub.errors.RemoteEntryNotFoundError):
        metadata = get_hf_file_metadata(hf_hub_url(repository, name))
        return HubFile(repository, name, str(metadata.commit_hash), int(metadata.size))
    return None


def list_hub_files(repository: str) -> list[str]:
    """Return the names of the files at the top level of `repository`."""
    with _translate_errors(repository, "the file list"):
        names = huggingface_hub.HfApi().list_repo_files(repository)
    return [name for name in names if Path(name).name == name]


def list_cached_snapshots(repository: str) -> list[Path]:
    """Return the repository's directories in the cache of the hub's client, newest first."""
    directory = Path(huggingface_hub.constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots")
    return sorted(directory.glob("*"), key=lambda path: path.stat().st_mtime_ns, reverse=True)


def find_cached_file(repository: str, name: str) -> Path | None:
    """Look in the cache of the hub's client, with no network access."""
    with _translate_errors(repository, name):
        path = try_to_load_from_cache(repository, name)
    return Path(path) if isinstance(path, str) else None


def download_small_file(repository: str, name: str) -> Path | None:
    """Download into the cache of the hub's client. Return None if the repository has no such file."""
    with _translate_errors(repository, name), suppress(huggingface_hub.errors.RemoteEntryNotFoundError):
        return Path(hf_hub_download(repository, name, tqdm_class=_HiddenProgressBar))
    return None


def download_large_file(repository: str, name: str, target: Path, progress: bool) -> None:
    """`target` appears once it is complete. An interrupted download of the same revision continues."""
    if not (file := find_hub_file(repository, name)):
        raise ModelError(f"{repository}: the repository has no {name}")
    partial_path = target.with_name(f"{target.name}.{file.revision}.partial")
    try:
        with lock_target(target):
            if target.is_file():
                return
            with (
                partial_path.open("ab") as output,
                create_progress_bar(f"Downloading {file.name}", output.tell(), file.size, progress) as progress_bar,
            ):
                for offset in range(output.tell(), file.size, CHUNK_SIZE):
                    progress_bar.update(output.write(file.read_range(offset, min(CHUNK_SIZE, file.size - offset))))
            partial_path.replace(target)
    except OSError as error:
        raise ModelError(f"{file.repository}: cannot write {target}: {error}") from None


@contextmanager
def lock_target(target: Path) -> Iterator[None]:
    """Exclude other processes that write `target`."""
    lock_directory = target.parent / ".locks"
    lock_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(lock_directory / target.name):
        yield


def create_progress_bar(description: str, initial_bytes: int, total_bytes: int, progress: bool) -> tqdm[Any]:
    return tqdm(
        desc=description,
        initial=initial_bytes,
        total=total_bytes,
        unit="B",
        unit_scale=True,
        disable=not progress,
        leave=False,
        delay=0.5,
    )


class _HiddenProgressBar(tqdm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, name: object = None, **options: Any) -> None:
        super().__init__(*args, **{**options, "disable": True})


@contextmanager
def _translate_errors(repository: str, name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else type(error).__name__
        raise ModelError(
            f"{repository}: there is no such directory, and downloading {name} from the hub failed ({cause}); "
            "check the name and the network, or set HF_TOKEN for a gated model"
        ) from None
