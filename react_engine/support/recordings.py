"""The path of a dialogue's recording, shared by the code that writes it and the store that deletes it."""

from __future__ import annotations

import re
from pathlib import Path

from ..core.events import Header


def get_recording_path(directory: Path, header: Header) -> Path:
    name = re.sub(r"[^\w-]", "_", header.id)[:60]
    return directory / f"{name}-{header.seed[:6]}.jsonl"
