import asyncio
import contextvars
import re
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from react_engine import Agent, Context, ScriptedModel


class EchoModel:
    """Looks up the order in the newest message, and then reads out the result."""

    def complete(self, messages, **options):
        last_message = messages[-1]["content"]
        if result := re.search(r"returned: (.*)", last_message):
            return f"Answer: {result[1]}"
        return f"Action: lookup[{re.findall(r'A[0-9]+', last_message)[-1]}]"


def lookup(order: str, user: Context[int]):
    return f"The order belongs to user {user}, and its parcel is P{order[1:]}."


def get_expected_reply(user, order):
    return lookup(f"A{order}", user)


@pytest.fixture
def short_switch_interval():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def test_threads_and_tasks_share_an_agent(short_switch_interval):
    agent = Agent(actions=[lookup], model=EchoModel())

    async def task(user):
        return (await agent.dialogue(context={"user": user}).asend(f"A{user}")).text

    async def tasks(users):
        return await asyncio.gather(*map(task, users))

    def work(first):
        users = range(first, first + 25)
        if first % 50:
            return asyncio.run(tasks(users))
        return ["".join(agent.dialogue(context={"user": user}).stream(f"A{user}")) for user in users]

    with ThreadPoolExecutor(8) as pool:
        texts = [text for batch in pool.map(work, range(100, 300, 25)) for text in batch]
    assert texts == [get_expected_reply(user, user) for user in range(100, 300)]


def test_concurrent_calls_on_one_dialogue_are_serialized(short_switch_interval):
    dialogue = Agent(actions=[lookup], model=EchoModel()).dialogue(context={"user": 7})

    def work(order):
        return (asyncio.run(dialogue.asend(f"A{order}")) if order % 2 else dialogue.send(f"A{order}")).text

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(100, 160))) == [get_expected_reply(7, order) for order in range(100, 160)]


async def test_cancelled_waiter_does_not_block_next_waiter():
    dialogue = Agent(actions=[lookup], model=EchoModel()).dialogue(context={"user": 7})
    first, second, third = (asyncio.create_task(dialogue.asend(f"A{order}")) for order in (101, 102, 103))
    await asyncio.sleep(0)
    second.cancel()
    assert [reply.text for reply in await asyncio.gather(first, third)] == [
        get_expected_reply(7, 101),
        get_expected_reply(7, 103),
    ]


async def test_slow_sync_handlers_block_neither_event_loop_nor_each_other():
    barrier = threading.Barrier(60, timeout=20)  # more than an executor has threads

    def lookup(order: str):
        barrier.wait()
        return "Shipped."

    agent = Agent(actions=[lookup], model=EchoModel())
    replies = await asyncio.gather(*(agent.dialogue().asend("A1") for _ in range(60)))
    assert {reply.text for reply in replies} == {"Shipped."}


def run_turn(dialogue, is_async):
    return asyncio.run(dialogue.asend("A1")) if is_async else dialogue.send("A1")


@pytest.mark.parametrize("async_caller", [False, True])
@pytest.mark.parametrize("async_handler", [False, True])
def test_blocked_handler_times_out(async_caller, async_handler):
    test_finished = threading.Event()

    async def hang():
        await asyncio.Event().wait()

    agent = Agent(model=ScriptedModel(["Action: hang[]", "Answer: Sorry."]), timeout=0.02)
    agent.action(hang if async_handler else lambda: test_finished.wait(20), name="hang", risk="low")
    (step,) = run_turn(agent.dialogue(), async_caller).steps
    test_finished.set()
    assert step.status == "retryable_error"


@pytest.mark.parametrize("async_caller", [False, True])
@pytest.mark.parametrize("async_handler", [False, True])
def test_handler_inherits_context_variables(async_caller, async_handler):
    tenant = contextvars.ContextVar("tenant")

    async def read():
        return tenant.get()

    agent = Agent(model=ScriptedModel(["Action: read[]", "Answer: Done."]))
    agent.action(read if async_handler else lambda: tenant.get(), name="read")
    tenant.set("acme")
    assert run_turn(agent.dialogue(), async_caller).steps[0].result == "acme"


def test_idle_dialogue_uses_little_memory():
    agent = Agent(actions=[lookup], model=EchoModel())
    agent.dialogue(context={"user": 1}).send("A1")
    tracemalloc.start()
    dialogues = [agent.dialogue(context={"user": user}) for user in range(200)]
    for user, dialogue in enumerate(dialogues):
        dialogue.send(f"Where is A{user}?")
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held / len(dialogues) < 16_000
