"""Grounding and the figure check resolve a message relative to the day on which it arrived."""

import time
from datetime import date, datetime, timezone

import pytest

from react_engine import Agent, ScriptedModel
from react_engine.core.events import Corrected

WEDNESDAY_NOON = datetime(2027, 1, 6, 12, tzinfo=timezone.utc).timestamp()
SECONDS_PER_DAY = 86_400


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    state = {"now": WEDNESDAY_NOON}
    monkeypatch.setattr(time, "time", lambda: state["now"])
    return state


def create_dialogue(completions, value_type=str, zone="UTC"):
    """Return a dialogue and the list of values that its `book` action receives."""
    agent = Agent(model=ScriptedModel([*completions, "Answer: Anything else?"]), timezone=zone)
    booked_values = []

    def book(value):
        """Book an appointment."""
        booked_values.append(value)
        return "ok"

    def list_slots() -> str:
        """List the free appointments."""
        return "Open Monday to Friday. Free: 2027-01-19T10:30:00"

    book.__annotations__ = {"value": value_type}
    agent.action(grounded=["value"], risk="low")(book)
    agent.action(risk="low")(list_slots)
    return agent.dialogue(), booked_values


@pytest.mark.parametrize(
    ("message", "value_type", "mentioned", "unmentioned"),
    [
        ("Can you deliver today?", date, "2027-01-06", "2027-01-07"),
        ("Come the day after tomorrow", date, "2027-01-08", "2027-01-07"),
        ("大后天上门", date, "2027-01-09", "2027-01-08"),
        ("下周三上门", date, "2027-01-13", "2027-01-06"),
        ("on Friday", str, "2027-01-08", "2027-01-15"),
        ("in three days", date, "2027-01-09", "2027-01-03"),
        ("From March 3 for three nights", date, "2027-03-06", "2027-03-07"),
        ("2027-01-12 15:00:00", datetime, "2027-01-12 15:00:00", "2027-01-12 03:00:00"),
        ("明天下午两点半", datetime, "2027-01-07T14:30:00", "2027-01-08T14:30:00"),
        ("half past 5 in the evening", str, "17:30", "17:00"),
        ("a couple of seats", int, "2", "3"),
        ("My order is 234 567 891", str, "234567891", "234567"),
        ("W4817420", str, "#W4817420", "4817420"),
        ("+8613800138000", str, "13800138000", "3800138000"),
        ("four one five five five five zero one three four", str, "4155550134", "415555013"),
        ("code 12 34", str, "1234", "12.34"),
    ],
)
def test_only_the_mentioned_value_is_grounded(message, value_type, mentioned, unmentioned):
    for value, call_count in ((mentioned, 1), (unmentioned, 0)):
        dialogue, booked_values = create_dialogue([f"Action: book[{value}]"], value_type)
        dialogue.send(message)
        assert len(booked_values) == call_count, value


@pytest.mark.parametrize(("value", "call_count"), [("2027-01-07", 1), ("2027-01-08", 0)])
def test_reference_date_is_the_day_of_the_message(clock, value, call_count):
    dialogue, booked_values = create_dialogue(["Answer: Shall I?", f"Action: book[{value}]"], date)
    dialogue.send("Come tomorrow")
    clock["now"] += SECONDS_PER_DAY
    dialogue.send("Go on")
    assert len(booked_values) == call_count


def test_reference_date_is_in_the_configured_timezone():
    dialogue, booked_values = create_dialogue(["Action: book[2027-01-08]"], date, zone="Pacific/Auckland")
    dialogue.send("Come tomorrow")
    assert booked_values == [date(2027, 1, 8)]


@pytest.mark.parametrize(
    ("value", "call_count"), [("2027-01-19 10:30", 1), ("2027-01-19 22:30", 0), ("2027-01-08 10:30", 0)]
)
def test_result_grounds_only_calendar_dates_and_times(value, call_count):
    dialogue, booked_values = create_dialogue(["Action: list_slots[]", f"Action: book[{value}]"], datetime)
    dialogue.send("Take the earliest slot")
    assert len(booked_values) == call_count


@pytest.mark.parametrize(
    ("message", "answer", "is_traceable"),
    [
        ("on Saturday", "Do you mean Saturday, January 9?", True),
        ("on Saturday", "Do you mean Saturday, January 16?", False),
        ("on Saturday", "Do you mean Sunday, January 9?", False),
        ("the day after tomorrow", "Do you mean January 8?", True),
        ("the day after tomorrow", "Do you mean January 7?", False),
        ("大后天", "是1月9日吗？", True),
        ("大后天", "是1月8日吗？", False),
        ("quarter to 6", "Do you mean 5:45 PM?", True),
        ("quarter to 6", "Do you mean 6:15 PM?", False),
    ],
)
def test_answer_may_state_the_resolved_value(message, answer, is_traceable):
    dialogue, _ = create_dialogue([f"Answer: {answer}"])
    reply = dialogue.send(message)
    assert (reply.text == answer) == is_traceable
    assert any(isinstance(event, Corrected) for event in reply.events) != is_traceable
