"""The public `Extractor` class and its convenience functions. An instance is safe to share across threads."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Generic, cast

from pydantic import BaseModel

from ..core.actions import Action, resolve_risk
from ..core.completion import Model
from ..core.parameters import Param
from ..core.prompt_builder.compaction import estimate_tokens
from ..core.values import replace_lone_surrogates
from ..errors import UsageError
from ..models.default import create_default_model
from ..runtime.effects import EffectGenerator, arun_effects, run_effects
from ..runtime.model_adapter import ModelAdapter
from ..runtime.persistence import Observer
from ..subagents import build_extractor_action
from .compiler import compile_task
from .pipeline import ExtractionPipeline
from .prompt_builder import Example
from .result import Extraction, T

logger = logging.getLogger("react_engine")

MAX_TEXT_LENGTH = 10_000_000  # characters


class Extractor(Generic[T]):
    """Extracts instances of one Pydantic class from texts.

    - `system`: added to the system prompt.
    - `examples`: pairs of a text and its object.
    - `reason`: True makes the model plan and take notes first, in one call; "split" takes two.
    - `retries`: further attempts after an invalid model output.
    - `reuse`: the latest success becomes an example. That shows one document in another's prompt.
    - `settings`: language, temperature, max_tokens, window, deadline, constrain, strict and record.
    """

    def __init__(
        self,
        schema: type[T],
        model: Model | None = None,
        *,
        system: str = "",
        examples: Iterable[tuple[str, T | Mapping[str, Any]]] = (),
        reason: bool | str = False,
        retries: int = 2,
        reuse: bool = False,
        name: str | None = None,
        **settings: Any,
    ) -> None:
        self.task = compile_task(schema, name, system, examples, reason, retries, settings)
        self.model = create_default_model() if model is None else model
        self.reuse = reuse
        self.observers: list[Observer] = []
        self._last_example: Example | None = None

    @staticmethod
    def load(source: str | os.PathLike[str], model: Model | None = None, **options: Any) -> Extractor[BaseModel]:
        """Load a task file, a task directory or a bundled task by name. `options` override the file's keys."""
        from .task_file import read_task

        return Extractor(**read_task(source, model, options))

    @property
    def model(self) -> Any:
        return self._model_adapter.model

    @model.setter
    def model(self, model: Model) -> None:
        if not callable(getattr(model, "complete", None)):
            raise UsageError("a model needs a complete(messages, **options) method; for a name, use OpenAIModel(name)")
        self._model_adapter = ModelAdapter(model)

    def extract(self, text: str) -> T:
        """Return the validated object or raise `ExtractionError`.

        Conflicts between chunks are logged as a warning; `run` returns their values.
        """
        return self._unwrap_result(self.run(text))

    async def aextract(self, text: str) -> T:
        return self._unwrap_result(await self.arun(text))

    def run(self, text: str) -> Extraction[T]:
        """Return the result, also if validation failed. A failed model call raises `ModelError`."""
        return cast(Extraction[T], run_effects(self._run_pipeline(text)))

    async def arun(self, text: str) -> Extraction[T]:
        return cast(Extraction[T], await arun_effects(self._run_pipeline(text)))

    def as_action(self, name: str, description: str, **options: Any) -> Action:
        """Wrap this extractor as the action `name[text]`. `options` are passed to `Action`."""
        return build_extractor_action(self, Action(name, (Param("text"),), description, **resolve_risk(options)))

    def __repr__(self) -> str:
        return f"<Extractor {self.task.name}>"

    def _run_pipeline(self, text: str) -> EffectGenerator[Extraction[T]]:
        text = validate_text(text)
        task = self.task
        if self.reuse and self._last_example:
            task = replace(task, few_shot_examples=[*task.few_shot_examples, self._last_example])
        result = yield from ExtractionPipeline(task, self._model_adapter, self.observers).process_text(text)
        if self.reuse and result.data and estimate_tokens(text + result.raw) <= self.task.text_token_limit // 3:
            self._last_example = Example(text, result.data)
        return result

    def _unwrap_result(self, result: Extraction[T]) -> T:
        if fields := ", ".join(conflict.field for conflict in result.conflicts):
            logger.warning(
                "%s: parts of the text differ on %s; Extractor.run gives every value", self.task.name, fields
            )
        return result.unwrap()


def validate_text(text: str) -> str:
    if not isinstance(text, str) or len(text) > MAX_TEXT_LENGTH:
        raise UsageError(f"the text must be a str of at most {MAX_TEXT_LENGTH:,} characters")
    if not (text := replace_lone_surrogates(text).removeprefix("\ufeff").replace("\r\n", "\n").strip()):
        raise UsageError("the text is empty")
    return text


def extract(text: str, schema: type[T], model: Model | None = None, **options: Any) -> T:
    """Return a validated instance of `schema` or raise `ExtractionError`. `options` are passed to `Extractor`."""
    return Extractor(schema, model, **options).extract(text)


async def aextract(text: str, schema: type[T], model: Model | None = None, **options: Any) -> T:
    return await Extractor(schema, model, **options).aextract(text)
