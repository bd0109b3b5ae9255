"""One dialogue, in each supported export format, gives the same steps and the same imported history."""

import copy
import json
import random
from pathlib import Path

import pytest

from react_engine import Agent, ScriptedModel, UsageError
from react_engine.replay.discovery import discover_recordings

QUESTION = "Order 1234?"
RESULT = "total: 45.50"
ANSWER = "It is $45.50."
ARGUMENTS = {"order_id": "1234"}
CALL_JSON = json.dumps({"name": "Status", "arguments": ARGUMENTS})

LANGCHAIN = [
    {"type": "human", "content": QUESTION},
    {"type": "ai", "content": "", "tool_calls": [{"name": "Status", "args": ARGUMENTS, "id": "c"}]},
    {"type": "tool", "content": RESULT, "tool_call_id": "c", "status": "success"},
    {"type": "ai", "content": ANSWER},
]
OPENAI = [
    {"role": "user", "content": QUESTION},
    {
        "role": "assistant",
        "tool_calls": [{"id": "c", "function": {"name": "Status", "arguments": json.dumps(ARGUMENTS)}}],
    },
    {"role": "tool", "tool_call_id": "c", "content": RESULT},
    {"role": "assistant", "content": ANSWER},
]
SHAREGPT_TURNS = {"human": QUESTION, "function_call": CALL_JSON, "observation": RESULT, "gpt": ANSWER}
DIFY_THOUGHT = {
    "tool": "Status",
    "tool_input": json.dumps({"Status": ARGUMENTS}),
    "observation": json.dumps({"Status": RESULT}),
}
MESSAGE_EXPORTS = {
    "sharegpt": {"conversations": [{"from": role, "value": text} for role, text in SHAREGPT_TURNS.items()]},
    "langchain_model_dump": {"messages": LANGCHAIN},
    "langchain_messages_to_dict": [{"type": message["type"], "data": message} for message in LANGCHAIN],
    "langchain_dumpd": [
        {"lc": 1, "type": "constructor", "id": ["langchain", f"{message['type']}Message"], "kwargs": message}
        for message in LANGCHAIN
    ],
    "anthropic": [
        {"role": "user", "content": [{"type": "text", "text": QUESTION}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "Status", "input": ARGUMENTS}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": RESULT}]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": ANSWER}]},
    ],
    "dify": {"data": [{"query": QUESTION, "answer": ANSWER, "agent_thoughts": [DIFY_THOUGHT, {"tool": ""}]}]},
}
TAU_REACT = [
    {"role": "user", "content": QUESTION},
    {"role": "assistant", "content": f"Thought:\nI read it.\nAction:\n{CALL_JSON}"},
    {"role": "user", "content": f"API output: {RESULT}"},
    {"role": "assistant", "content": "Action:\n" + json.dumps({"name": "respond", "arguments": {"content": ANSWER}})},
]
STOP_MESSAGE = {"role": "user", "content": "Thanks! ###STOP###"}
EXPORTS = {
    **MESSAGE_EXPORTS,
    "sharegpt_array": [MESSAGE_EXPORTS["sharegpt"]],
    "tau_bench": [{"task_id": 0, "trial": 0, "reward": 1.0, "traj": [*OPENAI, STOP_MESSAGE]}],
    "tau_bench_react": [{"task_id": 0, "trial": 0, "traj": [*TAU_REACT, STOP_MESSAGE]}],
    "tau2_bench": {"simulations": [{"id": "s", "task_id": "0", "messages": [*OPENAI, STOP_MESSAGE]}]},
}
CSV_ROWS = [("7", "customer", QUESTION), ("7", "tool", RESULT), ("7", "bot", ANSWER), ("8", "用户", "你好")]


def read_steps(path):
    return [
        [(step.kind, step.input_event.text) for step in recording.steps] for recording in discover_recordings([path])
    ]


def import_history(history):
    dialogue = Agent(role="Help.", model=ScriptedModel([])).dialogue(history=history)
    return [(event.role, event.text) for event in dialogue.events]


def format_csv(delimiter=",", header=("dialogue_id", "role", "text"), rows=CSV_ROWS):
    return "".join(delimiter.join(row) + "\n" for row in (header, *rows))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", EXPORTS)
def test_export_replays_its_call_and_answer(shop, name, indent):
    text = json.dumps(EXPORTS[name], indent=indent)
    path = shop.write_file("dialogues/a.json", text)
    shop.write_file("dialogues/a.json.expect", "Expect: calls Status[1234]\n")
    run = shop.get_single_run()
    assert (run["status"], run["steps"]) == ("same", 2)
    (steps,) = read_steps(path)
    assert [steps[0], *steps[2:]] == [("user", QUESTION), ("result", RESULT), ("model", f"Answer: {ANSWER}")]
    shop.write_file("dialogues/a.json", text.replace("$45.50", "$54.50"))
    assert shop.get_single_run()["status"] == "different"


@pytest.mark.parametrize("name", MESSAGE_EXPORTS)
def test_history_accepts_export(name):
    assert import_history(MESSAGE_EXPORTS[name]) == [("user", QUESTION), ("tool", RESULT), ("assistant", ANSWER)]


def test_history_accepts_langchain_objects():
    messages = pytest.importorskip("langchain_core.messages")
    history = [
        messages.SystemMessage("Be kind."),
        ("human", QUESTION),
        messages.AIMessage("", tool_calls=[{"name": "Status", "args": ARGUMENTS, "id": "c"}]),
        messages.ToolMessage(RESULT, tool_call_id="c"),
        messages.AIMessageChunk(ANSWER),
    ]
    assert import_history(history) == [("user", QUESTION), ("tool", RESULT), ("assistant", ANSWER)]


@pytest.mark.parametrize("history", [[{"from": "function_call", "value": "Status(1)"}], [{"from": "human"}], {"a": 1}])
def test_malformed_history_raises_usage_error(history):
    with pytest.raises(UsageError, match="history"):
        import_history(history)


def test_chatwoot_export_is_sorted_and_omits_private_messages(shop):
    payload = [
        {"message_type": 1, "content": "Hello.", "created_at": 5},
        {"message_type": 0, "content": "Hi", "created_at": 1, "attachments": [{"file_type": "image"}]},
        {"message_type": 1, "content": "Offer $80.", "created_at": 2, "private": True},
        {"message_type": 2, "content": "Assigned to Ann", "created_at": 3},
        {"message_type": "template", "content": "Rate us", "created_at": 6},
    ]
    path = shop.write_file("dialogues/a.json", json.dumps({"meta": {}, "payload": payload}))
    shop.write_file("dialogues/b.xlsx", "")
    assert read_steps(path) == [[("user", "Hi"), ("model", "Answer: Hello.")]]
    assert import_history(payload) == [("user", "Hi"), ("assistant", "Hello.")]
    kinds = ["attachment", "private note", "activity message", "template message", ".xlsx file"]
    assert shop.get_report()["not_read"] == dict.fromkeys(kinds, 1)
    assert "Not read: 1 " in shop.run_replay(shop.path).stdout


def test_dify_lines_are_grouped_by_conversation(shop):
    rows = [
        {"conversation_id": "a", "query": "Price?", "answer": "$9.", "retriever_resources": [{"content": "It is $9."}]},
        {"conversation_id": "b", "query": "Price?", "answer": "$8."},
        {"conversation_id": "a", "query": "Bye", "answer": "Bye."},
    ]
    path = shop.write_file("dialogues/a.jsonl", "\n".join(map(json.dumps, rows)))
    runs = shop.get_report()["dialogues"]
    assert [(run["dialogue"][-2:], run["status"], run["steps"]) for run in runs] == [
        ("#a", "same", 2),
        ("#b", "different", 1),
    ]
    assert runs[1]["difference"]["line"] == 2
    original_bytes = path.read_bytes()
    assert shop.run_replay(path, "--update").exit_code == 1
    assert path.read_bytes() == original_bytes


def test_error_flag_sets_result_status(shop):
    messages = [*LANGCHAIN[:2], {**LANGCHAIN[2], "status": "error"}]
    (recording,) = discover_recordings([shop.write_file("a.json", json.dumps(messages))])
    assert recording.steps[-1].input_event.status == "fatal_error"


def test_server_tool_result_is_a_figure_source(shop):
    blocks = [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"title": "Stamps cost $7"}]},
        {"type": "text", "text": "It is $7."},
    ]
    messages = [{"role": "user", "content": "A stamp?"}, {"role": "assistant", "content": blocks}]
    report = shop.get_report(shop.write_file("a.json", json.dumps(messages)))
    assert (report["exit_code"], report["not_read"]) == (0, {"server tool call": 1})


@pytest.mark.parametrize(
    "text",
    [
        format_csv(),
        format_csv(";"),
        format_csv("\t"),
        "\ufeff" + format_csv().replace("\n", "\r\n,,\r\n\r\n"),
        "Chat export\n\n" + format_csv(header=("Conversation ID", " Speaker", "Message")),
        format_csv(header=("会话ID", "角色", "内容")),
        format_csv().replace("7,tool", ",tool").replace(ANSWER, f'"{ANSWER}"'),
        format_csv().partition("\n")[2],
        format_csv(header=("text", "role", "id"), rows=[row[::-1] for row in CSV_ROWS]),
        format_csv(rows=[CSV_ROWS[0], CSV_ROWS[3], *CSV_ROWS[1:3]]),
    ],
)
def test_csv_variant_reads_like_clean_file(shop, text):
    expected_steps = [[("history", RESULT), ("user", QUESTION), ("model", f"Answer: {ANSWER}")], [("user", "你好")]]
    assert read_steps(shop.write_file("a.csv", text)) == expected_steps


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("a,b\n1,2\n", "a.csv:1: expected a header"),
        ("id,role,text\n1,user,Hi\n1,robot,Hello\n", "a.csv:3: unknown role 'robot'"),
        ("id,role,text\n1,user,Hi, there\n", "a.csv:2: the row has more cells"),
        ("id,role,text\n", "a.csv:1: the file has a header, but no rows"),
    ],
)
def test_invalid_csv_exits_2_with_line(shop, text, error):
    result = shop.run_replay(shop.write_file("a.csv", text))
    assert result.exit_code == 2
    assert error in result.stderr


def test_reported_exports_are_read(shop, shared):
    cases = map(json.loads, (shared / "repro" / "reported_cases.jsonl").read_text("utf-8").splitlines())
    for case in (case for case in cases if case["kind"] == "replay_format_unread"):
        Path("a.json").write_text(json.dumps(case["input"]["file"]))
        report = shop.get_report("a.json")
        assert {"exit": report["exit_code"], "steps": report["dialogues"][0]["steps"]} == case["expected"]


def iter_slots(value):
    """Yield each container of a JSON value with each of its keys or indices."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from iter_slots(value[key])


@pytest.mark.parametrize("name", EXPORTS)
def test_corrupt_export_is_replayed_or_rejected_without_crash(shop, name):
    generator = random.Random(name)
    lines = []
    for _ in range(100):
        export = copy.deepcopy(EXPORTS[name])
        container, key = generator.choice(list(iter_slots(export)))
        container[key] = generator.choice([None, 7, True, "", "x\ud800", [], [[]], [7], {}, {"type": []}])
        lines.append(json.dumps(export if isinstance(export, list) else [export]))
    assert len(shop.get_report(shop.write_file("a.jsonl", "\n".join(lines)))["dialogues"]) >= len(lines)
