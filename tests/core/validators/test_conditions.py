"""The steps that a constrained model is offered, later in a dialogue."""

import pytest

from react_engine import Agent, ScriptedModel
from react_engine.core import events
from react_engine.core.state_machine import StateMachine

ACCOUNT = r"{pattern: 'AC\d', grounded: true}"


def list_allowed_steps(agent, earlier, request):
    """Each open step as a word, followed by the identifiers that it may take."""
    dialogue = agent.dialogue(context={"user_id": "u1001"})
    if earlier:
        message, call = earlier
        agent.model = ScriptedModel([f"Action: {call}", "Answer: Noted."])
        assert dialogue.send(message).steps
    machine = StateMachine(agent.compiled, dialogue.header, [*dialogue.events, events.Received(0, request)])
    machine.tick(0)
    allowed_steps = machine.get_recommended_steps()
    steps = {"Answer"} if allowed_steps.allows_answer else set()
    for allowed in allowed_steps.actions:
        values = {
            value for param in allowed.action.params if param.grounded for value in allowed.allowed_values[param.name]
        }
        steps.add(" ".join([allowed.action.name, *sorted(values)]))
    return steps


@pytest.fixture
def bank(write_agent):
    def action(name, params, when):
        rules = ", ".join(f"{param}: {ACCOUNT}" for param in params)
        head = f"call: {name}[{', '.join(params)}]\nparams: {{{rules}}}\nwhen: {{{when}}}"
        return f"---\n{head}\nhandler: reply\ntext: Done.\n---\nActs."

    files = {
        "actions/ask.md": "---\ncall: AskFor[field]\nhandler: ask\nquestions: {account: Which one}\n---\nAsks.",
        "actions/close.md": action("Close", ["account"], "says: close, due: close, after: Read"),
        "actions/freeze.md": action("Freeze", ["account"], "says: freeze, due: freeze"),
        "actions/move.md": action("Move", ["source", "target"], "says: move, due: 'move.*'"),
        "actions/read.md": action("Read", ["account"], r"due: ['AC\d', balance]"),
    }
    return Agent.load(write_agent(files), ScriptedModel([]))


@pytest.mark.parametrize(
    ("request_", "steps"),
    [
        ("And AC2?", {"Read AC2"}),
        ("The balance of my other account?", {"Read AC1", "AskFor"}),
        ("Move it all to AC2", {"Move AC1 AC2"}),
        ("Freeze that one, and show AC2", {"Freeze AC1 AC2"}),
        ("Close AC1", {"Close AC1"}),
        ("Close AC2", {"Read AC2"}),
        ("Keep AC1. Close AC2", {"Read AC1 AC2"}),
    ],
)
def test_due_action_is_not_forced_on_wrong_identifier(bank, request_, steps):
    assert list_allowed_steps(bank, ("Show AC1", "Read[AC1]"), request_) == steps
