import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent

settings.register_profile("quick", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("quick")


@pytest.fixture
def shared():
    """Public data sets, kept beside the checkout."""
    directory = ROOT.parent / "shared"
    if not directory.is_dir():
        pytest.skip("there is no ../shared folder")
    return directory


@pytest.fixture
def service():
    """service("TEST_POSTGRES_URL") gives the address of a real server that .ci/run starts."""

    def get_address(variable):
        return os.environ.get(variable) or pytest.skip(f"{variable} is not set")

    return get_address


@pytest.fixture
def write_agent(tmp_path):
    """write_agent({"actions/a.md": text, ...}) gives the agent's folder. Called again, it edits the same one."""

    def write_files(files):
        directory = tmp_path / "bot"
        for name, text in {**({} if directory.exists() else {"agent.md": "You help."}), **files}.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return directory

    return write_files


@pytest.fixture(autouse=True)
def isolate_environment(monkeypatch, tmp_path):
    """Keeps a developer's own .env, model and cache out of the tests."""
    for name in ("MODEL_NAME", "OPENAI_BASE_URL", "OPENAI_API_KEY", "LOCAL_MODEL_PATH", "EMBEDDING_MODEL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("REACT_ENGINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
