"""The pytest plugin: `--replay PATH`, or `replay_paths` in the configuration, collects each dialogue as a test.

pytest loads this module in every project, so the replay package is imported only if one of these is set.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .errors import FileError, UsageError

if TYPE_CHECKING:
    from .replay import Replay
    from .replay.steps import Recording

_REPLAY_KEY: pytest.StashKey[Replay] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("react-engine", "dialogue replay")
    paths_help = "Dialogue files, directories or agent directories to run as tests."
    group.addoption("--replay", action="append", dest="replay_paths", metavar="PATH", help=paths_help)
    parser.addini("replay_paths", paths_help, type="paths")
    handlers_help = "Run reads, and sql writes on a disposable database."
    group.addoption("--replay-handlers", action="store_true", help=handlers_help)
    parser.addini("replay_handlers", handlers_help, type="bool")
    for name, help_text in (("agent", "A directory or MODULE:NAME."), ("database", "A test database for handlers.")):
        group.addoption(f"--replay-{name}", help=help_text)
        parser.addini(f"replay_{name}", help_text)


def pytest_configure(config: pytest.Config) -> None:
    def get_setting(name: str) -> Any:
        return config.getoption(f"replay_{name}") or config.getini(f"replay_{name}") or None

    if not get_setting("paths"):
        return
    from .replay import Replay
    from .replay.discovery import resolve_dialogue_paths

    paths = [path.resolve() for root in get_setting("paths") for path in resolve_dialogue_paths(Path(root))]
    if not paths:
        raise pytest.UsageError("replay: the agent directory has no `dialogues` directory")
    try:
        handlers = bool(get_setting("handlers"))
        replay = Replay(paths, get_setting("agent"), handlers=handlers, database=get_setting("database"))
    except UsageError as error:
        raise pytest.UsageError(f"replay: {error}") from None
    config.stash[_REPLAY_KEY] = replay
    # Paths from the configuration do not widen a selection that was made on the command line.
    if config.getoption("replay_paths") or config.args_source is not pytest.Config.ArgsSource.ARGS:
        selected_paths = [Path(argument).resolve() for argument in config.args]
        config.args += [str(path) for path in paths if not any(map(path.is_relative_to, selected_paths))]


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    replay = parent.config.stash.get(_REPLAY_KEY, None)
    if replay is None or not any(map(file_path.resolve().is_relative_to, replay.paths)):
        return None
    from .replay.discovery import is_readable_name

    return DialogueFile.from_parent(parent, path=file_path) if is_readable_name(file_path.name) else None


class DialogueFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from .replay.discovery import discover_recordings

        for recording in discover_recordings([self.path]):
            name = f"line-{recording.line or 1}" if isinstance(recording, FileError) else recording.id or "dialogue"
            yield DialogueItem.from_parent(self, name=name, recording=recording)


class DialogueItem(pytest.Item):
    def __init__(self, *, recording: Recording | FileError, **options: Any) -> None:
        super().__init__(**options)
        self._recording = recording

    def runtest(self) -> None:
        if failure := self._describe_failure():
            pytest.fail(failure, pytrace=False)

    def _describe_failure(self) -> str:
        from .cli.console import escape_control_characters

        if isinstance(self._recording, FileError):
            return escape_control_characters(str(self._recording))
        try:
            run = self.config.stash[_REPLAY_KEY].replay_offline(self._recording)
        except UsageError as error:
            return escape_control_characters(str(error))
        if not run.difference:
            return ""
        step_number, line = run.position
        notes = [f"Note: {note}." for note in run.notes]
        lines = [f"{self.path}:{line}: step {step_number}: {run.why}", *run.diff(), *notes]
        return escape_control_characters("\n".join(lines))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, (self._recording.line or 1) - 1, f"{self.path.name}::{self.name}"
