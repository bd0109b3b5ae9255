"""Content that only an example supplies reaches neither a call nor a customer."""

import pytest

from react_engine import Agent, ScriptedModel
from react_engine.core import events as e

ACTION = "---\ncall: Forecast[city]\nhandler: host\n---\nGives the forecast.\n"
EXAMPLE = (
    "## Example\nUser: Will it rain in Bergen?\nAction: Forecast[Bergen]\nObservation: sky: rain\n"
    "Answer: Expect rain in Bergen.\n"
)


def get_faults(write_agent, message, step, example=EXAMPLE, language="en"):
    files = {"agent.md": f"---\nlanguage: {language}\n---\nYou help.", "actions/forecast.md": ACTION + example}
    dialogue = Agent.load(write_agent(files), ScriptedModel([step, "Answer: Which city?"])).dialogue()
    dialogue.send(message)
    return [event.fault for event in dialogue.events if isinstance(event, e.Corrected)]


@pytest.mark.parametrize(
    ("step", "fault"), [("Action: Forecast[Bergen]", "ungrounded"), ("Answer: It is sunny in Bergen.", "recited")]
)
def test_example_value_needs_a_source(write_agent, step, fault):
    assert get_faults(write_agent, "How is the weather?", step) == [fault]
    assert get_faults(write_agent, "How is the weather in bergen?", step) == []


@pytest.mark.parametrize(
    ("language", "step", "fault"),
    [
        ("en", 'Action: Forecast["<a value that the user gave>"]', "ungrounded"),
        ("en", "Answer: <your reply to the user>", "recited"),
        ("zh", 'Action: Forecast["用户给出的值"]', "ungrounded"),
        ("zh", "Answer: <给用户的答复>", "recited"),
    ],
)
def test_placeholder_of_a_built_in_example_is_refused(write_agent, language, step, fault):
    assert get_faults(write_agent, "Hello", step, "", language) == [fault]
