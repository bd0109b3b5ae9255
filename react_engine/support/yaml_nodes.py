"""YAML with line numbers, in which every scalar is a string until an accessor converts it.

Implicit typing would turn `no` into False and `0042` into a number.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regex
import yaml

from ..core.schema.coercion import coerce_value
from ..core.settings import format_unknown_name
from ..core.values import MAX_NESTING_DEPTH, UnquotedString
from ..errors import FileError, UsageError
from .environment import get_load_variables, read_environment
from .text_files import read_text

MAX_NODES = 200_000  # after alias expansion

# To read one of these as absent would drop a protection that its author intended.
_GUARD_KEYS = frozenset(
    {"risk", "confirm", "confirm_within", "requires_approval", "preconditions", "grounded", "secret", "pattern"}
    | {"enum", "min", "max", "after", "says", "unless", "once", "terminal", "check"}
)
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_FRONT_MATTER = re.compile(r"\s*^[ \t]*---[ \t]*\n(.*?)^[ \t]*---[ \t]*$\n?", re.S | re.M)
_TITLE = re.compile(r"(?:\s*(?:#[^\n]*|<!--(?:(?!-->).)*-->[ \t]*)\n)+", re.S)
_FIRST_KEY = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*[a-z_]+:")
_DELIMITER = re.compile(r"[-\u2013\u2014+]+|```\w*")
_SETTING_LINE = re.compile(r"([A-Za-z_]+)[ \t]*[:=\uff1a](.*)")
_SETTING_VALUE = re.compile(r"low|medium|high|true|false|[\d.]+", re.I)
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_NUMBER_SIGN = re.compile(r" +#[A-Za-z]*[\d{]")  # "order #{id}", "line #2"
_HINTS = (  # by a pattern in the invalid line
    (r"^ *\t", "Indent with spaces, not tabs"),
    (r"\xa0", "The line holds a no-break space: type a plain one"),
    (r"^```", "Take out the Markdown fence"),
    (r'".*\\', "Put a value with a backslash in single quotes"),
    ("", "Quote a value that holds `: `, or that starts with a brace or bracket"),
)


@dataclass(slots=True)
class YamlNode:
    """A scalar, a list or a mapping. An accessor raises `FileError` at this node's line if the type differs."""

    path: Path
    line: int
    value: str | list[YamlNode] | dict[str, YamlNode]
    name: str = "the file"
    size: int = 1

    def build_error(self, cause: str) -> FileError:
        return FileError(self.path, self.line, cause)

    @contextmanager
    def attach_source_location(self) -> Iterator[None]:
        """Convert a ValueError or UsageError in the block to a FileError at this node's line."""
        try:
            yield
        except FileError:
            raise
        except (ValueError, UsageError) as error:
            raise self.build_error(str(error)) from None

    @property
    def is_quoted(self) -> bool:
        return isinstance(self.value, _QuotedString)

    def as_raw_text(self) -> str:
        if not isinstance(self.value, str):
            raise self.build_error(f"{self.name} must be text; put it in quotes if it starts with a bracket or brace")
        return str(self.value)

    def as_text(self, on_expand: Callable[[str], str] = str) -> str:
        """Expand `${NAME}` and `${NAME:-default}`. Each substituted value is passed through `on_expand`."""

        def expand_variable(match: re.Match[str]) -> str:
            value = get_load_variables().get(match[1])
            if value is None:
                value = read_environment().get(match[1]) or match[2]
            if value is None:
                raise self.build_error(f"the environment variable {match[1]} is not set")
            return on_expand(value)

        return _VARIABLE.sub(expand_variable, self.as_raw_text()).strip()

    def as_prose(self) -> str:
        return expand_load_variables(self.as_raw_text()).strip()

    def as_template(self) -> str:
        """Like `as_prose`, for text with `{name}` placeholders. Braces in a variable's value are escaped."""
        return expand_load_variables(self.as_raw_text(), lambda text: re.sub("[{}]", r"\g<0>\g<0>", text)).strip()

    def as_type(self, type_name: str, minimum: int | None = None) -> Any:
        try:
            value = coerce_value(UnquotedString(self.as_text()), {"type": type_name})
        except ValueError:
            expected = {"boolean": "true or false", "integer": "a whole number"}.get(type_name, "a number")
            raise self.build_error(f"{self.name} must be {expected}") from None
        if minimum is not None and value < minimum:
            raise self.build_error(f"{self.name} must be {minimum} or more")
        return value

    def as_choice(self, options: Iterable[str]) -> str:
        options = list(options)
        if (value := self.as_text().lower()) not in options:
            raise self.build_error(format_unknown_name(self.name, value, options))
        return value

    def as_pattern(self, flags: int = 0) -> regex.Pattern[str]:
        if self.as_text().startswith(("‘", "“")) and not self.is_quoted:
            raise self.build_error(f"{self.name} stands in curly quotes: use straight ones")
        try:
            return regex.compile(self.as_text(), flags)
        except regex.error as error:
            raise self.build_error(f"{self.name} is not a regular expression: {error}") from None

    def as_list(self) -> list[YamlNode]:
        """A scalar counts as a list of one item."""
        if isinstance(self.value, dict):
            raise self.build_error(f"{self.name} must be a list")
        if isinstance(self.value, str):
            return [self] if self.value else []
        for item in self.value:
            item.name = f"an item of {self.name}"
        return self.value

    def as_text_list(self) -> tuple[str, ...]:
        return tuple(item.as_text() for item in self.as_list())

    def as_name_list(self) -> tuple[str, ...]:
        if not all(re.fullmatch(r"[\w.-]+", name) for name in self.as_text_list()):
            raise self.build_error(f"{self.name} must be a name, or a list like [first, second]")
        return self.as_text_list()

    def as_mapping(self) -> dict[str, YamlNode]:
        """Return a mapping with arbitrary keys."""
        if self.value and not isinstance(self.value, dict):
            raise self.build_error(f"{self.name} must be a map of `key: value` lines")
        return self.value if isinstance(self.value, dict) else {}

    def as_fields(self, allowed_keys: Iterable[str]) -> dict[str, YamlNode]:
        """Return a mapping with case-insensitive `allowed_keys`. An empty key is omitted, unless it is a guard."""
        allowed_keys = list(allowed_keys)
        nodes_by_key: dict[str, YamlNode] = {}
        for name, node in self.as_mapping().items():
            if (key := name.lower()) not in allowed_keys:
                raise node.build_error(format_unknown_name("key", name, allowed_keys))
            if nodes_by_key.setdefault(key, node) is not node:
                raise node.build_error(f"the key {key!r} is given twice")
            if key in _GUARD_KEYS and _is_absent(node):
                raise node.build_error(f"the key {key!r} has no value: give it one, or delete the line")
        return {key: node for key, node in nodes_by_key.items() if not _is_absent(node)}

    def to_python(self, convert_scalar: Callable[[YamlNode], Any] = lambda node: str(node.value)) -> Any:
        if isinstance(self.value, dict):
            return {key: node.to_python(convert_scalar) for key, node in self.value.items()}
        return (
            [node.to_python(convert_scalar) for node in self.value]
            if isinstance(self.value, list)
            else convert_scalar(self)
        )

    def to_literal(self, on_expand: Callable[[str], str] = str) -> Any:
        """Return the input for `coerce_value`, in which an unquoted scalar is an `UnquotedString`."""
        return self.to_python(lambda node: (str if node.is_quoted else UnquotedString)(node.as_text(on_expand)))


class _QuotedString(str):
    __slots__ = ()


def expand_load_variables(text: str, escape: Callable[[str], str] = str) -> str:
    """Expand only the `variables` of `Agent.load`. In prose, any other `${amount}` is a price, never a secret."""
    variables = get_load_variables()
    return _VARIABLE.sub(lambda match: escape(variables[match[1]]) if match[1] in variables else match[0], text)


def _is_absent(node: YamlNode) -> bool:
    return node.value == "" and not isinstance(node.value, _QuotedString)


def read_yaml(path: Path) -> YamlNode:
    return parse_yaml(read_text(path), path)


def read_markdown(path: Path, setting_names: Collection[str] = ()) -> tuple[YamlNode, str, int]:
    """Return the front matter, the body, and the body's first line number.

    Raise FileError if one of `setting_names` occurs in the body, where it would have no effect.
    """
    text = read_text(path)
    front_matter = YamlNode(path, 1, {})
    body_start = 0
    if match := _match_front_matter(text):
        source = match[1].replace("\xa0", " ")  # what a space becomes when it is copied from a web page
        front_matter = parse_yaml(source, path, text.count("\n", 0, match.start(1)))
        body_start = match.end()
    elif text.lstrip().startswith("---"):
        raise FileError(path, 1, "the front matter is not closed: end it with a line of ---")
    body_line = text.count("\n", 0, body_start) + 1
    _reject_misplaced_settings(path, text[body_start:], body_line, setting_names)
    return front_matter, expand_load_variables(text[body_start:]), body_line


def _match_front_matter(text: str) -> re.Match[str] | None:
    """Below a title, a block is front matter only if it starts with a key: `---` is also a horizontal rule."""
    title = _TITLE.match(text)
    if title is None:
        return _FRONT_MATTER.match(text)
    match = _FRONT_MATTER.match(text, title.end())
    return match if match and _FIRST_KEY.match(match[1]) else None


def _reject_misplaced_settings(path: Path, body: str, first_line: int, setting_names: Collection[str]) -> None:
    """Reject a setting at the start of `body` or next to a delimiter, or with a one-word value on any line."""
    if not setting_names:
        return
    follows_delimiter = True
    in_code_block = False
    for line_number, line in enumerate(body.split("\n"), first_line):
        match = _SETTING_LINE.fullmatch(line.strip())
        if match and not in_code_block:
            name = match[1].lower()
            # A capitalized label with a sentence, as in "Context: you work for a bank", is prose.
            is_lowercase = match[1] == name
            is_scalar = _SETTING_VALUE.fullmatch(match[2].strip()) is not None
            is_setting = (is_lowercase and (follows_delimiter or _is_one_word(match[2]))) or is_scalar
            if name in setting_names and is_setting:
                cause = f"the key {name!r} is outside the front matter: put it between two lines of --- at the top"
                raise FileError(path, line_number, f"{cause} of the file, or reword the line if it is prose")
        if line.lstrip().startswith("```") and line_number > first_line:
            in_code_block = not in_code_block
        if line.strip():
            follows_delimiter = _DELIMITER.fullmatch(line.strip()) is not None


def _is_one_word(text: str) -> bool:
    return re.fullmatch(r"[!-~]+", text.strip()) is not None


def parse_yaml(text: str, path: Path, line_offset: int = 0) -> YamlNode:
    events = (_reject_truncated_scalar(event, text, path, line_offset) for event in yaml.parse(text, _LOADER))
    try:
        nodes = [
            _build_node(event, events, path, line_offset, {}, 0)
            for event in events
            if isinstance(event, yaml.NodeEvent)
        ]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 + line_offset if error.problem_mark else None
        error_lines = text.split("\n")[error.problem_mark.line :][:1] if error.problem_mark else []
        hint = next(hint for pattern, hint in _HINTS if re.search(pattern, "".join(error_lines)))
        raise FileError(path, line, f"not valid YAML: {error.problem}. {hint}") from None
    except yaml.YAMLError as error:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1 + line_offset
        raise FileError(path, line, "not valid YAML: it holds a control character") from None
    nodes = [node for node in nodes if node.value]
    if len(nodes) > 1:
        raise nodes[1].build_error("a second YAML document starts here; only one is read")
    return nodes[0] if nodes else YamlNode(path, line_offset + 1, {})


def _reject_truncated_scalar(event: Any, text: str, path: Path, line_offset: int) -> Any:
    is_plain = isinstance(event, yaml.ScalarEvent) and not event.style
    if is_plain and _NUMBER_SIGN.match(text, event.end_mark.index):
        cause = "YAML would drop this value from its # on: put it in quotes, or a space after the # of a comment"
        raise FileError(path, event.end_mark.line + 1 + line_offset, cause)
    return event


def _build_node(
    event: Any, events: Iterator[Any], path: Path, line_offset: int, anchors: dict[str, YamlNode], depth: int
) -> YamlNode:
    node = YamlNode(path, event.start_mark.line + 1 + line_offset, "")
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise node.build_error(f"*{event.anchor} names no anchor; quote a value that starts with *")
        return YamlNode(path, node.line, anchors[event.anchor].value, size=anchors[event.anchor].size)
    if isinstance(event, yaml.ScalarEvent):
        node.value = _QuotedString(event.value) if event.style else event.value
    elif depth >= MAX_NESTING_DEPTH:
        raise node.build_error(f"nested more than {MAX_NESTING_DEPTH} deep")
    else:
        children = []
        while not isinstance(child_event := next(events), yaml.CollectionEndEvent):
            children.append(_build_node(child_event, events, path, line_offset, anchors, depth + 1))
        node.size += sum(child.size for child in children)
        if node.size > MAX_NODES:
            raise node.build_error(f"more than {MAX_NODES:,} values")
        node.value = children if isinstance(event, yaml.SequenceStartEvent) else _build_mapping(children)
        if isinstance(node.value, dict) and event.flow_style and len(children) == 2 and _is_absent(children[1]):
            node.value = _QuotedString(f"{{{children[0].value}}}")  # a placeholder, which YAML parses as a mapping
    if event.anchor:
        anchors[event.anchor] = node
    return node


def _build_mapping(children: list[YamlNode]) -> dict[str, YamlNode]:
    nodes_by_key: dict[str, YamlNode] = {}
    for key, node in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise key.build_error("a key must be text; quote a value that starts with a brace")
        if key.value in nodes_by_key:
            raise key.build_error(f"the key {key.value!r} is given twice")
        node.name = str(key.value)
        node.line = key.line
        nodes_by_key[node.name] = node
    return nodes_by_key


def get_required_node(keys: Mapping[str, YamlNode], key: str, parent: YamlNode) -> YamlNode:
    if key not in keys:
        raise parent.build_error(f"the key {key!r} is missing")
    return keys[key]
