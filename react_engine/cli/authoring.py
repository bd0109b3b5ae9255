"""The `init` and `check` commands, which create and validate an agent directory."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import FileError, FileWarning, UsageError
from .chat import DEFAULT_AGENT
from .console import escape_control_characters, print_notice

if TYPE_CHECKING:
    from ..core.agent_spec import AgentSpec


@click.command("init")
@click.argument("target", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--from", "source", default=DEFAULT_AGENT, show_default=True, help="The agent to copy.")
def init_command(target: Path, source: str) -> None:
    """Copy a working agent into a new directory."""
    from ..loader.agent_directory import find_agent_directory

    if target.exists() and any(target.iterdir()):
        raise UsageError(f"{target} is not empty, and nothing in it will be overwritten")
    source_directory = find_agent_directory(source)
    if target.resolve().is_relative_to(source_directory.resolve()):
        raise UsageError(f"{target} is inside the source agent directory {source_directory}")
    try:
        ignored_names = shutil.ignore_patterns(".*", "__pycache__")  # a .env file contains API keys
        shutil.copytree(
            source_directory, target, ignore=ignored_names, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
    except OSError as error:
        raise FileError(target, None, error.strerror or "the agent could not be copied") from None
    click.echo(f"Made {target}. Next: react-engine chat {target}")


@click.command("check")
@click.argument("source", metavar="[AGENT]", default=DEFAULT_AGENT)
@click.option("--quiet", "-q", is_flag=True, help="Omit the prompt.")
def check_command(source: str, quiet: bool) -> None:
    """Print an agent's compiled prompt and every error in its files. Exits 1 if there is an error."""
    from ..agent import Agent
    from ..core.compiled_agent import CompiledAgent

    try:
        agent_directory = Agent.read_directory(source, {})
    except FileError as error:
        print_notice(f"error: {error}", "red")
        raise SystemExit(1) from None
    spec = agent_directory.spec
    handler_errors = []
    for handler_error in agent_directory.initialize_handlers():
        if isinstance(handler_error, FileWarning):
            print_notice(f"warning: {handler_error}", "yellow")
        else:
            handler_errors.append(handler_error)
    errors = [
        *agent_directory.errors,
        *agent_directory.example_errors,
        *agent_directory.find_unbound_actions(spec.actions),
        *handler_errors,
    ]
    prompt_prefix = CompiledAgent(spec).prompt_prefix
    for message in () if quiet else prompt_prefix.messages:
        click.secho(f"[{message['role']}]", bold=True)
        click.echo(escape_control_characters(message["content"]) + "\n")
    character_count = sum(len(message["content"]) for message in prompt_prefix.messages)
    click.echo(
        f"{len(spec.actions)} actions, {len(spec.examples)} examples; "
        f"the prompt has {character_count:,} characters, about {prompt_prefix.token_count:,} tokens."
    )
    if spec.settings.window and prompt_prefix.token_count > spec.settings.window * 3 // 4:
        print_notice(
            f"warning: that leaves little of a {spec.settings.window:,}-token window: raise `window`", "yellow"
        )
    for warning in [*agent_directory.warnings, *_list_routing_warnings(spec)]:
        print_notice(f"warning: {warning}", "yellow")
    for error_message in dict.fromkeys(map(str, errors)):
        print_notice(f"error: {error_message}", "red")
    raise SystemExit(1 if errors else 0)


def _list_routing_warnings(spec: AgentSpec) -> list[str]:
    """Empty unless an encoder is configured, or a small model will use the default one."""
    from ..models.embedding import DEFAULT_EMBEDDING_MODEL, resolve_encoder
    from ..runtime.planner_invoker import find_ambiguous_actions
    from ..support.environment import read_environment

    is_small = spec.settings.small_model or read_environment().get("LOCAL_MODEL_PATH")
    encoder = resolve_encoder(spec.settings.embedding_model, DEFAULT_EMBEDDING_MODEL if is_small else None)
    return [
        f"routing cannot tell apart {action} and {other} for {text!r}: make their descriptions or `requests` differ"
        for action, other, text in (find_ambiguous_actions(spec, encoder) if encoder else ())
    ]
