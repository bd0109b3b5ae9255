"""The context window comes from the server, or shrinks after an overflow, unless the `window` setting is given."""

import pytest

from react_engine import Agent, ContextOverflowError
from react_engine.core.events import Compacted, Resized
from react_engine.core.prompt_builder.compaction import estimate_tokens

MESSAGES = [{"role": "user", "content": "Hello"}]
ANSWER = "Thought: I know.\nAnswer: Hello."
HISTORY = [  # about 12,000 tokens
    {"role": role, "content": f"The parcel of order {number} left the depot and is on its way."}
    for number in range(280)
    for role in ("user", "assistant")
]


def count_tokens(messages):
    return sum(estimate_tokens(message["content"]) - 4 for message in messages)


def get_logged_windows(dialogue):
    return [event.window for event in dialogue.events if isinstance(event, Resized)]


def create_ollama_model(stub, loaded_models):
    stub.models_response = 200, {"data": [{"id": "m:latest", "owned_by": "library"}]}, {}
    stub.get_responses["/api/ps"] = 200, {"models": loaded_models}, {}
    return stub.create_model(stub.build_completion(ANSWER))


class LimitedModel:
    """Rejects a request above `limit` tokens without stating the limit."""

    def __init__(self, limit, *outputs):
        self.limit = limit
        self.outputs = list(outputs)
        self.requests = []
        self.overflow_count = 0

    def complete(self, messages, **options):
        if count_tokens(messages) > self.limit:
            self.overflow_count += 1
            raise ContextOverflowError("too long")
        self.requests.append(messages)
        return self.outputs.pop(0) if self.outputs else ANSWER


@pytest.mark.parametrize(
    ("listed_models", "expected"),
    [
        ([{"id": "m", "owned_by": "vllm", "max_model_len": 32768}], 32768),
        ([{"id": "other", "context_length": 8}, {"id": "m", "context_length": 200000}], 200000),
        ([{"id": "a/b:free", "owned_by": "a", "context_window": 9000}], 9000),
        ([{"id": "m.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 131072}}], 2048),
        ([{"id": "m", "owned_by": "library"}], 16384),
        ([{"id": "hf.co/someone/m:Q4", "owned_by": "someone"}], 16384),
        ([{"id": "m", "owned_by": "organization_owner"}], 4096),
        ([{"id": "m", "max_model_len": None}], None),
        ([{"id": "a", "context_length": 8}, {"id": "b", "context_length": 8}], None),
    ],
)
def test_context_window_is_read_from_server(stub, listed_models, expected):
    stub.models_response = 200, {"data": listed_models}, {}
    stub.get_responses["/props"] = 200, {"default_generation_settings": {"n_ctx": 2048}}, {}
    stub.get_responses["/api/ps"] = 200, {"models": [{"name": "m:latest", "context_length": 16384}]}, {}
    model = stub.create_model()
    assert model.complete(MESSAGES).text == "Hi"
    assert model.context_window == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("This model's maximum context length is 8192 tokens. However, you requested 9000", 8192),
        ("request (9000 tokens) exceeds the available context size (4096 tokens)", 4096),
        ("prompt is too long: 213462 tokens > 200000 maximum", 200000),
        ("Range of input length should be [1, 30720]", 30720),
        ("This model's maximum context length is 128,000 tokens", None),
        ("invalid params, context window exceeds limit (2013)", None),
    ],
)
def test_context_window_is_read_from_overflow_error(stub, message, expected):
    model = stub.create_model(stub.build_error(400, message))
    with pytest.raises(ContextOverflowError):
        model.complete(MESSAGES)
    assert model.context_window == expected


@pytest.mark.parametrize(
    ("loaded_models", "window"), [([{"name": "m:latest", "context_length": 8192}], 8192), ([], 4096)]
)
def test_first_request_to_ollama_fits_its_window(stub, loaded_models, window):
    dialogue = Agent(model=create_ollama_model(stub, loaded_models)).dialogue(history=HISTORY)
    assert dialogue.send("Hi").text == "Hello."
    assert get_logged_windows(dialogue) == [window]
    assert window // 3 < max(count_tokens(body["messages"]) for body in stub.bodies) < window


def test_prompt_that_ollama_would_truncate_raises(stub):
    model = create_ollama_model(stub, [{"name": "m:latest", "context_length": 4096}])
    with pytest.raises(ContextOverflowError, match="OLLAMA_CONTEXT_LENGTH"):
        Agent("Follow the policy of the shop. " * 800, model=model).dialogue().send("Hi")
    assert [body["max_tokens"] for body in stub.bodies] == [1]


def test_explicit_window_overrides_assumed_window(stub):
    dialogue = Agent(model=create_ollama_model(stub, []), window=32_000).dialogue(history=HISTORY)
    dialogue.send("Hi")
    assert not any(isinstance(event, (Resized, Compacted)) for event in dialogue.events)
    assert count_tokens(stub.bodies[-1]["messages"]) > 10_000


def test_ollama_behind_gateway_is_recognized_by_fingerprint(stub):
    body = {"system_fingerprint": "fp_ollama", "choices": [{"message": {"content": "Hi"}}]}
    model = stub.create_model((200, body, {}))
    model.complete(MESSAGES)
    assert model.context_window == 4096


def test_unknown_window_starts_large():
    model = LimitedModel(10**6, "Action: lookup[]")
    result = "The parcel is on its way. " * 2000
    agent = Agent(model=model)
    agent.action(lambda: result, name="lookup")
    agent.dialogue(history=HISTORY).send("Hi")
    assert result.strip() in model.requests[-1][-1]["content"]
    assert len(model.requests[-1]) > len(HISTORY)


@pytest.mark.parametrize("limit", [2048, 4096, 9000])
def test_unknown_window_shrinks_until_requests_stop_overflowing(limit):
    model = LimitedModel(limit)
    dialogue = Agent(model=model).dialogue(history=HISTORY)
    for _ in range(150):
        assert dialogue.send("The parcel left the depot and is on its way. " * 10).text == "Hello."
    assert limit // 2 < get_logged_windows(dialogue)[-1] < limit * 1.5
    assert model.overflow_count <= 6


def test_reopened_dialogue_builds_same_request():
    model = LimitedModel(4096)
    agent = Agent(model=model)
    dialogue = agent.dialogue(history=HISTORY)
    dialogue.send("Hi")
    reopened = agent.loads(dialogue.dumps())
    overflow_count = model.overflow_count
    dialogue.send("Again")
    reopened.send("Again")
    assert model.requests[-1] == model.requests[-2]
    assert model.overflow_count == overflow_count


def test_custom_model_reports_its_window():
    model = LimitedModel(3000)
    model.context_window = 3000
    dialogue = Agent(model=model).dialogue(history=HISTORY)
    dialogue.send("Hi")
    dialogue.send("Again")
    assert (get_logged_windows(dialogue), model.overflow_count) == ([3000], 0)
