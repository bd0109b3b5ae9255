import datetime
import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_engine import Action, Agent, FormatError, Result, ScriptedModel
from react_engine.core.redaction import REDACTION_MASK, redact_secrets
from react_engine.core.results import to_text
from react_engine.core.schema.coercion import coerce_value
from react_engine.core.values import parse_literal
from scripts.benchmarks.bench_core import bfcl_round_trip

NUMBERS = {"type": "array", "items": {"type": "integer"}}
WORDS = {"type": "array", "items": {"type": "string"}}
POINT = {"type": "object", "properties": {"x": {"type": "integer"}, "tag": {"type": "string"}}, "required": ["x"]}
DATE = {"type": "string", "format": "date"}


def parse_argument(schema, argument_text):
    action = Action.from_schema("Do", "", {"properties": {"v": schema}, "required": ["v"]})
    args = Agent(actions=[action], model=ScriptedModel([])).parse(f"Action: Do[{argument_text}]").args
    action.validate_arguments(args)
    return args["v"]


@pytest.mark.parametrize(
    ("schema", "argument_text", "value"),
    [
        ({"type": "string"}, "00417", "00417"),
        ({"type": "string"}, "no", "no"),
        ({"type": "string"}, '"null"', "null"),
        ({"type": "string", "pattern": r"^\d{3}$"}, "１２３", "123"),
        ({"type": "string", "enum": ["Small"]}, "small", "Small"),
        ({"type": "integer"}, "1,299", 1299),
        ({"type": "integer"}, '"3.0"', 3),
        ({"type": "number"}, "2", 2.0),
        ({"type": "string", "format": "decimal"}, "19.90", "19.90"),
        ({"type": "boolean"}, "False", False),
        (DATE, "2027年3月1日", "2027-03-01"),
        (NUMBERS, "[1, 2]", [1, 2]),
        (NUMBERS, "1, 2", [1, 2]),
        (NUMBERS, "(1, 2,)", [1, 2]),
        (WORDS, "[007, b c]", ["007", "b c"]),
        (WORDS, r"""['it\'s', 1.50, '"', 'None']""", ["it's", "1.50", '"', "None"]),
        (POINT, "{'x': '1', 'tag': None}", {"x": 1}),
        ({"type": ["integer", "string"]}, "7", 7),
        ({"type": ["integer", "string"]}, '"7"', "7"),
        ({}, "007", "007"),
    ],
)
def test_value_is_coerced_to_schema_type(schema, argument_text, value):
    assert repr(parse_argument(schema, argument_text)) == repr(value)


@pytest.mark.parametrize(
    ("schema", "argument_text"),
    [
        ({"type": "string"}, "null"),
        ({"type": "string", "pattern": r"^\d{3}$"}, '"123\\n"'),
        ({"type": "string", "pattern": r"^\d{3}$"}, "1234"),
        ({"type": "string", "enum": ["a"]}, "b"),
        ({"type": "string", "maxLength": 2}, "abc"),
        ({"type": "integer"}, "1.5"),
        ({"type": "integer"}, "true"),
        ({"type": "integer"}, "9" * 5000),
        ({"type": "integer", "minimum": 1}, "0"),
        ({"type": "number"}, "NaN"),
        ({"type": "number"}, "1e999"),
        ({"type": "number"}, "1,5"),
        ({"type": "boolean"}, "perhaps"),
        (DATE, "01/02/2027"),
        (DATE, "2027-02-30"),
        (NUMBERS, "[1, x]"),
        (POINT, '{"tag": "a"}'),
        (POINT, '{"x": 1, "y": 2}'),
        (POINT, '{"x": 1, "x": 2}'),
        ({}, "[" * 40 + "]" * 40),
    ],
    ids=lambda value: str(value)[:30],
)
def test_ambiguous_value_is_rejected_with_parameter_name(schema, argument_text):
    with pytest.raises(FormatError, match="name=v"):
        parse_argument(schema, argument_text)


@given(
    st.recursive(
        st.booleans() | st.integers(-(10**30), 10**30) | st.text(st.characters(categories=["L", "P", "N"]), max_size=8),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a'\"(", max_size=3), inner, max_size=3),
    )
)
def test_python_and_json_literals_parse_equally(value):
    assert coerce_value(parse_literal(repr(value)), {}) == coerce_value(parse_literal(json.dumps(value)), {}) == value


@pytest.mark.parametrize("protocol", ["react", "intent"])
def test_bfcl_calls_round_trip(shared, protocol):
    count, lost = bfcl_round_trip(shared / "data/bfcl.jsonl", protocol)
    assert count > 400
    assert len(lost) <= count / 100


def test_results_are_serialized_as_text():
    assert to_text({"名": Decimal("1.50"), "tags": {"b", "a"}}) == '{"名": "1.50", "tags": ["a", "b"]}'
    assert to_text([{datetime.date(2027, 1, 2): None}]) == '[{"2027-01-02": null}]'
    with pytest.raises(TypeError, match=r"Result\.success"):
        Result("success", "text")


def test_secret_is_masked_in_any_escaping():
    assert redact_secrets('p"ß p\\"\\u00df p%22%C3%9F', [('p"ß',)]) == " ".join([REDACTION_MASK] * 3)
