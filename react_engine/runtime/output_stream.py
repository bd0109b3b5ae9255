"""The items of a streamed reply: events, validated text, and retractions of text that a later event invalidated."""

from __future__ import annotations

from collections.abc import Sequence

from ..core import events
from ..core.stream_events import Retraction, Text
from .effects import EffectGenerator

_RETRACTING_EVENTS = (events.Corrected, events.Called, events.Concluded, events.Taken)


class OutputStream:
    def __init__(self, log: Sequence[events.Event]) -> None:
        """`log` is a live view. Only the events appended from now on are emitted."""
        self._log = log
        self._emitted_event_count = len(log)
        self._emitted_text = ""

    def emit_text(self, text: str) -> EffectGenerator[None]:
        self._emitted_text += text
        yield Text(text)

    def retract_text(self) -> EffectGenerator[None]:
        text = self._emitted_text
        self._emitted_text = ""
        if text:
            yield Retraction(text)

    def emit_new_events(self) -> EffectGenerator[None]:
        new_events = self._log[self._emitted_event_count :]
        self._emitted_event_count = len(self._log)
        for event in new_events:
            is_other_answer = isinstance(event, events.Drafted) and not event.answer.startswith(self._emitted_text)
            if is_other_answer or isinstance(event, _RETRACTING_EVENTS):
                yield from self.retract_text()
            if not isinstance(event, events.Replied):  # the reply comes last, after the commit
                yield event

    def emit_remainder(self, reply_text: str) -> EffectGenerator[None]:
        if remainder := reply_text[len(self._emitted_text) :]:
            yield Text(remainder)
