"""How a turn continues or ends: corrections, circuit breakers, and the text of the reply."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from . import events
from .allowed_steps import AllowedSteps
from .answer_attribution import get_retrieval_context
from .circuit_breakers import check_circuit_breakers
from .compiled_agent import CompiledAgent
from .dialogue_state import DialogueState
from .events import Reported, ReportPolicy, Status
from .partial_reply import build_partial_reply, find_withheld_advice
from .redaction import redact_secrets
from .results import Outcome
from .validators.answer import AnswerValidator
from .validators.conditions import ConditionEvaluator
from .validators.context import ValidationContext
from .validators.violation import Violation

UNKNOWN_OUTCOME: Final = "unknown_outcome"


class TurnController:
    __slots__ = ("_answer_validator", "_validation_context", "agent", "dialogue")

    def __init__(self, agent: CompiledAgent, dialogue: DialogueState) -> None:
        self.agent = agent
        self.dialogue = dialogue
        self._validation_context: ValidationContext | None = None
        self._answer_validator: AnswerValidator | None = None

    @property
    def validation_context(self) -> ValidationContext:
        if self._validation_context is None:
            self._validation_context = ValidationContext(self.agent.spec, self.agent.parser, self.dialogue)
        return self._validation_context

    @property
    def answer_validator(self) -> AnswerValidator:
        if self._answer_validator is None:
            self._answer_validator = AnswerValidator(self.validation_context)
        return self._answer_validator

    def release_caches(self) -> None:
        self._validation_context = None
        self._answer_validator = None

    def get_allowed_steps(self) -> AllowedSteps:
        """Return the steps that would not be corrected."""
        return ConditionEvaluator(self.validation_context, self.agent.spec.hard_conditions).get_allowed_steps()

    def get_recommended_steps(self) -> AllowedSteps:
        """Return the allowed steps that also meet the soft conditions."""
        return ConditionEvaluator(self.validation_context, self.agent.spec.conditions).get_allowed_steps()

    # Continuing the turn

    def record_violation(self, now: float, violation: Violation, report: Reported | None = None) -> None:
        """Log the correction, and `report` if the customer must learn of the rejection."""
        allowed_steps = None if violation.kind in ("format", "figure") else self.get_allowed_steps()
        message = self.agent.feedback.render_correction(violation, allowed_steps)
        self.dialogue.apply_event(events.Corrected(now, violation.kind, violation.error_code, message))
        if report:
            self.dialogue.apply_event(report)
        if breaker := self.dialogue.turn.tripped_breaker:
            self.abort_turn(now, breaker)
        else:
            self.apply_circuit_breakers(now)

    def apply_circuit_breakers(self, now: float) -> None:
        """Every path back to the model must call this."""
        spec = self.agent.spec
        if event := check_circuit_breakers(now, self.dialogue.turn, spec.settings, spec.protocol):
            self.dialogue.apply_event(event)

    # Ending the turn

    def abort_turn(self, now: float, reason: str) -> None:
        """End the turn without the model. After a successful write, the report replaces the apology."""
        messages = self.agent.customer_messages
        today = self.validation_context.spec.get_local_date(now)
        if self.dialogue.turn.tripped_breaker == UNKNOWN_OUTCOME:
            conclusion = events.Concluded(now, Status.GAVE_UP, messages.render_message("unknown"), UNKNOWN_OUTCOME)
        elif text := build_partial_reply(self.validation_context, self.answer_validator, messages, today):
            conclusion = events.Concluded(now, Status.ANSWER, text, reason)
        elif any(report.outcome is Outcome.SUCCESS for report in self.dialogue.reports):
            conclusion = events.Concluded(now, Status.ANSWER, messages.render_message("unfinished"), reason)
        else:
            apology = self.agent.spec.settings.apology or messages.render_message("apology")
            conclusion = events.Concluded(now, Status.GAVE_UP, apology, reason)
        advice = find_withheld_advice(self.validation_context, self.answer_validator, today)
        if advice not in conclusion.text:
            conclusion.text = f"{advice}\n{conclusion.text}"
        self.dialogue.apply_event(conclusion)

    def clean_answer(self, answer: str) -> str:
        """Remove the list of next steps, which a model may copy from its prompt."""
        if self.agent.prompt_prefix.lists_next_steps:
            answer = self.agent.feedback.remove_next_steps_line(answer)
        return answer.strip()

    def can_stream_sentence(self, now: float, sentence: str) -> bool:
        """Whether `sentence` of an incomplete answer is valid, and will appear unchanged at the start of the reply."""
        if self.dialogue.reports or self._mask_secrets(self.clean_answer(sentence)) != sentence.strip():
            return False
        if (context := get_retrieval_context(self.dialogue)) and context.is_extractive:
            return False
        validator = self.answer_validator
        if validator.requires_full_answer(sentence):
            return False
        return validator.validate_answer(sentence, self.agent.spec.get_local_date(now)).violation is None

    def deliver_answer(self, now: float, answer: str, engine_text: str = "") -> None:
        """Log the reply that holds `answer`, or a correction if it is invalid. Its suffix `engine_text` is trusted."""
        today = self.agent.spec.get_local_date(now)
        violation, figures = self.answer_validator.validate_answer(answer.removesuffix(engine_text), today)
        if violation:
            self.record_violation(now, violation)
            return
        if engine_text:
            figures = self.validation_context.check_figures(answer, today).sources
        text = self._merge_reports(answer, engine_text)
        if self.dialogue.secret_values:
            figures = {figure: source for figure, source in figures.items() if figure in text}
        reason = self.dialogue.turn.tripped_breaker
        status = Status.GAVE_UP if reason == UNKNOWN_OUTCOME else Status.ANSWER
        if status is Status.ANSWER and self.dialogue.host.unannounced_token:
            status = Status.PENDING_APPROVAL
        self.dialogue.apply_event(events.Replied(now, status, text, reason, figures or None))

    def emit_reply(self, now: float, status: Status, text: str, reason: str | None = None) -> None:
        """Log a reply in the engine's own words, preceded by the pending reports."""
        self.dialogue.apply_event(events.Replied(now, status, self._compose_text(self.dialogue.reports, text), reason))

    def _merge_reports(self, answer: str, engine_text: str) -> str:
        reports = [report for report in self.dialogue.reports if report.policy is not ReportPolicy.UNLESS_ANSWERED]
        model_text = answer.removesuffix(engine_text)
        successes = [report for report in reports if report.outcome is Outcome.SUCCESS]
        for report in successes:
            write = self.answer_validator.get_last_write(report.action)
            # With several calls of one action, the answer does not show which of them it reports.
            if write is None or sum(other.action == report.action for other in self.dialogue.reports) > 1:
                continue
            if not write.record.has_explicit_success and write.find_denials(model_text):
                reports.remove(report)
            elif len(reports) == len(successes) == 1 and write.is_claimed_by(model_text):
                if report.policy is ReportPolicy.UNLESS_STATED:
                    reports.remove(report)
                elif not self.dialogue.follow_up and write.is_restated_by(answer, report.text):
                    answer = ""
        return self._compose_text(reports, answer)

    def _compose_text(self, reports: Sequence[Reported], text: str) -> str:
        if reports:
            sentences = [report.text for report in reports if report.text not in text]
            text = self.agent.customer_messages.join_sentences([*sentences, text])
        return self._mask_secrets(text)

    def _mask_secrets(self, text: str) -> str:
        secret_values = self.dialogue.secret_values
        return redact_secrets(text, secret_values) if secret_values else text
