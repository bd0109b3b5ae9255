"""The sentences that the engine itself addresses to the customer: confirmations and reports of writes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from .actions import Action
from .events import Called, Observed, Reported, ReportPolicy
from .labels import get_label, get_param_label
from .parameters import Param
from .placeholders import parse_placeholders
from .preconditions import Variables
from .protocol import Protocol
from .redaction import REDACTION_MASK
from .results import Outcome, WriteSignal
from .template_keys import CustomerKey
from .value_formatter import ABSENT_VALUE, ValueFormatter

_FAILURE_TEMPLATES: dict[Outcome, CustomerKey] = {
    Outcome.NOT_FOUND: "failed",
    Outcome.RETRYABLE_ERROR: "failed",
    Outcome.FATAL_ERROR: "failed",
    Outcome.UNKNOWN: "unconfirmed",
}


class CustomerMessages:
    def __init__(self, protocol: Protocol, formatter: ValueFormatter) -> None:
        self._formatter = formatter
        self._protocol = protocol

    def render_message(self, key: CustomerKey, **values: object) -> str:
        return self._protocol.render_template("customer", key, **values)

    def format_confirmation(self, action: Action, call: Called, variables: Variables) -> str:
        """Return the action's `confirm` question, followed by every argument that it omits."""
        arguments = self._format_arguments(action, call)
        if action.confirm:
            question = self.fill_template(action.confirm, action, call, variables)
        else:
            question = self.render_message("confirm", action=get_label(action.name, action.description))
        included = parse_placeholders(action.confirm or "")
        omitted = {name: text for name, text in arguments.items() if name not in included}
        if not omitted:
            return question
        return self.render_message("confirm_details", question=question, details=self._format_details(action, omitted))

    def report_not_done(self, now: float, action: Action, call: Called, earlier: Observed | None = None) -> Reported:
        """`earlier` is the result of an identical call that took effect, or may have."""
        description = self._describe_call(action, call)
        sentences = [self.render_message("not_repeated" if earlier else "not_done", call=description)]
        if earlier and earlier.status is Outcome.UNKNOWN:
            sentences.append(self.describe_earlier_write(earlier))
        return Reported(now, action.name, self.join_sentences(sentences))

    def describe_earlier_write(self, earlier: Observed) -> str:
        is_certain = earlier.status is not Outcome.UNKNOWN and earlier.signal is WriteSignal.SUCCESS
        return self.render_message("already_done" if is_certain else "possibly_done")

    def report_call(self, now: float, key: CustomerKey, action: Action, call: Called) -> Reported:
        """Return the report of a call that has not run."""
        return Reported(now, action.name, self.render_message(key, call=self._describe_call(action, call)))

    def report_outcome(
        self,
        now: float,
        action: Action,
        call: Called,
        outcome: Outcome,
        result: str,
        variables: Variables = MappingProxyType({}),
    ) -> Reported:
        """Return the report of a write that has run. `result` is the handler's text."""
        if template := _FAILURE_TEMPLATES.get(outcome):
            return Reported(
                now, action.name, self.render_message(template, call=self._describe_call(action, call)), outcome
            )
        if action.success_message:
            text = self.fill_template(action.success_message, action, call, variables)
            return Reported(now, action.name, text, outcome)
        if action.behavior.forwards_user_text:  # only the subagent's reply says whether it wrote anything
            return Reported(now, action.name, result, outcome, ReportPolicy.UNLESS_ANSWERED)
        text = self.render_message("succeeded", call=self._describe_call(action, call))
        return Reported(now, action.name, text, outcome, ReportPolicy.UNLESS_STATED)

    def fill_template(self, template: str, action: Action, call: Called, variables: Variables) -> str:
        """Fill an author's template with the call's arguments and the variables of its preconditions."""
        texts = {name: self._formatter.format_variable(value) for name, value in variables.items()}
        return template.format_map(defaultdict(lambda: ABSENT_VALUE, texts | self._format_arguments(action, call)))

    def join_sentences(self, sentences: Sequence[str]) -> str:
        return self.render_message("sentence_separator").join(filter(None, sentences))

    def _describe_call(self, action: Action, call: Called) -> str:
        text = self.render_message("call", action=get_label(action.name, action.description))
        if arguments := self._format_arguments(action, call):
            return self.render_message("call_details", call=text, details=self._format_details(action, arguments))
        return text

    def _format_arguments(self, action: Action, call: Called) -> dict[str, str]:
        secret_names = {*action.secret_param_names, *call.secret}
        schemas = {param.name: param.schema for param in action.params}
        return {
            name: REDACTION_MASK
            if name in secret_names
            else self._formatter.format_argument(value, schemas.get(name, {}))
            for name, value in action.apply_defaults(call.args).items()
        }

    def _format_details(self, action: Action, arguments: Mapping[str, str]) -> str:
        params = (action.params_by_name.get(name) or Param(name) for name in arguments)
        details = (
            self.render_message("detail", name=get_param_label(param, self._protocol), value=arguments[param.name])
            for param in params
        )
        return self.render_message("detail_separator").join(details)
