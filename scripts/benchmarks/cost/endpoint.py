"""A mock endpoint on loopback. It prints its port, and serves until it is stopped. The base URL holds the script:

/task/STEPS/MILLISECONDS    plays the task, each reply after that delay
/words/COUNT/MILLISECONDS   streams an answer word by word, with that gap; with none, in one write
"""

import asyncio
import json
import random
import re
import socket
from functools import cache

from aiohttp import web

from . import task

_RESULT = re.compile(rf"{task.RESULT_MARKER}(\d+)".encode())
_WORDS = ("parcel", "has", "left", "our", "depot", "and", "should", "be", "with", "you", "very", "soon", "indeed")


@cache
def _encode_completion(step: int, steps: int, native: bool) -> bytes:
    return json.dumps(task.build_completion(step, steps, native)).encode()


async def _handle_completion(request: web.Request) -> web.Response:
    body = await request.read()
    if delay := int(request.match_info["delay"]):
        await asyncio.sleep(delay / 1000)
    step = max(map(int, _RESULT.findall(body)), default=0)
    reply = _encode_completion(step, int(request.match_info["count"]), b'"tools"' in body)
    return web.Response(body=reply, content_type="application/json")


@cache
def _build_sse_events(count: int) -> list[bytes]:
    choose_words = random.Random(0).choices  # sentences must differ, since the engine parses a repeated one only once
    text = " ".join(f"Your {' '.join(choose_words(_WORDS, k=13))}." for _ in range(count))
    words = ["Answer:", *(f" {word}" for word in text.split()[: count - 1])]
    choices = [{"index": 0, "delta": {"content": word}, "finish_reason": None} for word in words]
    choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    events = [*(json.dumps(head | {"choices": [choice]}) for choice in choices), "[DONE]"]
    return [f"data: {event}\n\n".encode() for event in events]


async def _handle_stream(request: web.Request) -> web.StreamResponse:
    events = _build_sse_events(int(request.match_info["count"]))
    gap = int(request.match_info["delay"]) / 1000
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for data in events if gap else [b"".join(events)]:
        await response.write(data)
        await asyncio.sleep(gap)
    return response


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/task/{count}/{delay}/chat/completions", _handle_completion)
    app.router.add_post("/words/{count}/{delay}/chat/completions", _handle_stream)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, backlog=1024, access_log=None, print=None)
