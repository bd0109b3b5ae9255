"""An HTTP request with `{name}` placeholders, and the rules for filling them.

A value is confined to its placeholder's position: one path segment, one query value, one header or one JSON value.
A query parameter, header or body entry that is only a placeholder is left out when its value is absent.
"""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any
from urllib.parse import quote, urlsplit

from ...core.results import to_text
from ..values import to_json_value

_PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
# Escaping is not enough in a path: servers and proxies decode it, some of them twice, before they resolve it.
_PATH_TRAVERSAL = re.compile(r"[/\\\x00-\x1f\x7f]|%(2e|2f|5c|25|00)|\A[.\s]*(;|\Z)", re.IGNORECASE)

Values = Mapping[str, Any]


class BadValueError(ValueError):
    """The value of the placeholder `args[0]` is not allowed at its position in the request."""


class RequestTemplate:
    def __init__(self, url: str, headers: Mapping[str, object], body: object) -> None:
        self._origin, self._path, self._query = split_url(url)
        self._headers = validate_headers(headers)
        self._body = to_json_value(body)
        if any(_PLACEHOLDER.search(pair.partition("=")[0]) for pair in self._query.split("&")):
            raise ValueError("a placeholder in the url's query must be a value, as in ?q={query}")
        if any(name.lower() == "host" and _PLACEHOLDER.search(value) for name, value in self._headers.items()):
            raise ValueError("the Host header cannot hold a placeholder")
        self.parameters = _collect_placeholders([self._path, self._query, self._headers, self._body])

    def render_url(self, values: Values) -> str:
        path = "/".join(_render_path_segment(segment, values) for segment in self._path.split("/"))
        query = "&".join(rendered for pair in self._query.split("&") for rendered in _render_query_pairs(pair, values))
        return self._origin + path + (f"?{query}" if query else "")

    def render_headers(self, values: Values) -> dict[str, bytes]:
        headers = {}
        for header, template in self._headers.items():
            for name in _PLACEHOLDER.findall(template):
                text = _format_value(values.get(name))
                if _CONTROL.search(text) or (header.lower() == "cookie" and ";" in text):
                    raise BadValueError(name)
            if not _is_absent(template, values):
                headers[header.lower()] = _fill_template(template, values).strip().encode(errors="replace")
        return headers

    def render_body(self, values: Values) -> bytes | None:
        if self._body is None:
            return None
        return json.dumps(_fill_json(self._body, values), ensure_ascii=False).encode(errors="replace")


def split_url(url: str) -> tuple[str, str, str]:
    """Return the origin, path and query. Errors omit the URL, which may contain a secret."""
    try:
        parts = urlsplit(url.strip())
        if "{" in parts.netloc or url.lstrip().startswith("{"):
            cause = "the url's scheme and host cannot hold a placeholder"
        elif parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc}", parts.path, parts.query
        else:
            cause = "the url must start with http:// or https:// and a host"
    except (ValueError, AttributeError):
        cause = "the url is malformed"
    raise ValueError(cause)


def validate_headers(headers: Mapping[str, object]) -> dict[str, str]:
    if not isinstance(headers, Mapping):
        raise ValueError("headers must be a map from names to values")
    texts = {str(name): _format_value(value).strip() for name, value in headers.items()}
    for name, text in texts.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("a header's name can hold only letters, digits and hyphens")
        if _CONTROL.search(text):
            raise ValueError(f"the header {name} must be one line")
    return texts


def _collect_placeholders(template: Any) -> set[str]:
    if isinstance(template, (dict, list)):
        return {
            name
            for item in (template.values() if isinstance(template, dict) else template)
            for name in _collect_placeholders(item)
        }
    return set(_PLACEHOLDER.findall(template)) if isinstance(template, str) else set()


def _format_value(value: object) -> str:
    return f"{value:f}" if isinstance(value, Decimal) else to_text(to_json_value(value))


def _percent_encode(text: str) -> str:
    return quote(text, safe="", errors="replace")


def _fill_template(template: str, values: Values, escape: Callable[[str], str] = str) -> str:
    return _PLACEHOLDER.sub(lambda match: escape(_format_value(values.get(match[1]))), template)


def _is_absent(template: object, values: Values) -> bool:
    placeholder = isinstance(template, str) and _PLACEHOLDER.fullmatch(template)
    return bool(placeholder and values.get(placeholder[1]) is None)


def _render_path_segment(template: str, values: Values) -> str:
    for name in _PLACEHOLDER.findall(template):
        if _PATH_TRAVERSAL.search(unicodedata.normalize("NFKC", _format_value(values.get(name)))):
            raise BadValueError(name)
    return _fill_template(template, values, _percent_encode)


def _render_query_pairs(template: str, values: Values) -> list[str]:
    key, _, value = template.partition("=")
    if _is_absent(value, values):
        return []
    if (placeholder := _PLACEHOLDER.fullmatch(value)) and isinstance(items := values[placeholder[1]], (list, tuple)):
        return [f"{key}={_percent_encode(_format_value(item))}" for item in items]
    return [_fill_template(template, values, _percent_encode)]


def _fill_json(template: Any, values: Values) -> Any:
    if isinstance(template, dict):
        return {key: _fill_json(item, values) for key, item in template.items() if not _is_absent(item, values)}
    if isinstance(template, list):
        return [_fill_json(item, values) for item in template if not _is_absent(item, values)]
    if not isinstance(template, str):
        return template
    placeholder = _PLACEHOLDER.fullmatch(template)
    return to_json_value(values.get(placeholder[1])) if placeholder else _fill_template(template, values)
