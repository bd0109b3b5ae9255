import pytest

from react_engine import ModelError, UsageError


def test_messages_in_handoff_call_no_model_and_are_seen_afterwards(bank):
    dialogue = bank.open_dialogue()
    assert dialogue.start_handoff().text.startswith("I am passing you")
    assert dialogue.start_handoff() is None
    reply = dialogue.send("I was charged twice", message_id=1)
    assert (reply.status, reply.text, reply.reason) == ("handoff", "", "handoff_active")
    assert list(dialogue.stream("Are you there?")) == []
    dialogue.add_operator_message("I have refunded $18.40.", message_id=1)
    dialogue.add_operator_message("A duplicate delivery.", message_id=1)
    dialogue.receive("Thanks")
    assert dialogue.in_handoff
    assert bank.model.requests == []

    dialogue.end_handoff()
    assert dialogue.send("I was charged twice", message_id=1) == reply
    answer = bank.send_message(dialogue, "How much was that?", "Answer: $18.40 has been refunded.")
    assert list(answer.figures.values()) == ["operator"]
    assert bank.last_prompt.index("charged twice") < bank.last_prompt.index("18.40") < bank.last_prompt.index("Thanks")
    assert "duplicate" not in bank.last_prompt


def test_yes_to_the_operator_confirms_nothing(bank):
    dialogue = bank.open_dialogue()
    token = bank.request_cancellation(dialogue).token
    reply = dialogue.start_handoff()
    assert reply.text.startswith("I have not done this")
    assert dialogue.send("yes").status == "handoff"
    assert dialogue.confirm(token) == reply
    dialogue.end_handoff()
    bank.send_message(dialogue, "yes", "Answer: How can I help?")
    assert bank.writes == []


def test_handoff_ends_a_turn_that_the_model_could_not_finish(bank):
    dialogue = bank.open_dialogue()
    with pytest.raises(ModelError):
        bank.send_message(dialogue, "Hello", ModelError("down"), message_id=1)
    assert dialogue.start_handoff() == dialogue.send("Hello", message_id=1)


def test_operator_message_requires_a_handoff(bank):
    with pytest.raises(UsageError, match="start_handoff"):
        bank.open_dialogue().add_operator_message("Hello")


async def test_async_methods_log_the_same_events(bank):
    dialogue = bank.open_dialogue()
    bank.model.replies.append("Action: refund_payment[P-77, 500]")
    token = (await dialogue.asend("Refund P-77, $500")).token
    await dialogue.aadd_event("The branch closes early.")
    await dialogue.aupdate_facts({"tier": "gold"})
    await dialogue.aupdate_context({"channel": "app"})
    await dialogue.astart_handoff()
    await dialogue.aadd_operator_message("Let me check.")
    assert (await dialogue.aresolve_approval(token, True, "maria")).steps[0].status == "success"
    assert (await dialogue.asend("Thanks")).status == "handoff"
    await dialogue.aend_handoff()
    event_names = {type(event).__name__ for event in dialogue.events}
    assert {"Notified", "FactsChanged", "ContextChanged", "OperatorReplied", "HandoffEnded"} <= event_names
