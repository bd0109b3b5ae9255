"""Builds a reply from a rejected answer, for a turn that would otherwise end in an apology."""

from __future__ import annotations

from datetime import date

from . import events
from .customer_messages import CustomerMessages
from .figure_parser.figure import FigureKind
from .template_keys import CustomerKey
from .validators.answer import AnswerValidator
from .validators.context import ValidationContext
from .validators.figures.partial_answer import find_emergency_advice, remove_rejected_sentence

_NOTICE_KEYS: dict[FigureKind, CustomerKey] = {
    "amount": "omitted_amount",
    "quantity": "omitted_quantity",
    "date": "omitted_date",
    "time": "omitted_date",
    "identifier": "omitted_identifier",
}


def build_partial_reply(
    context: ValidationContext, validator: AnswerValidator, messages: CustomerMessages, today: date
) -> str:
    """Return the valid part of the last answer and a notice of what is omitted, or "" if there is none."""
    answers = _list_rejected_answers(context, stop_at_result=True)
    if not answers:
        return ""
    report = context.check_figures(answers[0], today)
    remainder = remove_rejected_sentence(report, context.spec.lexicon)
    if not remainder or validator.validate_answer(remainder, today).violation:
        return ""
    return messages.join_sentences([remainder, messages.render_message(_NOTICE_KEYS[report.rejected[0].kind])])


def find_withheld_advice(context: ValidationContext, validator: AnswerValidator, today: date) -> str:
    """Return the valid text around an emergency number in a rejected answer of this turn, or ""."""
    for answer in _list_rejected_answers(context, stop_at_result=False):
        for advice in find_emergency_advice(answer, context.spec.lexicon):
            if not (context.check_figures(advice, today).rejected or validator.has_unsupported_claim(advice)):
                return advice
    return ""


def _list_rejected_answers(context: ValidationContext, stop_at_result: bool) -> list[str]:
    """Return the answers of this turn, newest first. An answer that precedes a result may be out of date."""
    if context.spec.validators:  # the host has not accepted any part of a rejected answer
        return []
    answers = []
    for event in reversed(context.dialogue.events):
        if isinstance(event, events.Taken) or (stop_at_result and isinstance(event, events.Observed)):
            break
        if isinstance(event, events.Drafted):
            answers.append(event.answer)
    return answers
