"""Replays every recording under the given paths, offline or against each model, and aggregates the metrics."""

from __future__ import annotations

import logging
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import FileError, ModelError, UsageError
from ..support.paths import PROMPTS_DIRECTORY
from .assertions import find_failed_assertions
from .compare import compare_offline, parse_recorded_outputs
from .differences import ComparisonResult
from .discovery import discover_recordings
from .handler_policy import HandlerInputs
from .metrics import ReplayMetrics
from .outcome_comparison import compare_outcomes
from .player import Player
from .row_checker import RowChecker
from .runs import RECORDED_MODEL_NAME, Run
from .steps import LOG_SOURCE, Recording
from .target_registry import TargetRegistry
from .targets import ReplayTarget

if TYPE_CHECKING:
    from concurrent.futures import Future

    from ..agent import Agent
    from ..core.completion import Model
    from ..extraction import Extractor
    from ..runtime.model_adapter import ModelAdapter
    from .sandbox import DatabaseSandbox

logger = logging.getLogger("react_engine")

MIN_FORMAT_RATE = 0.7
MAX_CONSECUTIVE_FAILURES = 3  # after this many failed dialogues, a model is skipped

ReplayItem = list[Run] | FileError  # one recording's runs, or the error that prevented them


class Replay:
    """Runs when iterated. `models` selects live mode, and `paths` defaults to the agent's own dialogues."""

    def __init__(
        self,
        paths: Iterable[str | os.PathLike[str]] = (),
        agent: Agent | Extractor[Any] | str | Path | None = None,
        *,
        models: Sequence[Model] = (),
        settings: Mapping[str, Any] | None = None,
        context: Mapping[str, Any] | None = None,
        secrets: Mapping[str, Any] | None = None,
        handlers: bool = False,
        database: str | None = None,
        update: bool = False,
        repeat: int = 1,
        concurrency: int = 4,
        min_format_rate: float | None = None,
        warn: Callable[[str], None] = logger.warning,
    ) -> None:
        if update and len(models) * repeat > 1:
            raise UsageError("update requires at most one model and repeat=1")
        if database and not handlers:
            raise UsageError("--database requires --handlers")
        self._target_registry = TargetRegistry(agent, settings or {}, warn)
        path_list = [paths] if isinstance(paths, (str, os.PathLike)) else paths
        self.paths = (
            [Path(path) for path in path_list]
            or self._target_registry.dialogue_paths
            or sorted(PROMPTS_DIRECTORY.glob("*/dialogues"))
        )
        self.models = _index_models_by_name(models)
        self.totals = {name: ReplayMetrics(name) for name in self.models or [RECORDED_MODEL_NAME]}
        self.statuses: Counter[str] = Counter()  # run counts, and "unreadable" for files and lines
        self.skipped: Counter[str] = Counter()  # the files, messages and parts that were not read, by kind
        self.prompts_changed = 0
        self.min_format_rate = MIN_FORMAT_RATE if min_format_rate is None else min_format_rate
        self.enforces_format_rate = bool(models) or min_format_rate is not None
        self._handler_inputs = HandlerInputs(context or {}, secrets or {}, is_sandbox_only=not handlers)
        self._database_source = database
        self._get_sandbox = lru_cache(64)(self._create_sandbox)
        self._update = update
        self._repeat = repeat
        self._concurrency = concurrency
        self._consecutive_failures: Counter[str] = Counter()

    @property
    def exit_code(self) -> int:
        """0 if all runs match, 1 for a difference or a low format rate, 2 for an error or no recordings."""
        if self.statuses["unreadable"] or self.statuses["error"] or not self.statuses.total():
            return 2
        is_below_format_rate = self.enforces_format_rate and not all(
            totals.meets_format_rate(self.min_format_rate) for totals in self.totals.values()
        )
        return int(bool(self.statuses["different"]) or is_below_format_rate)

    def __iter__(self) -> Iterator[ReplayItem]:
        items = self._run_live() if self.models else self._run_offline()
        for item in self._apply_updates(items) if self._update else items:
            if isinstance(item, FileError):
                self.statuses["unreadable"] += 1
            else:
                self.prompts_changed += item[0].prompt_changed
                for run in item:
                    self.statuses[run.status] += 1
                    if not run.error:
                        self.totals[run.model].add_run(run.player.steps, run.comparison)
            yield item

    def format_skipped(self) -> str:
        """Return the counts of everything that was not read, or an empty string."""
        return ", ".join(f"{count:,} {kind}{'' if count == 1 else 's'}" for kind, count in self.skipped.most_common())

    def replay_offline(self, recording: Recording) -> Run:
        """Replay one recording with its recorded outputs. Raise FileError if that is impossible."""
        target = self._target_registry.get_target(recording)
        player = Player(recording, target, self._get_handler_inputs(recording, target))
        try:
            player.play_recording()
        except (ValueError, OverflowError, OSError) as error:  # for example, a timestamp out of range
            raise FileError(recording.path, recording.line, f"it cannot be replayed: {error}") from None
        if player.source_parser and recording.source_format == LOG_SOURCE:
            player.notes[f"recorded under the {player.source_parser.protocol.name} protocol, and translated"] = None
        comparison = compare_offline(player)
        return Run(player, comparison, notes=[*recording.notes, *player.notes])

    def _get_handler_inputs(self, recording: Recording, target: ReplayTarget) -> HandlerInputs | None:
        """Return None if no handler runs. `Expect: rows` runs the `sql` actions even without `handlers`."""
        inputs = self._handler_inputs
        if inputs.is_sandbox_only and not RowChecker(recording).pending:
            return None
        sandbox = self._get_sandbox(target)
        return None if inputs.is_sandbox_only and sandbox is None else inputs._replace(sandbox=sandbox)

    def _create_sandbox(self, target: ReplayTarget) -> DatabaseSandbox | None:
        from .sandbox import create_sandbox

        return create_sandbox(target.spec, self._database_source)

    def _iter_recordings(self) -> Iterator[Recording | FileError]:
        for recording in discover_recordings(self.paths, self.skipped):
            if isinstance(recording, Recording) and recording.skipped:
                self.skipped.update(recording.skipped)
            yield recording

    def _run_offline(self) -> Iterator[ReplayItem]:
        for recording in self._iter_recordings():
            try:
                yield recording if isinstance(recording, FileError) else [self.replay_offline(recording)]
            except FileError as error:
                yield error

    def _run_live(self) -> Iterator[ReplayItem]:
        """Yield in recording order. Read-ahead is bounded by the concurrency."""
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(self._concurrency, "react-engine-replay")
        pending_items: deque[list[Future[Run]] | FileError] = deque()

        def iter_finished_items(max_pending: int) -> Iterator[ReplayItem]:
            while len(pending_items) > max_pending:
                futures = pending_items.popleft()
                yield futures if isinstance(futures, FileError) else [future.result() for future in futures]

        def submit_runs(recording: Recording) -> list[Future[Run]]:
            target = self._target_registry.get_target(recording)
            handlers = self._get_handler_inputs(recording, target)
            parse_recorded_outputs(recording, target)
            return [
                pool.submit(self._run_live_recording, recording, target, handlers, name, repeat)
                for name in self.models
                for repeat in range(1, self._repeat + 1)
            ]

        try:
            for recording in self._iter_recordings():
                try:
                    pending_items.append(recording if isinstance(recording, FileError) else submit_runs(recording))
                except FileError as error:
                    pending_items.append(error)
                yield from iter_finished_items(2 * self._concurrency - 2)
            yield from iter_finished_items(0)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _run_live_recording(
        self, recording: Recording, target: ReplayTarget, handlers: HandlerInputs | None, name: str, repeat: int
    ) -> Run:
        from .live import LivePlayer

        player = LivePlayer(recording, target, handlers, self.models[name])
        try:
            if self._consecutive_failures[name] >= MAX_CONSECUTIVE_FAILURES:
                raise ModelError(f"skipped: the model failed in {MAX_CONSECUTIVE_FAILURES} consecutive dialogues")
            player.play_recording()
        except ModelError as error:
            self._consecutive_failures[name] += 1
            player.sync_steps()
            return Run(player, ComparisonResult(), name, repeat, str(error))
        self._consecutive_failures[name] = 0
        comparison = compare_outcomes(player, find_failed_assertions(player))
        return Run(player, comparison, name, repeat, notes=[*recording.notes, *player.notes])

    def _apply_updates(self, items: Iterator[ReplayItem]) -> Iterator[ReplayItem]:
        from .update import RecordingUpdater

        updater = RecordingUpdater()
        for item in items:
            if not isinstance(item, FileError):
                run = item[0]
                if run.recording.path != updater.path:
                    yield from updater.flush_edits()
                if not run.error and (run.difference or (self.models and run.prompt_changed)):
                    updater.accept_run(run)
            yield item
        yield from updater.flush_edits()


def _index_models_by_name(models: Sequence[Model]) -> dict[str, ModelAdapter]:
    if not models:
        return {}
    from ..runtime.model_adapter import ModelAdapter

    adapters: dict[str, ModelAdapter] = {}
    for number, adapter in enumerate(map(ModelAdapter, models), 1):
        adapters[f"{adapter.name} ({number})" if adapter.name in adapters else adapter.name] = adapter
    return adapters
