"""Decides whether a result that repeats a date argument confirms that date."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...figure_parser.extractor import extract_figures, normalize_text
from ...lexicon import Lexicon
from .chunks import MAX_UNCHUNKED_LENGTH

DATE_ARGUMENT_PATTERN = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ][\d:.+Z-]+)?")

_STATEMENT = re.compile(r"(?:[^\n{}。.]|\.(?! [A-Z]))+")  # a line, a sentence or a flat JSON object
_EMPTY_VALUE = r"""<availability_fields> ["']? [:=] [ ]? (?: false | 0 ) (?![.\d])"""
_NONEMPTY_LIST = re.compile(r"\[(?!\])")
_PAYLOAD = re.compile(r"""["' ](?<!-\d\d )\d+[:.]\d\d""")  # a time or an amount, other than that of a date-time
_FIELD_NAME = re.compile(r"""\w+["']?:""")


def remove_unconfirmed_dates(text: str, arguments: Iterable[str], is_failure: bool, lexicon: Lexicon) -> str:
    """Remove each spelling of the date `arguments` from the negative statements of `text`."""
    matches = list(filter(None, map(DATE_ARGUMENT_PATTERN.fullmatch, arguments)))
    days = {(int(match[2]), int(match[3])) for match in matches}
    if not days or len(text) > MAX_UNCHUNKED_LENGTH:  # a result of that length is not empty
        return text

    is_empty = "[]" in text and not _NONEMPTY_LIST.search(text)

    def remove_dates(match: re.Match[str]) -> str:
        statement = match[0]
        normalized = normalize_text(statement, lexicon)
        if is_failure or _is_negative(normalized, lexicon) or (is_empty and not _PAYLOAD.search(normalized)):
            for argument in matches:
                statement = statement.replace(argument[0], " ")
            for figure in extract_figures(statement, lexicon, is_source=True):
                if any(day[1:] in days for day in figure.dates):
                    statement = statement[: figure.start].ljust(figure.end) + statement[figure.end :]
        return statement

    return _STATEMENT.sub(remove_dates, text)


def _is_negative(statement: str, lexicon: Lexicon) -> bool:
    if _NONEMPTY_LIST.search(statement):
        return False
    if lexicon.patterns[_EMPTY_VALUE].search(statement):
        return True
    return lexicon.contains_word("negations", _FIELD_NAME.sub("", statement))
