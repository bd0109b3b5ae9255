"""The invisible continuation token that ends a reply and identifies its dialogue and event index.

A token is a word joiner and 40 variation selectors, each encoding one hex digit. They are default-ignorable code
points, so they are not rendered, and neither trimming nor Unicode normalization removes them.
"""

from __future__ import annotations

import re
from typing import NamedTuple

ID_DIGITS = 24
INDEX_DIGITS = 6
SIGNATURE_DIGITS = 10

_HEX = "0123456789abcdef"
_SELECTORS = "".join(map(chr, range(0xFE00, 0xFE10)))
_ENCODE_TABLE = str.maketrans(_HEX, _SELECTORS)
_DECODE_TABLE = str.maketrans(_SELECTORS, _HEX)
_TOKEN_PATTERN = re.compile(
    "\u2060"
    + "".join(f"([{_SELECTORS}]{{{digit_count}}})" for digit_count in (ID_DIGITS, INDEX_DIGITS, SIGNATURE_DIGITS))
)


class ContinuationToken(NamedTuple):
    dialogue_id: str
    event_index: int
    signature: str

    def format_suffix(self, text: str) -> str:
        """Return the suffix for `text`.

        A separator keeps the token out of a final link, number, code fence or table row.
        """
        separator = "\n\n" if text.rstrip().endswith(("```", "~~~", "|")) else " "
        digits = f"{self.dialogue_id}{self.event_index:0{INDEX_DIGITS}x}{self.signature}"
        return f"{separator}\u2060{digits.translate(_ENCODE_TABLE)}"


def unmark(text: str) -> tuple[str, ContinuationToken | None]:
    """Return `text` without its continuation token, and the token if there is one."""
    match = _TOKEN_PATTERN.search(text)
    if match is None:
        return text.strip(), None
    dialogue_id, event_index, signature = (digits.translate(_DECODE_TABLE) for digits in match.groups())
    return _TOKEN_PATTERN.sub("", text).strip(), ContinuationToken(dialogue_id, int(event_index, 16), signature)
