import pytest

from react_engine.core.completion import Completion
from react_engine.errors import ModelError, UsageError
from react_engine.models.scripted import ScriptedModel


def test_returns_replies_in_order_and_records_requests():
    model = ScriptedModel(["one", Completion("three", "length"), ModelError("down")], chunk_size=3)
    messages = [{"role": "user", "content": "Hello"}]
    assert model.complete(messages, temperature=0) == Completion("one")
    messages[0]["content"] = "Changed"
    assert list(model.stream(messages)) == ["thr", "ee", Completion("", "length")]
    with pytest.raises(ModelError, match="down"):
        model.complete(messages)
    with pytest.raises(UsageError, match=r"no reply left for request 4.*Changed"):
        model.complete(messages)
    assert model.requests[0].messages == [{"role": "user", "content": "Hello"}]
    assert model.requests[0].options == {"temperature": 0}
