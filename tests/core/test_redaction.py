"""Secrets are masked, and other text stays intact."""

import pytest

from react_engine import Agent, ScriptedModel
from react_engine.core.redaction import REDACTION_MASK, redact_secrets

OAUTH = {"access_token": "tok-9f8e7d6c", "expires_in": 3600, "scope": "read", "token_type": "Bearer"}


@pytest.mark.parametrize("text", ["3600 left to read", "13600.00, already paid", "91234, 1234.50, 0.1234, A1234"])
def test_text_that_resembles_a_short_secret_stays_intact(text):
    assert redact_secrets(text, [OAUTH, "1234", "paid2"]) == text


@pytest.mark.parametrize("template", ["{}", "pin={}.", "密码是{}。", r'"a\n{}"', "pin%3D{}", "1,{},2"])
@pytest.mark.parametrize("secret", [1234, "abc", "tok-9f8e7d6c"])
def test_secret_is_masked(template, secret):
    assert redact_secrets(template.format(secret), [{"login": {"key": secret}}]) == template.format(REDACTION_MASK)


def test_long_secret_is_masked_inside_a_word():
    assert redact_secrets("xtok-9f8e7d6cx", [OAUTH]) == f"x{REDACTION_MASK}x"


def test_secret_in_history_or_facts_is_neither_saved_nor_sent():
    agent = Agent(model=ScriptedModel(["Answer: Hello."]))
    dialogue = agent.dialogue(
        secrets={"oauth": OAUTH, "pin": "48211937"},
        facts={"account": {"links": ["/me?key=tok-9f8e7d6c"], "pin": 48211937}, "points": 3600},
        history=[{"role": role, "content": "Use tok-9f8e7d6c"} for role in ("user", "assistant", "tool")],
    )
    dialogue.send("Hi")
    for text in (dialogue.dumps(), str(agent.model.requests)):
        assert "tok-9f8e7d6c" not in text
        assert "48211937" not in text
        assert "points" in text
