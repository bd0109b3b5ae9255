"""The paths of `prompts/` and `protocols/`: inside the installed package, or next to it in a checkout."""

from __future__ import annotations

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
_DATA_ROOT = _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "protocols").is_dir() else _PACKAGE_DIRECTORY.parent

PROMPTS_DIRECTORY = _DATA_ROOT / "prompts"
PROTOCOLS_DIRECTORY = _DATA_ROOT / "protocols"
