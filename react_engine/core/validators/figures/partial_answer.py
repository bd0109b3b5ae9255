"""Extracts the part of a rejected answer that can be delivered."""

from __future__ import annotations

from ...figure_parser.extractor import extract_figures
from ...lexicon import Lexicon
from .checker import FigureReport
from .exemptions import is_emergency_number
from .sentences import SegmentedText

MIN_STATEMENT_LENGTH = 12  # UTF-8 bytes: about three English words or four Chinese characters

_ANAPHOR = r"\W* (?: <en:anaphors> \b | <zh:anaphors> )"


def remove_rejected_sentence(report: FigureReport, lexicon: Lexicon) -> str:
    """Return the answer without its one rejected sentence and its dependents, or "" if nothing useful remains."""
    text = SegmentedText(report.answer, lexicon)
    removed_indexes = set(map(text.get_sentence_index, report.rejected))
    if len(removed_indexes) != 1:
        return ""
    sentences = [report.answer[start:end] for start, end in text.sentence_spans]
    normalized = [text.normalized[start:end].strip() for start, end in text.sentence_spans]
    start = removed_indexes.pop()
    if normalized[start].endswith(":"):  # the list that follows has no meaning without its heading
        return ""
    end = start + 1
    while end < len(sentences) and lexicon.patterns[_ANAPHOR].match(normalized[end]):
        end += 1
    if (
        start
        and normalized[start - 1].endswith(":")
        and not lexicon.patterns[r"[-*•|\d]"].match("".join(normalized[end:]))
    ):
        start -= 1
    if not any(_is_informative(sentence, report, lexicon) for sentence in normalized[:start] + normalized[end:]):
        return ""
    head = "".join(sentences[:start])
    if sentences[end - 1].endswith("\n") and not head.endswith("\n"):
        head = head.rstrip() + "\n"
    return (head + "".join(sentences[end:])).strip()


def find_emergency_advice(answer: str, lexicon: Lexicon) -> list[str]:
    """Return the sentence that has an emergency number, then its clause, then the number with the words before it."""
    text = SegmentedText(answer, lexicon)
    for figure in extract_figures(answer, lexicon, is_source=False):
        context = text.get_context(figure)
        if is_emergency_number(figure, context, lexicon):
            clause_start = figure.start - len(context.prefix)
            spans = [
                text.sentence_spans[text.get_sentence_index(figure)],
                (clause_start, figure.end + len(context.suffix)),
                (clause_start, figure.end),
            ]
            return [answer[start:end].strip() for start, end in spans]
    return []


def _is_informative(sentence: str, report: FigureReport, lexicon: Lexicon) -> bool:
    if sentence.endswith(("?", ":")):
        return False
    if any(figure.lower() in sentence for figure in report.sources):
        return True
    return len(sentence.encode(errors="replace")) >= MIN_STATEMENT_LENGTH and not lexicon.contains_word(
        "courtesies", sentence
    )
