"""Listing, exporting and deleting, from Python and from the command line."""

import json
from datetime import timedelta

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from react_engine import UsageError
from react_engine.cli import main
from react_engine.store import queries, schema

MONTH = timedelta(days=30)


@pytest.fixture
def store(agent, sql):
    for id, user in [("old", 7), ("new", 7), ("other", 8)]:
        agent.dialogue(id, {"user_id": user, "shop": "north"}).send("Hi")
    row = schema.dialogues.c
    sql(schema.dialogues.update().where(row.id == b"old").values(updated=row.updated - 40 * 86400))
    return agent.store


def list_ids(store, **conditions):
    return [summary.id for summary in store.dialogues(**conditions)]


def test_dialogues_are_listed_by_filter(agent, store):
    assert list_ids(store) == ["other", "new", "old"]
    assert list_ids(store, limit=1) == ["other"]
    assert list_ids(store, context={"user_id": "7", "shop": "north"}) == ["new", "old"]
    assert list_ids(store, older_than=MONTH) == ["old"]
    agent.dialogue("waiting").receive("Hi", "m")
    assert list_ids(store, unfinished=True) == ["waiting"]
    assert (len(store.unanswered()), store.unanswered(older_than=MONTH)) == (1, [])


@pytest.mark.parametrize(
    ("conditions", "remaining"),
    [
        ({"id": "new"}, ["other", "old"]),
        ({"context": {"user_id": 7}}, ["other"]),
        ({"older_than": MONTH}, ["other", "new"]),
        ({"context": {"user_id": 8}, "older_than": MONTH}, ["other", "new", "old"]),
    ],
)
def test_dialogues_are_deleted_by_filter(store, conditions, remaining, monkeypatch):
    monkeypatch.setattr(queries, "BATCH_SIZE", 1)
    assert store.delete(**conditions) == 3 - len(remaining)
    assert list_ids(store) == remaining


def test_delete_requires_filter_and_leaves_no_rows(agent, store, sql):
    for conditions in ({}, {"context": {}}, {"older_than": -MONTH}, {"older_than": 30}):
        with pytest.raises(UsageError):
            store.delete(**conditions)
    agent.dialogue("queued").receive("Hi")
    assert store.delete(older_than=timedelta(0)) + store.delete("queued") == 4
    tables = (schema.dialogues, schema.lines, schema.inbox, schema.labels)
    assert [sql(sa.select(table)) for table in tables] == [[]] * 4
    assert agent.dialogue("old", {"user_id": 9}).send("Hi").status == "answer"


def test_deleted_text_is_absent_from_sqlite_files(shop, tmp_path):
    agent = shop.create_worker("sqlite:///gone.db")
    agent.dialogue("d").send("I live in Larkspur Lane")
    agent.store.delete("d")
    assert b"Larkspur" not in b"".join(path.read_bytes() for path in tmp_path.glob("gone.db*"))


def run_command(*arguments, status=0):
    result = CliRunner().invoke(main, ["dialogues", *arguments])
    assert result.exit_code == status, result.output
    return result


def test_command_lists_exports_and_deletes_dialogues(shop, tmp_path):
    agent = shop.create_worker("sqlite:///cli.db")
    (tmp_path / ".env").write_text("REACT_ENGINE_STORE=sqlite:///cli.db\n")
    dialogue = agent.dialogue("d", {"user_id": 7})
    dialogue.send("Refund 1234 \x1b[2J\x9b 谢谢")
    dialogue.send("yes")
    assert json.loads(run_command("list", "--context", "user_id=7").stdout)["id"] == "d"
    exported = run_command("export", "d").stdout
    assert not {"\x1b", "\x9b"} & set(exported)
    assert shop.create_worker("sqlite://").loads(exported).dumps() == dialogue.dumps()
    step = json.loads(run_command("audit", "d").stdout)
    assert (step["action"], step["confirmed_by"], step["caller"]) == ("refund", "message", {"user_id": 7})
    run_command("delete", "d", status=1)  # not confirmed
    assert json.loads(run_command("delete", "--older-than", "90d", "--yes").stdout) == {"deleted": 0}
    assert json.loads(run_command("delete", "d", "--yes").stdout) == {"deleted": 1}
    assert "no dialogue 'd'" in run_command("export", "d", status=2).stderr


def test_mistyped_database_path_is_not_created(tmp_path):
    assert "there is no file" in run_command("list", "--store", "sqlite:///typo.db", status=2).stderr
    assert "REACT_ENGINE_STORE" in run_command("list", status=2).stderr
    assert not (tmp_path / "typo.db").exists()
