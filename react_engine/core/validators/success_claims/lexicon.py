"""The word lists of protocols/claims.yaml, indexed for matching."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from typing import Any

Effects = frozenset[str]
Verb = tuple[str, Effects]
NO_EFFECTS: Effects = frozenset()

WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")
_CONTENT_TOKEN = re.compile(r"[a-z0-9]+(?:'[a-z]+)?|[^\W_]")
CHINESE_CHARACTER = re.compile(r"[\u4e00-\u9fff]")
_CHINESE_RUN = re.compile(r"[\u4e00-\u9fff]+")
_CAMEL_CASE_INITIAL = re.compile(r"[A-Z](?<=[a-z].)(?=[a-z])")
_IDENTIFIER = re.compile(r"(?<![a-z0-9$¥€£.])(?=[a-z]{0,12}-?\d)(?:[a-z]{1,12}-)?[a-z0-9]+")


def normalize_text(text: str) -> str:
    """Lower-case `text`, split camel case and snake case, simplify Chinese, and remove Markdown emphasis."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'")
        text = _CHINESE_RUN.sub(lambda match: _load_simplifier()(match[0]), text)
    return _CAMEL_CASE_INITIAL.sub(lambda match: f" {match[0]}", text).lower().replace("_", " ").replace("*", "")


@cache
def _load_simplifier() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


def find_identifiers(text: str) -> frozenset[str]:
    """Return the tokens of normalized `text` that contain a digit, except small numbers and prices."""
    return frozenset(token for token in _IDENTIFIER.findall(text) if len(token) > 2 or not token[0].isdigit())


def get_participle(verb: str) -> str:
    return f"{verb}d" if verb.endswith("e") else f"{verb}ed"


class WordIndex:
    """Maps English words and phrases, and Chinese substrings, to effects."""

    def __init__(self, entries: Iterable[tuple[str, Effects]]) -> None:
        self.effects: dict[str, Effects] = {}
        for word, effects in entries:
            self.effects[word] = self.effects.get(word, NO_EFFECTS) | effects

    @cached_property
    def _phrases(self) -> re.Pattern[str]:
        phrases = (word for word in self.effects if not WORD.fullmatch(word))
        return re.compile(join_alternatives(phrases))

    def find_effects(self, text: str) -> Effects:
        words = self.effects.keys() & {*WORD.findall(text), *self._phrases.findall(text)}
        return NO_EFFECTS.union(*(self.effects[word] for word in words))


def join_alternatives(words: Iterable[str]) -> str:
    """Return a pattern for any of `words`, longest first."""
    return "|".join(map(re.escape, sorted(words, key=lambda word: (-len(word), word)))) or "(?!)"


class ClaimLexicon:
    """`data` is the parsed file. `extra_verbs` are the verbs of an agent's actions that the file lacks."""

    def __init__(self, data: Mapping[str, Any], extra_verbs: Iterable[Verb] = ()) -> None:
        self.data = data
        self._patterns: dict[str, re.Pattern[str]] = {}
        self._extended: dict[frozenset[Verb], ClaimLexicon] = {}
        self.english = {name: frozenset(words.split()) for name, words in data["en"].items()}
        self.ambiguous_verbs = frozenset(data["ambiguous_verbs"].split())
        self.request_nouns = frozenset(data["request_nouns"].split())
        self.read_verbs = frozenset(data["read_verbs"].split())
        self.final_effects = self._select_effects("final")
        self.status_effects = self._select_effects("status")
        self.explicit_effects = self._select_effects("explicit")
        self.completion_words = frozenset(data["completion_words"].split())
        self._function_words = frozenset(data["function_words"].split())
        self.external_effects = self._select_effects("external")
        self.descriptive_effects = self._select_effects("descriptive")

        verbs = [(verb, NO_EFFECTS) for verb in data["generic_verbs"].split()]
        verbs += [*self._list_words("verbs"), *extra_verbs]
        self.verbs = WordIndex((verb.partition("/")[0], effects) for verb, effects in verbs)
        self.participles = WordIndex((_inflect_verb(verb), effects) for verb, effects in verbs)
        nouns = self._list_words("nouns")
        chinese_verbs = [(verb, effects) for verb, effects in verbs if not verb.isascii() and len(verb) > 1]
        self.nouns = WordIndex([*nouns, *((f"{noun}s", effects) for noun, effects in nouns), *chinese_verbs])
        states = [(word, effects) for word, effects in self.participles.effects.items() if len(word) > 1]
        states += [(word, frozenset(["other"])) for word in data["other_states"].split()]
        self.states = WordIndex([*states, *self._list_words("states")])

    def extend_verbs(self, verbs: frozenset[Verb]) -> ClaimLexicon:
        if verbs and verbs not in self._extended:
            self._extended[verbs] = ClaimLexicon(self.data, verbs)
        return self._extended.get(verbs, self)

    def get_pattern(self, name: str) -> re.Pattern[str]:
        if name not in self._patterns:
            verbs = join_alternatives(verb for verb in self.verbs.effects if not verb.isascii())
            self._patterns[name] = re.compile(self.data["patterns"][name].replace("{verb}", verbs), re.VERBOSE)
        return self._patterns[name]

    @cached_property
    def idioms(self) -> re.Pattern[str]:
        """One named group for each effect."""
        return re.compile("|".join(f"(?P<{name}>{idiom})" for name, idiom in self.data["idioms"].items()), re.VERBOSE)

    def add_implied_effects(self, effects: Effects) -> Effects:
        return effects.union(*(self.data["effects"].get(name, {}).get("implies", "").split() for name in effects))

    def get_ended_effects(self, effects: Effects) -> Effects:
        return NO_EFFECTS.union(*(self.data["effects"].get(name, {}).get("ends", "").split() for name in effects))

    def find_content_words(self, text: str) -> set[str]:
        """Return the words, numbers and Chinese characters of normalized `text`, except function words."""
        return set(_CONTENT_TOKEN.findall(text)) - self._function_words

    def remove_effect_words(self, text: str, effects: Effects) -> str:
        """Remove from normalized `text` each verb and noun that names one of `effects`."""
        indexes = (self.verbs, self.participles, self.nouns)
        words = {word for index in indexes for word, named in index.effects.items() if named & effects}
        return re.sub(rf"(?<![a-z])(?:{join_alternatives(words)})(?![a-z])", " ", text)

    def _list_words(self, key: str) -> list[tuple[str, Effects]]:
        return [
            (word.replace("_", " "), frozenset([name]))
            for name, effect in self.data["effects"].items()
            for word in effect.get(key, "").split()
        ]

    def _select_effects(self, trait: str) -> Effects:
        return frozenset(name for name, effect in self.data["effects"].items() if trait in effect.get("traits", ""))


def _inflect_verb(entry: str) -> str:
    verb, _, participle = entry.partition("/")
    return participle or (get_participle(verb) if verb.isascii() else verb)
