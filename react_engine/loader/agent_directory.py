"""An agent's directory: `agent.md`, and one file for each action under `actions/`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.actions import Action
from ..core.agent_spec import AgentSpec
from ..core.compiled_agent import CompiledAgent
from ..core.events import Event
from ..core.settings import SETTING_TYPES, Settings, format_unknown_name, validate_setting
from ..errors import FileError, UsageError
from ..handlers.factory import HandlerFactory
from ..handlers.load_context import LoadContext
from ..support.paths import PROMPTS_DIRECTORY
from ..support.yaml_nodes import YamlNode, read_markdown
from .action_file import ActionFile, read_action_file
from .examples import MissingActionError, parse_example
from .protocol_file import load_lexicon, load_protocol

_MARKDOWN_SUFFIXES = (".md", ".markdown")
_SCHEMA_TYPES = {"bool": "boolean", "int": "integer", "float": "number"}


@dataclass
class AgentDirectory:
    """The result of loading. An invalid file does not stop it, so that all errors can be reported together."""

    path: Path
    spec: AgentSpec
    load_context: LoadContext
    action_files: list[ActionFile] = field(default_factory=list)
    errors: list[FileError] = field(default_factory=list)
    example_errors: list[FileError] = field(default_factory=list)  # the agent works without those examples
    warnings: list[FileError] = field(default_factory=list)  # allowed, but unlikely to be meant

    def find_unbound_actions(self, actions: Mapping[str, Action]) -> list[FileError]:
        """Return an error for each action file whose Python function has not been registered."""
        return [
            file.keys.get("handler", file.keys["call"]).build_error(
                f"{action.name} has no handler: give `handler` or `function`, or register it with @agent.action"
            )
            for file in self.action_files
            for action in (actions[loaded.name] for loaded in file.actions)
            if action.executor == "handler" and action.handler is None
        ]

    def configure_model(self, model: object) -> bool:
        """Apply the handler defaults that depend on the chat model. Return whether any handler needs initializing."""
        settings = self.spec.settings
        is_small = getattr(model, "is_small", False) is True if settings.small_model is None else settings.small_model
        hooks = (getattr(action.handler, "configure_model", None) for action in self.spec.actions.values())
        changes = [hook(is_small, settings.embedding_model) for hook in hooks if hook]
        return any(changes)

    def initialize_handlers(self) -> list[FileError]:
        """Open the database and build the search index, so that neither delays the first request.

        A failure is appended to `errors`. Return the documents that indexing skipped, which are not fatal.
        """
        skipped_files: list[FileError] = []
        for initialize in self.load_context.initializers.values():
            try:
                skipped_files += initialize()
            except FileError as error:
                self.errors.append(error)
        return skipped_files


def find_agent_directory(source: str | PathLike[str]) -> Path:
    """Resolve a path, the name of a directory under `./prompts`, or the name of a bundled agent."""
    path = Path(source).expanduser()
    for directory in (
        path.parent if path.name.lower() == "agent.md" else path,
        "prompts" / path,
        PROMPTS_DIRECTORY / path,
    ):
        if _find_child_path(directory, "agent.md").is_file():
            return directory.absolute()
    if path.is_dir():
        raise FileError(path, None, "the folder has no agent.md")
    raise UsageError(
        format_unknown_name(
            "agent", str(source), sorted(file.parent.name for file in PROMPTS_DIRECTORY.glob("*/agent.md"))
        )
    )


def _find_child_path(directory: Path, name: str) -> Path:
    """Match `name` case-insensitively, so that a directory loads on Linux as it does on macOS and Windows."""
    exact_path = directory / name
    if exact_path.exists() or not directory.is_dir():
        return exact_path
    return next((path for path in sorted(directory.iterdir()) if path.name.lower() == name), exact_path)


def compile_spec(name: str, role: str, settings: Settings, base_directory: Path) -> AgentSpec:
    protocol = load_protocol(settings.protocol, settings.language.lower(), base_directory)
    return AgentSpec(name, role.strip(), {}, protocol, settings, load_lexicon())


def load_agent_directory(
    source: str | PathLike[str], overrides: Mapping[str, Any], dispatch_table: Mapping[str, HandlerFactory]
) -> AgentDirectory:
    """Raise only if `agent.md` itself cannot be used."""
    path = find_agent_directory(source)
    front_matter, role, _ = read_markdown(_find_child_path(path, "agent.md"), SETTING_TYPES)
    keys = {key: node for key, node in front_matter.as_fields(SETTING_TYPES).items() if key not in overrides}
    values = {key: parse_setting(key, node) for key, node in keys.items()}
    if "record" in values:
        values["record"] = path / values["record"]
    settings = Settings.from_mapping({**values, **overrides})
    for key in ("language", "protocol"):
        if key in keys and (key == "protocol" or settings.protocol == "react"):
            with keys[key].attach_source_location():
                compile_spec(path.name, role, settings, path)
    load_context = LoadContext(path, settings.database, keys.get("database", front_matter), settings.embedding_model)
    directory = AgentDirectory(path, compile_spec(path.name, role, settings, path), load_context)
    actions: dict[str, Action] = {}
    for file_path in _list_action_paths(path):
        if file_path.suffix.lower() not in _MARKDOWN_SUFFIXES:
            directory.warnings.append(FileError(file_path, None, "it is not read: an action's file ends in .md"))
            continue
        try:
            file = read_action_file(file_path, dispatch_table, load_context)
            if name := next((action.name for action in file.actions if action.name in actions), None):
                raise FileError(
                    file_path, file.keys.get("call", front_matter).line, f"another file already defines {name}"
                )
        except FileError as error:
            directory.errors.append(error)
        else:
            directory.action_files.append(file)
            actions.update((action.name, action) for action in file.actions)
    directory.spec = replace(directory.spec, actions=actions)
    directory.warnings += load_context.warnings
    _check_after_conditions(directory)
    directory.spec = replace(directory.spec, examples=_load_examples(directory))
    return directory


def _list_action_paths(directory: Path) -> list[Path]:
    root = _find_child_path(directory, "actions")
    candidates = (
        path for path in root.rglob("*") if path.suffix.lower() in (*_MARKDOWN_SUFFIXES, ".txt", ".yaml", ".yml")
    )
    # Editors leave lock files and hidden backup directories next to the action files.
    visible_paths = (path for path in candidates if not any(part[0] in ".~#" for part in path.relative_to(root).parts))
    return sorted(visible_paths, key=lambda path: str(path).lower())


def parse_setting(key: str, node: YamlNode) -> Any:
    type_name = SETTING_TYPES[key]
    if type_name == "Sequence":
        return node.as_text_list()
    value = (
        node.as_type(_SCHEMA_TYPES[type_name])
        if type_name in _SCHEMA_TYPES
        else node.as_text()
        if type_name == "str"
        else None
    )
    with node.attach_source_location():
        validate_setting(key, value)
    return {name: entry.as_text() for name, entry in node.as_mapping().items()} if type_name == "Mapping" else value


def _check_after_conditions(directory: AgentDirectory) -> None:
    actions = directory.spec.actions
    for file in directory.action_files:
        for name in {name for action in file.actions if action.when for name in action.when.after} - actions.keys():
            cause = f"{format_unknown_name('action', name, actions)}. Until there is one, this action is never offered"
            directory.warnings.append(file.keys["when"].build_error(cause))


def _load_examples(directory: AgentDirectory) -> list[Sequence[Event]]:
    spec = directory.spec
    settings = replace(spec.settings, strict=False)
    example_agent = CompiledAgent(
        replace(spec, protocol=load_protocol("react", "en", directory.path), settings=settings)
    )
    examples: list[Sequence[Event]] = []
    for file in directory.action_files:
        for text, line in file.examples:
            try:
                examples.append(parse_example(text, file.path, line, example_agent, spec))
            except MissingActionError as error:
                # It is an error only if the example does not call this file's own action.
                calls_own_action = any(f"{action.name}[" in text for action in file.actions)
                (directory.warnings if calls_own_action else directory.example_errors).append(error)
            except FileError as error:
                directory.example_errors.append(error)
    return examples
