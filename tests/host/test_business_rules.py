"""Approval and context changes together with preconditions and `sets_context`."""

import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from react_engine import Agent, ScriptedModel, UsageError

REFUND_FILE = """---
call: Refund[order_id]
preconditions:
  - query: SELECT total, status FROM orders WHERE id = :order_id
    message: I can't find that order.
  - check: status == 'paid'
    message: That order is no longer refundable.
confirm: Refund ${total} on {order_id}?
requires_approval: total > 100
handler: sql
query: UPDATE orders SET status = 'refunded' WHERE id = :order_id
---
Refunds an order.
"""
VERIFY_FILE = """---
call: Verify[order_id]
sets_context: [user_id]
handler: sql
query: SELECT user_id FROM orders WHERE id = :order_id
---
Identifies the customer.
"""


def run_sql(script):
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript(script)
        return connection.execute("SELECT status FROM orders").fetchone()[0]


@pytest.fixture
def agent(write_agent, tmp_path):
    run_sql("CREATE TABLE orders (id, user_id, total, status); INSERT INTO orders VALUES ('A17', 'ann', 250, 'paid')")
    directory = write_agent({"actions/refund.md": REFUND_FILE, "actions/verify.md": VERIFY_FILE})
    agent = Agent.load(directory, ScriptedModel([]), "sqlite:///store.db", database=f"sqlite:///{tmp_path}/shop.db")
    with closing(agent.store):
        yield agent


def request_refund(agent):
    agent.model.replies.append("Action: Refund[A17]")
    agent.dialogue("d").send("Refund A17")
    reply = agent.dialogue("d").send("yes")
    assert reply.status == "pending_approval"
    return reply.token


def test_preconditions_are_evaluated_again_after_approval(agent):
    token = request_refund(agent)
    run_sql("UPDATE orders SET status = 'disputed'")
    assert "no longer refundable" in agent.dialogue("d").resolve_approval(token, True, "maria").text
    assert run_sql("") == "disputed"
    assert [(step.status, step.approver) for step in agent.dialogue("d").audit()] == [("precondition_failed", "maria")]


def test_approval_does_not_cover_a_changed_amount(agent):
    token = request_refund(agent)
    run_sql("UPDATE orders SET total = 900")
    assert "changed" in agent.dialogue("d").resolve_approval(token, True, "maria").text
    assert run_sql("") == "paid"


def test_verified_context_is_listed_and_dropped_with_its_customer(agent):
    agent.model.replies.extend(["Action: Verify[A17]", "Answer: Thank you."])
    agent.dialogue("d", {"seat": 1}).send("My order is A17")
    assert [summary.id for summary in agent.store.dialogues(context={"user_id": "ann"})] == ["d"]
    dialogue = agent.dialogue("d", {"seat": 1})
    dialogue.update_context({"tier": "gold"})
    assert agent.dialogue("d", {"seat": 1, "tier": "gold"}).context["user_id"] == "ann"
    dialogue.update_context({"seat": 2})
    assert dialogue.context == {"seat": 2, "tier": "gold"}
    assert agent.store.delete(context={"user_id": "ann"}) == 1


def test_missing_secret_leaves_the_request_waiting(bank):
    agent = bank.create_agent()
    dialogue = agent.dialogue(secrets={"user_id": "ann"})
    token = bank.request_refund(dialogue).token
    restored = agent.loads(dialogue.dumps())
    with pytest.raises(UsageError, match="needs user_id"):
        restored.resolve_approval(token, True, "maria")
    assert restored.dumps() == dialogue.dumps()
    assert restored.resolve_approval(token, False, "maria").reason == "not_approved"


def test_undeclared_context_value_does_not_replace_a_variable_in_the_approval_rule(agent):
    agent.model.replies.append("Action: Refund[A17]")
    dialogue = agent.dialogue("d", {"total": 5})
    dialogue.send("Refund A17")
    assert dialogue.send("yes").status == "pending_approval"


@pytest.mark.parametrize(("time", "expected"), [("10:00", "pending_approval"), ("18:00", "answer")])
def test_approval_rule_uses_the_time_zone_of_the_agent(time, expected):
    model = ScriptedModel([f"Action: book_visit[2031-03-14T{time}]", "Answer: Goodbye."])
    agent = Agent(model=model, timezone="Europe/London")

    @agent.action(requires_approval="hour(starts_at) < 8")
    def book_visit(starts_at: datetime):
        """Books a visit."""

    assert agent.dialogue(timezone="Asia/Shanghai").send(f"Book 2031-03-14 {time}").status == expected
