"""The word lists of protocols/figures.yaml, and the patterns built from them. Patterns are compiled on first use."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Generic, TypeVar

T = TypeVar("T")

TIME_UNITS = ("second", "minute", "hour", "day", "workday", "week", "month", "year")
_LETTERS_ONLY = bytes(byte | 32 if chr(byte).isalpha() and byte < 128 else 32 for byte in range(256))


class _LazyDict(dict[str, T], Generic[T]):
    def __init__(self, factory: Callable[[str], T]) -> None:
        self._factory = factory

    def __missing__(self, key: str) -> T:
        value = self[key] = self._factory(key)
        return value


class Lexicon:
    """One instance serves the whole process. `data` is the parsed file, with every scalar a string."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = data
        # A template is a verbose pattern in which <name> is any word of that list, <en:name> and <zh:name> any
        # word of it in one script, and <han:name> its single characters, for use inside [].
        # <regex:name> is any of a list of regular expressions.
        self.patterns = _LazyDict(self._compile_template)
        self.words = _LazyDict(lambda name: tuple(data[name]))

    @cached_property
    def number_values(self) -> dict[str, int]:
        return {word: int(value) for name in ("numbers", "scales") for word, value in self.data[name].items()}

    @cached_property
    def units(self) -> dict[str, str]:
        return {word: group for group, words in self.data["units"].items() for word in words}

    def contains_word(self, list_name: str, text: str) -> bool:
        """Whether the normalized `text` contains a word of the list. An English word must match whole."""
        template = rf"(?: (?<![a-z]) | (?=n't) ) <en:{list_name}> (?![a-z]) | <zh:{list_name}>"
        return self.patterns[template].search(text) is not None

    def detect_categories(self, text: str) -> set[str]:
        """Return the word categories that occur in `text`, so that the patterns of the others can be skipped."""
        categories_by_word = self._categories_by_english_word
        words = text.encode("ascii", "replace").translate(_LETTERS_ONLY).split()
        categories: set[str] = set()
        for word in categories_by_word.keys() & words:
            categories |= categories_by_word[word]
        if self.patterns[r"\d"].search(text):
            categories.add("digits")
        if "@" in text:
            categories.add("email")
        if not text.isascii():
            categories.update(
                category for category, template in _CHINESE_CATEGORIES if self.patterns[template].search(text)
            )
        return categories

    @cached_property
    def _categories_by_english_word(self) -> dict[bytes, set[str]]:
        categories: dict[bytes, set[str]] = {}
        for category, names in _ENGLISH_CATEGORIES.items():
            for word in (word for name in names for word in self._get_word_list(name) if word.isascii()):
                categories.setdefault(word.encode().translate(_LETTERS_ONLY).split()[-1], set()).add(category)
        return categories

    def _get_word_list(self, name: str) -> Iterable[str]:
        if name == "periods":
            return [word for word, group in self.units.items() if group in TIME_UNITS]
        words: Iterable[str] = self.units if name == "units" else self.data[name]
        return words

    def _compile_template(self, template: str) -> re.Pattern[str]:
        return re.compile(re.sub(r"(?<!\?P)<(?:(\w+):)?(\w+)>", self._expand_placeholder, template), re.VERBOSE)

    def _expand_placeholder(self, placeholder: re.Match[str]) -> str:
        qualifier, name = placeholder.groups()
        if qualifier == "regex":
            return "(?-x:" + "|".join(self.data[name]) + ")"
        if qualifier == "idioms":
            return "(?-x:" + "|".join(self.data["idioms"][name]) + ")"
        words = [
            word for word in self._get_word_list(name) if qualifier is None or word.isascii() == (qualifier == "en")
        ]
        if qualifier == "han":
            return "".join(word for word in words if len(word) == 1)
        return "(?:" + ("|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)") + ")"


_ENGLISH_CATEGORIES = {
    "english": ("numbers", "scales"),
    "month": ("months",),
    "period": ("periods",),
    "weekday": ("weekdays",),
    "hour": ("morning", "afternoon", "hour_marks"),
    "implied": ("implied", "implied_weekdays", "implied_hours", "relative_days"),
}
_CHINESE_CATEGORIES = (
    ("chinese", "[<han:numbers><han:scales>]"),
    ("marked", "[<han:year_marks><han:month_marks><han:day_marks><han:hour_marks>]"),
    ("weekday", "<zh:weekdays>"),
    ("period", "<zh:periods>"),
    ("implied", "<zh:implied>|<zh:implied_weekdays>|<zh:implied_hours>|<zh:relative_days>"),
)
