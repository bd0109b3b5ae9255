"""JSON Schema validation of arguments and of extraction output."""

import json
import random
import subprocess
import sys
from datetime import datetime
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import AwareDatetime, BaseModel, Field, field_validator

from react_engine import Action, Agent, Extractor, ScriptedModel, UsageError
from react_engine.core.schema import keywords
from react_engine.errors import FormatError
from tests.core.grammar.gbnf_sampler import generate_samples

DIGITS = {"type": "string", "pattern": r"^\d+$"}
INTEGER = {"type": "integer"}


def create_action(schema, **top_level):
    return Action.from_schema("Set", "Sets.", {"properties": {"value": schema}, "required": ["value"], **top_level})


def send_call(action, arguments):
    model = ScriptedModel([f"Action: {action.name}[{arguments}]", "Answer: I cannot."])
    agent = Agent(actions=[action], model=model)
    return agent.dialogue().send("Set it."), model


def find_correction(action, arguments):
    reply, model = send_call(action, arguments)
    assert reply.status == "answer"
    return model.requests[-1].messages[-1]["content"]


@pytest.mark.parametrize(
    ("schema", "valid", "invalid", "rule"),
    [
        ({"type": "number", "exclusiveMinimum": 0}, "0.5", "0", '"exclusiveMinimum": 0'),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, "1", "0", '"exclusiveMinimum": 0'),
        ({"type": "number", "multipleOf": 0.01}, "19.99", "19.995", '"multipleOf": 0.01'),
        ({"type": "string", "format": "decimal", "exclusiveMaximum": 5}, "4.99", "5.00", "exclusiveMaximum"),
        ({"allOf": [{**INTEGER, "minimum": 4}, {"minimum": 2}]}, "4", "3", '"minimum": 4'),
        ({**INTEGER, "oneOf": [{"multipleOf": 3}, {"multipleOf": 5}]}, "9", "15", "oneOf"),
        ({"type": "string", "not": {"const": "root"}}, "guest", "root", "root"),
        ({"type": "array", "items": DIGITS}, '["12"]', r'["12\n"]', "value.0"),
        ({"type": "array", "uniqueItems": True}, "[1, 2]", "[1, 1]", "uniqueItems"),
        ({"type": "array", "items": [INTEGER], "additionalItems": False}, "[1]", "[1, 2]", "items"),
        ({"type": "object", "properties": {"pin": DIGITS}}, '{"pin": "1"}', '{"pin": "a"}', "value.pin"),
        ({"type": "object", "properties": {"pin": DIGITS}}, '{"pin": null}', '{"pn": "1"}', "value.pn"),
        ({"type": "object", "patternProperties": {r"^\p{Lu}": INTEGER}}, '{"A": 1}', '{"A": "x"}', "integer"),
        ({"type": ["integer", "null"], "multipleOf": 2}, "null", "3", "multipleOf"),
        ({"anyOf": [{**INTEGER, "multipleOf": 2}, {"type": "null"}]}, "4", "3", '{"multipleOf": 2}'),
        ({"anyOf": [{**INTEGER, "minimum": 10}, {"type": "string", "maxLength": 1}]}, "5", "ab", "anyOf"),
    ],
)
def test_keyword_is_enforced_and_named_in_the_correction(schema, valid, invalid, rule):
    action = create_action(schema)
    assert send_call(action, valid)[0].status == "action"
    assert rule in find_correction(action, invalid)


@pytest.mark.parametrize(
    ("constraint", "valid", "invalid"),
    [
        ({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, "a=1", "a=1, b=2"),
        ({"dependentRequired": {"a": ["b"]}}, "a=1, b=2", "a=1"),
        ({"dependencies": {"a": ["b"]}}, "b=2", "a=1"),
        ({"if": {"properties": {"a": {"const": 1}}}, "then": {"required": ["b"]}}, "a=2", "a=1"),
        ({"allOf": [{"properties": {"c": INTEGER}, "required": ["c"]}]}, "c=1", "a=1"),
        ({"anyOf": [{"properties": {"c": INTEGER}, "required": ["c"]}, {"required": ["b"]}]}, "c=1", "a=1"),
        ({"minProperties": 1, "required": ["host_value"]}, "a=1", ""),
    ],
)
def test_top_level_keyword_is_enforced(constraint, valid, invalid):
    action = Action.from_schema("Set", "Sets.", {"properties": {"a": INTEGER, "b": INTEGER}, **constraint})
    assert send_call(action, valid)[0].status == "action"
    assert find_correction(action, invalid)


def test_multiple_of_has_no_float_error():
    action = create_action({"type": "number", "multipleOf": 0.01})
    for thousandths in random.Random(1).sample(range(10**7), 500):
        value = thousandths / 1000
        assert bool(action.validator.find_violations({"value": value})) == bool(thousandths % 10)


def test_recursive_reference_is_validated_at_every_depth():
    node = {"type": "object", "properties": {"code": DIGITS, "child": {"$ref": "#/$defs/node"}}}
    action = create_action({"$ref": "#/$defs/node"}, **{"$defs": {"node": node}})
    assert "value.child.child.code" in find_correction(action, '{"child": {"child": {"code": "x"}}}')


def test_pattern_timeout_rejects_the_call_even_inside_not(monkeypatch):
    monkeypatch.setattr(keywords, "PATTERN_TIMEOUT", 0.01)
    with pytest.raises(FormatError, match="pattern"):
        create_action({"not": {"pattern": "^(a|aa)+$"}}).validate_arguments({"value": "a" * 200 + "!"})


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"$ref": "other.json"}, "never fetched"),
        ({"not": {"$ref": "other.json"}}, "never fetched"),
        ({"$ref": "#/$defs/absent"}, "names no part"),
        ({"type": "integer", "multipleOf": "5"}, "multipleOf"),
        ({"type": "string", "pattern": "("}, "not a regular expression"),
    ],
)
def test_unusable_schema_is_an_error(schema, cause):
    with pytest.raises(UsageError, match=cause):
        create_action(schema)


@pytest.mark.parametrize("timestamp", ["2031-05-06T10:00:00+08:00", "2031-05-06T02:00:00Z"])
def test_date_time_allows_an_offset(timestamp):
    reply, _ = send_call(create_action({"type": "string", "format": "date-time"}), json.dumps(timestamp))
    assert reply.args["value"] == timestamp.replace("Z", "+00:00")


def test_function_constraints_are_named_in_the_correction():
    def pay(amount: Annotated[Decimal, Field(gt=0)], count: Annotated[int, Field(json_schema_extra={"multipleOf": 6})]):
        """Pays."""

    assert "greater than 0" in find_correction(Agent(actions=[pay]).spec.actions["pay"], "-1, 6")
    assert "multipleOf" in find_correction(Agent(actions=[pay]).spec.actions["pay"], "1, 5")


def test_extraction_enforces_schema_keywords_after_the_models_own_validators():
    class Crate(BaseModel):
        bottles: int = Field(json_schema_extra={"multipleOf": 6})
        code: str = Field(pattern="^[A-Z]+$")

        @field_validator("code", mode="before")
        @classmethod
        def normalize_code(cls, value):
            return value.upper()

    model = ScriptedModel(['{"bottles": 7, "code": "ab"}', '{"bottles": 12, "code": "ab"}'])
    assert Extractor(Crate, model=model).run("Crate ab has 12 bottles.").data == {"bottles": 12, "code": "AB"}
    assert "multipleOf" in model.requests[-1].messages[-1]["content"]


def test_simple_and_bundled_agents_do_not_import_jsonschema():
    program = """
import sys
from react_engine import Action, Agent, ScriptedModel
from react_engine.support.paths import PROMPTS_DIRECTORY
for path in PROMPTS_DIRECTORY.glob("*/agent.md"):
    for action in Agent.load(path, ScriptedModel([])).spec.actions.values():
        for param in action.params:
            param.is_valid_value("1")
action = Action.from_schema("Open", "Opens.", {"properties": {"page": {"type": "string", "enum": ["cart"]}}})
action.validate_arguments({"page": "cart"})
assert "jsonschema" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_as_action_accepts_terminal_true():
    assert Agent(model=ScriptedModel([])).as_action("Ask", "Asks.", terminal=True).terminal == "answer"


def test_grammar_allows_a_date_time_offset():
    class Departure(BaseModel):
        at: AwareDatetime

    model = ScriptedModel([""])
    model.constrains = True
    Extractor(Departure, model, retries=0).run("It leaves at noon.")
    grammar = model.requests[0].options["constraint"].grammar()
    assert any(
        datetime.fromisoformat(json.loads(text)["at"].replace("Z", "")).tzinfo for text in generate_samples(grammar, 50)
    )
