"""The patterns of `protocols/confirmation.yaml`, and the text normalization that they assume."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import regex

# Matches anywhere except inside a word. Han text has no spaces, so each of its positions is a boundary.
_BOUNDARY = r"(?!(?<=[a-z0-9])[a-z0-9])"
_MACRO = regex.compile(r"<([a-z_]+)>")
_TOKEN = regex.compile(
    r"""(?P<ignored>[\s"“”‘’'`*「」\[\]\ufe0f\u200b-\u200d\ufeff\p{Emoji_Modifier}]|[:;]-?\)+|(?<=\p{L})-(?=\p{L})|\#(?=\d))
      | (?P<separator>[.,;:!?~…—–。，；：！？～、]|-(?!\d))
      | \d+(?:[.,:/-]\d+)* | [\p{L}--\p{Han}]+(?:['’]\p{L}{1,2}\b)? | \S""",
    regex.VERBOSE | regex.VERSION1,
)
_HAN = regex.compile(r"\p{Han}")
_REPEATED_LETTER = regex.compile(r"([a-z])\1+")


@dataclass(frozen=True)
class Clause:
    text: str  # normalized
    offsets: tuple[int, ...]  # for each character of `text`, the index of its token in the original message
    has_question_mark: bool


class ConfirmationLexicon:
    """Patterns are compiled on first use."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self._sources: dict[str, list[str]] = {**data["macros"], **data["patterns"], **data["verbs"]}
        self._compiled: dict[str, regex.Pattern[str]] = {}
        self._simplified = str.maketrans(dict(pair for pair in data["traditional"].split()))
        self._ignored_symbols = frozenset(data["ignored_symbols"])
        spellings = [(variant, standard) for standard, text in data["spellings"].items() for variant in text.split()]
        # "allright" and "alright" share a key. The shorter variant comes last, and sets the minimum length.
        spellings.sort(key=lambda spelling: -len(spelling[0]))
        self._spellings = {_collapse_repeats(variant): (len(variant), standard) for variant, standard in spellings}
        self.verb_groups: tuple[str, ...] = tuple(data["verbs"])
        self.acquisition_groups: frozenset[str] = frozenset(data["acquisition_verbs"])

    def get_pattern(self, name: str) -> regex.Pattern[str]:
        """Return the pattern `name`. It matches whole words only, and prefers the longest alternative."""
        if name not in self._compiled:
            self._compiled[name] = regex.compile(_BOUNDARY + self._expand_macros(name) + _BOUNDARY, regex.POSIX)
        return self._compiled[name]

    def split_clauses(self, message: str) -> list[Clause]:
        """Split `message` at punctuation and line breaks, and normalize each part."""
        clauses: list[Clause] = []
        text = ""
        offsets: list[int] = []
        for offset, token, is_separator in self._iter_tokens(message + "\n"):
            if not is_separator:
                needs_space = text and not _HAN.match(text[-1]) and not _HAN.match(token)
                text += f" {token}" if needs_space else token
                offsets += [offset] * (len(text) - len(offsets))
            elif text:
                clauses.append(Clause(text, tuple(offsets), token == "?"))
                text = ""
                offsets = []
            elif token == "?" and clauses:
                clauses[-1] = Clause(clauses[-1].text, clauses[-1].offsets, True)
        return clauses

    def normalize_text(self, text: str) -> str:
        return " , ".join(clause.text for clause in self.split_clauses(text))

    def _iter_tokens(self, message: str) -> Iterator[tuple[int, str, bool]]:
        """Yield the offset and the standard spelling of each token, and whether it separates clauses."""
        for match in _TOKEN.finditer(message):
            token = unicodedata.normalize("NFKC", match[0]).casefold()
            if match["separator"] or token == "\n":
                yield match.start(), token, True
            elif not match["ignored"] and token not in self._ignored_symbols:
                yield match.start(), self._correct_spelling(token), False

    def _correct_spelling(self, token: str) -> str:
        word = token.translate(self._simplified).replace("'", "").replace("’", "") or token
        min_length, standard = self._spellings.get(_collapse_repeats(word), (0, word))
        return standard if len(word) >= min_length else word

    def _expand_macros(self, name: str) -> str:
        return _MACRO.sub(lambda match: self._expand_macros(match[1]), f"(?:{'|'.join(self._sources[name])})")


def _collapse_repeats(word: str) -> str:
    return _REPEATED_LETTER.sub(r"\1", word)
