"""`--update`: rewrites recordings with the new behaviour, without loss of data.

A transcript keeps its outdated lines as comments. A JSON file is first copied to a `.bak` file, and imported messages
are preserved next to the accepted log. An update is written only if it replays without a difference.
"""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from ..core import event_codec, events
from ..core.parser.base import ParsedOutput
from ..core.results import Outcome
from ..errors import FileError
from ..support.text_files import read_text
from . import transcripts
from .compare import compare_offline
from .json_dialogues import ACCEPTED_KEY
from .logs import parse_log
from .player import Player
from .runs import RECORDED_MODEL_NAME, Run
from .steps import (
    CONFIRMATION_STEP,
    MESSAGES_SOURCE,
    MODEL_STEP,
    RESULT_STEP,
    TRANSCRIPT_SOURCE,
    USER_STEP,
    Recording,
    ReplayStep,
    is_approval,
)

_BOM = "\ufeff"


class RecordingUpdater:
    """Collects the edits of one file. `flush_edits` writes them after the file has been read completely."""

    def __init__(self) -> None:
        self.path: Path | None = None
        self._edits: dict[int, tuple[int, list[str]]] = {}  # first line -> last line, replacement lines
        self._documents: dict[int, list[Any]] = {}  # first line -> array of dialogues
        self._is_transcript = False

    def accept_run(self, run: Run) -> None:
        recording = run.recording
        player = run.player
        self.path = recording.path
        self._is_transcript = recording.source_format == TRANSCRIPT_SOURCE
        replayed_steps = {step.recorded_step for step in player.steps}
        try:
            if player.unmatched_call or any(
                step.kind == USER_STEP and step not in replayed_steps for step in recording.steps
            ):
                raise ValueError("the replay stopped before the end of the dialogue")
            if failures := run.comparison.failed_assertions:
                raise ValueError(run.redact_text(failures[0].difference.reason))
            if self._is_transcript:
                self._accept_transcript(run)
            else:
                self._accept_log(run)
        except (ValueError, FileError) as error:
            run.notes.append(f"not updated: {error}")
        else:
            run.updated = True

    def _accept_transcript(self, run: Run) -> None:
        recording = run.recording
        old_lines = read_text(recording.path).removesuffix("\n").split("\n")
        start = recording.steps[0].line
        lines = list(_merge_transcript(run, old_lines))
        _verify_recording(run, replace(recording, steps=transcripts.parse_steps("\n".join(lines), recording.path)))
        if run.model != RECORDED_MODEL_NAME:
            lines.insert(0, f"# Updated with the replies of {run.model}.")
        self._edits[start] = (len(old_lines), lines)

    def _accept_log(self, run: Run) -> None:
        recording = run.recording
        machine = run.player.machine
        if recording.source_format == MESSAGES_SOURCE and recording.raw_json is None:
            raise ValueError("a dialogue in a CSV file or a nested export cannot be rewritten")
        # An output keeps the fingerprint of the prompt that produced it.
        fingerprints = {
            id(step.input_event): step.recorded_step.input_event.prompt
            for step in run.player.steps
            if step.kind == MODEL_STEP and step.recorded_step
        }
        log = [
            replace(event, prompt=fingerprints[id(event)])
            if isinstance(event, events.Generated) and id(event) in fingerprints
            else event
            for event in machine.events
        ]
        lines = [event_codec.encode_header(recording.header or machine.header), *map(event_codec.encode_event, log)]
        _verify_recording(run, parse_log(recording.path, list(enumerate(lines, 1))))
        if recording.raw_json is not None:
            lines = self._attach_accepted_log(recording, [json.loads(line) for line in lines])
        self._edits[recording.line] = (recording.last_line, lines)

    def _attach_accepted_log(self, recording: Recording, rows: list[Any]) -> list[str]:
        row = recording.raw_json if isinstance(recording.raw_json, dict) else {"messages": recording.raw_json}
        if ACCEPTED_KEY in row and recording.header is None:
            raise ValueError(f"the key `{ACCEPTED_KEY}` is already in use")
        value: Any = {**row, ACCEPTED_KEY: rows}
        if recording.list_index is not None:
            if recording.line not in self._documents:
                lines = read_text(recording.path).split("\n")[recording.line - 1 : recording.last_line]
                self._documents[recording.line] = json.loads("\n".join(lines))
            self._documents[recording.line][recording.list_index] = value
            return []  # the document is written once, by `flush_edits`
        return _format_json_lines(value, recording.line, recording.last_line, recording.path)

    def flush_edits(self) -> list[FileError]:
        path = self.path
        edits = self._edits
        documents = self._documents
        self.path = None
        self._edits = {}
        self._documents = {}
        if path is None or not edits:
            return []
        for first_line, document in documents.items():
            edits[first_line] = (
                edits[first_line][0],
                _format_json_lines(document, first_line, edits[first_line][0], path),
            )
        try:
            _rewrite_file(path.resolve(), edits, should_back_up=not self._is_transcript)
        except OSError as error:
            return [FileError(path, None, f"it could not be updated: {error.strerror}")]
        return []


def _format_json_lines(value: Any, first_line: int, last_line: int, path: Path) -> list[str]:
    is_indented = last_line > first_line and path.suffix.lower() == ".json"
    return json.dumps(value, ensure_ascii=False, indent=2 if is_indented else None).split("\n")


def _verify_recording(run: Run, recording: Recording | FileError) -> None:
    if isinstance(recording, FileError):
        raise recording
    player = Player(recording, run.player.target)
    player.play_recording()
    if difference := compare_offline(player).difference:
        raise ValueError(difference.reason)


def _rewrite_file(path: Path, edits: dict[int, tuple[int, list[str]]], should_back_up: bool) -> None:
    """Replace the file atomically. Lines outside `edits` keep their bytes."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as directory:
        temporary_path = Path(directory) / "draft"
        options: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "newline": ""}
        with path.open(**options) as source_file, temporary_path.open("w", **options) as target_file:
            last_line = 0
            for line_number, line in enumerate(source_file, 1):
                if line_number in edits:
                    last_line, lines = edits[line_number]
                    ending = "\r\n" if line.endswith("\r\n") else "\n"
                    text = "".join(new_line + ending for new_line in lines).encode(errors="backslashreplace").decode()
                    target_file.write(_BOM * line.startswith(_BOM) + text)
                elif line_number > last_line:
                    target_file.write(line)
        shutil.copymode(path, temporary_path)
        if should_back_up:
            names = (path.with_name(f"{path.name}.{line_number or ''}bak") for line_number in count())
            shutil.copy2(path, next(name for name in names if not name.exists()))
        os.replace(temporary_path, path)


def _merge_transcript(run: Run, old_lines: list[str]) -> Iterator[str]:
    """Yield the lines of the recorded steps in order, with each new step after its replayed predecessor."""
    recorded = run.recording.steps
    retained_steps: dict[ReplayStep, ReplayStep] = {}
    inserted_steps: dict[ReplayStep, list[ReplayStep]] = {}
    anchor = recorded[0]
    is_live = run.model != RECORDED_MODEL_NAME
    for step in run.player.steps:
        recorded_step = step.recorded_step
        if recorded_step and (
            recorded_step.kind == USER_STEP or not (is_live or _has_changed_result(recorded_step, step))
        ):
            anchor = recorded_step
            retained_steps[recorded_step] = step
        else:
            inserted_steps.setdefault(anchor, []).append(step)
    ends = [*(step.line - 1 for step in recorded[1:]), len(old_lines)]
    for step, end in zip(recorded, ends, strict=True):
        block = old_lines[step.line - 1 : end]
        yield from (
            _update_expectations(block, step, retained_steps[step])
            if step in retained_steps
            else map(_comment_out_line, block)
        )
        for new_step in inserted_steps.get(step, ()):
            yield from "\n".join([*_format_step(run, new_step), *transcripts.format_expectations(new_step)]).split("\n")


def _has_changed_result(recorded_step: ReplayStep, step: ReplayStep) -> bool:
    """Whether a real handler returned a different result than the recorded one."""
    return step.kind == RESULT_STEP and recorded_step.input_event.text.split() != step.input_event.text.split()


def _update_expectations(block: list[str], recorded: ReplayStep, replayed: ReplayStep) -> Iterable[str]:
    """Return `block`, the lines of one step, with its expectations replaced if they no longer hold."""
    old_expectations = transcripts.format_expectations(recorded)
    new_expectations = transcripts.format_expectations(replayed)
    if old_expectations == new_expectations and (not recorded.reply or replayed.reply):
        return block
    lines = [
        block[0],
        *(_comment_out_line(line) if transcripts.DIRECTIVE_PATTERN.match(line) else line for line in block[1:]),
    ]
    end = (
        max(index for index, line in enumerate(block) if line.strip() and not transcripts.COMMENT_PATTERN.match(line))
        + 1
    )
    return [*lines[:end], *new_expectations, *lines[end:]]


def _comment_out_line(line: str) -> str:
    is_retained = not line.strip() or transcripts.COMMENT_PATTERN.match(line) or transcripts.is_assertion_line(line)
    return line if is_retained else f"# was: {line}"


def _format_step(run: Run, step: ReplayStep) -> list[str]:
    input_event = step.input_event
    parsed_event = step.parsed_event
    if step.kind == USER_STEP:
        return [transcripts.format_user_message(input_event.text)]
    if step.kind == RESULT_STEP:
        result = (
            run.player.target.restore_result(input_event)
            if input_event.status is Outcome.RETRYABLE_ERROR
            else input_event
        )
        return [transcripts.format_observation(result.status, result.text)]
    if step.kind == CONFIRMATION_STEP:
        return [transcripts.format_confirmation(is_approval(step))]
    if parsed_event is None:
        return [transcripts.format_model_output(input_event.text)]
    if isinstance(parsed_event, events.Called):
        output = ParsedOutput(parsed_event.thought, parsed_event.action, dict(parsed_event.args))
    else:
        output = ParsedOutput(parsed_event.thought, answer=parsed_event.answer)
    return [transcripts.format_model_output(run.player.target.get_lenient_parser().format_output(output))]
