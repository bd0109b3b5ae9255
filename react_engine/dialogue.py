"""The public interface of one conversation. Every method runs the same agent loop, synchronously or asynchronously."""

from __future__ import annotations

import time
from collections.abc import AsyncGenerator, Generator, Mapping, Sequence
from contextlib import aclosing, closing
from datetime import datetime
from functools import partial
from typing import Any, Protocol, cast

from .core.audit import Step, build_audit_trail
from .core.compiled_agent import CompiledAgent
from .core.events import Event, Header, Received
from .core.outcomes import classify_value
from .core.reduced_state import ReplyKey
from .core.reply import Reply
from .core.state_machine import StateMachine
from .core.states import State
from .core.storage import Store
from .core.stream_events import Retraction, Text, TextStreamReducer
from .errors import UsageError
from .host_interface import HostInterface, MessageId, normalize_id
from .runtime.agent_loop import AgentLoop, InputCommand
from .runtime.effects import BlockingCall, EffectGenerator, aiter_outputs, arun_effects, iter_outputs, run_effects
from .runtime.handler_invoker import redact_result
from .runtime.model_adapter import ModelAdapter
from .runtime.offloading import offload_computation
from .runtime.persistence import DialoguePersistence, Observer
from .support.machine_cache import MachineCache

Timestamp = datetime | float | None
StreamEvent = Event | Text | Retraction | Reply


class DialogueAgent(Protocol):
    """What a dialogue uses of `Agent`. It is read on each operation, since the model and the actions can change."""

    compiled: CompiledAgent
    model_adapter: ModelAdapter
    store: Store | None
    observers: list[Observer]
    machine_cache: MachineCache


class Dialogue(HostInterface):
    """Created by `Agent.dialogue` and `Agent.loads`. Concurrent calls are serialized."""

    def __init__(self, agent: DialogueAgent, machine: StateMachine, secrets: Mapping[str, Any]) -> None:
        self.agent = agent
        self.offloads_computation = False  # set by `serve`: see runtime/offloading.py
        self._persistence = DialoguePersistence(machine, agent.store, agent.observers)
        self._secrets = dict(secrets)
        self._agent_loop = AgentLoop(self._persistence, self._secrets)

    # A turn

    def send(self, text: str, message_id: MessageId = None, sent_at: Timestamp = None) -> Reply:
        """Run a turn for the customer's message. A repeated `message_id` gets the same reply."""
        return cast(Reply, run_effects(self._run_turn(text, message_id, sent_at)))

    async def asend(self, text: str, message_id: MessageId = None, sent_at: Timestamp = None) -> Reply:
        return cast(Reply, await arun_effects(self._run_turn(text, message_id, sent_at)))

    def stream(self, text: str, message_id: MessageId = None, sent_at: Timestamp = None) -> Generator[str]:
        """Yield each sentence of the reply once it is validated. Afterwards, `reply` holds the other fields."""
        with closing(self.stream_events(text, message_id, sent_at)) as events:
            yield from filter(None, map(TextStreamReducer(), events))

    async def astream(self, text: str, message_id: MessageId = None, sent_at: Timestamp = None) -> AsyncGenerator[str]:
        reduce_to_text = TextStreamReducer()
        async with aclosing(self.astream_events(text, message_id, sent_at)) as events:
            async for event in events:
                if chunk := reduce_to_text(event):
                    yield chunk

    def stream_events(
        self, text: str, message_id: MessageId = None, sent_at: Timestamp = None
    ) -> Generator[StreamEvent]:
        """Yield the log's events as they occur, `Text` and `Retraction` items, and finally the `Reply`."""
        return iter_outputs(self._run_turn(text, message_id, sent_at, is_streaming=True))

    def astream_events(
        self, text: str, message_id: MessageId = None, sent_at: Timestamp = None
    ) -> AsyncGenerator[StreamEvent]:
        return aiter_outputs(self._run_turn(text, message_id, sent_at, is_streaming=True))

    # Going on after a pause

    def confirm(self, token: str, approve: bool = True) -> Reply:
        """Approve or decline the held call. A reused `token` runs nothing, and gets the same reply."""
        return cast(Reply, run_effects(self._run_command(partial(_apply_confirmation, token, approve))))

    async def aconfirm(self, token: str, approve: bool = True) -> Reply:
        return cast(Reply, await arun_effects(self._run_command(partial(_apply_confirmation, token, approve))))

    def observe(self, result: object) -> Reply:
        """Pass the `Result` or plain return value of the call that the host was asked to run."""
        return cast(Reply, run_effects(self._run_command(partial(self._apply_host_result, result))))

    async def aobserve(self, result: object) -> Reply:
        return cast(Reply, await arun_effects(self._run_command(partial(self._apply_host_result, result))))

    def resume(self) -> Reply:
        """Finish an interrupted turn. If there is none, return the last reply."""
        return cast(Reply, run_effects(self._run_command(_check_resumable)))

    async def aresume(self) -> Reply:
        return cast(Reply, await arun_effects(self._run_command(_check_resumable)))

    # One transition at a time

    def receive(self, text: str, message_id: MessageId = None, sent_at: Timestamp = None) -> None:
        """Queue a message. With a store it is durable on return, even during another worker's turn."""
        run_effects(self._enqueue_message(self._build_received_event(text, message_id, sent_at)))

    async def areceive(self, text: str, message_id: MessageId = None, sent_at: Timestamp = None) -> None:
        await arun_effects(self._enqueue_message(self._build_received_event(text, message_id, sent_at)))

    def tick(self) -> Reply | None:
        """Make one transition, and return the reply if that produced one."""
        return cast("Reply | None", run_effects(self._run_command(lambda *_: None, max_ticks=1)))

    async def atick(self) -> Reply | None:
        return cast("Reply | None", await arun_effects(self._run_command(lambda *_: None, max_ticks=1)))

    # Reading

    @property
    def id(self) -> str:
        return self._persistence.machine.header.id

    @property
    def header(self) -> Header:
        return self._persistence.get_current_machine().header

    @property
    def state(self) -> State:
        return self._persistence.get_current_machine().state

    @property
    def reply(self) -> Reply | None:
        """The latest reply."""
        reply = self._persistence.get_current_machine().last_reply
        return reply and self._persistence.copy_reply(reply)

    @property
    def events(self) -> Sequence[Event]:
        return tuple(self._persistence.get_current_machine().events)

    def audit(self) -> list[Step]:
        """Return every validated call with its outcome."""
        return build_audit_trail(self.events, self.header.context)

    def dumps(self) -> str:
        """Serialize the dialogue for `Agent.loads`, without its secrets."""
        return self._persistence.encode_log(self.agent.machine_cache)

    def __repr__(self) -> str:
        return f"<Dialogue {self.id}>"

    def _run_command(
        self, command: InputCommand, max_ticks: int | None = None, is_streaming: bool = False
    ) -> EffectGenerator[Reply | None]:
        effects = self._agent_loop.run_command(
            self.agent.compiled, self.agent.model_adapter, command, max_ticks, is_streaming
        )
        if self.offloads_computation:
            return offload_computation(effects, lambda: self._persistence.machine.events)
        return effects

    def _run_turn(
        self, text: str, message_id: MessageId, sent_at: Timestamp, is_streaming: bool = False
    ) -> EffectGenerator[Reply | None]:
        return self._run_command(
            partial(_deliver_message, self._build_received_event(text, message_id, sent_at)), is_streaming=is_streaming
        )

    def _enqueue_message(self, message: Received) -> EffectGenerator[None]:
        if store := self._persistence.store:
            yield BlockingCall(partial(self._persistence.post_message, store, message))
        else:
            yield from self._run_command(partial(_deliver_message, message), max_ticks=0)

    def _build_received_event(self, text: str, message_id: MessageId, sent_at: Timestamp) -> Received:
        """The timestamp is taken before any wait, so that a yes typed before a question cannot confirm it."""
        text = self._sanitize_text(text)
        now = time.time()
        sent_timestamp = sent_at.timestamp() if isinstance(sent_at, datetime) else sent_at
        if sent_timestamp is not None and not (isinstance(sent_timestamp, (int, float)) and sent_timestamp < now * 100):
            raise UsageError("sent_at must be a datetime, or Unix time in seconds")
        return Received(now, text, normalize_id(message_id), sent_timestamp)

    def _apply_host_result(self, result: object, machine: StateMachine, now: float) -> None:
        pending = machine.pending_call
        if not (pending and pending.executor == "host" and pending.pause_reply):
            raise UsageError("this dialogue is not waiting for the host to run an action")
        result = classify_value(result, machine.pending_action, pending.call.args, machine.spec.protocol)
        machine.record_result(now, redact_result(result, list(self._secrets.values())), now - pending.pause_reply.at)


def _deliver_message(message: Received, machine: StateMachine, now: float) -> ReplyKey | None:
    key: ReplyKey | None = None if message.message_id is None else ("message", message.message_id)
    if key is None or not machine.has_received(key):
        machine.receive_message(message)
    return key


def _apply_confirmation(token: str, approve: bool, machine: StateMachine, now: float) -> ReplyKey:
    if not isinstance(approve, bool):  # the string "no" is truthy
        raise UsageError(f"approve must be True or False, not {approve!r}")
    if not machine.has_received(("token", token)):
        machine.confirm_by_token(now, token, approve)
    return ("token", token)


def _check_resumable(machine: StateMachine, now: float) -> None:
    if machine.last_reply is None and not machine.is_reply_pending:
        raise UsageError("there is nothing to resume: no message has been sent")
