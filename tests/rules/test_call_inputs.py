from datetime import datetime

import pytest

from react_engine import Agent, ScriptedModel, UsageError
from react_engine.core.actions import validate_approval_rule


@pytest.mark.parametrize(("timezone", "expected_hour"), [("Asia/Shanghai", 2), (None, 10)])
def test_handler_receives_naive_datetime_in_agent_zone(timezone, expected_hour):
    agent = Agent(model=ScriptedModel(["Action: book[2031-03-14T10:00]", "Answer: OK."]), timezone="Europe/London")
    received = []

    @agent.action
    def book(starts_at: datetime):
        """Books a slot."""
        received.append(starts_at)
        return "ok"

    agent.dialogue(timezone=timezone).send("Book 2031-03-14 10:00")
    assert received == [datetime(2031, 3, 14, expected_hour)]


def test_approval_rule_rejects_column_named_like_argument():
    with pytest.raises(UsageError, match="amount is both a column"):
        validate_approval_rule("amount > 5", ["amount"], ["amount"])
