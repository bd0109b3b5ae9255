import json
from pathlib import Path

import pytest

from react_engine import Extractor, FileError, ScriptedModel, UsageError

TASK = """\
schema:
  order id: {pattern: '\\d{4}', grounded: true}
  copy: {type: integer, min: 1, default: 1}
  price: {type: decimal, optional: true}
  size: {enum: [S, M, no], optional: true}
  lines:
    items:
      fields: {name: string, count: {type: integer, optional: true}}
system: Prices are in ${CURRENCY}.
temperature: 0.3
retries: 1
examples:
  - text: Order 0042 costs ${PRICE}
    output: {order id: 0042, price: 1.50, size: no, lines: [{name: 7, count: null}]}
"""


def load_task(text, *outputs, **options):
    Path("orders.yaml").write_bytes(text.encode())
    return Extractor.load("orders.yaml", ScriptedModel(outputs), **options)


@pytest.mark.parametrize("text", [TASK, "\ufeff" + TASK.replace("\n", "\r\n\r\n"), TASK.replace("schema:", "Schema:")])
def test_inline_fields(text):
    extractor = load_task(text, '{"order id": "12345", "copy": 0, "lines": []}', '{"order id": 1234, "lines": []}')
    assert extractor.run("No. 1234").data == {"order id": "1234", "copy": 1, "price": None, "size": None, "lines": []}
    first, second = extractor.model.requests
    assert first.options["temperature"] == 0.3
    assert "${CURRENCY}" in first.messages[0]["content"]
    assert "${PRICE}" in first.messages[1]["content"]
    prompt_text = {"order id": "0042", "price": "1.50", "size": "no", "lines": [{"name": "7"}]}
    assert json.loads(first.messages[2]["content"]) == prompt_text
    assert "\norder id: " in second.messages[-1]["content"]
    assert "\ncopy: " in second.messages[-1]["content"]


def test_a_class_beside_the_file_and_overrides():
    Path("shapes.py").write_text("from pydantic import BaseModel\nclass Pet(BaseModel):\n    name: str\n")
    pet = load_task("schema: shapes:Pet\nreason: split", '{"name": "Rex"}', reason=False).extract("Rex")
    assert (type(pet).__name__, pet.name) == ("Pet", "Rex")


def test_a_task_names_its_model():
    Path("prompts/pets").mkdir(parents=True)
    Path("prompts/pets/task.yaml").write_text("schema: {name: string}\nmodel: small")
    extractor = Extractor.load("pets")
    assert (extractor.task.name, extractor.model.name) == ("pets", "small")


@pytest.mark.parametrize(
    ("text", "line", "expected_error"),
    [
        ("system: hi", 1, "'schema' is missing"),
        ("schema: {a: string}\nretrys: 1", 2, "did you mean 'retries'"),
        ("schema: {a: string}\nretries: 99", 2, "from 0 to 10"),
        ("schema: {a: string}\nversion: 2", 2, "version 1"),
        ("schema: {a: string}\nlanguage: fr", 2, "unknown language"),
        ("schema:\n  a: strng", 2, "did you mean 'string'"),
        ("schema:\n  a: {type: integer, grounded: true}", 2, "for a string"),
        ("schema:\n  a: {pattern: '(?=x)x'}", 2, "look-around"),
        ("schema: nowhere:Thing", 1, "cannot load"),
        ("schema: json:JSONDecoder", 1, "Pydantic class"),
        ("schema: {a: integer}\nexamples:\n  - text: x\n    output: {a: many}", 4, "a: Input should be a valid int"),
    ],
)
def test_error_names_file_line_and_cause(text, line, expected_error):
    with pytest.raises(FileError, match=expected_error) as exception_info:
        load_task(text)
    assert str(exception_info.value).startswith(f"orders.yaml:{line}:")


@pytest.mark.parametrize("name", ["contract_terms", "ticket_triage", "document_faq"])
def test_a_bundled_task_accepts_its_own_example(name):
    example = Extractor.load(name, ScriptedModel([])).task.few_shot_examples[0]
    result = Extractor.load(name, ScriptedModel([json.dumps(example.data)])).run(example.text)
    assert result.data == example.data


def test_an_unknown_task_suggests_the_nearest():
    with pytest.raises(UsageError, match="did you mean 'contract_terms'"):
        Extractor.load("contract_term")
