import zlib

import pytest

from react_engine.core.results import Call
from react_engine.errors import ModelError
from react_engine.handlers.search.handler import SearchHandler
from react_engine.handlers.search.knowledge_base import KnowledgeBase
from react_engine.models.embedding import TextEncoder


class StubEncoder(TextEncoder):
    """Sums a random vector for each word. `synonyms` maps words to one vector, and `offset` is added to every text."""

    def __init__(self, synonyms=(), offset=0.0):
        super().__init__("stub")
        self.synonyms = dict(synonyms)
        self.offset = offset
        self.dimensions = 384
        self.encoded_texts = []
        self.is_failing = False

    def encode(self, texts, use_cache=True):
        np = pytest.importorskip("numpy")
        if self.is_failing:
            raise ModelError("the endpoint is unreachable")
        self.encoded_texts += texts
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in text.lower().split():
                word = word.strip(".:?")
                seed = zlib.crc32(self.synonyms.get(word, word).encode(errors="replace"))
                vector += np.random.default_rng(seed).standard_normal(self.dimensions)
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) + self.offset / self.dimensions**0.5
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture
def create_encoder():
    return StubEncoder


@pytest.fixture
def write_files(tmp_path):
    """write_files({name: text}) returns the knowledge directory."""

    def write(files):
        for name, text in files.items():
            path = tmp_path / "knowledge" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "knowledge"

    return write


@pytest.fixture
def run_search():
    """run_search(directory or KnowledgeBase, query) returns the handler's result."""

    def run(source, query, max_results=2):
        knowledge_base = source if isinstance(source, KnowledgeBase) else KnowledgeBase(source)
        return SearchHandler(knowledge_base, max_results)(Call({"query": query}, {}, "", None))

    return run
