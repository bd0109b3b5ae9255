"""Classifies what a handler returned or raised, so that a failure is never recorded as a success or the reverse."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from .actions import Action
from .agent_spec import AgentSpec
from .events import Called, Observed
from .protocol import Protocol
from .results import Notice, Outcome, Result, WriteSignal, to_text
from .write_signals import OutcomeLexicon, SignalDetector

MAX_ENVELOPE_LENGTH = 10_000  # characters; a longer result of a read is data

_JSON_START = re.compile(r'\s*(?:[-\d{\["]|true|false|null)')
# Matched against class names, because HTTP, RPC and database clients share no base class and are not imported here.
_NOT_SENT = re.compile(r"ConnectionRefused|ConnectError|ConnectTimeout|PoolTimeout|NewConnection|gaierror")
_POSSIBLY_SENT = re.compile(
    r"Timeout|TimedOut|Deadline|Connection|Disconnect|Transport|Network|Protocol|IncompleteRead|ClientPayload|Chunked"
    r"|EOF|SSL|URLError|HTTPException|RpcError|OperationalError|InterfaceError|Decode|Decoding"
)


def classify_value(value: object, action: Action, arguments: Mapping[str, Any], protocol: Protocol) -> Result:
    """Return the `Result` for the return value of a call of `action` with `arguments`."""
    if isinstance(value, Result):
        return value
    is_write = action.risk != "low"
    if value is None and not is_write and not action.terminal:
        return Result(Outcome.NOT_FOUND, notice=None if action.is_read_only else Notice("no_value"))
    text = to_text(value)
    if isinstance(value, str) and (outcome := protocol.classify_result_text(text)) is not Outcome.SUCCESS:
        return Result(outcome, text)
    if is_write:
        signal = _detect_write_signal(text, action, arguments, protocol)
        return Result(Outcome.FATAL_ERROR if signal is WriteSignal.FAILURE else Outcome.SUCCESS, text, signal=signal)
    if _is_error_envelope(text, protocol):
        return Result(Outcome.FATAL_ERROR, text)
    # An action with no declared risk may be a read, for which "rejected" is data. Its signal matters only to an
    # answer that makes a claim, so it is left to `resolve_write_signal`.
    return Result(Outcome.SUCCESS, text, signal=WriteSignal.SUCCESS if action.is_read_only else WriteSignal.ABSENT)


def resolve_write_signal(spec: AgentSpec, call: Called, observation: Observed) -> WriteSignal:
    """Return the logged signal, or detect the one that `classify_value` has left open."""
    action = spec.actions.get(call.action)
    is_open = observation.signal is WriteSignal.ABSENT and observation.evidence != ""  # "" if the text is the engine's
    if action and action.risk == "low" and is_open:
        return _detect_write_signal(observation.text, action, call.args, spec.protocol)
    return observation.signal


def _detect_write_signal(text: str, action: Action, arguments: Mapping[str, Any], protocol: Protocol) -> WriteSignal:
    lexicon: OutcomeLexicon = protocol.config["load_outcome_lexicon"]()
    return SignalDetector(lexicon, action, arguments).detect_signal(_parse_json(text))


def _is_error_envelope(text: str, protocol: Protocol) -> bool:
    if len(text) > MAX_ENVELOPE_LENGTH or "{" not in text:
        return False
    lexicon: OutcomeLexicon = protocol.config["load_outcome_lexicon"]()
    return lexicon.is_error_envelope(_parse_json(text))


def _parse_json(text: str) -> Any:
    if not _JSON_START.match(text):  # avoids the cost of an exception
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def may_have_taken_effect(error: BaseException) -> bool:
    """Whether `error`, or one that caused it, may have been raised after a service accepted the request."""
    errors = list(_iter_causes(error))
    class_names = " ".join(base.__name__ for cause in errors for base in type(cause).__mro__)
    if http_status := max(map(_get_http_status, errors)):
        return http_status >= 500
    return bool(_POSSIBLY_SENT.search(class_names)) and not _NOT_SENT.search(class_names)


def _iter_causes(error: BaseException | None) -> Iterator[BaseException]:
    seen_ids = set()
    while error is not None and id(error) not in seen_ids:
        seen_ids.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _get_http_status(error: BaseException) -> int:
    sources = (error, getattr(error, "response", None))
    values = (getattr(source, name, None) for source in sources for name in ("status_code", "status", "http_status"))
    return next((value for value in values if isinstance(value, int) and value < 600), 0)
