"""A wire format and its templates in one language, as loaded from `protocols/`."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, overload

import regex

from . import template_keys as keys
from .confirmation import Confirmation, ConfirmationLexicon, Decision, parse_reply
from .results import Outcome


@dataclass(frozen=True, eq=False)
class Protocol:
    name: str
    config: Mapping[str, Any]  # the syntax, prefixes and keywords, which are the same in every language
    templates: Mapping[str, Mapping[str, str]]  # section, then key, then a template
    load_confirmation_lexicon: Callable[[], ConfirmationLexicon]  # called on first use

    @overload
    def render_template(
        self, section: Literal["prompt"], key: keys.PromptKey | keys.ExtractionPromptKey, /, **values: object
    ) -> str: ...
    @overload
    def render_template(self, section: Literal["types"], key: keys.TypeKey, /, **values: object) -> str: ...
    @overload
    def render_template(self, section: Literal["turn"], key: keys.TurnKey, /, **values: object) -> str: ...
    @overload
    def render_template(self, section: Literal["results"], key: keys.ResultKey, /, **values: object) -> str: ...
    @overload
    def render_template(self, section: Literal["outcomes"], key: keys.OutcomeKey, /, **values: object) -> str: ...
    @overload
    def render_template(self, section: Literal["notices"], key: keys.NoticeKey, /, **values: object) -> str: ...
    @overload
    def render_template(self, section: Literal["corrections"], key: keys.CorrectionKey, /, **values: object) -> str: ...
    @overload
    def render_template(self, section: Literal["breakers"], key: keys.BreakerKey, /, **values: object) -> str: ...
    @overload
    def render_template(self, section: Literal["summary"], key: keys.SummaryKey, /, **values: object) -> str: ...
    @overload
    def render_template(self, section: Literal["customer"], key: keys.CustomerKey, /, **values: object) -> str: ...
    @overload
    def render_template(self, section: keys.ExtractionSection, key: str, /, **values: object) -> str: ...
    def render_template(self, section: str, key: str, /, **values: object) -> str:
        return self.templates[section][key].format_map(values)

    def classify_result_text(self, text: str) -> Outcome:
        """Classify a handler's plain text by its opening words. A keyword later in the text is ignored."""
        match = self._failure_pattern.match(text[:200].strip())
        return Outcome(match.lastgroup) if match else Outcome.SUCCESS

    def parse_confirmation(self, message: str, question: str, action_text: str, values: Iterable[str]) -> Confirmation:
        """Classify `message` as the reply to `question`, which asks to confirm a call with the argument `values`.

        `action_text` is the action's name in words, followed by its description.
        """
        if decision := self._custom_decisions.get(_normalize_message(message)):
            return Confirmation(decision)
        return parse_reply(self.load_confirmation_lexicon(), message, question, action_text, values)

    @cached_property
    def _custom_decisions(self) -> dict[str, Decision]:
        """The whole messages that a user's protocol lists under `confirmation`."""
        messages_by_decision = self.config.get("confirmation", {})
        return {
            _normalize_message(text): Decision(key)
            for key in ("yes", "no")
            for text in messages_by_decision.get(key, ())
        }

    @cached_property
    def _failure_pattern(self) -> regex.Pattern[str]:
        groups = (f"(?P<{status}>{'|'.join(patterns)})" for status, patterns in self.config["keywords"].items())
        return regex.compile("|".join(groups), regex.IGNORECASE)


def _normalize_message(message: str) -> str:
    normalized = unicodedata.normalize("NFKC", message).casefold().replace("’", "'")
    return " ".join(regex.sub(r"[.,!。~、]", " ", normalized).split())
