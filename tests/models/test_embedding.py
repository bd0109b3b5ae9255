import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from react_engine import ModelError
from react_engine.models.embedding import DEFAULT_EMBEDDING_MODEL, TextEncoder, resolve_encoder

np = pytest.importorskip("numpy")


@pytest.fixture
def endpoint(monkeypatch):
    """An /embeddings server that encodes a text as [length, 1], and returns the items in reverse order."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((body["input"], self.headers["Authorization"]))
            items = [{"index": index, "embedding": [len(text), 1]} for index, text in enumerate(body["input"])]
            is_known = body["model"] == "tiny"
            payload = {"data": items[::-1]} if is_known else {"error": f"refused {self.headers['Authorization']}"}
            self.send_response(200 if is_known else 400)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(payload).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-key")
        yield requests
        server.shutdown()


def test_endpoint_vectors_are_normalized_ordered_and_batched(endpoint):
    vectors = TextEncoder("tiny").encode(["x" * length for length in range(1, 13)])
    assert vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert np.allclose(vectors[:, 0] / vectors[:, 1], range(1, 13))
    assert [(len(texts), key) for texts, key in endpoint] == [(10, "Bearer sk-secret-key"), (2, "Bearer sk-secret-key")]


def test_cached_and_duplicate_texts_are_requested_once(endpoint):
    encoder = TextEncoder("tiny")
    encoder.encode(["a", "bb", "a"])
    encoder.encode(["bb", "ccc"], use_cache=False)
    encoder.encode(["ccc"])
    assert [texts for texts, _ in endpoint] == [["a", "bb"], ["ccc"], ["ccc"]]


def test_api_key_is_not_sent_to_another_origin(endpoint, monkeypatch):
    url = os.environ["OPENAI_BASE_URL"]
    monkeypatch.setenv("OPENAI_BASE_URL", url.replace("127.0.0.1", "localhost"))
    TextEncoder(f"tiny@{url}").encode(["a"])
    assert endpoint == [(["a"], None)]


def test_endpoint_error_names_the_model_and_hides_the_key(endpoint):
    with pytest.raises(ModelError, match="embedding_model other at http") as raised:
        TextEncoder("other").encode(["a"])
    assert "sk-secret-key" not in str(raised.value)


def test_setting_overrides_environment_and_default(monkeypatch):
    monkeypatch.delenv("EMBEDDING_MODEL", raising=False)
    assert resolve_encoder(None) is None
    assert resolve_encoder(None, "default").name == "default"
    monkeypatch.setenv("EMBEDDING_MODEL", "variable")
    assert resolve_encoder(None, "default").name == "variable"
    assert resolve_encoder("setting") is resolve_encoder("setting")
    assert resolve_encoder("none", "default") is None


def test_directory_without_model_files_is_reported(tmp_path):
    pytest.importorskip("tokenizers")
    with pytest.raises(ModelError, match=r"missing config\.json, tokenizer\.json, model\.safetensors"):
        TextEncoder(str(tmp_path)).encode(["a"])


def test_default_model_matches_meaning_across_languages():
    hub = pytest.importorskip("huggingface_hub")
    if not isinstance(hub.try_to_load_from_cache(DEFAULT_EMBEDDING_MODEL, "model.safetensors"), str):
        pytest.skip("the default embedding model has not been downloaded")
    encoder = TextEncoder(DEFAULT_EMBEDDING_MODEL)
    texts = ["Where is my parcel?", "我的包裹在哪里？", "Book a table for two.", "", "long " * 900]
    vectors = encoder.encode(texts, use_cache=False)
    assert vectors[0] @ vectors[1] > 0.7 > 0.3 > vectors[0] @ vectors[2]
    assert np.allclose(encoder.encode(texts[2:3])[0], vectors[2], atol=1e-5)


def test_blas_threads_are_restored_after_overlapping_calls():
    threadpoolctl = pytest.importorskip("threadpoolctl")
    from react_engine.models.embedding.blas import limit_blas_threads

    def get_thread_counts():
        return {library["num_threads"] for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas"}

    if not get_thread_counts():
        pytest.skip("NumPy has no BLAS library with a thread limit")
    first = limit_blas_threads()
    with threadpoolctl.threadpool_limits(2, "blas"):
        first.__enter__()
        with limit_blas_threads():
            first.__exit__(None, None, None)
            assert get_thread_counts() == {1}
        assert get_thread_counts() == {2}
