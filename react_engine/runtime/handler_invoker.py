"""Runs the pending call's handler under its timeout, and records the result."""

from __future__ import annotations

import asyncio
import inspect
import logging
import sys
import time
import traceback
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import replace
from datetime import datetime, timezone
from functools import partial
from typing import Any

from ..core.actions import Action
from ..core.call_inputs import build_native_arguments, build_rule_inputs
from ..core.outcomes import classify_value, may_have_taken_effect
from ..core.preconditions import PreconditionCheck, PreconditionResult
from ..core.redaction import redact_secrets
from ..core.results import Call, Handler, Outcome, Result
from ..core.state_machine import StateMachine
from ..errors import UsageError
from ..support.threads import ThreadJob, run_in_thread, submit_awaitable
from .effects import Effect, EffectGenerator

if sys.version_info >= (3, 11):
    from asyncio import timeout
else:
    from async_timeout import timeout

logger = logging.getLogger("react_engine")

TIMEOUT_ERRORS = (TimeoutError, asyncio.TimeoutError)  # distinct in Python 3.10


def invoke_handler(
    machine: StateMachine, secrets: Mapping[str, Any], clock: Callable[[], float], model: object = None
) -> EffectGenerator[None]:
    """`model` is passed on to a subagent that has none of its own."""
    action = machine.pending_action
    called = machine.current_call.call
    secret_values = [*secrets.values(), *action.redacted_values]
    start_time = time.monotonic()
    try:
        if action.handler is None:
            raise UsageError(f"{action.name} has no handler")
        value = yield RunHandler(action.handler, build_call(machine, secrets, clock(), model))
        if isinstance(value, PreconditionResult):
            record_precondition_result(machine, value, secrets, clock())
            return
        result = classify_value(value, action, called.args, machine.spec.protocol)
    except TIMEOUT_ERRORS:
        logger.warning("%s timed out", action.name)
        machine.record_interruption(clock(), "timed_out", time.monotonic() - start_time)
        return
    except Exception as error:
        # The traceback goes to the developer's log. The model learns only that the call failed.
        logger.error("%s failed\n%s", action.name, called.redact(redact_secrets(traceback.format_exc(), secret_values)))
        is_unknown = not machine.is_call_read_only and may_have_taken_effect(error)
        result = Result(Outcome.UNKNOWN if is_unknown else Outcome.FATAL_ERROR)
    machine.record_result(clock(), redact_result(result, secret_values), time.monotonic() - start_time)


def record_precondition_result(
    machine: StateMachine, result: PreconditionResult, secrets: Mapping[str, Any], now: float
) -> None:
    if result.error:
        cause = machine.current_call.call.redact(redact_secrets(result.error, list(secrets.values())))
        logger.error("The preconditions of %s could not be evaluated: %s", machine.pending_action.name, cause)
    machine.record_precondition_result(now, result)


def build_call(machine: StateMachine, secrets: Mapping[str, Any], now: float, model: object = None) -> Call:
    action = machine.pending_action
    pending = machine.current_call
    args = build_native_arguments(machine.agent, action, pending.call.args)
    context = resolve_context(machine, secrets) if action.context else {}
    timeout_seconds = machine.spec.settings.timeout if action.timeout is None else action.timeout
    call = Call(args, context, machine.get_idempotency_key(), timeout_seconds or None, tuple(secrets), model)
    if action.preconditions:
        call.variables = pending.variables
        call.precondition_check = PreconditionCheck(
            action.preconditions,
            inputs=build_rule_inputs(action, args, context),
            now=datetime.fromtimestamp(now, timezone.utc).astimezone(machine.agent.agent_zone),
            logged_names=action.logged_variable_names,
            secret_values=[*secrets.values(), *(args.get(name) for name in action.secret_param_names)],
            pinned_variables={name: pending.variables.get(name) for name in action.pinned_variable_names},
        )
    return call


def resolve_context(
    machine: StateMachine, secrets: Mapping[str, Any], optional_keys: Collection[str] = (), action: Action | None = None
) -> dict[str, Any]:
    """Return the context values and secrets that `action`, by default the pending one, declares.

    Raise UsageError if one is missing.
    """
    action = action or machine.pending_action
    values = {**machine.context, **secrets}
    for name in action.context:
        if values.get(name) in (None, "") and name not in optional_keys:
            raise UsageError(f"{action.name} needs {name}: pass it in the dialogue's context or secrets")
    return {name: values.get(name) for name in action.context}


def redact_result(result: Result, secret_values: list[Any]) -> Result:
    if not secret_values:
        return result
    if retrieval := result.retrieval:
        passages = (
            replace(passage, text=redact_secrets(passage.text, secret_values)) for passage in retrieval.passages
        )
        retrieval = replace(retrieval, passages=tuple(passages))
    return replace(result, text=redact_secrets(result.text, secret_values), retrieval=retrieval)


class RunHandler(Effect):
    """Raises TimeoutError at the timeout. A synchronous handler cannot be stopped, and finishes in its thread."""

    __slots__ = ("call", "handler")

    def __init__(self, handler: Handler, call: Call) -> None:
        self.handler = handler
        self.call = call

    def run_sync(self) -> Any:
        if inspect.iscoroutinefunction(self.handler):
            return submit_awaitable(self.run_async()).result()
        if self.call.timeout:
            value = ThreadJob(partial(self.handler, self.call)).wait_for_result(self.call.timeout)
        else:
            value = self.handler(self.call)
        return submit_awaitable(self._await_with_timeout(value)).result() if inspect.isawaitable(value) else value

    async def run_async(self) -> Any:
        if inspect.iscoroutinefunction(self.handler):
            async with timeout(self.call.timeout):
                return await self.handler(self.call)
        value = await self._await_with_timeout(run_in_thread(partial(self.handler, self.call)))
        return await self._await_with_timeout(value) if inspect.isawaitable(value) else value

    async def _await_with_timeout(self, awaitable: Awaitable[Any]) -> Any:
        async with timeout(self.call.timeout):
            return await awaitable
