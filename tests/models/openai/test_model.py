import asyncio
import logging
import subprocess
import sys
import time
import traceback
from pathlib import Path
from types import SimpleNamespace

import openai
import pytest

from react_engine.errors import ModelError, UsageError
from react_engine.models.openai import senders, transport
from react_engine.models.openai.model import OpenAIModel

MESSAGES = [{"role": "user", "content": "Hello"}]
API_KEY = "sk-very-secret"


def test_settings_are_read_from_dotenv(stub):
    Path(".env").write_text(f"MODEL_NAME=mine\nOPENAI_BASE_URL={stub.url}/\nOPENAI_API_KEY={API_KEY}\n")
    OpenAIModel(extra_body={"seed": 1}).complete(MESSAGES, temperature=0, timeout=9)
    (post,) = stub.post_requests
    assert (post.path, post.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {API_KEY}")
    assert post.body == {"model": "mine", "messages": MESSAGES, "temperature": 0, "seed": 1}


def test_no_authorization_header_without_api_key(stub, request_with_each_method):
    assert request_with_each_method(stub.create_model()).text == "Hi"
    assert "authorization" not in stub.post_requests[0].headers


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({}, "MODEL_NAME, and OPENAI_BASE_URL or OPENAI_API_KEY.*LOCAL_MODEL_PATH"),
        ({"name": "m", "base_url": "localhost/v1"}, "OPENAI_BASE_URL .* must be a URL"),
        ({"name": "m", "base_url": "localhost/v1", "api_key": "密钥"}, "OPENAI_API_KEY .* not ASCII"),
    ],
)
def test_invalid_settings_are_reported_at_first_call(settings, expected_message):
    model = OpenAIModel(**settings)
    with pytest.raises(ModelError, match=expected_message):
        model.complete(MESSAGES)


@pytest.mark.parametrize("settings", [{"client": object()}, {"timeout": 0}, {"extra_body": {"a": object()}}])
def test_invalid_arguments_raise_usage_error(settings):
    with pytest.raises(UsageError):
        OpenAIModel(**settings)


@pytest.mark.parametrize("secret_location", ["key", "login", "query", "client"])
def test_secrets_are_redacted_from_errors_and_logs(stub, caplog, secret_location):
    caplog.set_level(logging.DEBUG, "react_engine" if secret_location == "query" else None)
    stub.responses = [stub.build_error(500, f"Refused {API_KEY}\x1b[2J")]
    with openai.OpenAI(base_url=stub.url, api_key=API_KEY) as client, pytest.raises(ModelError) as error_info:
        settings = {
            "key": {"base_url": stub.url, "api_key": API_KEY},
            "login": {"base_url": stub.url.replace("//", f"//me:{API_KEY}@")},
            "query": {"base_url": f"{stub.url}?key={API_KEY}"},
            "client": {"client": client},
        }
        OpenAIModel("m", **settings[secret_location]).complete(MESSAGES)
    formatted_error = "".join(traceback.format_exception(error_info.value))
    assert "Refused ***" in formatted_error
    assert API_KEY not in formatted_error + caplog.text and "\x1b" not in formatted_error
    post = stub.post_requests[0]
    assert API_KEY in post.path if secret_location == "query" else post.headers["authorization"]


def test_lone_surrogate_is_replaced(stub):
    stub.create_model().complete([{"role": "user", "content": "好\ud83d"}])
    assert stub.bodies[0]["messages"][0]["content"] == "好?"


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # a caller's async client, whose loop has ended
@pytest.mark.parametrize("client_class", [openai.AzureOpenAI, openai.AsyncAzureOpenAI])
def test_sync_and_async_clients_support_every_method(stub, request_with_each_method, client_class):
    client = client_class(azure_endpoint=stub.url.removesuffix("/v1"), api_key=API_KEY, api_version="2024-10-21")
    close_headers = {"connection": "close"}
    stub.models_response = stub.build_error(404, "Not Found", close_headers)
    stub.responses = [
        stub.build_error(500, "Oops", close_headers),
        lambda body: (*stub.build_completion("Hi")(body)[:2], close_headers),
    ]
    assert request_with_each_method(OpenAIModel("mine", client=client)).text == "Hi"
    paths = [post.path for post in stub.post_requests]
    assert paths == ["/openai/deployments/mine/chat/completions?api-version=2024-10-21"] * 2
    assert stub.post_requests[0].headers["api-key"] == API_KEY


def stall_response(stub):
    def build_response(body):
        stub.stopped.wait(5)
        return stub.build_completion("Late")(body)

    return build_response


def repeat_chunk(stub, chunk):
    def generate_body():
        while not stub.stopped.wait(0.002):
            yield chunk

    return lambda _: (200, generate_body(), {})


def test_read_timeout_is_retried(stub, request_with_each_method):
    assert (
        request_with_each_method(stub.create_model(stall_response(stub), stub.build_completion("Hi"), timeout=0.1)).text
        == "Hi"
    )


def test_broken_connection_is_retried(stub, request_with_each_method):
    assert request_with_each_method(stub.create_model(lambda body: 1 / 0, stub.build_completion("Hi"))).text == "Hi"


@pytest.mark.parametrize("trickles", [False, True])
def test_call_fails_at_deadline(stub, request_with_each_method, trickles):
    with pytest.raises(ModelError, match=r"Timeout|deadline"):
        request_with_each_method(
            stub.create_model(repeat_chunk(stub, b" ") if trickles else stall_response(stub)), timeout=0.1
        )


def test_deadline_interrupts_read_after_trickled_body(stub, request_with_each_method, monkeypatch):
    """The read timeout is 60 s and the server stalls for 20 s, so only the deadline can end the call first."""
    clock_offset = [0.0]
    real_monotonic = time.monotonic

    def get_time():
        return real_monotonic() + clock_offset[0]

    def open_response(sender, request, open_response=senders.HttpSender.open_response):
        clock_offset[0] = 59.5 if request.body else 0.0  # as if the body had trickled for this long
        return open_response(sender, request)

    def generate_body():
        yield b" "
        stub.stopped.wait(20)
        stall_endings.append(True)

    stall_endings = []
    monkeypatch.setattr(senders.HttpSender, "open_response", open_response)
    monkeypatch.setattr(transport, "time", SimpleNamespace(monotonic=get_time, sleep=time.sleep))
    with pytest.raises(ModelError, match="deadline"):
        request_with_each_method(stub.create_model(lambda _: (200, generate_body(), {}), retries=0), timeout=60)
    assert not stall_endings


def test_closing_stream_closes_connection(stub):
    stream = stub.create_model(repeat_chunk(stub, stub.build_events(stub.build_delta("on"))[1])).stream(MESSAGES)
    assert next(stream).startswith("on")
    stream.close()
    assert stub.disconnected.wait(5)


@pytest.mark.parametrize("uses_own_client", [False, True])
@pytest.mark.parametrize("cancel", [False, True])
async def test_closing_or_cancelling_async_stream_closes_connection(stub, cancel, uses_own_client):
    model = stub.create_model(repeat_chunk(stub, stub.build_events(stub.build_delta("on"))[1]))
    with openai.OpenAI(base_url=stub.url, api_key=API_KEY) as client:
        stream = (OpenAIModel("m", client=client) if uses_own_client else model).astream(MESSAGES)
        assert (await anext(stream)).startswith("on")

        async def read_remaining():
            return [chunk async for chunk in stream]

        if cancel:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(read_remaining(), 0.02)
        else:
            await stream.aclose()
        assert await asyncio.to_thread(stub.disconnected.wait, 5)


def test_imports_are_lazy_and_exit_prints_no_warning(stub):
    program = f"""
import asyncio, gc, sys
from react_engine.models.default import create_named_model
model, hello = create_named_model("m@{stub.url}"), {MESSAGES}
assert not {{"openai", "xllamacpp"}} & set(sys.modules)
async def first_piece():
    return await anext(model.astream(hello))
print(asyncio.run(model.acomplete(hello)).text, asyncio.run(first_piece()), model.complete(hello).text)
loop = asyncio.new_event_loop()
loop.run_until_complete(model.acomplete(hello))
loop.close()
asyncio.new_event_loop().run_until_complete(model.acomplete(hello))
del model
gc.collect()
"""
    root = Path(__file__).parents[3]
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=root, timeout=60)
    assert (process.stdout, process.stderr) == ("Hi Hi Hi\n", "")
