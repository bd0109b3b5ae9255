"""Detects whether a write's plain return value reports success, failure or neither. See protocols/outcomes.yaml."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from .actions import Action
from .results import WriteSignal
from .values import iter_scalar_strings

MAX_TEXT_LENGTH = 400  # characters; the rest of a text is not examined
MAX_CACHED_PATTERNS = 2048
MIN_ECHO_LENGTH = 4  # characters; a shorter argument may be part of an unrelated word

_LEADING_VERB = re.compile(r"[A-Z]?[a-z]{3,}|[\u4e00-\u9fff]{2}")
_VERB_SUFFIX = re.compile(r"(?<=[a-z]{3})(?:es|e|s|y)$")
_FAILURE_CODE = re.compile(r"[45]\d\d|-\d+")
_SUCCESS_CODE = re.compile(r"0|20\d")


class OutcomeLexicon:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self.keys = {kind: frozenset(names.split()) for kind, names in data["keys"].items()}
        self.values = {kind: frozenset(values.split()) for kind, values in data["values"].items()}
        self.envelope_keys: frozenset[str] = frozenset().union(*self.keys.values())
        self._patterns: Mapping[str, str] = data["patterns"]
        self.get_pattern = lru_cache(MAX_CACHED_PATTERNS)(self._compile_pattern)

    def _compile_pattern(self, name: str, action_name: str = "", description: str = "") -> re.Pattern[str]:
        """`{verb}` in the pattern stands for the verbs with which the action's name and description start."""
        matches = (_LEADING_VERB.match(text.strip()) for text in (action_name, description))
        stems = "|".join(_VERB_SUFFIX.sub("", match[0].lower()) for match in matches if match) or "(?!)"
        return re.compile(self._patterns[name].replace("{verb}", f"(?:{stems})"), re.VERBOSE)

    def is_error_envelope(self, body: object) -> bool:
        """Return whether a read's `body` is only an error report. A record may have an `error` field as data."""
        if not isinstance(body, dict):
            return False
        fields = _normalize_fields(body)
        if not fields.keys() <= self.envelope_keys - self.keys["payload"]:
            return False
        return str(fields.get("status")).lower() == "error" or any(
            self.is_error_field(*item) for item in fields.items()
        )

    def is_error_field(self, key: str, value: object) -> bool:
        if key in self.keys["flag"]:
            return str(value).lower() in self.values["false"]
        return key in self.keys["error"] and bool(value) and str(value).lower() not in self.values["no_error"]


class SignalDetector:
    """The action's verb and arguments matter: "rejected" is a success for `reject_claim` and `set_status[rejected]`."""

    def __init__(self, lexicon: OutcomeLexicon, action: Action, arguments: Mapping[str, Any]) -> None:
        self._lexicon = lexicon
        self._own_verb = lexicon.get_pattern("own_verb", action.name, action.description)
        self._own_success = lexicon.get_pattern("own_success", action.name, action.description)
        values = (value.lower() for value in iter_scalar_strings(list(arguments.values())))
        self._echoes = [value for value in values if len(value.encode()) >= MIN_ECHO_LENGTH]

    def detect_signal(self, value: Any) -> WriteSignal:
        """`value` is JSON data or text."""
        if isinstance(value, list) and len(value) == 2 and not isinstance(value[1], bool):  # (False, "too late")
            value = value[0] if isinstance(value[0], bool) else None
        if isinstance(value, bool):
            return WriteSignal.SUCCESS if value else WriteSignal.FAILURE
        if isinstance(value, dict):
            return self._detect_in_fields(_normalize_fields(value))
        return self._detect_in_text(value) if isinstance(value, str) else WriteSignal.ABSENT

    def _detect_in_fields(self, fields: dict[str, Any], is_payload: bool = False) -> WriteSignal:
        keys = self._lexicon.keys
        signals = {self._detect_in_field(key, value) for key, value in fields.items()}
        has_explicit_success = WriteSignal.SUCCESS in signals
        # In a record, `code` may be a pickup code and `message` the text that was sent.
        has_code_and_message = fields.keys() & keys["code"] and fields.keys() & keys["message"]
        if not is_payload and (has_code_and_message or fields.keys() <= self._lexicon.envelope_keys):
            signals |= {_detect_in_code(fields[key]) for key in fields.keys() & keys["code"]}
            payloads = (fields[key] for key in fields.keys() & keys["payload"] if isinstance(fields[key], dict))
            signals |= {self._detect_in_fields(_normalize_fields(payload), is_payload=True) for payload in payloads}
            message_signals = {self._detect_in_text(str(fields[key])) for key in fields.keys() & keys["message"]}
            if has_explicit_success and WriteSignal.FAILURE in message_signals - signals:
                return WriteSignal.ABSENT
            signals |= message_signals
        if WriteSignal.FAILURE in signals:
            return WriteSignal.FAILURE
        return WriteSignal.SUCCESS if WriteSignal.SUCCESS in signals else WriteSignal.ABSENT

    def _detect_in_field(self, key: str, value: Any) -> WriteSignal:
        lexicon = self._lexicon
        if lexicon.is_error_field(key, value):
            return WriteSignal.FAILURE
        if key in lexicon.keys["flag"] or self._own_success.fullmatch(key):
            if str(value).lower() in lexicon.values["false"]:
                return WriteSignal.FAILURE
            return WriteSignal.SUCCESS if str(value).lower() in lexicon.values["true"] else WriteSignal.ABSENT
        if key in lexicon.keys["status"] and isinstance(value, (str, bool)):
            return self.detect_signal(value)
        return _detect_in_code(value) if key == "status" and value else WriteSignal.ABSENT

    def _detect_in_text(self, text: str) -> WriteSignal:
        """A failure word counts in the first clause or beside the action's verb. Elsewhere it may be a side remark."""
        get_pattern = self._lexicon.get_pattern
        signal = WriteSignal.ABSENT
        for index, clause in enumerate(self._split_clauses(text)):
            failure = get_pattern("failure").search(clause)
            if failure and not self._own_success.fullmatch(failure[0]):
                has_own_verb = self._own_verb.search(clause)
                is_leading = index == 0 and not get_pattern("completed_event").search(clause, 0, failure.start())
                is_after_success = signal is WriteSignal.SUCCESS or self._own_success.search(clause, 0, failure.start())
                is_decisive = (is_leading or has_own_verb) and not is_after_success
                return WriteSignal.FAILURE if is_decisive else WriteSignal.ABSENT
            if get_pattern("success").search(clause) or self._own_success.search(clause):
                signal = WriteSignal.SUCCESS
        return signal

    def _split_clauses(self, text: str) -> list[str]:
        get_pattern = self._lexicon.get_pattern
        text = text[:MAX_TEXT_LENGTH].lower().replace("’", "'")
        for echo in self._echoes:
            text = text.replace(echo, "#")
        text = get_pattern("negated_failure").sub("#", text.replace("_", " "))
        clauses = (clause.strip() for clause in get_pattern("clause_boundary").split(text))
        return [clause for clause in clauses if clause and not get_pattern("preamble").match(clause)]


def _normalize_fields(body: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).lower().replace("_", ""): value for key, value in body.items() if value is not None}


def _detect_in_code(code: object) -> WriteSignal:
    if _FAILURE_CODE.fullmatch(str(code)):
        return WriteSignal.FAILURE
    return WriteSignal.SUCCESS if _SUCCESS_CODE.fullmatch(str(code)) else WriteSignal.ABSENT
