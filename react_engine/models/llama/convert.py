"""Converts a safetensors checkpoint to a quantized GGUF file.

It supports the Llama and SmolLM3 architectures with a byte-level BPE tokenizer, and rejects anything else before
reading the weights. The output appears once it is complete.
"""

from __future__ import annotations

import logging
import re
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gguf
import numpy as np

from ...errors import ModelError
from ..hub import lock_target
from .checkpoint import Checkpoint
from .weights import plan_chunks, write_chunks

logger = logging.getLogger(__name__)

_UNSUPPORTED_FEATURES = ("quantization_config", "attention_bias", "mlp_bias", "use_sliding_window")
_LLAMA3_SPLIT_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def convert_checkpoint(checkpoint: Checkpoint, target: Path, threads: int, progress: bool) -> None:
    try:
        config = checkpoint.read_json("config.json")
        _validate_architecture(config, target.stem)
        writer = gguf.GGUFWriter(None, config["model_type"])
        _add_hyperparameters(writer, config)
        _add_tokenizer(writer, config, checkpoint, target.stem)
        tensors = checkpoint.list_tensors()
        # The revisions are in the header, so that a partial file of other weights is not continued.
        writer.add_version(" ".join(sorted({tensor.file.revision for tensor in tensors})))
        chunks = plan_chunks(writer, tensors, config["num_hidden_layers"], _get_head_size(config))
        with lock_target(target):
            if not target.is_file():  # another process may have converted it meanwhile
                logger.info("converting to %s", target)
                partial_path = target.with_suffix(".partial")
                write_chunks(partial_path, _serialize_header(writer), chunks, threads, progress)
                partial_path.replace(target)
    except (OSError, KeyError, ValueError) as error:
        raise ModelError(f"{target.stem} could not be converted: {type(error).__name__}: {error}") from None


def _serialize_header(writer: Any) -> bytes:
    """Return the bytes before the first tensor's data."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "header.gguf")
        with closing(writer):
            writer.write_header_to_file(path)
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
        header = path.read_bytes()
    return header + bytes(-len(header) % writer.data_alignment)


def _build_unsupported_error(name: str, component: str) -> ModelError:
    return ModelError(
        f"{name}: its {component} cannot be converted here; use a GGUF file, or a hub name that ends in -GGUF"
    )


def _get_rope_config(config: dict[str, Any]) -> dict[str, Any]:
    return {"rope_theta": config.get("rope_theta", 10000.0), **(config.get("rope_parameters") or {})}


def _validate_architecture(config: dict[str, Any], name: str) -> None:
    if config.get("model_type") not in ("llama", "smollm3"):
        raise _build_unsupported_error(name, f"architecture ({config.get('model_type')})")
    if config.get("rope_scaling") or _get_rope_config(config).get("rope_type", "default") != "default":
        raise _build_unsupported_error(name, "rope scaling")
    # llama.cpp hard-codes SmolLM3's layers without rotary embeddings.
    if any(
        bool(uses_rope) != bool(number % 4) for number, uses_rope in enumerate(config.get("no_rope_layers") or (), 1)
    ):
        raise _build_unsupported_error(name, "no_rope_layers")
    if features := [feature for feature in _UNSUPPORTED_FEATURES if config.get(feature)]:
        raise _build_unsupported_error(name, features[0])


def _get_head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _add_hyperparameters(writer: Any, config: dict[str, Any]) -> None:
    head_count = config["num_attention_heads"]
    head_size = _get_head_size(config)
    for add_field, value in (
        (writer.add_vocab_size, config["vocab_size"]),
        (writer.add_context_length, config["max_position_embeddings"]),
        (writer.add_block_count, config["num_hidden_layers"]),
        (writer.add_embedding_length, config["hidden_size"]),
        (writer.add_feed_forward_length, config["intermediate_size"]),
        (writer.add_head_count, head_count),
        (writer.add_head_count_kv, config.get("num_key_value_heads", head_count)),
        (writer.add_key_length, head_size),
        (writer.add_value_length, head_size),
        (writer.add_rope_dimension_count, head_size),
        (writer.add_rope_freq_base, _get_rope_config(config)["rope_theta"]),
        (writer.add_layer_norm_rms_eps, config["rms_norm_eps"]),
    ):
        add_field(value)


def identify_pre_tokenizer(tokenizer: dict[str, Any]) -> str | None:
    """Return llama.cpp's name for the pre-tokenizer in a `tokenizer.json`, or None if it is unsupported."""
    pre_tokenizer = tokenizer.get("pre_tokenizer") or {}
    steps = pre_tokenizer.get("pretokenizers") or [pre_tokenizer]
    if tokenizer.get("normalizer") or steps[-1].get("add_prefix_space"):
        return None
    step_types = [step.get("type") for step in steps]
    if step_types == ["Split", "ByteLevel"]:
        return "llama-bpe" if steps[0]["pattern"].get("Regex") == _LLAMA3_SPLIT_PATTERN else None
    if step_types == ["Digits", "ByteLevel"]:
        return "smollm"
    if step_types == ["ByteLevel"]:
        # transformers 5 drops SmolLM2's Digits step on saving. A vocabulary trained with it never merges a digit.
        has_merged_digit = any(len(token) > 1 and re.search("[0-9]", token) for token in tokenizer["model"]["vocab"])
        return "gpt-2" if has_merged_digit else "smollm"
    return None


def _add_tokenizer(writer: Any, config: dict[str, Any], checkpoint: Checkpoint, name: str) -> None:
    tokenizer = checkpoint.read_json("tokenizer.json")
    settings = checkpoint.read_json("tokenizer_config.json")
    pre_tokenizer = identify_pre_tokenizer(tokenizer)
    if pre_tokenizer is None:
        raise _build_unsupported_error(name, "tokenizer")
    tokens_by_id = {token_id: (text, gguf.TokenType.NORMAL) for text, token_id in tokenizer["model"]["vocab"].items()}
    for token in tokenizer["added_tokens"]:
        token_type = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        tokens_by_id[token["id"]] = token["content"], token_type
    tokens = [tokens_by_id.get(i, (f"[PAD{i}]", gguf.TokenType.UNUSED)) for i in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([token_type for _, token_type in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(int(np.ravel(config["eos_token_id"])[0]))
    writer.add_add_bos_token(bool(settings.get("add_bos_token")))
    writer.add_chat_template(settings.get("chat_template") or checkpoint.read_text("chat_template.jinja"))
