"""Whatever cuts a turn short, the dialogue is intact, and going on repeats no action."""

import asyncio
import time

import pytest

from react_engine import Agent, ModelError, ScriptedModel, Text, UsageError
from react_engine.runtime import dialogue_lock

CALL = "Action: ship[A1]"
ANSWER = "Answer: It has shipped. Anything else?"


def create_dialogue(model, risk="low", **settings):
    executed_calls = []
    agent = Agent(model=model, **settings)
    agent.action(lambda order: executed_calls.append(order) or "done", name="ship", risk=risk)
    return agent.dialogue(), executed_calls


async def collect_stream(stream):
    return [chunk async for chunk in stream]


SENDERS = {
    "send": lambda dialogue: dialogue.send("Ship A1"),
    "asend": lambda dialogue: asyncio.run(dialogue.asend("Ship A1")),
    "stream": lambda dialogue: list(dialogue.stream("Ship A1")),
    "astream": lambda dialogue: asyncio.run(collect_stream(dialogue.astream("Ship A1"))),
}


@pytest.mark.parametrize("sender_name", SENDERS)
@pytest.mark.parametrize("failure_index", [0, 1])
@pytest.mark.parametrize("reload", [False, True])
@pytest.mark.parametrize("error", [ModelError("down"), ConnectionError("sk-secret")])
def test_resume_retries_failed_request(sender_name, failure_index, reload, error):
    replies = [CALL, ANSWER]
    replies.insert(failure_index, error)
    dialogue, executed_calls = create_dialogue(model := ScriptedModel(replies))
    with pytest.raises(ModelError) as raised:
        SENDERS[sender_name](dialogue)
    assert "sk-secret" not in str(raised.value)
    dialogue = dialogue.agent.loads(dialogue.dumps()) if reload else dialogue
    reply = dialogue.resume()
    assert (reply.status, executed_calls, len(reply.steps)) == ("answer", ["A1"], 1)
    assert model.requests[failure_index].messages == model.requests[failure_index + 1].messages
    assert dialogue.resume() is reply


def test_confirmed_call_is_not_repeated_after_model_error():
    dialogue, executed_calls = create_dialogue(ScriptedModel([CALL, ModelError("down"), ANSWER]), "high")
    token = dialogue.send("Ship A1").token
    reply = dialogue.confirm(token)
    assert (reply.reason, dialogue.confirm(token), executed_calls) == ("model_error", reply, ["A1"])


def test_repeated_message_id_resumes_turn():
    dialogue, executed_calls = create_dialogue(ScriptedModel([CALL, ModelError("down"), ANSWER]))
    with pytest.raises(ModelError):
        dialogue.send("Ship A1", message_id=7)
    assert (dialogue.send("Ship A1", message_id=7).status, executed_calls) == ("answer", ["A1"])


def test_new_message_joins_failed_turn():
    dialogue, executed_calls = create_dialogue(model := ScriptedModel([CALL, ModelError("down"), ANSWER]))
    with pytest.raises(ModelError):
        dialogue.send("Ship A1")
    assert (dialogue.send("Hello?").status, executed_calls) == ("answer", ["A1"])
    assert 'Request: "Ship A1 Hello?"' in model.requests[-1].messages[-1]["content"]


def test_deadline_covers_whole_turn(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    model = ScriptedModel(["Action: wait[a]", "Action: wait[b]", "Answer: Hello."])
    agent = Agent(model=model, deadline=10)
    agent.action(lambda name: now.insert(0, now[0] + 6), name="wait")
    dialogue = agent.dialogue()
    with pytest.raises(ModelError, match="deadline of 10 s"):
        dialogue.send("Wait")
    assert dialogue.resume().status == "answer"
    assert [request.options["timeout"] for request in model.requests] == [10, 4, 10]


class CooperativeModel:
    """Gives way to other tasks between chunks, and answers once the call has a result."""

    async def complete(self, messages, **options):
        return "".join(await collect_stream(self.stream(messages)))

    async def stream(self, messages, **options):
        for word in (ANSWER if "ship[A1]" in messages[-1]["content"] else CALL).split(" "):
            await asyncio.sleep(0)
            yield word + " "


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("stored", [False, True])
async def test_turn_can_be_cancelled_at_any_await(streaming, stored):
    executed_calls = []
    reasons = set()
    agent = Agent(model=CooperativeModel(), store="sqlite:///dialogues.db" if stored else None)

    @agent.action(risk="medium")
    async def ship(order: str):
        executed_calls.append(order)
        await asyncio.sleep(0)

    async def cancel_after(steps):
        dialogue = agent.dialogue()
        await dialogue.areceive("Ship A1", message_id=1)
        send = dialogue.astream if streaming else dialogue.asend
        turn = send("Ship A1", message_id=1)
        task = asyncio.ensure_future(collect_stream(turn) if streaming else turn)
        for _ in range(steps):
            await asyncio.sleep(0.0005 * stored)
        task.cancel()
        await asyncio.wait([task])
        return await asyncio.wait_for(dialogue.aresume(), 20)

    for steps in range(16):
        executed_calls.clear()
        reply = await cancel_after(steps)
        reasons.add(reply.reason)
        assert executed_calls == ["A1"] or (executed_calls, reply.reason) == ([], "unknown_outcome")
    assert reasons <= {None, "unknown_outcome"} and (stored or len(reasons) == 2)


def test_stream_can_be_closed_after_any_item():
    for count in range(1, 12):
        dialogue, executed_calls = create_dialogue(ScriptedModel([CALL, ANSWER, ANSWER], 1))
        events = dialogue.stream_events("Ship A1")
        for _ in range(count):
            next(events)
        events.close()
        assert (dialogue.resume().status, executed_calls) == ("answer", ["A1"])


def test_dialogue_resumes_after_keyboard_interrupt():
    dialogue, executed_calls = create_dialogue(ScriptedModel([CALL, KeyboardInterrupt(), ANSWER]))
    with pytest.raises(KeyboardInterrupt):
        dialogue.send("Ship A1")
    assert (dialogue.resume().status, executed_calls) == ("answer", ["A1"])


async def test_abandoned_async_stream_releases_lock():
    dialogue, executed_calls = create_dialogue(CooperativeModel())
    async for event in dialogue.astream_events("Ship A1"):
        if isinstance(event, Text):
            break
    assert ((await dialogue.aresume()).status, executed_calls) == ("answer", ["A1"])


async def test_open_stream_raises_instead_of_deadlock(monkeypatch):
    monkeypatch.setattr(dialogue_lock, "STREAM_CLOSE_TIMEOUT", 0.01)
    dialogue, _ = create_dialogue(CooperativeModel())
    stream = dialogue.astream("Ship A1")
    await anext(stream)
    with pytest.raises(UsageError, match="close its stream"):
        await dialogue.aresume()
    with pytest.raises(UsageError, match="close its stream"):
        dialogue.resume()
    await stream.aclose()
    assert (await dialogue.aresume()).status == "answer"
