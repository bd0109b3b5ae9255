"""Measures what the store adds to a step, as the number of stored dialogues grows. Give it an empty database.

A turn has two steps: a call with its result, then the answer. Each dialogue has three turns, and each turn opens it
afresh, as a stateless worker does. The model is a stub that takes no time, and the same turns without a store are
subtracted. The filling is copies of such a dialogue, inserted in bulk.
"""

from __future__ import annotations

import json
import os
import statistics
import time
from contextlib import closing
from dataclasses import replace

import click
import sqlalchemy as sa

from react_engine import Agent, Dialogue
from react_engine.core import event_codec
from react_engine.store import SqlStore, rows, schema
from react_engine.support.database_url import create_database_engine

DIALOGUES = 100
TURNS = 3
STEPS = 2
BATCH = 2000


class StubModel:
    def complete(self, messages: list[dict[str, str]], **_: object) -> str:
        return "Thought: So.\n" + ("Answer: It is paid." if "paid" in messages[-1]["content"] else "Action: find[1234]")


def find(order_id: str) -> str:
    """Read an order."""
    return "status: paid"


def measure_step_cost(agent: Agent) -> tuple[float, float, Dialogue]:
    """The median wall time and this process's mean CPU time, in milliseconds."""
    times = []
    cpu = time.process_time()
    for _ in range(DIALOGUES):
        dialogue = agent.dialogue(id := os.urandom(16).hex(), {"user_id": id})
        for turn in range(TURNS):
            start_time = time.perf_counter()
            dialogue = agent.dialogue(id, {"user_id": id}) if agent.store else dialogue
            assert len(dialogue.send("Where is order 1234?", turn).steps) == STEPS - 1
            times.append(time.perf_counter() - start_time)
    return 1000 * statistics.median(times) / STEPS, 1000 * (time.process_time() - cpu) / len(times) / STEPS, dialogue


def fill_store(engine: sa.Engine, pattern: Dialogue, size: int) -> None:
    """The copies have negative numbers, which the database's own counter never gives."""
    with engine.connect() as connection:
        row = rows.find_by_id(connection, pattern.id)._asdict()
        parts = connection.execute(schema.lines.select().where(schema.lines.c.dialogue == row["number"])).all()
        existing_count = connection.scalar(sa.select(sa.func.count()).select_from(schema.dialogues))
    for start in range(existing_count, size, BATCH):
        dialogues = []
        labels = []
        lines = []
        for number in range(-start, -min(start + BATCH, size), -1):
            header = replace(pattern.header, id=(id := os.urandom(16).hex()), context={"user_id": id})
            names = {
                "id": id.encode(),
                "owner": rows.compute_owner_digest(header),
                "life": rows.compute_instance_digest(header),
            }
            dialogues.append({**row, **names, "number": number})
            labels.append({"dialogue": number, "label": schema.compute_label_digest("user_id", id)})
            header_line = f"{event_codec.encode_header(header)}\n".encode()
            lines += [{**p._asdict(), "dialogue": number, "text": p.text if p.line else header_line} for p in parts]
        with engine.begin() as connection:
            for table, values in ((schema.dialogues, dialogues), (schema.labels, labels), (schema.lines, lines)):
                connection.execute(table.insert(), values)


@click.command(help=__doc__)
@click.argument("url")
@click.option("--size", "sizes", multiple=True, default=[10_000, 100_000], show_default=True)
def main(url: str, sizes: list[int]) -> None:
    with closing(SqlStore(url)) as store:
        if store.dialogues(limit=1):
            raise click.UsageError("this database already has dialogues")
        baseline, stored = (Agent("You help.", [find], StubModel(), item) for item in (None, store))
        pattern = measure_step_cost(stored)[2]
        engine = create_database_engine(url)
        for size in sizes:
            fill_store(engine, pattern, size)
            (wall, cpu, _) = measure_step_cost(stored)
            (bare_wall, bare_cpu, _) = measure_step_cost(baseline)
            start_time = time.perf_counter()
            assert store.dialogues(context=pattern.header.context)
            costs = {"ms a step": wall - bare_wall, "CPU ms a step": cpu - bare_cpu}
            costs["ms to find a customer"] = 1000 * (time.perf_counter() - start_time)
            print(json.dumps({"dialogues": size, **{name: round(cost, 2) for name, cost in costs.items()}}), flush=True)
        engine.dispose()


if __name__ == "__main__":
    main()
