from pathlib import Path

import pytest

from react_engine.models.default import create_default_model, create_named_model, is_model_configured

MESSAGES = [{"role": "user", "content": "Hello"}]


def test_environment_selects_default_model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-program")
    assert not is_model_configured()
    monkeypatch.setenv("MODEL_NAME", "a")
    assert is_model_configured()
    assert repr([create_default_model(), create_default_model("b")]) == "[OpenAIModel('a'), OpenAIModel('b')]"
    monkeypatch.setenv("LOCAL_MODEL_PATH", "c.gguf")
    assert repr(create_default_model()) == "LocalModel('c.gguf')"


@pytest.mark.parametrize("name", ["a.GGUF", "./a", "~/a", "kept"])
def test_path_selects_local_model(name):
    Path("kept").mkdir()
    Path("kept/a.gguf").touch()
    assert repr(create_named_model(name)) == f"LocalModel({name!r})"


@pytest.mark.parametrize("name", ["gpt-4.1", "org/model", "claude@2025", "empty", "x" * 300])
def test_other_name_selects_endpoint_model(name):
    Path("empty").mkdir()
    assert repr(create_named_model(name)) == f"OpenAIModel({name!r})"


@pytest.mark.parametrize("same_host", [True, False])
def test_credentials_are_sent_only_to_configured_host(stub, monkeypatch, same_host):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: secret")
    if same_host:
        monkeypatch.setenv("OPENAI_BASE_URL", stub.url)
    create_named_model(f"org/m@{stub.url}").complete(MESSAGES)
    assert stub.bodies[0]["model"] == "org/m"
    assert str(stub.post_requests[0].headers).count("secret") == (2 if same_host else 0)
