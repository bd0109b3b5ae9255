"""`--handlers` runs sql writes on a disposable database, and never on a real one."""

import shutil
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy

from react_engine import Agent, ScriptedModel
from react_engine.replay import Replay
from react_engine.support.database_url import create_database_engine, parse_database_url
from react_engine.support.paths import PROMPTS_DIRECTORY

SCHEMA = (
    "CREATE TABLE seats (id VARCHAR(9), state VARCHAR(9)); INSERT INTO seats VALUES ('A1', 'free'), ('B2', 'free');"
)
RESERVE = """---
call: Reserve[seat]
risk: medium
preconditions:
  - query: SELECT id FROM seats WHERE id = :seat AND state = 'free'
    message: That seat is taken.
handler: sql
query: UPDATE seats SET state = 'taken' WHERE id = :seat AND state = 'free'
---
Reserves a seat.
"""
READ = "---\ncall: Seat[seat]\nhandler: sql\nquery: SELECT state FROM seats WHERE id = :seat\n---\nReads a seat.\n"
TRANSCRIPT = """User: Reserve A1
Action: Reserve[A1]
Observation:
Action: Seat[A1]
Observation: state: taken
Answer: Enjoy the show.
""".replace("Observation:\n", "Observation: [success]\n")
ROWS_ASSERTION = "Expect: rows SELECT id FROM seats WHERE state LIKE 'ta%' => A1\n"


@pytest.fixture
def theatre(shop):
    shop.write_file("agent.md", "---\ndatabase: seats.sql\n---\nYou sell seats.\n")
    shop.write_file("seats.sql", SCHEMA)
    shop.write_file("actions/reserve.md", RESERVE)
    shop.write_file("actions/seat.md", READ)
    for name in "ab":
        shop.write_file(f"dialogues/{name}.md", TRANSCRIPT + ROWS_ASSERTION)
    return shop


def create_database_file(name):
    path = Path(name).absolute()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SCHEMA)
    return path


def test_misspelled_table_in_bundled_write_fails_at_that_step(shop):
    shutil.copytree(PROMPTS_DIRECTORY / "after_sales", "copy")
    assert shop.run_replay("copy", "--handlers").exit_code == 0
    action_file = Path("copy/actions/cancel_order.md")
    action_file.write_text(action_file.read_text("utf-8").replace("UPDATE orders", "UPDATE ordres"), "utf-8")
    difference = shop.get_single_run("copy/dialogues/cancel_confirmed.md", "--handlers")["difference"]
    assert (difference["step"], difference["why"]) == (2, "the result is now fatal_error, in place of success")


def test_each_dialogue_gets_fresh_copy_and_agent_database_is_unchanged(theatre):
    agent = Agent.load(theatre.path, ScriptedModel([]))
    assert [(run.status, run.notes) for (run,) in Replay(agent=agent, handlers=True)] == [("same", [])] * 2
    with agent.spec.actions["Seat"].handler.database.connect() as connection:
        assert connection.exec_driver_sql("SELECT DISTINCT state FROM seats").all() == [("free",)]


def test_concurrent_live_runs_get_separate_copies(theatre):
    class Model:
        def complete(self, messages, **options):
            last_text = messages[-1]["content"]
            if "state: taken" in last_text:
                return "Answer: Enjoy the show."
            return "Action: Seat[A1]" if "Observation" in last_text else "Action: Reserve[A1]"

    replay = Replay([theatre.path], models=[Model()], handlers=True, repeat=3)
    assert [run.status for runs in replay for run in runs] == ["same"] * 6


@pytest.mark.parametrize("risk", ["medium", "low"])
def test_database_url_of_agent_is_never_written(theatre, risk):
    path = create_database_file("production.db")
    original_bytes = path.read_bytes()
    theatre.edit_file("agent.md", "seats.sql", f"sqlite:///{path}")
    theatre.edit_file("actions/reserve.md", "medium", risk)
    run = theatre.get_single_run("shop/dialogues/a.md", "--handlers")
    assert "Reserve writes to a real database" in run["failed_assertions"][0]["actual"]
    assert theatre.run_replay(theatre.path, "--handlers", "--database", f"sqlite:///{path}").exit_code == 0
    assert path.read_bytes() == original_bytes


@pytest.mark.parametrize("variable", ["TEST_POSTGRES_URL", "TEST_MYSQL_URL"])
def test_server_database_is_rolled_back_after_each_dialogue(theatre, service, variable):
    url = service(variable)
    table = f"seats_{uuid.uuid4().hex}"
    for name in ("actions/reserve.md", "actions/seat.md", "dialogues/a.md", "dialogues/b.md"):
        theatre.edit_file(name, "seats ", f"{table} ")
    parsed_url = parse_database_url(url)
    production_url = parsed_url.set(database="production").render_as_string(hide_password=False)
    engine = create_database_engine(parsed_url)
    with engine.begin() as connection:
        for statement in SCHEMA.replace("seats", table).split(";")[:-1]:
            connection.execute(sqlalchemy.text(statement))
    try:
        options = ["--handlers", "--database", url]
        assert theatre.run_replay(theatre.path, *options, "--set", f"database={production_url}").exit_code == 0
        with engine.connect() as connection:
            assert connection.exec_driver_sql(f"SELECT DISTINCT state FROM {table}").all() == [("free",)]
        assert "agent's own database" in theatre.run_replay(theatre.path, *options, "--set", f"database={url}").stderr
    finally:
        with engine.begin() as connection:
            connection.exec_driver_sql(f"DROP TABLE {table}")
        engine.dispose()


@pytest.mark.parametrize(
    ("assertion", "actual"),
    [
        ("SELECT * FROM seats ORDER BY id => id: A1; state: taken | B2; free", None),
        ("SELECT id FROM seats WHERE id = 'C3' => no rows", None),
        ("SELECT 12.5 => 12.50", None),
        ("SELECT state FROM seats WHERE id = 'A1' => free", "state: taken"),
        ("SELECT id FROM seats ORDER BY id => A1", "id: A1 | id: B2"),
        ("SELECT id FROM seets => no rows", "the query failed: no such table: seets"),
        ("DELETE FROM seats => no rows", "not checked: the query must be read-only"),
    ],
)
def test_rows_assertion_reports_actual_rows(theatre, assertion, actual):
    run = theatre.get_single_run(theatre.write_file("c.md", f"{TRANSCRIPT}Expect: rows {assertion}\n"), "--handlers")
    assert [failure["actual"] for failure in run["failed_assertions"]] == ([actual] if actual else [])


def test_rows_assertion_is_checked_at_end_of_its_turn(theatre):
    greeting = "User: Hi\nAnswer: Hello.\nExpect: rows SELECT DISTINCT state FROM seats => free\n"
    path = theatre.write_file("c.md", greeting + TRANSCRIPT + ROWS_ASSERTION)
    assert theatre.run_replay(path, "--handlers").exit_code == 0


def test_rows_assertion_is_checked_without_handlers_option(theatre):
    assert theatre.run_replay(theatre.path).exit_code == 0
    theatre.edit_file("actions/reserve.md", "SET state = 'taken'", "SET state = 'held'")
    assert theatre.get_single_run("shop/dialogues/a.md")["failed_assertions"][0]["actual"] == "no rows"


def test_rows_assertion_without_handlers_option_runs_no_python_handler(theatre):
    Path("status").write_text("changed")
    status_turn = "User: Is 1234 paid?\nAction: Status[1234]\nObservation: paid\nAnswer: Yes.\n"
    path = theatre.write_file("c.md", status_turn + TRANSCRIPT + ROWS_ASSERTION)
    assert theatre.run_replay(path, "--context", "user_id=u1").exit_code == 0
    assert theatre.run_replay(path, "--handlers", "--context", "user_id=u1").exit_code == 1


@pytest.mark.parametrize(("assertion", "options"), [(ROWS_ASSERTION, []), ("", ["--handlers"])])
def test_unchecked_write_or_rows_assertion_fails(theatre, assertion, options):
    theatre.edit_file("agent.md", "seats.sql", f"sqlite:///{create_database_file('production.db')}")
    run = theatre.get_single_run(theatre.write_file("c.md", TRANSCRIPT + assertion), *options)
    assert run["status"] == "different"
    assert "--database" in run["failed_assertions"][0]["actual"]


def test_junit_report_includes_cause_of_sql_error(theatre):
    theatre.edit_file("actions/reserve.md", "UPDATE seats", "UPDATE seets")
    theatre.run_replay(theatre.path, "--handlers", "--junit", "report.xml")
    assert Path("report.xml").read_text().count("no such table: seets") == 2


@pytest.mark.parametrize("options", [["--database", "shop/seats.sql"], ["--handlers", "--database", "sqlite:///no.db"]])
def test_invalid_database_option_exits_2(theatre, options):
    assert theatre.run_replay(theatre.path, *options).exit_code == 2


def test_precondition_of_python_action_reads_test_database(theatre):
    for name in ("reserve", "seat"):
        (theatre.path / "actions" / f"{name}.md").unlink()
    precondition = "preconditions: [{query: SELECT id FROM seats, message: There are no seats.}]"
    theatre.edit_file("actions/status.md", "risk: low", f"risk: low\n{precondition}")
    theatre.write_file("seats.sql", "CREATE TABLE seats (id TEXT);")
    Path("test.sql").write_text(SCHEMA)
    options = [theatre.write_file("c.md", theatre.transcript), "--handlers", "--context", "user_id=u1"]
    assert theatre.run_replay(*options).exit_code == 1
    assert theatre.run_replay(*options, "--database", "test.sql").exit_code == 0
