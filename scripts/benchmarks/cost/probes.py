"""One measurement in a process of its own: `probes URL PROBE CONTESTANT`. It prints its figures as JSON."""

import asyncio
import json
import os
import sys
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from . import task
from .contestants import CONTESTANTS, DialogueRunner
from .interfaces import measure_interfaces
from .loop_stalls import measure_loop_stalls
from .stored_turns import measure_stored_turn

Figures = dict[str, float]

USER_COUNT = 200
LATENCY_MS = 50


def _check_answer(answer: str) -> None:
    if answer != task.ANSWER:
        raise SystemExit(f"the dialogue ended with {answer!r}")


def _get_peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def _measure_cpu_per_call(url: str | None, name: str, label: str) -> Figures:
    """Microseconds of all threads, with garbage collection."""

    def measure_sync(run_dialogue: DialogueRunner, steps: int) -> float:
        _check_answer(run_dialogue())
        count = 0
        start = time.process_time()
        while (elapsed := time.process_time() - start) < 0.5:
            count += 1
            _check_answer(run_dialogue())
        return elapsed * 1e6 / count / (steps + 1)

    async def measure_async(run_dialogue: DialogueRunner, steps: int) -> float:
        _check_answer(await run_dialogue())
        count = 0
        start = time.process_time()
        while (elapsed := time.process_time() - start) < 0.5:
            count += 1
            _check_answer(await run_dialogue())
        return elapsed * 1e6 / count / (steps + 1)

    figures = {}
    loop = asyncio.new_event_loop()
    for mode in ("async",) if name == "agno_on_aiohttp" else ("async", "sync"):
        for steps in (3, 30):
            run_dialogue = CONTESTANTS[name](url and f"{url}/task/{steps}/0", steps, mode == "async")
            cost = (
                loop.run_until_complete(measure_async(run_dialogue, steps))
                if mode == "async"
                else measure_sync(run_dialogue, steps)
            )
            figures[f"{label}, {mode}, {steps} steps (µs)"] = cost
    return figures


def measure_own_cpu(url: str, name: str) -> Figures:
    return _measure_cpu_per_call(None, name, "Own CPU per step")


def measure_client_cpu(url: str, name: str) -> Figures:
    return _measure_cpu_per_call(url, name, "Client CPU per call")


async def measure_throughput(url: str, name: str) -> Figures:
    """Each user starts a new dialogue when the last has ended."""
    run_dialogue = CONTESTANTS[name](f"{url}/task/3/{LATENCY_MS}", 3, True)
    _check_answer(await run_dialogue())
    start = time.perf_counter()
    cpu = time.process_time()

    async def run_user() -> int:
        count = 0
        while time.perf_counter() < start + 4:
            count += 1
            _check_answer(await run_dialogue())
        return count

    total = sum(await asyncio.gather(*(run_user() for _ in range(USER_COUNT))))
    return {
        f"Dialogues a second, {USER_COUNT} at once": total / (time.perf_counter() - start),
        "Dialogues a CPU second": total / (time.process_time() - cpu),
    }


async def measure_cold_start(url: str, name: str) -> Figures:
    start = time.perf_counter()
    _check_answer(await CONTESTANTS[name](f"{url}/task/3/0", 3, True)())
    return {
        "Import to first answer (s)": time.perf_counter() - start,
        "Peak memory by then (MB)": _get_peak_megabytes(),
    }


async def measure_chunk_cpu(url: str, name: str) -> Figures:
    """The engine's whole `astream`, checks included, against a bare loop over the SDK's chunk objects."""
    import openai

    from react_engine import Agent, OpenAIModel

    def create_reader(address: str) -> Callable[[], AsyncIterator[Any]]:
        agent = Agent(task.ROLE, model=OpenAIModel("mock", address, "key"))
        http = openai.DefaultAioHttpClient() if name == "sdk_on_aiohttp" else None
        create = openai.AsyncOpenAI(base_url=address, api_key="key", http_client=http).chat.completions.create

        async def iter_sdk_chunks() -> AsyncIterator[str]:
            async for chunk in await create(model="mock", messages=[], stream=True):
                yield chunk.choices[0].delta.content or ""

        return (lambda: agent.dialogue().astream(task.QUESTION)) if name == "engine" else iter_sdk_chunks

    figures = {}
    for label, count, interval_ms in (("all at once", 2000, 0), ("1 ms apart", 500, 1)):
        read = create_reader(f"{url}/words/{count}/{interval_ms}")
        samples = []
        for _ in range(4):
            start = time.process_time()
            text = "".join([chunk async for chunk in read()])
            samples.append((time.process_time() - start) * 1e6 / count)
            assert len(text.removeprefix("Answer:").split()) == count - 1
        figures[f"CPU per chunk, {label} (µs)"] = median(samples[1:])
    return figures


def measure_dialogue_growth(url: str, name: str) -> Figures:
    """Ten thousand idle dialogues after a turn of three steps, and then one of a thousand turns."""
    from react_engine import Agent

    script: list[bytes] = []
    model = SimpleNamespace(complete=lambda messages, **options: script.pop(0).decode())
    agent = Agent(task.ROLE, task.build_actions(False), model, window=4096)
    replies = [task.build_message(step, 3, native=False)["content"].encode() for step in range(4)]
    idle = []
    before = _get_peak_megabytes()
    for _ in range(10_000):
        script += replies
        idle.append(dialogue := agent.dialogue())
        _check_answer(dialogue.send(task.QUESTION).text)
    idle_megabytes = _get_peak_megabytes() - before
    idle.clear()

    def measure_turn(dialogue: Any, number: int) -> float:
        script.extend([b"Action: find_order[A%05d]" % number, b"Answer: Order A%05d is due in three days." % number])
        start = time.process_time()
        assert dialogue.send(f"Where is order A{number:05}?").status == "answer"
        return time.process_time() - start

    # Two dialogues of different lengths alternate, so that machine load affects both equally.
    dialogues_by_length = {200: agent.dialogue(), 800: agent.dialogue()}
    for turn_count, dialogue in dialogues_by_length.items():
        for number in range(turn_count):
            measure_turn(dialogue, number)
    rounds = [
        [measure_turn(dialogue, turn_count + offset) for turn_count, dialogue in dialogues_by_length.items()]
        for offset in range(200)
    ]
    return {"Ten thousand idle dialogues (MB)": idle_megabytes} | {
        f"CPU per turn, turns {turn_count + 1} to {turn_count + 200} (µs)": sum(costs) * 1e6 / 200
        for turn_count, costs in zip(dialogues_by_length, zip(*rounds, strict=True), strict=True)
    }


def measure_reopened_turn(url: str, name: str) -> Figures:
    """One turn with one call, including opening and saving. "Uncached" is the first turn in another process."""
    from react_engine import Agent

    script: list[str] = []
    model = SimpleNamespace(complete=lambda messages, **options: script.pop(0))
    turn_numbers = iter(range(10_000))

    def run_turn(dialogue: Any) -> None:
        order_id = f"A{next(turn_numbers):05}"
        script.extend([f"Action: find_order[{order_id}]", f"Answer: Order {order_id} is due in three days."])
        assert dialogue.send(f"Where is order {order_id}?").status == "answer"

    def measure_turns(agent: Agent, dialogue_id: str, saved: str) -> list[float]:
        costs = []
        for _ in range(6):
            start = time.process_time()
            dialogue = agent.dialogue(dialogue_id) if agent.store else agent.loads(saved)
            run_turn(dialogue)
            saved = saved if agent.store else dialogue.dumps()
            del dialogue
            costs.append((time.process_time() - start) * 1e3)
        return costs

    figures = {}
    with TemporaryDirectory() as directory:
        store_url = f"sqlite:///{directory}/dialogues.db"
        for turn_count in (10, 100, 1000):
            dialogue = Agent(task.ROLE, task.build_actions(False), model).dialogue()
            for _ in range(turn_count):
                run_turn(dialogue)
            saved = dialogue.dumps()
            run_turn(Agent(task.ROLE, task.build_actions(False), model, store_url).loads(saved))
            for label, store in (("store", store_url), ("loads and dumps", None)):
                agent = Agent(task.ROLE, task.build_actions(False), model, store)
                first_cost, *costs = measure_turns(agent, dialogue.id, saved)
                figures[f"Turn {turn_count}, {label} (ms)"] = median(costs)
                figures[f"Turn {turn_count}, {label}, uncached (ms)"] = first_cost
    return figures


def measure_prompt_cache(url: str, name: str) -> Figures:
    """On a real llama-server: how much of each request it found in its cache."""
    from react_engine import Agent, OpenAIModel
    from react_engine.core.events import Generated

    agent = Agent.load(
        "after_sales", OpenAIModel("any", url, "", timeout=900), temperature=0, max_tokens=96, deadline=900
    )
    dialogue = agent.dialogue(context=agent.spec.settings.demo)
    for text in ("Where is order 234567891?", "Is the coupon SPRING20 still good?", "And order 345678912?"):
        dialogue.send(text)
    _, *usages = (event.usage for event in dialogue.events if isinstance(event, Generated) and event.usage)
    cached_percentages = [100 * usage.cached_tokens / usage.prompt_tokens for usage in usages]
    return {
        "Requests after the first": len(cached_percentages),
        "Cached, least (%)": min(cached_percentages),
        "Cached, median (%)": median(cached_percentages),
    }


PROBES: dict[str, Callable[[str, str], Any]] = {
    "own": measure_own_cpu,
    "client": measure_client_cpu,
    "load": measure_throughput,
    "cold": measure_cold_start,
    "chunks": measure_chunk_cpu,
    "dialogues": measure_dialogue_growth,
    "reopen": measure_reopened_turn,
    "stored": measure_stored_turn,
    "stalls": measure_loop_stalls,
    "interfaces": measure_interfaces,
    "cache": measure_prompt_cache,
}

if __name__ == "__main__":
    address, probe, contestant = sys.argv[1:]
    result = PROBES[probe](address, contestant)
    print(
        json.dumps(result if isinstance(result, dict) else asyncio.new_event_loop().run_until_complete(result)),
        flush=True,
    )
    os._exit(0)  # no library's teardown is measured
