"""Renders a dialogue's history entries as chat messages.

User and assistant messages alternate, and a user message is last. A message that has been sent never changes, so each
request extends the previous one and the server's cache stays valid. Only a compaction, a new context
window or a content filter's rejection rewrites earlier messages.

The request is restated with each result, because small models forget it and some servers silently drop old messages.
It precedes the result: placed last, it makes a small model repeat its first call.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, cast

from .. import events
from ..completion import Message
from ..content_filter import withhold_entry
from ..dialogue_state import DialogueState
from ..history_entries import (
    ApprovalNotice,
    CallResult,
    Correction,
    DeclinedCall,
    FollowUpRequest,
    ModelOutput,
    UserMessage,
)
from ..parser.base import ParsedOutput
from ..parser.skipped_calls import find_skipped_calls
from ..results import to_text
from ..template_keys import ResultKey, TurnKey
from .compaction import MESSAGE_OVERHEAD_TOKENS, HistorySummary, estimate_tokens, truncate_to_tokens
from .feedback import FeedbackRenderer
from .resolved_values import render_resolved_values
from .result_truncation import truncate_result
from .token_budget import DEFAULT_CONTEXT_WINDOW, CompactionPlan, TokenBudget

MAX_RESTATED_LENGTH = 200  # tokens of a request; characters of a result
RESTATE_DISTANCE_TOKENS = 200  # up to this distance, a model that is told its next steps needs no restated request
MAX_UNPARSED_LENGTH = 400  # characters


class MessageBuilder:
    def __init__(
        self, feedback: FeedbackRenderer, dialogue: DialogueState, prefix_tokens: int = 0, is_example: bool = False
    ) -> None:
        self._feedback = feedback
        self._spec = feedback.spec
        self._parser = feedback.parser
        self._render = feedback.spec.protocol.render_template
        self._escape = feedback.parser.escape_protocol_markers
        self._dialogue = dialogue
        self._is_example = is_example
        self._rendered_entry_count = 0
        self._withheld_indexes = dialogue.content_filter.withheld_indexes
        self._logged_window = dialogue.context_window
        configured_window = self._spec.settings.window
        self.context_window = configured_window or dialogue.context_window or DEFAULT_CONTEXT_WINDOW
        self._facts = {} if dialogue.host.customer_start_index else dialogue.header.facts  # as of the last entry

        self.closed_messages: list[Message] = []
        self._open_lines = self._build_opening_lines()  # the last user message, which can still grow
        self._cached_open_message: tuple[Message, int] | None = None  # with its token count
        self._step_names: tuple[str, ...] = ()
        self._request_line = ""
        self._should_restate_request = False
        self._tokens_until_restate = 0
        self._date_line = ""
        self._result_line = ""  # restated with a correction
        self._unparsed_output = ""
        self._skipped_calls: list[str] = []  # of the latest call's output

        opening_tokens = estimate_tokens("\n".join(self._open_lines)) if self._open_lines else 0
        self._token_budget = TokenBudget(self.context_window, prefix_tokens, opening_tokens, bool(configured_window))
        self._summary = HistorySummary()

    @property
    def is_stale(self) -> bool:
        """Whether the entries that were rendered would now be rendered differently."""
        dialogue = self._dialogue
        return (
            dialogue.context_window != self._logged_window
            or dialogue.content_filter.withheld_indexes is not self._withheld_indexes
        )

    def render_new_entries(self) -> None:
        history = self._dialogue.history
        for index in range(self._rendered_entry_count, len(history)):
            entry = history[index]
            if index in self._withheld_indexes:
                entry = withhold_entry(entry, self._render("turn", "withheld"))
            _RENDERERS[type(entry)](self, entry)
            if type(entry) is not events.Generated:  # the only entry that leaves the open message unchanged
                self._cached_open_message = None
        self._rendered_entry_count = len(history)

    def set_step_names(self, step_names: tuple[str, ...]) -> None:
        """End the open message with a list of the allowed next steps."""
        if step_names != self._step_names:
            self._step_names = step_names
            self._cached_open_message = None

    def build_messages(self) -> list[Message]:
        return [*self.closed_messages, self._get_open_message()[0]]

    @property
    def request_size(self) -> int:
        return self._token_budget.get_request_size(self._get_open_message()[1])

    @property
    def needs_compaction(self) -> bool:
        return self._token_budget.needs_compaction(self._get_open_message()[1])

    def plan_compaction(self, has_overflowed: bool) -> CompactionPlan | None:
        token_count = self._get_open_message()[1]
        return self._token_budget.plan_compaction(token_count, has_overflowed, self._summary, self._spec.protocol)

    # The open message

    def _get_open_message(self) -> tuple[Message, int]:
        if self._cached_open_message:
            return self._cached_open_message
        text = "\n".join(self._open_lines)
        is_request_near = self._step_names and self._tokens_until_restate > 0 and len(text) <= MAX_RESTATED_LENGTH
        if self._should_restate_request and self._request_line and not is_request_near:
            text = f"{self._request_line}\n{text}"
        text = text or self._render("turn", "silence")
        if self._step_names:
            text += "\n" + self._feedback.render_next_steps_line(self._step_names)
        self._cached_open_message = ({"role": "user", "content": text}, estimate_tokens(text))
        return self._cached_open_message

    def _build_opening_lines(self) -> list[str]:
        lines = [self._render("turn", "example" if self._is_example else "real")] if self._spec.examples else []
        if self._facts:
            lines.append(self._render("turn", "facts", facts=self._format_facts(self._facts)))
        return lines

    def _format_facts(self, facts: Mapping[str, Any]) -> str:
        return self._escape("; ".join(f"{name}: {to_text(value)}" for name, value in facts.items()))

    def _append_assistant_message(self, output: ParsedOutput, has_observation_or_deferral: bool = False) -> None:
        """Close the open message, and append `output` in the protocol's canonical form."""
        user_message, token_count = self._get_open_message()
        text = self._parser.format_output(output, has_observation_or_deferral)
        self.closed_messages += [user_message, {"role": "assistant", "content": text}]
        token_count += estimate_tokens(text) - MESSAGE_OVERHEAD_TOKENS
        self._token_budget.add_exchange(token_count)
        self._tokens_until_restate -= token_count
        self._summary.exchange_count += 1
        self._open_lines = []
        self._should_restate_request = False
        self._unparsed_output = ""
        self._step_names = ()

    def _append_feedback(self, text: str) -> None:
        self._open_lines.append(text)
        self._should_restate_request = True

    def _append_user_text(self, text: str, template_key: TurnKey = "message", **values: str) -> None:
        text = self._escape(text)
        self._open_lines.append(self._render("turn", template_key, text=text, **values))
        self._summary.add_entry(None, text)

    def _set_request(self, request_text: str) -> None:
        text = truncate_to_tokens(" ".join(request_text.split()), MAX_RESTATED_LENGTH, " … ")
        self._request_line = self._render("turn", "request", text=self._escape(text))

    def _format_call(self, call: events.Called) -> str:
        return self._parser.format_call(call.action, call.args)

    def _truncate_result(self, text: str) -> str:
        token_limit = self.context_window // 4
        return self._escape(truncate_result(text, token_limit, self._spec.protocol))

    # One renderer for each type of history entry

    def _render_imported(self, event: events.Imported) -> None:
        if event.role == "assistant":
            self._append_assistant_message(ParsedOutput(answer=self._escape(event.text)))
        elif event.role == "user":
            self._append_user_text(event.text)
        else:
            line = self._render("turn", "imported_result", text=self._truncate_result(event.text))
            self._open_lines.append(line)
            self._summary.add_entry("…", event.text, line)

    def _render_user_message(self, entry: UserMessage) -> None:
        call_text = self._format_call(entry.pending_call) if entry.pending_call else ""
        if call_text and entry.question is None:
            self._open_lines.append(self._render("turn", "dropped", call=call_text))
        date_line = "" if self._is_example else self._feedback.render_date_line(entry.timestamp)
        if date_line != self._date_line:
            self._open_lines.append(date_line)
            self._date_line = date_line
        if entry.question is None:
            self._append_user_text(entry.text)
        else:
            template_key: TurnKey = "reply" if entry.continues_request else "no_reply"
            self._append_user_text(entry.text, template_key, call=call_text, question=self._escape(entry.question))
        if not self._is_example and (line := render_resolved_values(self._spec, entry.text, entry.timestamp)):
            self._open_lines.append(self._escape(line))
        self._set_request(entry.request_text)
        self._result_line = ""
        # A request in several messages is always restated as one.
        self._should_restate_request = entry.continues_request
        self._tokens_until_restate = 0 if entry.continues_request else RESTATE_DISTANCE_TOKENS

    def _render_follow_up(self, entry: FollowUpRequest) -> None:
        self._append_user_text(entry.text)
        self._set_request(entry.request_text)

    def _render_generated(self, event: events.Generated) -> None:
        self._unparsed_output = event.text or "…"
        self.set_step_names(event.offered)
        if event.usage:
            self._token_budget.calibrate_estimate(event.usage.prompt_tokens, self._get_open_message()[1])

    def _render_model_output(self, entry: ModelOutput) -> None:
        event = entry.event
        if isinstance(event, events.Called):
            self._skipped_calls = find_skipped_calls(self._parser, self._unparsed_output)
            output = ParsedOutput(event.thought, event.action, dict(event.args), risk=event.risk)
        elif isinstance(event, events.Drafted):
            output = ParsedOutput(event.thought, answer=event.answer)
        elif isinstance(event, events.Concluded):
            output = ParsedOutput(self._render("turn", "concluded"), answer=self._escape(event.text))
        else:
            output = ParsedOutput()
        self._append_assistant_message(output, entry.has_observation_or_deferral)
        if isinstance(event, events.Deferred):
            self._append_feedback(event.message)

    def _render_correction(self, entry: Correction) -> None:
        if self._unparsed_output:  # shown as a thought, because the model would copy a malformed output
            text = self._parser.strip_reasoning(self._unparsed_output, [])[:MAX_UNPARSED_LENGTH]
            thought = self._escape(" ".join(text.split())).removeprefix("| ") or "…"
            self._append_assistant_message(ParsedOutput(thought), entry.has_observation_or_deferral)
        if self._result_line:  # without the result nearby, a small model answers from an example
            self._open_lines.append(self._result_line)
        self._append_feedback(self._render("turn", "correction", text=self._escape(entry.message)))

    def _render_breaker_notice(self, event: events.Warned | events.Tripped) -> None:
        self._append_feedback(event.message)

    def _render_declined_call(self, entry: DeclinedCall) -> None:
        self._open_lines.append(self._render("turn", "not_run", call=self._format_call(entry.call)))

    def _render_call_result(self, entry: CallResult) -> None:
        event = entry.event
        call_text = self._format_call(entry.call)
        has_template = event.status in self._spec.protocol.templates["results"]
        template_key = cast(ResultKey, event.status) if has_template else "success"
        line = self._render("results", template_key, call=call_text, text=self._truncate_result(event.text))
        self._append_feedback(line)
        self._summary.add_entry(call_text, event.text, line)
        if self._skipped_calls:
            self._open_lines.append(self._render("turn", "skipped", calls=self._escape(", ".join(self._skipped_calls))))
        self._result_line = line if len(line) <= MAX_RESTATED_LENGTH else ""

    def _render_host_message(self, event: events.Notified | events.OperatorReplied) -> None:
        template_key: TurnKey = "event" if isinstance(event, events.Notified) else "operator"
        line = self._render("turn", template_key, text=self._truncate_result(event.text))
        self._open_lines.append(line)
        self._summary.add_entry("…", event.text, line)

    def _render_facts_changed(self, event: events.FactsChanged) -> None:
        self._facts = event.facts
        self._open_lines.append(self._render("turn", "new_facts", facts=self._format_facts(event.facts) or "-"))

    def _render_handoff_ended(self, event: events.HandoffEnded) -> None:
        self._open_lines.append(self._render("turn", "handoff_ended"))

    def _render_approval_notice(self, entry: ApprovalNotice) -> None:
        call_text = self._format_call(entry.call)
        line = self._render("turn", entry.template_key, call=call_text)
        self._open_lines.append(line)
        self._summary.add_entry(call_text, "", line)

    def _render_compacted(self, event: events.Compacted) -> None:
        self._tokens_until_restate = 0
        if event.summary:
            self._replace_with_summary(event.summary, event.keep)
        if event.limit:
            self._truncate_open_message(event.limit)

    def _replace_with_summary(self, summary: str, kept_exchange_count: int) -> None:
        """The summary is an exchange of its own, so that the next compaction can drop it whole."""
        lines = [*self._build_opening_lines(), self._date_line, summary]
        acknowledgement = self._parser.format_output(ParsedOutput(answer=self._render("summary", "noted")))
        kept_messages = self.closed_messages[max(len(self.closed_messages) - 2 * kept_exchange_count, 0) :]
        self.closed_messages = [
            {"role": "user", "content": "\n".join(lines)},
            {"role": "assistant", "content": acknowledgement},
            *kept_messages,
        ]
        exchanges = zip(self.closed_messages[::2], self.closed_messages[1::2], strict=True)
        sizes = [estimate_tokens(user["content"] + assistant["content"]) for user, assistant in exchanges]
        self._token_budget.reset_sizes(sizes)

    def _truncate_open_message(self, token_limit: int) -> None:
        start_index = 0 if self.closed_messages else len(self._build_opening_lines())
        marker = self._render("turn", "clipped").replace("\n", " ")  # the text after it must not start a line
        request_tokens = estimate_tokens(self._request_line) if self._should_restate_request else 0
        text = "\n".join(self._open_lines[start_index:])
        text = truncate_to_tokens(text, max(token_limit - request_tokens, token_limit // 2), marker)
        self._open_lines[start_index:] = [text]


_RENDERERS: dict[type, Callable[[MessageBuilder, Any], None]] = {
    UserMessage: MessageBuilder._render_user_message,
    FollowUpRequest: MessageBuilder._render_follow_up,
    ModelOutput: MessageBuilder._render_model_output,
    Correction: MessageBuilder._render_correction,
    CallResult: MessageBuilder._render_call_result,
    DeclinedCall: MessageBuilder._render_declined_call,
    ApprovalNotice: MessageBuilder._render_approval_notice,
    events.Notified: MessageBuilder._render_host_message,
    events.OperatorReplied: MessageBuilder._render_host_message,
    events.FactsChanged: MessageBuilder._render_facts_changed,
    events.HandoffEnded: MessageBuilder._render_handoff_ended,
    events.Imported: MessageBuilder._render_imported,
    events.Generated: MessageBuilder._render_generated,
    events.Warned: MessageBuilder._render_breaker_notice,
    events.Tripped: MessageBuilder._render_breaker_notice,
    events.Compacted: MessageBuilder._render_compacted,
}
