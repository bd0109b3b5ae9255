"""Creates a model from the environment or from a command-line name, without loading or contacting it."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..support.environment import read_environment
from .local import LocalModel
from .openai.credentials import OPENAI_URL, parse_origin
from .openai.model import OpenAIModel


def create_default_model(name: str | None = None) -> LocalModel | OpenAIModel:
    """Return a `LocalModel` if LOCAL_MODEL_PATH is set, or else an `OpenAIModel`. `name` overrides MODEL_NAME."""
    path = read_environment().get("LOCAL_MODEL_PATH", "").strip()
    return LocalModel(path) if path else OpenAIModel(name)


def is_model_configured() -> bool:
    """OPENAI_API_KEY alone does not count, because many shells export it for other programs."""
    environment = read_environment()
    return any(environment.get(name, "").strip() for name in ("LOCAL_MODEL_PATH", "MODEL_NAME", "OPENAI_BASE_URL"))


def create_named_model(name: str) -> LocalModel | OpenAIModel:
    """`name` is a local directory or GGUF file, `model@http://host/v1`, or a model of the configured endpoint."""
    if remote_match := re.fullmatch(r"(.*?)@(https?://.*)", name):
        configured_url = read_environment().get("OPENAI_BASE_URL", "").strip() or OPENAI_URL
        model_name, base_url = remote_match.groups()
        is_configured_origin = parse_origin(base_url) == parse_origin(configured_url)
        return OpenAIModel(model_name, base_url, api_key=None if is_configured_origin else "")
    # Many endpoints use names like `org/model`, so a directory must have path syntax or contain a model.
    path = Path(name)
    contains_model = os.path.isdir(name) and ((path / "config.json").is_file() or any(path.glob("*.gguf")))
    if name.lower().endswith(".gguf") or name.startswith((".", "~")) or path.is_absolute() or contains_model:
        return LocalModel(name)
    return OpenAIModel(name)
