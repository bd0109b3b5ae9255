"""Downloads and conversions, against a stub of the hub on a loopback port."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from react_engine.errors import ModelError

pytest.importorskip("xllamacpp")

import gguf
import numpy as np
from safetensors.numpy import save

from react_engine.models import hub
from react_engine.models.llama import weights
from react_engine.models.llama.source import find_gguf

CONFIG = {
    "model_type": "llama",
    "hidden_size": 64,
    "intermediate_size": 48,
    "num_attention_heads": 4,
    "num_hidden_layers": 1,
    "vocab_size": 100,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
    "bos_token_id": 0,
    "eos_token_id": 1,
}
TOKENIZER = {
    "pre_tokenizer": {"type": "ByteLevel"},
    "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
    "added_tokens": [],
}
SHAPES = {
    "model.embed_tokens.weight": (100, 64),
    "model.layers.0.self_attn.q_proj.weight": (64, 64),
    "model.layers.0.mlp.down_proj.weight": (64, 48),
    "model.norm.weight": (64,),
}


def create_tensors(seed=0):
    random = np.random.default_rng(seed)
    return {key: random.standard_normal(shape, np.float32) for key, shape in SHAPES.items()}


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if listing := re.match(r"/api/models/(.+)/tree/", self.path):
            files = server.repositories.get(listing[1], {})
            entries = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
            return self.send_body(200 if files else 403, json.dumps(entries).encode())
        match = re.fullmatch(r"/(.+)/resolve/\w+/(.+)", self.path)
        data = server.repositories.get(match[1], {}).get(match[2]) if match else None
        if data is None:
            return self.send_body(404, b"", {"X-Error-Code": "EntryNotFound"})
        if not (byte_range := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            return self.send_body(200, data, {"ETag": hashlib.sha256(data).hexdigest()})
        start, end = map(int, byte_range.groups())
        if start >= server.failing_offset:
            return self.send_body(403, b"")
        server.range_offsets.append(start)
        return self.send_body(206, data[start : end + 1])

    do_HEAD = do_GET

    def send_body(self, status, body, headers=None):
        self.send_response(status)
        headers = {"Content-Length": len(body), "X-Repo-Commit": self.server.revision, **(headers or {})}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def hub_server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", url)
        monkeypatch.setattr(
            "huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").absolute()))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(hub, "CHUNK_SIZE", 10)
        monkeypatch.setattr(weights, "CHUNK_ELEMENTS", 1024)
        files = {"config.json": CONFIG, "tokenizer.json": TOKENIZER, "tokenizer_config.json": {"chat_template": "a"}}
        server.checkpoint = {name: json.dumps(value).encode() for name, value in files.items()}
        server.checkpoint["model.safetensors"] = save(create_tensors())
        server.repositories = {"me/mine": server.checkpoint}
        server.revision = "1" * 40
        server.failing_offset = float("inf")
        server.range_offsets = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def interrupt_download(server, offset):
    server.failing_offset = offset
    with pytest.raises(ModelError, match="HTTP 403"):
        find_gguf("me/mine", 1, False)
    server.failing_offset = float("inf")
    server.range_offsets.clear()


def assert_weights_match(path, source):
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    # Within each head of 16 rows, row i of the first half is followed by row i of the second.
    query_order = [head * 16 + half * 8 + row for head in range(4) for row in range(8) for half in range(2)]
    for name, type_name, expected in (
        ("token_embd.weight", "Q8_0", source["model.embed_tokens.weight"]),
        ("blk.0.attn_q.weight", "Q8_0", source["model.layers.0.self_attn.q_proj.weight"][query_order]),
        ("blk.0.ffn_down.weight", "F16", source["model.layers.0.mlp.down_proj.weight"]),
        ("output_norm.weight", "F32", source["model.norm.weight"]),
    ):
        assert tensors[name].tensor_type.name == type_name
        assert np.allclose(gguf.dequantize(tensors[name].data, tensors[name].tensor_type), expected, atol=0.03)


def test_conversion_stores_no_copy_of_the_checkpoint(hub_server, capfd):
    path = find_gguf("me/mine", 2, False)
    assert_weights_match(path, create_tensors())
    assert not list(Path().rglob("*.safetensors")) + list(Path().rglob("*.partial"))
    hub_server.repositories.clear()
    assert find_gguf("me/mine", 1, False) == path
    assert capfd.readouterr() == ("", "")


def test_interrupted_conversion_continues(hub_server):
    interrupt_download(hub_server, 30_000)
    (partial_path,) = Path("cache/models").glob("*.partial")
    with partial_path.open("ab") as file:
        file.write(b"half a chunk")
    assert_weights_match(find_gguf("me/mine", 1, False), create_tensors())
    assert min(offset for offset in hub_server.range_offsets if offset > 8) >= 30_000


def test_partial_conversion_of_another_revision_is_discarded(hub_server):
    interrupt_download(hub_server, 30_000)
    hub_server.revision = "2" * 40
    hub_server.checkpoint["model.safetensors"] = save(create_tensors(seed=1))
    assert_weights_match(find_gguf("me/mine", 1, False), create_tensors(seed=1))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1", "not in safetensors format"),
        (save(create_tensors())[:-1], "ends before"),
        (save({"model.norm.weight": np.zeros(64, np.int8)}), "type I8"),
        (save({"model.norm.weight": np.full(64, np.nan, np.float32)}), "NaN"),
    ],
    ids=["pointer", "truncated", "integer", "nan"],
)
def test_invalid_weight_file_error_names_cause(hub_server, data, cause):
    hub_server.checkpoint["model.safetensors"] = data
    with pytest.raises(ModelError, match=cause):
        find_gguf("me/mine", 1, False)
    assert not list(Path("cache").rglob("models/*.gguf"))


def test_published_gguf_is_preferred_and_its_download_continues(hub_server):
    data = bytes(range(95))
    shards = {f"mine-Q4_K_M-0000{number}-of-00002.gguf": data for number in (1, 2)}
    hub_server.repositories["me/mine-GGUF"] = {"mine-Q8_0.gguf": b"larger", "README.md": b"text", **shards}
    interrupt_download(hub_server, 50)
    path = find_gguf("me/mine", 1, False)
    assert path.name == "mine-Q4_K_M-00001-of-00002.gguf"
    assert {file.name: file.read_bytes() for file in path.parent.glob("mine*")} == shards
    assert hub_server.range_offsets == [*range(50, 95, 10), *range(0, 95, 10)]
    hub_server.repositories.clear()
    assert find_gguf("me/mine", 1, False) == path


def test_interrupted_encoder_download_continues(hub_server, monkeypatch):
    from react_engine.models.embedding.bert import _find_model_directory

    monkeypatch.setattr(hub, "CHUNK_SIZE", 10_000)
    hub_server.failing_offset = 20_000
    with pytest.raises(ModelError, match=r"embedding_model me/mine.*HTTP 403"):
        _find_model_directory("me/mine")
    hub_server.failing_offset = float("inf")
    directory = _find_model_directory("me/mine")
    assert (directory / "model.safetensors").read_bytes() == hub_server.checkpoint["model.safetensors"]
    assert hub_server.range_offsets == list(range(0, 60_000, 10_000))
    hub_server.repositories.clear()
    assert _find_model_directory("me/mine") == directory


def test_q4_k_m_keeps_six_bits_in_the_same_layers_as_llama_cpp():
    def get_type_name(name):
        return weights.select_q4_k_m_type(name, "token_embd.weight", 24).name

    layers = [layer for layer in range(24) if get_type_name(f"blk.{layer}.ffn_down.weight") == "Q6_K"]
    assert layers == [0, 1, 2, 5, 8, 11, 14, 17, 20, 21, 22, 23]
    assert (get_type_name("token_embd.weight"), get_type_name("blk.0.attn_q.weight")) == ("Q6_K", "Q4_K")
