"""An agent or an extractor as another agent's action, and the factories of the `agent` and `extract` handlers.

An inner dialogue lasts one call and has no customer, so its question is returned to the outer model. An inner call that
needs a confirmation or the host never runs, because the customer has confirmed nothing to the inner agent.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from .core.actions import Action
from .core.agent_spec import AgentSpec
from .core.completion import Model
from .core.events import Status
from .core.handler_behavior import HandlerBehavior
from .core.precondition_gate import PRECONDITION_FAILED
from .core.reply import Reply
from .core.results import Call, Notice, Outcome, Result
from .core.values import iter_scalar_strings
from .errors import UsageError
from .handlers.factory import HandlerFactory, NodesByKey, require_single_parameter
from .handlers.load_context import LoadContext
from .loader.agent_directory import find_agent_directory
from .models.default import create_named_model
from .support.yaml_nodes import YamlNode, get_required_node

SUBAGENT_BEHAVIOR = HandlerBehavior(forwards_user_text=True)

_loading_directories: ContextVar[tuple[Path, ...]] = ContextVar("loading_directories", default=())


class InnerAgent(Protocol):
    """The part of `Agent` that a subagent needs."""

    @property
    def spec(self) -> AgentSpec: ...

    def dialogue(self, *, context: Any = ..., secrets: Any = ...) -> Any: ...


class InnerExtractor(Protocol):
    """The part of `Extractor` that a subagent needs."""

    @property
    def task(self) -> Any: ...

    async def arun(self, text: str, /) -> Any: ...


AgentLoader = Callable[[Path, "Model | None"], InnerAgent]
ExtractorLoader = Callable[["Path | str", "Model | None"], "tuple[InnerExtractor, bool]"]  # and if it names a model


def create_subagent_factories(load_agent: AgentLoader, load_extractor: ExtractorLoader) -> dict[str, HandlerFactory]:
    return {
        "agent": HandlerFactory(("agent", "model"), partial(_build_agent_actions, load_agent), knows_risk=False),
        "extract": HandlerFactory(("task", "model"), partial(_build_extract_actions, load_extractor)),
    }


def _build_agent_actions(
    load_agent: AgentLoader, action: Action, keys: NodesByKey, front_matter: YamlNode, context: LoadContext
) -> list[Action]:
    require_single_parameter(action, keys)
    source = get_required_node(keys, "agent", front_matter)
    model = _load_model_override(keys)
    with source.attach_source_location():
        directory = find_agent_directory(_resolve_source(source, context))
        with _detect_load_cycle(context.directory, directory):
            return [build_agent_action(load_agent(directory, model), action, has_own_model=model is not None)]


def _build_extract_actions(
    load_extractor: ExtractorLoader, action: Action, keys: NodesByKey, front_matter: YamlNode, context: LoadContext
) -> list[Action]:
    require_single_parameter(action, keys)
    source = get_required_node(keys, "task", front_matter)
    with source.attach_source_location():
        extractor, has_own_model = load_extractor(_resolve_source(source, context), _load_model_override(keys))
        return [build_extractor_action(extractor, action, has_own_model)]


def _resolve_source(source: YamlNode, context: LoadContext) -> Path | str:
    """Return the path relative to the agent's directory if it exists, and otherwise the text as a name."""
    path = context.directory / source.as_text()
    return path.resolve() if path.exists() else source.as_text()


def _load_model_override(keys: NodesByKey) -> Model | None:
    return create_named_model(keys["model"].as_text()) if "model" in keys else None


@contextmanager
def _detect_load_cycle(outer_directory: Path, inner_directory: Path) -> Iterator[None]:
    directories = (*_loading_directories.get(), outer_directory.resolve())
    if inner_directory.resolve() in directories:
        cycle = " -> ".join(path.name for path in (*directories, inner_directory.resolve()))
        raise UsageError(f"an agent cannot call itself: {cycle}")
    token = _loading_directories.set(directories)
    try:
        yield
    finally:
        _loading_directories.reset(token)


def build_agent_action(agent: InnerAgent, action: Action, has_own_model: bool = True) -> Action:
    """Return `action`, whose single parameter is the request, with `agent` as its handler."""
    agent.dialogue()  # raises for an action with no handler
    inner_actions = agent.spec.actions.values()

    async def handle_call(call: Call) -> Result:
        secrets = {name: value for name, value in call.context.items() if name in call.secret}
        context = {name: value for name, value in call.context.items() if name not in call.secret}
        dialogue = _bind_caller_model(agent, call, has_own_model).dialogue(context=context, secrets=secrets)
        return _convert_reply_to_result(await dialogue.asend(_get_argument_text(call)))

    has_effects = any(inner.risk == "medium" for inner in inner_actions)
    inner_context = (
        name for inner in inner_actions for name in inner.context if name not in agent.spec.context_providers
    )
    return replace(
        action,
        handler=handle_call,
        behavior=SUBAGENT_BEHAVIOR,
        risk_declared=action.risk_declared or all(map(_has_no_effects, inner_actions)),
        risk="medium" if has_effects and action.risk == "low" else action.risk,
        context=tuple(dict.fromkeys([*action.context, *inner_context])),
        timeout=agent.spec.settings.deadline if action.timeout is None else action.timeout,
    )


def _has_no_effects(inner_action: Action) -> bool:
    """An inner call that needs a confirmation, the customer or the host never runs."""
    return inner_action.is_read_only or inner_action.risk == "high" or inner_action.executor != "handler"


def build_extractor_action(extractor: InnerExtractor, action: Action, has_own_model: bool = True) -> Action:
    """Return `action`, whose single parameter is the text, with `extractor` as its handler."""

    async def handle_call(call: Call) -> Result:
        text = _get_argument_text(call)
        if not text.strip():
            return Result.not_found()
        extraction = await _bind_caller_model(extractor, call, has_own_model).arun(text)
        if extraction.data is None:
            return Result.fatal_error(extraction.errors)
        if extraction.conflicts:
            return Result.success({"data": extraction.data, "conflicts": extraction.conflicts})
        return Result.success(extraction.data)

    timeout = extractor.task.settings.deadline if action.timeout is None else action.timeout
    return replace(action, handler=handle_call, behavior=SUBAGENT_BEHAVIOR, risk_declared=True, timeout=timeout)


def _bind_caller_model(subagent: Any, call: Call, has_own_model: bool) -> Any:
    if has_own_model or call.model is None:
        return subagent
    bound = copy.copy(subagent)  # concurrent dialogues may each pass a different model
    bound.model = call.model
    return bound


def _get_argument_text(call: Call) -> str:
    return "\n".join(iter_scalar_strings(list(call.args.values())))


def _convert_reply_to_result(reply: Reply) -> Result:
    if reply.reason == PRECONDITION_FAILED:
        return Result.fatal_error(reply.text)
    if reply.status is Status.ANSWER:
        return Result.success(reply.text)
    if reply.status is Status.HANDOFF:
        return Result.handoff(reply.text)
    if reply.status is Status.QUESTION:
        return Result(Outcome.SUCCESS, reply.text, Notice("inner_question"))
    if reply.status is not Status.GAVE_UP:
        return Result(Outcome.FATAL_ERROR, notice=Notice("inner_pause", {"name": reply.action}))
    return Result(Outcome.UNKNOWN if reply.reason == "unknown_outcome" else Outcome.FATAL_ERROR)
