"""The JSON and JUnit XML reports. Both are streamed as the dialogues finish."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any, Protocol

from ..errors import FileError
from .runs import RECORDED_MODEL_NAME, Run
from .session import Replay, ReplayItem

FORMAT = "react-engine/replay"
VERSION = 1

_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Report(Protocol):
    def add(self, item: ReplayItem) -> None: ...

    def close(self, replay: Replay) -> None: ...


class JsonReport:
    """One JSON object, with one line per run and the totals last."""

    def __init__(self, write: Callable[[str], object], dumps: Callable[[Any], str]) -> None:
        self._write = write
        self._dumps = dumps
        self._separator = ""
        write(f'{{"format": "{FORMAT}", "version": {VERSION}, "dialogues": [')

    def add(self, item: ReplayItem) -> None:
        if isinstance(item, FileError):
            rows = [{"dialogue": str(item.path), "status": "unreadable", "line": item.line, "error": item.cause}]
        else:
            rows = [run.to_json() for run in item]
        for row in rows:
            self._write(f"{self._separator}\n{self._dumps(row)}")
            self._separator = ","

    def close(self, replay: Replay) -> None:
        totals = [metrics.to_json(replay.min_format_rate) for metrics in replay.totals.values()]
        not_read = self._dumps(dict(replay.skipped))
        self._write(
            f'\n], "totals": {self._dumps(totals)}, "not_read": {not_read}, "exit_code": {replay.exit_code}}}\n'
        )


class JunitReport:
    """Test cases are buffered in a temporary file, because their counts precede them in the XML."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._test_case_file = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self._counts: Counter[str] = Counter()

    def add(self, item: ReplayItem) -> None:
        if isinstance(item, FileError):
            self._write_test_case("unreadable", str(item.path), "error", str(item))
            return
        for run in item:
            self._add_run(run)

    def _add_run(self, run: Run) -> None:
        class_name = run.player.target.spec.name
        name = run.recording.name
        if run.model != RECORDED_MODEL_NAME:
            name = f"{name} [{run.model}, {run.repeat}]"
        if run.status == "different":
            lines = [*run.diff(), *(f"Note: {run.redact_text(note)}" for note in run.notes)]
            self._write_test_case(class_name, name, "failure", f"step {run.position[0]}: {run.why}", "\n".join(lines))
        else:
            self._write_test_case(class_name, name, "error" if run.error else "", run.error or "")

    def _write_test_case(self, class_name: str, name: str, element_name: str, message: str, body: str = "") -> None:
        self._counts.update(("tests", element_name))
        child_element = (
            f'<{element_name} message="{_escape_xml(message)}">{_escape_xml(body)}</{element_name}>'
            if element_name
            else ""
        )
        self._test_case_file.write(
            f'<testcase classname="{_escape_xml(class_name)}" name="{_escape_xml(name)}">{child_element}</testcase>\n'
        )

    def close(self, replay: Replay) -> None:
        for totals in replay.totals.values() if replay.enforces_format_rate else ():
            element_name = "" if totals.meets_format_rate(replay.min_format_rate) else "failure"
            self._write_test_case("format rate", totals.name, element_name, f"the format rate is {totals.format_rate}")
        counts = self._counts
        with self._test_case_file, self._path.open("w", encoding="utf-8") as file:
            file.write('<?xml version="1.0" encoding="utf-8"?>\n<testsuites><testsuite name="replay" ')
            file.write(f'tests="{counts["tests"]}" failures="{counts["failure"]}" errors="{counts["error"]}">\n')
            self._test_case_file.seek(0)
            shutil.copyfileobj(self._test_case_file, file)
            file.write("</testsuite></testsuites>\n")


def _escape_xml(text: str) -> str:
    return escape(_INVALID_XML_CHARACTERS.sub("\ufffd", text))
