"""The methods of `Dialogue` by which the host takes part: events, context, facts, handoff and approval."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any, cast

from .core.redaction import redact_json, redact_secrets
from .core.reduced_state import ReplyKey
from .core.reply import ApprovalRequest, Reply
from .core.state_machine import StateMachine
from .core.values import copy_as_json, replace_lone_surrogates
from .errors import StoreError, UsageError
from .runtime.agent_loop import InputCommand
from .runtime.effects import EffectGenerator, arun_effects, run_effects
from .runtime.handler_invoker import resolve_context
from .runtime.persistence import DialoguePersistence

MAX_MESSAGE_LENGTH = 100_000  # characters

MessageId = str | int | None
Values = Mapping[str, Any]


class HostInterface(ABC):
    """Each operation waits for a turn in progress, calls no model, and is durable on return if there is a store."""

    _persistence: DialoguePersistence
    _secrets: dict[str, Any]

    def add_event(self, text: str, event_id: MessageId = None) -> None:
        """Tell the model of something that happened outside the dialogue. A repeated `event_id` is ignored."""
        run_effects(self._add_event(text, event_id))

    async def aadd_event(self, text: str, event_id: MessageId = None) -> None:
        await arun_effects(self._add_event(text, event_id))

    def update_facts(self, values: Values) -> None:
        """Merge `values` into the facts. None removes a key."""
        run_effects(self._update_facts(values))

    async def aupdate_facts(self, values: Values) -> None:
        await arun_effects(self._update_facts(values))

    def update_context(self, values: Values, *, secrets: Values | None = None, same_customer: bool = False) -> None:
        """Merge `values` into the context, and void a pending confirmation. None removes a key.

        Replacing or removing a value is a change of customer unless `same_customer` is set. It discards the history,
        facts, secrets and approval requests of the earlier customer.
        """
        run_effects(self._update_context(values, secrets, same_customer))

    async def aupdate_context(
        self, values: Values, *, secrets: Values | None = None, same_customer: bool = False
    ) -> None:
        await arun_effects(self._update_context(values, secrets, same_customer))

    def start_handoff(self) -> Reply | None:
        """Hand the dialogue to an operator. Return the reply that says so, or None if it is already in handoff."""
        return cast("Reply | None", run_effects(self._start_handoff()))

    async def astart_handoff(self) -> Reply | None:
        return cast("Reply | None", await arun_effects(self._start_handoff()))

    def add_operator_message(self, text: str, message_id: MessageId = None) -> None:
        """Log what the operator told the customer. A repeated `message_id` is ignored."""
        run_effects(self._add_operator_message(text, message_id))

    async def aadd_operator_message(self, text: str, message_id: MessageId = None) -> None:
        await arun_effects(self._add_operator_message(text, message_id))

    def end_handoff(self) -> None:
        """Hand the dialogue back to the model, which sees what was said in the meantime."""
        run_effects(self._end_handoff())

    async def aend_handoff(self) -> None:
        await arun_effects(self._end_handoff())

    def resolve_approval(self, token: str, approve: bool, approver: str) -> Reply:
        """Run or refuse a call that awaits approval. A reused `token` runs nothing, and gets the same reply."""
        return cast(Reply, run_effects(self._resolve_approval(token, approve, approver)))

    async def aresolve_approval(self, token: str, approve: bool, approver: str) -> Reply:
        return cast(Reply, await arun_effects(self._resolve_approval(token, approve, approver)))

    @property
    def context(self) -> Values:
        """The current context. `header.context` is the initial one."""
        return dict(self._persistence.get_current_machine().context)

    @property
    def in_handoff(self) -> bool:
        return self._persistence.get_current_machine().is_in_handoff

    @property
    def approval_requests(self) -> list[ApprovalRequest]:
        """The calls that await approval, oldest first."""
        return self._persistence.get_current_machine().list_approval_requests()

    @abstractmethod
    def _run_command(
        self, command: InputCommand, max_ticks: int | None = None, is_streaming: bool = False
    ) -> EffectGenerator[Reply | None]: ...

    def _add_event(self, text: str, event_id: MessageId) -> EffectGenerator[Reply | None]:
        text = self._sanitize_text(text)
        return self._run_command(lambda machine, now: machine.host.add_event(now, text, normalize_id(event_id)), 0)

    def _update_facts(self, values: Values) -> EffectGenerator[Reply | None]:
        facts = redact_json(copy_as_json(values, str), list(self._secrets.values()))
        return self._run_command(lambda machine, now: machine.host.update_facts(now, facts), 0)

    def _update_context(self, values: Values, secrets: Values | None, is_same_customer: bool) -> EffectGenerator[None]:
        context = copy_as_json(values, None)

        def apply_update(machine: StateMachine, now: float) -> None:
            customer_start_index = machine.customer_start_index
            machine.host.update_context(now, context, is_same_customer)
            self._persistence.access_context = machine.host_context
            if machine.customer_start_index != customer_start_index:
                self._secrets.clear()
            self._secrets.update(secrets or {})

        previous_context = self._persistence.access_context
        previous_secrets = dict(self._secrets)
        try:
            yield from self._run_command(apply_update, 0)
        except StoreError:  # the change was rolled back
            self._persistence.access_context = previous_context
            self._secrets.clear()
            self._secrets.update(previous_secrets)
            raise

    def _start_handoff(self) -> EffectGenerator[Reply | None]:
        return self._run_command(lambda machine, now: machine.host.start_handoff(now), 0)

    def _add_operator_message(self, text: str, message_id: MessageId) -> EffectGenerator[Reply | None]:
        text = self._sanitize_text(text)
        key = normalize_id(message_id)
        return self._run_command(lambda machine, now: machine.host.add_operator_message(now, text, key), 0)

    def _end_handoff(self) -> EffectGenerator[Reply | None]:
        return self._run_command(lambda machine, now: machine.host.end_handoff(now), 0)

    def _resolve_approval(self, token: str, approve: bool, approver: str) -> EffectGenerator[Reply | None]:
        if not isinstance(approve, bool):  # the string "no" is truthy
            raise UsageError(f"approve must be True or False, not {approve!r}")
        if not (isinstance(approver, str) and approver.strip()):
            raise UsageError(f"approver must be a str that names who decided, not {approver!r}")
        return self._run_command(partial(self._apply_decision, str(token), approve, self._sanitize_text(approver)))

    def _apply_decision(self, token: str, approve: bool, approver: str, machine: StateMachine, now: float) -> ReplyKey:
        if machine.has_received(("approval", token)):
            return ("approval", token)
        action_names = {request.token: request.action for request in machine.list_approval_requests()}
        if approve and (action := machine.spec.actions.get(action_names.get(token, ""))):
            resolve_context(machine, self._secrets, action=action)  # raises while the request can still wait
        machine.host.resolve_approval(now, token, approve, approver)
        return ("approval", token)

    def _sanitize_text(self, text: str) -> str:
        """Return `text` as it may be logged: with secrets masked, and encodable as UTF-8."""
        if not isinstance(text, str) or len(text) > MAX_MESSAGE_LENGTH:
            raise UsageError(f"a message must be a str of at most {MAX_MESSAGE_LENGTH:,} characters")
        if self._secrets:
            text = redact_secrets(text, list(self._secrets.values()))
        return replace_lone_surrogates(text)


def normalize_id(message_id: MessageId) -> str | None:
    return None if message_id in (None, "") else str(message_id)
