"""One dialogue, several workers."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from react_engine import ModelError, StoreError, UsageError
from react_engine.core import events
from react_engine.store import schema

ANN = {"user_id": "ann"}


def list_received_texts(dialogue):
    return [event.text for event in dialogue.events if isinstance(event, events.Received)]


def run_concurrently(count, function):
    start = threading.Barrier(count)

    def run_worker(number):
        start.wait()
        return function(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run_worker, range(count)))


def test_alternating_workers_load_missing_events(shop, url):
    first, second = (shop.create_worker(url).dialogue("d", ANN) for _ in range(2))
    first.send("Hi")
    assert second.send("Refund 1234").status == "confirm"
    assert first.send("yes").text == "It is refunded."
    assert first.dumps() == second.agent.store.export("d")
    assert len(shop.refunds) == 1


@pytest.mark.parametrize("confirmation_method", ["token", "same message", "different messages"])
def test_twenty_simultaneous_confirmations_run_the_call_once(shop, url, agent, confirmation_method):
    token = agent.dialogue("d").send("Refund 1234").token
    dialogues = [shop.create_worker(url, connections=1).dialogue("d") for _ in range(20)]
    confirm = {
        "token": lambda index: dialogues[index].confirm(token),
        "same message": lambda index: dialogues[index].send("yes", "m"),
        "different messages": lambda index: dialogues[index].send("yes", index),
    }[confirmation_method]
    texts = [reply.text for reply in run_concurrently(20, confirm)]
    assert len(shop.refunds) == 1
    assert texts.count("It is refunded.") == (1 if confirmation_method == "different messages" else 20)


def test_simultaneous_messages_neither_interleave_nor_get_lost(shop, url):
    workers = [shop.create_worker(url) for _ in range(4)]
    replies = run_concurrently(8, lambda index: workers[index % 4].dialogue("d").send(f"Hi {'abcdefgh'[index]}", index))
    dialogue = workers[0].dialogue("d")
    assert [type(event) for event in dialogue.events] == [
        events.Received,
        events.Taken,
        events.Generated,
        events.Drafted,
        events.Replied,
    ] * 8
    assert sorted(list_received_texts(dialogue)) == [f"Hi {letter}" for letter in "abcdefgh"]
    assert [dialogue.send("again", index).text for index in range(8)] == [reply.text for reply in replies]
    assert len(shop.requests) == 8


async def test_async_and_streaming_calls_are_stored(shop, agent):
    replies = await asyncio.gather(*(agent.dialogue("d").asend("Hi", "m") for _ in range(5)))
    streamed = "".join([chunk async for chunk in agent.dialogue("d").astream("Hi", "m")])
    assert {reply.text for reply in replies} == {streamed}
    assert len(shop.requests) == 1


def test_risky_call_dispatch_is_committed_before_execution(shop, agent):
    observed = []
    shop.on_refund = lambda: observed.append(agent.dialogue("d").events[-1])
    agent.dialogue("d").send("Refund 1234")
    agent.dialogue("d").send("yes")
    assert [type(event) for event in observed] == [events.Started]


def test_saved_copy_cannot_reuse_confirmation_token(shop, agent):
    dialogue = agent.dialogue("d")
    token = dialogue.send("Refund 1234").token
    saved = dialogue.dumps()
    dialogue.confirm(token)
    assert agent.loads(saved).confirm(token).text == "It is refunded."
    agent.store.delete("d")
    with pytest.raises(UsageError, match="has been deleted"):
        agent.loads(saved).confirm(token)
    assert len(shop.refunds) == 1


@pytest.mark.parametrize("context", [None, {"user_id": "bob"}, {"user_id": "Ann"}, {**ANN, "role": "admin"}])
def test_dialogue_does_not_open_with_another_context(agent, context):
    agent.dialogue("d", ANN).send("Hi")
    for use in (
        lambda worker_dialogue: worker_dialogue.send("Mine"),
        lambda worker_dialogue: worker_dialogue.receive("Mine"),
        lambda worker_dialogue: worker_dialogue.dumps(),
    ):
        with pytest.raises(UsageError, match="another context"):
            use(agent.dialogue("d", context))
    agent.dialogue("d", ANN).send("Bye")
    assert list_received_texts(agent.dialogue("d", ANN)) == ["Hi", "Bye"]


def test_dialogue_does_not_open_with_another_agent(shop, url, agent):
    agent.dialogue("d").send("Hi")
    with pytest.raises(UsageError, match="another agent"):
        shop.create_worker(url, "other").dialogue("d").send("Hi")


def test_ids_and_texts_round_trip_exactly(agent):
    ids = ["a", "A", "a ", "á", "a\0", "订单😀", "'; DROP TABLE x; --", "😀" * 255]
    texts = [f"{id} \u2028 \r\n %s :name \\" for id in ids[:-1]] + ["😀" * 100_000]  # the last needs several rows
    for id, text in zip(ids, texts, strict=True):
        agent.dialogue(id).receive(text)
        agent.dialogue(id).tick()
    assert [list_received_texts(agent.dialogue(id)) for id in ids] == [[text] for text in texts]
    for id in ("", "a" * 256):
        with pytest.raises(UsageError, match="1 to 255 characters"):
            agent.dialogue(id).send("Hi")


def test_history_and_facts_are_stored_once_and_secrets_never(agent):
    history = [{"role": "user", "content": "Earlier"}]
    for tier in ("gold", "tin"):
        dialogue = agent.dialogue("d", facts={"tier": tier}, secrets={"token": "s3cr3t"}, history=history)
        dialogue.receive("Here is s3cr3t", tier)
        dialogue.send("Here is s3cr3t", tier)
    stored = agent.store.export("d")
    assert (stored.count("Earlier"), "s3cr3t" in stored, dialogue.header.facts) == (1, False, {"tier": "gold"})


def test_confirmation_received_during_turn_does_not_confirm_its_call(shop, agent):
    shop.on_model_call = lambda: agent.dialogue("d").receive("yes", "early")
    agent.dialogue("d").send("Refund 1234")
    assert agent.dialogue("d").send("yes", "early").status == "confirm"
    assert not shop.refunds


def test_message_is_retained_after_model_error(shop, agent):
    shop.on_model_call = lambda: 1 / 0
    with pytest.raises(ModelError):
        agent.dialogue("d", ANN).send("Refund 1234", "m")
    [unanswered] = agent.store.unanswered()
    shop.on_model_call = lambda: None
    assert (
        agent.dialogue(unanswered.dialogue, unanswered.context).send(unanswered.text, unanswered.message_id).status
        == "confirm"
    )
    assert agent.store.unanswered() == []


def test_live_worker_renews_its_lease(shop, url, sql):
    agent = shop.create_worker(url, lease=0.2)
    until = schema.dialogues.select().with_only_columns(schema.dialogues.c.held_until)

    def wait_for_a_renewal():
        first = sql(until)
        assert any(sql(until) > first or threading.Event().wait(0.02) for _ in range(500))

    shop.on_model_call = wait_for_a_renewal
    assert agent.dialogue("d").send("Hi").status == "answer"


def test_worker_with_expired_lease_cannot_run_handler_or_commit(shop, url, agent, sql):
    def stall_until_lease_is_taken():
        shop.on_model_call = lambda: None
        sql(schema.dialogues.update().values(held_until=0))
        replies.append(shop.create_worker(url).dialogue("d").send("Refund 1234", "m"))

    replies = []
    shop.on_model_call = stall_until_lease_is_taken
    stalled = agent.dialogue("d")
    with pytest.raises(StoreError, match="taken over"):
        stalled.send("Refund 1234", "m")
    assert stalled.send("Refund 1234", "m").token == replies[0].token
    assert sum(isinstance(event, events.Held) for event in stalled.events) == 1


async def test_cancelled_turn_releases_lease(shop, agent):
    model_started = threading.Event()
    resume_event = threading.Event()
    shop.on_model_call = lambda: (model_started.set(), resume_event.wait())
    turn = asyncio.create_task(agent.dialogue("d").asend("Hi", "m"))
    await asyncio.to_thread(model_started.wait)
    assert agent.store.unanswered() == []  # the lease is held
    turn.cancel()
    await asyncio.gather(turn, return_exceptions=True)
    resume_event.set()
    assert [unanswered.message_id for unanswered in agent.store.unanswered()] == ["m"]
