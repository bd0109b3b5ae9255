"""Quantizes a checkpoint's weights in chunks of rows, and appends them to a GGUF file.

The file's length tells which chunks are complete, so an interrupted conversion continues.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from ..hub import create_progress_bar
from .checkpoint import Tensor
from .library import load_library

SMALL_MODEL_PARAMETERS = 10**9  # below this, 4-bit quantization loses too much accuracy
CHUNK_ELEMENTS = 2**23
MAX_QUANTIZER_THREADS = 16
DOWNLOAD_THREADS = 4

_Type = gguf.GGMLQuantizationType


@dataclass(frozen=True)
class Chunk:
    tensor: Tensor
    start_row: int
    row_count: int
    quantization: Any
    rotary_head_size: int | None
    size: int  # in the GGUF file, with the padding after a tensor's last chunk


def plan_chunks(writer: Any, tensors: list[Tensor], layer_count: int, head_size: int) -> list[Chunk]:
    """Declare the tensors in `writer`, and return their chunks in file order."""
    name_map = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layer_count)
    names = [name_map.get_name(tensor.key, try_suffixes=(".weight",)) for tensor in tensors]
    is_small = sum(math.prod(tensor.shape) for tensor in tensors) < SMALL_MODEL_PARAMETERS
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0 if is_small else gguf.LlamaFileType.MOSTLY_Q4_K_M)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    output_name = "output.weight" if "output.weight" in names else "token_embd.weight"
    chunks = []
    for name, tensor in zip(names, tensors, strict=True):
        if not name:
            raise KeyError(tensor.key)
        preferred_type = _Type.Q8_0 if is_small else select_q4_k_m_type(name, output_name, layer_count)
        quantization = _select_supported_type(preferred_type, tensor.shape)
        block_length, block_size = gguf.GGML_QUANT_SIZES[quantization]
        row_size = tensor.shape[-1] // block_length * block_size
        total_rows = math.prod(tensor.shape[:-1])
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), total_rows * row_size, quantization)
        rotary_head_size = head_size if name.endswith(("attn_q.weight", "attn_k.weight")) else None
        rows_per_chunk = head_size * max(1, CHUNK_ELEMENTS // (head_size * tensor.shape[-1]))
        for start in range(0, total_rows, rows_per_chunk):
            row_count = min(rows_per_chunk, total_rows - start)
            padding = -(total_rows * row_size) % writer.data_alignment if start + row_count == total_rows else 0
            size = row_count * row_size + padding
            chunks.append(Chunk(tensor, start, row_count, quantization, rotary_head_size, size))
    return chunks


def select_q4_k_m_type(name: str, output_name: str, layer_count: int) -> Any:
    """Return the type that llama.cpp's Q4_K_M gives this matrix."""
    if name.endswith(("attn_v.weight", "ffn_down.weight")):
        layer = int(name.split(".")[1])
        if not layer_count // 8 <= layer < 7 * layer_count // 8 or (layer - layer_count // 8) % 3 == 2:
            return _Type.Q6_K
    return _Type.Q6_K if name == output_name else _Type.Q4_K


def _select_supported_type(preferred_type: Any, shape: tuple[int, ...]) -> Any:
    """A row must be a whole number of blocks, and a vector is not quantized."""
    candidates = (preferred_type, _Type.Q8_0, _Type.F16) if len(shape) > 1 else (_Type.F32,)
    return next(candidate for candidate in candidates if shape[-1] % gguf.GGML_QUANT_SIZES[candidate][0] == 0)


def write_chunks(path: Path, header: bytes, chunks: list[Chunk], threads: int, progress: bool) -> None:
    """Keep the complete chunks of an existing file that starts with `header`."""
    total_size = len(header) + sum(chunk.size for chunk in chunks)
    remaining_chunks = deque(chunks)
    with path.open("a+b") as file:
        existing_size = file.tell()
        file.seek(0)
        if file.read(len(header)) != header:
            existing_size = 0
            file.truncate(0)
            file.write(header)
        offset = len(header)
        while remaining_chunks and offset + remaining_chunks[0].size <= existing_size:
            offset += remaining_chunks.popleft().size
        file.truncate(offset)
        with (
            create_progress_bar("Converting, once", offset, total_size, progress) as progress_bar,
            closing(_quantize_chunks(remaining_chunks, threads)) as results,
        ):
            for data in results:
                progress_bar.update(file.write(data))


def _quantize_chunks(chunks: deque[Chunk], threads: int) -> Generator[Any]:
    """Yield the data of each chunk in order, with a bounded number of chunks in memory."""
    load_library()
    threads = min(threads, MAX_QUANTIZER_THREADS)
    readers = ThreadPoolExecutor(DOWNLOAD_THREADS)
    quantizers = ThreadPoolExecutor(threads)
    futures: deque[Future[Any]] = deque()
    try:
        while chunks or futures:
            while chunks and len(futures) < 2 * threads + DOWNLOAD_THREADS:
                chunk = chunks.popleft()
                rows = readers.submit(chunk.tensor.read_rows, chunk.start_row, chunk.row_count)
                futures.append(quantizers.submit(_quantize_chunk, chunk, rows))
            yield futures.popleft().result()
    finally:
        readers.shutdown(wait=False, cancel_futures=True)
        quantizers.shutdown(cancel_futures=True)


def _quantize_chunk(chunk: Chunk, pending_rows: Future[Any]) -> Any:
    rows = pending_rows.result()
    row_count, row_length = rows.shape
    if not np.isfinite(rows).all():
        raise ValueError(f"{chunk.tensor.key} contains NaN or infinity")
    if chunk.rotary_head_size:
        # Transformers rotates a head's first half against its second; llama.cpp rotates neighbours.
        rows = np.ascontiguousarray(rows.reshape(-1, 2, chunk.rotary_head_size // 2, row_length).swapaxes(1, 2))
    data: Any = np.zeros(chunk.size, np.uint8)
    load_library().ggml_quantize_chunk(
        chunk.quantization, rows.ctypes.data, data.ctypes.data, 0, row_count, row_length, None
    )
    return data
