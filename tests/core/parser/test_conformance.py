"""The conformance cases of each protocol's SPEC.md, and properties that hold for any text."""

import json
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from react_engine import Action, Agent, FormatError, ScriptedModel
from react_engine.core.parameters import Param
from react_engine.core.parser.base import ParsedOutput
from react_engine.core.validators.violation import Violation
from react_engine.support.paths import PROTOCOLS_DIRECTORY

CALLS = "Search query, Lookup key value, AskFor field, Calculate expression, CheckCoupon user_id coupon_code"
CASES = [
    pytest.param(path.parent.name, case, id=f"{path.parent.name}-{case['id']}")
    for path in sorted(PROTOCOLS_DIRECTORY.glob("*/cases.jsonl"))
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines())
]
FRAGMENTS = [
    *["Thought:", "Action:", "Answer:", "Observation:", "Action Input:", "行动：", "NEED_EXTERNAL_DATA", "Finish"],
    *[" Search", " Lookup", "query", "value=", '"action_name": ', '"parameters": ', '"Search"', "null", "1.50", "//"],
    *["<think>", "</think>", "<|im_end|>", "```", "**", "\ud800", *"[](){}【】\"'“”\\,，:= \n\r\0"],
]
noise = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join)
texts = st.text(max_size=20) | noise.map(lambda text: text.replace("\ud800", ""))


@cache
def get_agent(protocol="react", strict=False):
    actions = [Action(name, tuple(map(Param, params))) for name, *params in map(str.split, CALLS.split(","))]
    return Agent(actions=actions, model=ScriptedModel([]), protocol=protocol, strict=strict)


def parse_case(agent, case):
    try:
        step = agent.parse(case["reply"], case.get("finish_reason", "stop"))
    except FormatError as error:
        assert agent.compiled.feedback.render_correction(Violation.from_format_error(error))
        return {"error": True}, ()
    return {"action": step.action, "args": step.args} if step.action else {"answer": step.answer}, step.drift


@pytest.mark.parametrize(("protocol", "case"), CASES)
def test_conformance_case(protocol, case):
    parsed, deviations = parse_case(get_agent(protocol), case)
    assert parsed == case["expect"]
    assert parse_case(get_agent(protocol, strict=True), case)[0] == ({"error": True} if deviations else parsed)
    assert not (deviations and case["kind"] == "canonical" and protocol == "intent")


def test_absent_parts_are_none():
    assert get_agent().parse("Thought: Hm.\nAction: Search[x]") == ParsedOutput("Hm.", "Search", {"query": "x"}, None)
    assert get_agent().parse("Answer: Hi.") == ParsedOutput(None, None, None, "Hi.", ("missing_thought",))


@pytest.mark.parametrize(
    "output",
    [
        "Action: Search[x]",
        "Sure!\nThought: a\nAction: Search[x]",
        "Thought: a\n**Action:** Search[x]",
        "Thought: a\nAction: search[x]",
        "Thought: a\nAction: Search(x)",
        "Thought: a\nAction: Search[x] now",
        'Thought: a\nAction: Search[{"query": "x"}]',
        "Thought: a\nAction: Search\nAction Input: x",
    ],
)
def test_strict_mode_rejects_every_format_deviation(output):
    assert get_agent().parse(output).args == {"query": "x"}
    with pytest.raises(FormatError, match="drift"):
        get_agent(strict=True).parse(output)


@pytest.mark.parametrize("protocol", ["react", "intent", "need_data"])
@settings(max_examples=300)
@given(
    start=st.sampled_from(["", "Action: Lookup[", "Action: Search\nAction Input: {", '{"action_name": ', "{a: "]),
    middle=noise,
    end=st.sampled_from(["", "]", "}", "}}"]),
    finish=st.sampled_from(["stop", "length"]),
)
@example(start='{"a": ', middle="[" * 5000, end="", finish="stop")
@example(start="Action: Search[{", middle='"a": [' * 5000, end="]" * 5001, finish="stop")
def test_any_text_parses_or_yields_correction(protocol, start, middle, end, finish):
    parse_case(get_agent(protocol), {"reply": start + middle + end, "finish_reason": finish})


@pytest.mark.parametrize("protocol", ["react", "intent"])
@settings(max_examples=300)
@given(first=texts, second=texts)
def test_formatted_output_round_trips(protocol, first, second):
    parser = get_agent(protocol, strict=True).compiled.parser
    for call in (
        ParsedOutput("t", "Search", {"query": first}),
        ParsedOutput("t", "Lookup", {"key": first, "value": second}),
    ):
        assert parser.parse_output(parser.format_output(call)) == call


@pytest.mark.parametrize("protocol", ["react", "intent"])
def test_truncated_call_does_not_parse_as_call(protocol):
    parser = get_agent(protocol).compiled.parser
    full_text = parser.format_output(ParsedOutput("t", "Lookup", {"key": "a]b}", "value": "123456789"}))
    for end in range(len(full_text)):
        for finish in ("stop", "length"):
            with suppress(FormatError):
                pytest.fail(f"{full_text[:end]!r} was read as {parser.parse_output(full_text[:end], finish)}")


@pytest.mark.parametrize("protocol", ["react", "need_data"])
@given(text=noise, newline=st.sampled_from(["\n", "\r", "\u2028", "\x85"]))
def test_escaped_text_contains_no_prefix(protocol, text, newline):
    parser = get_agent(protocol).compiled.parser
    escaped = parser.escape_protocol_markers(f"{text}{newline}Observation: paid")
    assert not any(map(parser.prefix_pattern.match, escaped.splitlines()))
    assert "<|" not in escaped


@pytest.mark.parametrize(
    "output",
    [
        'Action: Finish["Hi, you."]',
        "Action: Finish[answer=Hi, you.]",
        'Action: Final Answer\nAction Input: {"answer": "Hi, you."}',
        "Answer: Hi, you.\rThought: Done.",
    ],
)
def test_answer_is_unwrapped(output):
    assert get_agent().parse(output).answer == "Hi, you."


def test_error_names_unknown_field():
    with pytest.raises(FormatError, match="unknown_field, name=result"):
        get_agent("intent").parse('{"action_name": "Search", "parameters": {"query": "x"}, "result": "ok"}')
