"""Compares an answer with one write: whether it reports the write, only restates it, or contradicts it."""

from __future__ import annotations

from ..violation import Violation
from .lexicon import normalize_text
from .parser import UNLISTED_EFFECT, SuccessClaim
from .records import CallRecord, RecordIndex


class WriteMatcher:
    def __init__(self, record: CallRecord) -> None:
        self.record = record
        self._effects = record.profile.primary_effects
        self._lexicon = record.vocabulary.lexicon
        self._parser = record.vocabulary.parser

    def is_claimed_by(self, text: str) -> bool:
        """Return whether `text` reports this write as done. A claim about another effect or subject does not count."""
        for claim in self._parser.find_claims(text):
            has_effect = bool(claim.effects & self._effects) or not claim.effects
            has_effect |= claim.effects == UNLISTED_EFFECT and claim.needs_write
            has_identifiers = claim.identifiers and self.record.argument_identifiers
            if has_effect and not (has_identifiers and claim.identifiers.isdisjoint(self.record.identifiers)):
                return True
        return False

    def is_restated_by(self, text: str, report: str) -> bool:
        """Return whether `text` has no content word beyond those of `report` and the words of completion."""
        lexicon = self._lexicon
        words = lexicon.find_content_words(lexicon.remove_effect_words(normalize_text(text), self._effects))
        return words <= lexicon.find_content_words(normalize_text(report)) | lexicon.completion_words

    def find_denials(self, text: str) -> list[SuccessClaim]:
        """Return the clauses of `text` that may report this write as failed."""
        if self.is_claimed_by(text):
            return []
        effects = self.record.profile.effects | self._effects
        return [
            claim for claim in self._parser.find_failure_claims(text) if claim.effects & effects or not claim.effects
        ]

    def is_denied_by(self, text: str) -> bool:
        """Return whether `text` reports this write, and no other subject, as failed."""
        denials = self.find_denials(text)
        if not self.record.has_unknown_outcome:  # after a success, a side effect may still be absent or pending
            is_pending = self._lexicon.get_pattern("pending_effect").search
            denials = [claim for claim in denials if not is_pending(claim.clause)]
            denials = [claim for claim in denials if claim.effects & self._effects or not claim.effects]
        return any(map(self._has_same_subject, denials))

    def is_ignored_by(self, text: str) -> bool:
        """Return whether `text` says that a state persists which this write ended, or may have ended."""
        if not self._effects & self._lexicon.final_effects:
            return False
        return any(map(self._has_same_subject, self._parser.find_continuation_claims(text)))

    def ends_state(self, claim: SuccessClaim) -> bool:
        """Return whether this write ended, or may have ended, the state that `claim` asserts."""
        record = self.record
        if not record.profile.may_write or not (record.is_successful or record.has_unknown_outcome):
            return False
        ended_effects = self._lexicon.get_ended_effects(self._effects)
        return bool(claim.effects) and claim.effects <= ended_effects and self._has_same_subject(claim)

    def _has_same_subject(self, claim: SuccessClaim) -> bool:
        """Any content word that is foreign to the write may name something else, which it left unchanged."""
        lexicon = self._lexicon
        record = self.record
        if claim.identifiers:
            return claim.identifiers <= record.identifiers
        clause = lexicon.get_pattern("pending_effect").sub(" ", claim.clause)
        clause = lexicon.remove_effect_words(lexicon.get_pattern("zh_stop_word").sub(" ", clause), self._effects)
        words = lexicon.find_content_words(clause) - lexicon.english["stop_words"] - lexicon.completion_words
        words -= lexicon.find_content_words(" ".join(record.arguments)) | record.profile.summary_words
        words -= lexicon.english["general_objects"]
        return all(word in lexicon.verbs.effects or word in lexicon.participles.effects for word in words)


def find_contradiction(text: str, index: RecordIndex) -> Violation | None:
    """Return a violation if `text` denies a write that succeeded, or that may have succeeded."""
    has_later_result = False
    has_failed_call = any(
        record.call and record.turn_index == index.turn_index and not record.is_successful for record in index.records
    )
    for record in reversed(index.records):
        if record.call is None:
            continue
        write = WriteMatcher(record)
        details = {"name": record.call.action}
        if record.profile.may_write and record.has_unknown_outcome and not has_later_result:
            if write.is_denied_by(text) or write.is_ignored_by(text):
                return Violation("condition", "denied_unknown", details)
        elif record.profile.may_write and record.is_successful:
            is_ambiguous = not record.has_explicit_success
            if is_ambiguous and write.find_denials(text):
                return None  # the model may have understood a result that the engine did not
            is_only_subject = record.turn_index == index.turn_index and not has_failed_call
            if (is_only_subject and write.is_denied_by(text)) or (not has_later_result and write.is_ignored_by(text)):
                return Violation("condition", "denied_success", details)
        has_later_result |= record.is_successful
    return None
