"""Summarizes old exchanges by quoting them, so the summary cannot contain anything invented.

In order of priority, it holds the last five results verbatim; the customer's messages and the calls, newest first;
and the identifiers of whatever else does not fit.
"""

from __future__ import annotations

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass

from ..protocol import Protocol

VERBATIM_RESULT_COUNT = 5
MAX_ENTRIES = 200
MAX_IDENTIFIERS = 150
MAX_SEARCHED_CHARS = 4000  # characters of one text, for its identifiers
MESSAGE_OVERHEAD_TOKENS = 8  # tokens that a chat template puts around a message or two

_IDENTIFIER = re.compile(r"(?<![\w#@.-])(?=[\w#@.-]{0,40}[0-9@])[\w#][\w@.-]{2,40}\w", re.ASCII)
_LOW_COST_BYTES = f"{string.ascii_lowercase} ".encode() + bytes(range(0x80, 0xC0))  # and UTF-8's continuation bytes


def estimate_tokens(text: str) -> int:
    """Estimate a token count, since the tokenizer of a gateway's model is unknown.

    In ninths of a token, a lowercase letter or space costs 2; a digit, capital or punctuation mark 7; and 汉 9.
    """
    data = text.encode("utf-8", "replace")
    return (len(text) + len(data) + 5 * len(data.translate(None, _LOW_COST_BYTES))) // 9 + MESSAGE_OVERHEAD_TOKENS


def truncate_to_tokens(text: str, limit: int, marker: str = " … ") -> str:
    """Keep the start and the end of `text`, joined by `marker`, within about `limit` tokens."""
    kept_length = len(text)
    truncated = text
    while kept_length and (size := estimate_tokens(truncated)) > limit:
        kept_length = max(kept_length * limit // size * 49 // 50, 0)  # repeated if the ends are denser
        truncated = text[: kept_length * 3 // 4] + marker + text[len(text) - kept_length // 4 :]
    return truncated


@dataclass(slots=True, eq=False)
class SummaryEntry:
    exchange_index: int
    call: str | None  # None for a customer message
    text: str
    line: str = ""  # a result as the model saw it


class HistorySummary:
    __slots__ = ("_entries", "_first_message", "_identifiers", "_results", "exchange_count")

    def __init__(self) -> None:
        self.exchange_count = 0  # closed exchanges
        self._entries: list[SummaryEntry] = []
        self._results: list[SummaryEntry] = []
        self._first_message = ""
        self._identifiers: list[str] = []  # from discarded entries

    def add_entry(self, call: str | None, text: str, line: str = "") -> None:
        entry = SummaryEntry(self.exchange_count, call, text, line)
        self._entries.append(entry)
        if call is None:
            self._first_message = self._first_message or text
        else:
            self._results = [*self._results[1 - VERBATIM_RESULT_COUNT :], entry]
        if len(self._entries) == 2 * MAX_ENTRIES:
            self._identifiers = _keep_head_and_tail(
                [*self._identifiers, *_extract_input_identifiers(self._entries[:MAX_ENTRIES])], MAX_IDENTIFIERS
            )
            del self._entries[:MAX_ENTRIES]

    def get_recent_results(self, kept_exchange_count: int) -> list[SummaryEntry]:
        """Return those of the last five results that precede the kept exchanges."""
        return [entry for entry in self._results if entry.exchange_index < self.exchange_count - kept_exchange_count]

    def render_summary(
        self, kept_exchange_count: int, verbatim_results: list[SummaryEntry], token_limit: int, protocol: Protocol
    ) -> str:
        """Summarize all but the kept exchanges in about `token_limit` tokens, not counting `verbatim_results`."""
        end_index = self.exchange_count - kept_exchange_count
        entries = [
            entry for entry in self._entries if entry.exchange_index < end_index and entry not in verbatim_results
        ]
        lines, _ = _render_entries(entries, token_limit, protocol)
        if len(lines) < len(entries) or self._identifiers:
            first_message = truncate_to_tokens(_collapse_whitespace(self._first_message), min(token_limit // 6, 80))
            first_line = protocol.render_template("summary", "first", text=first_message)
            half_limit = (token_limit - estimate_tokens(first_line)) // 2
            lines, unused_tokens = _render_entries(entries, half_limit, protocol)
            omitted_entries = entries[: len(entries) - len(lines)]
            if identifiers := self._render_identifiers(omitted_entries, unused_tokens + half_limit):
                lines.append(protocol.render_template("summary", "identifiers", values=identifiers))
            lines.append(first_line)
        title = protocol.render_template("summary", "title")
        return "\n".join([title, *reversed(lines), *(entry.line for entry in verbatim_results)])

    def _render_identifiers(self, entries: list[SummaryEntry], token_limit: int) -> str:
        """Identifiers from the customer's messages and from calls take precedence over those from results."""
        input_values = [*self._identifiers, *_extract_input_identifiers(entries)]
        result_values = [value for entry in entries if entry.call for value in _extract_identifiers(entry.text)[:8]]
        count = MAX_IDENTIFIERS
        while count:
            values = _keep_head_and_tail(input_values, count)
            other_values = [value for value in result_values if value not in values]
            values += _keep_head_and_tail(other_values, count - len(values))
            text = ", ".join(values)
            token_count = estimate_tokens(text)
            if token_count <= token_limit:
                return text
            count = max(len(values) * token_limit // token_count, 0)
        return ""


def _render_entries(entries: list[SummaryEntry], token_limit: int, protocol: Protocol) -> tuple[list[str], int]:
    """Return a line for each entry that fits, newest first, and the number of unused tokens."""
    lines: list[str] = []
    message_limit = token_limit * 2 // 3  # the customer's latest message may be the current request
    for entry in reversed(entries):
        if entry.call is None:
            text = truncate_to_tokens(_collapse_whitespace(entry.text), min(message_limit, token_limit - 16))
            line = protocol.render_template("summary", "said", text=text)
            message_limit = min(message_limit, 120)
        else:
            values = ", ".join(_extract_identifiers(entry.text)[:8]) or "…"
            line = protocol.render_template("summary", "called", call=truncate_to_tokens(entry.call, 60), values=values)
        token_count = estimate_tokens(line) - MESSAGE_OVERHEAD_TOKENS + 1
        if token_count > token_limit or token_limit < 32:
            break
        lines.append(line)
        token_limit -= token_count
    return lines, token_limit


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def _extract_identifiers(text: str) -> list[str]:
    return list(dict.fromkeys(_IDENTIFIER.findall(text[:MAX_SEARCHED_CHARS])))


def _extract_input_identifiers(entries: list[SummaryEntry]) -> list[str]:
    return [value for entry in entries for value in _extract_identifiers(entry.call or entry.text)]


def _keep_head_and_tail(values: Iterable[str], count: int) -> list[str]:
    """Deduplicate `values`, and keep at most `count` of the earliest and the latest."""
    unique_values = list(dict.fromkeys(values))
    del unique_values[count // 3 : max(len(unique_values) - (count - count // 3), 0)]
    return unique_values
