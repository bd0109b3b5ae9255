import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from click.testing import CliRunner

from react_engine import ScriptedModel, UsageError
from react_engine.cli import main
from react_engine.core.events import ContextChanged, Notified, Received

ANN = {"user_id": "ann"}
BOB = {"user_id": "bob"}


def add_payout_action(agent, payouts):
    @agent.action(requires_approval=True, secret=["pin"])
    def pay_out(pin: str) -> str:
        payouts.append(pin)
        return "paid"

    agent.model = ScriptedModel(["Action: pay_out[8841]"])
    return agent


def list_ids(store, context):
    return [summary.id for summary in store.dialogues(context=context)]


def test_added_key_opens_the_dialogue_with_the_original_or_the_changed_context(shop, url, agent):
    agent.dialogue("d", {"channel": "web"}).update_context(ANN)
    other = shop.create_worker(url)
    changed_context = {"channel": "web", **ANN}
    for context in ({"channel": "web"}, changed_context):
        dialogue = other.dialogue("d", context)
        dialogue.receive("Hello")
        assert dialogue.send("Hello again").status == "answer"
        assert dialogue.context == changed_context
    with pytest.raises(UsageError, match="context"):
        other.dialogue("d", {"channel": "web", **BOB}).send("Hello")
    with pytest.raises(UsageError, match="another agent"):
        shop.create_worker(url, name="other").dialogue("d", changed_context).send("Hello")
    assert [summary.context for summary in other.store.dialogues(context=ANN)] == [changed_context]


def test_earlier_customer_is_locked_out_in_every_worker(shop, url, agent):
    stale = shop.create_worker(url).dialogue("d", ANN)
    first_reply = stale.send("Hello")
    current = agent.dialogue("d", ANN)
    current.update_context(BOB)
    current.receive("Hello")
    current.send("Hello")
    for dialogue in (stale, agent.dialogue("d", ANN), agent.loads(stale.dumps())):
        for operation in (dialogue.send, dialogue.receive, dialogue.add_event):
            with pytest.raises(UsageError, match="context"):
                operation("Hello")
    assert stale.reply == first_reply
    assert agent.dialogue("d", BOB).send("Hello").status == "answer"
    assert agent.loads(current.dumps()).send("Hello").status == "answer"


def test_listing_matches_the_current_context_and_deletion_any_earlier_one(agent):
    for dialogue_id, context in (("first", ANN), ("second", BOB)):
        agent.dialogue(dialogue_id, ANN).update_context(BOB)
        assert list_ids(agent.store, ANN) == []
        assert list_ids(agent.store, BOB) == [dialogue_id]
        assert agent.store.delete(context=context) == 1


def test_message_queued_during_a_change_of_customer_is_not_answered(agent):
    header = agent.dialogue("d", ANN).header
    lease = agent.store.claim(header, 0)
    agent.store.post(header, Received(1.0, "Refund 1", "m"))
    lease.commit([ContextChanged(2.0, "host", BOB, is_new_customer=True)], release=True)
    assert agent.store.unanswered() == agent.store.dialogues(unfinished=True) == []
    assert agent.store.claim(replace(header, context=BOB), 0).posted == []


def test_concurrent_approvers_run_the_call_once(shop, url):
    payouts = []
    agents = [add_payout_action(shop.create_worker(url), payouts) for _ in range(3)]
    token = agents[0].dialogue("d", ANN).send("Pay out, PIN 8841").token
    (request,) = agents[1].store.approval_requests(context=ANN)
    assert (request.token, request.action) == (token, "pay_out")
    assert agents[1].store.approval_requests(context=BOB) == []

    def resolve_request(agent):
        return agent.dialogue(request.dialogue, request.context).resolve_approval(request.token, True, "maria").text

    with ThreadPoolExecutor() as executor:
        assert len(set(executor.map(resolve_request, agents))) == 1
    assert payouts == ["8841"]
    assert agents[0].store.approval_requests() == []


def test_concurrent_events_are_each_logged_once(shop, url):
    def add_events(agent):
        for index in range(5):
            agent.dialogue("d").add_event(f"Event {index}", index)

    agents = [shop.create_worker(url) for _ in range(3)]
    with ThreadPoolExecutor() as executor:
        list(executor.map(add_events, agents))
    assert [(type(event), event.event_id) for event in agents[0].dialogue("d").events] == [
        (Notified, str(index)) for index in range(5)
    ]


def test_command_lists_approval_requests_without_secret_arguments(shop):
    agent = add_payout_action(shop.create_worker("sqlite:///dialogues.db"), [])
    token = agent.dialogue("d", ANN).send("Pay out, PIN 8841").token
    result = CliRunner().invoke(main, ["dialogues", "approvals", "--store", "sqlite:///dialogues.db"])
    row = json.loads(result.output)
    assert (row["dialogue"], row["context"], row["token"]) == ("d", ANN, token)
    assert "8841" not in row["args"]["pin"]
