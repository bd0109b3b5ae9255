"""Writes a calculator's expression. A small model reuses operands, so code lists what two operands can mean."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from ..actions import Action
from ..grammar.builder import GrammarBuilder, format_alternatives, format_literal
from .catalog import Catalog
from .conversation import Conversation
from .language import PlannerLanguage
from .prompts import build_expression_prompt
from .requests import CompletionRequest, Planning

MAX_EXPRESSION_TOKENS = 48

_OPERAND = re.compile(r"(?<![\d.#A-Za-z])(?<![A-Za-z]-)(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,6})(?:\.\d+)?(?!\d)")
_AMOUNT = re.compile(r"[$¥€£]?(\d+\.\d\d)")


def write_expression(
    catalog: Catalog, conversation: Conversation, action: Action, get_operands: Callable[[], Sequence[str]]
) -> Planning[str]:
    expressions = list_expressions(conversation, catalog.language)
    if len(expressions) == 1:
        return expressions[0]
    grammar = GrammarBuilder()
    source = None
    if expressions:
        source = grammar.render_grammar(format_alternatives(map(format_literal, expressions)))
    elif operands := get_operands():
        source = grammar.render_grammar(grammar.build_expression_rule(operands))
    messages = build_expression_prompt(catalog, conversation, action)
    completion = yield CompletionRequest(messages, MAX_EXPRESSION_TOKENS, source)
    line = completion.text.strip().partition("\n")[0]
    return str(line.partition("=")[0].rpartition(":")[2].strip(' `"').replace("$", ""))


def list_expressions(conversation: Conversation, language: PlannerLanguage) -> list[str]:
    """Return the possible expressions, or none unless the request and its results have exactly two operands."""
    request = conversation.request_text
    percent_sign = language.patterns["percent"]
    matches = list(_OPERAND.finditer(request))
    percentages = [match[0] for match in matches if percent_sign.match(request, match.end())]
    numbers = [match[0].replace(",", "") for match in matches if not percent_sign.match(request, match.end())]
    values = (value for result in conversation.turn_results for record in result.records for value in record.values())
    numbers += [match[1] for match in map(_AMOUNT.fullmatch, values) if match]
    if len(percentages) == len(numbers) == 1:
        share = f"{percentages[0]}% of {numbers[0]}"
        if language.matches("share_question", request):
            return [share]
        if language.matches("surcharge", request):
            return [f"{numbers[0]} + {share}"]
        return [f"{numbers[0]} - {share}" if language.matches("reduction", request) else share]
    if percentages or len(numbers) != 2 or language.matches("fraction", request):
        return []
    connector = request[matches[0].end() : matches[1].start()].strip(" $¥€£") if len(matches) == 2 else ""
    for operator, pattern in language.operators.items():
        if pattern.fullmatch(connector):
            return [f"{numbers[0]} {operator} {numbers[1]}"]
    return [f"{left} {operator} {right}" for left, right in (numbers, numbers[::-1]) for operator in "*+-/"]
