"""Matches the claims of an answer against the records of the dialogue.

A claim needs a record with the same effect and the same subject: a successful write, or a text that reports the
effect. A later unsuccessful write with that effect cancels the support, unless the claim is about the earlier one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...dialogue_state import DialogueState
from ..violation import Violation
from .contradictions import WriteMatcher, find_contradiction
from .lexicon import WORD, normalize_text
from .parser import UNLISTED_EFFECT, SuccessClaim
from .records import CallRecord, RecordIndex
from .vocabulary import AgentVocabulary

if TYPE_CHECKING:
    from ...agent_spec import AgentSpec

MAX_QUOTED_LENGTH = 120  # characters of a clause in a correction
MAX_CACHED_SENTENCES = 200

_DIGIT = re.compile(r"\d")


class ClaimValidator:
    def __init__(self, spec: AgentSpec, dialogue: DialogueState) -> None:
        self._vocabulary = spec.get_derived(AgentVocabulary)
        self._lexicon = self._vocabulary.lexicon
        self._dialogue = dialogue
        self._claims_by_sentence: dict[str, list[SuccessClaim]] = {}
        self._index = RecordIndex(self._vocabulary, dialogue)

    def get_last_write(self, action_name: str) -> WriteMatcher | None:
        """Return a matcher for the latest successful call of `action_name`."""
        self._index.update_records()
        for record in reversed(self._index.records):
            if record.call and record.call.action == action_name and record.is_successful:
                return WriteMatcher(record)
        return None

    def validate_answer(self, text: str) -> Violation | None:
        normalized = normalize_text(text)
        claims = self._find_claims(normalized)
        admits_failure = bool(self._lexicon.get_pattern("failure_word").search(normalized))
        has_continuation = bool(self._lexicon.get_pattern("continuation").search(normalized))
        if not (claims or admits_failure or has_continuation):
            return None
        self._index.update_records()
        for claim in claims:
            if not self._is_supported(claim, admits_failure):
                return Violation("condition", "unsupported_claim", {"claim": claim.clause[:MAX_QUOTED_LENGTH]})
        if admits_failure or has_continuation:
            return find_contradiction(text, self._index)
        return None

    def _find_claims(self, normalized_text: str) -> list[SuccessClaim]:
        """A stream validates each sentence with both of its neighbors, and again in the whole answer."""
        parser = self._vocabulary.parser
        if len(self._claims_by_sentence) > MAX_CACHED_SENTENCES:
            self._claims_by_sentence.clear()
        claims: dict[SuccessClaim, None] = {}
        for sentence in parser.split_sentences(normalized_text):
            if sentence not in self._claims_by_sentence:
                self._claims_by_sentence[sentence] = parser.parse_sentence(sentence)
            claims.update(dict.fromkeys(self._claims_by_sentence[sentence]))
        return list(claims)

    def _is_supported(self, claim: SuccessClaim, admits_failure: bool) -> bool:
        if not claim.effects:
            return self._is_generic_claim_supported(claim, admits_failure)
        if self._is_external_state(claim):
            return True
        unmatched_identifiers = set(claim.identifiers)
        supporting_records: list[CallRecord] = []
        for record in self._iter_supporting_records(claim, admits_failure):
            supporting_records.append(record)
            unmatched_identifiers -= {
                value
                for value in unmatched_identifiers & record.identifiers
                if self._is_consistent_with_row(record, claim, value)
            }
            if not unmatched_identifiers:
                return True
        # An identifier names another subject only if it has the format of those that the records are about.
        subjects = (record.argument_identifiers or record.identifiers for record in supporting_records)
        formats = {_get_format(value) for identifiers in subjects for value in identifiers}
        if not supporting_records or any(_get_format(value) in formats for value in unmatched_identifiers):
            return False
        return not any(
            unmatched_identifiers & record.argument_identifiers
            for record in self._index.records
            if self._is_failed_attempt(record, claim)
        )

    def _is_external_state(self, claim: SuccessClaim) -> bool:
        """Whether a read-only agent states a fact, such as "It has shipped", on which no result has evidence."""
        if claim.is_action or self._vocabulary.write_profiles or not claim.effects <= self._lexicon.external_effects:
            return False
        return not any(record.states for record in self._index.records if record.call)

    def _is_generic_claim_supported(self, claim: SuccessClaim, admits_failure: bool) -> bool:
        """A claim such as "Done." is about the last write, or else about the current request."""
        records = self._index.records
        writes = [record for record in records if record.profile.may_write]
        requested = self._lexicon.verbs.find_effects(normalize_text(self._dialogue.request_text))
        requested &= self._vocabulary.writable_effects
        if writes and writes[-1].turn_index == self._index.turn_index:
            return any(self._iter_supporting_records(claim, admits_failure))
        if requested:
            effects = requested & self._lexicon.final_effects or requested
            return self._is_supported(claim._replace(effects=effects), admits_failure)
        if writes:
            return any(self._iter_supporting_records(claim, admits_failure))
        has_result = any(record.origin != "customer" and record.is_successful for record in records)
        return has_result or not self._vocabulary.write_profiles

    def _iter_supporting_records(self, claim: SuccessClaim, admits_failure: bool) -> Iterator[CallRecord]:
        """Yield the records that support `claim`, newest first."""
        later_failure: CallRecord | None = None
        for record in reversed(self._index.records):
            if not (claim.is_action or claim.is_past) and WriteMatcher(record).ends_state(claim):
                return  # every earlier record is outdated
            if self._has_effect(record, claim):
                if later_failure is None or self._is_about_earlier(claim, record, later_failure, admits_failure):
                    yield record
            elif later_failure is None and self._is_failed_attempt(record, claim):
                later_failure = record

    @staticmethod
    def _is_failed_attempt(record: CallRecord, claim: SuccessClaim) -> bool:
        if not record.profile.may_write or record.is_successful:
            return False
        return not claim.effects or record.profile.is_opaque or bool(claim.effects & record.profile.primary_effects)

    def _has_effect(self, record: CallRecord, claim: SuccessClaim) -> bool:
        profile = record.profile
        lexicon = self._lexicon
        is_write = profile.may_write and record.is_successful
        if not claim.effects:
            return is_write
        if claim.needs_write and record.origin == "call" and not is_write:
            return False
        if claim.effects == UNLISTED_EFFECT:
            return record.is_successful and record.origin != "customer"
        is_writable = bool(claim.effects & self._vocabulary.writable_effects)
        if is_write:
            if claim.effects & profile.effects:
                return not self._names_other_object(claim, record)
            if claim.effects & lexicon.states.find_effects(" ".join(record.arguments)):  # as in set_status[cancelled]
                return True
            # "Your order has been processed" may follow any write on an order, and an opaque write may have any effect.
            if claim.is_generic and claim.effects == {"order"} and not profile.primary_effects & lexicon.final_effects:
                return True
            if profile.is_opaque and not is_writable and not record.states & lexicon.status_effects:
                return True
        if record.origin == "customer":
            return not (claim.is_action or is_writable) and bool(claim.effects & record.states)
        if claim.effects & record.states:
            is_read = record.origin == "call" and not is_write
            return not (is_read and claim.is_action and is_writable) or bool(claim.effects & lexicon.final_effects)
        if claim.effects & lexicon.add_implied_effects(record.states & {"refund"}) and is_write:
            return True
        if record.origin == "assistant":
            return "generic" in record.states or bool(claim.effects & lexicon.add_implied_effects(record.states))
        if record.origin == "source" and self._index.ends_in_imported_result and "change" in claim.effects:
            return True  # a modified record does not show that it was modified
        if claim.is_action or not record.is_successful:
            return False
        return self._may_imply_state(record, claim, is_writable)

    def _may_imply_state(self, record: CallRecord, claim: SuccessClaim, is_writable: bool) -> bool:
        """Whether a result that does not name the claimed state may show it in other words."""
        lexicon = self._lexicon
        if claim.effects & lexicon.add_implied_effects(record.states & {"ship", "deliver"}):
            return True
        if claim.effects & lexicon.final_effects:
            return False
        if claim.effects & record.profile.listed_effects & {"book", "order"}:
            return not record.states & lexicon.final_effects and bool(WORD.search(record.text) or record.identifiers)
        if claim.is_generic and claim.effects <= {"order", "book"} and not is_writable:
            return True
        has_status = bool(record.states & (lexicon.status_effects | {"other"}))
        return not is_writable and not (
            has_status and claim.effects <= lexicon.status_effects | lexicon.explicit_effects
        )

    def _names_other_object(self, claim: SuccessClaim, record: CallRecord) -> bool:
        """Whether `claim` names the object of another action with its effect, and not that of `record`."""
        words = {word.removesuffix("s") for word in WORD.findall(claim.clause)}
        if words & record.profile.object_nouns:
            return False
        profiles = (profile for profile in self._vocabulary.write_profiles if profile.primary_effects & claim.effects)
        other_objects = {noun for profile in profiles for noun in profile.object_nouns & words}
        own_text = f"{record.text} {normalize_text(str(record.call.args)) if record.call else ''}"
        return (
            bool(other_objects)
            and not any(noun in own_text for noun in other_objects - {""})
            and not (other_objects & self._lexicon.english["general_objects"])
        )

    @staticmethod
    def _is_consistent_with_row(record: CallRecord, claim: SuccessClaim, identifier: str) -> bool:
        if record.profile.may_write or not claim.effects & record.states:
            return True
        return bool(claim.effects & record.row_states.get(identifier, claim.effects))

    def _is_about_earlier(
        self, claim: SuccessClaim, earlier: CallRecord, failure: CallRecord, admits_failure: bool
    ) -> bool:
        """Whether `claim` refers to the `earlier` record, and not to the `failure` that followed it."""
        if _mentions_any(claim, failure.arguments - earlier.arguments - earlier.identifiers):
            return False
        if _mentions_any(claim, earlier.arguments - failure.arguments):
            return True
        if claim.identifiers & (earlier.identifiers - failure.identifiers):
            return True
        is_same_subject = failure.arguments <= earlier.arguments | earlier.identifiers
        if is_same_subject and earlier.profile.may_write and earlier.turn_index == failure.turn_index:
            return True  # a repeated call that was refused
        if is_same_subject and claim.effects & self._lexicon.final_effects:
            return True
        return admits_failure or bool(self._lexicon.get_pattern("earlier").search(claim.clause))


def _get_format(identifier: str) -> str:
    return _DIGIT.sub("0", identifier)


def _mentions_any(claim: SuccessClaim, values: frozenset[str]) -> bool:
    return bool(values & claim.identifiers) or any(
        re.search(rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", claim.clause)
        for value in values
        if value in claim.clause and value
    )
