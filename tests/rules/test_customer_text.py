import pytest

from react_engine import Agent, ScriptedModel

BOOKING = """---
call: Book[starts_at, pax, seats, is_vip]
params:
  starts_at: {type: datetime, label: LABEL}
  pax: {type: integer, description: The number of guests.}
  seats: {items: string}
  is_vip: {type: boolean, label: lounge}
risk: high
handler: host
---
Books.
"""


@pytest.mark.parametrize(
    ("starts_at", "timezone", "expected"),
    [
        ("2031-03-14T19:30", None, "Friday, March 14, 2031 at 19:30;"),
        ("2031-03-14T19:30", "Asia/Tokyo", "Friday, March 14, 2031 at 19:30;"),
        ("2031-03-14T19:30Z", "Asia/Tokyo", "Saturday, March 15, 2031 at 04:30 JST;"),
    ],
)
def test_confirmation_has_labels_and_local_dates(write_agent, starts_at, timezone, expected):
    directory = write_agent({"actions/book.md": BOOKING.replace("LABEL", "arrival")})
    agent = Agent.load(directory, ScriptedModel([f"Action: Book[{starts_at}, 2, [4A, 4B], true]"]))
    text = agent.dialogue(timezone=timezone).send("Book it").text
    assert f"(arrival: {expected} number of guests: 2; seats: 4A, 4B; lounge: yes)" in text


def test_confirmation_is_in_the_agents_language(write_agent):
    directory = write_agent({"actions/book.md": BOOKING.replace("LABEL", "到店时间")})
    agent = Agent.load(directory, ScriptedModel(["Action: Book[2031-03-14T19:30, 2, [4A], false]"]), language="zh")
    assert "到店时间：2031年3月14日（星期五）19:30" in agent.dialogue().send("订位").text


def test_stored_time_is_converted_from_the_agents_zone_to_the_customers():
    agent = Agent(model=ScriptedModel(["Action: cancel[]"]), timezone="Europe/London")
    rules = [{"function": lambda: {"starts_at": "2031-07-04 23:00:00"}, "message": "No."}]
    agent.action(lambda: None, name="cancel", confirm="Cancel {starts_at}?", preconditions=rules)
    assert "Saturday, July 5, 2031 at 07:00 JST" in agent.dialogue(timezone="Asia/Tokyo").send("Cancel").text


def test_one_directory_serves_several_tenants(write_agent, monkeypatch):
    monkeypatch.setenv("LIMIT", "1")
    monkeypatch.setenv("amount", "from the environment")
    action = (
        "---\ncall: Pay[amount]\nhandler: host\nconfirm: Pay ${amount} to ${SHOP}?\n"
        "preconditions:\n  - check: amount <= ${LIMIT}\n    message: The limit is ${LIMIT}.\n---\nPays."
    )
    directory = write_agent({"agent.md": "You work for ${SHOP}.", "actions/pay.md": action})
    agents = [
        Agent.load(directory, ScriptedModel(["Action: Pay[50]"]), variables={"SHOP": shop, "LIMIT": limit})
        for shop, limit in [("{North}", 100), ("South", 20)]
    ]
    assert [agent.spec.role for agent in agents] == ["You work for {North}.", "You work for South."]
    assert agents[0].dialogue().send("Pay 50").text.startswith("Pay $50 to {North}?")
    assert agents[1].dialogue().send("Pay 50").text == "The limit is 20."
