"""Rejects an answer that states a decision which no approver has made. See protocols/approvals.yaml."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..history_entries import ApprovalNotice
from .context import ValidationContext
from .violation import Violation

_CLAUSE = re.compile(r"(?:[^.,;!?\n\u3002\uff0c\uff1b\uff01\uff1f]|[.,](?=\d))+[?\uff1f]?")


class ApprovalLexicon:
    def __init__(self, patterns: Mapping[str, Any]) -> None:
        self.recorded = {decision: _compile_patterns(items) for decision, items in patterns["recorded"].items()}
        self.claims = {decision: _compile_patterns(patterns[decision]) for decision in self.recorded}
        self.non_assertion = _compile_patterns(patterns["non_assertion"])


def check_approval_claims(context: ValidationContext, text: str) -> Violation | None:
    notices = context.dialogue.approval_notices
    if not notices:
        return None
    lexicon: ApprovalLexicon = context.spec.protocol.config["load_approval_lexicon"]()
    results = [source for origin, source in context.dialogue.sources.entries if not isinstance(origin, str)]
    for clause in _CLAUSE.findall(text):
        for decision, pattern in lexicon.claims.items():
            if not pattern.search(clause) or lexicon.non_assertion.search(clause):
                continue
            is_recorded = any(map(lexicon.recorded[decision].search, results))
            if not (is_recorded or _has_resolution(notices, decision, clause)):
                return Violation("condition", "unsupported_claim", {"claim": clause.strip()})
    return None


def _has_resolution(notices: list[ApprovalNotice], decision: str, clause: str) -> bool:
    """A clause refers to the calls of which it quotes the most arguments, and among those to the latest notice."""
    notice = max(reversed(notices), key=lambda item: sum(str(value) in clause for value in item.call.args.values()))
    return notice.template_key == decision


def _compile_patterns(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)
