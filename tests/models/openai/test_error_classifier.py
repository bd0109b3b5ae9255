import time
from email.utils import formatdate

import pytest

from react_engine.core.completion import Completion
from react_engine.errors import ContextOverflowError, ModelError
from react_engine.models.openai.error_classifier import classify_error

MESSAGES = [{"role": "user", "content": "Hello"}]
BILLING_MESSAGE = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize(
    ("message", "fields"),
    [
        ("Too long", {"code": "context_length_exceeded"}),
        ("Your input exceeds the context window of this model", {}),
        ("the request exceeds the available context size", {"type": "exceed_context_size_error"}),
        ("prompt is too long: 213462 tokens > 200000 maximum", {}),
        ("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)", {}),
        ("'max_tokens' is too large: 100. This model's maximum context length is 4096 tokens", {}),
        ("Please reduce the length of the messages or completion", {}),
        ("Range of input length should be [1, 30720]", {}),
        ("tokens to keep from the initial prompt is greater than the context length", {}),
        ("The input (9 tokens) is longer than the model's context length (8 tokens)", {}),
        ("the prompt is longer than the context length", {}),
        ("Invalid request: Your request exceeded model token limit: 8192 (requested: 9030)", {}),
        ("Prompt exceeds max length", {"code": "1261"}),
        ("Prompt 超长", {"code": "1261"}),
        ("length of prompt_tokens (9000) must be less than max_seq_len (8192).", {}),
        ("Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).", {}),
        ("invalid params, context window exceeds limit (2013)", {}),
    ],
)
def test_overflow_message_raises_context_overflow(stub, message, fields):
    with pytest.raises(ContextOverflowError):
        stub.create_model(stub.build_error(400, message, **fields)).complete(MESSAGES, max_tokens=100)
    assert len(stub.post_requests) == 1


@pytest.mark.parametrize(
    ("status", "message", "fields"),
    [
        (429, "Rate limit reached: too many tokens, reduce the length of the messages", {}),
        (429, f"{BILLING_MESSAGE} See https://example.com/error-code#token-limit", {"code": "insufficient_quota"}),
        (429, BILLING_MESSAGE, {"details": [{"retryDelay": "0s"}]}),
        (402, "In-flight credits", {"headers": {"retry-after": "0"}}),
        (400, "Again", {"headers": {"x-should-retry": "true"}}),
        (408, "Timeout", {}),
        (500, "Oops", {}),
        (503, "Loading model", {}),
        (200, "Upstream failed", {"code": 502}),
        (200, "Upstream failed", {}),
    ],
)
def test_transient_failure_is_retried(stub, request_completion, status, message, fields):
    assert (
        request_completion(
            stub.create_model(stub.build_error(status, message, **fields), stub.build_completion("Hi"))
        ).text
        == "Hi"
    )
    assert stub.bodies[0] == stub.bodies[1]


@pytest.mark.parametrize(
    ("status", "message", "fields"),
    [
        (429, BILLING_MESSAGE, {"code": "insufficient_quota"}),
        (400, "Access denied", {"code": "Arrearage"}),
        (402, "Insufficient credits", {}),
        (200, "Insufficient credits", {"code": 402}),
        (401, "Incorrect API key", {}),
        (400, "Bad request", {}),
        (400, "The name is case-sensitive", {}),
        (400, "The number of images exceeds the limit", {}),
        (500, "Never", {"headers": {"x-should-retry": "false"}}),
        (429, "Later than the deadline", {"headers": {"retry-after": "60"}}),
    ],
)
def test_permanent_failure_is_not_retried(stub, status, message, fields):
    with pytest.raises(ModelError, match=message) as error_info:
        stub.create_model(stub.build_error(status, message, **fields)).complete(MESSAGES, timeout=30)
    assert type(error_info.value) is ModelError
    assert len(stub.post_requests) == 1


def test_retry_count_is_limited(stub, request_with_each_method):
    with pytest.raises(ModelError, match="HTTP 502: <html>"):
        request_with_each_method(stub.create_model((502, b"<html>", {}), retries=2))
    assert len(stub.post_requests) == 3


def test_retry_after_header_delays_retry(stub, request_with_each_method):
    request_times = []

    def build_response(body):
        request_times.append(time.monotonic())
        return (
            stub.build_completion("Hi")(body)
            if request_times[1:]
            else stub.build_error(429, "Slow down", {"Retry-After-Ms": "30"})
        )

    request_with_each_method(stub.create_model(build_response))
    assert request_times[1] - request_times[0] >= 0.029


def test_retry_delay_formats():
    assert classify_error({}, 429, {"retry-after": "1.5"}).retry_after == 1.5
    assert 50 < classify_error({}, 429, {"retry-after": formatdate(time.time() + 60, usegmt=True)}).retry_after <= 60
    assert classify_error({}, 429, {"retry-after": "soon"}).retry_after is None
    assert classify_error([{"error": {"details": [{"retryDelay": "34s"}]}}], 429).retry_after == 34


@pytest.mark.parametrize(
    ("status", "message", "code"),
    [
        (400, "Filtered", "content_filter"),
        (400, "No", "data_inspection_failed"),
        (403, "Your input was flagged", 403),
        (400, "系统检测到输入或生成内容可能包含不安全或敏感内容", "1301"),
        (500, "No", "sensitive_words_detected"),
        (500, "input new_sensitive (1026)", None),
        (400, "The request was rejected because it was considered high risk", None),
    ],
)
def test_filtered_prompt_returns_content_filter(stub, request_completion, status, message, code):
    assert request_completion(stub.create_model(stub.build_error(status, message, code=code))) == Completion(
        "", "content_filter"
    )


def test_rejected_native_call_is_returned_as_text(stub, request_completion):
    rejection = stub.build_error(
        400, "Tool choice is none", code="tool_use_failed", failed_generation='{"name": "Search"}'
    )
    assert request_completion(stub.create_model(rejection)) == Completion('{"name": "Search"}')
