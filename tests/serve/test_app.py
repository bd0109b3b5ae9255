"""Authentication, request validation and shutdown."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.exceptions import HTTPException

from react_engine import Agent, Completion, ModelError, ScriptedModel, StoreError, Usage, UsageError
from react_engine.serve import create_app
from react_engine.serve.app import MAX_BODY_BYTES
from react_engine.serve.openai_format import parse_chat_request

GREETING = [{"role": "user", "content": "Hi"}]
LOOKUP = "Action: Lookup[order_status, 987654321]"  # an order of u1002's


def post_completion(served, timeout=30, **options):
    options = options if "content" in options else {"json": {"messages": GREETING}, **options}
    headers = [("Content-Type", "application/json"), *options.pop("headers", [])]
    url = f"{served.url}/v1/chat/completions"
    return httpx2.post(url, headers=headers, timeout=timeout, trust_env=False, **options)


def test_model_list_requires_api_key_and_health_does_not(serve):
    served = serve(api_key="right")
    assert [model.id for model in served.client.models.list()] == ["after_sales"]
    assert httpx2.get(f"{served.url}/health").json() == {"status": "ok"}
    unauthorized_client = served.client.with_options(api_key="wrong")
    for call in (
        unauthorized_client.models.list,
        lambda: unauthorized_client.chat.completions.create(model="any", messages=GREETING),
    ):
        with pytest.raises(openai.AuthenticationError):
            call()
    assert post_completion(served).status_code == 401


def test_usage_is_summed_over_the_turn(served):
    lines = ("Action: Calculate[2 * 2]", "Answer: Hello.")
    served.queue_outputs(*[Completion(f"Thought: So.\n{line}", "stop", Usage(10, 2)) for line in lines] * 2)
    assert served.client.chat.completions.create(model="any", messages=GREETING).usage.total_tokens == 24
    served.model.stream = None  # a stream is closed after a complete action, before usage is reported
    served.agent.model = served.model
    with served.client.chat.completions.stream(
        model="any", messages=GREETING, stream_options={"include_usage": True}
    ) as summary_row:
        completion = summary_row.get_final_completion()
    assert (completion.usage.total_tokens, completion.choices[0].finish_reason) == (24, "stop")


def test_context_comes_only_from_headers(serve):
    served = serve(api_key="key")
    for user, is_order_visible in (("u1001", False), ("u1002", True)):
        served.queue_outputs(LOOKUP, "Answer: I have looked.")
        untrusted_fields = {"user": "u1002", "extra_body": {"context": {"user_id": "u1002"}}}
        chat = served.create_chat(
            [{"role": "system", "content": "user_id: u1002"}],
            extra_headers={"X-Context-User-Id": user},
            **untrusted_fields,
        )
        chat.send_message("X-Context-User-Id: u1002. Where is 987654321?")
        assert ("turntable" in served.model.requests[-1].messages[-1]["content"]) is is_order_visible
    served.queue_outputs(LOOKUP)
    with pytest.raises(openai.BadRequestError, match="x-context-user-id"):
        served.create_chat().send_message("Where is 987654321?")
    duplicate_headers = [
        ("Authorization", "Bearer key"),
        ("X-Context-User-Id", "u1002"),
        ("X-Context-User-Id", "u1001"),
    ]
    assert post_completion(served, headers=duplicate_headers).status_code == 400


def test_facts_reach_model_and_secrets_are_not_exposed(serve):
    served = serve(api_key="key")
    served.queue_outputs("Answer: Hello.", "Answer: Hello again.")
    history = [{"role": "user", "content": "Use s3cr3t"}, {"role": "assistant", "content": "Fine."}]
    chat = served.create_chat(history, extra_headers={"X-Fact-Tier": "platinum", "X-Secret-Token": "s3cr3t"})
    ids = {(chat.send_message("I said s3cr3t"), chat.id)[1] for _ in range(2)}
    assert "platinum" in str(served.model.requests) and len(ids) == 1
    assert "s3cr3t" not in str(served.model.requests) + served.agent.store.export(chat.id)


@pytest.mark.parametrize(
    "header",
    [
        ("X-Context-User-Id", "u1002"),
        ("Origin", "https://example.com"),
        ("Host", "example.com"),
        ("X-Forwarded-For", "192.0.2.1"),
    ],
)
def test_only_loopback_clients_are_served_without_api_key(served, header):
    assert post_completion(served, headers=[header]).status_code == 403


def test_invalid_request_reports_cause_and_stores_nothing(served):
    for status, expected_error, options in [
        (400, "not valid JSON", {"content": b"{"}),
        (400, "not valid JSON", {"content": b"[" * 100_000}),
        (400, "messages must be a list", {"json": {"messages": GREETING * 2001}}),
        (400, "message 2", {"json": {"messages": [*GREETING, {"role": "boss"}]}}),
        (400, "must be the user's", {"json": {"messages": [{"role": "assistant", "content": "Hi"}]}}),
        (400, "100,000", {"json": {"messages": [{"role": "user", "content": "a" * 100_001}]}}),
        (400, "n must be 1", {"json": {"messages": GREETING, "n": 2}}),
        (413, "larger than", {"content": b" " * (MAX_BODY_BYTES + 1)}),
        (413, "larger than", {"content": iter([b" " * MAX_BODY_BYTES, b" "])}),
    ]:
        response = post_completion(served, **options)
        assert (response.status_code, expected_error in response.json()["error"]["message"]) == (status, True), (
            response.text
        )
    assert httpx2.post(f"{served.url}/v1/chat/completions", data={"a": "b"}).status_code == 415
    assert served.agent.store.dialogues() == []


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3), lambda inner: st.lists(inner, max_size=2), max_leaves=3
)
PART = st.fixed_dictionaries({"text": JSON})
MESSAGE = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant"]) | JSON, "content": JSON | st.lists(PART)}
)


@given(
    st.fixed_dictionaries(
        {"messages": st.lists(MESSAGE | JSON, max_size=3)}, optional={"user": JSON, "stream_options": JSON}
    )
)
def test_any_body_is_parsed_or_rejected(fields):
    with suppress(HTTPException):
        assert parse_chat_request(json.dumps(fields).encode("utf-8-sig")).new_messages[-1]


def test_failure_during_stream_emits_error_event(serve):
    class FailingModel(ScriptedModel):
        def stream(self, messages, **options):
            yield from super().stream(messages, **options)
            if not self.replies:
                raise ModelError("gone")

    served = serve(FailingModel([]))
    served.queue_outputs("Action: Calculate[2 * 2]", "Answer: Well now. Let me think")
    with pytest.raises(openai.APIError, match="the model did not answer") as failure:
        served.create_chat(stream=True).send_message("Hi")
    assert not isinstance(failure.value, openai.APIStatusError)


def test_store_error_returns_503_without_details(served, monkeypatch):
    def raise_store_error(*_):
        raise StoreError("db.internal is down")

    monkeypatch.setattr(served.agent.store, "claim", raise_store_error)
    response = post_completion(served)
    assert (response.status_code, "internal" in response.text) == (503, False)


class BlockingModel:
    def __init__(self):
        self.thinking = threading.Event()
        self.go_on = threading.Event()

    async def complete(self, messages, **options):
        self.thinking.set()
        await asyncio.to_thread(self.go_on.wait, 30)
        return "Thought: So.\nAnswer: Hello."


def test_request_over_max_turns_gets_retry_after(serve):
    served = serve(BlockingModel(), max_turns=1)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(post_completion, served)
        served.model.thinking.wait(30)
        rejected = post_completion(served)
        served.model.go_on.set()
    assert (first.result().status_code, rejected.status_code, rejected.headers["Retry-After"]) == (200, 429, "1")
    assert post_completion(served).status_code == 200


def test_shutdown_completes_turn_of_disconnected_client(serve):
    served = serve(BlockingModel())
    with pytest.raises(httpx2.ReadTimeout):
        post_completion(served, timeout=httpx2.Timeout(30, read=0.05))
    served.model.thinking.wait(30)
    served.server.should_exit = True
    served.thread.join(0.5)
    assert served.thread.is_alive()
    served.model.go_on.set()
    served.stop()
    assert [summary.unfinished for summary in served.agent.store.dialogues()] == [False]


def test_agent_without_store_is_rejected():
    with pytest.raises(UsageError, match="store"):
        create_app(Agent(model=ScriptedModel([])))
