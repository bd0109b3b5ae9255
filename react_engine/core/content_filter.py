"""Decides which history entries are withheld from the model after a content filter has rejected a request.

Some servers filter the whole request and do not say what matched, so one flagged text would fail every later turn.
Only the entries since the last accepted request are suspects. Each consecutive rejection withholds the next group of
them: the imported history, then the customer's messages and the results, then all.
The log and the validators still see every entry.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from . import events
from .history_entries import (
    ApprovalNotice,
    CallResult,
    Correction,
    DeclinedCall,
    FollowUpRequest,
    HistoryEntry,
    ModelOutput,
    UserMessage,
)

_NO_INDEXES: frozenset[int] = frozenset()
_INPUT_TYPES = (UserMessage, FollowUpRequest, CallResult)


class ContentFilterState:
    __slots__ = ("_accepted_length", "_confirmed_indexes", "_rejection_count", "should_retry", "withheld_indexes")

    def __init__(self) -> None:
        self.withheld_indexes = _NO_INDEXES  # into the history
        self.should_retry = False  # the request may pass now, although the customer's message is still in it
        self._confirmed_indexes = _NO_INDEXES  # withheld from a request that was accepted
        self._accepted_length = 0
        self._rejection_count = 0

    def record_response(self, event: events.Generated, history: Sequence[HistoryEntry]) -> None:
        """`history` is what the request was built from, and does not contain `event` yet."""
        if event.finish_reason != "content_filter":
            self._accepted_length = len(history)
            self._confirmed_indexes = self.withheld_indexes
            self._rejection_count = 0
            return
        suspects = range(self._accepted_length, len(history))
        imported = [index for index in suspects if isinstance(history[index], events.Imported)]
        inputs = [index for index in suspects if isinstance(history[index], _INPUT_TYPES)]
        groups = [imported, inputs, suspects] if imported else [inputs, suspects]
        if event.text:  # the output was filtered, so the request itself had passed
            self._rejection_count = groups.index(inputs)
        self.withheld_indexes = self._confirmed_indexes.union(groups[min(self._rejection_count, len(groups) - 1)])
        self.should_retry = bool(imported) and self._rejection_count == 0
        self._rejection_count += 1

    def redact_history(self, history: Sequence[HistoryEntry], placeholder: str) -> Sequence[HistoryEntry]:
        if not self.withheld_indexes:
            return history
        return [
            withhold_entry(entry, placeholder) if index in self.withheld_indexes else entry
            for index, entry in enumerate(history)
        ]


def withhold_entry(entry: HistoryEntry, placeholder: str) -> HistoryEntry:
    """Return `entry` with `placeholder` for its text. The model still sees which actions ran, and their outcomes."""
    match entry:
        case UserMessage():
            return replace(entry, text=placeholder, request_text=placeholder, pending_call=None, question=None)
        case FollowUpRequest():
            return FollowUpRequest(placeholder, placeholder)
        case ModelOutput(event=events.Called() as call):
            return replace(entry, event=_withhold_arguments(call))
        case ModelOutput(event=events.Drafted() as draft):
            return replace(entry, event=replace(draft, thought=None, answer=placeholder))
        case ModelOutput(event=events.Concluded() as conclusion):
            return replace(entry, event=replace(conclusion, text=placeholder))
        case CallResult():
            return replace(entry, call=_withhold_arguments(entry.call), event=replace(entry.event, text=placeholder))
        case DeclinedCall() | ApprovalNotice():
            return replace(entry, call=_withhold_arguments(entry.call))
        case Correction():
            return replace(entry, message=placeholder)
        case events.Imported() | events.Generated() | events.Notified() | events.OperatorReplied():
            return replace(entry, text=placeholder)
        case events.Compacted() if entry.summary:
            return replace(entry, summary=placeholder)
    return entry


def _withhold_arguments(call: events.Called) -> events.Called:
    return replace(call, thought=None, args={})
