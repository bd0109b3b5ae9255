"""Decides which handlers a replay runs: declared reads, and `sql` writes on a disposable database."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.actions import Action
from ..core.results import Outcome
from ..core.state_machine import StateMachine

if TYPE_CHECKING:
    from .sandbox import DatabaseSandbox


class HandlerInputs(NamedTuple):
    """Values for real handlers. They override the recording's context."""

    context: Mapping[str, Any]
    secrets: Mapping[str, Any]
    sandbox: DatabaseSandbox | None = None
    is_sandbox_only: bool = False  # for `Expect: rows` without --handlers: only SQL on `sandbox` runs


class HandlerPolicy:
    """The policy of one dialogue. `add_note` receives the reason for each handler that is skipped."""

    def __init__(self, inputs: HandlerInputs, add_note: Callable[[str], None]) -> None:
        self.stop_reason = ""  # set by a skipped write, since later results would not reflect it
        self.unchecked_write: str | None = None  # the `sql` write that was skipped for lack of an option
        self._inputs = inputs
        self._add_note = add_note

    def should_run_handler(self, machine: StateMachine, recorded_status: Outcome | None) -> bool:
        if self.stop_reason:
            return False
        action = machine.pending_action
        pending = machine.current_call
        is_local = pending.executor == "handler" and action.handler is not None
        is_sandboxed = is_local and self._inputs.sandbox is not None and self._inputs.sandbox.covers_action(action)
        is_sql_write = _is_sql_write(action)
        is_risky = action.risk != "low" or pending.risk != "low" or is_sql_write
        available_names = {*machine.context, *self._inputs.secrets}
        missing_name = next((name for name in action.context if name not in available_names), None)
        if is_sql_write and not is_sandboxed:
            self.unchecked_write = action.name
            return self._stop_handlers(action, "writes to a real database (see --database)")
        if self._inputs.is_sandbox_only and not is_sandboxed and action.is_read_only and not is_risky:
            return False
        if not self.allows_preconditions(action):
            return self._stop_handlers(action, "has a Python precondition (see --handlers)")
        if is_risky and not is_sandboxed:
            return self._stop_handlers(action, "is risky")
        if not is_local:
            self._add_note(f"{action.name} has no handler here, and did not run")
            return False
        if not is_sandboxed and not action.is_read_only:
            return self._stop_handlers(action, "may write, since it does not declare `risk: low`")
        if missing_name:
            reason = f"needs {missing_name} (see --context and --secret)"
            if is_sql_write:
                self.unchecked_write = action.name
                return self._stop_handlers(action, reason)
            self._add_note(f"{action.name} {reason}, and did not run")
            return False
        # A real handler would not reproduce a timeout or another transient error.
        if is_sql_write and recorded_status is Outcome.UNKNOWN:
            return self._stop_handlers(action, "was recorded with an unknown outcome")
        return recorded_status is not Outcome.RETRYABLE_ERROR

    def allows_preconditions(self, action: Action) -> bool:
        """Whether the preconditions of `action` may perform I/O."""
        has_function = any(precondition.function for precondition in action.preconditions)
        return not (self.stop_reason or (self._inputs.is_sandbox_only and has_function))

    def _stop_handlers(self, action: Action, reason: str) -> bool:
        self.stop_reason = f"{action.name} {reason}, so from there on no handler ran"
        self._add_note(self.stop_reason)
        return False


def _is_sql_write(action: Action) -> bool:
    """The statement decides, even if the action declares `risk: low`."""
    from ..handlers.sql.handler import SqlHandler

    return isinstance(action.handler, SqlHandler) and action.handler.is_write
