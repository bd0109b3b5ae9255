import os
import stat
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from react_engine import Agent, ScriptedModel
from react_engine.cli.dialogues import dialogues_group
from react_engine.errors import StoreError
from react_engine.store import SqlStore, schema
from react_engine.support.database_url import create_database_engine


def record_dialogues(url, directory, *ids):
    with closing(SqlStore(url)) as store:
        agent = Agent("You help.", model=ScriptedModel(["Answer: Hello."] * len(ids)), store=store, record=directory)
        for id in ids:
            agent.dialogue(id, context={"user_id": id}).send("Hi")


def list_recorded_ids(directory):
    return sorted(path.name.rpartition("-")[0] for path in directory.iterdir())


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")
@pytest.mark.parametrize("store_url", ["sqlite:///my store.db", "sqlite:///file:my store.db?uri=true"])
def test_new_store_and_recordings_are_readable_by_the_owner_only(tmp_path, store_url):
    agent = Agent("You help.", model=ScriptedModel(["Answer: Hello."] * 2), store=store_url, record="logs")
    dialogue = agent.dialogue("a")
    dialogue.send("Hi")
    dialogue.send("Hi again")
    paths = [*tmp_path.glob("my store.db*"), *tmp_path.glob("logs/*")]
    assert [get_mode(path) for path in paths] == [0o600] * 4
    assert get_mode(tmp_path / "logs") == 0o700


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")
def test_existing_store_keeps_its_mode(tmp_path):
    path = tmp_path / "store.db"
    path.touch()
    path.chmod(0o660)
    record_dialogues("sqlite:///store.db", "logs", "a")
    assert get_mode(path) == 0o660


def test_another_process_deletes_the_recordings(url, tmp_path):
    directory = tmp_path / "记录"
    record_dialogues(url, directory, "a", "b", "c", "d")
    assert CliRunner().invoke(dialogues_group, ["delete", "a", "--store", url, "--yes"]).exit_code == 0
    assert list_recorded_ids(directory) == ["b", "c", "d"]
    with closing(SqlStore(url)) as store:
        store.delete(context={"user_id": "c"})
        assert list_recorded_ids(directory) == ["b", "d"]
        next(directory.iterdir()).unlink()
        assert store.delete(older_than=timedelta(0)) == 2
    assert list_recorded_ids(directory) == []


def test_recordings_of_a_database_without_the_directory_table_are_deleted(url, sql, tmp_path):
    record_dialogues(url, "logs", "a", "b")
    sql(sa.schema.DropTable(schema.recording_directories))
    with closing(SqlStore(url)) as store:
        Agent("You help.", model=ScriptedModel([]), store=store, record="logs")
        store.delete("a")
    record_dialogues(url, "logs", "c")
    with closing(SqlStore(url)) as store:
        store.delete("b")
    assert list_recorded_ids(tmp_path / "logs") == ["c"]


def test_dialogue_remains_if_its_recording_cannot_be_deleted(url, tmp_path):
    record_dialogues(url, "logs", "a")
    (path,) = (tmp_path / "logs").iterdir()
    path.unlink()
    path.mkdir()
    with closing(SqlStore(url)) as store:
        with pytest.raises(StoreError, match="cannot delete the recording"):
            store.delete("a")
        assert [summary.id for summary in store.dialogues()] == ["a"]


def test_no_session_state_reaches_other_pgbouncer_clients(service):
    url = service("TEST_PGBOUNCER_URL")
    record_dialogues(url, "logs", *(os.urandom(8).hex() for _ in range(10)))
    query = "SELECT current_setting('lock_timeout'), (SELECT count(*) FROM pg_prepared_statements)"
    engine = create_database_engine(url, poolclass=sa.NullPool)
    with engine.connect() as first, engine.connect() as second, engine.connect() as third:
        assert [tuple(each.exec_driver_sql(query).one()) for each in (first, second, third)] == [("0", 0)] * 3
