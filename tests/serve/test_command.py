"""`react-engine serve`, as a process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from react_engine.cli import main
from react_engine.serve import launch

BENCH = Path(__file__).parents[2] / "scripts" / "benchmarks" / "bench_serve.py"


@pytest.fixture
def run_serve(monkeypatch):
    """Run the command without starting the server."""

    def invoke_command(*arguments):
        return CliRunner().invoke(main, ["serve", "--store", "sqlite:///d.db", *arguments])

    invoke_command.hosts = []
    monkeypatch.setenv("MODEL_NAME", "unused")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    monkeypatch.setattr(launch.uvicorn, "run", lambda app, host, **_: invoke_command.hosts.append(host))
    return invoke_command


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example.com"])
def test_non_loopback_host_requires_long_api_key(run_serve, host, monkeypatch):
    for key, status in (("", 2), ("short", 2), ("a-key-that-is-long-enough", 0)):
        monkeypatch.setenv("REACT_ENGINE_API_KEY", key)
        result = run_serve("--host", host)
        assert (result.exit_code, "needs an API key" in result.stderr) == (status, bool(status))
    assert run_serve.hosts == [host]


def test_default_host_is_loopback(run_serve):
    assert "http://127.0.0.1:8000/v1" in run_serve().stderr
    assert run_serve.hosts == ["127.0.0.1"]


def test_configuration_errors_are_reported_before_listening(run_serve, monkeypatch):
    assert "unable to open" in run_serve("--store", "sqlite:///no/such/directory.db").stderr
    assert "no_such_agent" in run_serve("no_such_agent").stderr
    monkeypatch.delenv("MODEL_NAME")
    assert "set MODEL_NAME" in run_serve().stderr
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "no model is configured" in run_serve().stderr
    assert run_serve.hosts == []


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_two_workers_share_dialogues_and_complete_turns_on_shutdown():
    arguments = ["sqlite:///d.db", "--workers", "2", "--dialogues", "10", "--seconds", "1", "--latency", "0.1"]
    invoke_command = subprocess.run([sys.executable, BENCH, *arguments], capture_output=True, text=True, timeout=120)
    assert invoke_command.returncode == 0, invoke_command.stdout + invoke_command.stderr
    report = json.loads(invoke_command.stdout)
    assert report["turns"] >= 10 and (report["faults"], report["finished after SIGTERM"]) == ({}, True)
