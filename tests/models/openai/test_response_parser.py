import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_engine.core.completion import Completion, Usage
from react_engine.errors import ModelError
from react_engine.models.openai import response_parser
from react_engine.models.openai.response_parser import ResponseParser

MESSAGES = [{"role": "user", "content": "Hello"}]


def test_returns_text_and_usage_without_reasoning(stub, request_with_each_method):
    usage = {"prompt_tokens": 9, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 8}}
    model = stub.create_model(stub.build_completion("退货\u2028好", usage=usage, reasoning_content="secret"))
    assert request_with_each_method(model) == Completion("退货\u2028好", "stop", Usage(9, 3, 8))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ({"text": None}, Completion("")),
        ({"text": None, "refusal": "I cannot"}, Completion("", "content_filter")),
        ({"text": "So", "finish_reason": "content_filter"}, Completion("So", "content_filter")),
        ({"text": "So", "finish_reason": "content_filter: RECITATION"}, Completion("So", "content_filter")),
        ({"text": None, "finish_reason": "PROHIBITED_CONTENT"}, Completion("", "content_filter")),
        ({"text": "So", "finish_reason": "MAX_TOKENS"}, Completion("So", "length")),
        ({"text": "So", "finish_reason": None}, Completion("So")),
        ({"text": "<think>a</think>Hi"}, Completion("<think>a</think>Hi")),
        ({"text": "<th"}, Completion("<th")),
    ],
)
def test_finish_reason_is_normalized(stub, request_completion, reply, expected):
    assert request_completion(stub.create_model(stub.build_completion(**reply))) == expected
    assert len(stub.post_requests) == 1


def test_content_parts_are_joined(stub, request_completion):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "secret"}]}, {"type": "text", "text": "Hi"}]
    assert request_completion(
        stub.create_model((200, {"choices": [{"message": {"content": parts}}]}, {}))
    ) == Completion("Hi")


@pytest.mark.parametrize(
    "body",
    [
        {"choices": []},
        {"choices": None},
        {"choices": [{"message": None, "finish_reason": "abort"}]},
        {"choices": [{"error": {"message": "upstream"}}]},
        {"choices": [{"message": {"content": 5}}]},
        b"<html>",
        b"\n",
        b'{"choices": [{"mess',
        b'data: {"choices": []}\n\n',
        b"data: [DONE]\n\n",
        b'error: {"message": "busy"}\n\n',
    ],
    ids=str,
)
def test_body_without_completion_is_retried(stub, request_completion, body):
    assert request_completion(stub.create_model((200, body, {}), stub.build_completion("Hi"))).text == "Hi"


def test_azure_chunks_without_choice_or_delta(stub):
    events = stub.build_events(
        {"choices": []}, stub.build_delta("Hi"), {"choices": [{}]}, stub.build_delta(finish_reason="stop")
    )
    assert list(stub.create_model(events).stream(MESSAGES)) == ["Hi", Completion("")]


@pytest.mark.parametrize(
    ("owner", "final_events", "finish_reason"),
    [(None, [], "length"), (None, ["[DONE]"], "stop"), ("me", ["[DONE]"], "length")],
)
def test_stream_without_finish_reason(stub, owner, final_events, finish_reason):
    model = stub.create_model(stub.build_events(stub.build_delta("Hi"), *final_events), owner=owner)
    assert list(model.stream(MESSAGES)) == ["Hi", Completion("", finish_reason)]


@pytest.mark.parametrize("event", [{"error": {"message": "gone", "code": 502}}, {"x_groq": {"error": "gone"}}])
def test_request_is_not_retried_after_emitted_text(stub, event):
    def generate_body():
        yield stub.build_events(stub.build_delta("Hi"))[1]
        stub.stopped.wait(5)
        yield stub.build_events(event)[1]

    stream = stub.create_model((200, generate_body(), {})).stream(MESSAGES)
    assert next(stream) == "Hi"
    stub.stopped.set()
    with pytest.raises(ModelError, match="gone"):
        next(stream)
    assert len(stub.post_requests) == 1


def test_unreliable_stream_is_retried_without_streaming(stub):
    model = stub.create_model(stub.build_events(), stub.build_completion("Hi"), owner="me")
    assert list(model.stream(MESSAGES)) == ["Hi", Completion("")]
    assert ["stream" in body for body in stub.bodies] == [True, False]


def test_response_size_is_limited(stub, monkeypatch):
    monkeypatch.setattr(response_parser, "MAX_BYTES", 100)
    with pytest.raises(ModelError, match="larger than"):
        stub.create_model(stub.build_completion("x" * 200)).complete(MESSAGES)


def parse_in_chunks(data, chunk_size):
    reply = ResponseParser()
    for start in range(0, len(data), chunk_size):
        reply.feed_bytes(data[start : start + chunk_size])
    reply.feed_bytes(b"")
    return reply


@given(st.lists(st.text(min_size=1)), st.integers(1, 50), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", " "]))
def test_event_parsing_is_independent_of_chunk_size(chunks, chunk_size, newline, space):
    events = [json.dumps({"choices": [{"delta": {"content": chunk}}]}, ensure_ascii=False) for chunk in chunks]
    text = (newline * 2).join(["\ufeff: keep-alive", *(f"data:{space}{event}" for event in [*events, "[DONE]"])])
    reply = parse_in_chunks(text.encode(), chunk_size)
    assert (reply.text_chunks, reply.is_closed, reply.failure) == (chunks, True, None)


KEYS = st.sampled_from(["choices", "delta", "message", "content", "error", "usage", "finish_reason", "prompt_tokens"])
SCALARS = st.none() | st.floats() | st.integers() | st.text(max_size=2)


@given(st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=8))
def test_any_json_yields_completion_or_failure(value):
    reply = parse_in_chunks(json.dumps(value).encode(), 99)
    assert reply.failure or reply.finish_reason or "".join(reply.text_chunks)
