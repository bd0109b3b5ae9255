"""Runs the FastAPI recipe from the docs."""

import re
from datetime import timedelta
from pathlib import Path

import httpx2
import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "store.md").read_text("utf-8")
RECIPE = re.search(r"## Message callbacks.*?```python\n(.*?)```", PAGE, re.S)[1]


class Worker:
    def __init__(self, agent, log):
        async def push(*arguments):
            log.append(arguments)

        self.names = {"__name__": "recipe", "agent": agent}
        self.log = log
        exec(RECIPE, self.names)
        self.names["push"] = push

    async def app(self, scope, receive, send):
        async def watch(message):
            if message["type"] == "http.response.body":
                self.log.append("acknowledged")
            await send(message)

        await self.names["app"](scope, receive, watch)

    async def deliver(self, message_id, text):
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(self.app), base_url="http://localhost") as http:
            response = await http.post("/callback", json={"user_id": "ann", "message_id": message_id, "text": text})
        assert response.json() == "ok"


@pytest.fixture
def workers(shop):
    log = []
    return Worker(shop.create_worker("sqlite:///d.db"), log), Worker(shop.create_worker("sqlite:///d.db"), log), log


async def test_webhook_acknowledges_first_and_refunds_once(shop, workers):
    first_worker, second_worker, log = workers
    shop.on_model_call = lambda: log.append("model")
    await first_worker.deliver("m1", "Refund 1234")
    assert log[:2] == ["acknowledged", "model"] and "1234" in log[2][1]
    log.clear()
    await second_worker.deliver("m2", "yes")
    await first_worker.deliver("m2", "yes")
    pushed = ("ann", "It is refunded.", "m2")
    assert (log, len(shop.refunds)) == (["acknowledged", "model", pushed, "acknowledged", pushed], 1)


async def test_sweep_answers_acknowledged_unanswered_messages(shop, workers):
    first_worker, second_worker, log = workers
    shop.on_model_call = lambda: 1 / 0
    await first_worker.deliver("m1", "Refund 1234")
    shop.on_model_call = lambda: None
    async with second_worker.names["lifespan"](None):
        await second_worker.names["sweep"]()
        assert log == ["acknowledged"]  # too recent: the receiving worker may still answer it
        for _ in range(2):
            await second_worker.names["sweep"](timedelta(0))
    assert [(user, message_id) for user, _, message_id in log[1:]] == [("ann", "m1")]
