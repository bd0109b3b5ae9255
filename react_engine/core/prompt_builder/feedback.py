"""The text that the engine writes to the model during a turn: results, corrections and the list of next steps."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import regex

from ..agent_spec import AgentSpec
from ..allowed_steps import AllowedSteps
from ..parser.base import OutputParser
from ..results import FINAL_OUTCOMES, Notice, Outcome
from ..template_keys import TurnKey
from ..validators.violation import Violation
from .system_prompt import describe_schema

MAX_LISTED_STEPS = 4
MAX_LISTED_ACTIONS = 50


class FeedbackRenderer:
    def __init__(self, spec: AgentSpec, parser: OutputParser) -> None:
        self.spec = spec
        self.parser = parser
        self._protocol = spec.protocol

    def render_date_line(self, timestamp: float) -> str:
        today = self.spec.get_local_date(timestamp)
        weekday = self._protocol.render_template("turn", "weekdays").split()[today.weekday()]
        return self._protocol.render_template("turn", "today", weekday=weekday, date=today.isoformat())

    def render_result(self, outcome: Outcome, text: str, notice: Notice | None = None, attempt_count: int = 1) -> str:
        render = self._protocol.render_template
        if notice and outcome not in FINAL_OUTCOMES:
            text = f"{text}\n{render('notices', notice.key, **notice.values)}".lstrip("\n")
        if not text.strip():
            text = render("outcomes", outcome.value)
        if outcome is Outcome.RETRYABLE_ERROR:
            text = f"{text}\n{render('notices', 'attempts', count=attempt_count)}"
        return text

    def render_correction(self, violation: Violation, allowed_steps: AllowedSteps | None = None) -> str:
        """Name the violation and the correct form, and list `allowed_steps` if there are few."""
        render = self._protocol.render_template
        details = violation.details
        values = {"form": render("turn", "form"), **details}
        if violation.error_code == "unknown_action":
            names = list(self.spec.actions)[:MAX_LISTED_ACTIONS]
            values["actions"] = ", ".join(names) or render("prompt", "no_actions")
        if action := self.spec.actions.get(str(details.get("action"))):
            values["signature"] = self.parser.format_signature(action)
            if param := action.params_by_name.get(str(details.get("name"))):
                values["rule"] = describe_schema(param.schema, param, self._protocol)
        text = render("corrections", violation.error_code, **values)
        calls = self._format_allowed_calls(allowed_steps) if allowed_steps else None
        if allowed_steps is None or calls is None:
            return text
        key: TurnKey = "must_answer"
        if calls:
            key = "may_act" if allowed_steps.allows_answer else "must_act"
        instruction = render("turn", key, steps=render("turn", "or").join(calls), begin=render("turn", "begin"))
        return f"{text} {instruction}"

    def _format_allowed_calls(self, allowed_steps: AllowedSteps) -> list[str] | None:
        """Return None if there are too many. Whole calls are preferred, since a small model copies placeholders."""
        if len(allowed_steps.actions) > MAX_LISTED_STEPS:
            return None
        texts = []
        for allowed in allowed_steps.actions:
            action = allowed.action
            calls = None if action.secret_param_names else allowed.enumerate_calls(MAX_LISTED_STEPS)
            if calls is None:
                texts.append(self.parser.format_signature(action))
            else:
                texts += [self.parser.format_call(action.name, args) for args in calls]
        return texts if len(texts) <= MAX_LISTED_STEPS else None

    def get_step_names(self, allowed_steps: AllowedSteps) -> tuple[str, ...]:
        """Return () if there are too many. Questions come first, since an uncertain small model takes the first."""
        expects_plain_answer = self.parser.uses_plain_answers and allowed_steps.has_observation_or_deferral
        if expects_plain_answer or len(allowed_steps.actions) > MAX_LISTED_STEPS:
            return ()
        actions = [allowed.action for allowed in allowed_steps.actions]
        names = [action.name for action in sorted(actions, key=lambda action: action.executor != "customer")]
        if allowed_steps.allows_answer:
            names.append(self.parser.answer_name)
        return tuple(names)

    def render_next_steps_line(self, step_names: Iterable[str]) -> str:
        separator = self._protocol.render_template("turn", "or")
        return self._protocol.render_template("turn", "next", steps=separator.join(step_names))

    def remove_next_steps_line(self, answer: str) -> str:
        """Only a line of step names is removed, so "Next: press the button." stays."""
        return self._next_steps_pattern.sub("", answer)

    @cached_property
    def _next_steps_pattern(self) -> regex.Pattern[str]:
        name = "|".join(map(regex.escape, [*self.spec.actions, self.parser.answer_name]))
        separator = regex.escape(self._protocol.render_template("turn", "or"))
        names = f"(?:{name})(?:{separator}(?:{name}))*"
        line = names.join(map(regex.escape, self.render_next_steps_line(["\n"]).split("\n")))
        return regex.compile(rf"\n?^[ \t]*+{line}[ .。]*+$", regex.M)
