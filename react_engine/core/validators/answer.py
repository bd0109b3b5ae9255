"""Validates a proposed answer. To add a rule, write a method and call it in `validate_answer`."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ..citations import find_unsourced_addresses, may_contain_address
from .approval_claims import check_approval_claims
from .conditions import ConditionEvaluator
from .context import ValidationContext
from .example_values import ExampleValues
from .figures import FigureReport
from .success_claims import ClaimValidator, WriteMatcher
from .violation import MAX_LISTED_FIGURES, Violation


class AnswerValidation(NamedTuple):
    violation: Violation | None
    figure_sources: Mapping[str, str]


class AnswerValidator:
    def __init__(self, context: ValidationContext) -> None:
        self._context = context

    def validate_answer(self, text: str, today: date) -> AnswerValidation:
        report = self._context.check_figures(text, today)
        violation = (
            self._check_required_action()
            or self._check_addresses(text)
            or self._check_figures(report, today)
            or self._check_example_values(text)
            or self._check_claims(text)
        )
        return AnswerValidation(violation, report.sources)

    def get_last_write(self, action_name: str) -> WriteMatcher | None:
        return self._claim_validator.get_last_write(action_name)

    def has_unsupported_claim(self, text: str) -> bool:
        return self._check_claims(text) is not None

    def requires_full_answer(self, sentence: str) -> bool:
        """Whether `sentence` is part of a list, whose figures can be matched to rows only in the whole answer."""
        return self._context.spec.settings.trace and self._context.evidence.get_row_index(sentence) is not None

    @cached_property
    def _claim_validator(self) -> ClaimValidator:
        return ClaimValidator(self._context.spec, self._context.dialogue)

    def _check_claims(self, text: str) -> Violation | None:
        return self._claim_validator.validate_answer(text) or check_approval_claims(self._context, text)

    def _check_required_action(self) -> Violation | None:
        context = self._context
        if context.dialogue.turn.tripped_breaker or not context.spec.hard_conditions:
            return None
        action = ConditionEvaluator(context, context.spec.hard_conditions).get_required_action()
        return Violation("condition", "due", {"action": action.name}) if action else None

    def _check_figures(self, report: FigureReport, today: date) -> Violation | None:
        if report.rejected:
            details = {"figures": ", ".join(report.rejected_texts[:MAX_LISTED_FIGURES])}
            if fields := report.contradicting_fields:
                return Violation("figure", "contradicted", {**details, "fields": "; ".join(dict.fromkeys(fields))})
            if results := report.correct_results[:MAX_LISTED_FIGURES]:
                return Violation("figure", "miscalculated", {**details, "results": "; ".join(results)})
            return Violation("figure", "untraceable", details)
        misplaced = self._context.evidence.find_misplaced_figures(report.answer, today) if report.sources else []
        return Violation.from_figures("figure", "misplaced", misplaced)

    def _check_addresses(self, text: str) -> Violation | None:
        spec = self._context.spec
        if not (spec.settings.trace and may_contain_address(text)):
            return None
        sources = chain(
            [spec.role],
            (action.description for action in spec.actions.values()),
            (source for _, source in reversed(self._context.dialogue.sources.entries)),
        )
        addresses = find_unsourced_addresses(text, sources, spec.protocol.config["load_citation_lexicon"]())
        return Violation.from_figures("figure", "unsourced_address", addresses)

    def _check_example_values(self, text: str) -> Violation | None:
        examples = self._context.spec.get_derived(ExampleValues)
        is_copied = examples.is_copied_answer(text, self._context.dialogue.sources)
        return Violation("condition", "recited") if is_copied else None
