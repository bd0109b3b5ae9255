"""The fields of a dialogue's state. `dialogue_state.py` and `host_reducers.py` update them for each event."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from . import events
from .content_filter import ContentFilterState
from .events import Event, Header
from .history_entries import ApprovalNotice, HistoryEntry
from .host_state import HostState
from .reply import Reply
from .results import Outcome
from .sources import GroundingSources
from .states import INITIAL, WAITING, State
from .turn_state import PendingCall, TurnState

ReplyKey = tuple[Literal["message", "token", "approval"], str]  # an input that gets the same reply if it is repeated


class QueuedMessage(NamedTuple):
    event_index: int
    message: events.Received


class ReducedState:
    def __init__(self, header: Header) -> None:
        self.header = header
        self.events: list[Event] = []
        self.state: State = INITIAL
        self.host = HostState.from_header(header)
        self.secret_values: list[Any] = []  # arguments of `secret` parameters
        self.reset_customer_state()

    def reset_customer_state(self) -> None:
        """Initialize everything that must not outlast a change of customer."""
        self.turn = TurnState()
        self.sources = GroundingSources(self.host.facts)
        self.history: list[HistoryEntry] = []
        self.approval_notices: list[ApprovalNotice] = []  # those of `history`
        self.content_filter = ContentFilterState()
        self.context_window: int | None = None  # from the latest `Resized`
        self.inbox: list[QueuedMessage] = []
        self.mid_turn_message_count = 0  # the messages in `inbox` that arrived during a turn
        self.request_text = ""  # the latest request, with the replies to questions about it
        self.request_source_index = 0  # where that request begins in `sources.entries`
        self.follow_up = ""  # the request that came with the latest yes
        self.outcomes_by_action: dict[str, Outcome] = {}  # for the latest request
        self.successful_arguments: dict[str, set[str]] = {}  # by action
        self.write_results: dict[str, events.Observed] = {}  # by call id: the writes that took effect, or may have
        self.pending_call: PendingCall | None = None
        self.final_event: events.Drafted | events.Concluded | None = None
        self.reports: list[events.Reported] = []  # not yet shown to the customer
        self.last_reply: Reply | None = None
        self.replies_by_key: dict[ReplyKey, Reply | None] = {}  # None until the reply exists
        self.pending_reply_keys: list[ReplyKey] = []
        self._unresolved_keys: dict[str, str] = {}  # idempotency keys of calls whose effect is still intended
        self._retryable_reports: dict[str, events.Reported] = {}  # by call id
        self._last_write_id = ""
        self._reply_start_index = len(self.events)

    @property
    def is_awaiting_input(self) -> bool:
        """Whether only the customer or the host can advance the dialogue."""
        return self.state is INITIAL or (self.state is WAITING and self.current_call.pause_reply is not None)

    @property
    def current_call(self) -> PendingCall:
        if self.pending_call is None:
            raise ValueError(f"no call is pending in the state {self.state}")
        return self.pending_call

    def dequeue_message(self) -> events.Received:
        if not self.inbox:
            raise ValueError("the inbox is empty, so no message can be taken")
        message = self.inbox.pop(0).message
        self.mid_turn_message_count = min(self.mid_turn_message_count, len(self.inbox))
        if message.message_id is not None:
            self.pending_reply_keys.append(("message", message.message_id))
        return message

    def await_reply(self, key: ReplyKey) -> None:
        self.pending_reply_keys.append(key)
        self.replies_by_key[key] = None
