"""Relates an answer to the passages that a search returned: citations, extractive answers and address checks."""

from .addresses import find_unsourced_addresses, may_contain_address
from .attribution import AttributedAnswer, RetrievalContext, attribute_answer
from .citation import Citation, Citations, Retrieval, format_passage
from .lexicon import CitationLexicon

__all__ = [
    "AttributedAnswer",
    "Citation",
    "CitationLexicon",
    "Citations",
    "Retrieval",
    "RetrievalContext",
    "attribute_answer",
    "find_unsourced_addresses",
    "format_passage",
    "may_contain_address",
]
