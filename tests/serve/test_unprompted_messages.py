import pytest

MODES = {
    "marks": {},
    "stream": {"stream": True},
    "named": {"extra_headers": {"x-conversation-id": "c1"}},
}


@pytest.fixture(params=MODES)
def chat(request, serve):
    served = serve(api_key="test-key-0123456789abcdef")
    payouts = []
    served.agent.action(lambda: payouts.append(1) or "paid", name="pay_out", requires_approval=True)
    chat = served.create_chat(**MODES[request.param])
    chat.served = served
    chat.payouts = payouts
    return chat


def open_dialogue(chat):
    (summary,) = chat.served.agent.store.dialogues()
    assert summary.id == chat.id
    return chat.served.agent.dialogue(summary.id, summary.context)


def test_operator_messages_precede_the_next_reply(chat):
    chat.served.queue_outputs("Answer: Hello.")
    chat.send_message("Hello")
    open_dialogue(chat).start_handoff()
    assert chat.send_message("Anyone there?").startswith("I am passing you")
    assert chat.send_message("Hello?") == ""
    assert chat.status == "handoff"
    open_dialogue(chat).add_operator_message("This is Maria.")
    retry = chat.copy()
    assert chat.send_message("Hi") == retry.send_message("Hi") == "This is Maria."
    open_dialogue(chat).add_operator_message("All sorted.")
    open_dialogue(chat).end_handoff()
    chat.served.queue_outputs("Answer: You are welcome.")
    assert chat.send_message("Thanks") == "All sorted.\n\nYou are welcome."
    assert not open_dialogue(chat).in_handoff


def test_outcome_of_an_approval_precedes_the_next_reply_once(chat):
    chat.served.queue_outputs("Action: pay_out[]")
    chat.send_message("Pay me out")
    assert chat.status == "pending_approval"
    (request,) = chat.served.agent.store.approval_requests()
    outcome = open_dialogue(chat).resolve_approval(request.token, True, "maria")
    chat.served.agent.action(lambda: chat.payouts.append(2) or "closed", name="close_case", risk="high")
    chat.served.queue_outputs("Action: close_case[]")
    assert chat.send_message("Close my case").startswith(f"{outcome.text}\n\nShall I")
    chat.served.queue_outputs("Answer: Goodbye.")
    assert outcome.text not in chat.send_message("yes")
    assert chat.payouts == [1, 2]


def test_context_change_keeps_the_dialogue_and_voids_the_confirmation(chat):
    chat.served.agent.action(lambda: chat.payouts.append(2) or "closed", name="close_case", risk="high")
    chat.served.queue_outputs("Action: close_case[]")
    chat.send_message("Close my case")
    open_dialogue(chat).update_context({"tier": "gold"})
    chat.served.queue_outputs("Answer: How can I help?")
    assert chat.send_message("yes").count("details changed") == 1
    assert chat.payouts == []
    assert open_dialogue(chat).context["tier"] == "gold"
