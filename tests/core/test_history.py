from types import SimpleNamespace

import pytest

from react_engine import UsageError
from react_engine.core.history import import_messages


def read_history(*messages):
    return [(event.role, event.text) for event in import_messages(messages, 0)]


@pytest.mark.parametrize(
    "message",
    [
        {"content": [{"type": "text", "value": "Hello"}]},
        {"content": [{"type": "text", "text": {"value": "Hello", "annotations": []}}]},
        {"content": [{"type": "thinking", "thinking": "Hm"}, {"type": "output_text", "text": "Hello"}]},
        {"content": ["Hello", {"type": "image_url", "image_url": {"url": "data:,"}}]},
        {"content": {"type": "text", "text": "Hello"}},
        {"content": [SimpleNamespace(type="text", text="Hello")]},
        {"parts": [{"text": "Hello"}]},
    ],
)
def test_known_content_shape_is_read(message):
    assert read_history({"role": "assistant", **message}) == [("assistant", "Hello")]


def test_tool_result_block_is_imported_as_tool_message():
    block = {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "due: May"}]}
    assert read_history({"role": "user", "content": [block]}) == [("tool", "due: May")]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"content": [{"type": "text", "body": "Hello"}]}, "content part 1 has an unknown shape"),
        ({"content": ["Hi", {"type": "card", "title": "Hello"}]}, "content part 2 .*'card'"),
        ({"content": {"body": "Hello"}}, "unknown shape"),
        ({"utterance": "Hello"}, "no `content`.*utterance"),
    ],
)
def test_unknown_content_shape_raises_usage_error(message, cause):
    with pytest.raises(UsageError, match=f"message 1 of the history: .*{cause}"):
        read_history({"role": "assistant", **message})
