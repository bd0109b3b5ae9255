"""How often is an extraction valid at the first attempt, and how many of its fields are right?

The data is extraction_contracts_en.jsonl or extraction_tickets_en.jsonl, with extraction_fields.json beside it.
All contestants get the same schema and no examples. A field counts if it is in the gold or in the output, so agreeing
nulls earn nothing. Letter case and punctuation are ignored, lists are sets, and a failed row has no field right.
"""

import json
import re
import sys
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import click

sys.path.insert(0, str(Path(__file__).parents[1]))

from pydantic import BaseModel, Field, create_model

from benchmarks import contest
from benchmarks.contest import Row, format_ratio
from benchmarks.meter import Meter, run_metering_proxy

CONTRACT_TYPES = {"parties": list[str], "agreement_date": date}

# Gives the extracted object, or None when every attempt failed.
Extractor = Callable[[str], BaseModel | None]


def get_schema(data: Path) -> type[BaseModel]:
    tasks = json.loads(data.with_name("extraction_fields.json").read_text(encoding="utf-8-sig"))
    if data.stem == "extraction_contracts_en":
        definition = tasks[data.stem]["fields"]
        fields = {name: (CONTRACT_TYPES.get(name, str), Field(description=definition[name])) for name in definition}
        return create_model("Contract", __doc__="The key terms of a contract.", **fields)
    if data.stem == "extraction_tickets_en":
        definition = tasks[data.stem]["fields"]
        fields = {name: (str | None, Field(None, description=definition[name])) for name in definition}
        rule = "Details in a bank customer's message. Each is its exact words, or null if it is not mentioned."
        return create_model("Ticket", __doc__=rule, **fields)
    raise click.BadParameter(f"{data.name} is neither the contracts nor the tickets", param_hint="--data")


def create_instructor_extractor(schema: type[BaseModel], meter: Meter, constrained: bool = False) -> Extractor:
    """Mode.JSON with the default retries: llama-cpp-python's server refuses Mode.JSON_SCHEMA's request.

    `constrained` adds what instructor cannot ask for by itself, that server's own field for decoding by a schema.
    """
    from instructor import Mode, from_openai
    from instructor.core import IncompleteOutputException, InstructorRetryException
    from openai import OpenAI

    client = from_openai(OpenAI(base_url=meter.url, api_key="-"), mode=Mode.JSON)
    extra = {"response_format": {"type": "json_object", "schema": schema.model_json_schema()}} if constrained else {}

    def extract_object(text: str) -> BaseModel | None:
        messages = [{"role": "user", "content": text}]
        try:
            return client.create(model=meter.model, messages=messages, response_model=schema, extra_body=extra)
        except (IncompleteOutputException, InstructorRetryException):
            return None

    return extract_object


def create_engine_extractor(schema: type[BaseModel], meter: Meter, reason: bool = False) -> Extractor:
    import react_engine
    from react_engine.core.completion import Constraint
    from react_engine.errors import ExtractionError

    model = react_engine.OpenAIModel(meter.model, meter.url, "-")

    def extract_object(text: str) -> BaseModel | None:
        try:
            return react_engine.extract(text, schema, model=model, reason=reason)
        except ExtractionError:
            return None

    # The model's first use probes the server, and that call must not count as a row's retry.
    model.complete([{"role": "user", "content": "-"}], max_tokens=8, constraint=Constraint(lambda: 'root ::= "-"'))
    return extract_object


# Each with the number of model calls in one attempt.
CONTESTANTS = {
    "instructor": (create_instructor_extractor, 1),
    "instructor-schema": (partial(create_instructor_extractor, constrained=True), 1),
    "engine": (create_engine_extractor, 1),
    "engine-reason": (partial(create_engine_extractor, reason=True), 2),
}


def normalize_value(value: Any) -> object:
    if isinstance(value, list):
        return {normalize_value(item) for item in value}
    # A mark between digits is part of the value: 1.50 is not 150.
    return re.sub(r"(?<!\d)[.,:-]|[.,:-](?!\d)|[\s;!?'\"()]", "", str(value).casefold())


def run_case(extract_object: Extractor, calls: int, meter: Meter, row: Row) -> Row:
    extracted = extract_object(row["text"])
    output = {name: value for name, value in extracted.model_dump(mode="json").items() if value} if extracted else {}
    gold = row["fields"]
    return {
        "output": output,
        "valid": extracted is not None,
        "valid_at_first": extracted is not None and len(meter.completions) <= calls,
        "verdict": {
            name: name in gold and name in output and normalize_value(gold[name]) == normalize_value(output[name])
            for name in gold | output
        },
    }


def compute_scores(lines: list[Row]) -> Row:
    fields = [is_correct for line in lines for is_correct in line["verdict"].values()]
    return {
        "valid at first": format_ratio(sum(line["valid_at_first"] for line in lines), len(lines)),
        "valid in the end": format_ratio(sum(line["valid"] for line in lines), len(lines)),
        "fields right": format_ratio(sum(fields), len(fields)),
    }


@click.command(help=__doc__)
@contest.add_common_options(CONTESTANTS, rows=40, max_tokens=384)
def main(
    data: Path, base_url: str, model: str, names: tuple[str, ...], count: int, skip: int, max_tokens: int, out: Path
) -> None:
    schema = get_schema(data)
    rows = contest.read_rows(data)[skip : skip + count]
    with run_metering_proxy(base_url, model, max_tokens) as meter:
        for name in names:
            make, calls = CONTESTANTS[name]
            contest.run_contestant(name, partial(run_case, make(schema, meter), calls, meter), rows, meter, out)
    contest.print_table(contest.read_results(out, rows, model), compute_scores)


if __name__ == "__main__":
    main()
