import datetime
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from react_engine.core.results import Call, Outcome, Result

pytest.importorskip("mcp")

from react_engine.handlers.mcp.handler import McpServer

COMMAND = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]


@pytest.fixture(scope="module")
def server():
    with closing(McpServer(command=COMMAND, env={"GIVEN": 1})) as server:
        yield server


def call_tool(server, name, timeout=20, is_write=True, **args):
    value = server.create_handler(name, is_write=is_write)(Call(args, {"token": "hunter2"}, "key-1", timeout))
    return Result.success(value) if isinstance(value, str) else value


def inspect_server(server, **args):
    return json.loads(call_tool(server, "inspect", **args).text)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_exited(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


def test_tool_listing_follows_pagination(server):
    tools = server.list_tools()
    assert [tool.name for tool in tools] == ["stock", "inspect", "picture", "hang", "crash"]
    assert (tools[0].description[:5], tools[0].schema["required"]) == ("Tells", ["product"])


def test_tool_results_are_converted(server):
    assert call_tool(server, "stock", product="水壶") == Result.success("in stock: 7")
    assert call_tool(server, "stock", product="sofa") == Result.fatal_error("no such product")
    assert call_tool(server, "absent") == Result.fatal_error()
    assert call_tool(server, "picture").text == "[image/png]\na kettle\n[manual](note://2)"


@pytest.mark.parametrize("code", [-32000, -32001, -32603, -32600, -32700, 500])
def test_error_that_does_not_prove_rejection_leaves_a_write_unknown(server, code):
    assert call_tool(server, "error", code=code).status == Outcome.UNKNOWN
    assert call_tool(server, "error", is_write=False, code=code).status == Outcome.RETRYABLE_ERROR


def test_required_null_argument_is_sent(server):
    server.list_tools()
    assert call_tool(server, "stock", product=None) == Result.success("in stock: 49")


@pytest.mark.parametrize(
    ("text", "data", "expected"),
    [
        ("One room is free.", {"room": 12}, 'One room is free.\n{"room": 12}'),
        ('{"room":12}', {"room": 12}, '{"room":12}'),
        ("free", {"result": "free"}, "free"),
        ("12", {"result": 12}, "12"),
    ],
)
def test_structured_content_is_included_once(server, text, data, expected):
    assert call_tool(server, "structured", text=text, data=data).text == expected


def test_server_receives_only_declared_values(server):
    seen = inspect_server(server, sum=Decimal("1.50"), day=datetime.date(2027, 1, 2), note=None)
    assert seen["arguments"] == {"sum": 1.5, "day": "2027-01-02", "token": "hunter2"}
    assert seen["env"]["GIVEN"] == "1"
    assert not [name for name in seen["env"] if name.startswith(("PYTEST", "REACT_ENGINE"))]


def test_concurrent_calls_and_timeouts_share_one_connection(server):
    pid = inspect_server(server)["pid"]
    assert call_tool(server, "hang", 0.05).status == Outcome.UNKNOWN
    assert call_tool(server, "hang", 0.05, is_write=False).status == Outcome.RETRYABLE_ERROR
    with ThreadPoolExecutor(8) as pool:
        seen = list(pool.map(lambda n: inspect_server(server, n=n), range(16)))
    assert [(each["pid"], each["arguments"]["n"]) for each in seen] == [(pid, n) for n in range(16)]


def test_exited_server_is_restarted(server):
    assert call_tool(server, "crash").status == Outcome.UNKNOWN
    pid = inspect_server(server)["pid"]
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: has_exited(pid))
    time.sleep(0.1)
    pid = inspect_server(server)["pid"]
    server.close()
    assert has_exited(pid)


def test_server_is_stopped_at_exit():
    code = (
        "import sys; from react_engine.handlers.mcp.handler import Call, McpServer\n"
        "print(McpServer(command=sys.argv[1:]).create_handler('inspect')(Call({}, {}, '', None)))"
    )
    done = subprocess.run([sys.executable, "-W", "error", "-c", code, *COMMAND], capture_output=True, text=True)
    assert done.stderr == ""
    assert has_exited(json.loads(done.stdout)["pid"])


def test_http_transport_calls_tools(caplog):
    caplog.set_level(logging.DEBUG)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with closing(McpServer(url=f"http://127.0.0.1:{port}/mcp?key=hunter2", headers={"X-Key": "hunter2"})) as server:
        with subprocess.Popen([*COMMAND, str(port)]) as process:
            try:
                wait_until(lambda: call_tool(server, "stock", product="kettle").text == "in stock: 42")
                assert len(server.list_tools()) == 5
            finally:
                process.kill()
        assert call_tool(server, "stock", product="kettle") == Result.retryable_error()
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("command", "timeout", "cause"),
    [
        (["./absent"], 20, "No such file"),
        ([sys.executable, "-c", "import os, sys; sys.exit('bad key ' + os.environ['KEY'])"], 20, "bad key …"),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], 0.2, "in time"),
    ],
)
def test_startup_failure_reports_cause(command, timeout, cause):
    with closing(McpServer(command=command, env={"KEY": "hunter2"}, timeout=timeout)) as server:
        with pytest.raises(ValueError, match=cause):
            server.list_tools()
        assert call_tool(server, "stock") == Result.retryable_error()


def test_missing_sdk_error_names_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(ValueError, match=r"react-engine\[mcp\]"):
        McpServer(command=COMMAND).list_tools()


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ({}, "either"),
        ({"command": "a b"}, "list"),
        ({"url": "ftp://h"}, "http"),
        ({"command": ["a"], "headers": {"a": 1}}, "url"),
    ],
)
def test_invalid_definition_is_rejected(definition, cause):
    with pytest.raises(ValueError, match=cause):
        McpServer(**definition)


def test_write_body_is_returned_as_text_for_classification(server):
    assert isinstance(server.create_handler("inspect", is_write=True)(Call({}, {}, "key-1", 20)), str)
