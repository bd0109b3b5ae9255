import asyncio

import pytest

from react_engine import Agent, ScriptedModel, UsageError


def forbid_promises(proposal):
    return "Promise nothing." if "guarantee" in proposal.answer else None


def test_validator_sees_typed_calls_and_answers_that_the_engine_accepted(bank):
    proposals = []
    dialogue = bank.open_dialogue(validators=[proposals.append])
    outputs = ["Action: refund_payment[P-00, 50]", "Action: refund_payment[P-77, 50]", "Answer: Refunded."]
    bank.send_message(dialogue, "Refund P-77, $50", *outputs)
    assert [(proposal.action, proposal.args, proposal.answer) for proposal in proposals] == [
        ("refund_payment", {"payment_id": "P-77", "amount": 50}, ""),
        ("", {}, "Refunded."),
    ]
    assert proposals[0].context == {"user_id": "ann"}


def test_rejected_call_is_not_offered_for_confirmation(bank):
    dialogue = bank.open_dialogue(validators=[lambda proposal: "Cards are locked." if proposal.action else None])
    reply = bank.send_message(dialogue, "Cancel card C-42", "Action: cancel_card[C-42]", "Answer: Not today.")
    assert reply.text == "Not today."
    assert "Cards are locked." in bank.last_prompt


def test_validator_runs_again_after_confirmation_and_after_approval(bank):
    reasons = []
    dialogue = bank.open_dialogue(validators=[lambda proposal: reasons[0] if reasons and proposal.action else None])
    token = bank.request_refund(dialogue).token
    bank.request_cancellation(dialogue)
    reasons.append("The account is frozen.")
    assert bank.send_message(dialogue, "yes", "Answer: Sorry.").text.startswith("I have not done this")
    assert dialogue.resolve_approval(token, True, "maria").text.startswith("I have not done this")
    assert bank.writes == []


def test_stream_never_shows_a_rejected_answer():
    model = ScriptedModel(["Answer: We guarantee it. You can relax. Goodbye.", "Answer: We will try."])
    assert "".join(Agent(model=model, validators=[forbid_promises]).dialogue().stream("Sure?")) == "We will try."


async def test_async_validator_works_in_both_interfaces():
    async def check_answer(proposal):
        await asyncio.sleep(0)
        return forbid_promises(proposal)

    model = ScriptedModel(["Answer: We guarantee it.", "Answer: We will try."] * 2)
    agent = Agent(model=model, validators=[check_answer])
    assert (await agent.dialogue().asend("Sure?")).text == "We will try."
    assert (await asyncio.to_thread(agent.dialogue().send, "Sure?")).text == "We will try."


@pytest.mark.parametrize("validator", [lambda _: 1 / 0, lambda _: True, lambda _: False])
def test_failing_validator_rejects_until_the_turn_gives_up(validator, caplog):
    reply = Agent(model=ScriptedModel(["Answer: Hello."] * 10), validators=[validator]).dialogue().send("Hi")
    assert reply.status == "gave_up"
    assert "Validator <lambda> failed" in caplog.text


@pytest.mark.parametrize("validators", [forbid_promises, ["forbid_promises"]])
def test_validators_must_be_a_list_of_functions(validators):
    with pytest.raises(UsageError, match="list of functions"):
        Agent(model=ScriptedModel([]), validators=validators)


def test_no_part_of_a_rejected_answer_bypasses_the_validators():
    model = ScriptedModel(["Answer: We guarantee that the repair is quick. It costs $310."] * 10)
    assert "guarantee" in Agent(model=model).dialogue().send("Is it quick?").text
    model.replies.extend([model.replies[0]] * 10)
    assert "guarantee" not in Agent(model=model, validators=[forbid_promises]).dialogue().send("Is it quick?").text
