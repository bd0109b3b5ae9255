"""Every output that a grammar generates passes strict parsing and validation, and llama.cpp compiles the grammars."""

import re

import pytest

from react_engine import Action, Agent, FormatError, OpenAIModel, ScriptedModel
from react_engine.core import events
from react_engine.core.actions import Conditions
from react_engine.core.completion import Constraint
from react_engine.core.handler_behavior import RUNS_ON_HOST
from react_engine.core.parameters import Param
from react_engine.core.state_machine import StateMachine
from tests.core.grammar.gbnf_sampler import generate_samples

PROTOCOLS = ["react", "intent", "need_data"]
SCHEMAS = {
    "text": {"type": "string"},
    "short": {"type": "string", "minLength": 2, "maxLength": 4},
    "code": {"type": "string", "pattern": r"^(?:#?[A-Z]{2}|退)-\d{1,3}$"},
    "choice": {"type": "string", "enum": ["退货", 'say "hi"', "a, b]", "null", "007", "<think>", "a\\b", "\fab"]},
    "long": {"type": "string", "minLength": 1},
    "serial": {"type": "string", "pattern": r"^[A-Z\-0-9]{3}(a|)_b$"},
    "single": {"type": "array", "items": {"type": "integer"}, "maxItems": 1},
    "count": {"type": "integer"},
    "few": {"type": "integer", "minimum": 1, "maximum": 5},
    "number": {"type": "number"},
    "money": {"type": "string", "format": "decimal"},
    "flag": {"type": "boolean"},
    "day": {"type": "string", "format": "date"},
    "moment": {"type": "string", "format": "date-time"},
    "words": {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 3},
    "either": {"type": ["integer", "string"]},
    "point": {"type": "object", "properties": {"x": {"type": "number"}, "名": {"type": "string"}}, "required": ["x"]},
    "anything": {},
}


def create_actions(schema):
    """Yield actions with a single, positional and named arguments, because each has its own syntax."""
    for index, (names, required) in enumerate([("a", "a"), ("a", ""), ("ab", "ab"), ("abc", "b")]):
        yield Action.from_schema(f"Do{index}", "", {"properties": dict.fromkeys(names, schema), "required": required})


def create_machine(agent, message):
    machine = StateMachine(agent.compiled, agent.dialogue().header, [events.Received(0, message)])
    machine.tick(0)
    return machine


def build_grammar(machine):
    return machine.build_constraint().grammar()


def create_typed_agent(protocol, schema_names, **settings):
    actions = [
        Action(f"{action.name}_{schema_name}", action.params, behavior=RUNS_ON_HOST)
        for schema_name in schema_names
        for action in create_actions(SCHEMAS[schema_name])
    ]
    return Agent(actions=actions, model=ScriptedModel([]), protocol=protocol, strict=True, **settings)


def has_duplicate_key(output):
    """No grammar can rule this out in an object whose keys are free."""
    keys = re.findall(r'("(?:[^"\\]|\\.)*"): ', output)
    return len(set(keys)) < len(keys)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("schema_name", SCHEMAS)
def test_every_generated_output_parses_strictly(protocol, schema_name):
    agent = create_typed_agent(protocol, [schema_name], thoughts=schema_name != "flag")
    call_count = 0
    for output in generate_samples(build_grammar(create_machine(agent, "Hi")), 120):
        try:
            if (step := agent.parse(output)).action:
                action = agent.spec.actions[step.action]
                if action.get_missing_params(step.args):
                    assert "?" in output or "？" in output
                    continue
                action.validate_arguments(step.args)
                call_count += 1
        except FormatError as error:
            if not (schema_name == "anything" and has_duplicate_key(output)):
                pytest.fail(f"{output!r}: {error}")
    assert call_count > 20


ORDER_KEYS = "params: {order: {pattern: '\\d{9}', grounded: true}}\nhandler: reply\ntext: paid"
AGENT_FILES = {
    "actions/read.md": f"---\ncall: Read[order]\n{ORDER_KEYS}\n---\nReads.",
    "actions/cancel.md": f"---\ncall: Cancel[order]\n{ORDER_KEYS}\nwhen: {{after: Read}}\n---\nCancels.",
    "actions/ask.md": "---\ncall: AskFor[field]\nhandler: ask\nquestions: {order: Which one}\n---\nAsks.",
    "actions/calculate.md": "---\ncall: Calculate[expression]\nhandler: calculate\n---\nCalculates.",
}


def sample_allowed_steps(machine):
    """Return the steps that the grammar generates, and assert that each call passes validation."""
    steps = set()
    for output in generate_samples(build_grammar(machine), 120):
        step = machine.parser.parse_output(output, has_observation_or_deferral=machine.turn.has_observation_or_deferral)
        if step.action:
            trial_machine = StateMachine(machine.agent, machine.header, machine.events)
            trial_machine.append_events([events.Called(0, None, step.action, step.args)])
            trial_machine.tick(0)
            assert isinstance(trial_machine.events[-1], (events.Dispatched, events.Held)), output
        steps.add((step.action or "answer") + (step.args or {}).get("order", "")[:1])
    return steps


@pytest.mark.parametrize("protocol", ["react", "intent"])
def test_grammar_allows_only_applicable_steps(write_agent, protocol):
    agent = Agent.load(write_agent(AGENT_FILES), ScriptedModel([]), protocol=protocol, strict=True)
    assert sample_allowed_steps(create_machine(agent, "Hello")) == {"AskFor", "answer"}
    machine = create_machine(agent, "15% of 111111111 or 222222222")
    assert sample_allowed_steps(machine) == {"Read1", "Read2", "Calculate", "answer"}
    machine.append_events([events.Called(0, None, "Read", {"order": "111111111"}), events.Dispatched(0, "handler")])
    machine.record_result(0, "paid")
    assert sample_allowed_steps(machine) == {"Read2", "Cancel1", "Calculate", "answer"}
    machine.append_events([events.Tripped(0, "max_steps", "")])
    assert sample_allowed_steps(machine) == {"answer"}


def test_prompt_shows_quotes_that_grammar_forces():
    properties = {name: SCHEMAS[name] for name in ("text", "day", "count", "words")}
    agent = Agent(actions=[Action.from_schema("Do", "", {"properties": properties})], model=ScriptedModel([]))
    assert 'Do[text="...", day="...", count=..., words=[...]]' in agent.compiled.prompt_prefix.messages[0]["content"]


def test_soft_conditions_restrict_grammar(write_agent):
    read_action = AGENT_FILES["actions/read.md"].replace(
        "handler:", "when: {soft: true, due: where, unless: why}\nhandler:"
    )
    agent = Agent.load(write_agent(AGENT_FILES | {"actions/read.md": read_action}), ScriptedModel([]), strict=True)
    assert sample_allowed_steps(create_machine(agent, "Where is 111111111?")) == {"Read1"}
    assert "Read1" not in sample_allowed_steps(create_machine(agent, "Why 111111111?"))


@pytest.fixture(params=["TEST_LLAMA_SERVER_URL", "TEST_LLAMA_CPP_PYTHON_URL"])
def llama_model(request, service):
    return OpenAIModel("smollm2", service(request.param))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_llama_cpp_compiles_every_kind_of_rule(llama_model, protocol):
    """llama.cpp may ignore an invalid grammar, so only the marker in the output proves that it compiled."""
    grammar = build_grammar(create_machine(create_typed_agent(protocol, SCHEMAS), "Hi")).replace(
        "root ::= ", 'root ::= "@7" ', 1
    )
    messages = [{"role": "user", "content": "Hi"}]
    assert llama_model.complete(messages, max_tokens=4, constraint=Constraint(lambda: grammar)).text.startswith("@7")


@pytest.mark.parametrize("protocol", ["react", "intent"])
def test_llama_cpp_generates_chinese_and_quotes(llama_model, protocol):
    value = '退货 "7" a\\b]'
    action = Action("查询", (Param("词", {"type": "string", "enum": [value]}),), when=Conditions(due=re.compile("Hi")))
    agent = Agent(actions=[action], model=llama_model, protocol=protocol, strict=True, thoughts=False)
    grammar = build_grammar(create_machine(agent, "Hi")).replace(' | "?"', "")  # forces the value
    output = llama_model.complete(
        [{"role": "user", "content": "Hi"}], max_tokens=90, constraint=Constraint(lambda: grammar)
    )
    assert agent.parse(output.text).args == {"词": value}
