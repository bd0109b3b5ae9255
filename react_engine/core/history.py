"""Reads an existing chatbot's `messages`, in OpenAI's format or with Anthropic's content blocks.

Content in an unknown shape is an error, because skipping it would silently drop part of the dialogue.
`message_formats.py` converts other formats to these.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..errors import UsageError
from .events import Imported
from .values import replace_lone_surrogates

_ROLES = {"user": "user", "assistant": "assistant", "tool": "tool", "function": "tool", "system": "", "developer": ""}
_CONTENT_KEYS = ("content", "parts", "refusal")
_CALL_KEYS = ("tool_calls", "function_call")
_METADATA_KEYS = {"role", "name", "id", "tool_call_id", "reasoning", "reasoning_content", "audio"}
_TEXT_TYPES = ("", "text", "input_text", "output_text", "refusal")
_TEXT_KEYS = ("text", "value", "content", "refusal")
_IGNORED_TYPES = ("thinking", "redacted_thinking", "reasoning", "step-start")
_ATTACHMENT_TYPES = ("image", "audio", "video", "file", "document", "container_upload")  # also `input_*`, `*_url`
_SERVER_CALL_TYPES = (
    "server_tool_use",
    "mcp_tool_use",
    "server_tool_call",
)  # run by the model provider, not by the bot


class ToolResult(NamedTuple):
    call_id: Any
    text: str
    is_error: bool = False
    is_server_side: bool = False


@dataclass(slots=True)
class MessageContent:
    text: str = ""
    skipped_parts: list[str] = field(default_factory=list)  # the kind of each
    tool_calls: list[dict[str, Any]] = field(default_factory=list)  # in OpenAI's format
    tool_results: list[ToolResult] = field(default_factory=list)


def import_messages(messages: Iterable[Mapping[str, Any]], now: float, attachment_text: str = "") -> list[Imported]:
    """System messages and messages with no text are omitted. `attachment_text` replaces a user's lone attachment."""
    events = []
    calls: dict[Any, tuple[str, dict[str, Any] | None]] = {}  # by call id
    for number, message in enumerate(messages, 1):
        fields = get_fields(message)
        role = _ROLES.get(str(fields.get("role")).lower())
        if role is None:
            raise UsageError(f"message {number} of the history needs a role: {', '.join(_ROLES)}")
        if not role:
            continue
        try:
            content = parse_content(fields, role)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"message {number} of the history: {error}") from None
        calls.update(map(_parse_tool_call, [*content.tool_calls, *_get_list(fields.get("tool_calls"))]))
        if role == "tool":
            content = MessageContent(tool_results=[ToolResult(fields.get("tool_call_id"), content.text)])
        for call_id, text, *_ in content.tool_results:
            if text:
                events.append(Imported(now, "tool", text, *calls.get(str(call_id), (None, None))))
        if attachment_text and "attachment" in content.skipped_parts and role == "user" and not content.text.strip():
            events.append(Imported(now, role, attachment_text))
        elif content.text:
            events.append(Imported(now, role, content.text))
    return events


def _get_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _parse_tool_call(call: Any) -> tuple[str, tuple[str, dict[str, Any] | None]]:
    """Return the call's id, with its name and arguments. The arguments are None unless they are a JSON object."""
    fields = get_fields(call)
    function = get_fields(fields.get("function"))
    args = None
    with suppress(ValueError, TypeError, RecursionError):
        args = dict(json.loads(_format_result(function.get("arguments"))))
    return str(fields.get("id")), (replace_lone_surrogates(str(function.get("name") or "")), args)


def parse_content(message: Mapping[str, Any], role: str) -> MessageContent:
    """Raises ValueError for content in an unknown shape."""
    value = next((message[key] for key in _CONTENT_KEYS if message.get(key) not in (None, "", [])), None)
    if value is None:
        unknown_keys = [key for key in message if message[key] and key not in _METADATA_KEYS]
        if unknown_keys and "content" not in message and not any(map(message.get, _CALL_KEYS)):
            raise ValueError(f"it has no `content`, only the keys {_format_keys(unknown_keys)}")
        return MessageContent()
    if role in ("tool", "function"):
        return MessageContent(_format_result(value))
    return _parse_parts(value)


def _parse_parts(value: Any) -> MessageContent:
    content = MessageContent()
    texts = []
    for number, part in enumerate(value if isinstance(value, (list, tuple)) else [value], 1):
        if isinstance(part, (str, int, float)):
            texts.append(str(part))
            continue
        fields = get_fields(part)
        part_type = str(fields.get("type") or "").lower()
        if part_type in _IGNORED_TYPES or fields.get("thought") is True:
            content.skipped_parts.append("reasoning block")
        elif part_type in _SERVER_CALL_TYPES:
            content.skipped_parts.append("server tool call")
        elif part_type.removeprefix("input_").removesuffix("_url") in _ATTACHMENT_TYPES:
            content.skipped_parts.append("attachment")
        elif part_type in ("tool_use", "tool_call"):
            function = {"name": fields.get("name"), "arguments": fields.get("input", fields.get("args"))}
            content.tool_calls.append({"id": fields.get("id"), "function": function})
        elif part_type.endswith("tool_result") or part_type == "search_result":
            result_text = _format_result(fields.get("content") or fields.get("output") or "")
            is_error = fields.get("is_error") is True
            is_server_side = part_type != "tool_result"
            content.tool_results.append(ToolResult(fields.get("tool_use_id"), result_text, is_error, is_server_side))
        elif part_type in _TEXT_TYPES and (text := _find_text(fields)) is not None:
            texts.append(text)
        else:
            raise ValueError(
                f"content part {number} has an unknown shape (type {part_type[:40]!r}, keys {_format_keys(fields)}); "
                'expected {"type": "text", "text": "..."}'
            )
    content.text = replace_lone_surrogates("\n".join(filter(None, texts)))
    return content


def _find_text(part: Mapping[str, Any]) -> str | None:
    for key in _TEXT_KEYS:
        value = part.get(key)
        if not isinstance(value, str):
            value = get_fields(value).get("value")  # OpenAI's Assistants API nests the text
        if isinstance(value, str):
            return value
    return None


def _format_result(value: Any) -> str:
    """A tool result is text, typed content parts, or any other JSON value."""
    if isinstance(value, str):
        return replace_lone_surrogates(value)
    if isinstance(value, list) and any(get_fields(part).get("type") in _TEXT_TYPES for part in value):
        content = _parse_parts(value)
        return "\n".join(filter(None, [content.text, *(result.text for result in content.tool_results)]))
    return replace_lone_surrogates(json.dumps(value, ensure_ascii=False, default=str))


def get_fields(value: Any) -> dict[str, Any]:
    """The entries of a mapping or the attributes of an SDK object, with lower-case keys."""
    fields = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
    return {str(key).strip().lower(): item for key, item in fields.items()}


def _format_keys(keys: Iterable[str]) -> str:
    return repr([key[:40] for key in keys][:10])
