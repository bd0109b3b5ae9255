"""The evidence for claims: one record for each call, imported report or other source in the event log."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from ... import events
from ...dialogue_state import FAILURE_OUTCOMES, DialogueState
from ...outcomes import resolve_write_signal
from ...results import Outcome, WriteSignal
from ...values import iter_scalar_strings
from .lexicon import CHINESE_CHARACTER, NO_EFFECTS, WORD, Effects, find_identifiers, normalize_text
from .vocabulary import ActionVocabulary, AgentVocabulary

MAX_FIELD_LENGTH = 60  # characters; a longer field is prose
MAX_FIELD_WORDS = 6
MAX_CHINESE_FIELD_LENGTH = 12

_FIELD_SEPARATOR = re.compile(r"[,;{}\[\]\n。|]|\.\s")
_ROW_SEPARATOR = re.compile(r"\n(?!\s)|\},\s*\{")


@dataclass(eq=False)
class CallRecord:
    vocabulary: AgentVocabulary
    turn_index: int
    origin: str  # call, assistant, customer or source
    raw_text: str = ""
    call: events.Called | None = None
    profile: ActionVocabulary = ActionVocabulary()  # noqa: RUF009
    observation: events.Observed | None = None  # None if the call did not run

    @cached_property
    def is_successful(self) -> bool:
        if self.observation is None:
            return self.call is None
        return self.observation.status not in FAILURE_OUTCOMES and not (
            self.profile.may_write and self._write_signal is WriteSignal.FAILURE
        )

    @property
    def has_unknown_outcome(self) -> bool:
        return self.observation is not None and self.observation.status is Outcome.UNKNOWN

    @property
    def has_explicit_success(self) -> bool:
        return self.is_successful and self._write_signal is WriteSignal.SUCCESS

    @cached_property
    def _write_signal(self) -> WriteSignal:
        if self.call is None or self.observation is None:
            return WriteSignal.ABSENT
        return resolve_write_signal(self.vocabulary.spec, self.call, self.observation)

    @cached_property
    def text(self) -> str:
        return normalize_text(self.raw_text)

    @cached_property
    def arguments(self) -> frozenset[str]:
        return (
            frozenset(map(normalize_text, iter_scalar_strings(list(self.call.args.values()))))
            if self.call
            else frozenset()
        )

    @cached_property
    def argument_identifiers(self) -> frozenset[str]:
        return find_identifiers(" ".join(self.arguments))

    @cached_property
    def identifiers(self) -> frozenset[str]:
        return self.argument_identifiers | find_identifiers(self.text)

    @cached_property
    def states(self) -> Effects:
        """The effects that the text reports as having happened."""
        if self.origin in ("assistant", "customer"):
            claims = self.vocabulary.parser.find_claims(self.raw_text)
            return NO_EFFECTS.union(*(claim.effects or {"generic"} for claim in claims))
        return self._read_states(self.text)

    @cached_property
    def row_states(self) -> dict[str, Effects]:
        """For a result that lists several rows, the states in the rows of each identifier."""
        rows = _ROW_SEPARATOR.split(self.text)
        states: dict[str, Effects] = {}
        for row in rows if len(rows) > 1 else ():
            row_states = self._read_states(row)
            if row_states & (self.vocabulary.lexicon.status_effects | {"other"}):
                for identifier in find_identifiers(row) - self.argument_identifiers:
                    states[identifier] = states.get(identifier, NO_EFFECTS) | row_states
        return states

    def _read_states(self, text: str) -> Effects:
        lexicon = self.vocabulary.lexicon
        states: set[str] = set()
        for field in set(_FIELD_SEPARATOR.split(text)):
            effects = lexicon.states.find_effects(field)
            is_negated = lexicon.get_pattern("negated_field").search(field)
            if self.is_successful and not is_negated and not field.isascii():
                states.update(
                    *map(lexicon.verbs.effects.__getitem__, lexicon.get_pattern("zh_resultative").findall(field))
                )
            if not effects:
                continue
            if _is_prose(field) or not self.is_successful:
                states.update(*(claim.effects for claim in self.vocabulary.parser.find_claims(field)))
            elif is_negated:
                states |= effects & {"other"}
            else:
                states |= effects
        return frozenset(states)


def _is_prose(field: str) -> bool:
    value = field.rpartition(":")[2]
    if len(value) > MAX_FIELD_LENGTH or len(WORD.findall(value)) > MAX_FIELD_WORDS:
        return True
    return len(CHINESE_CHARACTER.findall(value)) > MAX_CHINESE_FIELD_LENGTH


class RecordIndex:
    """Follows a dialogue's log incrementally. A proposed call is unsuccessful until its result says otherwise."""

    def __init__(self, vocabulary: AgentVocabulary, dialogue: DialogueState) -> None:
        self._vocabulary = vocabulary
        self._dialogue = dialogue
        self._event_count = dialogue.host.customer_start_index
        self._source_count = 0
        self._last_call: CallRecord | None = None
        self._suspended_call: CallRecord | None = None
        self.records: list[CallRecord] = []
        self.turn_index = 0
        self.ends_in_imported_result = False  # of an unknown call, which no answer has reported yet

    def update_records(self) -> None:
        entries = self._dialogue.sources.entries
        for origin, text in entries[self._source_count :]:
            if isinstance(origin, str):
                self.records.append(
                    CallRecord(self._vocabulary, -1, origin if origin == "customer" else "source", text)
                )
        self._source_count = len(entries)
        for event in self._dialogue.events[self._event_count :]:
            self._apply_event(event)
        self._event_count = len(self._dialogue.events)

    def _apply_event(self, event: events.Event) -> None:
        vocabulary = self._vocabulary
        last_call = self._last_call
        if isinstance(event, events.Taken):
            self.turn_index += not event.continues
        elif isinstance(event, events.Imported):
            self.ends_in_imported_result = event.role == "tool"
            if event.role == "assistant":
                self.records.append(CallRecord(vocabulary, -1, "assistant", event.text))
        elif isinstance(event, events.Called):
            self.ends_in_imported_result = False
            profile = vocabulary.profiles.get(event.action, ActionVocabulary())
            self._last_call = CallRecord(vocabulary, self.turn_index, "call", "", event, profile)
            self.records.append(self._last_call)
        elif isinstance(event, events.ApprovalResolved):
            self._suspended_call = last_call
        elif isinstance(event, events.Resumed):
            self._last_call = self._suspended_call
        elif last_call is None:
            return
        elif isinstance(event, events.Dispatched):
            if event.risk != "low" and last_call.call and last_call.call.action not in vocabulary.profiles:
                last_call.profile = ActionVocabulary(may_write=True)  # the action has since been removed
        elif isinstance(event, events.Observed):
            # A new record, since the old one may have cached its empty text.
            result = CallRecord(
                vocabulary, self.turn_index, "call", event.text, last_call.call, last_call.profile, event
            )
            index = len(self.records) - 1
            while self.records[index] is not last_call:
                index -= 1
            self.records[index] = result
            self._last_call = None
