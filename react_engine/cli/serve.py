"""The `serve` command, which runs an agent as an OpenAI-compatible endpoint."""

from __future__ import annotations

import click

from ..errors import UsageError
from .chat import DEFAULT_AGENT
from .console import model_option, print_notice
from .dialogues import STORE_VARIABLE, get_configured_store_url


@click.command("serve")
@click.argument("source", metavar="[AGENT]", default=DEFAULT_AGENT)
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs REACT_ENGINE_API_KEY.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--store", metavar="URL", help=f"Default: {STORE_VARIABLE}, else SQLite in your user data directory.")
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1), help="Number of processes.")
@click.option(
    "--max-turns", default=2000, show_default=True, type=click.IntRange(1), help="Concurrent turns per worker."
)
@model_option
def serve_command(
    source: str, host: str, port: int, store: str | None, workers: int, max_turns: int, model: str | None
) -> None:
    """Serve an agent at /v1/chat/completions, for any OpenAI client."""
    from ..models.default import is_model_configured
    from ..models.local import DEFAULT_LOCAL_MODEL

    try:
        from ..serve import launch
    except ModuleNotFoundError as error:
        raise UsageError(f"serving needs {error.name}: pip install 'react-engine[serve]'") from None

    launch.check_address(host)
    if not (model or is_model_configured()):
        raise UsageError(
            f"no model is configured: give --model, or see .env.example (LOCAL_MODEL_PATH={DEFAULT_LOCAL_MODEL} runs "
            "one on this machine)"
        )
    if not (store := store or get_configured_store_url()):
        store = launch.get_default_store_url()
        print_notice(f"Dialogues are kept in {store}")
    config = launch.ServerConfig(source, model, store, max_turns)
    app = config.build_app()  # report a configuration error once, before any worker starts
    print_notice(f"The base URL is http://{f'[{host}]' if ':' in host else host}:{port}/v1")
    launch.run_server(config, app, host, port, workers)
