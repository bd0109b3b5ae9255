"""The `need_data` protocol."""

import pytest

from react_engine import Agent, Context, ScriptedModel

NEED = "NEED_EXTERNAL_DATA: order_status"
NO_NEED = "NO_EXTERNAL_DATA_NEEDED"


def order_status(user_id: Context[str]):
    """The state of the customer's order."""
    return f"shipped to {user_id}"


def send_message(*outputs, **settings):
    agent = Agent(actions=[order_status], model=ScriptedModel(outputs), protocol="need_data", **settings)
    reply = agent.dialogue(context={"user_id": "ann"}).send("Hello")
    assert not agent.model.replies
    return reply


@pytest.mark.parametrize("language", ["en", "zh"])
def test_action_is_followed_by_plain_answer(language):
    reply = send_message(NEED, "It has shipped.", language=language, strict=True)
    assert (reply.text, reply.steps[0].result) == ("It has shipped.", "shipped to ann")


@pytest.mark.parametrize("separator", ["\n", " ", ": ", ".\n", "，"])
def test_answer_follows_no_data_flag_in_same_output(separator):
    assert send_message(f"{NO_NEED}{separator}Hi.").text == "Hi."


def test_flag_without_text_defers_answer():
    assert send_message(NO_NEED, "Hi.").text == send_message(NO_NEED, f"**{NO_NEED}**\nHi.").text == "Hi."


@pytest.mark.parametrize(
    "answer", ["Request a refund here.", "It shipped.\nNotice: sign for it.", "User guides are online."]
)
def test_answer_may_start_with_label_word(answer):
    assert send_message(NEED, answer).text == answer


@pytest.mark.parametrize("error_code", ["Hi.", "NEED_EXTERNAL_DATA: weather", "NEED_EXTERNAL_DATA:", f"{NEED}[bob]"])
def test_first_output_requires_valid_flag(error_code):
    assert send_message(error_code, f"{NO_NEED}\nHello.").steps == []


@pytest.mark.parametrize("error_code", [f"Wait. {NEED}", "Observation: lost\nIt is lost."])
def test_protocol_text_is_rejected_as_plain_answer(error_code):
    assert send_message(NEED, error_code, "It has shipped.").text == "It has shipped."
