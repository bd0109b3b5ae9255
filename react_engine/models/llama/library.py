"""Bindings to the llama.cpp C API that the `xllamacpp` wheel exports. llama.cpp's log goes to `logging`.

The package's own Python API is an HTTP server: it listens on a port, and gives no access to logits or sequence state.
The structures below follow llama.h, whose layout changes between releases, so setup.cfg pins one release.
"""

from __future__ import annotations

import ctypes
import logging
import sys
from ctypes import POINTER, c_bool, c_char_p, c_float, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from functools import cache
from importlib.metadata import version
from typing import Any

from ...errors import ModelError

logger = logging.getLogger(__name__)

XLLAMACPP_VERSION = "2026.10.11549"


class ModelParams(ctypes.Structure):
    """The defaults are used unchanged. They offload every layer if the build supports a GPU."""

    _fields_ = (("_opaque", c_int64 * 10),)


class ContextParams(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("n_ctx", "n_batch", "n_ubatch", "n_seq_max")),
        ("_output_limits", c_uint32 * 3),
        ("n_threads", c_int32),
        ("n_threads_batch", c_int32),
        ("_architecture_overrides", c_int32 * 4),
        ("flash_attn_type", c_int32),
        ("_scaling_and_callbacks", c_int64 * 10),
        *((name, c_bool) for name in ("embeddings", "offload_kqv", "no_perf", "op_offload", "swa_full", "kv_unified")),
        ("_samplers", c_void_p * 3),
    )


class Batch(ctypes.Structure):
    _fields_ = (
        ("n_tokens", c_int32),
        ("token", POINTER(c_int32)),
        ("embd", c_void_p),
        ("pos", POINTER(c_int32)),
        ("n_seq_id", POINTER(c_int32)),
        ("seq_id", POINTER(POINTER(c_int32))),
        ("logits", POINTER(c_bool)),
    )


class TokenDataArray(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t), ("selected", c_int64), ("sorted", c_bool))


_LogCallback = ctypes.CFUNCTYPE(None, c_int32, c_char_p, c_void_p)

# Each function's result type, then its argument types.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "ggml_quantize_chunk": (c_size_t, c_int32, c_void_p, c_void_p, c_int64, c_int64, c_int64, c_void_p),
    "llama_backend_init": (None,),
    "llama_batch_free": (None, Batch),
    "llama_batch_init": (Batch, c_int32, c_int32, c_int32),
    "llama_context_default_params": (ContextParams,),
    "llama_decode": (c_int32, c_void_p, Batch),
    "llama_free": (None, c_void_p),
    "llama_get_logits_ith": (POINTER(c_float), c_void_p, c_int32),
    "llama_get_memory": (c_void_p, c_void_p),
    "llama_init_from_model": (c_void_p, c_void_p, ContextParams),
    "llama_log_set": (None, _LogCallback, c_void_p),
    "llama_memory_seq_pos_min": (c_int32, c_void_p, c_int32),
    "llama_memory_seq_rm": (c_bool, c_void_p, c_int32, c_int32, c_int32),
    "llama_model_chat_template": (c_char_p, c_void_p, c_char_p),
    "llama_model_default_params": (ModelParams,),
    "llama_model_free": (None, c_void_p),
    "llama_model_get_vocab": (c_void_p, c_void_p),
    "llama_model_load_from_file": (c_void_p, c_char_p, ModelParams),
    "llama_sampler_accept": (None, c_void_p, c_int32),
    "llama_sampler_apply": (None, c_void_p, POINTER(TokenDataArray)),
    "llama_sampler_clone": (c_void_p, c_void_p),
    "llama_sampler_free": (None, c_void_p),
    "llama_sampler_init_grammar": (c_void_p, c_void_p, c_char_p, c_char_p),
    "llama_state_seq_get_data": (c_size_t, c_void_p, c_void_p, c_size_t, c_int32),
    "llama_state_seq_get_size": (c_size_t, c_void_p, c_int32),
    "llama_state_seq_set_data": (c_size_t, c_void_p, c_void_p, c_size_t, c_int32),
    "llama_supports_gpu_offload": (c_bool,),
    "llama_token_to_piece": (c_int32, c_void_p, c_int32, c_char_p, c_int32, c_int32, c_bool),
    "llama_tokenize": (c_int32, c_void_p, c_char_p, c_int32, POINTER(c_int32), c_int32, c_bool, c_bool),
    "llama_vocab_bos": (c_int32, c_void_p),
    "llama_vocab_eos": (c_int32, c_void_p),
    "llama_vocab_get_add_bos": (c_bool, c_void_p),
    "llama_vocab_is_control": (c_bool, c_void_p, c_int32),
    "llama_vocab_is_eog": (c_bool, c_void_p, c_int32),
    "llama_vocab_n_tokens": (c_int32, c_void_p),
}


def _forward_log(level: int, text: bytes, user_data: object) -> None:
    logger.debug("%s", text.decode(errors="replace").rstrip())


_log_callback = _LogCallback(_forward_log)  # a global, because C holds no Python reference


@cache
def load_library() -> Any:
    library = _open_library()
    for name, (result_type, *argument_types) in _PROTOTYPES.items():
        function = getattr(library, name)
        function.restype = result_type
        function.argtypes = argument_types
    library.llama_log_set(_log_callback, None)
    library.llama_backend_init()
    return library


def _open_library() -> ctypes.CDLL:
    if sys.platform == "win32":  # the Windows wheel exports no C API
        raise ModelError("a local model needs Linux, macOS or WSL; on Windows, set OPENAI_BASE_URL to a llama-server")
    if (installed_version := version("xllamacpp")).partition("+")[0] != XLLAMACPP_VERSION:
        raise ModelError(
            f"a local model needs xllamacpp {XLLAMACPP_VERSION}, not {installed_version}: "
            "pip install 'react-engine[local]'"
        )
    try:
        from xllamacpp import xllamacpp
    except ImportError as error:
        raise ModelError(
            f"xllamacpp cannot be loaded ({error}); on Linux it needs the package libgomp1 or libgomp"
        ) from None
    return ctypes.CDLL(xllamacpp.__file__)
