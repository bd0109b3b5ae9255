"""Shortens a result for the model, keeping the identifiers that a later call may need."""

from __future__ import annotations

import re
import string

from ..protocol import Protocol
from .compaction import MESSAGE_OVERHEAD_TOKENS, estimate_tokens, truncate_to_tokens

MAX_IDENTIFIER_SHARE = 0.75  # of the token limit
MAX_IDENTIFIER_LENGTH = 80

_TOKEN_CHARACTERS = string.ascii_letters + string.digits + "#_@.-"
_TOKEN = re.compile(rf"[\w#][\w@.-]{{2,{MAX_IDENTIFIER_LENGTH}}}\w", re.ASCII)
_IDENTIFIER = re.compile(r"(?!\d+\.\d+$|\d{4}-\d\d-\d\d)(?:.*[\d@].*|[A-Z]{6})")  # not an amount or a date
_SHORT_ID_FIELD = re.compile(r"""(?:\b|_)id["']?: ?["']?(\w{1,3})\b""", re.ASCII)
_SEPARATOR = "\0"


def truncate_result(text: str, token_limit: int, protocol: Protocol) -> str:
    """Return the start and the end of `text`, with the identifiers of the omitted part between them."""
    if len(text) <= token_limit - MESSAGE_OVERHEAD_TOKENS or estimate_tokens(text) <= token_limit:
        return text
    text = text.replace(_SEPARATOR, " ")
    identifiers = _extract_identifiers(text)
    list_limit = int(token_limit * MAX_IDENTIFIER_SHARE)
    list_tokens = min(estimate_tokens(", ".join(identifiers)), list_limit) if identifiers else 0
    marker = protocol.render_template("turn", "clipped")
    overhead = estimate_tokens(protocol.render_template("turn", "clipped_more", count=len(text))) if identifiers else 0
    text_limit = max(token_limit - list_tokens - overhead - estimate_tokens(marker), token_limit // 8)
    head, _, tail = truncate_to_tokens(text, text_limit, _SEPARATOR).partition(_SEPARATOR)
    # A partial identifier would look like a whole one.
    head = head.rstrip(_TOKEN_CHARACTERS) or head
    tail = tail.lstrip(_TOKEN_CHARACTERS) or tail
    shown = set(_extract_identifiers(f"{head} {tail}"))
    omitted = [identifier for identifier in identifiers if identifier not in shown]
    if not omitted:
        return head + marker + tail
    listed = omitted
    while listed and (size := estimate_tokens(", ".join(listed))) > list_limit:
        listed = listed[: len(listed) * list_limit // size]
    lines = [protocol.render_template("turn", "clipped_identifiers", values=", ".join(listed))]
    if len(listed) < len(omitted):
        lines.append(protocol.render_template("turn", "clipped_more", count=len(omitted) - len(listed)))
    return head + marker + "\n".join([*lines, tail])


def _extract_identifiers(text: str) -> list[str]:
    tokens = dict.fromkeys(_TOKEN.findall(text))
    return [*filter(_IDENTIFIER.fullmatch, tokens), *dict.fromkeys(_SHORT_ID_FIELD.findall(text))]
