import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from react_engine.core.completion import Completion
from react_engine.models.openai import retry
from react_engine.models.openai.model import OpenAIModel

MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
OPTIONS = {"temperature": 0.1, "max_tokens": 100, "stop": ["\nObservation:"]}


class StubServer(ThreadingHTTPServer):
    """A loopback endpoint that returns `responses` in order and then repeats the last.

    A response is (status, body, headers), or a function from the request's body to one. A body is bytes, JSON, or an
    iterator of bytes to send as they come.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), StubHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.responses = [self.build_completion("Hi")]
        self.models_response = self.build_error(404, "Not Found")
        self.get_responses = {}  # by path; any other path gets `models_response`
        self.post_requests = []
        self.get_paths = []
        self.disconnected = threading.Event()
        self.stopped = threading.Event()

    def handle_error(self, request, address):
        self.disconnected.set()

    def create_model(self, *responses, owner=None, **settings):
        self.responses = list(responses) or self.responses
        if owner:
            self.models_response = 200, {"data": [{"id": "m", "owned_by": owner}]}, {}
        return OpenAIModel("m", self.url, **settings)

    @property
    def bodies(self):
        return [post.body for post in self.post_requests]

    @staticmethod
    def build_error(status, message, headers=None, **fields):
        return status, {"error": {"message": message, **fields}}, headers or {}

    @staticmethod
    def build_events(*events):
        lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
        return 200, "".join(f"data: {line}\n\n" for line in lines).encode(), {"content-type": "text/event-stream"}

    @staticmethod
    def build_delta(content=None, finish_reason=None, **fields):
        return {"choices": [{"delta": {"content": content, **fields}, "finish_reason": finish_reason}]}

    def build_completion(self, text, finish_reason="stop", usage=None, **fields):
        """The response is an event stream if the request sets `stream`."""

        def build_response(body):
            if not body.get("stream"):
                choice = {"message": {"content": text, **fields}, "finish_reason": finish_reason}
                return 200, {"choices": [choice], "usage": usage}, {}
            chunks = [self.build_delta(text[i : i + 3]) for i in range(0, len(text or ""), 3)]
            last_item = self.build_delta(finish_reason=finish_reason), {"choices": [], "usage": usage}, "[DONE]"
            return self.build_events(self.build_delta(**fields), *chunks, *last_item)

        return build_response


class StubHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.get_paths.append(self.path)
        self.write_response(*self.server.get_responses.get(self.path, self.server.models_response))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.post_requests.append(SimpleNamespace(path=self.path, body=body, headers=self.headers))
        responses = self.server.responses
        response = responses.pop(0) if len(responses) > 1 else responses[0]
        self.write_response(*(response(body) if callable(response) else response))

    def write_response(self, status, body, headers):
        body = json.dumps(body).encode() if isinstance(body, dict | list) else body
        self.send_response(status)
        for name, value in {"transfer-encoding": "chunked", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in filter(None, [body] if isinstance(body, bytes) else body):  # an empty chunk is the last
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *args):
        pass


@pytest.fixture
def stub(monkeypatch):
    monkeypatch.setattr(retry, "INITIAL_BACKOFF_SECONDS", 0.001)
    with StubServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.002,), daemon=True).start()
        yield server
        server.stopped.set()
        server.shutdown()


def call_model(method, model, messages=MESSAGES, **options):
    """Call `method` and merge its output into one Completion."""

    async def collect_items():
        return [item async for item in result] if method == "astream" else [await result]

    result = getattr(model, method)(messages, **OPTIONS | options)
    if method == "complete":
        return result
    *chunks, last_item = result if method == "stream" else asyncio.run(collect_items())
    return Completion("".join(chunks) + last_item.text, last_item.finish_reason, last_item.usage)


@pytest.fixture(params=["complete", "acomplete", "stream", "astream"])
def request_with_each_method(request):
    return lambda *args, **options: call_model(request.param, *args, **options)


@pytest.fixture(params=["complete", "stream"])
def request_completion(request):
    return lambda *args, **options: call_model(request.param, *args, **options)
