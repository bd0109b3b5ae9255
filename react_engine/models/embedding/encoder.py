"""Selects an embedding backend by name, loads it on first use and caches its vectors."""

from __future__ import annotations

import os
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ...errors import ModelError
from ...support.environment import read_environment

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Matrix: TypeAlias = NDArray[np.float32]
    Backend: TypeAlias = Callable[[Sequence[str]], Matrix]

DEFAULT_EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DISABLED = "none"
MAX_CACHED_VECTORS = 16_384
MAX_TEXT_LENGTH = 2_000  # characters; longer texts are truncated before tokenization

_IN_PROCESS_PACKAGES = ("numpy", "tokenizers", "safetensors", "huggingface_hub", "filelock", "threadpoolctl")


class TextEncoder:
    """Maps texts to unit vectors. Safe to share between threads, and across `fork`.

    `name` is a directory or a hub name (`owner/model`), which run in this process; `model@https://host/v1`, which
    is a model of that endpoint; or any other name, which is a model of OPENAI_BASE_URL.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._backend: Backend | None = None
        self._vectors: OrderedDict[str, Matrix] = OrderedDict()
        self._locks: dict[int, threading.Lock] = {}

    def __repr__(self) -> str:
        return f"TextEncoder({self.name.partition('@')[0]!r})"  # the URL may hold credentials

    def load(self) -> Backend:
        """Download and load the model now. Raises ModelError."""
        with self._get_lock():
            if self._backend is None:
                self._backend = _create_backend(self.name)
            return self._backend

    def encode(self, texts: Sequence[str], use_cache: bool = True) -> Matrix:
        """Return one L2-normalized float32 row per text. Pass `use_cache=False` for a corpus that is encoded once."""
        backend = self.load()
        import numpy as np

        keys = [text[:MAX_TEXT_LENGTH].encode(errors="replace").decode() for text in texts]
        if not keys:
            return np.zeros((0, 0), np.float32)
        with self._get_lock():
            vectors = {key: self._vectors[key] for key in keys if key in self._vectors}
        if missing := [key for key in dict.fromkeys(keys) if key not in vectors]:
            matrix = backend(missing)
            matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)
            vectors.update(zip(missing, matrix, strict=True))
        if use_cache:
            self._store_vectors(vectors)
        return np.stack([vectors[key] for key in keys])

    def _store_vectors(self, vectors: dict[str, Matrix]) -> None:
        with self._get_lock():
            for key, vector in vectors.items():
                if key in self._vectors:
                    self._vectors.move_to_end(key)
                else:
                    self._vectors[key] = vector.copy()  # a view would keep its whole batch alive
            while len(self._vectors) > MAX_CACHED_VECTORS:
                self._vectors.popitem(last=False)

    def _get_lock(self) -> threading.Lock:
        """One lock per process: a forked child may inherit its parent's lock in the acquired state."""
        return self._locks.setdefault(os.getpid(), threading.Lock())


@cache
def get_encoder(name: str) -> TextEncoder:
    """Return the process's one encoder of that name, so that agents and handlers share its weights and cache."""
    return TextEncoder(name)


def resolve_encoder(setting: str | None, default: str | None = None) -> TextEncoder | None:
    """Return the encoder named by `setting`, else by EMBEDDING_MODEL, else by `default`. `none` disables it."""
    name = (setting or read_environment().get("EMBEDDING_MODEL", "")).strip() or default
    return get_encoder(name) if name and name.lower() != DISABLED else None


def _create_backend(name: str) -> Backend:
    remote = re.fullmatch(r"(.*?)@(https?://.*)", name)
    is_in_process = not remote and ("/" in name or Path(name).expanduser().is_dir())
    if not all(map(find_spec, _IN_PROCESS_PACKAGES if is_in_process else ["numpy"])):
        raise ModelError("embedding_model needs the `embedding` extra: pip install 'react-engine[embedding]'")
    if is_in_process:
        from .bert import BertEncoder

        return BertEncoder(name).encode_texts
    from .endpoint import EndpointEncoder

    return (EndpointEncoder(remote[1], remote[2]) if remote else EndpointEncoder(name)).encode_texts
