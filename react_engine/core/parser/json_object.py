"""Finds the JSON object in a model output. Syntax errors in it are repaired; an unclosed object is an error."""

from __future__ import annotations

import json
import re
from typing import Any

from ...errors import FormatError
from ..values import MAX_NESTING_DEPTH, STRICT_JSON_DECODER, DuplicateKeyError, parse_literal

MAX_REPAIR_LENGTH = 20_000  # characters; repair time is superlinear

_OBJECT_START = re.compile(r"""\{\s{0,200}(?:["'“}]|\w{1,60} ?:|//)""")
_STRUCTURAL_TOKEN = re.compile(r""""[^"\\]*(?:\\.[^"\\]*)*"?|(?<=[{\[,: ])'[^'\\]*(?:\\.[^'\\]*)*'?|[{}\[\]]""", re.S)
_STRING = re.compile(r""""([^"\\]*(?:\\.[^"\\]*)*)"|'([^'\\]*(?:\\.[^'\\]*)*)'|//[^\n]*""", re.S)


def parse_first_object(text: str, is_truncated: bool, deviations: list[str]) -> dict[str, Any]:
    """Return the first object, with numbers as `UnquotedString`, or raise `FormatError`."""
    if not (start_match := _OBJECT_START.search(text)):
        raise FormatError("cut_off" if is_truncated else "no_object" if text else "empty")
    source = text[start_match.start() : _find_object_end(text, start_match.start(), is_truncated)]
    if start_match.start():
        deviations.append("preamble")
    try:
        return _decode_object(source, deviations)
    except DuplicateKeyError as error:
        raise FormatError("repeated_field", name=error.args[0][:60]) from None
    except (ValueError, RecursionError):
        raise FormatError("bad_object") from None


def _find_object_end(text: str, start: int, is_truncated: bool) -> int:
    depth = 0
    for token in _STRUCTURAL_TOKEN.finditer(text, start):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if depth > MAX_NESTING_DEPTH:
            break
        if not depth:
            return token.end()
    raise FormatError("cut_off" if is_truncated else "bad_object")


def _decode_object(source: str, deviations: list[str]) -> dict[str, Any]:
    try:
        decoded = STRICT_JSON_DECODER.decode(source)
    except json.JSONDecodeError:
        deviations.append("json_syntax")
        try:
            decoded = parse_literal(source)
        except json.JSONDecodeError:
            decoded = STRICT_JSON_DECODER.decode(_repair_object(source))
    if not isinstance(decoded, dict):
        raise ValueError("not an object")
    return decoded


def _repair_object(source: str) -> str:
    if len(source) > MAX_REPAIR_LENGTH:
        raise ValueError(f"cannot repair an object of more than {MAX_REPAIR_LENGTH} characters")
    from json_repair import repair_json

    repaired = repair_json(source, ensure_ascii=False, skip_json_loads=True)
    # A repair may change only punctuation. Reject one that drops or adds a value.
    if _normalize_content(repaired) != _normalize_content(
        _STRING.sub(lambda match: match[1] or match[2] or "", source)
    ):
        raise ValueError("the repair changed a key or value")
    return repaired


def _normalize_content(text: str) -> str:
    return re.sub(r"\\[nrt]|[^\w.-]", "", text).lower().replace("none", "null")
