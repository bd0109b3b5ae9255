import json
from pathlib import Path

import pytest

from react_engine import ScriptedModel
from react_engine.replay import Replay

ANNOTATED = """---
origin: typed
---
Why this one matters.
# A comment.
User: 1234, twice?
<!-- Another. -->
Thought: I read it.
Action: Status[1234]
Observation: paid; total: 45.50
# About the sum.
Thought: I double it.
Action: Calculate[45.50 * 2]
Observation: 91
Answer: It is paid.
Expect: answer
Expect: says paid

User: Thanks
Answer: Welcome.
"""


def assert_nothing_lost(path):
    lines = iter(line.removeprefix("# was: ") for line in path.read_text(encoding="utf-8-sig").splitlines())
    assert all(line in lines for line in ANNOTATED.splitlines())


@pytest.mark.parametrize(
    ("change", "new"),
    [
        (lambda shop: (shop.path / "actions/calculate.md").unlink(), "Expect: corrected format"),
        (lambda shop: shop.edit_file("agent.md", "demo", "max_steps: 2\ndemo"), "Expect: breaker max_steps"),
        (lambda shop: Path("status").write_text("sent; 45.50\nUser: x"), "Observation: sent; 45.50\r\n\\User: x"),
    ],
)
def test_transcript_update_preserves_every_line(shop, change, new):
    path = shop.write_file("dialogues/a.md", "\ufeff" + ANNOTATED.replace("\n", "\r\n"))
    change(shop)
    assert [
        shop.run_replay(path, "--handlers", *extra_arguments).exit_code for extra_arguments in ([], ["--update"], [])
    ] == [1, 0, 0]
    text = path.read_bytes().decode()
    assert text.startswith("\ufeff") and new in text and "\nExpect: says paid\r\n" in text
    assert_nothing_lost(path)


def test_outdated_expectation_is_commented_out(shop):
    path = shop.write_file("dialogues/a.md", "User: Hi\nAnswer: Hi.\nExpect: corrected figure\n")
    shop.run_replay(path, "--update")
    assert path.read_text() == "User: Hi\nAnswer: Hi.\n# was: Expect: corrected figure\n"


@pytest.mark.parametrize("protocol", ["react", "intent"])
def test_live_update_writes_new_outputs(shop, protocol):
    path = shop.write_file("dialogues/a.md", ANNOTATED)
    replies = ["Hm.", "Action: Status[1234]", "Answer: Paid:\n# 45.50", "Answer: Bye."]
    if protocol == "intent":
        calls = [("Status", {"order_id": "1234"}), ("finish", {"answer": "Paid"}), ("finish", {"answer": "Bye."})]
        replies[1:] = [json.dumps({"action_name": name, "parameters": args}) for name, args in calls]
    [[run]] = Replay([path], models=[ScriptedModel(replies)], update=True, settings={"protocol": protocol})
    assert (run.status, shop.get_single_run()["status"], shop.get_single_run()["steps"]) == ("updated", "same", 4)
    assert "\nAnswer: Bye.\n" in path.read_text()
    assert_nothing_lost(path)


@pytest.mark.parametrize(
    ("replies", "reason"), [(["Answer: No.", "Answer: Bye."], "says paid"), (["Action: Note[x]"], "stopped before")]
)
def test_failed_phrase_or_incomplete_run_is_not_accepted(shop, replies, reason):
    path = shop.write_file("dialogues/a.md", ANNOTATED)
    [[run]] = Replay([path], models=[ScriptedModel(replies)], update=True)
    assert (run.status, path.read_text()) == ("different", ANNOTATED)
    assert reason in run.notes[-1]


def test_log_update_creates_backup_and_keeps_fingerprint(shop):
    path = shop.record_dialogue()
    before = path.read_bytes()
    shop.edit_file("agent.md", "---\nYou", "max_steps: 2\n---\nNow you")
    assert shop.run_replay(path, "--update").exit_code == 0
    assert (shop.get_single_run()["status"], shop.get_single_run()["prompt_changed"]) == ("same", True)
    assert Path(f"{path}.bak").read_bytes() == before != path.read_bytes()


def build_row(answer):
    return {
        "tag": "mine",
        "messages": [{"role": "user", "content": "价格？"}, {"role": "assistant", "content": answer}],
    }


def test_json_lines_update_preserves_other_lines(shop):
    others = [json.dumps(build_row("Hi."), separators=(" , ", " : ")).encode(), b"", b"broken \xff"]
    path = shop.write_file(
        "dialogues/a.jsonl", b"\r\n".join([others[0], json.dumps(build_row("$95.")).encode(), *others[1:]])
    )
    shop.run_replay(path, "--update")
    lines = path.read_bytes().split(b"\r\n")
    assert json.loads(lines.pop(1)).items() > build_row("$95.").items()
    assert lines == others
    assert [row["status"] for row in shop.get_report()["dialogues"]] == ["same", "same", "unreadable"]


def test_json_document_update_preserves_all_dialogues(shop):
    rows = [build_row("$95."), build_row("Hi."), build_row("$96.")]
    path = shop.write_file("dialogues/a.json", json.dumps(rows, indent=2) + "\n")
    assert [shop.run_replay(path, *extra_arguments).exit_code for extra_arguments in (["--update"], [])] == [0, 0]
    after = json.loads(path.read_text(encoding="utf-8"))
    assert [bool(row.pop("accepted", None)) for row in after] == [True, False, True]
    assert after == rows
