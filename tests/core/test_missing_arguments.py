from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from react_engine import Agent, ScriptedModel, UsageError

MOVE = """---
call: Move[booking_id, day]
params:
  booking_id: {pattern: 'A-\\d{4}', grounded: true, question: "What is your booking number?"}
  day: {type: date, grounded: true}
risk: low
handler: host
---
Moves a booking."""


@pytest.fixture
def load_agent(write_agent):
    def load(*outputs, action=MOVE, **settings):
        return Agent.load(write_agent({"actions/move.md": action}), model=ScriptedModel(outputs), **settings)

    return load


def test_engine_asks_for_each_unknown_argument_and_keeps_the_others(load_agent):
    agent = load_agent("Action: Move[?, ?]", "Action: Move[A-1042, ?]", "Action: Move[?, 2031-03-04]")
    dialogue = agent.dialogue()
    assert dialogue.send("Move my booking").text == "What is your booking number?"
    reply = dialogue.send("1042")
    assert (reply.status, reply.text) == ("question", "Could you tell me the day?")
    reply = agent.loads(dialogue.dumps()).send("4 March 2031")
    assert (reply.status, reply.args) == ("action", {"booking_id": "A-1042", "day": "2031-03-04"})


def test_intent_protocol_takes_a_quoted_question_mark(load_agent):
    output = '{"action_name": "Move", "parameters": {"booking_id": "?", "day": "?"}}'
    assert load_agent(output, protocol="intent").dialogue().send("Move it").text == "What is your booking number?"


def test_known_argument_of_an_incomplete_call_must_be_grounded(load_agent):
    reply = load_agent("Action: Move[A-9999, ?]", "Action: Move[?, ?]").dialogue().send("Move my booking")
    assert reply.text == "What is your booking number?"


@pytest.mark.parametrize(
    ("language", "name", "keys", "expected"),
    [
        ("en", "plan", "{enum: [basic, pro_max]}", "Could you tell me the plan? (basic, pro max)"),
        ("en", "kind", "{description: 'The account type of the user, e.g. x'}", "Could you tell me the account type?"),
        ("zh", "plan", "{description: 套餐名称，如“畅享”}", "请问套餐名称是什么？"),
        ("zh", "phone_number", "{description: The phone}", "请问手机号是什么？"),
        ("zh", "sku", "{type: string}", "可以再提供一些详细信息吗？"),
    ],
)
def test_default_question_is_in_the_language_of_the_customer(load_agent, language, name, keys, expected):
    action = f"---\ncall: Move[{name}]\nparams:\n  {name}: {keys}\nhandler: host\n---\nMoves."
    assert load_agent("Action: Move[?]", action=action, language=language).dialogue().send("...").text == expected


@pytest.mark.parametrize("timezone", ["Pacific/Honolulu", "Pacific/Kiritimati"])
def test_dates_are_resolved_in_the_timezone_of_the_customer(load_agent, timezone):
    today = datetime.now(ZoneInfo(timezone)).date().isoformat()
    agent = load_agent(f"Action: Move[A-1042, {today}]", timezone="Asia/Tokyo")
    dialogue = agent.loads(agent.dialogue(timezone=timezone).dumps())
    assert dialogue.send("Move A-1042 to today").args["day"] == today
    assert f'"today" means {today}' in agent.model.requests[-1].messages[-1]["content"]


def test_unknown_timezone_is_rejected(load_agent):
    with pytest.raises(UsageError, match="unknown timezone 'Mars/Olympus'"):
        load_agent().dialogue(timezone="Mars/Olympus")
