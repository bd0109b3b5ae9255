"""The fixed start of every request: the system message, then the examples as chat messages.

It is equal for all dialogues and dates, so a server can cache it. Examples go through the same reducer and message
builder as a real dialogue, so they have the same format in every protocol.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..completion import Message
from ..dialogue_state import DialogueState
from ..events import Called, Drafted, Event, Header
from ..validators.conditions import ConditionEvaluator
from ..validators.context import ValidationContext
from ..values import to_json
from .compaction import estimate_tokens
from .feedback import FeedbackRenderer
from .message_builder import MessageBuilder
from .system_prompt import render_system_prompt


@dataclass(frozen=True)
class PromptPrefix:
    messages: list[Message]
    # Whether each request lists the next steps. Unless examples show that line, it misleads a small model.
    lists_next_steps: bool = False

    @cached_property
    def token_count(self) -> int:
        return sum(estimate_tokens(message["content"]) for message in self.messages)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.blake2b(to_json(self.messages).encode(), digest_size=6).hexdigest()


def build_prompt_prefix(feedback: FeedbackRenderer) -> PromptPrefix:
    examples = [_render_example(feedback, example) for example in feedback.spec.examples]
    messages = [message for example in examples for message in example.messages]
    system_prompt = render_system_prompt(feedback.spec, feedback.parser, has_examples=bool(messages))
    lists_next_steps = any(example.lists_next_steps for example in examples)
    return PromptPrefix([{"role": "system", "content": system_prompt}, *messages], lists_next_steps)


def _render_example(feedback: FeedbackRenderer, example: Sequence[Event]) -> PromptPrefix:
    spec = feedback.spec
    dialogue = DialogueState(Header("", spec.name, ""))
    builder = MessageBuilder(feedback, dialogue, is_example=True)
    evaluator = ConditionEvaluator(ValidationContext(spec, feedback.parser, dialogue), spec.hard_conditions)
    has_hard_condition = not all(when.soft for when in spec.conditions.values())
    lists_next_steps = False
    for event in example:
        if has_hard_condition and isinstance(event, (Called, Drafted)):
            step_names = feedback.get_step_names(evaluator.get_allowed_steps())
            # An example whose step is not listed would teach the model to ignore the list.
            if (event.action if isinstance(event, Called) else feedback.parser.answer_name) in step_names:
                builder.set_step_names(step_names)
                lists_next_steps = True
        dialogue.apply_example_event(event)
        builder.render_new_entries()
    return PromptPrefix(builder.closed_messages, lists_next_steps)
