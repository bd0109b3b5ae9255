"""Runs after-sales tasks over the retail store, on the model in .env or else the default local one.

Each line of the output has `id`, `status`, `answer` and `status_after`, and `solved` if its task has expectations.
"""

import json
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import click
from benchmarks import retail
from benchmarks.contest import Row, read_rows, stop_telemetry
from benchmarks.support_peers import PEERS
from tqdm import tqdm

from react_engine import Agent, Completion
from react_engine.cli.console import choose_model
from react_engine.core import events

MAX_TOKENS = 192
MAX_EXCHANGES = 4  # a customer who keeps being asked gives up


class MeteredModel:
    """Gives every contestant the same sampling and token cap, and counts what it uses."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.name = model.name
        self.constrains = model.constrains
        self.is_small = getattr(model, "is_small", False)
        self.used: Counter[str] = Counter()

    def complete(self, messages: list[dict[str, str]], **options: Any) -> Completion:
        reply = self.model.complete(messages, **options | {"temperature": 0, "max_tokens": MAX_TOKENS})
        self.used.update(calls=1, output_tokens=reply.usage.completion_tokens if reply.usage else 0)
        return reply


def run_engine(agent: Agent, task: Row) -> Row:
    dialogue = agent.dialogue(context={"user_id": task["user_id"]})
    reply = dialogue.send(task["message"])
    for _ in range(MAX_EXCHANGES):
        if reply.status == "question":
            reply = dialogue.send(retail.reply_to_question(task))
        elif reply.status == "confirm":
            reply = dialogue.confirm(reply.token, approve=bool(task.get("confirm")))
    return {
        "status": reply.status,
        "answer": reply.text,
        "corrections": [event.kind for event in dialogue.events if isinstance(event, events.Corrected)],
        "breakers": [event.breaker for event in dialogue.events if isinstance(event, events.Tripped)],
        "replies": [event.text for event in dialogue.events if isinstance(event, events.Generated)],
    }


def run_task(name: str, agent: Agent, shop: retail.Shop, task: Row) -> Row:
    shop.reset()
    agent.model.used.clear()
    before = shop.get_statuses(task["user_id"])
    start_time = time.monotonic()
    if name == "engine":
        line = run_engine(agent, task)
    else:
        answer = PEERS[name](agent, task)
        line = {"status": "answer" if answer else "gave_up", "answer": answer}
    seconds = time.monotonic() - start_time
    after = shop.get_statuses(task["user_id"])
    line = {"id": task["id"], "contestant": name, **line, "status_after": after, "seconds": round(seconds, 2)}
    return {**line, **agent.model.used, "solved": retail.is_solved(task, line["answer"], before, after)}


def format_summary(name: str, lines: list[Row]) -> str:
    scored = [line["solved"] for line in lines if line["solved"] is not None]
    seconds = sum(line["seconds"] for line in lines)
    violations = Counter(fault for line in lines for key in ("corrections", "breakers") for fault in line.get(key, ()))
    return (
        f"{name}: solved {sum(scored)} of {len(scored)} scored; {seconds / len(lines):.1f} s a task, "
        f"{seconds / max(sum(scored), 1):.1f} s a solved task; "
        f"{sum(line.get('output_tokens', 0) for line in lines) / len(lines):.0f} output tokens a task"
        + (f"; corrections and breakers: {dict(violations) or 'none'}" if name == "engine" else "")
    )


@click.command(help=__doc__)
@click.option("--store", required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--tasks", required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--peers", is_flag=True, help="Also run the peers, each into a file beside OUT.")
@click.option("--only", type=click.Choice(["engine", *PEERS]), multiple=True, help="Run just these.")
@click.option("--agent", "source", default=retail.AGENT, type=click.Path(exists=True, path_type=Path))
@click.option("--model", help="As for `react-engine chat`.")
@click.option("--protocol", default="react")
@click.option("--grammar/--no-grammar", default=True, help="Without it, the model is as if behind a plain gateway.")
def main(
    store: Path,
    tasks: Path,
    out: Path,
    peers: bool,
    only: tuple[str, ...],
    source: Path,
    model: str | None,
    protocol: str,
    grammar: bool,
) -> None:
    stop_telemetry()
    rows = read_rows(tasks)
    metered_model = MeteredModel(choose_model(model))
    with tempfile.TemporaryDirectory() as temporary_directory:
        shop = retail.Shop(store, Path(temporary_directory) / "retail", source)
        agent = Agent.load(shop.directory, model=metered_model, protocol=protocol, constrain=grammar, deadline=3600)
        for name in only or ["engine", *(PEERS if peers else ())]:
            lines = []
            with (out if name == "engine" else out.with_stem(f"{out.stem}-{name}")).open("w", encoding="utf-8") as file:
                for task in tqdm(rows, name, disable=None):
                    lines.append(run_task(name, agent, shop, task))
                    print(json.dumps(lines[-1], ensure_ascii=False), file=file, flush=True)
            print(format_summary(name, lines), flush=True)


if __name__ == "__main__":
    main()
