"""Kills workers at random during refunds, approvals and handoffs, then compares the store with what really ran.

This process acts as the messaging platform and the host. It delivers each operation to one of four forked workers, or
to two at once, and redelivers it until there is a result. The model is a stub. A confirmed refund appends to a file.
An approved payout is a `sql` action that inserts a debit and a credit in one transaction, in the database at URL.

Once a message is acknowledged, a redelivery has its id but another text, so a message that the store has lost shows
up as the wrong text in the log. A host operation is never redelivered after it has returned.
"""

from __future__ import annotations

import errno
import json
import math
import multiprocessing
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from pathlib import Path

import click
import sqlalchemy as sa

from react_engine import Agent, Dialogue, Reply, StoreError
from react_engine.core import events
from react_engine.store import SqlStore
from react_engine.support.database_url import create_database_engine

WORKER_COUNT = 4
CUSTOMER_COUNT = 6
STALL_TIMEOUT = 90  # seconds
REDELIVERED_TEXT = "This message was lost."
KILL_PROBABILITIES = {"confirm": 0.5, "approve": 0.7, "event": 0.2, "operator": 0.2}
DEFAULT_KILL_PROBABILITY = 0.05
LOGGED_EVENTS = {
    "message": (events.Received, "message_id"),
    "confirm": (events.Received, "message_id"),
    "event": (events.Notified, "event_id"),
    "operator": (events.OperatorReplied, "message_id"),
}
# The cross join makes the transaction long enough for a kill to fall between its two statements.
PAYOUT_FILE = """---
call: PayOut[order_id]
params: {order_id: {type: integer}}
risk: medium
requires_approval: true
preconditions:
  - query: SELECT number FROM soak_numbers WHERE number = 0
    message: Payouts are closed.
handler: sql
query:
  - INSERT INTO soak_entries VALUES (:order_id, 'debit')
  - INSERT INTO soak_entries SELECT :order_id, min('credit') FROM soak_numbers a, soak_numbers b
---
Pays out an order.
"""

Result = tuple[str, str, str | None]  # a reply's status, text and reason


class StubModel:
    def complete(self, messages: list[dict[str, str]], **_: object) -> str:
        last_line = messages[-1]["content"].rpartition("\n")[2]
        if match := re.search(r"refunded (\d+)", last_line):
            return f"Thought: Done.\nAnswer: Order {match[1]} is refunded."
        if match := re.search(r"(Refund|PayOut) order (\d+)", last_line):
            return f"Thought: I call it.\nAction: {match[1]}[{match[2]}]"
        return "Thought: Nothing to do.\nAnswer: Hello."


def create_agent(store: SqlStore, url: str, directory: Path) -> Agent:
    (directory / "actions").mkdir()
    (directory / "agent.md").write_text("You give refunds.")
    (directory / "actions" / "pay_out.md").write_text(PAYOUT_FILE)
    (directory / "refunds").touch()
    agent = Agent.load(directory, StubModel(), store, database=url)

    @agent.action(name="Refund", risk="high")
    def refund_order(order_id: str) -> str:
        """Refund an order."""
        time.sleep(0.004)
        with (directory / "refunds").open("a") as file:
            file.write(f"{order_id}\n")
        time.sleep(0.004)
        return f"refunded {order_id}"

    return agent


@contextmanager
def create_payout_tables(url: str) -> Iterator[sa.Engine]:
    metadata = sa.MetaData()
    sa.Table("soak_entries", metadata, sa.Column("order_id", sa.Integer), sa.Column("side", sa.String(10)))
    numbers = sa.Table("soak_numbers", metadata, sa.Column("number", sa.Integer))
    engine = create_database_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        metadata.drop_all(connection)
        metadata.create_all(connection)
        connection.execute(numbers.insert(), [{"number": number} for number in range(500)])
    try:
        yield engine
    finally:
        metadata.drop_all(engine)


@dataclass
class Operation:
    kind: str  # message, confirm, approve, event, start, operator or end
    dialogue_id: str
    order_id: int
    text: str = ""  # of a message, an event or an operator message; or the approval token
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    is_acknowledged: bool = False
    results: set[Result | None] = field(default_factory=set)
    reply_token: str | None = None


def run_operation(dialogue: Dialogue, operation: Operation) -> Reply | None:
    if operation.kind in ("message", "confirm"):
        return dialogue.send(REDELIVERED_TEXT, operation.id)
    if operation.kind == "approve":
        return dialogue.resolve_approval(operation.text, True, "supervisor")
    if operation.kind == "event":
        dialogue.add_event(operation.text, operation.id)
    elif operation.kind == "operator":
        dialogue.add_operator_message(operation.text, operation.id)
    elif operation.kind == "start":
        dialogue.start_handoff()
    else:
        dialogue.end_handoff()
    return None


def summarize_reply(reply: Reply | None) -> Result | None:
    return (reply.status.value, reply.text, reply.reason) if reply else None


class Worker:
    def __init__(self, agent: Agent) -> None:
        self.pipe, child_pipe = multiprocessing.Pipe()
        context = multiprocessing.get_context("fork")
        self.process = context.Process(target=self._serve_operations, args=(agent, child_pipe), daemon=True)
        self.process.start()
        child_pipe.close()
        self.operation: Operation | None = None
        self.start_time = 0.0
        self.kill_time = math.inf

    def _serve_operations(self, agent: Agent, pipe: Connection) -> None:
        self.pipe.close()  # so that this process exits with its parent
        while True:
            operation = pipe.recv()
            try:
                if operation.kind in ("message", "confirm"):
                    text = REDELIVERED_TEXT if operation.is_acknowledged else operation.text
                    agent.dialogue(operation.dialogue_id).receive(text, operation.id)
                    pipe.send("acknowledged")
                reply = run_operation(agent.dialogue(operation.dialogue_id), operation)
                pipe.send((summarize_reply(reply), reply and reply.token))
            except StoreError:
                pipe.send("failed")

    def kill_process(self) -> None:
        self.process.kill()
        self.process.join()
        with suppress(EOFError, ConnectionError):  # an acknowledgement may still be in the pipe
            while self.operation:
                self.operation.is_acknowledged |= self.pipe.recv() == "acknowledged"
        self.pipe.close()


class Platform:
    def __init__(self, agent: Agent, kill_count: int, seed: int, padding: int) -> None:
        self.agent = agent
        self.kill_count = kill_count
        self.random = random.Random(seed)
        self.padding = padding
        self.counts: Counter[str] = Counter()
        self.operations: list[Operation] = []
        self.queue: deque[Operation] = deque()
        self.scripts: dict[str, Iterator[Operation]] = {}  # by dialogue id
        self.durations: dict[str, deque[float]] = defaultdict(lambda: deque([0.05], maxlen=25))  # by kind
        self.last_result_time = time.monotonic()

    def run_workers(self, fault_injector: Iterator[None]) -> None:
        workers = [Worker(self.agent) for _ in range(WORKER_COUNT)]
        try:
            while True:
                is_injecting = next(fault_injector, "finished") is None
                if is_injecting or self.counts["kills"] < self.kill_count:
                    self._start_dialogues()
                elif not self.scripts:
                    return
                if time.monotonic() > self.last_result_time + STALL_TIMEOUT:
                    raise click.ClickException(f"no result for {STALL_TIMEOUT} s: {dict(self.counts)}")
                wait([worker.pipe for worker in workers], 0.002)
                workers = [self._poll_worker(worker) for worker in workers]
        finally:
            for worker in workers:
                worker.kill_process()

    def _start_dialogues(self) -> None:
        while len(self.scripts) < CUSTOMER_COUNT:
            dialogue_id = f"soak-{os.urandom(8).hex()}"
            self.counts["dialogues"] += 1
            self.scripts[dialogue_id] = self._generate_operations(dialogue_id, 100_000 + self.counts["dialogues"])
            self._enqueue_next_operation(dialogue_id)

    def _generate_operations(self, dialogue_id: str, order_id: int) -> Iterator[Operation]:
        request = Operation("message", dialogue_id, order_id, f"PayOut order {order_id}")
        yield request
        yield Operation("event", dialogue_id, order_id, "The parcel is late.")
        yield Operation("message", dialogue_id, order_id, f"Refund order {order_id}{' ' * self.padding}")
        yield Operation("confirm", dialogue_id, order_id, "yes")
        yield Operation("approve", dialogue_id, order_id, request.reply_token or "")
        yield Operation("start", dialogue_id, order_id)
        yield Operation("operator", dialogue_id, order_id, "This is the supervisor.")
        yield Operation("end", dialogue_id, order_id)

    def _enqueue_next_operation(self, dialogue_id: str) -> None:
        operation = next(self.scripts[dialogue_id], None)
        if operation is None:
            del self.scripts[dialogue_id]
            return
        self.operations.append(operation)
        self.queue.append(operation)
        # A late duplicate of `start` would begin a second handoff.
        if operation.kind not in ("start", "end") and self.random.random() < 1 / 3:
            self.queue.append(operation)

    def _poll_worker(self, worker: Worker) -> Worker:
        """Return the worker, or its replacement if it was killed."""
        while worker.operation and worker.pipe.poll():
            self._receive_response(worker, worker.operation)
        operation = worker.operation
        if operation and time.monotonic() > worker.kill_time and self.counts["kills"] < self.kill_count:
            worker.kill_process()
            self.counts["kills"] += 1
            self.counts[f"kills in {operation.kind}"] += 1
            self._redeliver_operation(operation)
            return Worker(self.agent)
        if not operation and self.queue:
            self._deliver_operation(worker, self.queue.popleft())
        return worker

    def _redeliver_operation(self, operation: Operation) -> None:
        if not operation.results:
            self.queue.append(operation)

    def _deliver_operation(self, worker: Worker, operation: Operation) -> None:
        worker.operation = operation
        worker.pipe.send(operation)
        worker.start_time = time.monotonic()
        worker.kill_time = math.inf
        if self.random.random() < KILL_PROBABILITIES.get(operation.kind, DEFAULT_KILL_PROBABILITY):
            delay = self.random.uniform(0, 1.2 * statistics.median(self.durations[operation.kind]))
            worker.kill_time = worker.start_time + delay

    def _receive_response(self, worker: Worker, operation: Operation) -> None:
        response = worker.pipe.recv()
        if response == "acknowledged":
            operation.is_acknowledged = True
            return
        worker.operation = None
        if response == "failed":
            self.counts["store errors"] += 1
            self._redeliver_operation(operation)
            return
        self.last_result_time = time.monotonic()
        self.durations[operation.kind].append(self.last_result_time - worker.start_time)
        is_first_result = not operation.results
        result, operation.reply_token = response
        operation.results.add(result)
        if is_first_result:
            self._enqueue_next_operation(operation.dialogue_id)


def inject_faults(counts: Counter[str], times: int, restart: str | None, fill: Path | None) -> Iterator[None]:
    """The platform's loop advances this generator, so the workers keep running during each fault."""

    def wait_until(timeout: float, error_count: float = math.inf) -> Iterator[None]:
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline and counts["store errors"] < error_count:
            yield

    for _ in range(times):
        yield from wait_until(1 if fill or restart else 0)
        if fill:
            with tempfile.TemporaryFile(dir=fill, buffering=0) as filler_file:
                try:
                    while filler_file.write(bytes(1 << 20)):
                        pass
                except OSError as error:
                    counts["full disks"] += error.errno == errno.ENOSPC
                yield from wait_until(30, counts["store errors"] + 8)
                filler_file.truncate(0)  # workers that were forked in the meantime also have it open
        if restart:
            with subprocess.Popen(restart, shell=True) as process:
                while process.poll() is None:
                    yield
            counts["restarts"] += process.returncode == 0


def find_violations(
    agent: Agent, operation: Operation, executions: Counter[tuple[int, str]], counts: Counter[str]
) -> Iterator[str]:
    """`executions` counts the refunds, debits and credits of each order."""
    dialogue = agent.dialogue(operation.dialogue_id)
    if operation.kind in LOGGED_EVENTS:
        event_type, id_field = LOGGED_EVENTS[operation.kind]
        logged = (event for event in dialogue.events if isinstance(event, event_type))
        if [event.text for event in logged if getattr(event, id_field) == operation.id] != [operation.text]:
            yield "was lost or duplicated"
    if operation.kind == "end" and dialogue.send("Good morning").text != "Hello.":
        yield "left a dialogue that cannot continue"
    if operation.kind not in ("message", "confirm", "approve"):
        return
    reply = run_operation(dialogue, operation)
    if reply is None or operation.results != {summarize_reply(reply)}:
        yield "got different replies"
    elif operation.kind == "message":
        if reply.status != ("confirm" if operation.text.startswith("Refund") else "pending_approval"):
            yield f"got the status {reply.status}"
    else:
        call_count = executions[operation.order_id, "refund" if operation.kind == "confirm" else "debit"]
        outcome = "unknown" if reply.reason == "unknown_outcome" else "".join(step.status for step in reply.steps)
        counts[f"{operation.kind}: {outcome or 'not run'}, ran {call_count}"] += 1
        if call_count not in {"success": (1,), "unknown": (0, 1)}.get(outcome, (0,)):
            yield f"got {reply.text!r}, and its call ran {call_count} times"
        if executions[operation.order_id, "debit"] != executions[operation.order_id, "credit"]:
            yield "left a transaction half applied"


@click.command(help=__doc__)
@click.argument("url")
@click.option("--kills", default=200, show_default=True)
@click.option("--restart", metavar="COMMAND", help="Crashes the database, and returns when it has recovered.")
@click.option("--fill", type=click.Path(exists=True, path_type=Path), help="The database's own small disk, to fill up.")
@click.option("--times", default=3, show_default=True, help="How often to restart or fill.")
@click.option("--seed", default=0, show_default=True)
def main(url: str, kills: int, restart: str | None, fill: Path | None, times: int, seed: int) -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        create_payout_tables(url) as engine,
        closing(SqlStore(url, lease=0.4, patience=1)) as store,
    ):
        agent = create_agent(store, url, Path(directory))
        agent.dialogue().send("PayOut order 1")  # loads the lazy imports before the workers are forked
        store.close()
        platform = Platform(agent, kills, seed, 20_000 if fill else 0)
        platform.run_workers(inject_faults(platform.counts, times, restart, fill))
        with engine.connect() as connection:
            executions = Counter(map(tuple, connection.execute(sa.text("SELECT order_id, side FROM soak_entries"))))
        executions.update((int(order_id), "refund") for order_id in Path(directory, "refunds").read_text().split())
        faults = [
            f"{operation.kind} {operation.id} of {operation.dialogue_id} {violation}"
            for operation in platform.operations
            for violation in find_violations(agent, operation, executions, platform.counts)
        ]
    print(
        json.dumps({**dict(sorted(platform.counts.items())), "operations": len(platform.operations), "faults": faults})
    )
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
