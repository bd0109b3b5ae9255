"""Logs (format 1) and a database (schema 1) that release 0.1.0 wrote with a scripted model. Never regenerate them."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from react_engine import Agent, ScriptedModel
from react_engine.core import event_codec
from react_engine.store import SqlStore

FIXTURES = Path(__file__).parent / "fixtures"
FINISHED = {
    "answered": "answer",
    "compacted": "answer",
    "confirmed": "answer",
    "deferred": "answer",
    "gave_up": "gave_up",
}
PAUSED = {"paused_on_question": "question", "paused_on_confirmation": "confirm", "paused_on_host_action": "action"}
STATUSES = FINISHED | PAUSED


def read_log(name):
    return (FIXTURES / f"{name}.jsonl").read_text("utf-8")


@pytest.fixture
def store():
    shutil.copy(FIXTURES / "dialogues.db", "dialogues.db")
    with closing(SqlStore("sqlite:///dialogues.db")) as store:
        yield store


@pytest.fixture
def renewed_loans():
    return []


@pytest.fixture(params=["loads", "store"])
def open_dialogue(request, store, renewed_loans):
    uses_store = request.param == "store"

    def renew_loan(loan_id: str):
        renewed_loans.append(loan_id)
        return "renewed"

    def open_dialogue(name, *replies):
        model = ScriptedModel(replies)
        agent = Agent.load(FIXTURES / "library", model, store if uses_store else None, confirm_within=float("inf"))
        agent.action(renew_loan)
        return agent.dialogue(name, {"member_id": "m1"}) if uses_store else agent.loads(read_log(name))

    return open_dialogue


def test_fixtures_cover_every_released_event_type():
    rows = [json.loads(line) for name in [*STATUSES, "extraction"] for line in read_log(name).splitlines()[1:]]
    assert len({row["type"] for row in rows}) == 21


@pytest.mark.parametrize("name", [*STATUSES, "extraction"])
def test_log_round_trips_unchanged(name):
    assert event_codec.encode_log(*event_codec.decode_log(read_log(name))) == read_log(name)


@pytest.mark.parametrize("name", STATUSES)
def test_dialogue_opens_with_all_events(open_dialogue, name):
    dialogue = open_dialogue(name)
    assert dialogue.dumps() == read_log(name)
    assert dialogue.reply.status == STATUSES[name]


def test_store_lists_dialogues_by_context(store):
    assert {summary.id for summary in store.dialogues(context={"member_id": "m1"})} == STATUSES.keys()


@pytest.mark.parametrize("name", FINISHED)
def test_finished_dialogue_accepts_new_message(open_dialogue, renewed_loans, name):
    reply = open_dialogue(name, "Answer: You are welcome.").send("Thanks.")
    assert (reply.status, reply.text) == ("answer", "You are welcome.")
    assert renewed_loans == []


def test_redelivered_message_gets_recorded_reply(open_dialogue):
    assert open_dialogue("answered").send("Is loan L17 open?", "m1").text == "Loan L17 is open."


def test_audit_trail_is_preserved(open_dialogue):
    steps = [(step.args["loan_id"], step.status, step.confirmed_by) for step in open_dialogue("confirmed").audit()]
    assert steps == [("L17", "refused", None), ("L18", "success", "token")]


def test_pending_question_accepts_answer(open_dialogue):
    reply = open_dialogue("paused_on_question", "Action: FindLoan[L17]", "Answer: It is open.").send("L17")
    assert reply.status == "answer"
    assert [(step.action, step.status) for step in reply.steps] == [("FindLoan", "success")]


def test_pending_confirmation_runs_once_with_recorded_token(open_dialogue, renewed_loans):
    rows = map(json.loads, read_log("paused_on_confirmation").splitlines())
    (token,) = (row["token"] for row in rows if row.get("type") == "held")
    dialogue = open_dialogue("paused_on_confirmation", "Answer: Loan L17 is renewed.")
    assert dialogue.confirm(token).status == "answer"
    assert dialogue.confirm(token).status == "answer"
    assert renewed_loans == ["L17"]


@pytest.mark.parametrize(("message", "expected_loans"), [("yes", ["L17"]), ("no", [])])
def test_pending_confirmation_is_resolved_by_message(open_dialogue, renewed_loans, message, expected_loans):
    dialogue = open_dialogue("paused_on_confirmation", "Answer: Loan L17 is renewed.")
    assert dialogue.send(message).status == "answer"
    assert renewed_loans == expected_loans


def test_pending_host_action_accepts_result(open_dialogue):
    dialogue = open_dialogue("paused_on_host_action", "Answer: Here are your loans.")
    assert dialogue.reply.args == {"page": "loans", "tab": "overview"}
    reply = dialogue.observe("opened")
    assert reply.status == "answer"
    assert [(step.action, step.status) for step in reply.steps] == [("OpenPage", "success")]


@pytest.mark.parametrize("name", STATUSES)
def test_dialogue_accepts_host_operations(open_dialogue, renewed_loans, name):
    dialogue = open_dialogue(name, "Answer: Your 2 books have arrived.")
    dialogue.add_event("2 reserved books have arrived.")
    dialogue.update_context({"branch": "north"})
    dialogue.start_handoff()
    assert dialogue.send("yes").status == "handoff"
    dialogue.add_operator_message("Let me check.")
    dialogue.end_handoff()
    assert dialogue.send("Any news?").text == "Your 2 books have arrived."
    assert dialogue.dumps().startswith(read_log(name))
    assert renewed_loans == []
