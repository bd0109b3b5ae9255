import json
from pathlib import Path

import pytest
from pydantic import BaseModel

from react_engine import Agent, Context, Extractor, FileError, ScriptedModel


class Address(BaseModel):
    town: str


def format_action(call):
    return f"Thought: I ask.\nAction: {call}"


def format_answer(text):
    return f"Thought: I know.\nAnswer: {text}"


def create_outer_agent(inner, *replies):
    return Agent(actions=[inner.as_action("Inner", "Helps.")], model=ScriptedModel(replies))


def write_file(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_extractor_action_uses_own_model():
    extractor = Extractor(Address, ScriptedModel(['{"town": "Leeds"}']))
    reply = (
        create_outer_agent(extractor, format_action("Inner[I moved to Leeds]"), format_answer("Noted."))
        .dialogue()
        .send("I moved to Leeds")
    )
    assert [(step.status, json.loads(step.result)) for step in reply.steps] == [("success", {"town": "Leeds"})]


def test_failed_extraction_fails_call():
    extractor = Extractor(Address, ScriptedModel(["{}"]), retries=0)
    (step,) = (
        create_outer_agent(extractor, format_action("Inner[hello]"), format_answer("Where?"))
        .dialogue()
        .send("hello")
        .steps
    )
    assert (step.status, json.loads(step.result)) == ("fatal_error", {"town": "Field required"})


async def test_inner_agent_receives_context_and_logs_no_secret():
    def balance(user_id: Context[str], token: Context[str]) -> str:
        """Reads the balance."""
        return f"{user_id} has 15 euros, says {token}"

    inner = Agent(actions=[balance], model=ScriptedModel([format_action("balance[]"), format_answer("15 euros.")]))
    logs = []
    inner.observers.append(lambda *log: logs.append(log))
    agent = create_outer_agent(inner, format_action("Inner[What is the balance?]"), format_answer("You have 15 euros."))
    reply = await agent.dialogue(context={"user_id": "1"}, secrets={"token": "s3cret"}).asend("My balance?")
    assert (reply.text, reply.steps[0].result) == ("You have 15 euros.", "15 euros.")
    assert logs[0][0].context == {"user_id": "1"}
    assert "1 has 15 euros" in repr(logs)
    assert "s3cret" not in repr(logs)


def test_ungrounded_identifier_is_not_forwarded_to_inner_agent():
    inner = Agent(model=ScriptedModel([]))
    reply = (
        create_outer_agent(inner, format_action("Inner[Where is order 987654321?]"), format_answer("Which order?"))
        .dialogue()
        .send("My order?")
    )
    assert (reply.steps, inner.model.requests) == ([], [])


def test_inner_call_requiring_confirmation_never_runs():
    inner = Agent(model=ScriptedModel([format_action("wipe[]")]))
    executed_calls = []
    inner.action(lambda: executed_calls.append(True), name="wipe", description="Wipes it.", risk="high")
    dialogue = create_outer_agent(
        inner, format_action("Inner[wipe it]"), format_answer("I cannot."), format_answer("No.")
    ).dialogue()
    (step,) = dialogue.send("Wipe it").steps
    dialogue.send("yes")
    assert (executed_calls, step.status) == ([], "fatal_error")
    assert "wipe was not run" in step.result


def test_inner_agent_with_effects_raises_risk():
    inner = Agent(model=ScriptedModel([]))
    assert inner.as_action("A", "a").risk == "low"
    inner.action(lambda: None, name="note", description="Notes it.", risk="medium")
    assert inner.as_action("A", "a").risk == "medium"


def test_inner_question_is_returned_to_outer_model():
    write_file("desk/agent.md", "You look up orders.")
    write_file("desk/actions/ask.md", "---\ncall: AskFor[field]\nhandler: ask\n---\nAsks.")
    inner = Agent.load("desk", ScriptedModel([format_action("AskFor[order_id]")]))
    (step,) = (
        create_outer_agent(inner, format_action("Inner[Where is it?]"), format_answer("Which order?"))
        .dialogue()
        .send("Where is it?")
        .steps
    )
    assert step.result.startswith("Could you tell me your order id?\n(Ask the user")


def test_action_files_nest_and_use_the_callers_model_by_default():
    write_file("front/agent.md", "You route.")
    write_file("front/actions/a.md", "---\ncall: Billing[request]\nhandler: agent\nagent: ../billing\n---\nBills.")
    write_file("front/actions/b.md", "---\ncall: Read[text]\nhandler: extract\ntask: town.yaml\n---\nReads.")
    write_file("front/town.yaml", "schema: {town: string}")
    write_file("billing/agent.md", "You know the bills.")
    model = ScriptedModel(
        [
            format_action("Billing[paid?]"),
            format_answer("Paid."),
            format_action("Read[Leeds]"),
            '{"town": "Leeds"}',
            format_answer("Ok."),
        ]
    )
    reply = Agent.load("front", model).dialogue().send("Paid? I live in Leeds")
    assert [step.result for step in reply.steps] == ["Paid.", '{"town": "Leeds"}']
    assert "You know the bills." in model.requests[1].messages[0]["content"]


def test_action_file_selects_inner_model(monkeypatch):
    models = {"small": ScriptedModel([format_answer("Paid.")])}
    monkeypatch.setattr("react_engine.subagents.create_named_model", models.get)
    write_file("front/agent.md", "")
    write_file(
        "front/actions/a.md", "---\ncall: Billing[request]\nhandler: agent\nagent: billing\nmodel: small\n---\nBills."
    )
    write_file("prompts/billing/agent.md", "")
    reply = (
        Agent.load("front", ScriptedModel([format_action("Billing[paid?]"), format_answer("Yes.")]))
        .dialogue()
        .send("Paid?")
    )
    assert reply.steps[0].result == "Paid."


def test_load_cycle_error_names_path():
    for name, other in ("ab", "ba"):
        write_file(f"{name}/agent.md", "")
        write_file(f"{name}/actions/x.md", f"---\ncall: X[request]\nhandler: agent\nagent: ../{other}\n---\nX.")
    with pytest.raises(FileError, match=r"x.md:4: an agent cannot call itself: a -> b -> a"):
        Agent.load("a", ScriptedModel([]))
