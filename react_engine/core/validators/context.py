"""What the validators of one dialogue share: its state, and an index of the figures in its sources."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial

from ..agent_spec import AgentSpec
from ..dialogue_state import DialogueState
from ..events import Replied
from ..mentions import Mention, SourceText, canonicalize_mentions, find_mentions
from ..parser.base import OutputParser
from ..sources import USER_SOURCE_LABELS
from ..values import iter_scalar_strings
from .figures import EvidenceIndex, FigureReport, add_calculated_sources, check_figures
from .figures.date_echoes import DATE_ARGUMENT_PATTERN
from .figures.static_sources import build_static_sources

MAX_PARSED_MESSAGE_LENGTH = 100_000  # characters, of the latest messages together
_MESSAGE_LABELS = ("customer", "history")
_ANY_DATE = date(2000, 1, 1)  # identifiers do not depend on the reference date


class ValidationContext:
    def __init__(self, spec: AgentSpec, parser: OutputParser, dialogue: DialogueState) -> None:
        self.spec = spec
        self.parser = parser
        self.dialogue = dialogue
        self._evidence: EvidenceIndex | None = None
        self._indexed_source_count = 0
        self._indexed_event_count = 0
        self._request_mentions: tuple[str, Sequence[Mention]] = ("", ())  # with the request text

    @property
    def evidence(self) -> EvidenceIndex:
        """The figure index, updated with the sources added since the last access."""
        if self._evidence is None:
            self._evidence = EvidenceIndex(self.spec.lexicon, self.spec.settings.zone_info)
            for label, text in self.spec.get_derived(build_static_sources):
                self._evidence.add_source(label, text)
        self._index_earlier_replies(self._evidence)
        entries = self.dialogue.sources.entries
        for index in self._index_distant_texts(self._evidence):
            origin, text = entries[index]
            if isinstance(origin, str):
                self._evidence.add_source(origin, text, self._get_canonicalizer(index))
                continue
            arguments = origin.shown_args if origin.secret else origin.args
            label = self.parser.format_call(origin.action, arguments)
            self._evidence.add_source(label, text)
            for date_text in filter(DATE_ARGUMENT_PATTERN.fullmatch, iter_scalar_strings(dict(arguments))):
                self._evidence.add_query(label, date_text[:10])
        self._indexed_source_count = len(entries)
        return self._evidence

    def trace_figures(self, text: str, today: date) -> dict[str, str | None]:
        """Map each figure in `text` to the label of its source, or to None if it has none."""
        return self.evidence.trace_figures(text, today) if self.spec.settings.trace else {}

    def check_figures(self, text: str, today: date) -> FigureReport:
        """Check text for the customer. Unlike `trace_figures`, this applies the exemptions and verifies arithmetic."""
        return check_figures(text, self.evidence, today) if self.spec.settings.trace else FigureReport(text)

    def get_request_identifiers(self) -> Sequence[Mention]:
        """Return the mentions of the current request, of which only the identifiers are resolved correctly."""
        request = self.dialogue.request_text
        if self._request_mentions[0] != request:
            self._request_mentions = (request, find_mentions(request, _ANY_DATE, self.spec.lexicon))
        return self._request_mentions[1]

    def iter_source_texts(self, today: date) -> Iterator[SourceText]:
        """Yield the newest source first."""
        sources = self.dialogue.sources
        for index in reversed(range(len(sources.entries))):
            origin, text = sources.entries[index]
            sent_at = sources.sent_at.get(index)
            reference_date = today if sent_at is None else self.spec.get_local_date(sent_at)
            yield SourceText(text, reference_date, origin in USER_SOURCE_LABELS)

    def _index_distant_texts(self, evidence: EvidenceIndex) -> list[int]:
        """Return the indexes of the new sources, except for the older messages of a very long history.

        Those are indexed as one text. Like a large result, it is parsed only where an answer's figures occur in it.
        """
        entries = self.dialogue.sources.entries
        indexes = []
        distant_texts: dict[str, list[str]] = {}  # by label
        message_length = 0
        for index in reversed(range(self._indexed_source_count, len(entries))):
            origin, text = entries[index]
            if origin in _MESSAGE_LABELS and message_length > MAX_PARSED_MESSAGE_LENGTH:
                distant_texts.setdefault(str(origin), []).append(text)
            else:
                indexes.append(index)
                message_length += len(text) if origin in _MESSAGE_LABELS else 0
        for label, texts in distant_texts.items():
            evidence.add_source(label, "\n".join(texts))
        return indexes[::-1]

    def _index_earlier_replies(self, evidence: EvidenceIndex) -> None:
        events = self.dialogue.events
        for event in events[max(self._indexed_event_count, self.dialogue.host.customer_start_index) :]:
            if isinstance(event, Replied) and event.figures:
                add_calculated_sources(evidence, event.figures)
        self._indexed_event_count = len(events)

    def _get_canonicalizer(self, source_index: int) -> Callable[[str], str] | None:
        sent_at = self.dialogue.sources.sent_at.get(source_index)
        if sent_at is None:
            return None
        reference_date = self.spec.get_local_date(sent_at)
        return partial(canonicalize_mentions, reference_date=reference_date, lexicon=self.spec.lexicon)
