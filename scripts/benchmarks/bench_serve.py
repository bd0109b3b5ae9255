"""Holds many dialogues at once through `react-engine serve`, and checks every reply. For Linux.

The model is a stub behind HTTP, in this process, as are the customers. Every customer opens with the same words, is
asked for an order number, has it looked up, cancels it and confirms; then they start a new dialogue. They only
resend their history, never pause, and half of them stream. A reply that is not exactly their own is a fault.
"""

from __future__ import annotations

import asyncio
import itertools
import json
import os
import re
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import aiohttp
import click
from aiohttp import web

from react_engine.serve.marks import unmark

KEY = os.urandom(16).hex()
AGENT = {
    "agent.md": "You help with orders.",
    "actions/ask.md": "---\ncall: AskFor[field]\nhandler: ask\nquestions: {order_id: 'Which order?'}\n---\nAsks.",
    "actions/lookup.md": "---\ncall: Lookup[order]\ncontext: [user_id]\n"
    "handler: python\nfunction: shop:find\n---\nReads.",
    "actions/cancel.md": "---\ncall: Cancel[order]\nrisk: high\nconfirm: Cancel {order}?\ncontext: [user_id]\n"
    "handler: python\nfunction: shop:cancel\n---\nCancels.",
    "shop.py": "from react_engine import Context\n"
    "async def find(order: str, user_id: Context[str]): return f'<<Order {order} of {user_id} is paid.>>'\n"
    "async def cancel(order: str, user_id: Context[str]): return f'<<Order {order} of {user_id} is cancelled.>>'\n",
}


def get_stub_reply(last: str) -> str:
    if result := re.search("<<(.*?)>>", last):
        return f"Answer: {result[1]}"
    if order := re.search(r"(Drop )?(\d{9})", last):
        return f"Action: {'Cancel' if order[1] else 'Lookup'}[{order[2]}]"
    return "Action: AskFor[order_id]"


class LoadGenerator:
    def __init__(self, latency: float, port: int) -> None:
        self.latency = latency
        self.url = f"http://127.0.0.1:{port}"
        self.orders = itertools.count(100_000_000)
        self.faults: Counter[str] = Counter()
        self.waits: list[float] = []
        self.owners: dict[str, int] = {}
        self.thinking = asyncio.Event()

    async def handle_completion(self, request: web.Request) -> web.Response:
        body = await request.json()
        self.thinking.set()
        await asyncio.sleep(self.latency)
        message = {"role": "assistant", "content": f"Thought: So.\n{get_stub_reply(body['messages'][-1]['content'])}"}
        if not body.get("stream"):
            return web.json_response({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})
        chunk = json.dumps({"choices": [{"index": 0, "delta": message, "finish_reason": "stop"}]})
        return web.Response(text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream")

    async def send_message(
        self, http: aiohttp.ClientSession, user: str, messages: list[object], stream: bool
    ) -> tuple[str, str]:
        headers = {"Authorization": f"Bearer {KEY}", "X-Context-User-Id": user}
        body = {"model": "any", "messages": messages, "stream": stream}
        async with http.post(f"{self.url}/v1/chat/completions", json=body, headers=headers) as response:
            text = await response.text()
        if not stream:
            whole = json.loads(text)
            return whole["choices"][0]["message"]["content"], whole["react_engine"]["dialogue_id"]
        chunks = [json.loads(line) for line in re.findall(r"^data: (\{.*)", text, re.M)]
        content = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
        return content, chunks[-1]["react_engine"]["dialogue_id"]

    async def run_customer(self, http: aiohttp.ClientSession, number: int, end: float) -> None:
        user = f"u{number // 4}"  # four share each login, so that only the history tells them apart
        while time.monotonic() < end:
            order = next(self.orders)
            messages = []
            for text, expected in [
                ("Where is my order?", "Which order?"),
                (f"{order}", f"Order {order} of {user} is paid."),
                (f"Drop {order}", f"Cancel {order}? Please reply yes or no."),
                ("yes", f"Order {order} of {user} is cancelled."),
            ]:
                if (start_time := time.monotonic()) > end:
                    return
                messages.append({"role": "user", "content": text})
                try:
                    content, dialogue = await self.send_message(http, user, messages, bool(number % 2))
                except (aiohttp.ClientError, asyncio.TimeoutError, KeyError) as error:
                    self.faults[f"{type(error).__name__} {getattr(error, 'status', '')}"] += 1
                    break
                self.waits.append(time.monotonic() - start_time)
                if unmark(content)[0] != expected or self.owners.setdefault(dialogue, order) != order:
                    self.faults["a wrong reply or a shared dialogue"] += 1
                messages.append({"role": "assistant", "content": content})


def get_cpu_seconds(pid: int) -> float:
    """Of a process and its children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") + sum(map(get_cpu_seconds, children))


async def measure_throughput(
    directory: Path, store: str, workers: int, dialogues: int, seconds: float, latency: float
) -> dict:
    with socket.create_server(("127.0.0.1", 0)) as free_socket:
        port = free_socket.getsockname()[1]
    load = LoadGenerator(latency, port)
    app = web.Application()
    listener = socket.create_server(("127.0.0.1", 0))
    app.router.add_post("/v1/chat/completions", load.handle_completion)
    await (runner := web.AppRunner(app)).setup()
    await web.SockSite(runner, listener, backlog=4096).start()
    command = [sys.executable, "-m", "react_engine", "serve", directory, "--port", str(port), "--workers", str(workers)]
    command += ["--model", f"stub@http://127.0.0.1:{listener.getsockname()[1]}/v1"]
    variables = {**os.environ, "REACT_ENGINE_API_KEY": KEY, "REACT_ENGINE_STORE": store}
    server = await asyncio.create_subprocess_exec(*command, env=variables, stderr=subprocess.PIPE)
    try:
        started = 0
        while started < workers:
            if not (line := (await server.stderr.readline()).decode()):
                raise click.ClickException("the server did not start")
            started += "startup complete" in line
            click.echo(line, err=True, nl=False)
        log = asyncio.create_task(server.stderr.read())
        await asyncio.sleep(0.3)  # it listens just after that line
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), raise_for_status=True) as http:
            start_time = time.monotonic()
            cpu = get_cpu_seconds(server.pid)
            await asyncio.gather(
                *(load.run_customer(http, number, start_time + seconds) for number in range(dialogues))
            )
            durations = time.monotonic() - start_time
            cpu = get_cpu_seconds(server.pid) - cpu
            load.thinking.clear()
            last = asyncio.create_task(load.send_message(http, "u", [{"role": "user", "content": "Hi"}], False))
            await asyncio.wait_for(load.thinking.wait(), 60)
            server.terminate()
            finished = unmark((await last)[0])[0] == "Which order?"
        click.echo(await log, err=True, nl=False)
    finally:
        if server.returncode is None:
            server.terminate()
        await server.wait()
        await runner.cleanup()
    return {
        "turns": len(load.waits),
        "turns a second": round(len(load.waits) / durations),
        "server CPU ms a turn": round(1000 * cpu / len(load.waits), 1),
        "median s": round(statistics.median(load.waits), 2),
        "longest s": round(max(load.waits), 2),
        "faults": load.faults,
        "finished after SIGTERM": finished,
    }


@click.command(help=__doc__)
@click.argument("store")
@click.option("--workers", default=1, show_default=True)
@click.option("--dialogues", default=1000, show_default=True)
@click.option("--seconds", default=60.0, show_default=True)
@click.option("--latency", default=0.5, show_default=True, help="Seconds that the stub takes for a reply.")
def main(store: str, workers: int, dialogues: int, seconds: float, latency: float) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary, "shop")
        for name, text in AGENT.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text)
        report = asyncio.run(measure_throughput(directory, store, workers, dialogues, seconds, latency))
    print(json.dumps(report))
    raise SystemExit(bool(report["faults"]))


if __name__ == "__main__":
    main()
