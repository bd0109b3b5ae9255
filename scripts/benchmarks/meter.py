"""A loopback relay between a contestant and the model server.

Every contestant's requests pass through it, so all get the same sampling and token cap, whatever their library sends,
and all are counted by the server's own figures. Streamed replies are passed on but not counted.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit
from urllib.request import Request, urlopen

# llama-cpp-python's server defaults to a penalty of 1.1, which punishes copying a value from the question.
SAMPLING = {"temperature": 0, "repeat_penalty": 1.0}


@dataclass
class Meter:
    """Where a contestant finds the model, and the completions that it has been sent."""

    url: str
    model: str
    completions: list[dict[str, Any]] = field(default_factory=list)


@contextmanager
def run_metering_proxy(base_url: str, model: str, max_tokens: int) -> Iterator[Meter]:
    class Relay(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.forward_request(None)

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            token_limit = min(body.get("max_tokens") or max_tokens, max_tokens)
            self.forward_request(json.dumps({**body, **SAMPLING, "max_tokens": token_limit}).encode())

        def forward_request(self, body: bytes | None) -> None:
            try:
                response = urlopen(Request(urljoin(base_url, self.path), body, {"Content-Type": "application/json"}))
            except HTTPError as error:
                response = error
            with response:
                content = response.read()
            kind = response.headers.get_content_type()
            if response.status == 200 and kind == "application/json" and self.path.endswith("/chat/completions"):
                meter.completions.append(json.loads(content))
            self.send_response_only(response.status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        meter = Meter(f"http://127.0.0.1:{server.server_port}{urlsplit(base_url).path}", model)
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield meter
        finally:
            server.shutdown()
