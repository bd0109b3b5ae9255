"""The two ways to send a request. Both return the response with its body unread, or an awaitable of it."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

import httpx2
from pydantic_core import to_json

from .credentials import EndpointAddress
from .effects import RequestBody, SendRequest

CONNECT_TIMEOUT = 10.0
UNUSED_API_KEY = "unused"  # a client requires one, and `EndpointAddress` has the real credentials
_ANONYMOUS_HEADERS = ("Accept", "Content-Type", "User-Agent")


class HttpSender(NamedTuple):
    """Uses the `openai` package's HTTP client directly.

    The layer above it adds retries and typed objects, which the engine does not use, for a fifth of a call's CPU time.
    """

    http_client: httpx2.Client | httpx2.AsyncClient
    address: EndpointAddress
    headers: httpx2.Headers

    def open_response(self, request: SendRequest) -> Any:
        http_request = self.http_client.build_request(
            "GET" if request.body is None else "POST",
            self.address.url + request.path,
            params=self.address.query or None,
            headers=self.headers,
            content=None if request.body is None else _encode_body(request.body),
            timeout=_build_timeout(request.timeout),
        )
        return self.http_client.send(http_request, stream=True)


class ClientSender(NamedTuple):
    """Uses the caller's `openai` client, which may sign requests or rewrite their URLs."""

    client: Any
    headers: dict[str, str]

    def open_response(self, request: SendRequest) -> Any:
        options = {"max_retries": 0, "timeout": _build_timeout(request.timeout), "headers": self.headers}
        if request.body is None:
            return self.client.get(request.path, cast_to=httpx2.Response, options=options, stream=True)
        body = json.loads(_encode_body(request.body))  # Azure's client reads the deployment name from it
        return self.client.post(request.path, cast_to=httpx2.Response, options=options, stream=True, body=body)


Sender = HttpSender | ClientSender


def build_headers(client: Any, address: EndpointAddress, is_anonymous: bool) -> httpx2.Headers:
    """Return the headers of the `openai` client, without its telemetry.

    `is_anonymous` omits those from the environment, which belong to the configured API key.
    """
    headers = httpx2.Headers()
    for name, value in client.default_headers.items():
        is_allowed = name in _ANONYMOUS_HEADERS if is_anonymous else not name.startswith("X-Stainless")
        if is_allowed and isinstance(value, str) and value != f"Bearer {UNUSED_API_KEY}":
            headers[name] = value
    if address.authorization:
        headers["Authorization"] = address.authorization
    return headers


def _build_timeout(seconds: float) -> httpx2.Timeout:
    # The class checks the type of a default value slowly, so all four are named.
    return httpx2.Timeout(connect=min(seconds, CONNECT_TIMEOUT), read=seconds, write=seconds, pool=seconds)


def _encode_body(body: RequestBody) -> bytes:
    try:
        return to_json(body)
    except ValueError:  # a lone surrogate, as in a string that JavaScript truncated
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")
