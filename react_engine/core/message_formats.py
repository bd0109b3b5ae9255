"""Converts the messages of LangChain, ShareGPT, Dify and Chatwoot to OpenAI's format, which `history.py` reads."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..errors import UsageError
from .history import get_fields

Message = dict[str, Any]

# The key of a dialogue's messages in each export: OpenAI and LangChain, ShareGPT, tau-bench, Dify, Chatwoot.
MESSAGE_LIST_KEYS = ("messages", "conversations", "traj", "data", "payload")

_ROLE_ALIASES = {
    "human": "user",
    "ai": "assistant",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bard": "assistant",
    "bing": "assistant",
    "observation": "tool",
}
_LANGCHAIN_TYPES = ("human", "ai", "tool", "function", "system", "chat")
_LANGCHAIN_CALL_BLOCKS = ("tool_call", "tool_call_chunk", "invalid_tool_call", "tool_use", "function_call")
_CHATWOOT_TYPES = {"0": "incoming", "1": "outgoing", "2": "activity", "3": "template"}
_ATTACHMENT = {"type": "file"}


def find_message_list(container: Any) -> list[Any] | None:
    fields = get_fields(container)
    return next((fields[key] for key in MESSAGE_LIST_KEYS if isinstance(fields.get(key), list)), None)


def is_message(value: Any) -> bool:
    """Whether `value` is one message in a known format, as opposed to a dialogue."""
    fields = get_fields(value)
    if find_message_list(fields) is not None:
        return False
    return bool(fields.keys() & {"role", "from", "query", "message_type", "lc"}) or bool(_get_langchain_type(fields))


def normalize_history(history: Any) -> list[Message]:
    """`history` is an iterable of messages, an export that contains them, or an object with `messages`."""
    messages = find_message_list(history) if isinstance(history, Mapping) else getattr(history, "messages", history)
    if messages is None:
        raise UsageError(f"history must be a list of messages, or have one of the keys {', '.join(MESSAGE_LIST_KEYS)}")
    try:
        return [message for _, message in normalize_messages(messages, Counter())]
    except ValueError as error:
        raise UsageError(f"history: {error}") from None


def normalize_messages(messages: Iterable[Any], skipped: Counter[str]) -> Iterator[tuple[int, Message]]:
    """Yield each message in OpenAI's format, with its one-based position. `skipped` counts the omitted ones by kind.

    A message in no known format is yielded unchanged. Raise ValueError for a malformed one.
    """
    numbered_messages = list(enumerate(map(_get_message_fields, messages), 1))
    # Dify and Chatwoot return the newest page first, so concatenated pages are out of order.
    if all(
        fields.keys() & {"query", "message_type"} and isinstance(fields.get("created_at"), (int, float))
        for _, fields in numbered_messages
    ):
        numbered_messages.sort(key=lambda entry: entry[1]["created_at"])
    for number, fields in numbered_messages:
        try:
            for message in _convert_message(fields, skipped):
                yield number, message
        except ValueError as error:
            raise ValueError(f"message {number}: {error}") from None


def _get_message_fields(message: Any) -> Message:
    if isinstance(message, tuple) and len(message) == 2:  # LangChain's (role, content) shorthand
        return {"role": message[0], "content": message[1]}
    fields = get_fields(message)
    if fields.get("lc") and isinstance(fields.get("id"), list) and fields["id"]:  # langchain_core.load.dumpd
        return {"type": fields["id"][-1], **get_fields(fields.get("kwargs"))}
    if "type" in fields and isinstance(fields.get("data"), Mapping):  # langchain_core.messages.messages_to_dict
        return {"type": fields["type"], **get_fields(fields["data"])}
    return fields


def _convert_message(fields: Message, skipped: Counter[str]) -> Iterable[Message]:
    if "role" in fields:
        role = _normalize_role(fields["role"])
        return [_convert_langchain(fields, role) if _get_langchain_type(fields) else {**fields, "role": role}]
    if langchain_type := _get_langchain_type(fields):
        return [_convert_langchain(fields, _normalize_role(langchain_type))]
    if "from" in fields:
        return [_convert_sharegpt(fields)]
    if "message_type" in fields:
        return _convert_chatwoot(fields, skipped)
    return _convert_dify(fields) if "query" in fields else [fields]


def _normalize_role(role: Any) -> str:
    name = str(role).strip().lower()
    return _ROLE_ALIASES.get(name, name)


def _get_langchain_type(fields: Message) -> str:
    """`type` is `ai`, or a class name such as `AIMessageChunk`."""
    name = str(fields.get("type")).lower().removesuffix("chunk").removesuffix("message")
    return name if name in _LANGCHAIN_TYPES else ""


def _convert_langchain(fields: Message, role: str) -> Message:
    content = fields.get("content")
    provider_fields = get_fields(fields.get("additional_kwargs"))
    tool_calls = [
        build_tool_call(call.get("name"), call.get("args"), call.get("id")) if "args" in call else call
        for key in ("tool_calls", "invalid_tool_calls")
        for call in map(get_fields, _require_list(fields, key))
    ]
    if tool_calls and isinstance(content, list):  # the provider's blocks repeat `tool_calls`
        content = [part for part in content if get_fields(part).get("type") not in _LANGCHAIN_CALL_BLOCKS]
    return {
        "role": role,
        "content": content,
        "tool_calls": tool_calls or provider_fields.get("tool_calls"),
        "function_call": provider_fields.get("function_call"),
        "tool_call_id": fields.get("tool_call_id"),
        "is_error": fields.get("status") == "error",
    }


def _convert_sharegpt(fields: Message) -> Message:
    role = _normalize_role(fields["from"])
    if "value" not in fields:
        raise ValueError("it has `from`, but no `value`")
    if role != "function_call":
        return {"role": role, "content": fields["value"]}
    return {"role": "assistant", "content": None, "tool_calls": parse_function_calls(fields["value"])}


def parse_function_calls(value: Any) -> list[Message]:
    """`value` is an object with `name` and `arguments`, or a list of them, possibly as JSON text."""
    decoded = decode_json_text(value)
    calls = [get_fields(call) for call in (decoded if isinstance(decoded, list) else [decoded])]
    if not calls or not all(call.get("name") for call in calls):
        raise ValueError('a function call must be JSON of the form {"name": ..., "arguments": {...}}')
    return [build_tool_call(call["name"], call.get("arguments")) for call in calls]


def _convert_chatwoot(fields: Message, skipped: Counter[str]) -> list[Message]:
    # The REST API gives the enum's number, and webhooks give its name.
    message_type = str(fields["message_type"]).lower()
    message_type = _CHATWOOT_TYPES.get(message_type, message_type)
    if message_type not in _CHATWOOT_TYPES.values():
        raise ValueError(f"message_type must be 0 to 3 or its name, not {message_type[:40]!r}")
    if fields.get("private"):
        skipped["private note"] += 1
    elif get_fields(fields.get("content_attributes")).get("deleted"):
        skipped["deleted message"] += 1
    elif message_type in ("activity", "template"):
        skipped[f"{message_type} message"] += 1
    else:
        role = "user" if message_type == "incoming" else "assistant"
        return [_build_message(role, fields.get("content"), _require_list(fields, "attachments"))]
    return []


def _convert_dify(fields: Message) -> Iterator[Message]:
    """One Dify message is a whole turn."""
    yield _build_message("user", fields["query"], _require_list(fields, "message_files"))
    for thought in map(get_fields, _require_list(fields, "agent_thoughts")):
        arguments = decode_json_text(thought.get("tool_input"))
        results = decode_json_text(thought.get("observation"))
        for name in filter(None, str(thought.get("tool") or "").split(";")):
            # Both fields are keyed by tool name, except in logs of Dify's ReAct strategy.
            tool_input = arguments.get(name, arguments) if isinstance(arguments, dict) else arguments
            result = results[name] if isinstance(results, dict) and name in results else thought.get("observation")
            yield {"role": "assistant", "content": None, "tool_calls": [build_tool_call(name, tool_input)]}
            yield {"role": "tool", "content": result}
    for resource in map(get_fields, _require_list(fields, "retriever_resources")):
        yield {"role": "tool", "content": resource.get("content")}
    if fields.get("answer"):
        yield {"role": "assistant", "content": fields["answer"]}


def build_tool_call(name: Any, arguments: Any, call_id: Any = None) -> Message:
    return {"id": call_id, "function": {"name": name, "arguments": arguments}}


def _build_message(role: str, text: Any, attachments: list[Any]) -> Message:
    return {"role": role, "content": [text or "", *(_ATTACHMENT for _ in attachments)]}


def _require_list(fields: Message, key: str) -> list[Any]:
    value = fields.get(key) or []
    if not isinstance(value, list):
        raise ValueError(f"`{key}` must be a list, not {type(value).__name__}")
    return value


def decode_json_text(value: Any) -> Any:
    """Return the value that `value` encodes if it is JSON text, and otherwise `value` itself."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value
