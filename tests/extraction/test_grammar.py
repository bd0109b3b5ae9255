"""Whatever the grammar allows is valid at the first attempt."""

import json
from datetime import date
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from react_engine import Extractor, Grounded, ScriptedModel
from tests.core.grammar.gbnf_sampler import generate_samples

TEXT = 'Sold by "Alder\\Sons" <a@b.example>,\n  在北京 for 12.50'


class Line(BaseModel):
    name: Grounded
    count: int = Field(ge=1, le=9)


class Sale(BaseModel):
    lines: list[Line]
    code: str = Field(pattern=r"^[A-Z]{2}\d+$")
    total: Decimal
    day: date | None = None
    seller: Grounded | None = None
    state: Literal["open", "paid"] = "open"
    buyer: str | None = None


def capture_constraints(*outputs, schema=Sale, **options):
    model = ScriptedModel(outputs)
    model.constrains = True
    Extractor(schema, model, retries=0, **options).run(TEXT)
    return [request.options.get("constraint") for request in model.requests]


def test_every_sample_is_valid():
    (constraint,) = capture_constraints("")
    outputs = list(generate_samples(constraint.grammar(), 60))
    extractor = Extractor(Sale, ScriptedModel(outputs), retries=0, strict=True)
    assert [extractor.run(TEXT).errors for _ in outputs] == [{}] * len(outputs)
    assert constraint.schema()["required"] == ["lines", "code", "total"]


@pytest.mark.parametrize(("language", "link", "none"), [("en", " is the ", "None"), ("zh", " 对应 ", "无")])
def test_notes_quote_the_text_and_name_a_field(language, link, none):
    plan, notes, _ = capture_constraints("", "", "", reason="split", language=language)
    assert {name for item in generate_samples(plan.grammar(), 40) for name in item.split(", ")} == {
        *Sale.model_fields,
        none,
    }
    for line in {line for item in generate_samples(notes.grammar(), 40) for line in item.split("\n")} - {none}:
        quote, field = line.split(link)
        assert json.loads(quote) in " ".join(TEXT.split())
        assert field in Sale.model_fields


def test_notes_list_each_field_if_fields_are_required():
    notes, _ = capture_constraints("", "", schema=Line, reason=True)
    for sample in generate_samples(notes.grammar(), 10):
        assert [line.partition(": ")[0] for line in sample.split("\n")] == ["name", "count"]


def test_the_object_follows_the_order_of_the_notes():
    _, struct = capture_constraints('"12.50" is the total\n"x" is the nothing\n"AB1" is the code', "", reason=True)
    assert {tuple(json.loads(item))[:3] for item in generate_samples(struct.grammar(), 10)} == {
        ("total", "code", "lines")
    }


def test_constraints_can_be_turned_off():
    assert capture_constraints("", constrain=False) == [None]
