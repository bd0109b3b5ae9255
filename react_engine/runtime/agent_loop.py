"""The agent loop: tick the state machine and fetch the input that it requires, until there is a reply.

It is a generator of effects, so the synchronous, asynchronous and streaming interfaces share it.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

from ..core.compiled_agent import CompiledAgent
from ..core.reduced_state import ReplyKey
from ..core.reply import Reply
from ..core.state_machine import RequiredInput, StateMachine
from ..core.validators.violation import Violation
from ..errors import ModelError, UsageError
from .dialogue_lock import DialogueLock
from .effects import EffectGenerator
from .handler_invoker import invoke_handler, resolve_context
from .model_adapter import ModelAdapter
from .model_invoker import invoke_model
from .output_stream import OutputStream
from .persistence import DialoguePersistence
from .precondition_invoker import invoke_preconditions
from .validator_invoker import invoke_validators

logger = logging.getLogger("react_engine")

# Passes the caller's input to the machine at the given time. It may return the key of the reply to wait for.
InputCommand = Callable[[StateMachine, float], "ReplyKey | None"]


class AgentLoop:
    def __init__(self, persistence: DialoguePersistence, secrets: Mapping[str, Any]) -> None:
        self._persistence = persistence
        self._secrets = secrets
        self._dialogue_lock = DialogueLock()

    def run_command(
        self,
        agent: CompiledAgent,
        model: ModelAdapter,
        command: InputCommand,
        max_ticks: int | None = None,
        is_streaming: bool = False,
    ) -> EffectGenerator[Reply | None]:
        """Run one operation. Even if it raises, the new events are committed and the lock and lease are released."""
        persistence = self._persistence
        waiter = self._dialogue_lock.enqueue_waiter(is_streaming)
        try:
            if waiter.acquired_future:
                yield waiter
            try:
                yield from persistence.begin_operation(agent)
                stream = OutputStream(persistence.machine.events) if is_streaming else None
                reply = yield from self._run_until_reply(model, command, max_ticks, stream)
            except GeneratorExit:  # raised by the garbage collector, after which no effect can run
                raise
            except BaseException:
                yield from persistence.end_operation()
                raise
            yield from persistence.end_operation()
            if reply:
                persistence.machine.release_caches()
                reply = persistence.copy_reply(reply)
        finally:
            self._dialogue_lock.release_waiter(waiter)
        if stream and reply:
            yield from stream.emit_remainder(reply.text)
        return reply

    def _run_until_reply(
        self, model: ModelAdapter, command: InputCommand, max_ticks: int | None, stream: OutputStream | None
    ) -> EffectGenerator[Reply | None]:
        machine = self._persistence.machine
        spec = machine.spec
        previous_reply = machine.last_reply
        deadline = time.monotonic() + spec.settings.deadline
        reply_key = command(machine, time.time())
        tick_count = 0
        while tick_count != max_ticks and not _has_reply(machine, reply_key, previous_reply):
            tick_count += 1
            if spec.validators:
                yield from invoke_validators(machine, list(self._secrets.values()))
            if spec.has_context_actions and machine.is_about_to_dispatch and machine.pending_action.context:
                self._check_context(machine)
            required_input = machine.tick(time.time())
            if required_input is RequiredInput.MODEL:
                yield from self._run_model_step(machine, model, deadline, stream)
            elif required_input is RequiredInput.HANDLER:
                if self._persistence.store and not machine.is_call_read_only:
                    yield from self._persistence.commit_if_needed()
                yield from invoke_handler(machine, self._secrets, time.time, model.model)
            elif required_input is RequiredInput.PRECONDITIONS:
                yield from invoke_preconditions(machine, self._secrets, time.time)
            elif required_input is RequiredInput.EXTERNAL:
                break
            if stream:
                yield from stream.emit_new_events()
        if reply_key:
            return machine.get_reply(reply_key)
        return machine.last_reply if max_ticks is None or machine.last_reply is not previous_reply else None

    def _run_model_step(
        self, machine: StateMachine, model: ModelAdapter, deadline: float, stream: OutputStream | None
    ) -> EffectGenerator[None]:
        if self._persistence.store:
            yield from self._persistence.commit_if_needed()
        try:
            yield from invoke_model(machine, model, time.time, deadline, stream)
        except (ModelError, UsageError) as error:
            # A host that saves the dialogue after `send` returns would lose the write if this raised.
            if not machine.has_unreported_write:
                raise
            logger.error("The model failed after a write: %s", error)
            machine.abort_turn(time.time(), "model_error")

    def _check_context(self, machine: StateMachine) -> None:
        """Raise for a missing context value before the customer is asked to confirm a call that cannot run."""
        try:
            resolve_context(machine, self._secrets, optional_keys=machine.spec.context_providers)
        except UsageError as error:
            if not machine.has_unreported_write:
                raise
            logger.error("A call after a write cannot run: %s", error)
            machine.reject_call(
                time.time(), Violation("condition", "not_wanted", {"name": machine.pending_action.name})
            )


def _has_reply(machine: StateMachine, reply_key: ReplyKey | None, previous_reply: Reply | None) -> bool:
    if reply_key:
        return machine.get_reply(reply_key) is not None
    return machine.last_reply is not previous_reply and not machine.has_queued_message
