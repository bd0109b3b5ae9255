import json
import os
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from react_engine.core.results import Outcome
from react_engine.errors import FileError
from react_engine.replay import Replay, discovery
from react_engine.replay.messages import build_recording
from react_engine.replay.transcripts import format_model_output, format_observation, format_user_message, parse_steps


def build_tool_call(id, order):
    return {"id": id, "type": "function", "function": {"name": "status", "arguments": json.dumps({"order_id": order})}}


MESSAGES = [
    {"role": "system", "content": "Be kind."},
    {"role": "assistant", "content": "Welcome."},
    {"role": "user", "content": [{"type": "text", "text": "1234 and 5678?"}]},
    {
        "role": "assistant",
        "content": "Let me see.",
        "tool_calls": [build_tool_call("a", "1234"), build_tool_call("b", "5678")],
    },
    {"role": "tool", "tool_call_id": "b", "content": "total: 20"},
    {"role": "tool", "tool_call_id": "a", "content": "total: 10"},
    {"role": "assistant", "content": None},
    {"role": "tool", "content": "fee: 33"},
    {"role": "assistant", "content": "10 and 20, plus 33."},
]
ROW = json.dumps({"id": "x", "messages": MESSAGES})


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("a.json", json.dumps(MESSAGES), 1),
        ("a.json", json.dumps(MESSAGES, indent=2), 1),
        ("a.json", "[\n" + ROW + "\n]", 1),
        ("a.json", json.dumps([json.loads(ROW)] * 2, indent=2), 2),
        ("a.jsonl", f"{ROW}\n\n{json.dumps(MESSAGES)}\n", 2),
        ("a.jsonl", "\n".join(map(json.dumps, MESSAGES)), 1),
        ("A.TXT", "\ufeff" + f"{ROW}\r\n{ROW}\r\n".replace('"role"', '"Role"').replace('"user"', '"USER"'), 2),
    ],
)
@pytest.mark.parametrize("setting", ["protocol=react", "protocol=intent", "strict=true"])
def test_messages_are_read_in_every_json_layout(shop, name, text, count, setting):
    shop.write_file(f"dialogues/{name}", text)
    rows = shop.get_report(shop.path, "--set", setting)["dialogues"]
    assert [(row["status"], row["steps"]) for row in rows] == [("same", 3)] * count


def test_results_are_matched_to_calls_by_id():
    texts = [
        step.input_event.text for step in build_recording(Path(), MESSAGES, 1).steps if step.kind in ("model", "result")
    ]
    assert ["5678" in texts[0], texts[1], "1234" in texts[2], texts[3]] == [True, "total: 20", True, "total: 10"]


def test_messages_in_react_format_are_parsed(shop):
    texts_by_turn = ["1234?", "Thought: I look.\nAction: Status[1234]", "Observation: total: 9", "Answer: It is 9."]
    messages = [
        {"role": role, "content": text} for role, text in zip(["user", "assistant"] * 2, texts_by_turn, strict=True)
    ]
    shop.write_file("dialogues/a.json", json.dumps(messages))
    assert (shop.get_single_run()["status"], shop.get_single_run()["steps"]) == ("same", 2)


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n\n" + text.replace("\n", "  \n\n"),
        lambda text: text.rstrip(),
    ],
)
def test_bom_crlf_and_blank_lines_change_nothing(shop, recording_path, transform):
    before = shop.get_report()
    recording_path.write_bytes(transform(recording_path.read_text(encoding="utf-8")).encode())
    assert shop.get_report() == before


@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [
        ("a.md", "Just prose.", None, "no `User:` line"),
        ("a.md", "\nAnswer: Hi.", 2, "starts with a `User:`"),
        ("a.md", "User: Hi\nAnswer: Hi.\nExpect: qestion", 3, "did you mean 'question'"),
        ("a.md", "---\norigin: x\n---\nUser: Hi\n# why\nExpect: breaker", 6, "unknown breaker"),
        ("a.md", "User: Hi\nExpect: answer\nstray", 2, "no label"),
        ("a.md", "---\ndate: 1/2/24\n---\nUser: Hi", 2, "YYYY-MM-DD"),
        ("a.md", "User: 你好".encode("gbk"), 1, "not UTF-8"),
        ("a.json", "[]".encode("utf-16"), None, "not UTF-8"),
        ("a.json", "", None, "empty"),
        ("a.json", '[\n {"role": "user",\n  "content" "x"}]', 3, "not JSON"),
        pytest.param("a.json", "[" * 100_000, 1, "nested", id="nested"),
        ("a.json", '{"messages": [{"role": "bot"}]}', 1, "message 1: unknown role"),
        ("a.json", '{"messages": 3}', 1, "must be a list"),
        ("a.json", '{"turns": []}', 1, "expected a dialogue log"),
        ("a.jsonl", '{"format": "react-engine/dialogue", "version": 9}', 1, "version 9"),
    ],
)
def test_invalid_file_is_reported_and_others_run(shop, name, text, line, cause):
    shop.write_file(f"dialogues/{name}", text)
    shop.write_file("dialogues/z.md", shop.transcript)
    report = shop.get_report()
    invalid, valid = report["dialogues"]
    assert (report["exit_code"], invalid["line"], valid["status"]) == (2, line, "same")
    assert cause in invalid["error"]


@pytest.mark.parametrize("invalid", [b'{"messages": [', b'{"messages": "\xff"}', b"7"])
@pytest.mark.parametrize("index", [0, 1, 2])
def test_invalid_line_does_not_affect_other_lines(shop, invalid, index):
    lines = [ROW.encode()] * 2
    lines.insert(index, invalid)
    shop.write_file("dialogues/a.jsonl", b"\n".join(lines))
    rows = shop.get_report()["dialogues"]
    assert rows.pop(index)["line"] == index + 1
    assert [row["status"] for row in rows] == ["same", "same"]


def test_concatenated_truncated_and_corrupt_logs_are_handled(shop):
    path = shop.record_dialogue()
    text = path.read_text(encoding="utf-8")
    path.write_text(text + text + '{"type":"rece', encoding="utf-8")
    assert [row["status"] for row in shop.get_report()["dialogues"]] == ["same", "same"]
    lines = text.splitlines(keepends=True)
    path.write_text("".join([*lines[:2], *lines[3:]]) + text, encoding="utf-8")
    invalid, valid = shop.get_report()["dialogues"]
    assert (invalid["line"], invalid["error"], valid["status"]) == (
        3,
        "generated cannot happen in the state INITIAL",
        "same",
    )


def test_log_with_missing_line_does_not_crash(shop):
    dialogue = shop.create_dialogue("Action: Cancel[1234]", "Answer: Done.")
    dialogue.confirm(dialogue.send("Cancel 1234").token)
    lines = dialogue.dumps().splitlines(keepends=True)
    for index in range(len(lines)):
        shop.write_file(f"damaged/{index}.jsonl", "".join(lines[:index] + lines[index + 1 :]))
    assert len(shop.get_report(shop.path / "damaged")["dialogues"]) >= len(lines)


def test_nothing_to_replay_exits_2(shop):
    shop.write_file("dialogues/README.md", "About these.")
    assert "nothing to replay" in shop.run_replay(shop.path).stderr
    assert [shop.run_replay(path).exit_code for path in (shop.path, "missing.md")] == [2, 2]


def test_large_directory_is_read_without_following_symlinks(shop, monkeypatch):
    monkeypatch.setattr(discovery, "SORT_BATCH_SIZE", 3)
    for number in range(10):
        shop.write_file(f"dialogues/deep/{number}.md", "User: Hi\nAnswer: Hi.")
    os.symlink("..", shop.path / "dialogues/deep/up")
    assert len(shop.get_report()["dialogues"]) == 10


FRAGMENTS = [
    "User:",
    "Action: A[x]",
    "Answer:",
    "Thought:",
    "Expect: x",
    "Raw:",
    "# ",
    "\\",
    "[not_found]",
    "\n",
    "```",
    "a",
]
texts = st.lists(st.sampled_from([*FRAGMENTS, " ", "好", "<!-- -->"]), max_size=8).map("".join).map(str.strip)


@given(texts, texts, texts, st.sampled_from(Outcome))
@example("", "", "\\", Outcome.NOT_FOUND)
def test_transcript_round_trips(user, reply, result, outcome):
    steps = parse_steps(
        "\n".join([format_user_message(user), format_model_output(reply), format_observation(outcome, result)]), Path()
    )
    assert [step.input_event.text.split() for step in steps] == [user.split(), reply.split(), result.split()]
    assert steps[2].input_event.status is outcome


@given(st.lists(st.sampled_from([*FRAGMENTS, "\nObservation: ", "\nExpect: answer\n"])).map("".join))
def test_arbitrary_transcript_parses_or_raises_file_error(text):
    try:
        assert parse_steps(text, Path())[0].kind == "user"
    except FileError as error:
        assert error.cause


def test_published_dialogues_are_readable(shared):
    replay = Replay([shared / "data" / "retail_dialogues.jsonl"])
    assert [type(item) for item in replay] == [list] * 36


def test_published_runs_replay_as_transcripts(shared):
    from scripts.benchmarks.bench_replay import write_traces

    write_traces(shared / "data" / "react_traces.jsonl", Path("traces"))
    replay = Replay(["traces"])
    assert [type(item) for item in replay] == [list] * 1080
    assert replay.totals["recorded replies"].violation_counts.keys() <= {
        "repeat",
        "answer_only",
        "unknown_action",
        "no_prefix",
    }
