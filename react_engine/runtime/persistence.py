"""Synchronizes a dialogue's state machine with its store, its log file and its observers."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Protocol, cast

from ..core import event_codec
from ..core.compiled_agent import CompiledAgent
from ..core.events import Dispatched, Event, Generated, Header, Imported, Received
from ..core.reply import Reply
from ..core.state_machine import StateMachine
from ..core.storage import Claim, Store
from ..errors import StoreError, UsageError
from ..support.machine_cache import MachineCache
from .effects import BlockingCall, EffectGenerator, InlineCall, Sleep
from .log_file_writer import LogFileWriter

logger = logging.getLogger("react_engine")

INITIAL_LEASE_POLL_SECONDS = 0.005
MAX_LEASE_POLL_SECONDS = 0.25

# Called with the whole log and the index of its first new event.
Observer = Callable[[Header, Sequence[Event], int], None]


class CachingStore(Protocol):
    """The optional members with which a `Store` has its long dialogues cached. `SqlStore` has them."""

    machine_cache: MachineCache

    def read_suffix(self, header: Header, cached_header: Header, known: int) -> Sequence[Event] | None: ...


class DialoguePersistence:
    def __init__(self, machine: StateMachine, store: Store | None, observers: Sequence[Observer]) -> None:
        self.machine = machine
        self.store = store
        self.access_context = machine.host_context  # the customer for whom this object was opened
        self._observers = observers
        self._lease: Claim | None = None
        self._stored_event_count = 0
        self._published_event_count = len(machine.events)  # observers are not told of loaded or imported events
        self._needs_initial_load = store is not None
        self._caching_store = cast(CachingStore, store) if hasattr(type(store), "read_suffix") else None
        self._reply_copies: dict[int, tuple[Reply, Reply]] = {}  # the original and its copy, by the original's id
        record_directory = machine.spec.settings.record
        self._log_file_writer = LogFileWriter(record_directory) if record_directory else None

    def get_current_machine(self) -> StateMachine:
        """Return the machine for reading. The first access to a stored dialogue loads it."""
        self._restore_cached_machine()
        if self._needs_initial_load and self.store:
            stored = self.store.read(self.machine.header)
            if stored and self._needs_initial_load:  # another thread may have loaded it during the read
                self._sync_from_store(stored[0], 0, stored[1])
                self._cache_machine()
        return self.machine

    def copy_reply(self, reply: Reply) -> Reply:
        """Return the caller's copy of `reply`. The original stays in the machine, which may pass to another owner."""
        if id(reply) not in self._reply_copies:
            args = deepcopy(reply.args) if reply.args is not None else None
            copy = replace(reply, args=args, figures=dict(reply.figures), events=reply.events[:])
            self._reply_copies[id(reply)] = (reply, copy)
        return self._reply_copies[id(reply)][1]

    def encode_log(self, cache: MachineCache) -> str:
        """Return the text for `dumps`. Without a store, `cache` keeps it and the machine for `Agent.loads`."""
        machine = self.get_current_machine()
        events = machine.events[:]
        key = event_codec.encode_header(machine.header)
        entry = cache.get_entry(key)
        if entry and entry.machine is machine:
            log_text = entry.log_text + "".join(
                f"{event_codec.encode_event(event)}\n" for event in events[entry.event_count :]
            )
        else:
            log_text = event_codec.encode_log(machine.header, events)
        if self.store is None:
            cache.put_machine(key, machine, self, len(events), log_text)
        return log_text

    def begin_operation(self, agent: CompiledAgent) -> EffectGenerator[None]:
        """Acquire the lease, and apply changes of the agent and events from other workers."""
        if agent.with_timezone(self.machine.header.timezone) is not self.machine.agent:
            self.machine = StateMachine(agent, self.machine.header, self.machine.events)
        if self.store is None:
            return
        if self._lease:  # the previous operation was abandoned together with its event loop
            yield from self.end_operation()
        timeout = 2 * agent.spec.settings.deadline
        deadline = time.monotonic() + timeout
        poll_seconds = INITIAL_LEASE_POLL_SECONDS
        while not (yield BlockingCall(partial(self._try_acquire_lease, self.store))):
            if time.monotonic() > deadline:
                raise StoreError(
                    f"timed out after {timeout:g} s (2 * deadline) waiting for the lease on dialogue"
                    f" {self.machine.header.id!r}, which another worker holds"
                )
            poll_seconds = min(poll_seconds * 1.5, MAX_LEASE_POLL_SECONDS)
            yield Sleep(poll_seconds)

    def commit_if_needed(self) -> EffectGenerator[None]:
        """Commit the new events, unless repeating them after a crash would be harmless."""
        if self._lease and not _is_safe_to_repeat(self.machine.events[self._stored_event_count :]):
            yield BlockingCall(partial(self._commit_events, self._lease, release=False))

    def end_operation(self) -> EffectGenerator[None]:
        """Commit, release the lease, and publish the new events."""
        if self._lease:
            yield BlockingCall(partial(self._commit_events, self._lease, release=True))
            self._cache_machine()
        elif self.store:
            return
        header = self.machine.header
        events = self.machine.events
        start_index = self._published_event_count
        if start_index >= len(events):
            return
        self._published_event_count = len(events)
        if self._log_file_writer:
            yield BlockingCall(partial(self._log_file_writer.write_events, header, events))
        for observer in self._observers:
            try:
                yield InlineCall(partial(observer, header, events, start_index))
            except Exception:
                logger.exception("An observer of dialogue %s failed", header.id)

    def post_message(self, store: Store, message: Received) -> None:
        header = self.machine.header
        if self.machine.customer_start_index:  # the header holds an earlier customer's context
            header = replace(header, context=self.access_context)
        store.post(header, message)

    def _cache_machine(self) -> None:
        if store := self._caching_store:
            store.machine_cache.put_machine(self.machine.header.id, self.machine, self, self._stored_event_count)

    def _restore_cached_machine(self) -> None:
        """Take over a cached machine if the stored log continues its events. Otherwise the full load follows."""
        store = self._caching_store
        if not (store and self._needs_initial_load):
            return
        header = self.machine.header
        machine = store.machine_cache.acquire_machine(header.id, self.machine.agent, self)
        if machine is None or (suffix := store.read_suffix(header, machine.header, len(machine.events))) is None:
            return
        try:
            machine.append_events(suffix)
        except ValueError:  # the full load reports the damage
            store.machine_cache.clear_entries()
            return
        if self._needs_initial_load and machine.accepts_context(self.access_context):
            self.machine = machine
            self._stored_event_count = len(machine.events)
            self._published_event_count = len(machine.events)
            self._needs_initial_load = False
            self._cache_machine()

    def _try_acquire_lease(self, store: Store) -> bool:
        self._restore_cached_machine()
        lease = store.claim(self.machine.header, self._stored_event_count)
        if lease is None:
            return False
        try:
            self._sync_from_store(lease.header, lease.start, lease.events)
        except BaseException:
            lease.release()
            raise
        self._lease = lease
        for message in lease.posted:
            if not self._is_logged(message):  # the store delivers at least once
                self.machine.receive_message(message)
        return True

    def _is_logged(self, message: Received) -> bool:
        if message.message_id is None:
            return message in self.machine.events
        return self.machine.has_received(("message", message.message_id))

    def _sync_from_store(self, header: Header, start_index: int, stored_events: Sequence[Event]) -> None:
        """The stored log is authoritative, so a stale copy cannot revert it. Only an empty one takes local events."""
        machine = self.machine
        events = stored_events
        if not start_index and not stored_events:
            if header == machine.header:
                events = machine.events
            elif not self._stored_event_count:  # another worker created the dialogue and committed nothing
                events = [event for event in machine.events if isinstance(event, Imported)]
        try:
            if start_index:
                machine.append_events(stored_events)
            elif events or machine.events or header != machine.header:
                self.machine = StateMachine(machine.agent, header, events)
        except ValueError as error:
            self._roll_back(start_index or len(machine.events))
            raise StoreError(f"stored dialogue {header.id!r} is damaged: {error}") from None
        if not self.machine.accepts_context(self.access_context):
            self.machine = machine
            self._roll_back(start_index or len(machine.events))
            raise UsageError(f"dialogue {header.id!r} now has another customer's context")
        self._stored_event_count = start_index + len(stored_events)
        self._published_event_count = len(self.machine.events)
        self._needs_initial_load = False

    def _roll_back(self, event_count: int) -> None:
        machine = self.machine
        self.machine = StateMachine(machine.agent, machine.header, machine.events[:event_count])

    def _commit_events(self, lease: Claim, release: bool) -> None:
        events = self.machine.events[self._stored_event_count :]
        self._lease = None
        try:
            lease.commit(events, unfinished=self.machine.is_reply_pending, release=release)
        except BaseException:
            # If these events were stored later, the log would show a started call that never ran.
            self._roll_back(max(self._stored_event_count, self._published_event_count))
            with suppress(StoreError):
                lease.release()
            raise
        self._stored_event_count += len(events)
        self._lease = None if release else lease


def _is_safe_to_repeat(events: Sequence[Event]) -> bool:
    """Whether `events` came only from the model and from declared reads. External input would be the first event."""
    if not events:
        return True
    dispatches = (event for event in events if isinstance(event, Dispatched))
    return isinstance(events[0], Generated) and all(event.risk == "low" and event.risk_declared for event in dispatches)
