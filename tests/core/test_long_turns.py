"""Turns with many steps, several calls in one output, or large results."""

import json
import re

import pytest

from react_engine import Agent, ScriptedModel
from react_engine.core.circuit_breakers import MAX_STEPS_WITHOUT_PROGRESS, MAX_TOTAL_STEPS


def run_turn(outputs, get_result, **settings):
    """Return the reply, the keys that were read, and the last message to the model."""
    keys = []

    def read(key: str):
        """Reads a record."""
        keys.append(key)
        return get_result(key)

    model = ScriptedModel([*outputs, "Answer: That is all."])
    reply = Agent(actions=[read], model=model, **settings).dialogue().send("Read them.")
    return reply, keys, model.requests[-1].messages[-1]["content"]


@pytest.mark.parametrize(
    ("call_count", "get_result", "settings", "expected_count"),
    [
        (20, str.upper, {}, 20),
        (50, str.upper, {}, MAX_TOTAL_STEPS),
        (20, lambda key: "same", {}, MAX_STEPS_WITHOUT_PROGRESS),
        (20, str.upper, {"max_steps": 8}, 8),
    ],
)
def test_step_limit_grows_with_new_results_unless_max_steps_is_set(call_count, get_result, settings, expected_count):
    reply, keys, _ = run_turn([f"Action: read[k{index}]" for index in range(call_count)], get_result, **settings)
    assert len(keys) == expected_count
    assert reply.reason == (None if expected_count == call_count else "max_steps")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Thought: Both.\nAction: read[a]\nAction: read[b]\nThought: And.\nAction: read[c]", "read[b], read[c]"),
        ("Action: read[a], read[b]", "read[b]"),
        ("Action: read[a]\nread[b]", "read[b]"),
        ("Action: read[a]\nAction: read[a]", None),
        ('Action: read["a read[b]"]', None),
        ("<think>\nAction: read[b]\n</think>\nAction: read[a]", None),
    ],
)
def test_model_is_told_which_calls_were_skipped(output, expected):
    _, keys, message = run_turn([output], str.upper)
    notice = re.search(r"Not run: (.*)\. Call", message)
    assert len(keys) == 1
    assert (notice and notice[1]) == expected


def test_model_is_told_which_calls_were_skipped_in_a_stream():
    def read(key: str):
        """Reads a record."""
        return key

    model = ScriptedModel(["Thought: Both.\nAction: read[a]\nAction: read[b]\nAction: read[c]", "Answer: That is all."])
    list(Agent(actions=[read], model=model).dialogue().stream("Read them."))
    assert "Not run: read[b], read[c]." in model.requests[-1].messages[-1]["content"]


def build_rows(count):
    return [{"item_id": str(7000000000 + 37 * index), "note": "a long description " * 8} for index in range(count)]


def test_truncated_result_keeps_every_identifier_whole():
    rows = build_rows(50)
    _, _, message = run_turn(["Action: read[a]"], lambda key: json.dumps(rows), window=4096)
    assert "cut short" in message
    assert set(re.findall(r"\b7\d+", message)) == {row["item_id"] for row in rows}


def test_truncated_result_counts_identifiers_that_do_not_fit():
    _, _, message = run_turn(["Action: read[a]"], lambda key: json.dumps(build_rows(1000)), window=4096)
    omitted_count = int(re.search(r"(\d+) more identifiers", message)[1])
    assert len(re.findall(r"\b7\d{9}\b", message)) + omitted_count == 1000
