"""Compatibility fallbacks. The error messages are the providers' own."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from react_engine.core.completion import Completion, Usage
from react_engine.errors import ModelError

MESSAGES = [{"role": "user", "content": "Hello"}]


def build_error_body(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("field", "status", "body"),
    [
        (
            "stop",
            400,
            build_error_body("Unsupported parameter: 'stop' is not supported with this model.", param="stop"),
        ),
        ("stop", 500, build_error_body("upstream: Unsupported parameter: 'stop'")),
        (
            "stop",
            200,
            build_error_body("Provider returned error", code=400, metadata={"raw": "'stop' is not supported"}),
        ),
        ("stop", 422, {"detail": [{"loc": ["body", "stop"], "msg": "Extra inputs", "input": {"temperature": 1}}]}),
        (
            "temperature",
            400,
            build_error_body("Only the default (1) value", param="temperature", code="unsupported_value"),
        ),
        ("temperature", 400, {"object": "error", "message": "temperature must be 1", "code": 400}),
        ("top_k", 400, build_error_body("Unrecognized request argument supplied: top_k")),
        ("top_k", 400, build_error_body("property 'top_k' is unsupported")),
        (
            "top_k",
            400,
            [build_error_body('Invalid JSON payload received. Unknown name "top_k": Cannot find field.', code=400)],
        ),
    ],
)
def test_rejected_field_is_omitted_from_later_requests(stub, request_completion, field, status, body):
    model = stub.create_model((status, body, {}), stub.build_completion("Hi"), extra_body={"top_k": 5})
    assert request_completion(model).text == request_completion(model).text == "Hi"
    first, second, third = stub.bodies
    assert first.keys() - second.keys() == {field}
    assert second == third


def reject_fields(stub, *rejected_fields):
    def build_response(body):
        field = next((field for field in rejected_fields if field in body), None)
        return (
            stub.build_error(400, f"Unsupported parameter: '{field}'") if field else stub.build_completion("Hi")(body)
        )

    return build_response


def test_max_tokens_is_renamed_then_omitted(stub, request_completion):
    rejection = stub.build_error(
        400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    )
    model = stub.create_model(rejection, stub.build_completion("Hi"), reject_fields(stub, "max_completion_tokens"))
    request_completion(model)
    request_completion(model)
    token_limits = [{key: value for key, value in body.items() if key.startswith("max")} for body in stub.bodies]
    assert token_limits == [{"max_tokens": 100}, {"max_completion_tokens": 100}, {"max_completion_tokens": 100}, {}]


def test_fallbacks_are_shared_between_threads(stub):
    model = stub.create_model(reject_fields(stub, "stop", "temperature", "max_tokens"))
    options = {"temperature": 0, "max_tokens": 9, "stop": ["x"]}
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(lambda _: model.complete(MESSAGES, **options).text, range(16))) == {"Hi"}
    stub.post_requests.clear()
    model.complete(MESSAGES, **options)
    assert stub.bodies == [{"model": "m", "messages": MESSAGES, "max_completion_tokens": 9}]
    assert len(stub.get_paths) == 1


def test_ineffective_fallback_is_not_saved(stub, request_completion):
    model = stub.create_model(stub.build_error(400, "please stop"))
    with pytest.raises(ModelError, match="please stop"):
        request_completion(model)
    stub.responses = [stub.build_completion("Hi")]
    request_completion(model)
    assert "stop" in stub.bodies[-1]


def test_enable_thinking_is_sent_when_required(stub):
    rejection = stub.build_error(400, "parameter.enable_thinking must be set to false for non-streaming calls")
    assert stub.create_model(rejection, stub.build_completion("Hi")).complete(MESSAGES).text == "Hi"
    assert stub.bodies[1]["enable_thinking"] is False


def test_complete_works_on_stream_only_server(stub):
    rejection = stub.build_error(400, "This model only support stream mode, please enable the stream parameter.")
    assert stub.create_model(rejection, stub.build_completion("Hi there")).complete(MESSAGES) == Completion("Hi there")
    assert stub.bodies[1]["stream"]


@pytest.mark.parametrize("field", ["stream", "stream_options"])
def test_stream_works_on_server_without_streaming(stub, field):
    assert list(stub.create_model(reject_fields(stub, field)).stream(MESSAGES)) == ["Hi", Completion("")]
    assert len(stub.post_requests) == 2
    assert "stream_options" not in stub.bodies[-1]


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        (400, "System role not supported"),
        (400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
        (500, "Conversation roles must alternate user/assistant/user/assistant/..."),
    ],
)
def test_rejected_system_message_is_merged(stub, request_completion, status, message):
    request_completion(stub.create_model(stub.build_error(status, message), stub.build_completion("Hi")))
    assert stub.bodies[1]["messages"] == [{"role": "user", "content": "Be brief.\n\nHello"}]


@pytest.mark.parametrize(("status", "message"), [(404, "Not Found"), (405, "No"), (400, "This is not a chat model")])
def test_missing_chat_route_falls_back_to_completions(stub, request_completion, status, message):
    model = stub.create_model(
        stub.build_error(status, message), (200, {"choices": [{"text": "Hi", "finish_reason": "stop"}]}, {})
    )
    assert request_completion(model).text == request_completion(model).text == "Hi"
    assert [post.path for post in stub.post_requests] == ["/v1/chat/completions", "/v1/completions", "/v1/completions"]
    assert stub.bodies[1]["prompt"] == "System: Be brief.\n\nUser: Hello\n\nAssistant:"
    assert stub.bodies[1]["stop"] == ["\nUser:", "\nObservation:"]


def test_wrong_base_url_reports_first_failure(stub, request_completion):
    with pytest.raises(ModelError, match=r"404: first .*OPENAI_BASE_URL"):
        request_completion(stub.create_model(stub.build_error(404, "first"), stub.build_error(404, "second")))


def test_unknown_model_does_not_trigger_completions_fallback(stub):
    with pytest.raises(ModelError, match="MODEL_NAME"):
        stub.create_model(stub.build_error(404, "The model `m` does not exist")).complete(MESSAGES)
    assert len(stub.post_requests) == 1


REASONING_RESPONSES = [
    {"text": None, "reasoning_content": "So"},
    {"text": "", "reasoning": "So"},
    {"text": "\n<think>So I"},
]


@pytest.mark.parametrize("reasoning_response", REASONING_RESPONSES)
def test_stop_sequence_matched_in_reasoning_is_omitted(stub, request_completion, reasoning_response):
    usage = {"prompt_tokens": 5, "completion_tokens": 2}
    model = stub.create_model(
        stub.build_completion(**reasoning_response, usage=usage),
        stub.build_completion("Hi", usage=usage, reasoning="So"),
    )
    assert request_completion(model) == Completion("Hi", "stop", Usage(10, 4))
    request_completion(model)
    assert ["stop" in body for body in stub.bodies] == [True, False, False]


@pytest.mark.parametrize("reasoning_response", [*REASONING_RESPONSES, {"text": None}])
def test_max_tokens_is_raised_after_truncated_reasoning(stub, request_completion, reasoning_response):
    model = stub.create_model(
        stub.build_completion(**reasoning_response, finish_reason="length"), stub.build_completion("Hi")
    )
    assert request_completion(model).text == request_completion(model).text == "Hi"
    assert [body["max_tokens"] for body in stub.bodies] == [100, 8292, 8292]


def test_raised_max_tokens_is_omitted_after_overflow(stub, request_completion):
    overflow = stub.build_error(400, "This model's maximum context length is 4096 tokens")
    assert (
        request_completion(
            stub.create_model(stub.build_completion(None, "length"), overflow, stub.build_completion("Hi"))
        ).text
        == "Hi"
    )
    assert not any(key.startswith("max") for key in stub.bodies[-1])


def test_unbounded_reasoning_returns_length_finish_reason(stub, request_completion):
    assert request_completion(stub.create_model(stub.build_completion(None, "length", reasoning="So"))) == Completion(
        "", "length"
    )
    assert len(stub.post_requests) == 2


def test_truncated_content_is_not_retried(stub, request_completion):
    assert request_completion(stub.create_model(stub.build_completion("On and on", "length"))) == Completion(
        "On and on", "length"
    )
    assert len(stub.post_requests) == 1
