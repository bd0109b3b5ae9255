"""`react-engine dialogues`: inspects and deletes stored dialogues. Records are printed as JSON Lines."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from datetime import datetime, timedelta, timezone
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import FileError, UsageError
from .console import escape_control_characters, format_json_line, print_notice

if TYPE_CHECKING:
    from ..replay.steps import Recording
    from ..replay.triage import DialogueFilter
    from ..store import SqlStore
    from ..store.queries import Summary

STORE_VARIABLE = "REACT_ENGINE_STORE"

_AGE_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def get_configured_store_url() -> str:
    from ..support.environment import read_environment

    return read_environment().get(STORE_VARIABLE, "").strip()


def _open_store(ctx: click.Context, _: object, url: str | None) -> SqlStore:
    from ..store import SqlStore
    from ..support.database_url import parse_database_url

    url = url or get_configured_store_url()
    if not url:
        raise click.BadParameter(f"give the database's URL, or set {STORE_VARIABLE}")
    store = SqlStore(url)
    address = parse_database_url(url)
    # SQLite would create a mistyped file, and report that there is nothing to delete.
    if address.get_backend_name() == "sqlite" and not Path(address.database or "").is_file():
        raise click.BadParameter(f"there is no file {address.database!r}")
    return ctx.with_resource(closing(store))


def _parse_key_value_pairs(_: object, __: object, values: tuple[str, ...]) -> dict[str, str]:
    pairs = dict(value.split("=", 1) for value in values if "=" in value)
    if len(pairs) < len(values):
        raise click.BadParameter("write KEY=VALUE, and each key once")
    return pairs


def _parse_age(_: object, __: object, value: str | None) -> timedelta | None:
    if value is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,6})([mhd])", value.lower())):
        raise click.BadParameter("write it like 90d, 12h or 30m")
    return timedelta(**{_AGE_UNITS[match[2]]: int(match[1])})


def _parse_time_bound(_: object, parameter: click.Parameter, value: str | None) -> datetime | None:
    """A date is a whole day in UTC, like the listed times, so `--until` includes it."""
    if value is None:
        return None
    try:
        moment = datetime.fromisoformat(value.replace("Z", "+00:00"))
    except ValueError:
        raise click.BadParameter("write it like 2026-10-12 or 2026-10-12T09:00+08:00") from None
    if parameter.name == "until" and len(value) <= len("YYYY-MM-DD"):
        moment = datetime.combine(moment.date(), datetime.max.time())
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def _read_recording(store: SqlStore, dialogue_id: str) -> Recording:
    from ..replay.logs import parse_log

    lines = store.export(dialogue_id).split("\n")[:-1]
    recording = parse_log(Path(dialogue_id), [(number, f"{line}\n") for number, line in enumerate(lines, 1)])
    if isinstance(recording, FileError):
        raise recording
    return recording


_store_option = click.option(
    "--store", metavar="URL", callback=_open_store, help=f"The database. Default: {STORE_VARIABLE}."
)
_context_option = click.option(
    "--context", metavar="KEY=VALUE", multiple=True, callback=_parse_key_value_pairs, help="Only with this value."
)
_older_than_option = click.option(
    "--older-than", metavar="AGE", callback=_parse_age, help="Only those idle this long, as in 90d."
)


@click.group("dialogues")
def dialogues_group() -> None:
    """List, show, export, audit and delete stored dialogues."""


@dialogues_group.command("list")
@_store_option
@_context_option
@_older_than_option
@click.option("--unfinished", is_flag=True, help="Only those with a pending reply.")
@click.option("--status", metavar="STATUS", help="Only those with a reply of this status, such as gave_up or handoff.")
@click.option("--breaker", metavar="NAME", help="Only those in which this circuit breaker tripped, or `any`.")
@click.option("--action", metavar="NAME", help="Only those in which this action ran.")
@click.option("--since", metavar="DATE", callback=_parse_time_bound, help="Only those active on or after this date.")
@click.option("--until", metavar="DATE", callback=_parse_time_bound, help="Only those started on or before this date.")
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True)
def list_command(
    store: SqlStore, status: str | None, breaker: str | None, action: str | None, limit: int, **conditions: Any
) -> None:
    """List dialogues, the latest first, with their reply statuses, tripped breakers and actions."""
    from ..replay.triage import DialogueFilter

    dialogue_filter = DialogueFilter(status, breaker, action)
    summaries = store.dialogues(limit=None if status or breaker or action else limit, **conditions)
    has_match = False
    for row in islice(_iter_matching_rows(store, summaries, dialogue_filter), limit):
        click.echo(format_json_line(row))
        has_match = True
    if not has_match and (status or breaker or action or any(conditions.values())):
        print_notice("No dialogue matches the filters.", "yellow")


def _iter_matching_rows(
    store: SqlStore, summaries: list[Summary], dialogue_filter: DialogueFilter
) -> Iterator[dict[str, Any]]:
    from ..replay.triage import DialogueOutcome, summarize_outcome

    for summary in summaries:
        outcome = DialogueOutcome([], [], [])
        try:
            if summary.events:
                outcome = summarize_outcome(_read_recording(store, summary.id))
        except UsageError:  # one unreadable dialogue must not hide the others
            print_notice(f"warning: dialogue {summary.id!r} is damaged or has just been deleted", "yellow")
        if dialogue_filter.matches_outcome(outcome):
            yield asdict(summary) | asdict(outcome)


@dialogues_group.command("show")
@click.argument("id")
@_store_option
def show_command(id: str, store: SqlStore) -> None:
    """Print a dialogue's messages, steps, corrections and replies."""
    from ..replay.triage import format_steps

    click.echo(escape_control_characters(format_steps(_read_recording(store, id))))


@dialogues_group.command("transcript")
@click.argument("id")
@_store_option
def transcript_command(id: str, store: SqlStore) -> None:
    """Print a dialogue as a replay transcript that asserts its statuses and calls."""
    from ..replay.triage import format_transcript, has_omitted_steps

    recording = _read_recording(store, id)
    if has_omitted_steps(recording):
        print_notice("warning: a transcript omits host inputs and model errors; use `export` to keep them", "yellow")
    text = escape_control_characters(format_transcript(recording))
    # A file must be UTF-8 for replay, whatever the console's encoding.
    click.echo(text if sys.stdout.isatty() else text.encode(errors="replace"))


@dialogues_group.command("approvals")
@_store_option
@_context_option
def approvals_command(store: SqlStore, context: dict[str, str]) -> None:
    """List the calls that await approval, oldest first."""
    for request in store.approval_requests(context=context):
        click.echo(format_json_line(asdict(request)))


@dialogues_group.command("export")
@click.argument("id")
@_store_option
def export_command(id: str, store: SqlStore) -> None:
    """Print a dialogue's log, for replay."""
    for line in store.export(id).split("\n")[:-1]:
        click.echo(format_json_line(json.loads(line)))


@dialogues_group.command("audit")
@click.argument("id")
@_store_option
def audit_command(id: str, store: SqlStore) -> None:
    """Print each call of a dialogue: for whom, who confirmed it, and how it ended."""
    from ..core import audit, event_codec

    header, events = event_codec.decode_log(store.export(id), id)
    for step in audit.build_audit_trail(events, header.context):
        click.echo(format_json_line(asdict(step)))


@dialogues_group.command("delete")
@click.argument("id", required=False)
@_store_option
@_context_option
@_older_than_option
@click.confirmation_option(prompt="Delete the matching dialogues permanently?")
def delete_command(id: str | None, store: SqlStore, **conditions: Any) -> None:
    """Delete the dialogues that meet every condition given."""
    click.echo(format_json_line({"deleted": store.delete(id, **conditions)}))
