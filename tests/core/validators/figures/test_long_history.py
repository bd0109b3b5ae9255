import pytest

from react_engine import Agent, ScriptedModel
from react_engine.core.validators.context import MAX_PARSED_MESSAGE_LENGTH
from react_engine.core.validators.figures.chunks import MAX_UNCHUNKED_NUMBERS

BUDGET = "My budget is $417.25."
FILLERS = ["The parcel is blue. " * 100] * (3 * MAX_PARSED_MESSAGE_LENGTH // 2000)
NUMBERS = "1234, " * MAX_UNCHUNKED_NUMBERS
FALLBACK = "I cannot tell."


@pytest.mark.parametrize(("amount", "is_traced"), [("$417.25", True), ("$417.35", False)])
@pytest.mark.parametrize(
    "texts", [[BUDGET, *FILLERS], [*FILLERS, BUDGET], [NUMBERS + BUDGET]], ids=["first", "last", "after numbers"]
)
def test_figure_is_traced_to_any_part_of_a_long_history(texts, amount, is_traced):
    history = [{"role": "user", "content": text} for text in texts]
    answer = f"You mentioned {amount}."
    agent = Agent(model=ScriptedModel([f"Answer: {answer}", f"Answer: {FALLBACK}"]))
    assert agent.dialogue(history=history).send("What did I mention?").text == (answer if is_traced else FALLBACK)
