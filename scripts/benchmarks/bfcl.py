"""The Berkeley Function Calling Leaderboard's rows: their schemas, a sample of them, and scoring.

Scoring follows BFCL's rules but for one leniency: a number or boolean written as a string counts as that value,
since a framework may convert it on the way to the function.
"""

import random
import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from .contest import Row

CATEGORIES = ("simple", "multiple", "live_simple", "irrelevance")
TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def to_json_schema(parameters: Row) -> Row:
    """BFCL's `parameters` as JSON Schema."""
    schema = {key: value for key, value in parameters.items() if key != "optional"}
    schema["type"] = TYPES.get(schema["type"], schema["type"])
    if schema["type"] == "any":
        del schema["type"]
    if "properties" in schema:
        schema["properties"] = {name: to_json_schema(each) for name, each in schema["properties"].items()}
    if "items" in schema:
        schema["items"] = to_json_schema(schema["items"])
    return schema


def shuffle_rows(rows: list[Row], seed: int) -> list[Row]:
    """The rows in a seeded order in which the categories take turns."""
    mixed = random.Random(seed).sample(rows, len(rows))
    groups = [[row for row in mixed if row["category"] == category] for category in CATEGORIES]
    return [row for turn in zip_longest(*groups) for row in turn if row]


def is_correct_call(row: Row, call: Row | None) -> bool:
    """Whether `call` (`name` and `arguments`; None for a plain answer) is what the row asks for."""
    if call is None:
        return not row["answers"]
    return any(
        call["name"] == each["name"] and _matches_accepted_value(call["arguments"], each["arguments"])
        for each in row["answers"]
    )


def _matches_accepted_value(value: Any, accepted: Any) -> bool:
    if isinstance(accepted, dict):  # each key lists its accepted values; "" means that it may be left out
        return (
            isinstance(value, Mapping)
            and all(key in value for key, choices in accepted.items() if choices and "" not in choices)
            and all(
                any(_matches_accepted_value(item, choice) for choice in accepted.get(key, []))
                for key, item in value.items()
            )
        )
    if isinstance(accepted, list):
        return (
            isinstance(value, list | tuple)
            and len(value) == len(accepted)
            and all(map(_matches_accepted_value, value, accepted))
        )
    if isinstance(accepted, str):
        return isinstance(value, str) and _normalize_text(value) == _normalize_text(accepted)
    if accepted is None or isinstance(accepted, bool):
        return str(value).lower() == str(accepted).lower()
    return bool(re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", str(value).lower())) and float(value) == accepted


def _normalize_text(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')
