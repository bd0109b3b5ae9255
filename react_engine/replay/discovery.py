"""Finds the recordings under the given paths, one at a time, so that memory does not grow with their number.

An error is yielded in place of the dialogue that it affects, and reading continues.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from ..errors import FileError
from .expectations import ALL_DIALOGUES, EXPECTATION_FILE_SUFFIX, read_expectation_file
from .json_reader import read_json_dialogues
from .steps import Recording
from .transcripts import read_transcript

DiscoveryResult = Recording | FileError

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
CSV_SUFFIXES = (".csv", ".tsv")
RECORDING_SUFFIXES = (".md", ".markdown", ".txt", ".log", *JSON_SUFFIXES, *CSV_SUFFIXES)
SORT_BATCH_SIZE = 10_000  # a larger directory is sorted in batches of this many names

_BACKUP_SUFFIX = re.compile(r"\.\d*bak$")


def discover_recordings(paths: Iterable[Path], skipped: Counter[str] | None = None) -> Iterator[DiscoveryResult]:
    """`skipped` counts the files in a directory that are not read, by suffix."""
    skipped = Counter() if skipped is None else skipped
    for path in paths:
        try:
            if path.is_dir():
                yield from _walk_directory(path, skipped)
            elif path.suffix.lower() == EXPECTATION_FILE_SUFFIX:
                _require_recording(path)
            else:
                yield from _attach_expectations(path, _read_file(path))
        except FileError as error:
            yield error
        except OSError as error:
            yield FileError(path, None, error.strerror or "it cannot be read")


def resolve_dialogue_paths(path: Path) -> list[Path]:
    """Return the `dialogues` directory if `path` is an agent directory, and otherwise `path`."""
    if not (path / "agent.md").is_file():
        return [path]
    return sorted(child for child in path.iterdir() if child.name.lower() == "dialogues")


def is_readable_name(name: str) -> bool:
    return name.lower().endswith((*RECORDING_SUFFIXES, EXPECTATION_FILE_SUFFIX)) and not _is_ignored_name(name)


def _is_ignored_name(name: str) -> bool:
    """Whether a directory entry is hidden, a backup or documentation."""
    lowercase_name = name.lower()
    return lowercase_name.startswith((".", "~", "#", "readme.", "__pycache__")) or bool(_BACKUP_SUFFIX.search(name))


def _walk_directory(directory: Path, skipped: Counter[str]) -> Iterator[DiscoveryResult]:
    if (paths := resolve_dialogue_paths(directory)) != [directory]:
        yield from discover_recordings(paths, skipped)
        return
    names = _iter_readable_names(directory, skipped)
    while batch := sorted(islice(names, SORT_BATCH_SIZE)):
        yield from discover_recordings((directory / name for name in batch), skipped)


def _iter_readable_names(directory: Path, skipped: Counter[str]) -> Iterator[str]:
    with os.scandir(directory) as entries:
        for entry in entries:
            if _is_ignored_name(entry.name):
                continue
            if entry.is_dir(follow_symlinks=False) or (is_readable_name(entry.name) and entry.is_file()):
                yield entry.name
            else:
                skipped[f"{Path(entry.name).suffix.lower()} file".strip()] += 1


def _require_recording(expectation_path: Path) -> None:
    """Assertions without a recording would never be checked."""
    recording_path = expectation_path.with_suffix("")
    if not recording_path.is_file():
        cause = f"there is no recording {recording_path.name}; name this file after one, as in chats.json.expect"
        raise FileError(expectation_path, None, cause)


def _attach_expectations(path: Path, results: Iterator[DiscoveryResult]) -> Iterator[DiscoveryResult]:
    expectation_path = f"{path}{EXPECTATION_FILE_SUFFIX}"
    if not os.path.exists(expectation_path):
        yield from results
        return
    sections = read_expectation_file(Path(expectation_path))
    common_expectations = sections.pop(ALL_DIALOGUES)
    unmatched_ids = set(sections)
    for result in results:
        if isinstance(result, Recording):
            result.expectations += (*common_expectations, *sections.get(result.id, ()))
            unmatched_ids.discard(result.id)
        yield result
    for dialogue_id in sorted(unmatched_ids):
        yield FileError(Path(expectation_path), None, f"{path.name} has no readable dialogue {dialogue_id!r}")


def _read_file(path: Path) -> Iterator[DiscoveryResult]:
    if not path.is_file():
        cause = "this is not a regular file" if path.exists() else "there is no such file or directory"
        raise FileError(path, None, cause)
    suffix = path.suffix.lower()
    if suffix in CSV_SUFFIXES:
        from .csv_reader import read_csv_dialogues

        yield from read_csv_dialogues(path)
    elif suffix != ".md" and _is_json_file(path):
        yield from read_json_dialogues(path)
    else:
        yield read_transcript(path)


def _is_json_file(path: Path) -> bool:
    with path.open("rb") as file:
        first_bytes = b"".join(file.read(4096).removeprefix(b"\xef\xbb\xbf").split())
    if b"\0" in first_bytes:
        raise FileError(path, None, "the file is not UTF-8 text: save it as UTF-8")
    return first_bytes.startswith((b"{", b"[{", b"[[")) or path.suffix.lower() in JSON_SUFFIXES
