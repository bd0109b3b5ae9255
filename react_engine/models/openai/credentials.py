"""An endpoint's URL and credentials. Credentials must never reach a log or an error message."""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from ...errors import ModelError

OPENAI_URL = "https://api.openai.com/v1"
MAX_ERROR_LENGTH = 600


@dataclass(frozen=True)
class EndpointAddress:
    url: str  # with no credentials or query
    authorization: str = field(repr=False)
    query: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)


def parse_address(base_url: str, api_key: str) -> EndpointAddress:
    if not (api_key.isascii() and api_key.isprintable()):
        raise ModelError("OPENAI_API_KEY (or api_key) contains a character that is not printable or not ASCII")
    if not parse_origin(base_url):
        raise ModelError("OPENAI_BASE_URL (or base_url) must be a URL such as http://localhost:8080/v1")
    parts = urlsplit(base_url)
    userinfo, _, host = parts.netloc.rpartition("@")
    query = dict(parse_qsl(parts.query))
    secrets = [api_key, *(value for name, value in query.items() if "version" not in name)]
    authorization = f"Bearer {api_key}" if api_key else ""
    if userinfo:  # as a header, because the HTTP client logs its URLs
        user, _, password = map(unquote, userinfo.partition(":"))
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        authorization = f"Basic {token}"
        secrets += [token, userinfo, password or user]
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return EndpointAddress(f"{parts.scheme}://{host}{path}", authorization, query, tuple(secrets))


def parse_origin(url: str) -> tuple[str, str, int] | None:
    """Return the scheme, host and port, or None if `url` is not an HTTP URL."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    is_valid = parts.hostname and parts.scheme in ("http", "https") and url.isprintable() and " " not in parts.netloc
    return (parts.scheme, parts.hostname or "", port) if is_valid else None


def redact_error_message(text: str, secrets: tuple[str, ...]) -> str:
    """Return `text` as one printable line without `secrets`. Servers echo a rejected key, and proxies echo the URL."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A short placeholder such as "x" is masked only as a whole word.
        text = re.sub(re.escape(secret) if len(secret) > 5 else rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    text = re.sub(r"(?<=://)[^/\s]*@|(?<=Bearer )[\w.~+/=-]{8,}", "***", text)
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())[
        :MAX_ERROR_LENGTH
    ]
