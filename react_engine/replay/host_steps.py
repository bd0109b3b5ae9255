"""Replays the host's inputs in a log, and describes them in a diff."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..core import event_codec, events
from ..core.results import to_text
from ..core.state_machine import StateMachine
from ..errors import UsageError
from .steps import ReplayStep


def apply_host_input(
    machine: StateMachine, event: events.Event, recorded: Sequence[ReplayStep], replayed: Sequence[ReplayStep]
) -> None:
    """Raise UsageError if the replay has diverged so that `event` does not apply."""
    if isinstance(event, events.ApprovalResolved):
        # Tokens depend on log indexes and timestamps, so requests are paired by their order.
        tokens = dict(zip(_list_approval_tokens(recorded), _list_approval_tokens(replayed), strict=False))
        if event.token not in tokens:
            raise UsageError("a call that awaited approval in the recording does not in the replay")
        event = replace(event, token=tokens[event.token])
    machine.host.replay_input(event)


def describe_host_input(event: events.Event) -> str:
    name = event_codec.get_stored_name(event).replace("_", " ")
    if isinstance(event, (events.Notified, events.OperatorReplied)):
        return f"({name}) {event.text}"
    if isinstance(event, events.ContextChanged):
        return f"({name}) {to_text(event.context)}"
    if isinstance(event, events.FactsChanged):
        return f"({name}) {to_text(event.facts)}"
    if isinstance(event, events.ApprovalResolved):
        return f"({'approved' if event.approve else 'not approved'}) {event.approver}"
    return f"({name})"


def _list_approval_tokens(steps: Sequence[ReplayStep]) -> list[str]:
    return list(dict.fromkeys(step.approval_token for step in steps if step.approval_token))
