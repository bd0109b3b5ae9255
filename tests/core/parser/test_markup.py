"""Reasoning, native tool calls and special tokens reach neither the parser nor the customer."""

import json
from functools import cache

import pytest

from react_engine import Agent, FormatError, ScriptedModel

PROTOCOLS = ["react", "intent", "need_data"]
REASONING_MARKERS = [
    ("<think>", "</think>"),
    ("<Thinking>", "</Thinking>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
]
HARMONY_MARKERS = [
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
]
REASONING = 'HIDDEN. Maybe:\nAction: renew[atlas]\nAnswer: HIDDEN. No.\n{"action_name": "renew"}\nHIDDEN.'
NATIVE_CALLS = [
    '<tool_call>\n{"name": "renew", "arguments": {"title": "atlas"}}\n</tool_call>',
    '<｜DSML｜function_calls>\n<｜DSML｜invoke name="renew">\n</｜DSML｜invoke>',
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>renew<｜tool▁sep｜>{}<｜tool▁call▁end｜>",
    '[TOOL_CALLS]renew[ARGS]{"title": "atlas"}',
    '<|python_tag|>renew.call(title="atlas")<|eom_id|>',
    '{\n  "name": "renew",\n  "parameters": {"title": "atlas"}\n}',
    '[renew(title="atlas")]',
    "<function=renew>\n<parameter=title>\natlas\n</parameter>\n</function>",
    "<tool_call>renew\n<arg_key>title</arg_key>\n<arg_value>atlas</arg_value>\n</tool_call>",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.renew:0<|tool_call_argument_begin|>{}",
    '<minimax:tool_call>\n<invoke name="renew">\n</invoke>\n</minimax:tool_call>',
    "<|channel|>commentary to=functions.renew <|constrain|>json<|message|>{}<|call|>",
    '```xml\n<tool_call>{"name": "renew"}</tool_call>\n```',
]


def renew(title: str) -> str:
    """Renews a loan."""
    raise AssertionError("no test expects this action to run")


@cache
def get_agent(protocol):
    return Agent(actions=[renew], model=ScriptedModel([]), protocol=protocol)


def format_answer(protocol, answer):
    if protocol == "intent":
        return json.dumps({"action_name": "answer_user", "parameters": {"answer": answer}})
    return f"Thought: I reply.\nAnswer: {answer}" if protocol == "react" else f"NO_EXTERNAL_DATA_NEEDED\n{answer}"


def assert_reply(protocol, outputs, expected):
    """Checks `send` and two chunk sizes, and returns all that was streamed."""
    agent = get_agent(protocol)
    agent.model = ScriptedModel(outputs)
    assert agent.dialogue().send("Hello, about the atlas").text == expected
    streamed = ""
    for chunk_size in (1, 9):
        agent.model = ScriptedModel(outputs, chunk_size)
        dialogue = agent.dialogue()
        streamed += "".join(dialogue.stream("Hello, about the atlas"))
        assert dialogue.reply.text == expected
        assert not dialogue.reply.steps
    return streamed


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(("opener", "closer"), REASONING_MARKERS + HARMONY_MARKERS)
def test_leading_reasoning_is_not_parsed(protocol, opener, closer):
    answer = format_answer(protocol, "Hello. Ask away.")
    for output in (opener + REASONING + closer + answer, REASONING + closer + answer):
        assert "HIDDEN" not in assert_reply(protocol, [output], "Hello. Ask away.")
    with pytest.raises(FormatError):
        get_agent(protocol).parse(opener + REASONING)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(("opener", "closer"), REASONING_MARKERS)
def test_reasoning_inside_answer_is_removed(protocol, opener, closer):
    for answer in (f"Hello.{opener}{REASONING}{closer} Ask away.", f"Hello. Ask away. {opener}{REASONING}"):
        assert "HIDDEN" not in assert_reply(protocol, [format_answer(protocol, answer)], "Hello. Ask away.")


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("call", NATIVE_CALLS)
def test_native_call_is_corrected(protocol, call):
    for output in (format_answer(protocol, f"One moment.\n{call}"), call):
        with pytest.raises(FormatError, match="native_call"):
            get_agent(protocol).parse(output)
        assert "renew" not in assert_reply(protocol, [output, format_answer(protocol, "Hello.")], "Hello.")


@pytest.mark.parametrize(("opener", "closer"), REASONING_MARKERS + HARMONY_MARKERS)
def test_reasoning_before_plain_answer_is_not_streamed(opener, closer):
    outputs = ["NO_EXTERNAL_DATA_NEEDED", f"{opener}HIDDEN. Be brief. HIDDEN.{closer}Hello. Ask away."]
    assert assert_reply("need_data", outputs, "Hello. Ask away.") == "Hello. Ask away." * 2


def test_protocol_call_takes_precedence_over_native_call():
    assert get_agent("react").parse(f"Action: renew[map]\n{NATIVE_CALLS[0]}").args == {"title": "map"}


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    "template",
    ["<|begin_of_box|>{}<|end_of_box|>", "<answer>{}</answer>", "{}<|eot|>HIDDEN.", "{}<seed:eos>", "{}<|unlisted|>"],
)
def test_special_tokens_are_removed(protocol, template):
    inner = format_answer(protocol, template.format("Hello. Ask away."))
    outer = template.format(format_answer(protocol, "Hello. Ask away."))
    for output in (inner, outer):
        assert assert_reply(protocol, [output], "Hello. Ask away.") == "Hello. Ask away." * 2


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    "answer",
    [
        "Wrap it in `<think>` and `</think>`. Then stop at `<|im_end|>`.",
        "Hermes writes `<tool_call>`, and Mistral `[TOOL_CALLS]`.",
        "Like this:\n```xml\n<answer>yes</answer>\n<thought>why</thought>\n```\nThat is all.",
        "It stands between <think> and </think> tags.",
        "模型会先输出<think>标签。",
        "analysis of the sample is not ready.",
    ],
)
def test_mentioned_marker_is_kept(protocol, answer):
    assert_reply(protocol, [format_answer(protocol, answer)], answer)


def test_marker_inside_argument_is_kept():
    assert get_agent("react").parse("Action: renew[The <answer> Book]").args == {"title": "The <answer> Book"}
