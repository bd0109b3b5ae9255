"""Finds the clauses of a text that assert a completed effect, or a failed one.

Questions, conditions, negations, modal and future forms, and habitual statements assert neither.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from .lexicon import NO_EFFECTS, WORD, ClaimLexicon, Effects, find_identifiers, normalize_text

MAX_CLAUSE_LENGTH = 400  # characters; a longer clause is parsed in parts, which keeps the time linear
MAX_HEADLINE_WORDS = 3  # before the participle, as in "Bus ticket confirmed"
UNLISTED_EFFECT: Effects = frozenset(["unlisted"])  # of a verb that is not in the lexicon

_SENTENCE = re.compile(r"(?:[^.!?。\n]+|\.(?=\d))+[.!?。]*")

_Clause = tuple[
    str, int, frozenset[str]
]  # the text, the end of its unconditional part, and identifiers listed before it


class SuccessClaim(NamedTuple):
    clause: str
    effects: Effects  # any one of them; empty for "Done."
    identifiers: frozenset[str] = frozenset()
    is_action: bool = False  # reports a change ("I have booked it"), as opposed to a state ("It is booked")
    is_generic: bool = False  # `effects` come from the clause's nouns, not from its verb
    needs_write: bool = False  # the assistant says that it made the change itself
    is_past: bool = False  # "It was booked" stays true after a cancellation


class ClaimParser:
    """`writable_effects` and `object_nouns` come from the agent's write actions."""

    def __init__(self, lexicon: ClaimLexicon, writable_effects: Effects, object_nouns: frozenset[str]) -> None:
        self.lexicon = lexicon
        self._has_writes = bool(writable_effects)
        self._inert_effects = lexicon.descriptive_effects - writable_effects
        self._subject_nouns = lexicon.request_nouns | object_nouns | lexicon.nouns.effects.keys()

    def find_claims(self, text: str) -> list[SuccessClaim]:
        sentences = self.split_sentences(normalize_text(text))
        return list({claim: None for sentence in sentences for claim in self.parse_sentence(sentence)})

    def split_sentences(self, normalized_text: str) -> list[str]:
        return _SENTENCE.findall(self.lexicon.get_pattern("abbreviation_period").sub("", normalized_text))

    def parse_sentence(self, sentence: str) -> list[SuccessClaim]:
        claims = []
        for clause, end, identifiers in self._split_clauses(sentence):
            if marker := self.lexicon.get_pattern("non_assertion").search(clause, 0, end):
                end = marker.start()
            for claim in list(self._parse_clause(clause, end)) or self._parse_unlisted_verb(clause, end):
                claims.append(claim._replace(identifiers=identifiers | find_identifiers(clause[:end])))
        return claims

    def find_failure_claims(self, text: str) -> Iterator[SuccessClaim]:
        lexicon = self.lexicon
        for clause, end, _ in self._iter_clauses(text):
            match = lexicon.get_pattern("failure").search(clause, 0, end)
            if not match or lexicon.get_pattern("failure_exception").search(clause):
                continue
            verb = match["verb"] or match["verb2"]
            effects = lexicon.verbs.effects.get(verb, lexicon.participles.effects.get(verb))
            if effects is not None or verb in (None, "go", "successful"):
                yield self._create_claim(clause, effects or NO_EFFECTS)._replace(identifiers=find_identifiers(clause))

    def find_continuation_claims(self, text: str) -> Iterator[SuccessClaim]:
        """Yield the clauses that say that a state persists, such as "It is still booked"."""
        for clause, end, _ in self._iter_clauses(text):
            if match := self.lexicon.get_pattern("continuation").search(clause, 0, end):
                subject = clause[: match.start()]
                yield SuccessClaim(subject, NO_EFFECTS, find_identifiers(clause))

    def _iter_clauses(self, text: str) -> Iterator[_Clause]:
        return chain.from_iterable(map(self._split_clauses, self.split_sentences(normalize_text(text))))

    def _split_clauses(self, sentence: str) -> Iterator[_Clause]:
        """Yield the declarative clauses."""
        get_pattern = self.lexicon.get_pattern
        is_question = "?" in sentence
        if is_question and get_pattern("tag_question").search(sentence[-20:]):
            return
        clauses = [
            clause[start : start + MAX_CLAUSE_LENGTH].strip()
            for clause in get_pattern("clause_boundary").split(get_pattern("filler").sub("", sentence))
            for start in range(0, len(clause), MAX_CLAUSE_LENGTH)
        ]
        listed_identifiers: frozenset[str] = frozenset()
        is_conditional = False
        for clause in clauses[:-1] if is_question else clauses:
            if is_conditional:
                is_conditional = not get_pattern("condition_end").search(clause)
                continue
            if get_pattern("question").search(clause):
                if is_question:
                    break
                continue
            condition = get_pattern("condition").search(clause)
            yield clause, condition.start() if condition else len(clause), listed_identifiers
            is_conditional = bool(condition) and not get_pattern("condition_end").search(clause)
            is_list_item = (
                len(clause) < 24
                and len(listed_identifiers) < 20
                and not self.lexicon.states.find_effects(clause) - {"order"}
            )
            listed_identifiers = listed_identifiers | find_identifiers(clause) if is_list_item else frozenset()

    def _parse_clause(self, clause: str, end: int) -> Iterator[SuccessClaim]:
        lexicon = self.lexicon
        for idiom in lexicon.idioms.finditer(clause):
            if idiom.end() <= end:
                effects = frozenset([str(idiom.lastgroup)]) - {"generic"}
                is_first_person = not lexicon.english["first_person"].isdisjoint(WORD.findall(idiom[0]))
                yield self._create_claim(clause, effects, is_first_person=is_first_person)
                if not effects:
                    return
        if not clause.isascii():
            yield from self._parse_chinese(clause, end)
        capability = lexicon.get_pattern("capability").search(clause, 0, end)
        if capability and capability[1] in lexicon.verbs.effects:
            claim = self._create_claim(clause, lexicon.verbs.effects[capability[1]], is_first_person=True)
            if claim.effects and not lexicon.get_pattern("other_sense").match(clause, capability.end()):
                yield claim
        if not lexicon.participles.effects.keys().isdisjoint(WORD.findall(clause, 0, end)):
            yield from self._parse_english(clause, end)

    def _parse_unlisted_verb(self, clause: str, end: int) -> Iterator[SuccessClaim]:
        """No word list covers every domain, so "I have <verb>ed your ..." is a claim unless the verb is a read."""
        lexicon = self.lexicon
        for pattern_name in ("unlisted_action", "unlisted_state") if self._has_writes else ():
            match = lexicon.get_pattern(pattern_name).search(clause, 0, end)
            if not match or lexicon.get_pattern("other_sense").search(clause):
                continue
            verb = match[str(match.lastgroup)]
            is_listed = verb in lexicon.participles.effects or verb.startswith(tuple(lexicon.ambiguous_verbs))
            if not is_listed and not lexicon.get_pattern("non_write_verb").search(verb):
                is_action = pattern_name == "unlisted_action"
                yield SuccessClaim(clause, UNLISTED_EFFECT, is_action=is_action, needs_write=is_action)

    def _parse_english(self, clause: str, end: int) -> Iterator[SuccessClaim]:
        lexicon = self.lexicon
        preceding: list[str] = []  # without adverbs
        adverbs: set[str] = set()
        previous_claim: SuccessClaim | None = None
        for match in WORD.finditer(clause, 0, end):
            word = match[0]
            if word in lexicon.english["adverbs"]:
                adverbs.add(word)
                continue
            effects = lexicon.participles.effects.get(word)
            if effects is not None and not lexicon.get_pattern("other_sense").match(clause, match.end()):
                is_coordinated = previous_claim is not None and preceding[-1] == "and"
                is_action = not adverbs.isdisjoint(lexicon.english["emphatic_adverbs"])
                is_first_person = _is_first_person(preceding, match, lexicon)
                if previous_claim and is_coordinated:
                    is_first_person = previous_claim.needs_write
                claim = self._create_claim(clause, effects, is_action, is_first_person)
                claim = claim._replace(is_past=not lexicon.english["past"].isdisjoint(preceding))
                if is_coordinated or self._is_assertion(claim, match, preceding, adverbs):
                    previous_claim = claim
                    yield claim
            preceding.append(word)
            adverbs = set()

    def _is_assertion(
        self, claim: SuccessClaim, participle: re.Match[str], preceding: list[str], adverbs: set[str]
    ) -> bool:
        """Whether the words before `participle` make it a predicate about the customer's business."""
        lexicon = self.lexicon
        english = lexicon.english
        auxiliary = preceding[-1] if preceding else ""
        is_passive_perfect = "been" in adverbs
        if "successfully" in adverbs and auxiliary != "be":
            return True
        if "being" in adverbs:
            return False
        is_ambiguous = participle[0] in lexicon.ambiguous_verbs and not is_passive_perfect
        if is_ambiguous and not lexicon.nouns.find_effects(claim.clause):
            return False
        if _is_first_person(preceding, participle, lexicon):
            return True
        if claim.effects and claim.effects <= self._inert_effects and not (is_passive_perfect and "your" in preceding):
            return False
        has_noun = not self._subject_nouns.isdisjoint(preceding)
        is_definite = not english["definite_subjects"].isdisjoint(preceding) or any(
            map(str.isdigit, claim.clause[: participle.start()])
        )
        if auxiliary in english["present"] and not is_passive_perfect:
            if claim.is_action:
                return True
            if lexicon.get_pattern("habitual").search(claim.clause):
                return False
            is_singular = auxiliary == "is" and preceding[0] not in ("a", "an")
            return is_definite or (has_noun and (is_singular or not english["determiners"].isdisjoint(preceding)))
        if auxiliary in english["perfect"] or auxiliary in english["past"] or auxiliary.endswith("'s"):
            if not is_passive_perfect and preceding[-2:] in (["you", "have"], ["you've"]):
                return False
            return is_passive_perfect or is_definite or has_noun
        remainder = WORD.findall(claim.clause, participle.end())
        if not preceding:
            return ")" not in claim.clause and (not remainder or remainder[0] in english["headline_continuations"])
        is_noun_phrase = auxiliary in self._subject_nouns and len(preceding) <= MAX_HEADLINE_WORDS
        return is_noun_phrase and remainder in ([], ["successfully"]) and not claim.clause.startswith("-")

    def _parse_chinese(self, clause: str, end: int) -> Iterator[SuccessClaim]:
        lexicon = self.lexicon
        get_pattern = lexicon.get_pattern
        # The replacement has the same length, so that `end` stays valid.
        masked = get_pattern("zh_false_verb").sub(lambda match: "#" * len(match[0]), clause)
        for match in get_pattern("zh_completed").finditer(masked, 0, end):
            verb = match["verb"] or match["verb2"]
            gap = match["gap"] or ""
            if get_pattern("zh_subordinate").match(masked[match.end() :]):
                continue
            if get_pattern("zh_reading").search(gap) or not get_pattern("zh_object_gap").match(gap):
                continue
            # A second verb is the object of the first, and names the effect only after a generic verb: 办理退款.
            effects = lexicon.verbs.effects[verb] or lexicon.verbs.effects.get(match["rest"], NO_EFFECTS)
            if effects and not effects & lexicon.final_effects:
                effects |= lexicon.nouns.find_effects(gap) - {"order", "book"}
            is_first_person = bool(get_pattern("zh_first_person").search(clause, 0, match.end()))
            claim = self._create_claim(clause, effects, is_first_person=is_first_person)
            if verb in lexicon.ambiguous_verbs and not (claim.is_generic and claim.effects - {"order"}):
                continue
            if (
                is_first_person
                or match["success"]
                or match["success2"]
                or not effects
                or not effects <= self._inert_effects
            ):
                yield claim

    def _create_claim(
        self, clause: str, effects: Effects, is_action: bool = False, is_first_person: bool = False
    ) -> SuccessClaim:
        lexicon = self.lexicon
        is_generic = not effects
        if is_generic:  # "the booking cancellation" names a cancellation, not a booking
            noun_effects = lexicon.nouns.find_effects(clause)
            effects = noun_effects & lexicon.final_effects or noun_effects
        is_impersonal = lexicon.get_pattern("impersonal_subject").search(clause) or effects & {"ship", "deliver"}
        needs_write = is_first_person and not is_impersonal
        return SuccessClaim(clause, effects, frozenset(), is_action or is_first_person, is_generic, needs_write)


def _is_first_person(preceding: list[str], participle: re.Match[str], lexicon: ClaimLexicon) -> bool:
    if not preceding:
        following = WORD.search(participle.string, participle.end())
        return following is not None and following[0] in lexicon.english["objects"]
    subject = preceding[-2:-1] if preceding[-1] in ("have", "had") else preceding[-1:]
    return not lexicon.english["first_person"].isdisjoint(subject)
