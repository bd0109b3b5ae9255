"""Inference for BERT sentence encoders (MiniLM, E5, BGE) in NumPy, from a safetensors checkpoint."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from ...errors import ModelError
from .blas import limit_blas_threads

MAX_BATCH_TOKENS = 512  # keeps a batch's activations in the CPU cache
MAX_THREADS = 4  # batches that are encoded in parallel

_WORD_EMBEDDINGS = "embeddings.word_embeddings.weight"
_WEIGHTS_FILE = "model.safetensors"
_MODEL_FILES = ["config.json", "tokenizer.json", _WEIGHTS_FILE]
_OPTIONAL_FILES = ["sentence_bert_config.json", "1_Pooling/config.json"]

Matrix: TypeAlias = NDArray[np.float32]


class BertEncoder:
    def __init__(self, source: str) -> None:
        directory = _find_model_directory(source)
        try:
            self._load_model(directory)
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise ModelError(f"embedding_model {source}: cannot load the model: {error}") from None

    def _load_model(self, directory: Path) -> None:
        self._config = config = _read_json(directory / "config.json")
        if (architecture := (config.get("model_type"), config.get("hidden_act"))) != ("bert", "gelu"):
            raise ValueError(f"model_type and hidden_act must be bert and gelu, not {architecture}")
        sentence_config, pooling_config = (_read_json(directory / name) for name in _OPTIONAL_FILES)
        self._max_tokens = sentence_config.get("max_seq_length") or config["max_position_embeddings"]
        self._pools_first_token = pooling_config.get("pooling_mode_cls_token", False)
        self._tokenizer = _load_tokenizer(directory / "tokenizer.json")
        checkpoint: Any = safe_open(directory / _WEIGHTS_FILE, "numpy")
        # The vocabulary matrix is most of a multilingual model, so its rows are read from the mapped file on demand.
        self._word_embeddings = checkpoint.get_slice(_WORD_EMBEDDINGS)
        names = set(checkpoint.keys()) - {_WORD_EMBEDDINGS}
        self._weights = {name: checkpoint.get_tensor(name).astype(np.float32, copy=False) for name in names}

    def encode_texts(self, texts: Sequence[str]) -> Matrix:
        """Return one unnormalized vector per text."""
        sequences = [self._tokenize_text(text) for text in texts]
        vectors = np.empty((len(texts), self._config["hidden_size"]), np.float32)

        def encode_batch(indexes: list[int]) -> None:
            vectors[indexes] = self._encode_batch([sequences[index] for index in indexes])

        batches = list(_iter_batches(sequences))
        with limit_blas_threads():
            if len(batches) == 1:
                encode_batch(batches[0])
            else:
                with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as executor:
                    list(executor.map(encode_batch, batches))
        return vectors

    def _tokenize_text(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text).ids
        return ids if len(ids) <= self._max_tokens else [*ids[: self._max_tokens - 1], ids[-1]]

    def _encode_batch(self, sequences: list[list[int]]) -> Matrix:
        """Sequences are concatenated, not padded: only attention is computed per sequence."""
        ends = np.cumsum([len(ids) for ids in sequences])
        spans = [slice(end - len(ids), end) for ids, end in zip(sequences, ends, strict=True)]
        positions = np.concatenate([np.arange(len(ids)) for ids in sequences])
        rows = [self._word_embeddings[token : token + 1] for ids in sequences for token in ids]
        hidden = np.concatenate(rows).astype(np.float32)
        hidden += self._weights["embeddings.position_embeddings.weight"][positions]
        hidden += self._weights["embeddings.token_type_embeddings.weight"][0]
        hidden = self._apply_layer_norm(hidden, "embeddings")
        for index in range(self._config["num_hidden_layers"]):
            hidden = self._apply_layer(hidden, f"encoder.layer.{index}", spans)
        return np.stack([hidden[span.start] if self._pools_first_token else hidden[span].mean(0) for span in spans])

    def _apply_layer(self, hidden: Matrix, layer: str, spans: list[slice]) -> Matrix:
        shape = (len(hidden), self._config["num_attention_heads"], -1)
        query, key, value = (
            self._apply_linear(hidden, f"{layer}.attention.self.{name}").reshape(shape).transpose(1, 0, 2)
            for name in ("query", "key", "value")
        )
        query *= query.shape[-1] ** -0.5
        attended = np.empty_like(hidden)
        for span in spans:
            scores = query[:, span] @ key[:, span].transpose(0, 2, 1)
            scores = np.exp(scores - scores.max(-1, keepdims=True))
            context = scores @ value[:, span] / scores.sum(-1, keepdims=True)
            attended[span] = context.transpose(1, 0, 2).reshape(-1, hidden.shape[1])
        hidden = hidden + self._apply_linear(attended, f"{layer}.attention.output.dense")
        hidden = self._apply_layer_norm(hidden, f"{layer}.attention.output")
        expanded = _apply_gelu(self._apply_linear(hidden, f"{layer}.intermediate.dense"))
        return self._apply_layer_norm(hidden + self._apply_linear(expanded, f"{layer}.output.dense"), f"{layer}.output")

    def _apply_linear(self, inputs: Matrix, name: str) -> Matrix:
        outputs: Matrix = inputs @ self._weights[f"{name}.weight"].T
        outputs += self._weights[f"{name}.bias"]
        return outputs

    def _apply_layer_norm(self, inputs: Matrix, name: str) -> Matrix:
        outputs: Matrix = inputs - inputs.mean(-1, keepdims=True)
        outputs /= np.sqrt(np.square(outputs).mean(-1, keepdims=True) + self._config["layer_norm_eps"])
        outputs *= self._weights[f"{name}.LayerNorm.weight"]
        outputs += self._weights[f"{name}.LayerNorm.bias"]
        return outputs


def _apply_gelu(inputs: Matrix) -> Matrix:
    """The tanh approximation of GELU (NumPy has no erf), computed in place."""
    outputs: Matrix = np.square(inputs)
    outputs *= 0.0356774081
    outputs += 0.7978845608
    outputs *= inputs
    np.tanh(outputs, out=outputs)
    outputs += 1
    outputs *= inputs
    outputs *= 0.5
    return outputs


def _iter_batches(sequences: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    indexes: list[int] = []
    token_count = 0
    for index, ids in enumerate(sequences):
        if indexes and token_count + len(ids) > MAX_BATCH_TOKENS:
            yield indexes
            indexes = []
            token_count = 0
        indexes.append(index)
        token_count += len(ids)
    yield indexes


def _read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _find_model_directory(source: str) -> Path:
    directory = Path(source).expanduser()
    if not directory.is_dir():
        directory = _download_model(source)
    if missing := [name for name in _MODEL_FILES if not (directory / name).is_file()]:
        raise ModelError(f"embedding_model {source}: missing {', '.join(missing)}")
    return directory


def _download_model(repository: str) -> Path:
    """A model that has been downloaded once is loaded with no network access."""
    from .. import hub

    try:
        cached_paths = [hub.find_cached_file(repository, name) for name in _MODEL_FILES]
        if cached_paths[0] and all(cached_paths):
            return cached_paths[0].parent
        if not (config_path := hub.download_small_file(repository, "config.json")):
            raise ModelError(f"{repository}: the repository has no config.json")
        for name in ("tokenizer.json", *_OPTIONAL_FILES):
            hub.download_small_file(repository, name)
        progress = threading.current_thread() is threading.main_thread() and sys.stderr.isatty()
        hub.download_large_file(repository, _WEIGHTS_FILE, config_path.with_name(_WEIGHTS_FILE), progress)
        return config_path.parent
    except ModelError as error:
        raise ModelError(
            f"embedding_model {error}; for a model of an endpoint, write {repository}@https://host/v1"
        ) from None


def _load_tokenizer(path: Path) -> Any:
    """Return a tokenizer that neither pads nor truncates."""
    tokenizer: Any = Tokenizer.from_file(str(path))
    if not hasattr(tokenizer, "compile"):  # before version 1.0, which needs Python 3.11
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer
    tokenizer.padding = None
    tokenizer.truncation = None
    return tokenizer.compile()
