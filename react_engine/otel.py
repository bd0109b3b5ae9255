"""Exports OpenTelemetry spans that follow the GenAI conventions, derived from the event log.

Spans are created when a call on a dialogue ends, with the logged timestamps. Tracing therefore adds no work to the
agent loop, and each operation is reported once, by the worker that performed it.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, TracerProvider

from .core import events
from .core.completion import Usage
from .core.event_codec import get_stored_name
from .core.redaction import redact_secrets
from .core.results import Outcome
from .models.local import LocalModel
from .models.openai.model import OpenAIModel

if TYPE_CHECKING:
    from .agent import Agent

_ERROR_OUTCOMES = (Outcome.RETRYABLE_ERROR, Outcome.FATAL_ERROR, Outcome.UNKNOWN)
_PROVIDERS = {OpenAIModel: "openai", LocalModel: "llama.cpp"}

# Events that become span events, with those of their fields that contain no user or model text.
_SPAN_EVENT_FIELDS: dict[type[events.Event], tuple[str, ...]] = {
    events.Corrected: ("kind", "fault"),
    events.Warned: ("breaker",),
    events.Tripped: ("breaker",),
    events.Refused: ("is_error",),
    events.Held: ("risk",),
    events.Approved: ("by",),
    events.Declined: ("by", "why"),
    events.Compacted: ("keep",),
}


def instrument(agent: Agent, tracer_provider: TracerProvider | None = None, content: bool = False) -> None:
    """Trace the agent's dialogues. With `content`, spans include messages, arguments and results, secrets redacted."""
    tracer = trace.get_tracer("react_engine", tracer_provider=tracer_provider)

    def export_new_events(header: events.Header, log: Sequence[events.Event], start: int) -> None:
        provider = next(
            (name for model_type, name in _PROVIDERS.items() if isinstance(agent.model, model_type)), "custom"
        )
        _SpanExporter(tracer, provider, header, log, content).export_spans(start)

    agent.observers.append(export_new_events)


class _SpanExporter:
    def __init__(
        self, tracer: Tracer, provider: str, header: events.Header, log: Sequence[events.Event], content: bool
    ) -> None:
        self._tracer = tracer
        self._header = header
        self._events = log
        self._include_content = content
        self._common_attributes = {"provider.name": provider, "conversation.id": header.id}
        calls = [event for event in log if isinstance(event, events.Called)] if content else []
        self._secrets = [call.args.get(name) for call in calls for name in call.secret]

    def export_spans(self, start: int) -> None:
        new_events = self._events[start:]
        first_event = next((event for event in new_events if not isinstance(event, events.Received)), None)
        if first_event is None:
            return
        start_time = (
            first_event.at - first_event.seconds if isinstance(first_event, events.Generated) else first_event.at
        )
        usages = [event.usage for event in new_events if isinstance(event, events.Generated) and event.usage]
        attributes = {"agent.name": self._header.agent, **_build_usage_attributes(usages)}
        root = self._start_span("invoke_agent", self._header.agent, start_time, attributes)
        if root.is_recording():
            for index, event in enumerate(new_events, start):
                self._add_event(root, index, event)
            self._finish_root_span(root, new_events)
        root.end(
            _to_nanoseconds(max(start_time, new_events[-1].at)) if isinstance(new_events[-1], events.Replied) else None
        )

    def _add_event(self, root: Span, index: int, event: events.Event) -> None:
        if isinstance(event, events.Generated):
            self._add_chat_span(root, index, event)
        elif isinstance(event, events.Observed):
            self._add_tool_span(root, index, event)
        elif fields := _SPAN_EVENT_FIELDS.get(type(event)):
            name = f"react_engine.{get_stored_name(event)}"
            root.add_event(name, {field: getattr(event, field) for field in fields}, _to_nanoseconds(event.at))

    def _finish_root_span(self, root: Span, new_events: Sequence[events.Event]) -> None:
        if self._include_content:
            input_messages = [
                self._build_message("user", event.text) for event in new_events if isinstance(event, events.Received)
            ]
            output_messages = [
                self._build_message("assistant", event.text, "stop")
                for event in new_events
                if isinstance(event, events.Replied)
            ]
            root.set_attributes(
                {"gen_ai.input.messages": _to_json(input_messages), "gen_ai.output.messages": _to_json(output_messages)}
            )
        if isinstance(last_event := new_events[-1], events.Replied):
            root.set_attribute("react_engine.status", last_event.status.value)
            if last_event.reason:
                root.set_attribute("react_engine.reason", last_event.reason)
            if last_event.status is events.Status.GAVE_UP:
                _set_error_status(root, last_event.reason or last_event.status.value)
        elif error := sys.exc_info()[0]:  # observers run while the loop handles the exception that interrupted the turn
            _set_error_status(root, error.__name__)

    def _add_chat_span(self, root: Span, index: int, event: events.Generated) -> None:
        attributes = {"request.model": event.model, "response.finish_reasons": [event.finish_reason]}
        attributes.update(_build_usage_attributes([event.usage] if event.usage else []))
        # Omit output that failed to parse, because its secret arguments cannot be identified.
        if self._include_content and any(
            isinstance(next_event, (events.Called, events.Drafted))
            for next_event in self._events[index + 1 : index + 2]
        ):
            attributes["output.messages"] = _to_json(
                [self._build_message("assistant", event.text, event.finish_reason)]
            )
        span = self._start_span("chat", event.model, event.at - event.seconds, attributes, root)
        span.end(_to_nanoseconds(event.at))

    def _add_tool_span(self, root: Span, index: int, event: events.Observed) -> None:
        while not isinstance(call := self._events[index], events.Called):
            index -= 1
        attributes = {"tool.name": call.action, "tool.type": "function", "tool.call.id": f"call_{index}"}
        if self._include_content:
            attributes["tool.call.arguments"] = _to_json(self._redact_value(dict(call.shown_args)))
            attributes["tool.call.result"] = self._redact_value(event.text)
        span = self._start_span("execute_tool", call.action, event.at - event.seconds, attributes, root)
        span.set_attribute("react_engine.outcome", event.status.value)
        if event.status in _ERROR_OUTCOMES:
            _set_error_status(span, event.status.value)
        span.end(_to_nanoseconds(event.at))

    def _start_span(
        self, operation: str, target_name: str, at: float, extra_attributes: dict[str, Any], parent: Span | None = None
    ) -> Span:
        attributes = {"operation.name": operation, **self._common_attributes, **extra_attributes}
        return self._tracer.start_span(
            f"{operation} {target_name}".strip(),
            trace.set_span_in_context(parent) if parent else None,
            SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
            {f"gen_ai.{name}": value for name, value in attributes.items()},
            start_time=_to_nanoseconds(at),
        )

    def _build_message(self, role: str, text: str, finish_reason: str | None = None) -> dict[str, Any]:
        message = {"role": role, "parts": [{"type": "text", "content": self._redact_value(text)}]}
        return {**message, "finish_reason": finish_reason} if finish_reason else message

    def _redact_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._redact_value(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._redact_value, value))
        redacted = redact_secrets(str(value), self._secrets)
        return value if redacted == str(value) else redacted


def _build_usage_attributes(usages: list[Usage]) -> dict[str, Any]:
    names = ("usage.input_tokens", "usage.output_tokens", "usage.cache_read.input_tokens")
    return dict(zip(names, map(sum, zip(*usages, strict=True)), strict=False))


def _set_error_status(span: Span, error_type: str) -> None:
    span.set_attribute("error.type", error_type)
    span.set_status(StatusCode.ERROR)


def _to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _to_nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)
