"""Parses a transcript of `User:`, `Thought:`, `Action:`, `Observation:` and `Answer:` lines.

Examples in action files use this format, regardless of the agent's protocol.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from ..events import Observed
from ..protocol import Protocol
from ..results import Outcome
from .base import compile_prefix_pattern

OUTCOME_TAG_PATTERN = re.compile(rf"\[({'|'.join(Outcome)})\]\s*", re.I)
_SPEAKERS = {"user": "user", "observation": "observation", "thought": "model", "action": "model", "answer": "model"}


class TranscriptEntry(NamedTuple):
    speaker: str  # user, model or observation; or "" for text before the first label
    text: str  # model output includes its labels
    line: int


def parse_observation(text: str, protocol: Protocol) -> Observed:
    """The outcome comes from a leading tag such as `[not_found]`, or else from classifying `text`."""
    if tag := OUTCOME_TAG_PATTERN.match(text):
        return Observed(0, Outcome(tag[1].lower()), text[tag.end() :])
    return Observed(0, protocol.classify_result_text(text), text)


def split_transcript(text: str, protocol: Protocol, first_line: int = 1) -> list[TranscriptEntry]:
    """A model entry ends with its action or answer; the next label starts a new entry."""
    boundaries = [("", 0, 0)]
    is_after_thought = False
    for label in compile_prefix_pattern(protocol).finditer(text):
        if speaker := _SPEAKERS.get(label.lastgroup or ""):
            if not (speaker == "model" and is_after_thought):
                boundaries.append((speaker, label.start(), label.start() if speaker == "model" else label.end()))
            is_after_thought = label.lastgroup == "thought"
    entries = []
    line = first_line
    counted_offset = 0
    for (speaker, start, body_start), end in zip(
        boundaries, [*(boundary[1] for boundary in boundaries[1:]), len(text)], strict=True
    ):
        line = line + text.count("\n", counted_offset, start)
        counted_offset = start
        if speaker or text[body_start:end].strip():
            entries.append(TranscriptEntry(speaker, text[body_start:end].strip(), line))
    return entries
