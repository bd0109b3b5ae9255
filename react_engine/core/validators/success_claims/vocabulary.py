"""The effects of an agent's actions, inferred from their names and descriptions."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...actions import Action
from ...agent_spec import AgentSpec
from .lexicon import NO_EFFECTS, WORD, ClaimLexicon, Effects, Verb, normalize_text
from .parser import ClaimParser

_FIRST_SENTENCE = re.compile(r"[^.,;。\n]*")
_CHINESE_VERB = re.compile(r"[\u4e00-\u9fff]{2}")


@dataclass(frozen=True)
class ActionVocabulary:
    may_write: bool = False
    primary_effects: Effects = NO_EFFECTS
    effects: Effects = NO_EFFECTS  # all that a success supports
    object_nouns: frozenset[str] = frozenset()
    is_opaque: bool = True  # the lexicon knows none of its effects, so a success may have any
    summary_words: frozenset[str] = frozenset()  # the content words of its name and summary
    listed_effects: Effects = NO_EFFECTS  # of a read: a result of get_appointment shows that one is booked


class AgentVocabulary:
    def __init__(self, spec: AgentSpec) -> None:
        lexicon: ClaimLexicon = spec.protocol.config["load_claim_lexicon"]()
        self.spec = spec
        self._base_lexicon = lexicon
        self._own_verbs: set[Verb] = set()
        self.profiles = {action.name: self._create_profile(action) for action in spec.actions.values()}
        self.write_profiles = [profile for profile in self.profiles.values() if profile.may_write]
        self.writable_effects = NO_EFFECTS.union(*(profile.primary_effects for profile in self.write_profiles))
        self.lexicon = lexicon.extend_verbs(frozenset(self._own_verbs))
        object_nouns = NO_EFFECTS.union(*(profile.object_nouns for profile in self.write_profiles))
        self.parser = ClaimParser(self.lexicon, self.writable_effects, object_nouns)

    def _create_profile(self, action: Action) -> ActionVocabulary:
        lexicon = self._base_lexicon
        name = normalize_text(action.name)
        description = normalize_text(action.description).strip()
        summary = _FIRST_SENTENCE.findall(description)[0]
        name_words = WORD.findall(name)
        leading_words = [*name_words[:1], *(word.removesuffix("s") for word in WORD.findall(summary)[:1])]
        if not self._may_write(action, name, summary, leading_words):
            text = f"{name} {summary}"
            is_search = lexicon.get_pattern("search_action").search(text)
            return ActionVocabulary(listed_effects=NO_EFFECTS if is_search else lexicon.nouns.find_effects(text))

        verb_effects = (lexicon.verbs.effects.get(word) for word in [*leading_words[:1], *name_words, *leading_words])
        primary = next(filter(None, verb_effects), NO_EFFECTS) or self._find_first_effects(f"{name} {summary}")
        noun_effects = lexicon.nouns.find_effects(f"{name} {summary}")
        effects = lexicon.add_implied_effects(primary or noun_effects)
        if primary & lexicon.final_effects:  # cancelling a booking does not book anything
            effects |= lexicon.verbs.find_effects(description) & {"refund", "send"}
        else:
            effects |= noun_effects | (lexicon.verbs.find_effects(summary) - lexicon.final_effects)
        effects |= lexicon.participles.find_effects(description) & {"refund", "send", "pay"}
        is_opaque = not (primary or noun_effects)

        chinese_verbs = [match[0] for text in (name, summary) if (match := _CHINESE_VERB.match(text))]
        candidates = chinese_verbs[:1] if primary else [*name_words[:1], *chinese_verbs[:1]]
        if primary and not any(verb in "".join(candidates) for verb in lexicon.verbs.effects):
            candidates = []  # the description may begin with a noun or an adverb
        own_verbs = frozenset(set(candidates) - lexicon.verbs.effects.keys() - lexicon.read_verbs)
        # A name such as renew_permit gives the effect of the Chinese verb in its description.
        self._own_verbs |= {(verb, primary or own_verbs) for verb in own_verbs}
        object_nouns = {word.removesuffix("s") for word in name_words[1:]} - lexicon.english["stop_words"]
        primary = (primary or noun_effects) | own_verbs
        summary_words = frozenset(lexicon.find_content_words(f"{name} {summary}"))
        return ActionVocabulary(True, primary, effects | own_verbs, frozenset(object_nouns), is_opaque, summary_words)

    def _may_write(self, action: Action, name: str, summary: str, leading_words: list[str]) -> bool:
        if action.risk != "low":
            return True
        if action.executor == "customer" or action.behavior.is_calculator:
            return False
        lexicon = self._base_lexicon
        if action.is_read_only:  # an author may declare a harmless write, such as opening a page, as low-risk
            has_write_verb = any(word in lexicon.verbs.effects for word in leading_words[:1])
            return has_write_verb and lexicon.read_verbs.isdisjoint([*leading_words, *WORD.findall(name)])
        if any(word in lexicon.verbs.effects for word in WORD.findall(name)[:1]):
            return True
        chinese_verbs = tuple(verb for verb in lexicon.read_verbs if not verb.isascii())
        is_read = name.startswith(chinese_verbs) or summary.startswith(chinese_verbs)
        return not is_read and lexicon.read_verbs.isdisjoint(leading_words)

    def _find_first_effects(self, text: str) -> Effects:
        lexicon = self._base_lexicon
        masked = lexicon.get_pattern("zh_false_verb").sub(" ", text)
        verbs = lexicon.get_pattern("zh_verb").findall(masked)
        return next(filter(None, map(lexicon.verbs.effects.get, verbs)), NO_EFFECTS)
