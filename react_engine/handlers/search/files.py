"""Lists the files of a knowledge directory, with a signature that changes when a file must be read again."""

from __future__ import annotations

import os
from pathlib import Path

from ...documents import is_reader_installed
from ...errors import FileError

# Assets of saved web pages, and files that an operating system creates. Any other unreadable file is reported.
_IGNORED_SUFFIXES = (
    *(".css", ".js", ".map", ".woff", ".woff2", ".ttf", ".eot"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".mp4"),
    *("~", "thumbs.db", "desktop.ini"),
)
_IGNORED_PREFIXES = (".", "~$", "__MACOSX")


def scan_directory(directory: Path) -> dict[bytes, str]:
    """Return signatures by relative path. Paths are bytes, because a name from an archive may not be UTF-8."""
    if not directory.is_dir():
        raise FileError(directory, None, "the directory does not exist")
    signatures = {}
    visited = set()
    root = os.path.join(directory, "")
    for parent, subdirectories, names in os.walk(root, followlinks=True):
        real_path = os.path.realpath(parent)
        if real_path in visited:
            subdirectories.clear()
            continue
        visited.add(real_path)
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith(_IGNORED_PREFIXES))
        prefix = os.path.join(parent, "")
        for name in names:
            if not name.startswith(_IGNORED_PREFIXES) and not name.lower().endswith(_IGNORED_SUFFIXES):
                signatures[os.fsencode(prefix[len(root) :] + name)] = get_file_signature(prefix + name)
    return signatures


def get_file_signature(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:  # deleted since the scan, or a broken link; reading it reports the cause
        return ""
    has_reader = is_reader_installed(os.path.splitext(path)[1].lower())
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {has_reader:d}"
