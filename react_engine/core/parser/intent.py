"""Parses a model output that is one JSON object, as specified in `protocols/intent/SPEC.md`."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from ...errors import FormatError
from ..actions import RISK_LEVELS, Action, normalize_name
from ..schema.coercion import coerce_value
from ..values import to_json
from .base import OutputParser, ParsedOutput
from .json_object import parse_first_object

INTENT_FIELDS = ("thought", "action_name", "parameters", "risk_level", "need_user_confirm")


class IntentParser(OutputParser):
    shows_answers = True

    @property
    def answer_name(self) -> str:
        name: str = self.protocol.config["names"]["finish"][0]
        return name

    def _parse_visible_text(
        self, text: str, is_truncated: bool, has_observation_or_deferral: bool, deviations: list[str]
    ) -> ParsedOutput:
        fields = parse_first_object(text, is_truncated, deviations)
        for key in fields:
            if key not in INTENT_FIELDS:
                raise FormatError("unknown_field", name=key[:60])
        thought = fields.get("thought")
        name = fields.get("action_name")
        arguments = fields.get("parameters") or {}
        if not isinstance(name, str) or not isinstance(arguments, dict):
            raise FormatError("bad_field", name="parameters" if isinstance(name, str) else "action_name")
        thought = coerce_value(thought, {"type": "string"}).strip() or None if isinstance(thought, str) else None
        if len(fields) + (thought is None and not self.settings.thoughts) < len(INTENT_FIELDS):
            deviations.append("missing_field")

        if action := self.find_action(name, deviations):
            return ParsedOutput(
                thought, action.name, action.bind_arguments((), list(arguments.items())), risk=_parse_risk_level(fields)
            )
        if normalize_name(name) not in map(normalize_name, self.protocol.config["names"]["finish"]):
            raise FormatError("unknown_action", name=name[:60])
        if unknown_keys := arguments.keys() - {"answer"}:
            key = unknown_keys.pop()
            raise FormatError("unknown_field", name=f"parameters.{key[:60]}")
        if not isinstance(answer := arguments.get("answer"), str) or not answer.strip():
            raise FormatError("empty_answer")
        return ParsedOutput(thought, answer=coerce_value(answer, {"type": "string"}).strip())

    def format_output(self, parsed_output: ParsedOutput, has_observation_or_deferral: bool = False) -> str:
        if parsed_output.action is None and parsed_output.answer is None:
            return to_json({"thought": parsed_output.thought})
        action = self.actions.get(parsed_output.action or "")
        risk = max(parsed_output.risk, action.risk if action else "low", key=RISK_LEVELS.index)
        args = action.mark_missing_arguments(parsed_output.args or {}) if action else parsed_output.args
        parameters = args if parsed_output.action else {"answer": parsed_output.answer}
        values = (
            parsed_output.thought or "",
            parsed_output.action or self.answer_name,
            parameters,
            risk,
            risk == "high",
        )
        fields = dict(zip(INTENT_FIELDS, values, strict=True))
        if not self.settings.thoughts:
            del fields["thought"]
        return re.sub(r"<(?=[|｜/a-z])", r"\\u003c", to_json(fields))

    def format_call(self, name: str, args: Mapping[str, Any]) -> str:
        if action := self.actions.get(name):
            args = action.mark_missing_arguments(args)
        return f"{name} {json.dumps(args, ensure_ascii=False)}"

    def format_signature(self, action: Action) -> str:
        return action.name + " {" + ", ".join(f'"{param.name}": ...' for param in action.params) + "}"


def _parse_risk_level(fields: Mapping[str, Any]) -> str:
    """Return the model's risk estimate. It applies only if it is higher than the action's declared risk."""
    level = str(fields.get("risk_level") or "low").lower()
    if level not in RISK_LEVELS:
        raise FormatError("bad_field", name="risk_level")
    try:
        return "high" if coerce_value(fields.get("need_user_confirm") or False, {"type": "boolean"}) else level
    except ValueError:
        raise FormatError("bad_field", name="need_user_confirm") from None
