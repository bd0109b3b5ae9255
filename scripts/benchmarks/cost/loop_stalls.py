"""The longest time for which one request at the limits of `serve` keeps its event loop from running.

A task sleeps for a millisecond at a time. The figure is the most CPU time that the process, in any thread, used between
two of its wakeups, so it includes garbage collections and calls that hold the interpreter lock.
"""

import asyncio
import json
import random
import time
from collections.abc import AsyncIterator, Callable
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

CHUNK_BYTES = 64 * 1024
ANSWERS = ("Answer: Your order has been cancelled, and it cost $77777.77.", "Answer: I cannot tell the total.")

Body = dict[str, Any]


def build_body(history: list[Any], question: Any = "And the total?", **fields: Any) -> Body:
    exchanges = ([{"role": "user", "content": text}, {"role": "assistant", "content": "OK."}] for text in history)
    messages = [message for exchange in exchanges for message in exchange]
    return {"messages": [*messages, {"role": "user", "content": question}], **fields}


def build_numbers(length: int) -> str:
    return " ".join(f"{random.randrange(10**6) / 100}" for _ in range(length // 6))[:length]


def build_image(megabytes: int) -> list[Body]:
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "iVBO" * (megabytes << 18)}}
    return [{"type": "text", "text": "这个坏了 😞"}, image]


BODY_FACTORIES: dict[str, Callable[[], Body]] = {
    "2 MB of numbers in 20 messages": lambda: build_body([build_numbers(99_000) for _ in range(20)]),
    "2 MB of numbers in one message": lambda: build_body([build_numbers(2_000_000)]),
    "a million single digits": lambda: build_body([" ".join(random.choices("123456789", k=24_000)) for _ in range(42)]),
    "2,000 messages, streamed": lambda: build_body([build_numbers(2000) for _ in range(999)], stream=True),
    "2 million Chinese characters": lambda: build_body(["订单三百二十元已经取消，周五送达。" * 5800] * 20),
    "a new message of 100,000 characters": lambda: build_body([], "Send 3 by Friday at 5 pm. " * 3800),
    "an attachment of 3 MB": lambda: build_body([], build_image(3)),
    "an attachment of 63 MB": lambda: build_body([], build_image(63)),
    "a million JSON values": lambda: build_body([], tools=[[]] * 499_000),
}


async def measure_loop_stalls(url: str, name: str) -> dict[str, float]:
    import httpx2

    from react_engine import Agent
    from react_engine.serve import create_app

    script: list[str] = []
    model = SimpleNamespace(complete=lambda messages, **options: script.pop(0))

    async def measure_request(client: httpx2.AsyncClient, content: bytes) -> float:
        async def iter_chunks() -> AsyncIterator[bytes]:
            for start in range(0, len(content), CHUNK_BYTES):
                await asyncio.sleep(0)
                yield content[start : start + CHUNK_BYTES]

        script[:] = ANSWERS
        headers = {"content-type": "application/json"}
        task = asyncio.create_task(client.post("/v1/chat/completions", content=iter_chunks(), headers=headers))
        longest_stall = 0.0
        while not task.done():
            start = time.process_time()
            await asyncio.sleep(0.001)
            longest_stall = max(longest_stall, time.process_time() - start)
        task.result().raise_for_status()
        return longest_stall * 1e3

    figures = {}
    random.seed(0)
    with TemporaryDirectory() as directory:
        app = create_app(Agent.load("after_sales", model, f"sqlite:///{directory}/dialogues.db"), api_key="")
        client = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://127.0.0.1")
        for label, build in BODY_FACTORIES.items():
            content = json.dumps(build(), ensure_ascii=False).encode()
            figures[f"Longest stall, {label} (ms)"] = await measure_request(client, content)
    return figures
