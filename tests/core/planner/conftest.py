"""The planner runs here with a bag-of-words encoder and a scripted model. Real models are measured by benchmarks."""

import re
import zlib

import pytest

from react_engine import Agent
from react_engine.models.embedding import TextEncoder
from tests.core.planner.fixtures import CLINIC


@pytest.fixture(autouse=True)
def bag_of_words_encoder(monkeypatch):
    np = pytest.importorskip("numpy")

    def encode(self, texts, use_cache=True):
        vectors = np.full((len(texts), 4096), 1e-6, np.float32)
        for row, text in zip(vectors, texts, strict=True):
            row[[zlib.crc32(word.encode()) % 4096 for word in re.findall(r"\w{3,}", text.lower())]] = 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    monkeypatch.setattr(TextEncoder, "encode", encode)


@pytest.fixture
def start_dialogue(write_agent):
    def start(model, files=CLINIC, **settings):
        return Agent.load(write_agent(files), model=model, **settings).dialogue(context={"user_id": "u1"})

    return start
