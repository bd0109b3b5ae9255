import datetime
import gzip
import json
import logging
import socket
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_engine import Action
from react_engine.core.outcomes import classify_value
from react_engine.core.results import Call, Notice, Outcome, Result
from react_engine.handlers.http.handler import MAX_BYTES, HttpHandler
from react_engine.handlers.http.request import BadValueError, RequestTemplate
from react_engine.loader.protocol_file import load_protocol


class ScriptedRequestHandler(BaseHTTPRequestHandler):
    def reply(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append(self)
        status, headers, body = self.server.replies.pop(0) if self.server.replies else (200, {}, b"ok")
        if status == "hang":
            self.rfile.read()
        elif status != "drop":
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = reply

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedRequestHandler) as server:
        server.seen = []
        server.replies = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.shutdown()


def create_call(timeout=5, **args):
    return Call(args, {"token": "hunter2"}, "key-1", timeout)


def test_get_request_fills_placeholders(server):
    server.replies = [(200, {}, b'{\n "state": "\\u5df2\\u53d1, a:b",\n "paid": [19.90,200]}')]
    http = HttpHandler(
        server.url + "/o/{id}?q={q}&tag={tags}&page={page}", headers={"X-Key": "k {token}", "X-Q": "{id}"}
    )
    assert (http.parameters, http.is_write) == ({"id", "q", "tags", "page", "token"}, False)
    result = http(create_call(id="单?#", q="a&admin=1", tags=[1, True]))
    assert result == Result.success('{"state": "已发, a:b", "paid": [19.90, 200]}')
    (seen,) = server.seen
    assert seen.path == "/o/%E5%8D%95%3F%23?q=a%26admin%3D1&tag=1&tag=true"
    assert (seen.headers["x-key"], seen.headers["idempotency-key"]) == ("k hunter2", None)


def test_json_body_preserves_value_types(server):
    body = {"sum": "{sum}", "day": "{day}", "note": "{note}", "in": [{"text": "for {who}"}, 1, None]}
    HttpHandler(server.url, "post", body=body)(
        create_call(sum=Decimal("19.90"), day=datetime.date(2027, 1, 2), who='"{token}')
    )
    (seen,) = server.seen
    assert json.loads(seen.body) == {"sum": 19.9, "day": "2027-01-02", "in": [{"text": 'for "{token}'}, 1, None]}
    assert (seen.headers["content-type"], seen.headers["idempotency-key"]) == ("application/json", "key-1")


@pytest.mark.parametrize(
    "value", ["..", ".", "", " ", None, "../admin", "a/b", "..\\a", "%2e%2E", "%252e", "..;x", "．．", "a\n"]
)
def test_path_traversal_is_rejected(server, value):
    result = HttpHandler(server.url + "/orders/{id}/status")(create_call(id=value))
    assert result == Result(Outcome.FATAL_ERROR, notice=Notice("bad_value", {"name": "id"}))
    assert not server.seen


@pytest.mark.parametrize(("header", "value"), [("X-Note", "a\r\nX-Admin: 1"), ("Cookie", "a; admin=1")])
def test_header_injection_is_rejected(server, header, value):
    assert HttpHandler(server.url, headers={header: "n={note}"})(create_call(note=value)).notice.key == "bad_value"
    assert not server.seen


@given(st.text("./\\%2eE?#&=@:; {}a中+"))
def test_value_round_trips_or_is_rejected(value):
    try:
        url = urlsplit(str(httpx2.URL(RequestTemplate("http://h/a/{x}/b?q={x}", {}, None).render_url({"x": value}))))
    except BadValueError:
        return
    assert (url.netloc, unquote(url.path).split("/")) == ("h", ["", "a", value, "b"])
    assert parse_qs(url.query) == {"q": [value]}


@pytest.mark.parametrize(
    ("status", "read", "write"),
    [
        (404, "not_found", "not_found"),
        (410, "not_found", "not_found"),
        (403, "fatal_error", "fatal_error"),
        (429, "retryable_error", "retryable_error"),
        (503, "retryable_error", "unknown"),
        (500, "retryable_error", "unknown"),
        (504, "retryable_error", "unknown"),
        ("drop", "retryable_error", "unknown"),
        ("hang", "retryable_error", "unknown"),
    ],
)
def test_error_status_maps_to_outcome(server, status, read, write):
    server.replies = [(status, {}, b"Cannot GET /secret")] * 2
    results = [
        HttpHandler(server.url, method)(create_call(0.4 if status == "hang" else 5)) for method in ("GET", "POST")
    ]
    assert [(result.status, result.text) for result in results] == [(read, ""), (write, "")]


def test_unsent_write_is_retryable():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert (
            HttpHandler(f"http://127.0.0.1:{deaf.getsockname()[1]}", "POST")(create_call()) == Result.retryable_error()
        )


def test_only_same_origin_redirects_are_followed(server):
    server.replies = [(307, {"Location": "/next/"}, b"")]
    assert HttpHandler(server.url + "/next", "POST", body=[1])(create_call()) == "ok"
    assert (server.seen[1].path, server.seen[1].body) == ("/next/", b"[1]")
    server.replies = [(302, {"Location": server.url.replace("127.0.0.1", "localhost")}, b"")]
    assert HttpHandler(server.url)(create_call()) == Result(
        Outcome.FATAL_ERROR, notice=Notice("http_status", {"code": 302})
    )
    server.replies = [(302, {"Location": "/sign-in"}, b"")]
    assert HttpHandler(server.url, "POST")(create_call()).status == Outcome.UNKNOWN
    assert len(server.seen) == 4
    server.replies = [(302, {"Location": "/"}, b"")] * 9
    assert HttpHandler(server.url)(create_call()).status == Outcome.FATAL_ERROR


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_redirected_write_has_unknown_outcome(server, status):
    server.replies = [(status, {"Location": "/login"}, b"")]
    assert HttpHandler(server.url + "/refunds", "POST")(create_call()).status == Outcome.UNKNOWN
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    ("body", "expected"),
    [(b'{"success": false}', "fatal_error"), (b'{"errcode": 40001}', "fatal_error"), (b'{"errcode": 0}', "success")],
)
def test_write_with_status_200_is_classified_by_its_body(server, body, expected):
    server.replies = [(200, {}, body)]
    value = HttpHandler(server.url, "POST")(create_call())
    result = classify_value(value, Action("Post", risk="medium"), {}, load_protocol("react", "en", Path()))
    assert (result.status, result.text) == (expected, body.decode())


def test_response_body_is_normalized(server):
    server.replies = [
        (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 9 * MAX_BYTES)),
        (200, {"Content-Type": "text/plain; charset=gbk"}, "已发货".encode("gbk")),
        (200, {}, b"\x89PNG\0"),
    ]
    assert [HttpHandler(server.url)(create_call()).text for _ in range(3)] == ["a" * MAX_BYTES + "…", "已发货", ""]


def test_cookies_are_not_persisted(server):
    server.replies = [(200, {"Set-Cookie": "session=alice"}, b"")]
    HttpHandler(server.url)(create_call())
    HttpHandler(server.url)(create_call())
    assert server.seen[1].headers["cookie"] is None


def test_only_handler_urls_are_suppressed_in_logs(server, caplog):
    caplog.set_level(logging.DEBUG)
    server.replies = [(302, {"Location": "/?key=hunter2"}, b""), (500, {}, b"")]
    HttpHandler(server.url + "/?key={token}")(create_call())
    httpx2.get(server.url + "/the-hosts-own")
    assert "hunter2" not in caplog.text
    assert "the-hosts-own" in caplog.text


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ({"url": "https://{shop}.example/hunter2"}, "host cannot"),
        ({"url": "https://example.com{path}"}, "host cannot"),
        ({"url": "{base}/hunter2"}, "host cannot"),
        ({"url": "file:///hunter2"}, "must start with"),
        ({"url": "https://me:hunter2/"}, "malformed"),
        ({"url": "https://h/?{filter}"}, "must be a value"),
        ({"url": "https://h", "method": "FETCH"}, "one of"),
        ({"url": "https://h", "body": {}}, "no body"),
        ({"url": "https://h", "headers": {"Host": "{x}"}}, "Host"),
        ({"url": "https://h", "headers": {"{x}": "a"}}, "name"),
        ({"url": "https://h", "headers": {"X": "hunter2\nb"}}, "one line"),
    ],
)
def test_invalid_definition_is_rejected(definition, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        HttpHandler(**definition)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (409, b'{"errors": [{"detail": "Already\\nshipped", "trace": "x"}]}', "Already shipped"),
        (404, b'{"errors": [{"detail": "No such order"}]}', "No such order"),
        (409, b'{"errors": [{"detail": {"trace": "x"}}]}', ""),
        (409, b'{"errors": []}', ""),
        (409, b"<html>Conflict</html>", ""),
        (500, b'{"errors": [{"detail": "Traceback"}]}', ""),
    ],
)
def test_only_the_reason_field_of_a_client_error_is_passed_on(server, status, body, expected):
    server.replies = [(status, {}, body)]
    result = HttpHandler(server.url, "POST", reason_field="errors.0.detail")(create_call())
    assert result.text == expected
    assert result.status is not Outcome.SUCCESS
