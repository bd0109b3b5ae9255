"""Finds the URLs and e-mail addresses of an answer that no source contains."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .lexicon import CitationLexicon

_HOST = r"(?:[A-Za-z0-9-]{1,63}\.){1,8}"
_URL_CHARACTERS = r"[A-Za-z0-9._~:/?#@!$&+,;=%-]"
_COMMON_TLDS = r"com|net|org|gov|edu|cn|io|biz|xyz|co\.[a-z]{2}"
# These are also words or file extensions, so they mark a URL only before a path, as in bit.ly/abc.
_TLDS_BEFORE_PATH = r"(?!js|ts|py|md|sh)[a-z]{2}|app|dev|info|link|page|shop|store|site|online|top|vip|club|help|gle"
_ADDRESS = re.compile(
    rf"(?i:https?://|(?<![A-Za-z0-9.])www\.){_URL_CHARACTERS}+"
    r"|(?<![A-Za-z0-9_.%+-])"
    rf"(?:[A-Za-z0-9_.%+-]{{1,64}}@{_HOST}[A-Za-z]{{2,}}"
    rf"|{_HOST}(?:{_COMMON_TLDS})(?:\.[a-z]{{2}})?(?![A-Za-z0-9])(?:/{_URL_CHARACTERS}*)?"
    rf"|{_HOST}(?:{_TLDS_BEFORE_PATH})/(?=[A-Za-z0-9]){_URL_CHARACTERS}+)"
)
_ADDRESS_HINT = re.compile(r"://|\.[A-Za-z]{2}")
_PREFIX = re.compile(r"^(?:https?://)?(?:www\.)?", re.IGNORECASE)
_RESERVED_HOST = re.compile(r"(?:^|[.@])example\.(?:com|net|org)(?:/|$)")
_TRAILING_PUNCTUATION = ".,;:!?"


def may_contain_address(text: str) -> bool:
    """A fast test, which spares most answers the loading of the lexicon."""
    return _ADDRESS_HINT.search(text) is not None


def find_unsourced_addresses(answer: str, sources: Iterable[str], lexicon: CitationLexicon) -> list[str]:
    """`sources` is read only if `answer` has an address. The host of a sourced address counts as sourced."""
    addresses = {}
    for match in _ADDRESS.finditer(answer):
        key = _normalize_address(match[0])
        preceding_text = answer[max(match.start() - 30, 0) : match.start()]
        if key and not (_RESERVED_HOST.search(key) and lexicon.matches_pattern("example_marker", preceding_text)):
            addresses[key] = match[0].rstrip(_TRAILING_PUNCTUATION)
    for source in sources if addresses else ():
        for address in _ADDRESS.findall(source.replace("\\/", "/").replace("\\n", "\n")):  # a source may be JSON
            key = _normalize_address(address)
            for sourced in (key, key.partition("#")[0], key.partition("/")[0].rpartition("@")[2]):
                addresses.pop(sourced, None)
        if not addresses:
            break
    return list(addresses.values())


def _normalize_address(address: str) -> str:
    """The host is case-insensitive, and the path is not."""
    host, separator, path = _PREFIX.sub("", address.rstrip(_TRAILING_PUNCTUATION)).partition("/")
    return f"{host.lower()}{separator}{path}".rstrip("/")
