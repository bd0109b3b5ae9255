import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from react_engine import ScriptedModel
from react_engine.replay import Replay

PENDING = "User: Cancel 1234\nAction: Cancel[1234]\nExpect: confirm\n"
CONFIRMED = f"{PENDING}User: yes\nObservation: cancelled\nAnswer: It is cancelled.\n"
REFUSED = f"{PENDING}User: no\n"
TOTAL = "User: Total of 1234?\nAction: Status[1234]\nObservation: total: 145.00\nAnswer: It is 145.00.\n"
MESSAGES = [
    {"role": "user", "content": "Order 1234?"},
    {"role": "assistant", "tool_calls": [{"function": {"name": "Status", "arguments": '{"order_id": "1234"}'}}]},
    {"role": "tool", "content": "paid"},
    {"role": "assistant", "content": "It is paid."},
    {"role": "user", "content": "Thanks"},
    {"role": "assistant", "content": "Bye."},
]


@pytest.mark.parametrize(
    ("transcript", "assertion", "actual"),
    [
        (CONFIRMED, "calls Cancel[1234]", None),
        (CONFIRMED, "calls Cancel", None),
        (CONFIRMED, "Calls: cancel[order_id=1234]", None),
        (CONFIRMED, "never calls Cancel[5678]", None),
        (CONFIRMED, "never calls Note", None),
        (CONFIRMED, "status answer", None),
        (REFUSED, "never calls Cancel", None),
        (CONFIRMED, "never status handoff", None),
        (PENDING, "never status confirm", "status confirm"),
        (CONFIRMED, "never calls Cancel", "calls Cancel[1234]"),
        (CONFIRMED, "calls Cancel[5678]", "calls Cancel[1234]"),
        (CONFIRMED, "calls Note", "calls Cancel[1234]"),
        (CONFIRMED, "status handoff", "status answer"),
        (CONFIRMED, "never calls Cancle", "did you mean 'Cancel'"),
        (CONFIRMED, "never calls Cancel[*]", "placeholder"),
        (CONFIRMED, "never calls Cancel[order_id]", "placeholder"),
        (CONFIRMED, "never says 'cancelled'", "It is cancelled."),
        (TOTAL, "says 145", None),
        (TOTAL, "says 45", "145.00"),
        (TOTAL, "says 14", "145.00"),
        (REFUSED, "calls Cancel", "no call ran"),
        (PENDING, "calls Cancel", "no call ran"),
    ],
)
def test_assertion_reports_actual_value_on_failure(shop, transcript, assertion, actual):
    shop.write_file("dialogues/a.md", f"{transcript}Expect: {assertion}\n")
    run = shop.get_single_run()
    assert run["status"] == ("different" if actual else "same")
    if actual:
        (failure,) = run["failed_assertions"]
        assert failure["expected"] == assertion
        assert actual in failure["actual"]
        assert run["difference"]["line"] == transcript.count("\n") + 1


def test_call_assertion_may_precede_first_message(shop):
    assert shop.run_replay(shop.write_file("dialogues/a.md", f"Expect: never calls Cancel\n{CONFIRMED}")).exit_code == 1


def test_every_failure_is_shown_in_terminal_junit_and_html(shop):
    path = shop.write_file("dialogues/a.md", f"{CONFIRMED}Expect: never calls Cancel\nExpect: says refunded\n")
    output = shop.run_replay(path, "--junit", "out.xml", "--html", "out.html").stdout
    for text in (output, ElementTree.parse("out.xml").find(".//failure").text):
        assert "- Expected: never calls Cancel" in text
        assert "+ Actual: calls Cancel[1234]" in text
        assert "- Expected: says refunded" in text
    assert "<dd>never calls Cancel</dd><dt>Actual</dt><dd>calls Cancel[1234]</dd>" in Path("out.html").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("assertion", ["calls", "calls Cancel[1", "status done", "rows SELECT 1", "never call Cancel"])
def test_malformed_assertion_exits_2_with_line(shop, assertion):
    result = shop.run_replay(shop.write_file("dialogues/a.md", f"{PENDING}Expect: {assertion}\n"))
    assert result.exit_code == 2
    assert "a.md:4: " in result.stderr


@pytest.mark.parametrize(
    "line", ["Expct: never calls Cancel", "Assert: calls Note[a]", "Expect: never says cancelled # a comment"]
)
def test_assertion_that_would_be_ignored_exits_2_with_line(shop, line):
    result = shop.run_replay(shop.write_file("dialogues/a.md", f"{CONFIRMED}{line}\n"))
    assert result.exit_code == 2
    assert "a.md:7: " in result.stderr


def test_update_does_not_accept_failed_assertion(shop):
    text = f"{CONFIRMED}Expect: never calls Cancel\n"
    path = shop.write_file("dialogues/a.md", text)
    assert shop.run_replay(path, "--update").exit_code == 1
    assert path.read_text() == text


def test_live_run_checks_call_assertions(shop):
    shop.write_file("dialogues/a.md", "User: About 1234\nAnswer: Hello.\nExpect: never calls Status\n")
    model = ScriptedModel(["Action: Status[1234]", "Answer: Hello."])
    [[run]] = Replay([shop.path], models=[model], handlers=True)
    assert not run.comparison.success
    assert run.failed_assertions == [{"expected": "never calls Status", "actual": "calls Status[1234]"}]


@pytest.mark.parametrize(
    ("assertion", "exit_code"),
    [("calls Status[1234]", 0), ("says paid", 0), ("answer", 0), ("never says paid", 1), ("handoff", 1), ("x", 2)],
)
@pytest.mark.parametrize("location", ["key", "file"])
def test_import_assertion_covers_whole_dialogue(shop, location, assertion, exit_code):
    dialogue = {"messages": MESSAGES, "expect": [assertion] if location == "key" else []}
    shop.write_file("dialogues/a.json", json.dumps(dialogue))
    if location == "file":
        shop.write_file("dialogues/a.json.expect", f"\ufeff# A comment\r\n\r\nExpect: {assertion}\r\n")
    assert shop.run_replay(shop.path).exit_code == exit_code


def test_expectation_file_section_applies_to_one_dialogue(shop):
    shop.write_file("dialogues/a.json", json.dumps([{"id": name, "messages": MESSAGES} for name in "xy"]))
    shop.write_file("dialogues/a.json.expect", "[y]\nExpect: never calls Status\n[z]\nExpect: calls Status\n")
    runs = shop.get_report()["dialogues"]
    assert [run["status"] for run in runs] == ["same", "different", "unreadable"]
    assert "no readable dialogue 'z'" in runs[2]["error"]


def test_expectation_file_without_recording_exits_2(shop):
    shop.write_file("dialogues/a.json", json.dumps(MESSAGES))
    shop.write_file("dialogues/a.expect", "Expect: never calls Status\n")
    assert shop.run_replay(shop.path).exit_code == 2
