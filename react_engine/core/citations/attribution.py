"""Finds the passages that an answer rests on, and replaces a reworded passage with its own sentences.

In extractive mode the model's answer only selects passages, by the terms that it shares with them. This costs no
further model call, and works with any protocol. A passage is quoted whole, because any of its sentences may be the
exception to another. Indexing limits the size of a passage.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .citation import Citation, Retrieval, format_passage
from .lexicon import CitationLexicon

MIN_SHARED_TERMS = 2
MIN_SHARED_FRACTION = 0.5


@dataclass(frozen=True)
class RetrievalContext:
    question: str
    retrievals: Sequence[Retrieval]  # of the current request, or else the latest before it
    other_results: Sequence[str]  # of other actions, for the current request
    is_current: bool  # whether `retrievals` belong to the current request

    @property
    def is_extractive(self) -> bool:
        return any(retrieval.is_extractive for retrieval in self.retrievals)

    @property
    def is_only_source(self) -> bool:
        return self.is_current and not self.other_results


class AttributedAnswer(NamedTuple):
    model_text: str  # what remains of the model's own words; it must still be validated
    quotation: str = ""
    citations: tuple[Citation, ...] = ()
    is_uncertain: bool = False  # the model declined, and the quotation shares few terms with the question


class _Sentence(NamedTuple):
    passage: Citation
    text: str
    terms: set[str]


def attribute_answer(answer: str, context: RetrievalContext, lexicon: CitationLexicon) -> AttributedAnswer:
    """Both texts of the result are empty if the customer must be told that there is no answer."""
    attributor = _Attributor(context, lexicon)
    return attributor.quote_passages(answer) if context.is_extractive else attributor.cite_passages(answer)


class _Attributor:
    def __init__(self, context: RetrievalContext, lexicon: CitationLexicon) -> None:
        self._context = context
        self._lexicon = lexicon
        passages = (passage for retrieval in context.retrievals for passage in retrieval.passages)
        self._sentences = {
            passage: [
                _Sentence(passage, text, lexicon.extract_terms(text)) for text in lexicon.split_sentences(passage.text)
            ]
            for passage in passages
        }
        self._all_sentences = [sentence for sentences in self._sentences.values() for sentence in sentences]
        self._result_terms = lexicon.extract_terms("\n".join(context.other_results))
        self._passage_terms = {term for sentence in self._all_sentences for term in sentence.terms}

    def cite_passages(self, answer: str) -> AttributedAnswer:
        parts = [part for part in self._lexicon.split_sentences(answer) if not self._is_declining(part)]
        # One part can draw on several passages, as a list does.
        lines = [line for part in parts for line in part.splitlines()]
        citations = [sentence.passage for line in lines if (sentence := self._find_source(line))]
        if not citations and self._context.is_only_source and not self._is_declining(answer):
            citations = list(self._sentences)[:1]  # the answer may be a translation, or a bare yes or no
        return AttributedAnswer(answer, citations=tuple(dict.fromkeys(citations)))

    def quote_passages(self, answer: str) -> AttributedAnswer:
        parts = self._lexicon.split_sentences(answer)
        replaced = parts if self._context.is_only_source else list(filter(self._is_reworded_passage, parts))
        if not replaced:
            return AttributedAnswer(answer)
        model_text = "".join(part for part in parts if part not in replaced).strip()
        statements = [part for part in replaced if not self._is_declining(part)]
        selected = [sentence for part in statements if (sentence := self._find_source(part))]
        if self._sentences:
            selected += self._select_by_question(has_selection=bool(selected))
        citations = tuple(passage for passage in self._sentences if any(one.passage == passage for one in selected))
        quotation = "\n\n".join(map(_format_quotation, citations))
        # A weak model often declines although a passage answers, so the passage is still shown.
        is_uncertain = self._is_declining(answer) and not self._find_source(self._context.question)
        return AttributedAnswer(model_text, quotation, citations, is_uncertain)

    def _is_declining(self, text: str) -> bool:
        return self._lexicon.matches_pattern("declining", text) and not any(
            text.strip() in passage.text for passage in self._sentences
        )

    def _is_reworded_passage(self, part: str) -> bool:
        """Whether a sentence states a passage's content, in an answer that also has other sources."""
        if not self._sentences:
            return False
        if self._lexicon.matches_pattern("verdict", part) and not self._context.other_results:
            return True
        terms = self._lexicon.extract_terms(part)
        passage_terms = (terms & self._passage_terms) - self._result_terms
        if passage_terms and self._context.is_current and self._lexicon.matches_pattern("permission", part):
            return True
        return self._find_source(part) is not None and len(passage_terms) > len(terms & self._result_terms)

    def _find_source(self, text: str) -> _Sentence | None:
        """Return the sentence that shares the most terms with `text`, if its passage shares enough."""
        terms = self._lexicon.extract_terms(text) - self._result_terms
        best = max(self._all_sentences, key=lambda sentence: len(terms & sentence.terms), default=None)
        if best is None or not terms & best.terms:
            return None
        shared_count = len(terms & self._lexicon.extract_terms(f"{best.passage.heading} {best.passage.text}"))
        is_supported = shared_count >= min(MIN_SHARED_TERMS, len(terms)) and (
            shared_count >= MIN_SHARED_FRACTION * min(len(terms), len(best.terms))
        )
        return best if is_supported else None

    def _select_by_question(self, has_selection: bool) -> list[_Sentence]:
        """Return the top passage's sentences that best match the question, or all if the model selected none."""
        sentences = next(iter(self._sentences.values()))
        if not has_selection:
            return sentences
        terms = self._lexicon.extract_terms(self._context.question)
        counts = [len(terms & sentence.terms) for sentence in sentences]
        return [sentence for sentence, count in zip(sentences, counts, strict=True) if 0 < count == max(counts)]


def _format_quotation(passage: Citation) -> str:
    """The heading is quoted too: without it, an FAQ's "Yes" would seem to answer the customer's own question."""
    if passage.heading.endswith(("?", "？")):
        return f"{passage.heading}\n{passage.text}"
    return format_passage(passage.heading, passage.text.strip())
