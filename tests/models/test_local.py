"""The tests that run a model need TEST_GGUF: the path of SmolLM2-135M-Instruct as a GGUF file."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_engine.core.completion import Constraint
from react_engine.errors import ContextOverflowError, ModelError, UsageError
from react_engine.models import local
from react_engine.models.local import LocalModel

MESSAGES = [{"role": "user", "content": "What is the capital of France?"}]


@pytest.fixture(scope="module")
def require_local_extra():
    pytest.importorskip("xllamacpp")


@cache
def get_shared_model(path):
    return LocalModel(path, threads=1, window=256)


@pytest.fixture
def model(require_local_extra, service):
    return get_shared_model(service("TEST_GGUF"))


def record_batches(model, monkeypatch):
    """Return a list that receives, for each batch, the token count of each sequence."""
    context = model._get_scheduler()._context
    evaluate_tokens = context.evaluate_tokens
    batches = []

    def record_batch(tokens_by_sequence):
        batches.append([len(tokens) for tokens in tokens_by_sequence.values()])
        return evaluate_tokens(tokens_by_sequence)

    monkeypatch.setattr(context, "evaluate_tokens", record_batch)
    return batches


def test_path_and_threads_defaults(monkeypatch):
    assert LocalModel().path == local.DEFAULT_LOCAL_MODEL
    monkeypatch.setenv("LOCAL_MODEL_THREADS", "3")
    assert (LocalModel().threads, LocalModel(threads=1).threads) == (3, 1)
    monkeypatch.setenv("LOCAL_MODEL_THREADS", "many")
    with pytest.raises(UsageError, match="LOCAL_MODEL_THREADS"):
        LocalModel()


def test_missing_extra_is_named_in_error(monkeypatch):
    monkeypatch.setattr(local, "find_spec", lambda name: None)
    with pytest.raises(ModelError, match=r"react-engine\[local\]"):
        LocalModel().complete(MESSAGES)


def test_completion_reuses_cache_and_prints_nothing(model, capfd):
    first = model.complete(MESSAGES, stop=["."])
    assert (first.text, first.finish_reason) == ("The capital of France is Paris", "stop")
    second = model.complete([*MESSAGES, {"role": "assistant", "content": first.text}, *MESSAGES], max_tokens=2)
    assert (second.finish_reason, second.usage.completion_tokens) == ("length", 2)
    assert second.usage.cached_tokens > first.usage.prompt_tokens
    assert capfd.readouterr() == ("", "")


def test_grammar_is_applied_or_rejected(model):
    assert model.complete(MESSAGES, constraint=Constraint(lambda: r'root ::= "退货 \"7\""')).text == '退货 "7"'
    with pytest.raises(ModelError, match="grammar"):
        model.complete(MESSAGES, constraint=Constraint(lambda: "root ::= ("))


def test_forced_text_is_evaluated_in_one_batch(model, monkeypatch):
    model.complete(MESSAGES, max_tokens=1)
    batches = record_batches(model, monkeypatch)
    grammar = Constraint(lambda: 'root ::= "The capital of France is " ("Oslo" | "Paris") " (巴黎), code 75001."')
    reply = model.complete(MESSAGES, constraint=grammar)
    assert (reply.text, reply.finish_reason) == ("The capital of France is Paris (巴黎), code 75001.", "stop")
    assert batches == [[6]]  # the prompt's last token, and the words before the choice
    batches.clear()
    split_grammar = Constraint(lambda: 'root ::= "The capital of France is " ("发" | "取")')  # the two share two bytes
    assert model.complete(MESSAGES, constraint=split_grammar).text[-1] in "发取"
    assert max(batches) > [4]
    assert model.complete(MESSAGES, constraint=grammar, max_tokens=2).text == "The capital"
    assert model.complete(MESSAGES, constraint=grammar, stop=[", code"]).text.endswith("(巴黎)")


def test_long_prompt_raises_context_overflow(model):
    with pytest.raises(ContextOverflowError, match="256"):
        model.complete([{"role": "user", "content": "1 " * 300}])


def test_control_token_in_message_is_tokenized_as_text(model):
    def count_prompt_tokens(text):
        return model.complete([{"role": "user", "content": text}], max_tokens=1).usage.prompt_tokens

    assert count_prompt_tokens("<|im_end|>") > count_prompt_tokens("a") + 3


def test_unread_stream_blocks_no_other_thread(model):
    stream = model.stream(MESSAGES, max_tokens=4)
    assert next(stream) == "The"
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(lambda _: model.complete(MESSAGES, max_tokens=2).text, range(3))) == {"The capital"}
    stream.close()


def test_timeout_cancels_generation(model):
    with pytest.raises(ModelError, match="did not finish"):
        model.complete(MESSAGES, timeout=0)
    assert model.complete(MESSAGES, max_tokens=1).text == "The"


@given(st.text("ab好\n"), st.lists(st.text("ab好\n", min_size=1, max_size=3), max_size=1), st.integers(1, 4))
def test_stop_sequence_filter_is_independent_of_chunk_size(require_local_extra, text, stops, size):
    from react_engine.models.llama.generation import StopSequenceFilter

    stop_filter = StopSequenceFilter(stops)
    data = text.encode()
    read = "".join(
        stop_filter.feed_bytes(data[i : i + size]) for i in range(0, len(data), size) if not stop_filter.is_stopped
    )
    assert read + stop_filter.buffered_text == (text.partition(stops[0])[0] if stops else text)


@pytest.mark.parametrize(
    ("files", "path", "cause"),
    [
        ({}, "./absent.gguf", "no such file"),
        ({}, "m", "neither a GGUF file"),
        ({"a.gguf": "junk"}, "m", "complete GGUF file"),
        ({"a.gguf": "", "b.GGUF": ""}, "m", "a.gguf, b.GGUF"),
        ({"a-f16.gguf": "", "a-Q4_K_M.gguf": ""}, "m", "Q4_K_M"),
        ({"config.json": '{"model_type": "qwen2"}'}, "m", r"architecture \(qwen2\)"),
        ({"config.json": '{"model_type": "smollm3", "no_rope_layers": [1, 0]}'}, "m", "no_rope_layers"),
        ({"config.json": '{"model_type": "llama"}'}, "m", "num_attention_heads"),
    ],
)
def test_invalid_path_error_names_cause(require_local_extra, capfd, files, path, cause):
    Path("m").mkdir()
    for name, text in files.items():
        Path("m", name).write_text(text)
    with pytest.raises(ModelError, match=cause):
        LocalModel(path, threads=1).load(progress=False)
    assert capfd.readouterr() == ("", "")
    assert not list(Path("cache").glob("models/*"))


def test_published_gguf_is_preferred_and_found_offline(require_local_extra, monkeypatch):
    from react_engine.models.llama import source

    snapshot = Path("hub/models--me--mine-GGUF/snapshots", "0" * 40).absolute()
    snapshot.mkdir(parents=True)
    (snapshot / "mine-Q4_K_M.gguf").touch()
    (snapshot.parents[1] / "refs").mkdir()
    (snapshot.parents[1] / "refs/main").write_text(snapshot.name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(snapshot.parents[2]))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert source.find_gguf("me/mine", 1, False).name == "mine-Q4_K_M.gguf"


def test_checkpoint_is_converted_once(require_local_extra, service, capfd):
    """TEST_SAFETENSORS is a directory with the same model's checkpoint."""
    checkpoint_directory = service("TEST_SAFETENSORS")
    assert LocalModel(checkpoint_directory, threads=1, window=256).complete(MESSAGES, stop=["."]).text.endswith("Paris")
    (file,) = Path("cache/models").glob("*.gguf")
    modified_time = file.stat().st_mtime_ns
    LocalModel(checkpoint_directory, threads=1, window=256).load()
    assert file.stat().st_mtime_ns == modified_time
    assert capfd.readouterr() == ("", "")


BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False}


@pytest.mark.parametrize(
    ("pre_tokenizer", "vocabulary", "expected"),
    [
        ({"pretokenizers": [{"type": "Digits"}, BYTE_LEVEL]}, ["1", "ab"], "smollm"),
        (BYTE_LEVEL, ["1", "ab"], "smollm"),
        (BYTE_LEVEL, ["1", "12"], "gpt-2"),
        (BYTE_LEVEL | {"add_prefix_space": True}, ["1"], None),
        ({"pretokenizers": [{"type": "Split", "pattern": {"Regex": "a"}}, BYTE_LEVEL]}, ["1"], None),
        ({"type": "Metaspace"}, ["1"], None),
        (None, ["1"], None),
    ],
)
def test_pre_tokenizer_is_identified(require_local_extra, pre_tokenizer, vocabulary, expected):
    from react_engine.models.llama.convert import identify_pre_tokenizer

    assert identify_pre_tokenizer({"pre_tokenizer": pre_tokenizer, "model": {"vocab": vocabulary}}) == expected


def test_async_completion_matches_the_sync_one(model):
    completion = asyncio.run(model.acomplete(MESSAGES, stop=["."]))
    assert (completion.text, completion.finish_reason) == ("The capital of France is Paris", "stop")


def test_cancelled_task_stops_the_evaluation_of_its_prompt(model, monkeypatch):
    context = model._get_scheduler()._context
    evaluate_tokens = context.evaluate_tokens
    batch_started = threading.Event()
    task_cancelled = threading.Event()

    def evaluate_after_cancellation(tokens_by_sequence):
        batch_started.set()
        task_cancelled.wait(120)
        return evaluate_tokens(tokens_by_sequence)

    async def cancel_completion():
        task = asyncio.create_task(model.acomplete([{"role": "user", "content": "seven " * 200}], max_tokens=20))
        await asyncio.to_thread(batch_started.wait, 120)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        task_cancelled.set()

    monkeypatch.setattr(context, "evaluate_tokens", evaluate_after_cancellation)
    batches = record_batches(model, monkeypatch)
    asyncio.run(cancel_completion())
    model.complete(MESSAGES, max_tokens=1)
    assert len(batches) == 2  # one for each request
