"""Recognizes the parts of a reply that restate the pending call: its verb, its object and its values."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

import regex

from .lexicon import ConfirmationLexicon

CANCEL_GROUP = "cancel_verb"
CHANGE_GROUP = "change_verb"
MAX_CONTEXT_CHARS = 2000  # of the question, the action text and each value; the remainder cannot be restated
MAX_RESTATED_WORDS = 24  # in one phrase; a Han character counts as a word

_WORD = regex.compile(r"\p{Han}|[^\s\p{Han}]+")
_LEADING_HAN_WORD = regex.compile(r"\p{Han}{2}")


class CallMatcher:
    def __init__(self, lexicon: ConfirmationLexicon, question: str, action_text: str, values: Iterable[str]) -> None:
        self._lexicon = lexicon
        self._question = lexicon.normalize_text(question[:MAX_CONTEXT_CHARS])
        self._question_words = self._split_content_words(self._question)
        self._values = [
            self._split_content_words(lexicon.normalize_text(value[:MAX_CONTEXT_CHARS])) for value in values
        ]
        action = lexicon.normalize_text(action_text[:MAX_CONTEXT_CHARS].replace("_", " "))
        self._name_words = action.split()[:2]
        self._verb_groups = self._select_verb_groups(action)
        self._verb_patterns = [lexicon.get_pattern(group) for group in self._verb_groups]
        if self._name_words and not self._find_verb_groups(" ".join(self._name_words)):
            # The lexicon does not list this verb, so the first word of the action's name is used.
            self._verb_patterns.append(regex.compile(regex.escape(self._name_words[0]) + r"\b"))
        if not self._verb_groups and (leading := _LEADING_HAN_WORD.search(action)) and leading[0] in self._question:
            # Likewise the first word of a Chinese description, if the question uses it too.
            self._verb_patterns.append(regex.compile(leading[0]))
        self.is_cancellation = CANCEL_GROUP in self._verb_groups
        self.is_acquisition = bool(self._verb_groups) and self._verb_groups[0] in lexicon.acquisition_groups

    def match_verb(self, text: str, start: int) -> int:
        """Return the end index of the call's own verb at `start`, or `start` if there is none."""
        matches = (pattern.match(text, start) for pattern in self._verb_patterns)
        return max((match.end() for match in matches if match), default=start)

    def match_object(self, text: str, start: int) -> int:
        """Return the end index of the longest restated object or value at `start`, or `start` if there is none."""
        end = start
        words: list[str] = []
        for match in islice(_WORD.finditer(text, start), MAX_RESTATED_WORDS):
            if self._matches_word("determiner", match[0]):
                continue
            words.append(match[0])
            if self._is_restatement(words):
                end = match.end()
        if end == start or self._lexicon.get_pattern("never_restated").search(text[start:end]):
            return start
        # Another verb is a noun only beside the call's own verb: 预约 in 取消预约.
        starts_with_verb = any(self._lexicon.get_pattern(name).match(text, start) for name in self._lexicon.verb_groups)
        return start if starts_with_verb and not self.has_own_verb(text) else end

    def has_own_verb(self, text: str) -> bool:
        return any(self.match_verb(text, word.start()) > word.start() for word in _WORD.finditer(text))

    def has_foreign_value(self, text: str) -> bool:
        """Return whether `text` has a number, date or attribute that is in neither the question nor the values."""
        return any(
            not any(
                _find_sublist(known_words, _WORD.findall(match[0]))
                for known_words in (self._question_words, *self._values)
            )
            for match in self._lexicon.get_pattern("value").finditer(text)
        )

    def _is_restatement(self, words: list[str]) -> bool:
        """A value keeps its role only if it keeps its adjacent words, so `words` must be contiguous in the question."""
        indexes = _find_sublist(self._question_words, words)
        if not indexes:
            return self._is_argument_value(words)
        if self._matches_word("function_word", words[-1]) or self._matches_word("clause_opener", words[0]):
            return False
        return any(self._is_whole_phrase(index, index + len(words)) for index in indexes)

    def _is_argument_value(self, words: list[str]) -> bool:
        """Accept a value in other words than the question's, unless it could take the role of another value."""
        if any(
            self._matches_word("source_marker", word) or self._matches_word("conjunction", word)
            for word in self._question_words
        ):
            return False
        if CHANGE_GROUP in self._verb_groups:
            return False
        value = words[1:] if self._matches_word("preposition", words[0]) else words
        if not value or (value[-1].isdigit() and sum(word[0].isdigit() for word in self._question_words) > 1):
            return False
        return value in self._values or words == self._name_words[1:]

    def _is_whole_phrase(self, start: int, end: int) -> bool:
        """Reject one item of a list, the old value of a change, and a number without its unit."""
        words = self._question_words
        previous = words[start - 1] if start else ""
        following = words[end] if end < len(words) else ""
        if self._matches_word("conjunction", previous) or self._matches_word("conjunction", following):
            return False
        if self._matches_word("source_marker", previous):
            return False
        if CHANGE_GROUP in self._verb_groups and any(self._matches_word("target_marker", word) for word in words[end:]):
            return not any(
                map(self._lexicon.get_pattern("value").search, (*words[start:end], "".join(words[start:end])))
            )
        if words[end - 1][0].isdigit():
            is_list = following == "," and "".join(words[end + 1 : end + 2]).isdigit()
            return not is_list and not self._matches_word("unit", following)
        return True

    def _matches_word(self, pattern_name: str, word: str) -> bool:
        return self._lexicon.get_pattern(pattern_name).fullmatch(word) is not None

    def _select_verb_groups(self, action: str) -> list[str]:
        """Select the first verb of the action. Later verbs describe other operations: "can be cancelled later".

        If the question uses another verb instead, that verb also names the call.
        """
        action_groups = self._find_verb_groups(action)[:1]
        question_groups = self._find_verb_groups(self._question)
        if not action_groups:
            return question_groups[:1]
        if action_groups == [CANCEL_GROUP]:
            is_in_name = CANCEL_GROUP in self._find_verb_groups(" ".join(self._name_words))
            return action_groups if is_in_name or question_groups[:1] == action_groups else []
        if action_groups[0] in question_groups:
            return action_groups
        return action_groups + [group for group in question_groups[:1] if group != CANCEL_GROUP]

    def _find_verb_groups(self, text: str) -> list[str]:
        """Return the groups of the verbs in `text`, in order of first occurrence."""
        matches = {group: self._lexicon.get_pattern(group).search(text) for group in self._lexicon.verb_groups}
        return [group for _, group in sorted((match.start(), group) for group, match in matches.items() if match)]

    def _split_content_words(self, text: str) -> list[str]:
        determiner = self._lexicon.get_pattern("determiner")
        return [word for word in _WORD.findall(text) if not determiner.fullmatch(word)]


def _find_sublist(words: list[str], sublist: list[str]) -> list[int]:
    return [
        index
        for index, word in enumerate(words)
        if word == sublist[0] and words[index : index + len(sublist)] == sublist
    ]
