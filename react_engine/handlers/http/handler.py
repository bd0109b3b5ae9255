"""The `http` handler: renders a request template with the call's values, and sends it.

Only the body of a 2xx response and the `reason_field` of a 4xx one reach the model, since error pages quote the URL
and the arguments. A write is retryable only when it is certain that it did not happen.
"""

from __future__ import annotations

import json
import logging
import re
import time
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING

from ...core.results import Call, Notice, Outcome, Result
from ...support.forks import ProcessLocal
from ..log_filter import suppress_library_logs
from ..values import get_template_values
from .request import BadValueError, RequestTemplate

if TYPE_CHECKING:
    import httpx2

MAX_BYTES = 2**20
MAX_REASON_LENGTH = 500
MAX_REDIRECTS = 5
CONNECT_TIMEOUT = 5.0
DEFAULT_TIMEOUT = 30.0

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[,:]|\s+')

logger = logging.getLogger(__name__)


class HttpHandler:
    """`{name}` in the url, the headers and the JSON body takes an argument, a context value or `idempotency_key`."""

    def __init__(
        self,
        url: str,
        method: str = "GET",
        headers: Mapping[str, object] = MappingProxyType({}),
        body: object = None,
        reason_field: str | None = None,
    ) -> None:
        self._reason_field = reason_field
        self._method = str(method).upper()
        if self._method not in _METHODS:
            raise ValueError(f"the method must be one of {', '.join(_METHODS)}")
        self.is_write = self._method != "GET"
        if body is not None and not self.is_write:
            raise ValueError("a GET request has no body: set the method")
        self._template = RequestTemplate(url, headers, body)
        self.parameters = self._template.parameters

    def __call__(self, call: Call) -> Result | str:
        import httpx2

        try:
            with suppress_library_logs():
                return self._send_request(call)
        except BadValueError as error:
            return Result(Outcome.FATAL_ERROR, notice=Notice("bad_value", {"name": error.args[0]}))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            is_unsent = isinstance(error, (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout))
            # The other errors' messages may quote the request.
            logger.error("An HTTP request failed: %s %s", type(error).__name__, error if is_unsent else "")
            if isinstance(error, (httpx2.InvalidURL, httpx2.LocalProtocolError)):
                return Result.fatal_error()
            return Result(Outcome.UNKNOWN if self.is_write and not is_unsent else Outcome.RETRYABLE_ERROR)

    def _send_request(self, call: Call) -> Result | str:
        timeout = call.timeout or DEFAULT_TIMEOUT
        deadline = time.monotonic() + timeout
        request = self._build_request(call, timeout)
        reason = ""
        for _ in range(MAX_REDIRECTS + 1):
            response = _client.get().send(request, stream=True)
            try:
                if response.is_success:
                    text = _read_body(response, deadline)
                    # A 2xx body can still report that the write failed, so `classify_value` must read it.
                    return text if self.is_write and text else Result.success(text)
                if self._reason_field and response.is_client_error:
                    reason = _read_reason(response, self._reason_field, deadline)
            finally:
                response.close()
            if not response.next_request or not _may_follow_redirect(request, response.next_request):
                break
            request = response.next_request
        outcome = self._classify_status(response.status_code)
        if outcome is Outcome.NOT_FOUND:
            return Result(outcome, reason)
        logger.error("An HTTP request got status %d", response.status_code)
        return Result(outcome, reason, Notice("http_status", {"code": response.status_code}))

    def _build_request(self, call: Call, timeout: float) -> httpx2.Request:
        import httpx2

        values = get_template_values(call)
        body = self._template.render_body(values)
        headers = {"idempotency-key": call.idempotency_key.encode()} if self.is_write else {}
        if body is not None:
            headers["content-type"] = b"application/json"
        return _client.get().build_request(
            self._method,
            self._template.render_url(values),
            headers=[
                (name.encode(), value) for name, value in (headers | self._template.render_headers(values)).items()
            ],
            content=body,
            timeout=httpx2.Timeout(timeout, connect=min(timeout / 2, CONNECT_TIMEOUT)),
        )

    def _classify_status(self, status: int) -> Outcome:
        if status in (404, 410):
            return Outcome.NOT_FOUND
        if status in (408, 429):  # rejected before processing
            return Outcome.RETRYABLE_ERROR
        if not self.is_write:
            return Outcome.RETRYABLE_ERROR if status >= 500 else Outcome.FATAL_ERROR
        # A redirect may lead to a receipt or to a login page, and a server or gateway may fail after the write.
        return Outcome.FATAL_ERROR if 400 <= status < 500 else Outcome.UNKNOWN


def _create_client() -> httpx2.Client:
    from http.cookiejar import CookieJar, DefaultCookiePolicy

    import httpx2

    from ...support.proxies import get_proxy_options

    # All customers share the client, so it keeps no cookies.
    return httpx2.Client(cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())), **get_proxy_options())


_client = ProcessLocal(_create_client, close=lambda client: client.close())


def _may_follow_redirect(request: httpx2.Request, redirect: httpx2.Request) -> bool:
    """Headers may contain API keys, so a redirect to another origin is not followed.

    A write is redirected only to add or remove a trailing slash. Any other target may be a login page, whose status 200
    would be reported as the write's success.
    """
    if (request.method, request.url.scheme, request.url.netloc) != (
        redirect.method,
        redirect.url.scheme,
        redirect.url.netloc,
    ):
        return False
    toggles_slash = request.url.path != redirect.url.path and request.url.path.rstrip("/") == redirect.url.path.rstrip(
        "/"
    )
    return request.method == "GET" or toggles_slash


def _read_body(response: httpx2.Response, deadline: float) -> str:
    import httpx2

    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > MAX_BYTES:
            break
        if time.monotonic() > deadline:  # the client's read timeout restarts with each chunk
            raise httpx2.ReadTimeout("")
    text = content[:MAX_BYTES].decode(response.encoding or "utf-8", errors="replace").lstrip("\ufeff").strip()
    if "\0" in text:  # binary content
        return ""
    return f"{text}…" if len(content) > MAX_BYTES else _compact_json(text)


def _read_reason(response: httpx2.Response, field_path: str, deadline: float) -> str:
    """Return the scalar at the dotted `field_path` of a JSON body, or "". The status alone decides the outcome."""
    import httpx2

    try:
        value = json.loads(_read_body(response, deadline))
        for key in field_path.split("."):
            value = value[int(key) if isinstance(value, list) else key]
    except (httpx2.HTTPError, ValueError, LookupError, TypeError, RecursionError):
        return ""
    text = " ".join(str(value).split()) if isinstance(value, (str, int)) else ""
    return text if len(text) <= MAX_REASON_LENGTH else ""  # truncation could split a secret, which then is not masked


def _compact_json(text: str) -> str:
    """Put JSON on one line, with strings unescaped and number literals preserved. Return other text unchanged."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return _JSON_TOKEN.sub(_normalize_json_token, text).encode(errors="replace").decode()


def _normalize_json_token(token: re.Match[str]) -> str:
    text = token[0]
    if text in (",", ":"):
        return f"{text} "  # or [100,200] would read as one number
    return json.dumps(json.loads(text), ensure_ascii=False) if "\\u" in text else text.strip()
