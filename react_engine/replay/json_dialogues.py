"""Finds the dialogues in a decoded JSON value, whichever product exported it."""

from __future__ import annotations

import difflib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..core.history import get_fields
from ..core.message_formats import MESSAGE_LIST_KEYS, find_message_list
from ..errors import FileError
from .expectations import is_assertion, parse_expectation
from .logs import parse_log
from .messages import build_recording
from .steps import Recording
from .tau_bench import normalize_trajectory

ACCEPTED_KEY = "accepted"  # `--update` stores the accepted log under this key, next to the messages
MAX_ID_LENGTH = 200

_KNOWN_KEYS = frozenset(("id", "context", "facts", "expect", "content", ACCEPTED_KEY, *MESSAGE_LIST_KEYS))
_DIALOGUE_ID_KEYS = ("conversation_id", "session_id", "dialogue_id")  # of a message


def is_dialogue(value: Any) -> bool:
    return isinstance(value, list) or "messages" in get_fields(value) or find_message_list(value) is not None


def parse_json_value(
    path: Path, value: Any, line: int, last_line: int, message_lines: Sequence[int] = ()
) -> Iterator[Recording | FileError]:
    """`value` is one dialogue or a collection of them. `message_lines` is given if each message has its own line."""
    if isinstance(value, list) and value and "format" in get_fields(value[0]) and not is_dialogue(value[0]):
        yield FileError(path, line, "a log has one event per line, and is not a JSON array")
        return
    collection = _find_dialogue_collection(value)
    for index, dialogue in enumerate(collection or [value]):
        default_id = str(index + 1 if collection else line)
        for recording in _parse_dialogue(path, dialogue, default_id, line, message_lines):
            if isinstance(recording, FileError):
                yield FileError(path, line, f"dialogue {index + 1}: {recording.cause}") if collection else recording
                continue
            if collection is value:
                recording.list_index = index
            elif collection:
                recording.raw_json = None  # `--update` rewrites only a top-level dialogue or array
            if recording.raw_json is not None:
                recording.line = line
                recording.last_line = last_line
            yield recording


def _find_dialogue_collection(value: Any) -> list[Any] | None:
    fields = get_fields(value)
    # tau2-bench has `simulations`, and Chatwoot's conversation list has `data.payload`.
    items = value if isinstance(value, list) else fields.get("simulations") or find_message_list(fields)
    items = items or find_message_list(fields.get("data"))
    return items if isinstance(items, list) and items and is_dialogue(items[0]) else None


def _parse_dialogue(
    path: Path, value: Any, default_id: str, line: int, message_lines: Sequence[int]
) -> Iterator[Recording | FileError]:
    fields = get_fields(value)
    messages = value if isinstance(value, list) else find_message_list(fields)
    if messages is None:
        keys = ", ".join(f"`{key}`" for key in MESSAGE_LIST_KEYS)
        cause = f"expected a dialogue log, a list of messages, or an object with one of {keys}"
        yield FileError(path, line, "`messages` must be a list" if "messages" in fields else cause)
        return
    indices_by_id = _group_by_dialogue_id(messages)
    is_single = len(indices_by_id) == 1
    for dialogue_id, indices in indices_by_id.items():
        lines = [message_lines[index] for index in indices] if message_lines else []
        first_line = lines[0] if lines else line
        try:
            recording = _build_dialogue(path, fields, [messages[index] for index in indices], first_line, lines)
        except FileError as error:
            yield error
        except (ValueError, RecursionError) as error:
            yield FileError(path, first_line, str(error) if is_single else f"dialogue {dialogue_id[:40]!r}: {error}")
        else:
            own_id = _get_dialogue_id(fields) if is_single else ""
            recording.id = (own_id or dialogue_id or default_id)[:MAX_ID_LENGTH]
            recording.raw_json = value if is_single else None
            yield recording


def _group_by_dialogue_id(messages: list[Any]) -> dict[str, list[int]]:
    """Return the message indices by dialogue id. A message without an id belongs to the preceding one's dialogue."""
    message_ids = [
        next((str(fields[key]) for key in _DIALOGUE_ID_KEYS if fields.get(key) is not None), "")
        for fields in map(get_fields, messages)
    ]
    dialogue_id = next(filter(None, message_ids), "")
    indices_by_id: dict[str, list[int]] = {dialogue_id: []}
    for index, message_id in enumerate(message_ids):
        dialogue_id = message_id or dialogue_id
        indices_by_id.setdefault(dialogue_id, []).append(index)
    return indices_by_id


def _get_dialogue_id(fields: dict[str, Any]) -> str:
    if fields.get("id") is None and "task_id" in fields:
        return f"{fields['task_id']}-{fields.get('trial', 0)}"
    return str(fields.get("id") or "")


def _reject_misspelled_keys(fields: dict[str, Any]) -> None:
    """Exports have arbitrary other keys, so a key is an error only if its name or value resembles a known key's."""
    for key, value in fields.items():
        if key in _KNOWN_KEYS or not value:
            continue
        name = key.strip().casefold()
        if isinstance(value, dict) and (matches := difflib.get_close_matches(name, ("context", "facts"), cutoff=0.8)):
            raise ValueError(f"unknown key {key[:40]!r}: did you mean {matches[0]!r}?")
        items = value if isinstance(value, list) else [value]
        has_assertion = any(isinstance(item, str) and is_assertion(item.removeprefix("Expect:")) for item in items)
        is_similar = bool(difflib.get_close_matches(name, ("expect",), cutoff=0.8))
        if is_similar or (has_assertion and (isinstance(value, list) or name.startswith(("expect", "assert")))):
            raise ValueError(f"unknown key {key[:40]!r}: did you mean 'expect'?")


def _build_dialogue(path: Path, fields: dict[str, Any], messages: list[Any], line: int, lines: list[int]) -> Recording:
    _reject_misspelled_keys(fields)
    if any("expect" in get_fields(message) for message in messages):
        raise ValueError("`expect` is a key of the dialogue object, not of a message")
    accepted_log = fields.get(ACCEPTED_KEY)
    if accepted_log and isinstance(accepted_log, list) and "format" in get_fields(accepted_log[0]):
        recording = parse_log(path, [(line, json.dumps(row)) for row in accepted_log])
        if isinstance(recording, FileError):
            raise recording
    else:
        skipped: Counter[str] = Counter()
        if "task_id" in fields or "traj" in fields:
            messages = normalize_trajectory(messages, skipped)
        if fields.get("system"):
            skipped["system message"] += 1
        if fields.get("has_more") is True:
            skipped["truncated export"] += 1
        recording = build_recording(path, messages, line, lines)
        recording.skipped = skipped + Counter(recording.skipped)
        recording.context = fields["context"] if isinstance(fields.get("context"), dict) else {}
        recording.facts = fields["facts"] if isinstance(fields.get("facts"), dict) else {}
        recording.origin = str(fields.get("model") or "")[:MAX_ID_LENGTH]
    expectations = fields.get("expect") or []
    for text in expectations if isinstance(expectations, list) else [expectations]:
        if not isinstance(text, str):
            raise ValueError('`expect` must be a list of strings such as "never calls Refund"')
        recording.expectations += (parse_expectation(text),)
    return recording
