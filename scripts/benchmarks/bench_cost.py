"""Measures what the engine costs, beside its peers, against a mock endpoint on loopback. Linux only.

It needs `pip install agno`, and for `stored` also `langchain langgraph-checkpoint-sqlite`.

Each sample comes from a fresh process, and the contestants alternate, so that machine load affects them equally.
Figures are medians; compare only within one run.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

import click
from tqdm import tqdm

PROBES = {
    "own": ["engine", "agno"],
    "client": ["engine", "agno", "agno_on_aiohttp"],
    "load": ["engine", "agno", "agno_on_aiohttp"],
    "cold": ["engine", "agno"],
    "chunks": ["engine", "sdk", "sdk_on_aiohttp"],
    "dialogues": ["engine"],
    "reopen": ["engine"],
    "stalls": ["engine"],
    "interfaces": ["engine"],
    "stored": ["engine", "engine_uncached", "agno", "agno_last_3", "langgraph"],
}
# With no bytecode, a cold start would time the compiler.
ENVIRONMENT = {"PYTHONDONTWRITEBYTECODE": "", "AGNO_TELEMETRY": "false", "NO_PROXY": "127.0.0.1"}

Samples = dict[str, dict[str, list[float]]]  # by figure, then contestant


def start_subprocess(module: str, *args: str) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", f"benchmarks.cost.{module}", *args]
    scripts_directory = Path(__file__).parents[1]
    environment = os.environ | ENVIRONMENT
    return subprocess.Popen(command, cwd=scripts_directory, env=environment, stdout=subprocess.PIPE, text=True)


def collect_samples(url: str, probe: str, names: list[str], rounds: int) -> Samples:
    samples: Samples = defaultdict(lambda: defaultdict(list))
    for name in tqdm(names * rounds, desc=probe, leave=False, disable=None):
        process = start_subprocess("probes", url, probe, name)
        output, _ = process.communicate()
        if process.returncode:
            raise click.ClickException(f"the probe {probe} failed for {name}")
        for figure, value in json.loads(output.splitlines()[-1]).items():
            samples[figure][name].append(value)
    return samples


def print_table(samples: Samples, names: list[str]) -> None:
    """A Markdown table. Beside each other figure stands the engine's as a multiple of it."""
    print(f"\n| | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    for figure, values in samples.items():
        engine_value, *peer_values = (median(values[name]) if name in values else None for name in names)
        assert engine_value is not None
        cells = [f"{format_number(value)} ({engine_value / value:.2f}×)" if value else "" for value in peer_values]
        print(f"| {' | '.join([figure, format_number(engine_value), *cells])} |", flush=True)


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@click.command(help=__doc__)
@click.argument("probes", nargs=-1, type=click.Choice(list(PROBES)))
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--llama-server", metavar="URL", help="Instead, measure how much this server finds in its prompt cache.")
def main(probes: tuple[str, ...], rounds: int, llama_server: str | None) -> None:
    if llama_server:
        return print_table(collect_samples(llama_server, "cache", ["engine"], 1), ["engine"])
    with start_subprocess("endpoint") as endpoint:
        try:
            assert endpoint.stdout
            url = f"http://127.0.0.1:{int(endpoint.stdout.readline())}"
            for probe in probes or PROBES:
                print_table(collect_samples(url, probe, PROBES[probe], rounds), PROBES[probe])
        finally:
            endpoint.terminate()
    return None


if __name__ == "__main__":
    main()
