"""SOCKS proxies from the environment. The connection pools read it once, so each test runs in a new process."""

import os
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

PROGRAM = """
import asyncio, sys
from react_engine import OpenAIModel
model = OpenAIModel("m", sys.argv[1], "")
messages = [{"role": "user", "content": "Hello"}]
print(model.complete(messages).text, asyncio.run(model.acomplete(messages)).text)
"""


def forward_bytes(source, destination):
    with suppress(OSError):
        while data := source.recv(65536):
            destination.sendall(data)
        destination.shutdown(socket.SHUT_WR)


class Socks5Handler(socketserver.BaseRequestHandler):
    """RFC 1928 without authentication. Every CONNECT goes to the stub."""

    def handle(self):
        self.request.recv(257)
        self.request.sendall(b"\x05\x00")
        self.server.connect_requests.append(self.request.recv(262))
        with socket.create_connection(self.server.stub_address) as upstream:
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
            threading.Thread(target=forward_bytes, args=(upstream, self.request), daemon=True).start()
            forward_bytes(self.request, upstream)


@pytest.fixture
def proxy(stub):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks5Handler) as server:
        server.daemon_threads = True
        server.stub_address = stub.server_address
        server.connect_requests = []
        threading.Thread(target=server.serve_forever, args=(0.002,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
@pytest.mark.parametrize("no_proxy", ["", "localhost,127.0.0.1"])
def test_socks_proxy_is_used_unless_host_is_in_no_proxy(stub, proxy, scheme, no_proxy):
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment |= {"ALL_PROXY": f"{scheme}://127.0.0.1:{proxy.server_address[1]}", "NO_PROXY": no_proxy}
    process = subprocess.run(
        [sys.executable, "-c", PROGRAM, stub.url],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[3],
        env=environment,
        timeout=60,
    )
    assert (process.stdout, process.stderr) == ("Hi Hi\n", "")
    assert min(len(proxy.connect_requests), 2) == (0 if no_proxy else 2)  # one for each connection pool
