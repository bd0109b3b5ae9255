import datetime
import enum
import threading
from decimal import Decimal
from functools import partial
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from react_engine import Agent, Context, FileError, ScriptedModel, UsageError


class Size(enum.Enum):
    SMALL = "s"


class Address(BaseModel):
    zip: str
    floor: int = 0


def collect_results(agent, *calls, **dialogue_options):
    agent.model = ScriptedModel([*(f"Action: {call}" for call in calls), "Answer: Done."])
    return [step.result for step in agent.dialogue(**dialogue_options).send("Hi").steps]


def create_agent(*functions):
    return Agent(actions=functions, model=ScriptedModel([]))


@pytest.mark.parametrize(
    ("annotation", "invalid_text", "valid_text", "value"),
    [
        (str, "", "0042", "0042"),
        (int, "1.5", "0042", 42),
        (bool, "2", "no", False),
        (Decimal, "ten", "0.10", Decimal("0.10")),
        (datetime.date, "soon", "2027-03-01", datetime.date(2027, 3, 1)),
        (Size, "xl", "S", Size.SMALL),
        (Literal[1, 2], "3", "2", 2),
        (Annotated[int, Field(gt=0)], "0", "1", 1),
        (int | None, "x", "", None),
        (list[Decimal], "[x]", "[0.10, 12345678901234567.89]", [Decimal("0.10"), Decimal("12345678901234567.89")]),
        (tuple[int, str], "[a, b]", '[1, "2"]', (1, "2")),
        (dict[str, int], '{"a": "x"}', '{"a": 1}', {"a": 1}),
        (Address, '{"zip": "1", "city": "x"}', '{"zip": "00417"}', Address(zip="00417")),
    ],
)
def test_parameter_types_come_from_signature(annotation, invalid_text, valid_text, value):
    def take(value: annotation):
        return f"got {value!r}"

    assert collect_results(create_agent(take), f"take[{invalid_text}]", f"take[{valid_text}]") == [f"got {value!r}"]


def test_descriptions_come_from_docstring():
    def ship(order: str, speed: int = 2):
        """Ships an order.

        Args:
            order (str): its number
        """

    action = create_agent(ship).spec.actions["ship"]
    assert (action.description, action.params[0].description) == ("Ships an order.", "its number")
    assert (action.params[1].required, action.params[1].default) == (False, 2)


def test_any_callable_can_be_a_handler():
    class Shop:
        async def __call__(self, item):
            return f"async {item}"

        def price(self, item, currency):
            return f"{currency} {item} {threading.current_thread() is threading.main_thread()}"

    agent = create_agent(Shop(), partial(Shop().price, currency="EUR"))
    assert collect_results(agent, "Shop[a]", "price[a]") == ["async a", "EUR a False"]


def test_infinite_timeout_and_infinite_result_are_handled():
    agent = create_agent()
    agent.action(lambda: "好".encode() * 2**21, name="dump", timeout=float("inf"))
    assert collect_results(agent, "dump[]") == ["好" * 2**20 + "…"]


def test_grounded_number_must_match_sign():
    def move(days: int): ...

    agent = Agent(model=ScriptedModel(["Action: move[-5]", "Action: move[5]", "Answer: Ok."]))
    agent.action(move, grounded="days")
    assert [step.args for step in agent.dialogue().send("In 3-5 days").steps] == [{"days": 5}]


def test_context_reads_context_and_secrets():
    def whoami(user_id: Context[int], token: Context[str] | None = None):
        return f"{user_id!r} {token[::-1]} {token}"

    agent = create_agent(whoami)
    assert agent.spec.actions["whoami"].params == ()
    assert collect_results(agent, "whoami[]", context={"user_id": 7}, secrets={"token": "sesame"}) == ["7 emases ••••"]


def acquire_lock(resource: threading.Thread): ...
def take_positional_only(item, /): ...
def take_item(item): ...
def yield_items():
    yield


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (acquire_lock, {}, "Context"),
        (yield_items, {}, "yields"),
        (take_positional_only, {}, "keywords"),
        (lambda: None, {}, "cannot be an action's name"),
        (take_item, {"risk": "hihg"}, "low, medium or high"),
        (take_item, {"rsk": "high"}, "did you mean 'risk'"),
        (take_item, {"grounded": ["itme"]}, "did you mean 'item'"),
        (take_item, {"confirm": "Take {itme}?"}, "did you mean 'item'"),
        (take_item, {"confirm": True}, "the question"),
        (take_item, {"confirm": "Sure?", "risk": "low"}, "never be asked"),
        (take_item, {"timeout": -1}, "seconds"),
        (take_item, {"terminal": "no"}, "terminal must be"),
    ],
)
def test_invalid_definition_raises_at_registration(function, options, cause):
    with pytest.raises(UsageError, match=cause):
        create_agent().action(function, **options)


def test_duplicate_action_name_is_rejected():
    with pytest.raises(UsageError, match="already"):
        create_agent(take_item, take_item)


def test_decorator_binds_action_file_and_keeps_stricter_rules(write_agent):
    text = "---\ncall: SendGift[count]\nparams: {count: {grounded: true}}\nrisk: high\n---\nSends."
    agent = Agent.load(write_agent({"actions/gift.md": text}), ScriptedModel(["Action: SendGift[2]", "Answer: Ok."]))
    with pytest.raises(FileError, match=r"gift\.md:2: SendGift has no handler"):
        agent.dialogue()
    with pytest.raises(UsageError, match="no parameter count"):
        agent.action(lambda: None, name="SendGift")

    @agent.action(risk="low")
    def send_gift(count: int):
        return count + 1

    dialogue = agent.dialogue()
    assert dialogue.confirm(dialogue.send("Two gifts").token).steps[0].result == "3"
    assert agent.spec.actions["SendGift"].params[0].grounded


def test_iterator_result_is_serialized_as_list():
    def sizes():
        """Lists the sizes."""
        return map(str.upper, "sm")

    agent = Agent(actions=[sizes], model=ScriptedModel(["Action: sizes[]", "Answer: Done."]))
    assert agent.dialogue().send("Hi").steps[0].result == '["S", "M"]'
