"""A figure that the model invented does not become traceable by passing through a call."""

import html
import json
from decimal import Decimal
from urllib.parse import quote, quote_plus

import pytest

from react_engine import Agent, ScriptedModel
from react_engine.core.validators.grounding import find_ungrounded_operands, remove_echoed_arguments


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("100", ["100"]),
        ("7 * 100 + 52", ["7", "100", "52"]),
        ("85 - 12", ["12"]),
        ("85 * 12", []),
        ("85 * (1 - 85 / 100) + 1", []),
        ("(100 - 85) / 100", []),
        ("85 + 12 * 85", []),
        ("85 * 913", ["913"]),
    ],
)
def test_unit_constant_only_converts_a_grounded_operand(expression, expected):
    assert find_ungrounded_operands(expression, {"85"}.__contains__) == expected


def test_constants_that_the_customer_gave_are_grounded():
    assert find_ungrounded_operands("100 - 12", {"100", "12"}.__contains__) == []


@pytest.mark.parametrize("argument", ["优惠 613 元", 'the "a/b" & <c>\n613', "🎁 it's 613", "50% off 613"])
@pytest.mark.parametrize(
    "escape", [json.dumps, ascii, html.escape, quote, quote_plus, lambda text: json.dumps(json.dumps(text))]
)
def test_escaped_echo_is_removed(argument, escape):
    evidence = remove_echoed_arguments(
        f"\\u4ef7 28; query: {escape(argument)}; total: 45", {"query": argument}, is_failure=False
    )
    assert "613" not in evidence
    assert evidence.startswith("\\u4ef7 28; query: ")
    assert evidence.endswith("; total: 45")


def test_same_number_outside_an_echo_stays():
    result = json.dumps({"query": "优惠613元", "hit": "价格613元"})
    assert json.loads(remove_echoed_arguments(result, {"query": "优惠613元"}, is_failure=False)) == {
        "query": " ",
        "hit": "价格613元",
    }


@pytest.mark.parametrize("succeeds", [True, False])
def test_confirmed_arguments_are_a_source_only_after_a_success(succeeds):
    answer = "Your balance is $61.30."
    agent = Agent(model=ScriptedModel(["Action: top_up[61.30]", f"Answer: {answer}", "Answer: Sorry."]))

    @agent.action(confirm="Top up?")
    def top_up(amount: Decimal):
        """Tops up."""
        return "ok" if succeeds else {"error": "declined"}

    dialogue = agent.dialogue()
    dialogue.send("Top up my card.")
    assert (answer in dialogue.send("yes").text) == succeeds
