"""Detects a chat front end's own requests: a title, tags, follow-up questions or a summary of the conversation.

Such a request repeats what the customer asked for, so an agent with actions would carry it out a second time.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace

import regex

from ..agent import Agent
from ..core.compiled_agent import CompiledAgent
from ..support.paths import PROTOCOLS_DIRECTORY
from ..support.yaml_nodes import read_yaml
from .openai_format import ChatRequest


class BackgroundRequests:
    def __init__(self, agent: Agent) -> None:
        data = read_yaml(PROTOCOLS_DIRECTORY / "background_requests.yaml").to_python()
        self._speakers = [_compile_label(data[key]) for key in ("user_labels", "assistant_labels")]
        self._transcript_tag = regex.compile(f"</(?:{'|'.join(data['transcript_tags'])})>", regex.I)
        self._instructions = {task: _compile_patterns(patterns) for task, patterns in data["instructions"].items()}
        self._agent = agent
        self._compiled = CompiledAgent(replace(agent.spec, actions={}, examples=()))

    def matches(self, chat_request: ChatRequest) -> bool:
        if chat_request.is_system_request:
            return True
        if any(_matches_all(patterns, chat_request.new_messages[-1]) for patterns in self._instructions.values()):
            return True
        if any(message.role == "assistant" for message in chat_request.history):
            return False  # a customer may quote a transcript in mid-dialogue
        text = "\n".join(chat_request.new_messages)
        if self._transcript_tag.search(text) or _matches_all(self._speakers, text):
            return True
        return _matches_all(self._instructions["title"], chat_request.system_text)

    def create_agent(self) -> Agent:
        """Return a copy of the agent with no actions and no store, so that the request has no side effects."""
        agent = copy.copy(self._agent)
        agent.compiled = self._compiled
        agent.store = None
        return agent


def _compile_label(labels: Sequence[str]) -> regex.Pattern[str]:
    """Matches a speaker's label at the start of a line, as a tag, or as the `role` of a JSON message."""
    label = f"(?:{'|'.join(labels)})"
    return regex.compile(rf'^[^\w\n]{{0,8}}{label}[*\]]{{0,2}} ?[:：]|<{label}>|"role": ?"{label}"', regex.I | regex.M)


def _compile_patterns(patterns: Sequence[str]) -> list[regex.Pattern[str]]:
    return [regex.compile(pattern, regex.I) for pattern in patterns]


def _matches_all(patterns: Sequence[regex.Pattern[str]], text: str) -> bool:
    return all(pattern.search(text) for pattern in patterns)
