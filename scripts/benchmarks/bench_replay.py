"""Measures offline replay: steps a second, peak memory, and the time to start. Each run is a process of its own.

    python scripts/benchmarks/bench_replay.py [--dialogues 10000 100000]
    python scripts/benchmarks/bench_replay.py --traces ../shared/data/react_traces.jsonl

A step is one model reply. The dialogues are the bundled English ones, each copy with identifiers of its own, so
that no cache can help. With `--traces`, published ReAct runs are written out as transcripts and replayed.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from react_engine.core import event_codec
from react_engine.core.results import Outcome
from react_engine.errors import FormatError
from react_engine.replay import Replay
from react_engine.replay.steps import MODEL_STEP
from react_engine.replay.transcripts import format_model_output, format_observation, format_user_message
from react_engine.support.paths import PROMPTS_DIRECTORY

DIALOGUES = PROMPTS_DIRECTORY / "after_sales" / "dialogues"
COMMAND = [sys.executable, "-m", "react_engine", "replay", "--json"]


def measure_replay(directory: Path, *arguments: object) -> tuple[dict, float, float, float]:
    """Return the report's totals, the CPU seconds, the wall-clock seconds and the peak memory in MB."""
    # An installed package has its bytecode compiled.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(directory / "bytecode")}
    start_time = time.perf_counter()
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, env=environment) as process:
        for line in process.stdout:
            last_line = line
        _, _, usage = os.wait4(process.pid, 0)
    report = json.loads(b"{" + last_line[2:])
    return report, usage.ru_utime + usage.ru_stime, time.perf_counter() - start_time, usage.ru_maxrss / 1024


def vary_order_ids(text: str, number: int) -> str:
    return re.sub(r"(?<=\b\d{3})\d{6}\b", f"{number:06}", text)


def measure_throughput(directory: Path, counts: list[int]) -> None:
    runs = [measure_replay(directory) for _ in range(11)][1:]
    cpu, wall = (statistics.median(run[index] for run in runs) for index in (1, 2))
    print(f"all bundled dialogues, start to exit: {cpu:.3f} s of CPU, {wall:.3f} s of wall clock (median of 10)")
    machines = [item[0].player.machine for item in Replay([DIALOGUES])]
    texts_by_format = {
        "transcripts": [path.read_text(encoding="utf-8") for path in sorted(DIALOGUES.iterdir())],
        "logs": [event_codec.encode_log(machine.header, machine.events) for machine in machines],
    }
    for format_name, texts in texts_by_format.items():
        suffix = ".jsonl" if format_name == "logs" else ".md"
        for count in counts:
            with tempfile.TemporaryDirectory(dir=directory) as target:
                for number, text in enumerate(islice(cycle(texts), count)):
                    Path(target, f"{number}{suffix}").write_text(vary_order_ids(text, number), encoding="utf-8")
                report, cpu, wall, peak_megabytes = measure_replay(directory, target)
            totals = report["totals"][0]
            steps = totals["format_rate"]["of"]
            print(
                f"{count:,} {format_name}, {totals['same']['count']:,} same: {steps / cpu:,.0f} steps a CPU second, "
                f"{steps / wall:,.0f} by the wall clock, {peak_megabytes:.0f} MB"
            )


def write_traces(source: Path, directory: Path) -> None:
    """Write an agent directory with the two actions of the published runs, and those runs as its dialogues."""
    for name in ("actions", "dialogues"):
        (directory / name).mkdir(parents=True)
    # The passages are masked, so no figure could be traced.
    (directory / "agent.md").write_text("---\ntrace: false\nmax_steps: 12\n---\nAnswer the question.\n")
    for name in ("Search", "Lookup"):
        (directory / "actions" / f"{name}.md").write_text(
            f"---\ncall: {name}[text]\nhandler: host\n---\nReads a page.\n"
        )
    outcomes = {"content": Outcome.SUCCESS, "not_found": Outcome.NOT_FOUND, "error": Outcome.FATAL_ERROR}
    for row in map(json.loads, source.read_text(encoding="utf-8").splitlines()):
        lines = [format_user_message(row["question"])]
        for step in row["steps"]:
            lines += [format_model_output(step[key]) for key in ("rejected_raw", "raw") if key in step]
            if step["observation_kind"] in outcomes:
                lines.append(format_observation(outcomes[step["observation_kind"]], step["observation"]))
        (directory / "dialogues" / f"{row['id']}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def replay_traces(source: Path, directory: Path) -> None:
    write_traces(source, directory)
    replay = Replay([directory])
    error_counts = Counter()
    reasons = Counter()
    for (run,) in replay:
        reasons[run.why if run.difference else "the same"] += 1
        for step in run.recording.steps:  # also those after a breaker, which replay does not reach
            if step.kind == MODEL_STEP:
                try:
                    run.player.target.agent.parser.parse_output(step.input_event.text)
                    error_counts["(parsed)"] += 1
                except FormatError as error:
                    error_counts[error.fault] += 1
                    print(f"{run.recording.path.stem}: {error}: {step.input_event.text[-100:]!r}")
    print(f"runs: {dict(replay.statuses)}\nfirst differences: {dict(reasons)}\nreplies: {dict(error_counts)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dialogues", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--traces", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        if options.traces:
            replay_traces(options.traces, Path(temporary_directory))
        else:
            measure_throughput(Path(temporary_directory), options.dialogues)
