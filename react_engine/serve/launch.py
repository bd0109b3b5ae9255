"""Runs the app under uvicorn. With several workers, each process loads the agent itself."""

from __future__ import annotations

import json
import logging
import os
import sys
from contextlib import closing
from typing import NamedTuple

import uvicorn
from platformdirs import user_data_path
from starlette.applications import Starlette

from ..agent import Agent
from ..errors import UsageError
from ..models.default import create_default_model, create_named_model
from ..store import SqlStore
from .app import create_app
from .auth import API_KEY_VARIABLE, get_configured_api_key, is_loopback

MIN_API_KEY_LENGTH = 16  # characters; enforced for a host that is not loopback
MIN_OPEN_FILE_LIMIT = 10_240  # a turn holds two sockets, and the default RLIMIT_NOFILE is often 1,024 or 256

_CONFIG_VARIABLE = "REACT_ENGINE_SERVE_PLAN"


def check_address(host: str) -> None:
    if not is_loopback(host) and len(get_configured_api_key()) < MIN_API_KEY_LENGTH:
        raise UsageError(
            f"other machines can reach {host!r}, so it needs an API key of at least {MIN_API_KEY_LENGTH} characters: "
            f"set {API_KEY_VARIABLE} in the environment or .env"
        )


def get_default_store_url() -> str:
    directory = user_data_path("react-engine") / "serve"
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return f"sqlite:///{directory / 'dialogues.db'}"


class ServerConfig(NamedTuple):
    source: str
    model: str | None
    store: str
    max_turns: int

    def build_app(self) -> Starlette:
        """Also open the store and load the model, so that a configuration error is raised at startup."""
        model = create_named_model(self.model) if self.model else create_default_model()
        with closing(SqlStore(self.store)) as store:
            app = create_app(Agent.load(self.source, model, store), max_turns=self.max_turns)
            store.dialogues(limit=0)
        model.load()
        return app


def create_worker_app() -> Starlette:
    logging.basicConfig(format="%(levelname)s: %(message)s")
    return ServerConfig(*json.loads(os.environ.pop(_CONFIG_VARIABLE))).build_app()


def run_server(config: ServerConfig, app: Starlette, host: str, port: int, workers: int) -> None:
    if sys.platform != "win32":
        import resource

        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft_limit < MIN_OPEN_FILE_LIMIT:
            resource.setrlimit(
                resource.RLIMIT_NOFILE,
                (hard_limit if 0 <= hard_limit < MIN_OPEN_FILE_LIMIT else MIN_OPEN_FILE_LIMIT, hard_limit),
            )
    if workers > 1:
        os.environ[_CONFIG_VARIABLE] = json.dumps(config)
    uvicorn.run(
        f"{__name__}:create_worker_app" if workers > 1 else app,
        factory=workers > 1,
        host=host,
        port=port,
        workers=workers,
        access_log=False,  # a client may put its API key in the URL
        timeout_keep_alive=75,  # longer than the idle timeouts of clients and proxies, so they close first
        timeout_worker_healthcheck=60,  # a busy worker must not be killed
    )
