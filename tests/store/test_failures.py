"""Killed workers, lost connections, restarts, a full disk and corrupt data."""

import json
import os
import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa

from react_engine import StoreError, UsageError
from react_engine.store import SqlStore, schema

SOAK = Path(__file__).parents[2] / "scripts" / "benchmarks" / "soak_store.py"


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_short_soak_run_succeeds(url):
    run = subprocess.run([sys.executable, SOAK, url, "--kills", "6"], capture_output=True, text=True, timeout=120)
    assert run.stdout, run.stderr
    report = json.loads(run.stdout)
    assert (report["kills"], report["faults"]) == (6, [])


@pytest.mark.parametrize("server", ["POSTGRES", "MYSQL"])
def test_database_crash_during_handler_runs_call_once(shop, service, server):
    agent = shop.create_worker(service(f"TEST_{server}_URL"), lease=60)
    id = os.urandom(8).hex()
    shop.on_refund = lambda: subprocess.run(restart, shell=True, check=True)
    restart = service(f"TEST_{server}_RESTART")
    agent.dialogue(id).send("Refund 1234")
    assert agent.dialogue(id).send("yes", "m").text == agent.dialogue(id).send("yes", "m").text == "It is refunded."
    assert len(shop.refunds) == 1


def test_commits_whose_acknowledgement_is_lost_take_effect_once(shop, agent, monkeypatch):
    database = agent.store._database
    write = database.run_write
    monkeypatch.setattr(database, "run_write", lambda operation: (write(operation), write(operation))[1])
    for text in ("Refund 1234", "yes"):
        agent.dialogue("d").receive(text)
        reply = agent.dialogue("d").resume()
    assert (reply.text, len(shop.refunds)) == ("It is refunded.", 1)
    assert agent.store.export("d").count('"received"') == 2


@pytest.fixture
def disk():
    """Return a function that blocks or unblocks all file writes of this process."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)

    def set_full(is_full):
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]) if is_full else before)

    yield set_full
    set_full(False)


@pytest.mark.parametrize("when", ["before", "inside"])
def test_full_disk_before_or_during_handler_runs_call_once(shop, disk, when):
    dialogue = shop.create_worker("sqlite:///full.db", lease=0.2).dialogue("d")
    dialogue.send("Refund 1234")
    dialogue.receive("yes", "m")
    shop.on_refund = lambda: disk(when == "inside")
    disk(when == "before")
    try:
        with pytest.raises(StoreError, match=r"full\.db"):
            dialogue.send("yes", "m")
    finally:
        disk(False)
    assert len(shop.refunds) == (when == "inside")
    assert dialogue.resume().reason == ("unknown_outcome" if when == "inside" else None)
    assert len(shop.refunds) == 1
    assert dialogue.send("Hi").status == "answer"


def test_log_truncated_in_last_line_keeps_earlier_events(shop):
    agent = shop.create_worker("sqlite://")
    agent.store = None
    dialogue = agent.dialogue()
    token = dialogue.send("Refund 1234").token
    acknowledged = dialogue.dumps()
    dialogue.receive("好的")
    truncated = dialogue.dumps()
    for end in range(len(acknowledged), len(truncated) - 1):
        assert agent.loads(truncated[:end]).dumps() == acknowledged
    assert agent.loads(truncated[:-5]).confirm(token).text == "It is refunded."


@pytest.mark.parametrize("corruption", [schema.lines.delete(), schema.lines.update().values(text=b"private words\n")])
def test_corrupt_dialogue_is_reported_and_does_not_block_others(agent, sql, corruption, caplog):
    agent.dialogue("bad").send("Hi")
    sql(corruption.where(schema.lines.c.line == 1))
    for id in ("bad", "good"):
        agent.dialogue(id).receive("Hello", "m")
    with pytest.raises(StoreError, match="'bad' is damaged"):
        agent.dialogue("bad").send("Hi")
    assert [unanswered.dialogue for unanswered in agent.store.unanswered()] == ["good"]
    assert "'bad' is damaged" in caplog.text and "private" not in caplog.text


def test_newer_schema_version_is_rejected(shop, url, agent, sql):
    agent.dialogue("d").send("Hi")
    sql(schema.versions.insert().values(version=99))
    try:
        with pytest.raises(StoreError, match="schema version 99"):
            shop.create_worker(url).dialogue("d").send("Hi")
    finally:
        sql(schema.versions.delete().where(schema.versions.c.version == 99))


def test_concurrent_workers_create_tables_once(shop, url, sql):
    for table in schema.metadata.sorted_tables:
        sql(sa.schema.DropTable(table, if_exists=True))
    workers = [shop.create_worker(url) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda agent: agent.dialogue().send("Hi").status, workers)) == ["answer"] * 4
    assert sql(schema.versions.select()) == [(1,)]


@pytest.mark.parametrize(("scheme", "driver"), [("postgresql", "psycopg"), ("mysql", "pymysql")])
def test_an_unreachable_server_is_reported_without_the_password(scheme, driver):
    pytest.importorskip(driver)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"{scheme}://me:{'hunter' + '2'}@127.0.0.1:{unused.getsockname()[1]}/db"
        with pytest.raises(StoreError, match="refused") as failure:
            SqlStore(address).dialogues()
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize("address", ["dialogues.db", "redis://localhost", "postgresql://me:a@b@localhost/db"])
def test_invalid_url_error_describes_expected_format(address):
    with pytest.raises(UsageError, match="postgresql://"):
        SqlStore(address)


def test_non_database_file_is_not_modified(tmp_path):
    (tmp_path / "notes.txt").write_text("My notes. " * 100)
    with pytest.raises(StoreError, match=r"notes\.txt: file is not a database"):
        SqlStore("sqlite:///notes.txt").dialogues()
    assert (tmp_path / "notes.txt").read_text() == "My notes. " * 100


def test_connection_in_use_during_close_returns_to_the_pool(agent):
    database = agent.store._database
    database.run_read(lambda _: database.close())
    assert database.engine.pool.checkedin() == 1
