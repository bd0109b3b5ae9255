"""Resolves a request to a dialogue. The stored log is authoritative; the request's history is untrusted.

Each reply ends with a continuation token, which signs the reply text, event index and caller with the dialogue's random
seed. A history is authentic if its last reply has a valid signature and all earlier messages occur in the log in order.
Whitespace, system messages and omitted turns are ignored.

An authentic history continues its dialogue if it ends with the latest reply. A message that was already sent from the
same event index gets its original reply. Any other history starts a new dialogue, with no pending call and without its
tool messages. Only a valid signature or an idempotency key, never equal text, makes a request a repeat.

With an `x-conversation-id` header no tokens are sent, and the id and the caller select the dialogue. A confirmation is
then accepted only if the history is in the log and ends with the latest reply, or if the request has an idempotency key
and no history.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hmac import compare_digest
from itertools import takewhile

from starlette.exceptions import HTTPException

from ..agent import Agent
from ..core.events import Event, Imported, OperatorReplied, Received, Replied
from ..core.redaction import redact_secrets
from ..core.reply import Reply
from ..dialogue import Dialogue
from ..errors import UsageError
from .auth import Caller
from .marks import ID_DIGITS, SIGNATURE_DIGITS, ContinuationToken
from .openai_format import ChatMessage, ChatRequest
from .unprompted_messages import find_prompted_reply_indexes, find_unprompted_messages

_MESSAGE_SEPARATOR = "\n\n"  # joins consecutive user messages


@dataclass(slots=True)
class ResolvedTurn:
    dialogue: Dialogue
    text: str
    message_id: str
    # The time of the reply that the message responds to. The message cannot confirm a call held after that time.
    sent_at: float | None = None
    prefix: str = ""  # the unprompted messages that precede the reply


class DialogueResolver:
    def __init__(self, agent: Agent, caller: Caller, chat_request: ChatRequest) -> None:
        if secrets := list(caller.secrets.values()):  # match the redacted log, and keep secrets out of imported history
            history = [message._replace(text=redact_secrets(message.text, secrets)) for message in chat_request.history]
            chat_request = replace(
                chat_request,
                history=history,
                new_messages=[redact_secrets(text, secrets) for text in chat_request.new_messages],
            )
        self._agent = agent
        self._caller = caller
        self._chat_request = chat_request
        self._scope = _compute_digest(agent.spec.name, caller.context, chat_request.user)

    def resolve_turn(self) -> ResolvedTurn:
        """Performs blocking store I/O."""
        caller = self._caller
        history = self._chat_request.history
        if caller.conversation_id:
            return self._resolve_named_conversation(caller.conversation_id)
        deduplication_key = caller.idempotency_key
        if history and (token := history[-1].continuation_token):
            dialogue, events = self._load_dialogue(token.dialogue_id)
            if events and self._has_valid_signature(dialogue, history[-1]):
                if turn := self._continue_dialogue(dialogue, events, token.event_index):
                    return turn
                deduplication_key = token.signature
        dialogue_id = (
            _compute_digest("new", self._scope, deduplication_key, self._get_normalized_messages())
            if deduplication_key
            else os.urandom(ID_DIGITS // 2).hex()
        )
        if deduplication_key:
            self._load_own_dialogue(dialogue_id)
        return self._start_dialogue(dialogue_id, "first")

    def create_detached_turn(self, agent: Agent) -> ResolvedTurn:
        """Return a turn of `agent`, which has no store, in a new dialogue seeded with the request's history."""
        return self._start_dialogue(None, "first", agent)

    def build_token_suffix(self, dialogue: Dialogue, reply: Reply, sent_text: str) -> str:
        """Return the continuation token to append to `sent_text`, which includes any retracted stream text."""
        if self._caller.conversation_id:
            return ""
        # After a repeated message `reply` is not the latest reply, so locate it by its last event.
        event_index = 1 + next(
            event_index for event_index, event in enumerate(dialogue.events) if event is reply.events[-1]
        )
        signature = self._compute_signature(dialogue, event_index, sent_text)
        return ContinuationToken(dialogue.id, event_index, signature).format_suffix(sent_text)

    def _continue_dialogue(self, dialogue: Dialogue, events: Sequence[Event], event_index: int) -> ResolvedTurn | None:
        if event_index >= len(events) or not self._is_authentic_history(dialogue, events[: event_index + 1]):
            return None
        later_events = events[event_index + 1 :]
        *earlier_messages, last_message = self._chat_request.new_messages
        message_id = _compute_digest(
            event_index, [_collapse_whitespace(text) for text in self._chat_request.new_messages]
        )
        received = [event for event in later_events if isinstance(event, Received)]
        has_later_reply = bool(find_prompted_reply_indexes(later_events))
        if has_later_reply and all(event.message_id != message_id for event in received):
            return None
        # A client resends a message whose turn failed, although the log already has it.
        logged = {part for event in received for part in _split_joined_message(event.text)}
        text = _MESSAGE_SEPARATOR.join(
            [*(text for text in earlier_messages if _collapse_whitespace(text) not in logged), last_message]
        )
        return ResolvedTurn(dialogue, text, message_id, events[event_index].at, self._build_prefix(events, message_id))

    def _is_authentic_history(self, dialogue: Dialogue, events: Sequence[Event]) -> bool:
        transcript = _iter_transcript(events)
        for message in self._chat_request.history:
            text = message.text
            if message.role == "tool" and isinstance(events[0], Imported):
                continue  # tool messages were omitted when the history was imported
            if (
                message.continuation_token
                and message.continuation_token.event_index < len(events)
                and self._has_valid_signature(dialogue, message)
            ):
                replied = events[message.continuation_token.event_index]
                text = replied.text if isinstance(replied, Replied) else text
            # Without a signature, compare by suffix: a streamed reply may start with retracted sentences.
            matches = str.endswith if self._caller.conversation_id and message.role == "assistant" else str.__eq__
            text = _collapse_whitespace(text)
            # consumes the iterator, which enforces the order
            if not any(role == message.role and matches(text, logged) for role, logged in transcript):
                return False
        return True

    def _resolve_named_conversation(self, conversation_id: str) -> ResolvedTurn:
        dialogue_id = _compute_digest("named", self._scope, conversation_id)
        history = self._chat_request.history
        idempotency_key = self._caller.idempotency_key
        message_id = (
            _compute_digest(idempotency_key, self._chat_request.new_messages[-1])
            if idempotency_key
            else _compute_digest(self._get_normalized_messages())
        )
        dialogue, events = self._load_own_dialogue(dialogue_id)
        if not events:
            return self._start_dialogue(dialogue_id, message_id)
        latest_reply = next((event for event in reversed(events) if isinstance(event, Replied)), None)
        if history:
            has_latest_reply = (
                latest_reply
                and _is_shown_reply(history[-1].text, latest_reply.text, events)
                and self._is_authentic_history(dialogue, events)
            )
        else:
            has_latest_reply = bool(idempotency_key)
            is_duplicate = any(isinstance(event, Received) and event.message_id == message_id for event in events)
            if latest_reply and not (
                idempotency_key or is_duplicate
            ):  # a repeated confirmation would be indistinguishable from a retry
                raise HTTPException(400, "a message that comes without its history needs an Idempotency-Key header")
        sent_at = latest_reply.at if latest_reply and has_latest_reply else events[0].at
        text = _MESSAGE_SEPARATOR.join(self._chat_request.new_messages)
        return ResolvedTurn(dialogue, text, message_id, sent_at, self._build_prefix(events, message_id))

    def _build_prefix(self, events: Sequence[Event], message_id: str) -> str:
        """Omit the messages with which the history ends, since the host has delivered those itself."""
        replies = takewhile(lambda message: message.role == "assistant", reversed(self._chat_request.history))
        delivered = {_collapse_whitespace(message.text) for message in replies if not message.continuation_token}
        texts = find_unprompted_messages(events, message_id)
        return "".join(text + _MESSAGE_SEPARATOR for text in texts if _collapse_whitespace(text) not in delivered)

    def _start_dialogue(self, dialogue_id: str | None, message_id: str, agent: Agent | None = None) -> ResolvedTurn:
        caller = self._caller
        history = [
            {"role": message.role, "content": message.text}
            for message in self._chat_request.history
            if message.role != "tool"
        ]
        dialogue = (agent or self._agent).dialogue(dialogue_id, caller.context, caller.facts, caller.secrets, history)
        return ResolvedTurn(dialogue, _MESSAGE_SEPARATOR.join(self._chat_request.new_messages), message_id)

    def _load_dialogue(self, dialogue_id: str) -> tuple[Dialogue, Sequence[Event]]:
        dialogue = self._agent.dialogue(dialogue_id, self._caller.context, secrets=self._caller.secrets)
        try:
            return dialogue, dialogue.events
        except UsageError:  # the dialogue belongs to another context
            return dialogue, ()

    def _load_own_dialogue(self, dialogue_id: str) -> tuple[Dialogue, Sequence[Event]]:
        """`dialogue_id` is derived from the caller's context, so a mismatch means that the customer has changed."""
        dialogue = self._agent.dialogue(dialogue_id, self._caller.context, secrets=self._caller.secrets)
        try:
            return dialogue, dialogue.events
        except UsageError:
            raise HTTPException(409, "the conversation's customer has changed: start a new conversation") from None

    def _compute_signature(self, dialogue: Dialogue, event_index: int, text: str) -> str:
        return _compute_digest(dialogue.header.seed, self._scope, event_index, _collapse_whitespace(text))[
            :SIGNATURE_DIGITS
        ]

    def _has_valid_signature(self, dialogue: Dialogue, message: ChatMessage) -> bool:
        token = message.continuation_token
        return token is not None and compare_digest(
            token.signature, self._compute_signature(dialogue, token.event_index, message.text)
        )

    def _get_normalized_messages(self) -> object:
        history = [(message.role, _collapse_whitespace(message.text)) for message in self._chat_request.history]
        return history, list(map(_collapse_whitespace, self._chat_request.new_messages))


def _is_shown_reply(shown_text: str, reply_text: str, events: Sequence[Event]) -> bool:
    """Whether `shown_text` is the latest reply, with or without the unprompted messages that preceded it."""
    message_id = next((event.message_id for event in reversed(events) if isinstance(event, Received)), None)
    prefixed_text = " ".join([*find_unprompted_messages(events, message_id or ""), reply_text])
    return _collapse_whitespace(shown_text) in map(_collapse_whitespace, (reply_text, prefixed_text))


def _iter_transcript(events: Sequence[Event]) -> Iterator[tuple[str, str]]:
    for event in events:
        if isinstance(event, Imported):
            yield event.role, _collapse_whitespace(event.text)
        elif isinstance(event, Received):
            yield from (("user", part) for part in _split_joined_message(event.text))
        elif isinstance(event, (Replied, OperatorReplied)):
            yield "assistant", _collapse_whitespace(event.text)


def _split_joined_message(text: str) -> list[str]:
    """Return `text` and the messages that it may have been joined from."""
    return [
        _collapse_whitespace(part)
        for part in (text, *(text.split(_MESSAGE_SEPARATOR) if _MESSAGE_SEPARATOR in text else ()))
    ]


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def _compute_digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=ID_DIGITS // 2).hexdigest()
