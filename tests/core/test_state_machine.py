import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_engine import Agent, Completion, FileError, ModelError, Result, ScriptedModel, State, Usage, UsageError
from react_engine.core import events
from react_engine.core.states import TRANSITIONS
from scripts.benchmarks.bench_core import count_stopped_runs

ASK = "---\ncall: AskFor[field]\nhandler: ask\nquestions: {order_id: Which order}\n---\nAsks."
READ = "---\ncall: Read[order_id]\nparams: {order_id: {pattern: '\\d{9}'}}\nhandler: reply\ntext: unpaid\n---\nReads."
FINAL_ANSWER = "Answer: Done."


def create_dialogue(handler, *replies, **settings):
    """A dialogue whose one action is `get[key]`, and its model."""
    agent = Agent(model=ScriptedModel(replies), **settings)
    agent.action(handler, name="get")
    return agent.dialogue(), agent.model


def return_constant(key):
    return "fine"


def format_calls(*keys):
    return [f"Action: get[{key}]" for key in keys]


def filter_events(dialogue, kind):
    return [event for event in dialogue.events if isinstance(event, kind)]


def get_last_message(model, request=-1):
    return model.requests[request].messages[-1]["content"]


def test_each_tick_makes_one_transition():
    dialogue, model = create_dialogue(return_constant, "Thought: Hm.\nAction: get[a]", FINAL_ANSWER)
    assert (dialogue.tick(), dialogue.state) == (None, State.INITIAL)
    dialogue.receive("Hello")
    snapshots = [(dialogue.tick(), dialogue.state, len(model.requests)) for _ in range(6)]
    assert [state for _, state, _ in snapshots] == [
        *["THINKING", "ACTING", "WAITING_FOR_OBSERVATION", "THINKING", "ANSWERING", "INITIAL"]
    ]
    assert [(reply and reply.text, calls) for reply, _, calls in snapshots[3:]] == [(None, 1), (None, 2), ("Done.", 2)]


def test_documented_diagram_equals_transition_table():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text(encoding="utf-8")
    arrows = re.findall(r"^ +(\w+) --> (\w+): (.+)$", page, re.M)
    documented_transitions = {(start, name, end) for start, end, names in arrows for name in names.split(", ")}
    assert documented_transitions == {
        (str(a), kind.__name__, str(b)) for a, row in TRANSITIONS.items() for kind, b in row.items()
    }


def test_second_request_includes_earlier_turn():
    first = Completion("Action: get[a]", usage=Usage(10, 2))
    dialogue, model = create_dialogue(
        return_constant, first, Completion(FINAL_ANSWER, usage=Usage(20, 3, 10)), FINAL_ANSWER
    )
    reply = dialogue.send("About the kettle")
    assert (reply.status, reply.reason, reply.usage) == ("answer", None, Usage(30, 5, 10))
    assert [(step.action, step.args, step.result) for step in reply.steps] == [("get", {"key": "a"}, "fine")]
    assert dialogue.send("And the lid?").steps == []
    earlier = model.requests[1].messages
    later = model.requests[2].messages
    assert later[: len(earlier)] == earlier
    assert [message["role"] for message in later] == ["system", *["user", "assistant"] * 2, "user"]


def test_question_can_be_answered_in_another_process(write_agent):
    directory = write_agent({"actions/ask.md": ASK, "actions/read.md": READ})
    dialogue = Agent.load(directory, ScriptedModel(["Action: AskFor[order_id]"])).dialogue()
    reply = dialogue.send("耳机还没发货")
    assert (reply.status, reply.text, dialogue.state) == ("question", "Which order", "WAITING_FOR_OBSERVATION")
    code = (
        "import sys; from react_engine import Agent, ScriptedModel\n"
        "model = ScriptedModel(['Action: Read[123456789]', 'Answer: 123456789 is unpaid.'])\n"
        "reply = Agent.load('bot', model).loads(sys.stdin.buffer.read().decode()).send('123456789')\n"
        "print(reply.text, reply.steps[-1].result, '耳机' in model.requests[-1].messages[-1]['content'])"
    )
    process = subprocess.run([sys.executable, "-c", code], input=dialogue.dumps().encode(), capture_output=True)
    assert process.stdout.decode().strip() == "123456789 is unpaid. unpaid True", process.stderr


@pytest.mark.parametrize(("message", "continues"), [("It is 123456789.", True), ("Do you sell lamps?", False)])
def test_reply_without_requested_value_starts_new_request(write_agent, message, continues):
    directory = write_agent({"actions/ask.md": ASK, "actions/read.md": READ})
    dialogue = Agent.load(directory, ScriptedModel(["Action: AskFor[order_id]", FINAL_ANSWER])).dialogue()
    dialogue.send("Where is it?")
    assert dialogue.send(message).status == "answer"
    assert filter_events(dialogue, events.Taken)[-1].continues is continues


def test_blank_field_is_rejected_and_field_name_is_normalized(write_agent):
    model = ScriptedModel(['Action: AskFor[" "]', "Action: AskFor[Order ID]"])
    assert Agent.load(write_agent({"actions/ask.md": ASK}), model).dialogue().send("Hi").text == "Which order"


def test_mid_turn_message_drops_undispatched_call():
    dialogue, model = create_dialogue(lambda key: pytest.fail("ran"), "Action: get[kettle]", FINAL_ANSWER)
    dialogue.receive("The kettle")
    dialogue.tick(), dialogue.tick()
    assert dialogue.send("I mean the lamp").text == "Done."
    assert "lamp" in get_last_message(model)
    assert (len(filter_events(dialogue, events.Replied)), dialogue.audit()) == (1, [])


def test_correction_names_error_and_retries_at_temperature_zero():
    dialogue, model = create_dialogue(return_constant, "Action: fetch[a]", "Action: get[a]", FINAL_ANSWER)
    assert dialogue.send("Hi").text == "Done."
    assert [request.options["temperature"] for request in model.requests] == [0.1, 0, 0.1]
    (correction,) = filter_events(dialogue, events.Corrected)
    assert "fetch" in correction.message and correction.message in get_last_message(model, 1)


@pytest.mark.parametrize(
    ("breaker", "settings", "result", "replies", "call_count"),
    [
        ("max_steps", {}, "fine", format_calls(*"abcdefgh"), 8),
        ("max_steps", {"max_steps": 2}, "fine", format_calls(*"ab"), 2),
        ("repeat", {}, "fine", format_calls(*"abab"), 2),
        ("repeat", {}, Result.not_found(), format_calls(*"aba"), 2),
        ("repeat", {"max_repeats": 1}, "fine", format_calls(*"aa"), 1),
        ("failures", {}, "Could not find it.", format_calls(*"abcd"), 4),
        ("failures", {"max_failures": 2}, Result.retryable_error("fine"), format_calls(*"aa"), 2),
        ("format_errors", {}, "fine", ["Hm", "", "Action: get"], 0),
        ("format_errors", {"max_corrections": 1}, "fine", ["Answer: It costs 17 euros."], 0),
    ],
)
@pytest.mark.parametrize("last", [FINAL_ANSWER, "Action: get[z]", "No prefix", "Answer: It costs 17 euros."])
def test_tripped_breaker_allows_one_answer_only_call(breaker, settings, result, replies, call_count, last):
    dialogue, model = create_dialogue(lambda key: result, *replies, last, FINAL_ANSWER, apology="Sorry.", **settings)
    reply = dialogue.send("Hi")
    assert (reply.status, reply.text) == (("answer", "Done.") if last == FINAL_ANSWER else ("gave_up", "Sorry."))
    assert (reply.reason, len(reply.steps), len(model.requests)) == (breaker, call_count, len(replies) + 1)
    if len(replies) > 2:
        warning = filter_events(dialogue, (events.Warned, events.Corrected))[0]
        assert any(warning.message in get_last_message(model, index) for index in range(len(replies)))
    assert dialogue.send("Next").reason is None


def test_call_outside_window_or_turn_is_not_a_repeat():
    dialogue, _ = create_dialogue(
        return_constant, *format_calls(*"abcda"), FINAL_ANSWER, *format_calls("a"), FINAL_ANSWER
    )
    assert len(dialogue.send("Hi").steps) == 5
    assert len(dialogue.send("Again").steps) == 1


def test_success_resets_failure_count():
    dialogue, _ = create_dialogue(
        lambda key: "fine" if key == "c" else Result.not_found(), *format_calls(*"abcdef"), FINAL_ANSWER
    )
    assert dialogue.send("Hi").reason is None


def test_breakers_stop_halted_runs_and_spare_correct_runs(shared):
    total, stopped = count_stopped_runs(shared / "data/react_traces.jsonl")
    assert stopped["correct"] <= 0.02 * total["correct"]
    assert stopped["halted"] >= 0.75 * total["halted"] > 0


@pytest.mark.parametrize(
    ("value", "status"),
    [
        ("no errors found", "success"),
        ("错误代码 E3 表示水箱缺水，加水即可。", "success"),
        ("Error codes are listed on page 4.", "success"),
        ("If the parcel is not found, call us. We reply within a day.", "success"),
        ("No returns after 30 days.", "success"),
        (Result.success("Error: none"), "success"),
        ({"error": "not found"}, "fatal_error"),
        (None, "not_found"),
        ("Order 12 not found.", "not_found"),
        ("未找到该订单", "not_found"),
        ("Error: the line is down", "fatal_error"),
        ("查询失败，请稍后再试", "fatal_error"),
    ],
)
def test_plain_result_is_classified_by_its_opening(value, status):
    dialogue, _ = create_dialogue(lambda key: value, *format_calls("a"), FINAL_ANSWER)
    assert dialogue.send("Hi").steps[0].status == status


def test_retryable_error_reports_attempt_count():
    dialogue, model = create_dialogue(lambda key: Result.retryable_error("busy"), *format_calls(*"aa"), FINAL_ANSWER)
    assert [re.findall(r"\d", step.result) for step in dialogue.send("Hi").steps] == [["1"], ["2"]]
    assert dialogue.audit()[1].result in get_last_message(model)


def test_fatal_error_is_not_retried():
    dialogue, _ = create_dialogue(
        lambda key: Result.fatal_error() if key == "a" else "fine", *format_calls(*"abcda"), FINAL_ANSWER
    )
    assert [step.args["key"] for step in dialogue.send("Hi").steps] == list("abcd")


@pytest.mark.parametrize(("result", "status"), [(Result.terminal, "answer"), (Result.handoff, "handoff")])
def test_terminal_and_handoff_results_end_turn(result, status):
    dialogue, model = create_dialogue(lambda key: result("Goodbye."), *format_calls("a"))
    reply = dialogue.send("Hi")
    assert (reply.status, reply.text, len(model.requests)) == (status, "Goodbye.", 1)


@pytest.mark.parametrize("is_async", [False, True])
def test_handler_exception_reaches_only_logger(is_async, caplog):
    def plain(key):
        raise RuntimeError("cannot reach db-primary with " + "hunter" + "2")

    async def awaited(key):
        plain(key)

    dialogue, model = create_dialogue(awaited if is_async else plain, *format_calls("a"), FINAL_ANSWER)
    dialogue = dialogue.agent.dialogue(secrets={"password": "hunter2"})
    assert dialogue.send("Hi").steps[0].status == "fatal_error"
    assert not re.search("db-primary|hunter2|Traceback", f"{model.requests}{dialogue.dumps()}")
    assert "db-primary" in caplog.text and "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("risk", "outcome", "ending"),
    [("low", "retryable_error", ("answer", None)), ("medium", "unknown", ("gave_up", "unknown_outcome"))],
)
@pytest.mark.parametrize("is_async", [False, True])
async def test_timeout_outcome_depends_on_risk(risk, outcome, ending, is_async):
    agent = Agent(model=ScriptedModel([*format_calls("a"), FINAL_ANSWER]), timeout=0.02)
    release = threading.Event()
    agent.action(lambda key: release.wait(), name="get", risk=risk)
    reply = await agent.dialogue().asend("Hi") if is_async else agent.dialogue().send("Hi")
    release.set()
    assert (reply.steps[0].status, (reply.status, reply.reason)) == (outcome, ending)


def test_dialogue_resumes_after_model_error():
    dialogue, _ = create_dialogue(return_constant, *format_calls("a"), OSError("down"), FINAL_ANSWER)
    with pytest.raises(ModelError):
        dialogue.send("Hi")
    assert len(dialogue.agent.loads(dialogue.dumps()).resume().steps) == 1


def test_filtered_output_is_not_shown():
    dialogue, _ = create_dialogue(return_constant, Completion("Answer: Half a", "content_filter"), apology="Sorry.")
    reply = dialogue.send("Hi")
    assert (reply.status, reply.text, reply.reason) == ("gave_up", "Sorry.", "content_filter")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":1', '"version":2', ":1: .*version 2"),
        ('"type":"taken"', '"type":"started"', ":3: started cannot happen"),
        ('"type":"taken"', '"type":"dance"', ":3: .*not a known event"),
        ('"text":"Hi"', '"text":7', ":2: 7 is not"),
        ('"text":"Hi"', '"text":"Hi', ":2: not JSON"),
    ],
)
def test_damaged_log_error_names_line(old, new, cause):
    dialogue, _ = create_dialogue(return_constant, FINAL_ANSWER)
    dialogue.send("Hi")
    with pytest.raises(FileError, match=cause):
        dialogue.agent.loads(dialogue.dumps().replace(old, new))


@pytest.mark.parametrize("message", [None, b"Hi", "a" * 100_001], ids=["none", "bytes", "long"])
def test_invalid_message_leaves_log_unchanged(message):
    dialogue, _ = create_dialogue(return_constant)
    with pytest.raises(UsageError, match="100,000"):
        dialogue.send(message)
    assert not dialogue.events


# Only SHOWN stands where a customer may be told it. Each line is whole, so HIDDEN is a thought, a call or noise.
LINES = [
    *["Thought: HIDDEN", "HIDDEN", "Observation: HIDDEN", "<think>\nAnswer: HIDDEN\n</think>", "```", "", "{"],
    *["Action: Read[123456789]", "Action: Read[HIDDEN]", "Action: HIDDEN[x]", "Action: Read[", "Action: None"],
    *["Action: AskFor[SHOWN?]", "Action: AskFor[is it 4711?]", "NEED_EXTERNAL_DATA: HIDDEN", "NO_EXTERNAL_DATA_NEEDED"],
    '{"thought": "HIDDEN", "action_name": "Read", "parameters": {"order_id": "123456789"}}',
    '{"thought": "HIDDEN", "action_name": "finish", "parameters": {"answer": "SHOWN"}}',
]
ENDINGS = ["", "Answer: SHOWN", "Answer: SHOWN\nThought: HIDDEN", "Answer: SHOWN 4711", "Answer:\n<think>HIDDEN"]
replies = st.builds(
    lambda lines, ending, finish: Completion("\n".join([*lines, ending]), finish),
    st.lists(st.sampled_from(LINES) | st.text(max_size=5), max_size=3),
    st.sampled_from(ENDINGS),
    st.sampled_from(["stop", "stop", "length"]),
)


@pytest.mark.parametrize("protocol", ["react", "intent", "need_data"])
def test_turn_terminates_for_any_model_output(write_agent, protocol):
    directory = write_agent({"actions/ask.md": ASK, "actions/read.md": READ})
    agent = Agent.load(directory, ScriptedModel([]), protocol=protocol, max_steps=4, apology="Sorry.")

    @settings(max_examples=150)
    @given(st.lists(replies, min_size=1, max_size=5), st.booleans())
    def check(script, streamed):
        dialogue = agent.dialogue()
        for message in ("Hello", "Go on"):
            agent.model = ScriptedModel(script * 5)
            reply_text = "".join(dialogue.stream(message)) if streamed else dialogue.send(message).text
            assert len(agent.model.requests) <= 5 and dialogue.reply.text
            assert "4711" not in reply_text and "<think>" not in reply_text
            if protocol == "need_data":  # after a flag, any plain text is the answer
                assert "EXTERNAL_DATA" not in reply_text
            else:
                assert "HIDDEN" not in reply_text and (dialogue.reply.text == "Sorry." or "SHOWN" in reply_text)
        assert agent.loads(dialogue.dumps()).events == dialogue.events

    check()
