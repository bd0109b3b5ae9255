"""The template keys of each section in `protocols/`, as types, so that mypy checks every lookup.

A test keeps them equal to the YAML files.
"""

from typing import Literal

# fmt: off
PromptKey = Literal[
    "system", "cutoff", "no_cutoff", "steps", "action", "parameter", "no_actions", "rules", "rules_without_thought",
    "examples", "wrong", "unknown_value",
]
TypeKey = Literal[
    "string", "integer", "number", "decimal", "boolean", "null", "date", "date-time", "array", "array_of", "object",
    "any", "enum", "pattern", "optional", "default",
]
TurnKey = Literal[
    "example", "real", "facts", "today", "weekdays", "message", "reply", "no_reply", "request", "not_run",
    "dropped", "imported_result", "correction", "form", "or", "next", "must_act", "may_act", "must_answer", "begin",
    "deferred", "concluded", "attachment", "silence", "clipped", "withheld", "resolved", "resolved_value",
    "event", "new_facts", "operator", "handoff_ended", "pending_approval", "approved", "not_approved",
    "clipped_identifiers", "clipped_more", "skipped",
]
ResultKey = Literal[
    "success", "not_found", "retryable_error", "fatal_error", "unknown",
]
OutcomeKey = Literal[
    "success", "not_found", "retryable_error", "fatal_error", "terminal", "handoff", "unknown",
]
NoticeKey = Literal[
    "not_verified", "context_conflict",
    "attempts", "inner_question", "inner_pause", "timed_out", "interrupted", "no_value", "unserializable_result",
    "rows_capped", "rows_changed", "http_status", "bad_value", "division_by_zero", "too_large", "bad_expression",
    "no_passage",
]
CorrectionKey = Literal[
    "needs_context",
    "empty", "native_call", "no_prefix", "no_step", "cut_off", "drift", "invented_observation", "empty_answer",
    "bad_call", "unclosed_bracket", "unknown_action", "too_many_arguments", "missing_argument", "unknown_argument",
    "repeated_argument", "unnamed_argument", "bad_argument", "ungrounded", "schema_violation", "loose_operands",
    "untraceable", "misplaced", "unsupported_claim", "denied_success", "recited", "repeat", "once", "too_early",
    "not_wanted", "due", "already_given", "answer_only", "no_object", "bad_object", "unknown_field",
    "repeated_field", "bad_field",
    "unsourced_address", "denied_unknown",
    "vetoed",
    "miscalculated", "contradicted",
]
BreakerKey = Literal[
    "max_steps_warning", "repeat_warning", "failures_warning", "max_steps", "repeat", "failures", "format_errors",
    "unknown_outcome", "answer_now",
]
SummaryKey = Literal[
    "title", "first", "identifiers", "said", "called", "noted",
]
CustomerKey = Literal[
    "precondition_error", "details_changed", "not_done_changed", "months", "date", "date_time", "value_true",
    "value_false",
    "question_value", "question_boolean", "question_options", "question_unnamed", "option_separator", "label_noise",
    "question_clause", "clause_start",
    "field_labels",
    "apology", "question", "confirm", "confirm_details", "confirm_how", "confirm_again", "call", "call_details",
    "detail", "detail_separator", "sentence_separator", "succeeded", "failed", "not_done", "unconfirmed",
    "unfinished", "refused", "expired", "unknown", "working",
    "no_answer", "nearest_passage", "already_done", "possibly_done", "not_repeated",
    "pending_approval", "not_approved", "context_changed", "customer_changed",
    "omitted_amount", "omitted_quantity", "omitted_date", "omitted_identifier",
]
ExtractionPromptKey = Literal[
    "system", "schema", "fields", "field", "part", "text", "greeting",
]
# fmt: on

ExtractionSection = Literal["notes", "stages", "next", "errors", "merge"]
