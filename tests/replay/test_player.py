"""Offline replay."""

import json
import time
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

from react_engine import Agent, ModelError, Result, ScriptedModel
from react_engine.core.results import Notice, Outcome
from react_engine.extraction import Extractor
from react_engine.replay import Replay


def test_unchanged_agent_passes(shop, recording_path):
    result = shop.run_replay(recording_path)
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "1 same.")


@pytest.mark.parametrize(
    ("change", "step", "reason"),
    [
        (lambda shop: (shop.path / "actions/status.md").unlink(), 2, "unknown_action"),
        (lambda shop: (shop.path / "actions/calculate.md").unlink(), 3, "unknown_action"),
        (lambda shop: shop.edit_file("actions/status.md", "{4}", "{5}"), 2, "bad_argument"),
        (lambda shop: shop.edit_file("agent.md", "demo", "max_steps: 2\ndemo"), 3, "max_steps breaker"),
        (lambda shop: shop.edit_file("actions/status.md", "context", "terminal: true\ncontext"), 2, "now"),
    ],
)
def test_difference_is_reported_at_changed_step(shop, recording_path, change, step, reason):
    change(shop)
    report = shop.get_report()
    difference = report["dialogues"][0]["difference"]
    assert (report["exit_code"], difference["step"]) == (1, step)
    assert reason in difference["why"]


def test_diff_includes_file_line_and_step(shop):
    path = shop.write_file("dialogues/order.md", shop.transcript)
    lines = shop.run_replay(path, "--set", "max_steps=2").stdout.splitlines()
    assert lines[:5] == [
        f"{path}:10: step 3: the max_steps breaker now fires",
        "    Thought: I double it.",
        "    Action: Calculate[45.50 * 2]",
        "    Observation: 91",
        "  + Breaker: max_steps",
    ]


def test_changed_prompt_is_reported_without_failing(shop):
    shop.record_dialogue()
    assert not shop.get_single_run()["prompt_changed"]
    shop.edit_file("agent.md", "You help", "You gladly help")
    result = shop.run_replay(shop.path)
    assert result.exit_code == 0
    assert "The prompt has changed since 1 of" in result.stdout


@pytest.mark.parametrize("recorded_protocol", ["react", "intent", "need_data"])
@pytest.mark.parametrize("current_protocol", ["react", "intent", "need_data"])
def test_log_is_translated_between_protocols(shop, recorded_protocol, current_protocol):
    shop.record_dialogue(protocol=recorded_protocol)
    row = shop.get_single_run(shop.path, "--set", f"protocol={current_protocol}")
    assert (row["status"], bool(row["notes"])) == ("same", recorded_protocol != current_protocol)
    shop.edit_file("actions/status.md", "{4}", "{5}")
    assert shop.get_single_run(shop.path, "--set", f"protocol={current_protocol}")["difference"]["step"] == 2


@pytest.mark.parametrize("protocol", ["react", "intent"])
@pytest.mark.parametrize("agent", ["after_sales", "after_sales_zh"])
def test_bundled_dialogues_pass(shop, agent, protocol):
    report = shop.get_report("--agent", agent, "--set", f"protocol={protocol}")
    assert [row for row in report["dialogues"] if row["status"] != "same" or not row["origin"]] == []
    assert len(report["dialogues"]) >= 20
    assert report["totals"][0]["breakers"].keys() == {"max_steps", "repeat", "failures", "format_errors"}


def test_default_paths_cover_all_bundled_agents():
    assert {run.player.target.spec.name for (run,) in Replay()} >= {"after_sales", "after_sales_zh"}


@pytest.mark.parametrize("answer", ["token", "refusal", "yes", "no", "What?", "late"])
def test_confirmation_replays_without_running_write_handler(shop, monkeypatch, answer):
    dialogue = shop.create_dialogue("Action: Cancel[1234]", "Answer: So be it.")
    token = dialogue.send("Cancel 1234").token
    with monkeypatch.context() as patch:
        later = time.time() + (3600 if answer == "late" else 5)
        patch.setattr(time, "time", lambda: later)
        if answer in ("token", "refusal", "late"):
            dialogue.confirm(token, answer != "refusal")
        else:
            dialogue.send(answer)
    Path("risky").unlink(missing_ok=True)
    assert shop.get_single_run(shop.path, "--handlers")["status"] == "same"
    assert not Path("risky").exists()
    shop.edit_file("actions/cancel.md", "high", "medium")
    assert shop.get_single_run(shop.path, "--handlers")["difference"]["step"] == 1
    assert not Path("risky").exists()


def test_replay_uses_recorded_clock(shop, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1_592_222_400.0)
        assert shop.create_dialogue("Answer: It is 2020-06-15.", timezone="UTC").send("Today?").status == "answer"
    shop.write_file("dialogues/day.md", "---\ndate: 2020-06-15\n---\nUser: Today?\nAnswer: It is 2020-06-15.")
    assert shop.run_replay(shop.path, "--set", "timezone=UTC").exit_code == 0


def test_interrupted_and_queued_turns_replay(shop):
    host = shop.create_dialogue("Action: Ship[1]", "Answer: Sent.", "Action: Ship[2]", "Answer: Hello.")
    host.send("Ship 1")
    host.observe("shipped")
    host.send("Ship 2")
    host.send("Hello?")  # the host never reports back

    queued = shop.create_dialogue("Answer: First.", "Answer: Second.")
    queued.receive("a")
    queued.receive("b")
    queued.resume()

    interrupted = shop.create_dialogue("Action: Status[1234]", "Answer: Fine.")
    interrupted.receive("1234")
    interrupted.tick()
    interrupted.tick()
    interrupted.send("Never mind")

    failed = shop.create_dialogue("Answer: Back.")
    failed.agent.model.replies.appendleft(ModelError("down"))
    with pytest.raises(ModelError):
        failed.send("Hi")
    failed.send("Anyone?")

    for ticks in (1, 2, 3, 4):
        truncated = shop.create_dialogue("Action: Cancel[1234]")
        truncated.receive("Cancel 1234")
        for _ in range(ticks):
            truncated.tick()
    assert [row["difference"] for row in shop.get_report()["dialogues"]] == [None] * 8


def test_notice_is_not_a_figure_source(tmp_path):
    results = iter([Result.retryable_error(), Result(Outcome.SUCCESS, "rows", Notice("rows_capped", {"limit": 37}))])

    def rows():
        """Reads."""
        return next(results)

    replies = ["Action: rows[]", "Action: rows[]", "Answer: There are 37.", "Answer: Many."]
    agent = Agent(actions=[rows], model=ScriptedModel(replies), record=tmp_path)
    dialogue = agent.dialogue()
    assert dialogue.send("How many?").text == "Many."
    [[run]] = Replay([tmp_path], agent)
    assert run.status == "same"
    texts = [
        [event.text for event in log if hasattr(event, "evidence")]
        for log in (dialogue.events, run.player.machine.events)
    ]
    assert texts[0] == texts[1]


def test_handlers_option_compares_real_results(shop, recording_path):
    assert shop.get_single_run(recording_path, "--handlers")["status"] == "same"
    Path("status").write_text("lost; total: 45.50")
    assert shop.get_single_run(recording_path)["status"] == "same"
    difference = shop.get_single_run(recording_path, "--handlers")["difference"]
    assert difference["diff"][-2:] == ["- Observation: paid; total: 45.50", "+ Observation: lost; total: 45.50"]


def test_no_handler_runs_after_skipped_write(shop):
    Path("status").write_text("stale")
    shop.write_file(
        "dialogues/a.md", "User: 1234\nAction: Note[x]\nObservation: ok\nAction: Status[1234]\nObservation: noted"
    )
    row = shop.get_single_run(shop.path, "--handlers")
    assert (row["status"], Path("risky").exists()) == ("same", False)
    assert "Note is risky" in row["notes"][0]


def test_handler_with_undeclared_risk_is_not_run(shop, recording_path):
    shop.edit_file("actions/status.md", "risk: low\n", "")
    Path("status").write_text("lost; total: 45.50")
    row = shop.get_single_run(recording_path, "--handlers")
    assert row["status"] == "same"
    assert any("Status may write" in note for note in row["notes"])


def test_model_error_after_write_replays_as_recorded(shop):
    dialogue = shop.create_dialogue("Action: Note[call back]")
    assert dialogue.send("Please note: call back").reason == "model_error"
    dialogue.agent.model.replies.append("Thought: So.\nAnswer: Bye.")
    dialogue.send("Bye")
    assert shop.get_single_run()["status"] == "same"


def test_handler_with_missing_context_is_skipped(shop):
    shop.write_file("agent.md", "You help.")
    shop.write_file("dialogues/a.md", shop.transcript)
    assert "needs user_id" in shop.get_single_run(shop.path, "--handlers")["notes"][0]
    assert shop.get_single_run(shop.path, "--handlers", "--context", "user_id=u9")["notes"] == []


def test_secret_is_read_from_environment_and_masked(shop, monkeypatch):
    shop.write_file("dialogues/a.md", shop.transcript)
    Path("status").write_text("key hunter22")
    monkeypatch.setenv("SHOP_KEY", "hunter22")
    output = shop.run_replay(shop.path, "--handlers", "--secret", "user_id=SHOP_KEY").output
    assert "+ Observation: key" in output and "hunter22" not in output
    assert "hunter22" not in shop.run_replay(shop.path, "--secret", "user_id=hunter22").output


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Action: Cancel[1]\nObservation: cancelled\nAnswer: Done.", None),
        ("Action: AskFor[name]\nObservation: Ann\nAnswer: Hi.\nUser: Bye\nAnswer: Bye.\nExpect: says bye", None),
        ("Action: Status[1234]", None),
        ("Action: Status[1234]\nAnswer: Paid.", "has no recorded observation"),
        ("Answer: It is 7.\nExpect: corrected", None),
        ("Answer: It is 7.\nExpect: corrected format", "now corrected (untraceable)"),
        ("Answer: Hi.\nExpect: corrected", "no longer corrected"),
        ("Answer: Hi.\nExpect: breaker repeat", "does not fire"),
        ("Answer: Hi.\nExpect: handoff", "gets `answer`, in place of `handoff`"),
        ("Answer: Good  DAY.\nExpect: says hello | good day\nExpect: never says bye", None),
        ("Answer: Hi.\nExpect: says bye", "fails `says bye`"),
        ("Answer: Hi.\nExpect: never says hi", "fails `never says hi`"),
        ("Answer: Hi.\nAnswer: Again.", "now ends here"),
    ],
)
def test_transcript_expectations_are_checked(shop, text, reason):
    shop.write_file("dialogues/a.md", f"User: About 1234\n{text}")
    difference = shop.get_single_run()["difference"]
    assert reason in difference["why"] if reason else difference is None


def test_extraction_replays_against_current_schema(tmp_path):
    class Loose(BaseModel):
        count: int

    class Tight(BaseModel):
        count: int = Field(lt=3)

    def get_status(extractor, **options):
        [[run]] = Replay([tmp_path], extractor, **options)
        return run.why if run.difference else run.status

    Extractor(Loose, ScriptedModel(["Notes.", "{}", '{"count": 5}']), reason=True, record=tmp_path).extract("5 eggs")
    assert get_status(Extractor(Loose)) == "same"
    assert "now corrected" in get_status(Extractor(Tight))
    assert get_status(Extractor(Loose), models=[ScriptedModel(["Hm.", '{"count": 6}'])]) == "other values for count"
    [error] = Replay([tmp_path])
    assert "extraction task" in error.cause


def test_agent_is_resolved_from_log_header(shop):
    Path("logs").mkdir()
    path = shop.record_dialogue().rename("logs/a.jsonl")
    assert shop.get_single_run("logs")["agent"] == "shop"
    shop.path.rename("renamed")
    assert "see --agent" in shop.get_single_run(path)["error"]
    assert shop.get_single_run(path, "--agent", "renamed")["status"] == "same"


def test_agent_option_accepts_python_reference(shop, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("replayed_bot.py").write_text("from react_engine import Agent\nbot = Agent(role='Help.', name='bot')")
    Path("a.json").write_text(json.dumps([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hi."}]))
    assert shop.get_single_run("a.json", "--agent", "replayed_bot:bot")["agent"] == "bot"
    assert shop.run_replay("a.json", "--agent", "replayed_bot:nobody").exit_code == 2


@pytest.mark.parametrize("line", ["Assistant: It costs $55.", "**Agent:** Hello", "客服：您好", "Expected: says bye"])
def test_invalid_label_exits_2(shop, line):
    result = shop.run_replay(shop.write_file("dialogues/hi.md", f"User: Hi\nAnswer: Hello.\n{line}\n"))
    assert result.exit_code == 2
    assert "hi.md:3: " in result.output and "is not a label" in result.output


def test_removed_confirmation_is_reported(shop):
    text = "User: Cancel 1234\nAction: Cancel[1234]\nExpect: confirm\nUser: yes\nObservation: ok\nAnswer: Done.\n"
    path = shop.write_file("dialogues/cancel.md", text)
    shop.edit_file("actions/cancel.md", "risk: high", "risk: low")
    assert "the call now runs with no confirmation" in shop.run_replay(path).stdout


@pytest.mark.parametrize(
    ("passage", "status"),
    [
        ("Members may borrow a bicycle for 3 days. A helmet is included.", "same"),
        ("Members can borrow a bicycle for 5 days. A helmet is included.", "different"),
        ("Members can borrow a bicycle for 3 days. A helmet is not included.", "different"),
        ("Members can borrow a bicycle for 3 days. A helmet is included for $2.", "different"),
        ("Visitors can borrow a bicycle for 3 days. A helmet is included.", "different"),
    ],
)
def test_reworded_passage_is_same_unless_facts_change(shop, passage, status):
    shop.write_file("actions/search.md", "---\ncall: Search[query]\nhandler: search\n---\nSearches the rules.\n")
    shop.write_file("knowledge/rules.md", f"# Bicycles\n{passage}\n")
    observation = "Observation: Bicycles: Members can borrow a bicycle for 3 days. A helmet is included."
    answer = "Answer: Members can borrow a bicycle for 3 days."
    shop.write_file(
        "dialogues/a.md", f"User: Can I borrow a bicycle?\nAction: Search[bicycle]\n{observation}\n{answer}"
    )
    assert shop.get_single_run(shop.path, "--handlers")["status"] == status


def test_bundled_dialogues_pass_with_real_handlers():
    assert [run.recording.name for (run,) in Replay(handlers=True) if run.difference] == []
