"""JSON values in a model's output. A number stays an `UnquotedString` until its schema is known."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from ..errors import UsageError

Schema = Mapping[str, Any]

MAX_NESTING_DEPTH = 32
NULL_LITERALS = frozenset({"null", "None"})
NUMERIC_TYPES = ("integer", "number", "decimal")

_PYTHON_TOKEN = re.compile(
    r""""[^"\\]*(?:\\.[^"\\]*)*"?|'([^'\\]*(?:\\.[^'\\]*)*)('?)"""
    r"""|\b(?:True|False|None)\b|[()]|,(?=\s*[\])}])""",
    re.S,
)
_JSON_BY_TOKEN = {"True": "true", "False": "false", "None": "null", "(": "[", ")": "]", ",": "", "\\'": "'", '"': '\\"'}


class UnquotedString(str):
    """Text written without quotes, whose type only the schema can determine."""

    __slots__ = ()


class DuplicateKeyError(ValueError):
    """An object has two different values for the key `args[0]`."""


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if mapping.setdefault(key, value) != value:
            raise DuplicateKeyError(key)
    return mapping


_create_decoder = partial(
    json.JSONDecoder,
    object_pairs_hook=_reject_duplicate_keys,
    parse_int=UnquotedString,
    parse_float=UnquotedString,
    parse_constant=UnquotedString,
)
LENIENT_JSON_DECODER = _create_decoder(strict=False)
STRICT_JSON_DECODER = _create_decoder()
to_json = json.JSONEncoder(ensure_ascii=False).encode


def parse_literal(text: str) -> Any:
    """Parse a JSON or Python literal. Raise ValueError if it is neither."""
    try:
        try:
            return LENIENT_JSON_DECODER.decode(text)
        except json.JSONDecodeError:
            return LENIENT_JSON_DECODER.decode(_PYTHON_TOKEN.sub(_convert_python_token, text))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _convert_python_token(token: re.Match[str]) -> str:
    """Convert Python syntax to JSON. `ast.literal_eval` would turn `1.50` into `1.5`."""
    if token[2]:
        return '"' + re.sub(r'\\.|"', lambda match: _JSON_BY_TOKEN.get(match[0], match[0]), token[1]) + '"'
    return _JSON_BY_TOKEN.get(token[0], token[0])


def get_type_name(schema: Schema) -> str:
    """The schema's type, with dates and decimals as types of their own."""
    type_name: str = schema.get("type", "any")
    return (
        schema["format"]
        if type_name == "string" and schema.get("format") in ("date", "date-time", "decimal")
        else type_name
    )


def iter_scalar_strings(value: Any) -> Iterator[str]:
    """Yield every string and number in `value`, as text."""
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) is str:  # the usual case needs no nested generator
                yield item
            else:
                yield from iter_scalar_strings(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def replace_lone_surrogates(text: str) -> str:
    """JSON can carry a lone surrogate, but UTF-8 cannot encode it."""
    return str(text) if text.isascii() else text.encode(errors="replace").decode()


def is_null(value: Any) -> bool:
    return value is None or (isinstance(value, UnquotedString) and value in NULL_LITERALS)


def copy_as_json(values: Mapping[str, Any] | None, default: Callable[[Any], str] | None) -> dict[str, Any]:
    """Return a copy that is equal before and after the dialogue is saved."""
    try:
        return json.loads(json.dumps(dict(values), default=default)) if values else {}
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"context and facts are stored with the dialogue, so they must be JSON maps: {error}"
        ) from None
