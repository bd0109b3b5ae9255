"""Spells identifier mentions the way that a parameter's pattern requires."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..parameters import Param
from .identifiers import compact_identifier
from .mention import Mention

_LETTER_DIGIT_BOUNDARY = re.compile(r"(?<=[A-Z])(?=\d)")


def respell_identifiers(param: Param, mentions: Iterable[Mention]) -> list[str]:
    """Return the valid values of `param` among `mentions`, adding its literal prefix or a hyphen where needed."""
    prefix = param.literal_prefix
    compact_prefix = compact_identifier(prefix)
    values = []
    for mention in mentions:
        for value in mention.values if mention.kind == "identifier" else ():
            spellings = [value, _LETTER_DIGIT_BOUNDARY.sub("-", value, 1), prefix + value.removeprefix(compact_prefix)]
            values += [spelling for spelling in spellings if param.is_valid_value(spelling)][:1]
    return list(dict.fromkeys(values))
