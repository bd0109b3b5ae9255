"""Masks secrets in text and in JSON values.

A secret is masked wherever it occurs, unless it is short enough to occur by chance inside a word or a number.
Such a secret is masked only as a whole token: `1234` is masked in `pin=1234`, and not in `91234.00`.
"""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from .values import iter_scalar_strings, to_json

REDACTION_MASK = "••••"

# The fields of an OAuth 2.0 token response that describe the token, and are not credentials.
_TOKEN_METADATA = frozenset(
    {"token_type", "scope", "scopes", "expires_in", "expires_at", "ext_expires_in", "refresh_expires_in"}
)
_SHORT_SECRET = re.compile(r"[ -~]{1,5}|[A-Za-z]{6,7}")
# The letter or digit that ends an escape sequence, as in `\n` or `%3D`, is not part of the next token.
_TOKEN_START = r"(?:(?<![0-9A-Za-z])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4}))(?!(?<=\d\.)\d)"
_TOKEN_END = r"(?![0-9A-Za-z]|(?<=\d)\.\d)"


def redact_secrets(text: str, secrets: list[Any]) -> str:
    """Mask each secret in `text`, also where it is escaped for JSON, Python, HTML or a URL."""
    for secret in sorted(filter(None, _iter_secret_strings(secrets)), key=len, reverse=True):
        for form in _get_escaped_forms(secret):
            if form not in text:
                continue
            if _SHORT_SECRET.fullmatch(secret):
                text = re.sub(_TOKEN_START + re.escape(form) + _TOKEN_END, REDACTION_MASK, text)
            else:
                text = text.replace(form, REDACTION_MASK)
    return text


def redact_json(value: Any, secrets: list[Any]) -> Any:
    """Copy a JSON value with `secrets` masked in its keys, strings and numbers."""
    if isinstance(value, dict):
        return {redact_secrets(key, secrets): redact_json(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_json(item, secrets) for item in value]
    masked = redact_secrets(str(value), secrets)
    return value if masked == str(value) else masked


def _iter_secret_strings(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = [item for key, item in value.items() if key not in _TOKEN_METADATA]
    if isinstance(value, (list, tuple, set, frozenset)):
        for item in value:
            yield from _iter_secret_strings(item)
    else:
        yield from iter_scalar_strings(value)


def _get_escaped_forms(secret: str) -> list[str]:
    """Longest first, since one form may contain another."""
    if secret.isascii() and secret.isalnum():
        return [secret]
    quoted = (json.dumps(secret), to_json(secret), repr(secret))
    forms = {secret, html.escape(secret), quote(secret), quote(secret, safe=""), quote_plus(secret)}
    return sorted(forms.union(text[1:-1] for text in quoted), key=len, reverse=True)
