import subprocess
import sys

import pytest

import react_engine
from react_engine import Agent, ModelError, ScriptedModel, UsageError
from react_engine.core.compiled_agent import CompiledAgent

PUBLIC_NAMES = """Action Agent Citation Completion Context ContextOverflowError Dialogue EngineError Extraction
ExtractionError Extractor FileError FormatError Grounded IdempotencyKey LocalModel ModelError OpenAIModel Proposal Reply
Result Retraction ScriptedModel State Status Step StoreError Text Usage UsageError aextract calculate extract"""
BUNDLED_AGENTS = ["after_sales", "after_sales_zh"]


def test_public_names_are_pinned():
    assert set(react_engine.__all__) == set(PUBLIC_NAMES.split())
    assert all(getattr(react_engine, name) for name in react_engine.__all__)
    assert list(react_engine.Status) == [
        "answer",
        "question",
        "confirm",
        "action",
        "handoff",
        "pending_approval",
        "gave_up",
    ]


def test_agent_with_python_handlers_imports_no_heavy_module():
    code = """
import sys
before = set(sys.modules)
from react_engine import Agent, Context, ScriptedModel
def price(item: str, count: int, user_id: Context[str]): return "cheap"
agent = Agent("You help.", [price])
agent.model = ScriptedModel(["Action: price[tea, 2]", "Answer: 2 are cheap."])
assert agent.dialogue(context={"user_id": "ann"}).send("2 teas?").steps
files = (getattr(sys.modules[name], "__file__", None) or "" for name in set(sys.modules) - before)
print(*{file.partition("site-packages")[2][1:].replace("\\\\", "/").split("/")[0] for file in files})
"""
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    imported = set(process.stdout.split()) - {"async_timeout", "typing_extensions.py"}  # backports for Python 3.10
    assert {"regex", "yaml"} <= imported <= {"regex", "yaml", "dotenv", "react_engine"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"max_step": 3}, "did you mean 'max_steps'"),
        ({"max_steps": True}, "whole number"),
        ({"trace": "no"}, "true or false"),
        ({"language": None}, "must be text"),
        ({"deadline": 0}, "above 0"),
        ({"model": "qwen"}, "OpenAIModel"),
    ],
)
def test_invalid_constructor_arguments_raise(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        Agent(**arguments)


def test_missing_model_raises_at_first_call():
    dialogue = Agent("You help.").dialogue()
    with pytest.raises((ModelError, UsageError), match="MODEL_NAME"):
        dialogue.send("Hi")


def test_context_and_saved_dialogue_are_validated():
    agent = Agent(model=ScriptedModel([]))
    with pytest.raises(UsageError, match="JSON"):
        agent.dialogue(context={"connection": object()})
    with pytest.raises(UsageError, match="not bytes"):
        agent.loads(agent.dialogue().dumps().encode())


def test_secret_typed_by_customer_is_not_saved():
    dialogue = Agent(model=ScriptedModel(["Answer: Ok."])).dialogue(secrets={"token": "sesame"})
    dialogue.send("My token is sesame")
    assert "sesame" not in dialogue.dumps()


@pytest.mark.parametrize("protocol", ["react", "intent"])
@pytest.mark.parametrize("name", BUNDLED_AGENTS)
def test_bundled_agent_loads_without_warning(name, protocol, caplog):
    spec = Agent.load(name, ScriptedModel([]), protocol=protocol, strict=True).spec
    assert {"Search", "Lookup", "AskFor", "Calculate", "CheckCoupon", "RecordComplaint"} <= spec.actions.keys()
    assert any(action.terminal == "handoff" for action in spec.actions.values())
    assert (spec.actions["CancelOrder"].risk, caplog.text) == ("high", "")
    compiled = CompiledAgent(spec)
    outputs = [message["content"] for message in compiled.prompt_prefix.messages if message["role"] == "assistant"]
    assert all(map(compiled.parser.parse_output, outputs))


@pytest.mark.parametrize("name", BUNDLED_AGENTS)
@pytest.mark.parametrize(("user", "status"), [("u1001", "success"), ("u1002", "not_found")])
def test_bundled_agent_reads_only_own_orders(name, user, status):
    replies = ["Action: Lookup[order_status, 123456789]", "Action: CancelOrder[123456789]", *["Answer: Ok."] * 4]
    dialogue = Agent.load(name, ScriptedModel(replies)).dialogue(context={"user_id": user})
    reply = dialogue.send("Please cancel 取消订单 123456789")
    assert (reply.steps[0].status, reply.status == "confirm") == (status, status == "success")
    assert ("299.00" in reply.steps[0].result) == (status == "success")
