"""Parses a model output while it streams: emits validated sentences and detects a complete action call.

The final parse is authoritative. After anything ambiguous (a tag, a prefix inside the answer, a figure that is not yet
grounded), no more text is emitted until the output is complete.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from ...errors import FormatError
from .base import BaseParser, ParsedOutput
from .react import ReactParser
from .skipped_calls import may_add_call

_PARSE_TRIGGER = re.compile(r"[.!?\n。！？\]】}>▷\\]")
_SENTENCE_END = re.compile(
    r"""[。！？]+ | (?<=[!?])(?=\s) | (?<=\S)(?=[ \t]{0,8}\n)
    | (?<=\d[.])(?=[ ][A-Z])  # not a decimal point
    | (?<=[^\d][.])(?<![.][a-z][.])(?=[ \t]{1,8}[^\s\da-z])  # not an abbreviation: "Sept. 19", "3 p.m. EST"
    """,
    re.VERBOSE,
)
# A tag or a JSON object may be the start of markup that only later lines complete.
_AMBIGUOUS_TEXT = re.compile(r"<[|｜/a-z]|[{\r\ud800-\udfff]")
_ANSWER_FIELD = re.compile(r'"answer"\s*:\s*"')
_JSON_TEXT = re.compile(
    r"""(?: [^"\\] | \\["\\/bfnrt]
    | \\u (?i: d[89ab][0-9a-f]{2} (?-i:\\u) d[c-f][0-9a-f]{2} | (?!d[89a-f])[0-9a-f]{4} ) )*""",
    re.VERBOSE,
)
_MARKER_LENGTH = 24  # maximum number of chunks that a closing marker may span
_PREFIX_LENGTH = 80  # maximum characters in a line prefix, including decoration


class IncrementalParser:
    def __init__(
        self,
        parser: BaseParser,
        has_observation_or_deferral: bool,
        sentence_validator: Callable[[str], bool] | None,
        in_reasoning: bool = False,
    ) -> None:
        """If `sentence_validator` is None, no text is emitted.

        If `in_reasoning` is true, parsing starts after the closing reasoning tag.
        """
        self._parser = parser
        self._has_observation_or_deferral = has_observation_or_deferral
        self._sentence_validator = sentence_validator
        self._in_reasoning = in_reasoning
        self._chunks: list[str] = []
        self._consumed_chunk_count = 0
        self._lookahead_remaining = 0  # characters that still trigger a parse
        self._size = 0
        self._next_parse_offset = 0
        self._reasoning_size = 0
        self._is_in_answer = False
        self._escaped: str | None = None  # the undecoded suffix of a JSON answer
        self._pending_text = ""  # answer text that has not been emitted
        self._line = ""  # the emitted start of the line that `_pending_text` continues
        self._previous_sentence = ""
        self._has_emitted_text = False
        self.is_complete = False  # a complete action call has been parsed

    @property
    def text(self) -> str:
        return "".join(self._chunks)

    def feed_chunk(self, chunk: str) -> str:
        """Append `chunk` and return the text that can now be emitted, which may be empty."""
        self._chunks.append(chunk)
        self._size += len(chunk)
        if _PARSE_TRIGGER.search(chunk):
            self._lookahead_remaining = 5  # detecting a sentence end needs a few more characters
            if not (self._is_in_answer or self._reasoning_size) and self._has_reasoning_ended():
                self._reasoning_size = self._next_parse_offset = self._size
        elif self._lookahead_remaining <= 0:
            return ""
        if self._size < self._next_parse_offset:
            return ""
        self._lookahead_remaining -= len(chunk)
        if self._is_in_answer:
            self._append_answer_text("".join(self._chunks[self._consumed_chunk_count :]))
        elif self._reasoning_size or not self._in_reasoning:
            self._find_step()
        self._consumed_chunk_count = len(self._chunks)
        emitted_text = self._emit_validated_sentences()
        if chunk.endswith(". "):
            self._lookahead_remaining = 1  # the next character decides whether the sentence has ended
        # Each parse rescans the pending text. The interval grows with its length, so total time is linear.
        pending_length = len(self._pending_text) if self._is_in_answer else self._size - self._reasoning_size
        self._next_parse_offset = self._size + max(pending_length - 1000, 0) // 8
        return emitted_text

    def _has_reasoning_ended(self) -> bool:
        return self._parser.markup.reasoning_end.search("".join(self._chunks[-_MARKER_LENGTH:])) is not None

    def _find_step(self) -> None:
        parser = self._parser
        raw_output = self.text
        text = parser.strip_reasoning(raw_output + ".", [])[:-1]  # the period preserves trailing whitespace
        if not isinstance(parser, ReactParser):
            if text.startswith(("{", "```")):
                self.is_complete = "}" in text and self._try_parse(text, "length").action is not None
                if field := _ANSWER_FIELD.search(text):
                    self._escaped = ""
                    self._start_answer(raw_output, text, field.end(), '"}}')
            return
        expects_plain_answer = parser.uses_plain_answers and self._has_observation_or_deferral
        # Text before the first prefix may be reasoning whose opening tag was in the prompt.
        if not (expects_plain_answer or parser.prefix_pattern.match(text)):
            return
        line = next((line for line in parser.prefix_pattern.finditer(text) if line.lastgroup != "thought"), None)
        if line and parser.markup.has_marker(text[: line.start()]):
            return  # a tag that looks like a mention opens a reasoning block if it is closed later
        if line and line.lastgroup == "action":
            # The rest of the line may change the call, so parse only complete lines.
            lines = text.rpartition("\n")[0]
            if len(lines) > line.end() and not may_add_call(parser, text):
                self.is_complete = self._is_complete_call(self._try_parse(lines))
        elif line and line.lastgroup == "answer" and line[0].count(line[1] or "\0") != 1:  # not a whole line in bold
            self._start_answer(raw_output, text, line.end())
        elif not line and expects_plain_answer:
            self._start_answer(raw_output, text, 0)

    def _is_complete_call(self, call: ParsedOutput) -> bool:
        """False if arguments may follow on later lines, or continue inside an unclosed quote."""
        if call.action is None or "action_input" in call.drift:
            return False
        if not call.args:
            return not self._parser.actions[call.action].params
        return not any(str(value).startswith(('"', "'", "“")) for value in call.args.values())

    def _start_answer(self, raw_output: str, text: str, start: int, probe_suffix: str = "") -> None:
        """Enter answer mode at `start`.

        Text is emitted only if the parser returns a probe answer that is placed at `start`.
        """
        if not _SENTENCE_END.search(text, start) and "\\" not in text[start:]:
            return
        self._is_in_answer = True
        if self._try_parse(f"{text[:start]} x{probe_suffix}").answer != "x" or not raw_output.endswith(text[start:]):
            self._sentence_validator = None
        self._line = "…" if start else ""  # a placeholder for the answer prefix
        self._append_answer_text(text[start:])

    def _try_parse(self, text: str, finish_reason: str = "stop") -> ParsedOutput:
        try:
            return self._parser.parse_output(text, finish_reason, self._has_observation_or_deferral)
        except FormatError:
            return ParsedOutput()

    def _append_answer_text(self, text: str) -> None:
        if self._sentence_validator and self._escaped is not None:
            escaped = self._escaped + text
            end = decodable.end() if (decodable := _JSON_TEXT.match(escaped)) else 0
            # The remainder starts with an incomplete escape or with the closing quote, after which text is ignored.
            text = json.loads(f'"{escaped[:end]}"', strict=False)
            self._escaped = escaped[end : end + 12]
        self._pending_text = self._pending_text + text if self._sentence_validator else ""

    def _emit_validated_sentences(self) -> str:
        pending_text = self._pending_text
        start = 0
        for end in _SENTENCE_END.finditer(pending_text):
            sentence = pending_text[start : end.end()]
            lines = self._line + sentence
            if (
                not self._sentence_validator
                or self._is_ambiguous(lines)
                or not self._sentence_validator(self._previous_sentence + sentence)  # a figure may span both
            ):
                self._sentence_validator = None
                break
            self._previous_sentence = sentence
            start = end.end()
            self._line = lines.rpartition("\n")[2][:_PREFIX_LENGTH]
        emitted_text = pending_text[:start] if self._has_emitted_text else pending_text[:start].lstrip()
        self._pending_text = pending_text[start:]
        self._has_emitted_text |= bool(emitted_text)
        return emitted_text

    def _is_ambiguous(self, lines: str) -> bool:
        return bool(
            _AMBIGUOUS_TEXT.search(lines)
            or self._parser.prefix_pattern.search(lines)
            or self._parser.markup.has_marker(lines)
        )
