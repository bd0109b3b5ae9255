"""`replay`: recorded dialogues as regression tests, and as a comparison of models."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import FileError
from .console import choose_model, escape_control_characters, format_json_line, print_notice

if TYPE_CHECKING:
    from ..replay.reports import Report
    from ..replay.runs import Run
    from ..replay.session import Replay, ReplayItem

_COLOURS = {"+": "green", "-": "red"}
_OUTPUT_PATH_TYPE = click.Path(dir_okay=False, writable=True, path_type=Path)


def _parse_key_value_pairs(_: click.Context, __: click.Parameter, pairs: Iterable[str]) -> dict[str, str]:
    values = {}
    for key, separator, value in (pair.partition("=") for pair in pairs):
        if not separator:
            raise click.BadParameter(f"{key!r} is not KEY=VALUE")
        values[key] = value
    return values


def _parse_settings(context: click.Context, parameter: click.Parameter, pairs: Iterable[str]) -> dict[str, Any]:
    from ..core.settings import SETTING_TYPES

    click_types: dict[str, Any] = {"bool": click.BOOL, "int": click.INT, "float": click.FLOAT}
    raw_values = _parse_key_value_pairs(context, parameter, pairs)
    return {
        key: click_types.get(SETTING_TYPES.get(key, ""), click.STRING)(value, parameter, context)
        for key, value in raw_values.items()
    }


def _resolve_secrets(context: click.Context, parameter: click.Parameter, pairs: Iterable[str]) -> dict[str, str]:
    from ..support.environment import read_environment

    variables = _parse_key_value_pairs(context, parameter, pairs)
    for key, variable in variables.items():
        if variable not in read_environment():  # not quoted, since it may be the secret itself
            raise click.BadParameter(f"{key}= must be followed by the name of an environment variable that is set")
    return {key: read_environment()[variable] for key, variable in variables.items()}


def _parse_rate(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    number = click.FLOAT(text.removesuffix("%"))
    if not 0 <= number <= 100:
        raise click.BadParameter("write it like 70% or 0.7")
    return float(number / 100 if text.endswith("%") or number > 1 else number)


@click.command("replay")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option("--agent", help="A directory, a bundled name or MODULE:NAME. Default: the one each dialogue belongs to.")
@click.option(
    "--set", "settings", metavar="KEY=VALUE", multiple=True, callback=_parse_settings, help="Override a setting."
)
@click.option("--handlers", is_flag=True, help="Run reads, and sql writes on a disposable database.")
@click.option("--database", metavar="URL", help="A test database for --handlers. Its changes are discarded.")
@click.option(
    "--context", metavar="KEY=VALUE", multiple=True, callback=_parse_key_value_pairs, help="A value that handlers need."
)
@click.option(
    "--secret",
    "secrets",
    metavar="KEY=VARIABLE",
    multiple=True,
    callback=_resolve_secrets,
    help="A secret for handlers.",
)
@click.option("--live", is_flag=True, help="Call the configured model instead of using the recorded outputs.")
@click.option(
    "--model", "model_names", metavar="NAME", multiple=True, help="Call this model: NAME, NAME@URL or a local path."
)
@click.option("--repeat", type=click.IntRange(1, 100), default=1, help="Live runs of each dialogue.")
@click.option("--concurrency", type=click.IntRange(1, 256), help="Live runs at once. Default: 4; 1 with a local model.")
@click.option("--min-format-rate", metavar="RATE", callback=_parse_rate, help="The format threshold. Default: 70%.")
@click.option("--update", is_flag=True, help="Accept the new behaviour.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--junit", type=_OUTPUT_PATH_TYPE, help="Also write JUnit XML.")
@click.option("--html", type=_OUTPUT_PATH_TYPE, help="Also write a page with each dialogue beside its recording.")
def replay_command(
    live: bool,
    model_names: tuple[str, ...],
    concurrency: int | None,
    as_json: bool,
    junit: Path | None,
    html: Path | None,
    **options: Any,
) -> None:
    """Replay logs, transcripts and other bots' exports against the current agent. With no path, the bundled dialogues.

    Exits 0 if all go the same, 1 if one differs, and 2 if something is unreadable or there is nothing to replay.
    """
    from ..replay.discovery import RECORDING_SUFFIXES
    from ..replay.session import Replay

    for path in (junit, html):
        if path and not path.parent.is_dir():  # fail before a long live run, not after it
            raise FileError(path, None, "its directory does not exist")
        if path and path.suffix.lower() in RECORDING_SUFFIXES:
            raise FileError(path, None, "this suffix is used by recordings; use .xml or .html for a report")
    if options["repeat"] > 1 and not (live or model_names):
        raise click.UsageError("--repeat needs --live: offline, every run is the same")
    models = [choose_model(name) for name in model_names]
    if live and not models:
        models = [choose_model(None)]
    # A local model serves one request at a time, and queueing would count as latency.
    concurrency = concurrency or (1 if any(hasattr(model, "threads") for model in models) else 4)
    session = Replay(
        models=models, concurrency=concurrency, warn=lambda text: print_notice(f"warning: {text}", "yellow"), **options
    )
    reports = _create_reports(as_json, junit, html)
    for item in _iter_with_progress(session):
        if isinstance(item, FileError):
            print_notice(f"error: {item}", "red")
        for report in reports:
            report.add(item)
    for report in reports:
        try:
            report.close(session)
        except BrokenPipeError:  # as in `| head`; click ends quietly
            raise
        except OSError as error:
            raise FileError(error.filename or "the report", None, error.strerror or "it cannot be written") from None
    if not session.statuses.total():
        print_notice(f"error: there is nothing to replay in {', '.join(map(str, session.paths))}", "red")
    raise SystemExit(session.exit_code)


def _create_reports(as_json: bool, junit: Path | None, html: Path | None) -> list[Report]:
    from ..replay.reports import JsonReport, JunitReport

    reports: list[Report] = [JsonReport(sys.stdout.write, format_json_line) if as_json else _TextReport()]
    if junit:
        reports.append(JunitReport(junit))
    if html:
        from ..replay.html_report import HtmlReport

        reports.append(HtmlReport(html))
    return reports


def _iter_with_progress(session: Replay) -> Iterator[ReplayItem]:
    """Show a progress bar on a terminal. An offline run defers it, so that a short one does not import tqdm."""
    items = iter(session)
    progress_deadline = time.monotonic() + 0.3
    completed_count = 0
    while not sys.stderr.isatty() or (time.monotonic() < progress_deadline and not session.models):
        if (item := next(items, None)) is None:
            return
        completed_count += 1
        yield item
    from tqdm import tqdm

    from ..replay.discovery import discover_recordings

    # Offline, counting the recordings would take half as long as replaying them.
    total = sum(1 for _ in discover_recordings(session.paths)) if session.models else None
    with tqdm(items, total=total, initial=completed_count, unit=" dialogues", leave=False) as bar:
        for item in bar:
            if isinstance(item, FileError) or any(run.status != "same" or run.notes for run in item):
                bar.clear()
            yield item


class _TextReport:
    def __init__(self) -> None:
        self._note_counts: dict[str, int] = {}  # for each note, the number of matching runs that have it

    def add(self, item: ReplayItem) -> None:
        for run in () if isinstance(item, FileError) else item:
            if run.status != "same":
                self._print_run(run)
                continue
            for text in run.notes:
                if text in self._note_counts or len(self._note_counts) < 20:
                    self._note_counts[text] = self._note_counts.get(text, 0) + 1

    def _print_run(self, run: Run) -> None:
        from ..replay.runs import RECORDED_MODEL_NAME

        recording = run.recording
        step, line = run.position if run.difference else (0, recording.line)
        tags = [recording.id]
        if run.model != RECORDED_MODEL_NAME:
            tags.append(run.model)
        if run.repeat > 1:
            tags.append(f"run {run.repeat}")
        location = f"{recording.path}:{line}" + "".join(f" [{tag}]" for tag in tags if tag)
        message = f"step {step}: {run.why}" if run.difference else run.error or "the prompt has changed"
        click.secho(escape_control_characters(f"{location}: {message}{' (updated)' if run.updated else ''}"), bold=True)
        for text in run.diff() if run.difference else ():
            click.secho(escape_control_characters(f"  {text}"), fg=_COLOURS.get(text[0]))
        for text in run.notes:
            click.secho(escape_control_characters(f"  Note: {text}."), fg="yellow")
        click.echo()

    def close(self, replay: Replay) -> None:
        if any(totals.counts["dialogues"] for totals in replay.totals.values()):
            tables = {name: totals.format_table(replay.min_format_rate) for name, totals in replay.totals.items()}
            columns = [["", *next(iter(tables.values()))], *([name, *table.values()] for name, table in tables.items())]
            widths = [max(map(len, column)) for column in columns]
            for row in zip(*columns, strict=True):
                click.echo(escape_control_characters("   ".join(map(str.ljust, row, widths)).rstrip()))
            click.echo()
        for text, count in self._note_counts.items():
            click.secho(escape_control_characters(f"Note: {text} (in {count:,})."), fg="yellow")
        if replay.prompts_changed:
            hint = "" if replay.models else " Only --live shows what a model makes of the new one."
            click.secho(
                f"The prompt has changed since {replay.prompts_changed:,} of the recordings.{hint}", fg="yellow"
            )
        if skipped := replay.format_skipped():
            click.secho(escape_control_characters(f"Not read: {skipped}."), fg="yellow")
        if summary := ", ".join(f"{count:,} {status}" for status, count in replay.statuses.items() if count):
            click.secho(f"{summary}.", fg="red" if replay.exit_code else "green", bold=True)
