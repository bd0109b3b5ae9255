"""Detects an answer that repeats a customer's claim as a fact, although a result gives that attribute another value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from ...figure_parser.extractor import extract_figures, normalize_text
from ...figure_parser.figure import Figure
from ...lexicon import Lexicon
from .derivation import matches_value
from .evidence import CUSTOMER_LABEL, EvidenceIndex
from .sentences import FigureContext, SegmentedText

MAX_SEARCHED_SOURCES = 20

_FIELD = re.compile(r"""(?<!\w)(\w{1,40})["']?(?:[:：=]|\ is|\ was|[是为])\ ?["']?([$¥€£]?\d[^\n;，。"'}]{0,24})""")
_WORD = re.compile(r"[a-z]{4,}")


def find_contradicting_field(
    figure: Figure, context: FigureContext, evidence: EvidenceIndex, lexicon: Lexicon
) -> str | None:
    """Return a field of a result, as `name: value`, that contradicts a `figure` which only the customer has stated."""
    if figure.kind in ("identifier", "time"):
        return None
    if context.is_question and not lexicon.contains_word("offer_words", context.sentence):
        return None
    if lexicon.contains_word("attribution_words", context.sentence) or lexicon.contains_word(
        "negations", context.prefix
    ):
        return None
    attributes = _find_attributes(context.clause, lexicon)
    if lexicon.contains_word("refund_words", context.clause):
        attributes.add("payment")
    if attributes:
        attributes &= set(_iter_claimed_attributes(figure, evidence, lexicon))
    if not attributes:
        return None
    conflict = None
    for text in islice(evidence.iter_recent_texts(), MAX_SEARCHED_SOURCES):
        for name, value_text in _FIELD.findall(text):
            if attributes.isdisjoint(_find_attributes(normalize_text(name, lexicon), lexicon)):
                continue
            for value in extract_figures(f"= {value_text}", lexicon, is_source=False)[:1]:
                if value.value is not None and figure.value is not None and matches_value(figure, value.value):
                    return None
                if _is_comparable(figure, value):
                    conflict = conflict or f"{name}: {value_text[: value.end - 2]}"
    return conflict if conflict and not evidence.has_independent_source(figure) else None


def _iter_claimed_attributes(figure: Figure, evidence: EvidenceIndex, lexicon: Lexicon) -> Iterator[str]:
    """Yield the attributes for which the customer asserted the value of `figure`. A request asserts nothing."""
    for message in islice(evidence.iter_recent_texts(CUSTOMER_LABEL), MAX_SEARCHED_SOURCES):
        text = SegmentedText(message, lexicon)
        for claimed in extract_figures(message, lexicon, is_source=True):
            if not set(figure.required_keys).isdisjoint(claimed.provided_keys):
                context = text.get_context(claimed)
                if not lexicon.contains_word("request_words", context.prefix):
                    yield from _find_attributes(context.clause, lexicon)


def _find_attributes(text: str, lexicon: Lexicon) -> set[str]:
    words = set(_WORD.findall(text))
    for attribute, synonyms in lexicon.data["attribute_synonyms"].items():
        if any(synonym in (words if synonym.isascii() else text) for synonym in synonyms):
            words.add(attribute)
    return words


def _is_comparable(figure: Figure, value: Figure) -> bool:
    if figure.kind == "date" or value.kind not in ("amount", "quantity"):
        return figure.kind == value.kind
    return value.unit in ("", figure.unit) or not figure.unit
