"""`react-engine dialogues list`, `show` and `transcript`."""

import json
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest
from click.testing import CliRunner

from react_engine import Agent, ScriptedModel
from react_engine.cli import main
from react_engine.store import SqlStore

STORE_URL = "sqlite:///store.db"
TODAY = datetime.now(timezone.utc).date()


def run_dialogues(*arguments):
    return CliRunner().invoke(main, ["dialogues", *map(str, arguments), "--store", STORE_URL], catch_exceptions=False)


@pytest.fixture
def create_dialogue(shop):
    with closing(SqlStore(STORE_URL)) as store:

        def create_dialogue(dialogue_id, *outputs, history=(), **settings):
            agent = Agent.load(shop.path, ScriptedModel(outputs), store=store, **settings)
            return agent.dialogue(dialogue_id, {"user_id": "u1"}, history=history)

        yield create_dialogue


@pytest.fixture
def stored_dialogues(create_dialogue):
    confirmed = create_dialogue("confirmed", "Action: Cancel[1234]", "Answer: It is cancelled.")
    confirmed.confirm(confirmed.send("Cancel 1234 \x1b[2J\nExpect: handoff 谢谢").token)
    refused = create_dialogue("refused", "Action: Cancel[1234]")
    refused.send("Cancel 1234")
    refused.send("no")
    create_dialogue("broken", *["Hm."] * 9).send("Hello")
    call = json.dumps({"action_name": "Status", "parameters": {"order_id": "1234"}})
    answer = json.dumps({"action_name": "finish", "parameters": {"answer": "It is $45.50."}})
    history = [{"role": "user", "content": "My order is 1234"}]
    create_dialogue("intent", call, answer, history=history, protocol="intent").send("The total?")


@pytest.mark.parametrize(
    ("options", "expected_ids"),
    [
        (["--status", "gave_up"], {"broken"}),
        (["--status", "confirm"], {"confirmed", "refused"}),
        (["--breaker", "any"], {"broken"}),
        (["--breaker", "repeat"], set()),
        (["--action", "cancel"], {"confirmed"}),
        (["--action", "Cancel", "--status", "gave_up"], set()),
        (["--action", "Cancel", "--limit", "1", "--since", TODAY, "--until", TODAY + timedelta(1)], {"confirmed"}),
        (["--since", TODAY + timedelta(2)], set()),
        (["--until", TODAY - timedelta(1)], set()),
    ],
)
def test_list_filters_dialogues(stored_dialogues, options, expected_ids):
    assert {json.loads(line)["id"] for line in run_dialogues("list", *options).stdout.splitlines()} == expected_ids


def test_list_reports_that_no_dialogue_matches(stored_dialogues):
    result = run_dialogues("list", "--action", "Typo")
    assert (result.stdout, result.stderr) == ("", "No dialogue matches the filters.\n")


@pytest.mark.parametrize("options", [["--status", "gaveup"], ["--breaker", "loop"], ["--since", "1/2/2027"]])
def test_invalid_filter_exits_2(stored_dialogues, options):
    assert run_dialogues("list", *options).exit_code == 2


def test_show_prints_numbered_steps_without_control_characters(stored_dialogues):
    output = run_dialogues("show", "confirmed").stdout
    assert "  1  Action: Cancel[1234]\n     Reply (confirm): " in output
    assert "Observation: cancelled" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("dialogue_id", "assertion"),
    [
        ("confirmed", "calls Cancel[1234]"),
        ("refused", "never calls Cancel"),
        ("broken", "breaker format_errors"),
        ("intent", 'calls Status[order_id="1234"]'),
    ],
)
def test_transcript_replays_without_difference(shop, stored_dialogues, dialogue_id, assertion):
    transcript = run_dialogues("transcript", dialogue_id).stdout
    assert f"\nExpect: {assertion}\n" in transcript
    shop.write_file("dialogues/a.md", transcript)
    assert shop.get_single_run()["difference"] is None


def test_secret_argument_is_masked(shop, create_dialogue):
    shop.write_file(
        "actions/login.md", "---\ncall: Login[pin]\nparams: {pin: {secret: true}}\nhandler: host\n---\nSigns in."
    )
    create_dialogue("login", "Action: Login[hunter22]").send("It is hunter22")
    for command in ("show", "transcript"):
        output = run_dialogues(command, "login").stdout
        assert "Login" in output
        assert "hunter22" not in output
