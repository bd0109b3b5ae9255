"""Runs contestants over rows, and keeps one JSON line for each row and contestant.

A line is written as soon as it is known and never computed again, so a run goes on where it stopped.
A server that does not answer ends the run: that is no contestant's fault.
"""

import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from statistics import mean
from typing import Any

import click

from .meter import Meter

Row = dict[str, Any]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def stop_telemetry() -> None:
    os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OTEL_SDK_DISABLED="true")


def add_common_options(contestants: Iterable[str], rows: int, max_tokens: int) -> Callable[[Any], Any]:
    """The command-line options that the model benchmarks have in common."""
    shared = [
        click.option("--data", type=FILE, required=True, help="The rows, as JSON Lines."),
        click.option("--base-url", required=True, help="An OpenAI-compatible server that needs no key."),
        click.option("--model", required=True),
        click.option(
            "--contestant",
            "names",
            type=click.Choice(list(contestants)),
            multiple=True,
            help="Repeat for several. With none, only the table is printed.",
        ),
        click.option("--rows", "count", type=click.IntRange(1), default=rows, show_default=True),
        click.option("--skip", type=click.IntRange(0), default=0, help="Leave out this many rows first."),
        click.option("--max-tokens", type=click.IntRange(1), default=max_tokens, show_default=True, help="Per call."),
        click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="Appended to."),
    ]

    def add_options(command: Any) -> Any:
        for option in reversed(shared):
            command = option(command)
        return command

    return add_options


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def read_results(out: Path, rows: list[Row], model: str) -> dict[str, list[Row]]:
    """Each contestant's lines for these rows and this model."""
    ids = {row["id"] for row in rows}
    results: dict[str, list[Row]] = {}
    for line in read_rows(out) if out.exists() else []:
        if line["id"] in ids and line["model"] == model:
            results.setdefault(line["contestant"], []).append(line)
    return results


def run_contestant(name: str, run_case: Callable[[Row], Row], rows: list[Row], meter: Meter, out: Path) -> None:
    """Append what `play` says of each row still to do, with the replies, time and tokens that it took."""
    stop_telemetry()
    completed_ids = {line["id"] for line in read_results(out, rows, meter.model).get(name, [])}
    for row in rows:
        if row["id"] in completed_ids:
            continue
        meter.completions.clear()
        start = time.perf_counter()
        result = run_case(row)
        if not meter.completions:
            raise click.ClickException(f"{name} got no reply from the server for {row['id']}: {result}")
        line = {
            "id": row["id"],
            "contestant": name,
            "model": meter.model,
            **result,
            "raw": [completion["choices"][0]["message"]["content"] for completion in meter.completions],
            "cut_off": any(completion["choices"][0]["finish_reason"] == "length" for completion in meter.completions),
            "seconds": round(time.perf_counter() - start, 2),
            "prompt_tokens": sum(completion["usage"]["prompt_tokens"] for completion in meter.completions),
            "output_tokens": sum(completion["usage"]["completion_tokens"] for completion in meter.completions),
        }
        with out.open("a", encoding="utf-8") as file:
            print(json.dumps(line, default=str), file=file)


def format_ratio(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "-"


def print_table(results: Mapping[str, list[Row]], scores: Callable[[list[Row]], Row]) -> None:
    """A Markdown table: each contestant's scores, then its mean cost for a row."""
    for index, (name, lines) in enumerate(results.items()):
        cells = {"contestant": name, **scores(lines), "cut off": sum(line["cut_off"] for line in lines)}
        for cost in ("seconds", "prompt_tokens", "output_tokens"):
            cells[cost.replace("_", " ")] = f"{mean(line[cost] for line in lines):.1f}"
        if index == 0:
            print("|", " | ".join(cells), "|\n" + "|---" * len(cells) + "|")
        print("|", " | ".join(map(str, cells.values())), "|")
