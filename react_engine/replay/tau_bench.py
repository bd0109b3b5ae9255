"""Removes the conventions of tau-bench's harness from a trajectory, which is otherwise in OpenAI's format."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..core.history import get_fields
from ..core.message_formats import build_tool_call, decode_json_text

_STOP_MARKERS = ("###STOP###", "###TRANSFER###", "###OUT-OF-SCOPE###")  # the simulated user ends the dialogue
_RESULT_PREFIX = "API output: "  # the `react` and `act` strategies send results as user messages
_ANSWER_ACTION = "respond"


def normalize_trajectory(messages: list[Any], skipped: Counter[str]) -> list[Any]:
    normalized = []
    for message in messages:
        fields = get_fields(message)
        text = fields.get("content")
        if not isinstance(text, str):
            normalized.append(message)
        elif fields.get("role") == "assistant" and not fields.get("tool_calls"):
            normalized.append(_parse_text_action(text) or message)
        elif fields.get("role") != "user":
            normalized.append(message)
        elif any(marker in text for marker in _STOP_MARKERS):
            skipped["stop message"] += 1
        elif text.startswith(_RESULT_PREFIX):
            normalized.append({"role": "tool", "content": text.removeprefix(_RESULT_PREFIX)})
        else:
            normalized.append(message)
    return normalized


def _parse_text_action(text: str) -> dict[str, Any] | None:
    """Parse `Action:` followed by JSON. Like the harness, treat any other text after that label as the answer."""
    thought, label, action_text = text.rpartition("Action:")
    action = get_fields(decode_json_text(action_text))
    if "name" not in action or "arguments" not in action:
        has_label = label and (not thought.strip() or thought.lstrip().startswith("Thought:"))
        return {"role": "assistant", "content": action_text} if has_label else None
    if action["name"] == _ANSWER_ACTION:
        return {"role": "assistant", "content": get_fields(action["arguments"]).get("content")}
    tool_calls = [build_tool_call(action["name"], action["arguments"])]
    return {"role": "assistant", "content": thought.strip().removeprefix("Thought:"), "tool_calls": tool_calls}
