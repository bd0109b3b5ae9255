"""Preconditions and statement lists on SQLite and on each real server."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from react_engine.cli import main
from react_engine.handlers.sql import handler

WORKER_COUNT = 4


def run_before_transaction(monkeypatch, callback):
    """Call `callback` after the check that follows the yes, and before the write's own transaction."""
    run_handler = handler.SqlHandler.__call__

    def run_after_callback(self, call):
        callback()
        return run_handler(self, call)

    monkeypatch.setattr(handler.SqlHandler, "__call__", run_after_callback)


def assert_replay_is_identical(clinic, dialogue, tmp_path):
    (tmp_path / "log.jsonl").write_text(dialogue.dumps(), encoding="utf-8")
    result = CliRunner().invoke(main, ["replay", "log.jsonl", "--agent", str(clinic.directory)])
    assert result.exit_code == 0, result.output
    assert "1 same" in result.output


def confirm_concurrently(monkeypatch, dialogues):
    """Every worker passes both early checks, and has read the rows in its transaction, before any of them writes."""
    start_barrier = threading.Barrier(len(dialogues))
    read_barrier = threading.Barrier(len(dialogues))
    evaluate = handler.evaluate_in_transaction

    def evaluate_then_wait(*arguments):
        result = evaluate(*arguments)
        try:
            read_barrier.wait(0.3)
            read_barrier.abort()  # a retry does not wait
        except threading.BrokenBarrierError:  # the database makes the other workers wait
            pass
        return result

    run_before_transaction(monkeypatch, lambda: start_barrier.wait(30))
    monkeypatch.setattr(handler, "evaluate_in_transaction", evaluate_then_wait)
    with ThreadPoolExecutor(len(dialogues)) as pool:
        return list(pool.map(lambda dialogue: dialogue.send("yes").text, dialogues))


def test_confirmed_call_runs_every_statement(clinic, tmp_path):
    dialogue, reply = clinic.request_move()
    assert (
        reply.text
        == "Move your visit with Dr Lee to Friday, March 14, 2031? (appointment id: A-1042) Please reply yes or no."
    )
    assert dialogue.send("yes").text.startswith("You now see Dr Lee on Friday, March 14, 2031.")
    assert clinic.execute_sql("SELECT moves FROM appointments WHERE id = 'A-1042'") == [(1,)]
    assert clinic.count_changes() == 1
    assert_replay_is_identical(clinic, dialogue, tmp_path)


@pytest.mark.parametrize("statement", ["INSERT INTO no_such_table VALUES (1)", "DELETE FROM changes WHERE id = 'none'"])
def test_failed_or_unmatched_statement_rolls_back_the_list(clinic, statement):
    clinic.edit_action("(:appointment_id, :day)\n", f"(:appointment_id, :day)\n  - {statement}\n")
    dialogue, _ = clinic.request_move()
    assert "did not go through" in dialogue.send("yes").text
    assert clinic.execute_sql("SELECT SUM(moves) FROM appointments") == [(0,)]
    assert clinic.count_changes() == 0


def test_optional_statement_may_match_no_row_and_variables_are_bound(clinic):
    clinic.edit_action("query:\n", "query:\n  - {query: 'DELETE FROM changes WHERE id = :doctor', optional: true}\n")
    clinic.edit_action("(:appointment_id, :day)", "(:doctor, :day)")
    clinic.request_move()[0].send("yes")
    assert clinic.execute_sql("SELECT id FROM changes") == [("Dr Lee",)]


def test_transaction_refuses_call_if_rule_fails_there(clinic, monkeypatch, tmp_path):
    dialogue, _ = clinic.request_move()
    run_before_transaction(monkeypatch, lambda: clinic.execute_sql("UPDATE appointments SET moves = 2"))
    assert dialogue.send("yes").text == "A booking can be moved only twice."
    assert clinic.count_changes() == 0
    assert_replay_is_identical(clinic, dialogue, tmp_path)


def test_transaction_asks_again_if_confirmed_value_changed_there(clinic, monkeypatch, tmp_path):
    dialogue, _ = clinic.request_move()
    run_before_transaction(monkeypatch, lambda: clinic.execute_sql("UPDATE appointments SET doctor = 'Dr Wu'"))
    reply = dialogue.send("yes")
    assert reply.status == "confirm"
    assert "Dr Wu" in reply.text
    assert clinic.count_changes() == 0
    assert dialogue.send("yes").text.startswith("You now see Dr Wu")
    assert clinic.count_changes() == 1
    assert_replay_is_identical(clinic, dialogue, tmp_path)


def test_only_one_racing_worker_passes_a_rule_on_a_row(clinic, monkeypatch):
    clinic.execute_sql("UPDATE appointments SET moves = 1")
    texts = confirm_concurrently(monkeypatch, [clinic.request_move()[0] for _ in range(WORKER_COUNT)])
    assert texts.count("A booking can be moved only twice.") == WORKER_COUNT - 1
    assert clinic.count_changes() == 1


def test_only_one_racing_worker_passes_a_rule_on_an_aggregate(clinic, monkeypatch):
    rule = (
        "  - query: SELECT COUNT(*) AS taken FROM changes WHERE day = :day\n    check: taken < 1\n    message: Full.\n"
    )
    clinic.edit_action("confirm:", f"{rule}confirm:")
    texts = confirm_concurrently(monkeypatch, [clinic.request_move()[0], clinic.request_move("A-2077", "u2")[0]])
    assert texts.count("Full.") == 1
    assert clinic.count_changes() == 1


KILLED_WORKER = """
import os, signal, sys
from react_engine import Agent, ScriptedModel
from react_engine.handlers.sql import handler

execute_statement = handler.execute_statement

def execute_then_die(*arguments):
    assert execute_statement(*arguments).affected_row_count == 1
    os.kill(os.getpid(), signal.SIGKILL)

handler.execute_statement = execute_then_die
Agent.load(sys.argv[1], ScriptedModel([])).loads(sys.stdin.read()).send("yes")
"""


@pytest.mark.skipif(os.name != "posix", reason="it needs SIGKILL")
def test_worker_killed_between_statements_applies_nothing(clinic):
    dialogue, _ = clinic.request_move()
    command = [sys.executable, "-c", KILLED_WORKER, str(clinic.directory)]
    assert subprocess.run(command, input=dialogue.dumps(), text=True, check=False).returncode == -signal.SIGKILL
    assert clinic.execute_sql("SELECT SUM(moves) FROM appointments") == [(0,)]
    assert clinic.count_changes() == 0
