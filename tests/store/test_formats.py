"""Fixtures written in format version 1 with a scripted model. Later releases must open them; never regenerate them."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from react_engine import Agent, ScriptedModel
from react_engine.store import SqlStore

FIXTURES = Path(__file__).parent / "fixtures"
LOG = (FIXTURES / "v1.jsonl").read_text("utf-8")


@pytest.fixture
def store():
    shutil.copy(FIXTURES / "v1.db", "v1.db")
    with closing(SqlStore("sqlite:///v1.db")) as store:
        yield store


@pytest.mark.parametrize("source", ["log", "log from Windows", "database"])
def test_version_1_dialogue_continues(store, source):
    model = ScriptedModel(["Thought: Done.\nAnswer: It is cancelled."])
    agent = Agent.load("after_sales", model, store if source == "database" else None, confirm_within=float("inf"))
    if source == "database":
        dialogue = agent.dialogue("v1", {"user_id": "u1001"})
    else:
        dialogue = agent.loads(LOG if source == "log" else "\ufeff" + LOG.replace("\n", "\r\n\r\n"))
    assert dialogue.header.facts == {"tier": "gold"}
    cancellations = [step.status for step in dialogue.audit() if step.action == "CancelOrder"]
    assert cancellations == ["refused", "success", "pending"]
    assert dialogue.send("yes", "m7").text == "Order 456789123 is cancelled."  # a redelivery
    reply = dialogue.confirm("5c1c099f78a92656ef94d6a94372cd85")
    assert [(step.args, step.status) for step in reply.steps] == [({"order_id": "123456789"}, "success")]


def test_version_1_indexes_and_queue_are_read(store):
    assert store.export("v1") == LOG
    assert [summary.id for summary in store.dialogues(context={"user_id": "u1001"})] == ["v1"]
    assert [(unanswered.dialogue, unanswered.text) for unanswered in store.unanswered()] == [("queued", "Hello?")]
