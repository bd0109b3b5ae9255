"""A dialogue as JSON Lines: a header with the format version, then one event a line."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import MISSING, dataclass, fields
from functools import partial
from types import NoneType
from typing import Any, NamedTuple

from ..errors import FileError
from . import events
from .citations import Citation, Retrieval
from .completion import Usage
from .events import Event, Header, Status
from .results import Outcome, WriteSignal

LOG_FORMAT = "react-engine/dialogue"
LOG_VERSION = 1


# By a field's annotation: the types of the JSON values that need no decoding, or else the function that decodes one.
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "str": (str,),
    "bool": (bool,),
    "int": (int, bool),
    "float": (float, int, bool),
    "Mapping": (dict,),
}
_VALUE_DECODERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "Usage": lambda counts: Usage(*counts),
    "Citations": lambda rows: tuple(_build_instance(_CITATION_TYPE, row) for row in rows),
    "Retrieval": lambda row: _build_instance(_RETRIEVAL_TYPE, row),
    "Outcome": Outcome,
    "Status": Status,
    "WriteSignal": WriteSignal,
    "ReportPolicy": events.ReportPolicy,
}


@dataclass(frozen=True, slots=True)
class _StoredField:
    attribute: str
    default: Any
    json_types: tuple[type, ...]
    decode_value: Callable[[Any], Any] | None
    is_required: bool


class _StoredType(NamedTuple):
    python_type: type
    stored_name: str
    stored_fields: dict[str, _StoredField]  # by stored name, in the order of the dataclass


def _define_type(python_type: type, stored_name: str, /, **stored_names: str) -> _StoredType:
    """`stored_names` maps each attribute of the dataclass to its key in the log."""
    if mismatched_names := stored_names.keys() ^ {field.name for field in fields(python_type)}:
        raise TypeError(f"fields and stored names of {python_type.__name__} differ: {sorted(mismatched_names)}")
    stored_fields = {}
    for field in fields(python_type):
        annotation = str(field.type)
        type_name = annotation.split()[0].split("[")[0]
        stored_fields[stored_names[field.name]] = _StoredField(
            attribute=field.name,
            default=field.default,
            json_types=_JSON_TYPES.get(type_name, ()) + ((NoneType,) if "None" in annotation else ()),
            decode_value=None if type_name in _JSON_TYPES else _VALUE_DECODERS[type_name],
            is_required=field.default is MISSING and field.default_factory is MISSING,
        )
    return _StoredType(python_type, stored_name, stored_fields)


_define_event = partial(_define_type, at="at")

# The strings are the log format and never change. A new event or field needs an entry: attribute="stored name".
_HEADER_TYPE = _define_type(
    Header, "header", id="id", agent="agent", seed="seed", context="context", facts="facts", timezone="timezone"
)
_CITATION_TYPE: _StoredType = _define_type(
    Citation, "citation", file="file", heading="heading", page="page", text="text"
)
_RETRIEVAL_TYPE: _StoredType = _define_type(Retrieval, "retrieval", passages="passages", is_extractive="is_extractive")
_EVENT_TYPES = (
    _define_event(events.Imported, "imported", role="role", text="text", action="action", args="args"),
    _define_event(events.Received, "received", text="text", message_id="message_id", sent_at="sent_at"),
    _define_event(events.Taken, "taken", continues="continues"),
    _define_event(events.Staged, "staged", stage="stage"),
    _define_event(
        events.Generated,
        "generated",
        text="text",
        finish_reason="finish_reason",
        usage="usage",
        seconds="seconds",
        model="model",
        prompt="prompt",
        offered="offered",
    ),
    _define_event(
        events.Called,
        "called",
        thought="thought",
        action="action",
        args="args",
        drift="drift",
        risk="risk",
        secret="secret",
    ),
    _define_event(
        events.Drafted,
        "drafted",
        thought="thought",
        answer="answer",
        drift="drift",
        engine_text="engine_text",
        citations="citations",
    ),
    _define_event(events.Deferred, "deferred", message="message"),
    _define_event(events.Corrected, "corrected", kind="kind", fault="fault", message="message"),
    _define_event(events.Warned, "warned", breaker="breaker", message="message"),
    _define_event(events.Tripped, "tripped", breaker="breaker", message="message"),
    _define_event(events.Checked, "checked", variables="variables"),
    _define_event(events.Refused, "refused", message="message", evidence="evidence", is_error="is_error"),
    _define_event(events.Held, "held", token="token", risk="risk"),
    _define_event(events.Approved, "approved", by="by", follow_up="follow_up"),
    _define_event(events.Declined, "declined", by="by", why="why"),
    _define_event(events.Reminded, "reminded", is_unclear="is_unclear"),
    _define_event(
        events.Dispatched,
        "dispatched",
        to="to",
        risk="risk",
        defaults="defaults",
        risk_declared="risk_declared",
        call_id="call_id",
    ),
    _define_event(events.Started, "started"),
    _define_event(
        events.Observed,
        "observed",
        status="status",
        text="text",
        seconds="seconds",
        evidence="evidence",
        retrieval="retrieval",
        signal="signal",
        variables="variables",
    ),
    _define_event(events.Reported, "reported", action="action", text="text", outcome="outcome", policy="policy"),
    _define_event(events.Concluded, "concluded", status="status", text="text", reason="reason"),
    _define_event(events.Replied, "replied", status="status", text="text", reason="reason", figures="figures"),
    _define_event(events.Compacted, "compacted", keep="keep", summary="summary", limit="limit"),
    _define_event(events.Resized, "resized", window="window"),
    _define_event(events.Notified, "notified", text="text", event_id="event_id"),
    _define_event(events.FactsChanged, "facts_changed", facts="facts"),
    _define_event(
        events.ContextChanged,
        "context_changed",
        by="by",
        context="context",
        verified="verified",
        is_new_customer="is_new_customer",
    ),
    _define_event(events.Aborted, "aborted"),
    _define_event(events.HandoffStarted, "handoff_started"),
    _define_event(events.Forwarded, "forwarded"),
    _define_event(events.OperatorReplied, "operator_replied", text="text", message_id="message_id"),
    _define_event(events.HandoffEnded, "handoff_ended"),
    _define_event(events.ApprovalRequested, "approval_requested", token="token", risk="risk"),
    _define_event(events.ApprovalResolved, "approval_resolved", token="token", approve="approve", approver="approver"),
    _define_event(events.Resumed, "resumed"),
    _define_event(events.Vetoed, "vetoed", reason="reason"),
)
_TYPES_BY_CLASS = {stored_type.python_type: stored_type for stored_type in _EVENT_TYPES}
_TYPES_BY_NAME = {stored_type.stored_name: stored_type for stored_type in _EVENT_TYPES}


def _encode_nested_value(value: Citation | Retrieval) -> dict[str, Any]:
    stored_type = _CITATION_TYPE if isinstance(value, Citation) else _RETRIEVAL_TYPE
    return {name: getattr(value, field.attribute) for name, field in stored_type.stored_fields.items()}


_to_json = json.JSONEncoder(default=_encode_nested_value, ensure_ascii=False, separators=(",", ":")).encode


def get_stored_name(event: Event) -> str:
    """The value of the `type` key in the event's log line."""
    return _TYPES_BY_CLASS[type(event)].stored_name


def encode_header(header: Header) -> str:
    values = {name: getattr(header, field.attribute) for name, field in _HEADER_TYPE.stored_fields.items()}
    values = {name: value for name, value in values.items() if value is not None}
    return _to_json({"format": LOG_FORMAT, "version": LOG_VERSION, **values})


def encode_event(event: Event) -> str:
    """Encode `event` as one line, omitting fields that have their default value."""
    stored_type = _TYPES_BY_CLASS[type(event)]
    row = {"type": stored_type.stored_name}
    for name, field in stored_type.stored_fields.items():
        value = getattr(event, field.attribute)
        if field.default is MISSING or value != field.default:
            row[name] = value
    return _to_json(row)


def decode_header(line: str) -> Header:
    """Raise ValueError if `line` is not a valid header."""
    row = json.loads(line)
    if not isinstance(row, dict) or row.pop("format", None) != LOG_FORMAT:
        raise ValueError("this is not the first line of a dialogue log")
    if (version := row.pop("version", None)) != LOG_VERSION:
        if type(version) is not int:
            raise ValueError(f"the log's version must be an integer, not {version!r:.20}")
        raise ValueError(f"the log has format version {version:d}, and this release reads {LOG_VERSION}: upgrade it")
    header: Header = _build_instance(_HEADER_TYPE, row)
    return header


def decode_event(line: str) -> Event:
    """Raise ValueError if `line` is not a valid event."""
    return _build_event(json.loads(line))


def decode_events(lines: Sequence[str]) -> list[Event]:
    """Like `decode_event` for each line, at about half the cost. An error does not tell the line."""
    rows = json.loads(f"[{','.join(lines)}]")
    if len(rows) != len(lines):
        raise ValueError("a line does not hold exactly one event")
    return list(map(_build_event, rows))


def _build_event(row: Any) -> Event:
    if not isinstance(row, dict) or (stored_type := _TYPES_BY_NAME.get(str(row.pop("type", None)))) is None:
        raise ValueError("this is not a known event")
    event: Event = _build_instance(stored_type, row)
    return event


def _build_instance(stored_type: _StoredType, row: dict[str, Any]) -> Any:
    if not isinstance(row, dict):
        raise ValueError(f"a {stored_type.stored_name} must be an object")
    stored_fields = stored_type.stored_fields
    arguments = {}
    try:
        for name, value in row.items():
            field = stored_fields[name]
            if type(value) in field.json_types:
                arguments[field.attribute] = value
            elif field.decode_value:
                arguments[field.attribute] = field.decode_value(value)
            else:
                raise TypeError(f"{value!r:.40} is not of type {field.json_types[0].__name__}")
        return stored_type.python_type(**arguments)
    except KeyError as error:
        raise ValueError(f"unknown field {error}") from None
    except TypeError as error:
        missing_names = [name for name, field in stored_fields.items() if field.is_required and name not in row]
        raise ValueError(f"the field {missing_names[0]!r} is missing" if missing_names else str(error)) from None


def encode_log(header: Header, log: Iterable[Event]) -> str:
    return "\n".join([encode_header(header), *map(encode_event, log), ""])


def decode_log(text: str, origin: str = "<dialogue>") -> tuple[Header, list[Event]]:
    """Parse a log. A last line that a crash truncated is ignored, because it was never acknowledged."""
    lines = text.removeprefix("\ufeff").split("\n")
    if len(lines) > 1 and not lines[-1]:
        with suppress(ValueError, RecursionError):  # the loop below skips blank lines, and locates an error
            return decode_header(lines[0]), decode_events(lines[1:-1])
    header = None
    log = []
    build_error = partial(FileError, origin)
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            if header is None:
                header = decode_header(line)
            else:
                log.append(decode_event(line))
        except json.JSONDecodeError as error:
            if header is None or line_number < len(lines):
                raise build_error(line_number, f"not JSON: {error.msg}") from None
        except (ValueError, RecursionError) as error:
            raise build_error(line_number, str(error)) from None
    if header is None:
        raise build_error(None, "the log is empty")
    return header, log
