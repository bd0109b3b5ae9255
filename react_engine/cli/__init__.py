"""The `react-engine` command. Subcommands import their dependencies on use, to keep `--help` fast."""

from __future__ import annotations

import logging
import sys
from typing import Any

import click

from ..errors import EngineError, UsageError
from .authoring import check_command, init_command
from .chat import ask_command, chat_command
from .console import escape_control_characters
from .dialogues import dialogues_group
from .extract import extract_command
from .replay import replay_command
from .search import search_command
from .serve import serve_command


class _CommandGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EngineError as error:
            exception_type = _BadInputError if isinstance(error, UsageError) else click.ClickException
            raise exception_type(escape_control_characters(str(error))) from None


class _BadInputError(click.ClickException):
    exit_code = 2


@click.group(cls=_CommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="react-engine")
def main() -> None:
    """A dependable agent loop for any chat model, with no native tool calling."""
    logging.basicConfig(format="%(levelname)s: %(message)s")
    for stream in (sys.stdin, sys.stdout):  # an unencodable character must not raise
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")


for command in (
    chat_command,
    ask_command,
    init_command,
    check_command,
    search_command,
    replay_command,
    extract_command,
    dialogues_group,
    serve_command,
):
    main.add_command(command)
