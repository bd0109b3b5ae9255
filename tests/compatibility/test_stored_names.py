"""Names in logs, tables and users' protocol files. Names may be added; none of these may change."""

import json
from dataclasses import fields
from pathlib import Path

import pytest

from react_engine.core import event_codec, events
from react_engine.core.results import Outcome
from react_engine.loader.protocol_file import load_protocol
from react_engine.store.schema import metadata

EVENT_FIELDS = {
    "imported": "role text",
    "received": "text message_id sent_at",
    "taken": "continues",
    "staged": "stage",
    "generated": "text finish_reason usage seconds model prompt offered",
    "called": "thought action args drift risk secret",
    "drafted": "thought answer drift",
    "deferred": "message",
    "corrected": "kind fault message",
    "warned": "breaker message",
    "tripped": "breaker message",
    "held": "token risk",
    "approved": "by follow_up",
    "declined": "by why",
    "reminded": "is_unclear",
    "dispatched": "to risk defaults risk_declared",
    "started": "",
    "observed": "status text seconds evidence",
    "reported": "action text outcome policy",
    "concluded": "status text reason",
    "replied": "status text reason figures",
    "compacted": "keep summary limit",
    "resized": "window",
}
TABLE_COLUMNS = {
    "react_engine_deleted": "life",
    "react_engine_dialogues": "number id owner life length posted taken unfinished created updated holder held_until",
    "react_engine_inbox": "dialogue place text",
    "react_engine_labels": "dialogue label",
    "react_engine_log": "dialogue line part writer text",
    "react_engine_recording_directories": "digest path",
    "react_engine_schema": "version",
}
FAULT_CODES = {
    "react": """
        empty no_prefix no_step cut_off drift invented_observation empty_answer bad_call unclosed_bracket
        unknown_action too_many_arguments missing_argument unknown_argument repeated_argument
        unnamed_argument bad_argument ungrounded loose_operands untraceable misplaced recited repeat once
        too_early not_wanted due already_given answer_only
    """,
    "intent": """
        no_object bad_object unknown_field repeated_field bad_field
    """,
}
EVENT_CLASSES = [
    value for value in vars(events).values() if isinstance(value, type) and events.Event in value.__bases__
]


def test_events_and_fields_keep_stored_names():
    stored_keys = {}
    for event_class in EVENT_CLASSES:
        event = event_class(**{field.name: "not the default" for field in fields(event_class)})
        row = json.loads(event_codec.encode_event(event))
        stored_keys[row["type"]] = set(row)
    assert len(stored_keys) == len(EVENT_CLASSES)
    for stored_name, field_names in EVENT_FIELDS.items():
        assert stored_keys[stored_name] >= {"type", "at", *field_names.split()}


def test_statuses_and_outcomes_keep_stored_values():
    assert set(events.Status) >= {"answer", "question", "confirm", "action", "handoff", "gave_up"}
    assert set(Outcome) >= {"success", "not_found", "retryable_error", "fatal_error", "terminal", "handoff", "unknown"}


@pytest.mark.parametrize("protocol_name", FAULT_CODES)
def test_fault_codes_keep_stored_names(protocol_name):
    protocol = load_protocol(protocol_name, "en", Path())
    assert protocol.templates["corrections"].keys() >= set(FAULT_CODES[protocol_name].split())


def test_tables_and_columns_keep_stored_names():
    actual = {table.name: " ".join(column.name for column in table.columns) for table in metadata.sorted_tables}
    assert actual == TABLE_COLUMNS
