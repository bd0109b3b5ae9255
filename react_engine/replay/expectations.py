"""The assertions of a dialogue: their types, their `Expect:` syntax, and `.expect` files."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from ..core.actions import NAME_PATTERN
from ..core.events import Status
from ..core.settings import format_unknown_name
from ..errors import FileError
from ..support.text_files import read_text

EXPECTATION_FILE_SUFFIX = ".expect"
KEYWORDS = ("says", "never says", "calls", "never calls", "status", "never status", "rows")
ALL_DIALOGUES = ""  # the section of an `.expect` file that precedes the first `[id]` line

_KEYWORD_PATTERN = re.compile(
    r"(?:(never)[\s_]+(?=says|calls|status))?(says|calls|status|rows)\b[:：]?\s*(.*)", re.I | re.S
)
_CALL_PATTERN = re.compile(rf"({NAME_PATTERN})\s*(?:\[(.*)\])?", re.S)
_QUOTES = "\"'`“”‘’「」"
_LABEL_PATTERN = re.compile(r"\A\s*expect\s*[:：]", re.I)


@dataclass(frozen=True, eq=False)
class Expectation:
    text: str  # as written after `Expect:`
    line: int  # in the recording's file, or 0 if it is defined elsewhere

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class PhraseExpectation(Expectation):
    """`says a | b` requires one of `options` in a reply, and `never says` forbids all of them."""

    is_required: bool
    options: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class CallExpectation(Expectation):
    """`calls` requires a matching call anywhere in the dialogue, and `never calls` forbids one."""

    is_required: bool
    action: str
    arguments: str  # unparsed, because their types depend on the agent


@dataclass(frozen=True, eq=False)
class StatusExpectation(Expectation):
    """`status` is that of the last reply, and `never status` forbids it in every reply."""

    is_required: bool
    status: Status


@dataclass(frozen=True, eq=False)
class RowsExpectation(Expectation):
    query: str
    rows: str


def is_assertion(text: str) -> bool:
    """Whether `text` starts with one of `KEYWORDS`."""
    return _KEYWORD_PATTERN.fullmatch(text.strip()) is not None


def parse_expectation(text: str, line: int = 0) -> Expectation:
    """Parse an assertion, with or without its `Expect:` label. Raise ValueError if it is malformed."""
    text = _LABEL_PATTERN.sub("", text).strip()
    match = _KEYWORD_PATTERN.fullmatch(text)
    if match is None:
        return StatusExpectation(text, line, True, _parse_status(text, "expectation", KEYWORDS))
    is_required = not match[1]
    keyword = match[2].lower()
    operand = match[3]
    if keyword == "status":
        return StatusExpectation(text, line, is_required, _parse_status(operand, "status"))
    if keyword == "says":
        if " # " in operand:  # as part of the phrase, a comment would make `never says` always pass
            raise ValueError("`says` cannot be followed by a comment; put the comment on its own line")
        options = tuple(filter(None, (option.strip().strip(_QUOTES) for option in operand.split("|"))))
        if not options:
            raise ValueError("`says` requires at least one phrase")
        return PhraseExpectation(text, line, is_required, options)
    if keyword == "calls":
        call = _CALL_PATTERN.fullmatch(operand.rstrip(".。").strip("`"))
        if call is None:
            raise ValueError(f"`calls` requires Name or Name[arguments], not {operand[:60]!r}")
        return CallExpectation(text, line, is_required, call[1], call[2] or "")
    query, _, rows = map(str.strip, operand.rpartition("=>"))
    if not (query and rows):
        raise ValueError("`rows` requires the form `rows SELECT ... => ROWS` or `rows SELECT ... => no rows`")
    return RowsExpectation(text, line, query, rows)


def _parse_status(text: str, category: str, other_names: tuple[str, ...] = ()) -> Status:
    name = text.lower().rstrip(".。")
    try:
        return Status(name)
    except ValueError:
        raise ValueError(format_unknown_name(category, name[:60], [*map(str, Status), *other_names])) from None


def read_expectation_file(path: Path) -> dict[str, list[Expectation]]:
    """Return the assertions by dialogue id. A line `[id]` starts the section of that dialogue."""
    sections: dict[str, list[Expectation]] = {ALL_DIALOGUES: []}
    section = sections[ALL_DIALOGUES]
    for line_number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if line.startswith("[") and line.endswith("]"):
            section = sections.setdefault(line[1:-1].strip(), [])
        elif line and not line.startswith("#"):
            try:
                section.append(parse_expectation(line))
            except ValueError as error:
                raise FileError(path, line_number, str(error)) from None
    return sections
