"""Keeps the state machines of long dialogues, so that reopening one does not apply its whole log again.

A machine has one owner at a time: it passes to a new owner only after the previous one has been garbage-collected.
An entry can always be discarded, since the log has the same state.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..core.compiled_agent import CompiledAgent
from ..core.events import Event
from ..core.state_machine import StateMachine
from .forks import ProcessLocal

MIN_EVENT_COUNT = 50  # a shorter log is about as cheap to apply as an entry is to validate
MAX_CACHE_BYTES = 64 * 1024 * 1024  # by `_estimate_bytes`; the least recently used entries are evicted
_BYTES_PER_EVENT = 600
_BYTES_PER_CHARACTER = 4  # the event, the sources and the prompt can each hold a copy of a text


@dataclass(slots=True)
class CacheEntry:
    machine: StateMachine
    owner: weakref.ref[object]
    event_count: int  # when the entry was stored; a machine with later events is stale
    byte_count: int
    log_text: str  # the encoded log, if the owner supplied it


@dataclass(slots=True)
class _CacheState:
    entries: dict[str, CacheEntry] = field(default_factory=dict)  # least recently used first
    byte_count: int = 0
    lock: threading.RLock = field(default_factory=threading.RLock)

    def remove_entry(self, key: str) -> CacheEntry | None:
        if entry := self.entries.pop(key, None):
            self.byte_count -= entry.byte_count
        return entry


class MachineCache:
    """Thread-safe, and empty in a forked child."""

    def __init__(self) -> None:
        self._state = ProcessLocal(_CacheState)

    def put_machine(self, key: str, machine: StateMachine, owner: object, event_count: int, log_text: str = "") -> None:
        """Store `machine`, whose first `event_count` events are saved. `owner` may continue to use it."""
        if event_count < MIN_EVENT_COUNT:
            return
        state = self._state.get()
        with state.lock:
            previous = state.remove_entry(key)
            if previous and previous.machine is machine:
                byte_count = previous.byte_count + _estimate_bytes(machine.events[previous.event_count : event_count])
            else:
                byte_count = _estimate_bytes(machine.events[:event_count])
            if byte_count > MAX_CACHE_BYTES:
                return
            state.entries[key] = CacheEntry(machine, weakref.ref(owner), event_count, byte_count, log_text)
            state.byte_count += byte_count
            while state.byte_count > MAX_CACHE_BYTES:
                state.remove_entry(next(iter(state.entries)))

    def get_entry(self, key: str) -> CacheEntry | None:
        return self._state.get().entries.get(key)

    def acquire_machine(self, key: str, agent: CompiledAgent, owner: object, log_text: str = "") -> StateMachine | None:
        """Pass the machine to `owner`, unless it is in use, is stale, or has another `agent` or `log_text`."""
        state = self._state.get()
        with state.lock:
            entry = state.entries.get(key)
            if entry is None or entry.owner() is not None or entry.log_text != log_text:
                return None
            machine = entry.machine
            if len(machine.events) != entry.event_count:
                return None
            if agent.with_timezone(machine.header.timezone) is not machine.agent:
                return None
            entry.owner = weakref.ref(owner)
            return machine

    def clear_entries(self) -> None:
        state = self._state.get()
        with state.lock:
            state.entries.clear()
            state.byte_count = 0


def _estimate_bytes(events: Sequence[Event]) -> int:
    character_count = sum(len(getattr(event, "text", "")) for event in events)
    return len(events) * _BYTES_PER_EVENT + character_count * _BYTES_PER_CHARACTER
