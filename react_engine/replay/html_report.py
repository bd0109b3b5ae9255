"""The self-contained HTML report. Jinja escapes all text, and a content security policy blocks other scripts."""

from __future__ import annotations

import secrets
from collections import Counter, defaultdict
from importlib.resources import files
from itertools import zip_longest
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from ..errors import FileError
from .causes import NO_PROBLEM, find_cause, iter_unanswered_searches
from .runs import RECORDED_MODEL_NAME, Run
from .session import Replay, ReplayItem
from .steps import ReplayStep, group_turns

MAX_DIALOGUES = 1_000  # displayed for each of: same, different, unreadable. The totals include all
MAX_CAUSES = 200  # further causes are merged into `OTHER_CAUSE`
MAX_QUESTIONS = 1_000
MAX_EXPANDED_DIALOGUES = 20  # in a larger report, the groups are initially collapsed
OTHER_CAUSE = "other causes"


class HtmlReport:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._errors: list[str] = []
        self._counts_by_status: Counter[str] = Counter()
        self._group_counts: Counter[tuple[str, str]] = Counter()  # keyed by severity and cause
        self._dialogues_by_group: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
        self._questions: dict[str, dict[str, Any]] = {}  # keyed by the normalized question

    def add(self, item: ReplayItem) -> None:
        if isinstance(item, FileError):
            self._counts_by_status["unreadable"] += 1
            if len(self._errors) < MAX_DIALOGUES:
                self._errors.append(str(item))
            return
        self._add_questions(item)
        status = "same" if all(run.status == "same" for run in item) else "different"
        cause = find_cause(item)
        severity = "attention" if status == "same" and cause != NO_PROBLEM else status
        if (severity, cause) not in self._group_counts and len(self._group_counts) >= MAX_CAUSES:
            cause = OTHER_CAUSE
        self._group_counts[severity, cause] += 1
        self._counts_by_status[status] += 1
        dialogues = self._dialogues_by_group[severity, cause]
        if self._counts_by_status[status] <= MAX_DIALOGUES or not dialogues:
            dialogues.append(_build_dialogue_view(item, status))

    def _add_questions(self, runs: list[Run]) -> None:
        searches = {
            " ".join(question.casefold().split()): {"question": question, "query": query}
            for run in runs
            for question, query in iter_unanswered_searches(run)
        }
        for key, search in searches.items():
            if key in self._questions or len(self._questions) < MAX_QUESTIONS:
                self._questions.setdefault(key, {**search, "dialogue": _format_name(runs[0]), "count": 0})["count"] += 1

    def close(self, replay: Replay) -> None:
        severities = ("different", "attention", "same")
        groups = [
            {"severity": key[0], "cause": key[1], "count": count, "dialogues": self._dialogues_by_group[key]}
            for key, count in sorted(self._group_counts.most_common(), key=lambda item: severities.index(item[0][0]))
        ]
        shown_count = sum(map(len, self._dialogues_by_group.values()))
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
        page = template.generate(
            replay=replay,
            tables={name: totals.format_table(replay.min_format_rate) for name, totals in replay.totals.items()},
            groups=groups,
            questions=sorted(self._questions.values(), key=lambda search: -search["count"]),
            errors=self._errors,
            shown_count=shown_count,
            omitted_count=self._counts_by_status.total() - shown_count - len(self._errors),
            is_expanded=shown_count <= MAX_EXPANDED_DIALOGUES,
            nonce=secrets.token_urlsafe(),
        )
        with self._path.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(page)


def _build_dialogue_view(runs: list[Run], status: str) -> dict[str, Any]:
    recording = runs[0].recording
    differences = [run.difference for run in runs if run.difference]
    marked_steps = {step for difference in differences for step in (difference.recorded, difference.replayed)}

    def build_column(run: Run, steps: list[ReplayStep]) -> list[list[dict[str, Any]]]:
        return [
            [{"lines": run.format_step(step), "marked": step in marked_steps} for step in turn]
            for turn in group_turns(steps)
        ]

    columns = [build_column(runs[0], recording.steps), *(build_column(run, run.player.steps) for run in runs)]
    is_repeated = any(run.repeat > 1 for run in runs)
    return {
        "name": _format_name(runs[0]),
        "path": recording.name,
        "origin": recording.origin,
        "status": status,
        "runs": [{**run.to_json(), "title": _format_run_title(run, is_repeated)} for run in runs],
        "turns": list(zip_longest(*columns, fillvalue=[])),
    }


def _format_name(run: Run) -> str:
    recording = run.recording
    return f"{recording.path.name} #{recording.id}" if recording.id else recording.path.name


def _format_run_title(run: Run, is_repeated: bool) -> str:
    if run.model == RECORDED_MODEL_NAME:
        return "Replay"
    return f"{run.model}, run {run.repeat}" if is_repeated else run.model
