"""Reads and writes transcripts: the format of an action's example, plus comments, `Expect:` and `Raw:` lines.

`core.parser.transcript` splits the dialogue. This module handles the lines that are specific to replay.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from ..core import events
from ..core.confirmation import Decision
from ..core.parser.base import compile_prefix_pattern
from ..core.parser.transcript import OUTCOME_TAG_PATTERN, TranscriptEntry, parse_observation, split_transcript
from ..core.protocol import Protocol
from ..core.results import Outcome
from ..core.settings import format_unknown_name
from ..errors import FileError
from ..loader.protocol_file import load_protocol
from ..support.yaml_nodes import YamlNode, read_markdown
from .expectations import KEYWORDS, CallExpectation, Expectation, is_assertion, parse_expectation
from .steps import MODEL_STEP, RESULT_STEP, TRANSCRIPT_SOURCE, USER_STEP, Recording, ReplayStep

CORRECTION_KINDS = ("format", "arguments", "grounding", "condition", "repeat", "figure")
BREAKER_NAMES = ("max_steps", "repeat", "failures", "format_errors")

_COMMENT = r"#+(?:[ \t].*)?|<!--.*-->[ \t]*|```\w*[ \t]*"
_LABEL = r"[ \t\u3000\xa0]*(?:[-*+>][ \t]+)?(?:\*\*)?({})(?:\*\*)?[ \t]*[:：](?:\*\*)?"
COMMENT_PATTERN = re.compile(rf"^[ \t]*(?:{_COMMENT})$", re.M)
DIRECTIVE_PATTERN = re.compile("^" + _LABEL.format("expect|raw"), re.M | re.I)
# Parsed as a continuation of the previous line, these labels would leave a reply or an expectation unchecked.
_INVALID_LABEL = re.compile(
    "^" + _LABEL.format("assistant|agent|bot|ai|客服|助手|机器人|expect(?:s|ed|ation)"), re.M | re.I
)
_MISLABELLED_ASSERTION = re.compile(
    r"^(?!\\)([^:：\n]{1,20})[:：][ *]*(?:never (?:calls|says|status) |calls \w+(?:\[|$)|rows select )", re.M | re.I
)
_ESCAPE = re.compile(r"^\\", re.M)
_RESERVED_LINE_PATTERNS = (COMMENT_PATTERN, DIRECTIVE_PATTERN, _INVALID_LABEL, _MISLABELLED_ASSERTION, _ESCAPE)
_FRONT_MATTER_KEYS = ("agent", "origin", "date", "context", "facts")


def get_transcript_protocol() -> Protocol:
    """Transcripts use the `react` protocol, whatever the agent's protocol."""
    return load_protocol("react", "en", Path())


def read_transcript(path: Path) -> Recording:
    front_matter, body, line = read_markdown(path)
    recording = Recording(path, TRANSCRIPT_SOURCE, parse_steps(body, path, line))
    keys = front_matter.as_fields(_FRONT_MATTER_KEYS)
    recording.agent, recording.origin = (keys[key].as_text() if key in keys else "" for key in ("agent", "origin"))
    recording.context, recording.facts = (_parse_mapping(keys.get(key)) for key in ("context", "facts"))
    if "date" in keys:
        try:
            recording.day = date.fromisoformat(keys["date"].as_text())
        except ValueError:
            raise keys["date"].build_error("write the date as YYYY-MM-DD") from None
    return recording


def _parse_mapping(node: YamlNode | None) -> dict[str, object]:
    return {name: entry.to_python() for name, entry in node.as_mapping().items()} if node else {}


def parse_steps(text: str, path: Path, first_line: int = 1) -> list[ReplayStep]:
    protocol = get_transcript_protocol()
    steps = list[ReplayStep]()
    leading_assertions: list[Expectation] = []  # before the first `User:` line
    for speaker, body, line in _iter_entries(COMMENT_PATTERN.sub("", text), first_line):
        if (steps or speaker) and "\n" in body:
            _reject_invalid_label(body, path, line)
        body = _ESCAPE.sub("", body) if "\\" in body else body
        if speaker == "user":
            steps.append(ReplayStep(USER_STEP, events.Received(0, body), line))
        elif speaker == "expect" and is_assertion(body):
            try:
                expectation = parse_expectation(body, line)
            except ValueError as error:
                raise FileError(path, line, str(error)) from None
            if steps:
                steps[-1].expectations += (expectation,)
            elif isinstance(expectation, CallExpectation):
                leading_assertions.append(expectation)
            else:
                raise FileError(path, line, "only `calls` and `never calls` may precede the first `User:` line")
        elif not steps:
            if speaker:  # anything else is a description
                raise FileError(path, line, "a transcript starts with a `User:` line")
        elif speaker == "model":
            steps.append(ReplayStep(MODEL_STEP, events.Generated(0, body), line))
        elif speaker == "observation":
            if steps[-1].kind == RESULT_STEP:
                raise FileError(path, line, "an `Observation:` must follow an `Action:`")
            steps.append(ReplayStep(RESULT_STEP, parse_observation(body, protocol), line))
        elif speaker == "expect":
            try:
                _parse_step_expectation(steps[-1], body)
            except ValueError as error:
                raise FileError(path, line, str(error)) from None
        else:
            raise FileError(path, line, "the text after this `Expect:` line has no label; start a comment with `# `")
    if not steps:
        raise FileError(path, None, "there is no `User:` line, so this is not a transcript")
    steps[0].expectations += tuple(leading_assertions)
    return steps


def _reject_invalid_label(body: str, path: Path, line: int) -> None:
    """Raise FileError if a continuation line of `body` looks like a reply or an assertion."""
    start = body.index("\n")
    assertion_label = _MISLABELLED_ASSERTION.search(body, start)
    if label := assertion_label or _INVALID_LABEL.search(body, start):
        valid_label = "Expect" if assertion_label or label[1].lower().startswith("expect") else "Answer"
        cause = f"`{label[1]}:` is not a label: write `{valid_label}:`, or start the line with \\ if it is only text"
        raise FileError(path, line + body.count("\n", 0, label.start()), cause)


def _iter_entries(text: str, line: int) -> Iterator[TranscriptEntry]:
    """Split `text` at directives. `Raw:` extends to the next label, and `Expect:` to the end of its line."""
    protocol = get_transcript_protocol()
    segments = DIRECTIVE_PATTERN.split(text)
    for directive, segment in zip(["", *map(str.lower, segments[1::2])], segments[::2], strict=True):
        directive_text = ""
        remainder = segment
        if directive:
            first_line, newline, remainder = segment.partition("\n")
            directive_text = first_line.strip()
            remainder = newline + remainder
        entries = split_transcript(remainder, protocol, line)
        if directive == "raw" and entries and not entries[0].speaker:
            directive_text = f"{directive_text}\n{entries.pop(0).text}".strip()
        if directive:
            yield TranscriptEntry("model" if directive == "raw" else directive, directive_text, line)
        yield from entries
        line += segment.count("\n")


def _parse_step_expectation(step: ReplayStep, text: str) -> None:
    """Record the correction, refusal, breaker or reply status that `step` must cause."""
    keyword, _, detail = " ".join(text.lower().rstrip(".。").split()).partition(" ")
    if keyword == "corrected":
        step.correction = events.Corrected(
            0, detail and _require_choice("correction", detail, CORRECTION_KINDS), "", ""
        )
    elif keyword == "refused":
        step.precondition_events = (events.Refused(0, " ".join(text.split()[1:])),)
    elif keyword == "breaker":
        step.breaker = _require_choice("breaker", detail, BREAKER_NAMES)
    else:
        choices = (*map(str, events.Status), "corrected", "refused", "breaker", *KEYWORDS)
        step.reply = events.Replied(
            0, events.Status(_require_choice("expectation", f"{keyword} {detail}".strip(), choices)), ""
        )


def _require_choice(category: str, name: str, choices: tuple[str, ...]) -> str:
    if name not in choices:
        raise ValueError(format_unknown_name(category, name, choices))
    return name


def is_assertion_line(line: str) -> bool:
    directive = DIRECTIVE_PATTERN.match(line)
    return bool(directive and directive[1].lower() == "expect" and is_assertion(line[directive.end() :]))


# Writing


def format_user_message(text: str) -> str:
    return f"User: {_escape_text(text)}".rstrip()


def format_confirmation(is_approved: bool) -> str:
    return format_user_message((Decision.YES if is_approved else Decision.NO).value)


def format_model_output(text: str) -> str:
    """Prefix `text` with `Raw:` unless it would be parsed back as exactly this one output."""
    protocol = get_transcript_protocol()
    text = text.strip()
    is_single_entry = [entry[:2] for entry in split_transcript(f"{text}\nThought:", protocol)] == [
        ("model", text),
        ("model", "Thought:"),
    ]
    is_unambiguous = is_single_entry and not any(pattern.search(text) for pattern in _RESERVED_LINE_PATTERNS)
    return text if is_unambiguous else f"Raw: {_escape_text(text)}".rstrip()


def format_observation(outcome: Outcome, text: str) -> str:
    is_status_inferable = get_transcript_protocol().classify_result_text(
        text
    ) is outcome and not OUTCOME_TAG_PATTERN.match(text.lstrip())
    body = text if is_status_inferable else f"[{outcome}] {text.strip()}"
    return f"Observation: {_escape_text(body)}".rstrip()


def format_expectations(step: ReplayStep) -> list[str]:
    """Return the `Expect:` lines that `step` needs in order to replay without a difference."""
    lines = [f"Expect: corrected {step.correction.kind}".rstrip()] if step.correction else []
    if step.refusal:
        lines.append(" ".join(["Expect: refused", *step.refusal.message.split()]))
    if step.breaker:
        lines.append(f"Expect: breaker {step.breaker}")
    if step.reply and step.reply.status is not events.Status.ANSWER:
        lines.append(f"Expect: {step.reply.status}")
    return lines


def _escape_text(text: str) -> str:
    """Prefix a backslash to each line that would be parsed as a label or comment."""
    patterns = (compile_prefix_pattern(get_transcript_protocol()), *_RESERVED_LINE_PATTERNS)
    first_line, *remainder = re.split(r"\r\n?|\n", text.strip())
    lines = [f"\\{line}" if any(pattern.match(line) for pattern in patterns) else line for line in remainder]
    return "\n".join([f"\\{first_line}" if first_line.startswith("\\") else first_line, *lines])
