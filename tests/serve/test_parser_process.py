import json

import pytest
from starlette.exceptions import HTTPException

from react_engine.serve import parser_process
from react_engine.serve.openai_format import parse_chat_request
from react_engine.serve.parser_process import MAX_IN_PROCESS_BYTES, MAX_IN_PROCESS_VALUES, parse_large_request

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * MAX_IN_PROCESS_BYTES}}
TEXT = {"type": "text", "text": "这个坏了"}


@pytest.fixture(autouse=True)
def forbid_parsing_in_process(monkeypatch):
    monkeypatch.delattr(parser_process, "parse_chat_request")


@pytest.mark.parametrize(("content", "tools"), [([TEXT, IMAGE], []), ([TEXT], [[]] * MAX_IN_PROCESS_VALUES)])
def test_child_process_returns_the_same_request(content, tools):
    body = json.dumps({"messages": [{"role": "user", "content": content}], "tools": tools, "stream": True}).encode()
    assert parse_large_request([body[:99], body[99:]], "[附件]") == parse_chat_request(body, "[附件]")


@pytest.mark.parametrize(
    ("body", "expected_detail"),
    [
        (b"x" * (MAX_IN_PROCESS_BYTES + 1), "not valid JSON"),
        (json.dumps({"messages": [], "user": "x" * MAX_IN_PROCESS_BYTES}).encode(), "user must be"),
    ],
    ids=["invalid JSON", "long user"],
)
def test_child_process_reports_a_bad_request(body, expected_detail):
    with pytest.raises(HTTPException) as caught:
        parse_large_request([body], "")
    assert caught.value.status_code == 400
    assert expected_detail in caught.value.detail
