"""The exact step at which each circuit breaker warns and trips."""

import pytest

from react_engine import Agent, Result, ScriptedModel
from react_engine.core import events


def run_calls(keys, result="fine", **settings):
    """Return the dialogue in which the model calls `get_item` with each key and then answers."""
    model = ScriptedModel([*(f"Action: get_item[{key}]" for key in keys), "Answer: Anything else?"])
    agent = Agent(model=model, **settings)
    agent.action(lambda key: result, name="get_item", risk="low")
    dialogue = agent.dialogue()
    dialogue.send("Hi")
    return dialogue


def list_breaker_events(dialogue):
    """Return (model calls so far, event type, breaker) for each warning and trip."""
    step_count = 0
    breaker_events = []
    for event in dialogue.events:
        step_count += isinstance(event, events.Generated)
        if isinstance(event, (events.Warned, events.Tripped)):
            breaker_events.append((step_count, type(event).__name__, event.breaker))
    return breaker_events


def test_step_breaker_warns_one_step_before_limit():
    dialogue = run_calls("abcd", max_steps=4)
    assert list_breaker_events(dialogue) == [(3, "Warned", "max_steps"), (4, "Tripped", "max_steps")]


def test_failure_breaker_warns_one_failure_before_limit():
    dialogue = run_calls("abcd", Result.retryable_error())
    assert list_breaker_events(dialogue) == [(3, "Warned", "failures"), (4, "Tripped", "failures")]


def test_failure_breaker_does_not_warn_before_first_failure():
    assert list_breaker_events(run_calls("ab", max_failures=1)) == []


def test_repeat_breaker_warns_after_call_that_found_nothing():
    dialogue = run_calls("aa", Result.not_found())
    assert list_breaker_events(dialogue) == [(1, "Warned", "repeat"), (2, "Tripped", "repeat")]


@pytest.mark.parametrize(("keys", "executed_count"), [("abca", 3), ("abcda", 5)])
def test_repeat_detection_covers_last_three_calls(keys, executed_count):
    assert len(run_calls(keys).audit()) == executed_count
