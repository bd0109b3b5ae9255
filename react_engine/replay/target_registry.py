"""Resolves and caches the agent or extraction task for each recording."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.agent_spec import AgentSpec
from ..errors import FileError, UsageError
from ..handlers.dispatch_table import DISPATCH_TABLE
from ..loader.agent_directory import find_agent_directory, load_agent_directory
from ..subagents import InnerAgent, InnerExtractor, create_subagent_factories
from .steps import Recording
from .targets import ReplayTarget

if TYPE_CHECKING:
    from ..agent import Agent
    from ..core.completion import Model
    from ..extraction import Extractor
    from ..extraction.prompt_builder import ExtractionTask

DEFAULT_AGENT = "after_sales"


class TargetRegistry:
    """`warn` receives the load warnings of agents that can still be replayed."""

    def __init__(
        self,
        agent: Agent | Extractor[Any] | str | Path | None,
        settings: Mapping[str, Any],
        warn: Callable[[str], None],
    ) -> None:
        self._settings = settings
        self._warn = warn
        self._load_agent_cached = lru_cache(64)(self._read_agent)
        self._load_task_cached = lru_cache(64)(self._read_task)
        self._resolve_source_cached = lru_cache(64)(_resolve_agent_source)
        self._agent: ReplayTarget | None = None
        self._task: ExtractionTask | None = None
        self.dialogue_paths: list[Path] = []  # the default paths for `agent`
        if agent is None:
            return
        if not isinstance(agent, (str, Path)):
            self._set_explicit_target(agent)
        elif re.fullmatch(r"[\w.]{2,}:\w+", str(agent)):
            self._set_explicit_target(_import_object(str(agent)))
        elif Path(agent).suffix.lower() in (".yaml", ".yml"):
            self._task = self._load_task_cached(str(agent))
            self.dialogue_paths = [Path(agent).with_name("dialogues")]
        elif isinstance(target := self._load_agent_cached(str(agent)), UsageError):
            raise target
        else:
            self._agent = target
            self.dialogue_paths = [find_agent_directory(agent)]

    def _set_explicit_target(self, instance: Any) -> None:
        if self._settings:
            raise UsageError("settings can be overridden only for an agent directory, not for an agent built in Python")
        if isinstance(spec := getattr(instance, "spec", None), AgentSpec):
            self._agent = ReplayTarget(spec)
        elif isinstance(getattr(getattr(instance, "task", None), "spec", None), AgentSpec):
            self._task = instance.task
        else:
            raise UsageError(f"a {type(instance).__name__} is neither an Agent nor an Extractor")
        self.dialogue_paths = [instance.directory.path if getattr(instance, "directory", None) else Path("dialogues")]

    def get_target(self, recording: Recording) -> ReplayTarget:
        """Prefer the explicit agent, then the one that contains the file, the one it names, and the default."""
        try:
            if recording.is_extraction:
                from .extraction_target import ExtractionTarget

                return ExtractionTarget(self._task or self._load_task_cached(recording.agent), recording)
            target = self._agent or self._load_agent_cached(
                self._resolve_source_cached(recording.path.parent, recording.agent)
            )
        except (UsageError, ValueError, OSError) as error:
            target = UsageError(error)
        if isinstance(target, ReplayTarget):
            return target
        target_kind = "extraction task" if recording.is_extraction else "agent"
        raise FileError(recording.path, recording.line, f"its {target_kind} cannot be used (see --agent): {target}")

    def _read_agent(self, source: str) -> ReplayTarget | UsageError:
        """An error is returned instead of raised, so that it is cached too."""
        dispatch_table = DISPATCH_TABLE | create_subagent_factories(_load_subagent, _load_extractor)
        try:
            directory = load_agent_directory(source, self._settings, dispatch_table)
        except UsageError as error:
            return error
        for warning in () if directory.errors else (*directory.example_errors, *directory.warnings):
            self._warn(str(warning))
        return directory.errors[0] if directory.errors else ReplayTarget(directory.spec)

    def _read_task(self, source: str) -> ExtractionTask:
        from ..extraction import Extractor

        return Extractor.load(source, **self._settings).task


# `agent` imports asyncio and the runtime, which offline replay needs only for these two handlers.
def _load_subagent(directory: Path, model: Model | None) -> InnerAgent:
    from ..agent import Agent

    return Agent.load(directory, model)


def _load_extractor(source: Path | str, model: Model | None) -> tuple[InnerExtractor, bool]:
    from ..agent import load_extractor

    return load_extractor(source, model)


def _resolve_agent_source(directory: Path, agent_name: str) -> str:
    """A log stores only the directory name. A directory near the log takes precedence over a bundled agent."""
    directory = directory.resolve()
    nearby_paths = [parent / agent_name for parent in (Path.cwd(), directory, directory.parent)] if agent_name else []
    agent_directory = next(
        (path for path in (directory, *directory.parents, *nearby_paths) if (path / "agent.md").is_file()), None
    )
    return str(agent_directory or agent_name or DEFAULT_AGENT)


def _import_object(reference: str) -> Any:
    from pkgutil import resolve_name

    sys.path.insert(0, os.getcwd())  # as for `python -m`
    try:
        return resolve_name(reference.replace(".py:", ":"))
    except Exception as error:
        raise UsageError(f"cannot load {reference}: {type(error).__name__}: {error}") from error
