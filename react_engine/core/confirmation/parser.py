"""Decides whether a reply confirms the pending call.

A reply is YES only if all of it is recognized: at least one affirmative phrase, and otherwise only neutral phrases,
restatements of the call and, after the affirmative, requests for information. Unrecognized text is never YES.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

import regex

from .lexicon import Clause, ConfirmationLexicon
from .pending_call import CallMatcher

MAX_MESSAGE_CHARS = 500  # a longer message is OTHER, which also bounds the parsing time

_ELLIPSIS = regex.compile(r"[.。]{2}|[…⋯]")


class Decision(Enum):
    YES = "yes"  # run the call
    NO = "no"  # a plain refusal
    UNCLEAR = "unclear"  # possibly a yes: keep the call pending and ask again
    OTHER = "other"  # a changed value, a condition or a new subject: drop the call


@dataclass(frozen=True)
class Confirmation:
    decision: Decision
    follow_up: str = ""  # the question or request after a yes or a no, as typed


def parse_reply(
    lexicon: ConfirmationLexicon, message: str, question: str, action_text: str, values: Iterable[str]
) -> Confirmation:
    if len(message) > MAX_MESSAGE_CHARS:
        return Confirmation(Decision.OTHER)
    return _ReplyParser(lexicon, CallMatcher(lexicon, question, action_text, values)).parse_message(message)


class _ReplyParser:
    def __init__(self, lexicon: ConfirmationLexicon, call: CallMatcher) -> None:
        self._lexicon = lexicon
        self._get_pattern = lexicon.get_pattern
        self._call = call

    def parse_message(self, message: str) -> Confirmation:
        clauses = self._lexicon.split_clauses(message)
        kinds: set[str] = set()
        for index, clause in enumerate(clauses):
            clause_kinds, end = self._scan_clause(clause)
            kinds |= clause_kinds
            if end < len(clause.text):
                first = Clause(clause.text[end:], clause.offsets[end:], clause.has_question_mark)
                decision = self._decide_with_remainder(kinds, [first, *clauses[index + 1 :]])
                has_follow_up = decision in (Decision.YES, Decision.NO)
                return Confirmation(decision, message[clause.offsets[end] :].strip() if has_follow_up else "")
        if "explicit_consent" not in kinds and _ELLIPSIS.search(message):
            kinds.add("hedge")
        return Confirmation(self._decide_from_phrases(kinds))

    def _decide_from_phrases(self, kinds: set[str]) -> Decision:
        if "negative" in kinds:
            return Decision.UNCLEAR if "affirmative" in kinds else Decision.NO
        return Decision.YES if "affirmative" in kinds and "hedge" not in kinds else Decision.UNCLEAR

    def _decide_with_remainder(self, kinds: set[str], remainder: list[Clause]) -> Decision:
        """`kinds` are those of the leading phrases, and `remainder` is the text after them."""
        text = " , ".join(clause.text for clause in remainder)
        decision = self._decide_from_phrases(kinds)
        if decision is Decision.NO and self._get_pattern("question").match(text):
            return decision
        if self._get_pattern("amendment").search(text) or self._call.has_foreign_value(text):
            return Decision.OTHER
        if decision is Decision.NO:
            return Decision.UNCLEAR if self._get_pattern("clear_affirmative").search(text) else decision
        if decision is Decision.YES and self._is_only_acknowledgement(kinds, text):
            return Decision.UNCLEAR
        if decision is Decision.YES and all(map(self._is_safe_follow_up, remainder)):
            return decision
        # Only the model can answer a question, so repeating the confirmation would ignore it.
        if any(clause.has_question_mark or self._get_pattern("question").match(clause.text) for clause in remainder):
            return Decision.OTHER
        might_be_yes = "affirmative" in kinds or self._get_pattern("clear_affirmative").search(text)
        return Decision.UNCLEAR if might_be_yes else Decision.OTHER

    def _is_only_acknowledgement(self, kinds: set[str], follow_up: str) -> bool:
        """Return whether the affirmative may only introduce `follow_up`, as in "Ok, how much is it?"."""
        if "explicit_consent" in kinds:
            return False
        return "assent" not in kinds or self._get_pattern("price_question").search(follow_up) is not None

    def _classify_affirmative(self, phrase: str) -> str:
        weak_kinds = (kind for kind in ("acknowledgement", "assent") if self._get_pattern(kind).fullmatch(phrase))
        return next(weak_kinds, "explicit_consent")

    def _is_safe_follow_up(self, clause: Clause) -> bool:
        """Return whether `clause` is harmless or asks for information on which the consent does not depend."""
        kinds, end = self._scan_clause(clause)
        if kinds & {"negative", "hedge"}:
            return False
        text = clause.text[end:]
        if not text:
            return True
        if self._get_pattern("doubt").search(text):
            return False
        first, *conjuncts = (part.strip() for part in self._get_pattern("conjunction").split(text))
        is_question = self._get_pattern("question").match
        if not is_question(first) and not self._get_pattern("information_topic").fullmatch(first):
            return False
        return all(is_question(part) or self._get_pattern("conjunct").fullmatch(part) for part in conjuncts)

    def _scan_clause(self, clause: Clause) -> tuple[set[str], int]:
        """Return the kinds of the leading phrases of `clause`, and the index where unrecognized text starts."""
        text = clause.text
        kinds: set[str] = set()
        accepted: tuple[set[str], int] = (set(), 0)
        start = 0
        previous_kind = ""
        while start < len(text):
            kind, end = self._match_phrase(text, start)
            if end == start:
                return accepted
            # Two fragments of the question can combine into a new value: "at 4" and "pm".
            if kind == previous_kind == "restatement" and not self._get_pattern("preposition").match(text, start):
                return accepted
            previous_kind = kind
            kinds.add(kind)
            if kind == "affirmative":
                kinds.add(self._classify_affirmative(text[start:end]))
            start = end + text.startswith(" ", end)
            # 可以 in 可以开发票吗 and "confirm" in "confirm what it costs" begin a sentence and consent to nothing.
            if kind != "restatement" and self._get_pattern("phrase_end").search(text, 0, end):
                accepted = (set(kinds), start)
        if clause.has_question_mark or self._may_ask_to_keep_object(text, kinds):
            kinds.add("hedge")
        return kinds, len(text)

    def _may_ask_to_keep_object(self, text: str, kinds: set[str]) -> bool:
        """Detect "I want it" and "confirm the order", which approve a purchase but oppose a cancellation."""
        if self._call.is_acquisition or self._call.has_own_verb(text):
            return False
        names_object = "restatement" in kinds and not self._get_pattern("value").search(text)
        return names_object or self._get_pattern("object_approval").search(text) is not None

    def _match_phrase(self, text: str, start: int) -> tuple[str, int]:
        """Return the kind and end index of the longest phrase at `start`. The earlier candidate wins a tie."""
        candidates = [
            (kind, match.end())
            for kind in ("hedge", "negative", "neutral", "affirmative")
            if (match := self._get_pattern(kind).match(text, start))
        ]
        candidates += self._match_commands(text, start)
        if not candidates:
            end = self._call.match_object(text, start)
            approval = self._get_pattern("value_approval").match(text, end)
            return "restatement", approval.end() if approval else end
        return max(candidates, key=lambda candidate: candidate[1])

    def _match_commands(self, text: str, start: int) -> list[tuple[str, int]]:
        """Match the call's own verb with its object, plain ("cancel it") or negated ("do not cancel it")."""
        commands = []
        for kind, prefix in (("negative", "refusal_prefix"), ("affirmative", "command_prefix")):
            verb_start = self._skip_pattern(prefix, text, start)
            if kind == "negative" and verb_start == start:
                continue
            if fronted := self._get_pattern("fronted_object").match(text, verb_start):
                object_end = self._skip_pattern("pronoun", text, fronted.end())
                if self._call.match_verb(text, object_end) == object_end:
                    object_end = self._call.match_object(text, object_end)
                verb_start = self._skip_pattern("command_prefix", text, object_end)
            verb_end = self._call.match_verb(text, verb_start)
            if verb_end > verb_start:
                end = len(text[: self._skip_pattern("command_suffix", text, verb_end)].rstrip())
                commands.append((kind, end))
        if self._call.is_cancellation:
            # A bare "cancel" can also mean the confirmation itself, so it needs an affirmative beside it.
            if self._get_pattern("bare_cancel").fullmatch(text, start):
                return [("neutral", len(text))]
        elif match := self._get_pattern("abort").match(text, start):
            commands.insert(0, ("negative", match.end()))
        return commands

    def _skip_pattern(self, name: str, text: str, start: int) -> int:
        match = self._get_pattern(name).match(text, start)
        return match.end() + text.startswith(" ", match.end()) if match else start
