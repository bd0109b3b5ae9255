"""An agent: a role, actions, a model and settings. It holds no dialogue state, so threads and tasks can share one."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, overload

from .core import event_codec
from .core.actions import RISK_LEVELS, Action, normalize_name, resolve_risk, validate_approval_rule
from .core.agent_spec import AgentSpec
from .core.approval_gate import merge_approval_rules
from .core.compiled_agent import CompiledAgent
from .core.completion import Model
from .core.events import Header
from .core.history import import_messages
from .core.message_formats import normalize_history
from .core.parameters import Param
from .core.parser.base import ParsedOutput
from .core.preconditions import get_variable_names
from .core.proposal import Validator
from .core.redaction import redact_json, redact_secrets
from .core.settings import Settings
from .core.state_machine import StateMachine
from .core.storage import Store
from .core.values import copy_as_json
from .dialogue import Dialogue
from .errors import FileError, UsageError
from .handlers.dispatch_table import DISPATCH_TABLE
from .handlers.functions import bind_function, build_function_action
from .handlers.load_context import LoadContext
from .handlers.preconditions import compile_preconditions
from .loader.agent_directory import AgentDirectory, compile_spec, load_agent_directory
from .models.default import create_default_model
from .runtime.model_adapter import ModelAdapter
from .runtime.persistence import Observer
from .subagents import InnerExtractor, build_agent_action, create_subagent_factories
from .support.environment import use_load_variables
from .support.machine_cache import MachineCache
from .support.yaml_nodes import YamlNode

logger = logging.getLogger("react_engine")

Function = TypeVar("Function", bound=Callable[..., Any])


class Agent:
    def __init__(
        self,
        role: str = "",
        actions: Iterable[Callable[..., Any] | Action] = (),
        model: Model | None = None,
        store: str | Store | None = None,
        name: str = "agent",
        validators: Iterable[Validator] = (),
        **settings: Any,
    ) -> None:
        self._initialize_state(compile_spec(name, role, Settings.from_mapping(settings), Path.cwd()), model, store)
        self._set_validators(validators)
        for action in actions:
            self._add_action(action if isinstance(action, Action) else build_function_action(action))

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str],
        model: Model | None = None,
        store: str | Store | None = None,
        validators: Iterable[Validator] = (),
        variables: Mapping[str, object] | None = None,
        **settings: Any,
    ) -> Agent:
        """Load a directory, or a bundled agent by name. `settings` override the keys of its `agent.md`.

        `variables` are values for `${NAME}` in its files, and take precedence over the environment.
        """
        with use_load_variables(variables or {}):
            directory = cls.read_directory(source, settings)
        model = create_default_model() if model is None else model
        directory.configure_model(model)
        skipped_files = [] if directory.errors else directory.initialize_handlers()
        _raise_file_errors([*directory.errors, *directory.example_errors])
        for warning in [*directory.warnings, *skipped_files]:
            logger.warning("%s", warning)
        agent = cls.from_directory(directory, model, store)
        agent._set_validators(validators)
        return agent

    @staticmethod
    def read_directory(source: str | os.PathLike[str], settings: Mapping[str, Any]) -> AgentDirectory:
        """Read an agent's files and collect their errors, without initializing a handler."""
        subagent_factories = create_subagent_factories(Agent.load, load_extractor)
        return load_agent_directory(source, settings, DISPATCH_TABLE | subagent_factories)

    @classmethod
    def from_directory(
        cls, directory: AgentDirectory, model: Model | None = None, store: str | Store | None = None
    ) -> Agent:
        """Create an agent from a loaded directory, even if that has errors."""
        agent = cls.__new__(cls)
        agent._initialize_state(directory.spec, model, store, directory)
        return agent

    def _initialize_state(
        self, spec: AgentSpec, model: Model | None, store: str | Store | None, directory: AgentDirectory | None = None
    ) -> None:
        self.compiled = CompiledAgent(spec)
        self.directory = directory
        self._load_context = (
            directory.load_context
            if directory
            else LoadContext(Path.cwd(), spec.settings.database, YamlNode(Path(spec.name), 0, ""))
        )
        self.model = create_default_model() if model is None else model
        self.observers: list[Observer] = []
        self.machine_cache = MachineCache()  # of `dumps` and `loads`; a store has its own
        self._handlers_verified = directory is None
        if isinstance(store, str):
            from .store import SqlStore

            store = SqlStore(store)
        self.store: Store | None = store
        if spec.settings.record and (track_recordings := getattr(store, "track_recordings", None)):
            track_recordings(spec.settings.record)

    def _set_validators(self, validators: Iterable[Validator]) -> None:
        functions = tuple(validators) if isinstance(validators, Iterable) else None
        if functions is None or not all(map(callable, functions)):
            raise UsageError(f"validators must be a list of functions that take a Proposal, not {validators!r}")
        if functions:
            self.compiled = CompiledAgent(replace(self.spec, validators=functions))

    @property
    def spec(self) -> AgentSpec:
        return self.compiled.spec

    @property
    def model(self) -> Any:
        return self.model_adapter.model

    @model.setter
    def model(self, model: Model) -> None:
        if not callable(getattr(model, "complete", None)):
            raise UsageError("a model needs a complete(messages, **options) method; for a name, use OpenAIModel(name)")
        self.model_adapter = ModelAdapter(model)
        if self.directory and self.directory.configure_model(model):
            for error in self.directory.initialize_handlers():
                logger.warning("%s", error)

    @overload
    def action(self, function: Function, /, **options: Any) -> Function: ...

    @overload
    def action(
        self,
        /,
        *,
        name: str = ...,
        description: str = ...,
        risk: str = ...,
        confirm: str = ...,
        success_message: str = ...,
        terminal: bool | str = ...,
        timeout: float = ...,
        requests: Collection[str] = ...,
        requires_approval: bool | str = ...,
        preconditions: Iterable[Mapping[str, Any]] = ...,
        sets_context: Collection[str] | Mapping[str, str] = ...,
        grounded: Collection[str] = ...,
        secret: Collection[str] = ...,
    ) -> Callable[[Function], Function]: ...

    def action(self, function: Any = None, /, **options: Any) -> Any:
        """Register `function` as an action, or as the handler of the action file with its name."""
        if function is None:
            return lambda function: self.action(function, **options)
        action = build_function_action(function, **options)
        unbound_actions = (
            other for other in self.spec.actions.values() if other.executor == "handler" and other.handler is None
        )
        declared = next(
            (other for other in unbound_actions if normalize_name(other.name) == normalize_name(action.name)), None
        )
        if declared is None and self.directory:
            declared = self.spec.actions.get(action.name)
        if declared:
            self._store_action(_merge_strictest_rules(bind_function(declared, function), action))
        else:
            self._add_action(action)
        return function

    def _add_action(self, action: Action) -> None:
        if action.name in self.spec.actions:
            raise UsageError(f"there is already an action named {action.name}")
        self._store_action(action)

    def _store_action(self, action: Action) -> None:
        if action.preconditions:
            action = compile_preconditions(action, self._load_context)
        input_names = [*action.params_by_name, *action.context]
        validate_approval_rule(action.requires_approval, input_names, get_variable_names(action.preconditions))
        self.compiled = CompiledAgent(replace(self.spec, actions={**self.spec.actions, action.name: action}))

    def as_action(self, name: str, description: str, **options: Any) -> Action:
        """Wrap this agent as the action `name[request]`. `options` are action options, such as `risk`."""
        return build_agent_action(self, Action(name, (Param("request"),), description, **resolve_risk(options)))

    def warm_up(self) -> None:
        """Load the in-process models now, and cache the fixed prompts in the background. Raise `ModelError`."""
        from .runtime.warm_up import warm_up_models

        warm_up_models(self.compiled, self.model_adapter)

    def parse(self, text: str, finish_reason: str = "stop") -> ParsedOutput:
        """Parse one model output. Raise `FormatError` if it violates the protocol."""
        return self.compiled.parser.parse_output(text, finish_reason)

    def dialogue(
        self,
        id: str | None = None,
        context: Mapping[str, Any] | None = None,
        facts: Mapping[str, Any] | None = None,
        secrets: Mapping[str, Any] | None = None,
        history: Iterable[Any] = (),
        timezone: str | None = None,
    ) -> Dialogue:
        """Create a dialogue, or with a store refer to the one with this `id`. It does no I/O.

        `context` identifies the customer to handlers. `facts` are shown to the model. `secrets` go to handlers, and
        are never logged or stored. `history` is an existing chatbot's `messages`. `timezone` is the customer's.
        """
        random_hex = os.urandom(32).hex()
        name = random_hex[32:] if id is None else str(id)
        secret_values = list((secrets or {}).values())
        masked_facts = redact_json(copy_as_json(facts, str), secret_values) if facts else {}
        header = Header(
            name, self.spec.name, random_hex[:32], copy_as_json(context, None), masked_facts, timezone or None
        )
        events = import_messages(normalize_history(history), time.time()) if history else []
        masked_events = [
            replace(event, text=redact_secrets(event.text, secret_values), args=redact_json(event.args, secret_values))
            for event in events
        ]
        return self._open_dialogue(StateMachine(self.compiled, header, masked_events), secrets)

    def loads(self, saved: str, secrets: Mapping[str, Any] | None = None) -> Dialogue:
        """Restore a dialogue from `dumps`. Raise `FileError`, with the line, if `saved` is damaged."""
        if not isinstance(saved, str):
            raise UsageError(f"a saved dialogue is a str, not {type(saved).__name__}")
        header_line = saved[: saved.find("\n")]
        cached = None if self.store else self.machine_cache.acquire_machine(header_line, self.compiled, self, saved)
        if cached:
            dialogue = self._open_dialogue(cached, secrets)
            dialogue.dumps()  # passes the ownership of the cache entry from this agent to `dialogue`
            return dialogue
        header, events = event_codec.decode_log(saved)
        machine = StateMachine(self.compiled, header)
        try:
            machine.append_events(events)
        except ValueError as error:
            raise FileError("<dialogue>", len(machine.events) + 2, str(error)) from None
        return self._open_dialogue(machine, secrets)

    def _open_dialogue(self, machine: StateMachine, secrets: Mapping[str, Any] | None) -> Dialogue:
        if not self._handlers_verified and self.directory:
            _raise_file_errors(self.directory.find_unbound_actions(self.spec.actions))
            self._handlers_verified = True
        return Dialogue(self, machine, dict(secrets or {}))

    def __repr__(self) -> str:
        return f"<Agent {self.spec.name}: {', '.join(self.spec.actions)}>"


def load_extractor(source: Path | str, model: Model | None) -> tuple[InnerExtractor, bool]:
    """Return the extractor, and whether `model` or its task file selects its model."""
    from .extraction import Extractor
    from .extraction.task_file import read_task

    arguments = read_task(source, model, {})
    return Extractor(**arguments), arguments["model"] is not None


def _merge_strictest_rules(declared: Action, decorated: Action) -> Action:
    """Merge an action file with a decorator's options, so that neither can relax the other's rules."""
    params = [
        replace(param, grounded=param.grounded or other.grounded, secret=param.secret or other.secret)
        for param in declared.params
        for other in [decorated.params_by_name.get(param.name, param)]
    ]
    return replace(
        declared,
        params=tuple(params),
        risk=max(declared.risk, decorated.risk, key=RISK_LEVELS.index),
        description=declared.description or decorated.description,
        risk_declared=declared.risk_declared or decorated.risk_declared,
        requests=declared.requests or decorated.requests,
        confirm=declared.confirm or decorated.confirm,
        success_message=declared.success_message or decorated.success_message,
        preconditions=(*declared.preconditions, *decorated.preconditions),
        sets_context=declared.sets_context or decorated.sets_context,
        terminal=declared.terminal or decorated.terminal,
        requires_approval=merge_approval_rules(declared.requires_approval, decorated.requires_approval),
        timeout=declared.timeout if decorated.timeout is None else decorated.timeout,
    )


def _raise_file_errors(errors: list[FileError]) -> None:
    if errors:
        first, *others = {str(error): error for error in errors}.values()
        raise FileError(first.path, first.line, "\n".join([first.cause, *map(str, others)]))
