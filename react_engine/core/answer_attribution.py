"""Applies citations and extractive answers to a dialogue."""

from __future__ import annotations

from itertools import islice

from .citations import CitationLexicon, Retrieval, RetrievalContext, attribute_answer
from .compiled_agent import CompiledAgent
from .dialogue_state import DialogueState
from .events import Drafted
from .history_entries import CallResult, UserMessage

MAX_SCANNED_ENTRIES = 100  # of the history, in search of the latest results


def attribute_draft(draft: Drafted, agent: CompiledAgent, dialogue: DialogueState) -> Drafted:
    """Add citations to `draft`. In extractive mode, also replace its rewording of passages with their own sentences."""
    if context := get_retrieval_context(dialogue):
        lexicon: CitationLexicon = agent.spec.protocol.config["load_citation_lexicon"]()
        model_text, quotation, citations, is_uncertain = attribute_answer(draft.answer, context, lexicon)
        if not (model_text or quotation):
            quotation = agent.customer_messages.render_message("no_answer")
        elif is_uncertain:
            quotation = agent.customer_messages.render_message("nearest_passage", quotation=quotation)
        draft.answer = "\n\n".join(filter(None, [model_text, quotation]))
        draft.engine_text = quotation
        draft.citations = citations
    return draft


def get_retrieval_context(dialogue: DialogueState) -> RetrievalContext | None:
    """Return None unless the latest request that had results included a search."""
    retrievals: list[Retrieval] = []
    other_results = []
    is_current = True
    for entry in islice(reversed(dialogue.history), MAX_SCANNED_ENTRIES):
        if isinstance(entry, CallResult):
            if entry.event.retrieval:
                retrievals.insert(0, entry.event.retrieval)
            else:
                other_results.append(f"{entry.call.action} {entry.event.text}")
        elif isinstance(entry, UserMessage) and not entry.continues_request:
            if retrievals or other_results:
                break
            is_current = False
    return RetrievalContext(dialogue.request_text, retrievals, other_results, is_current) if retrievals else None
