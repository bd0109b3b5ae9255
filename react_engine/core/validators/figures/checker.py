"""The figure check of one answer: tracing, exemptions, arithmetic and contradicted claims."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from ...figure_parser.figure import Figure
from ...lexicon import Lexicon
from .calculations import CalculationVerifier
from .calendar import TODAY_LABEL
from .customer_claims import find_contradicting_field
from .evidence import CUSTOMER_LABEL, EvidenceIndex
from .exemptions import is_exempt
from .sentences import FigureContext, SegmentedText

CALCULATED_PREFIX = "calculated: "  # of the label of a figure that the engine has verified by arithmetic
MAX_CALCULATED_FIGURES = 24  # in one answer


@dataclass(slots=True)
class FigureReport:
    answer: str
    sources: dict[str, str] = field(default_factory=dict)  # labels, by the text of each traced figure
    rejected: list[Figure] = field(default_factory=list)
    contradicting_fields: list[str] = field(default_factory=list)
    correct_results: list[str] = field(default_factory=list)  # equations, for figures that seem miscalculated

    @property
    def rejected_texts(self) -> list[str]:
        return list(dict.fromkeys(map(self.get_text, self.rejected)))

    def get_text(self, figure: Figure) -> str:
        return self.answer[figure.start : figure.end].strip()


def check_figures(answer: str, evidence: EvidenceIndex, today: date) -> FigureReport:
    report = FigureReport(answer)
    traced = evidence.trace_each_figure(answer, today)
    inferred_offsets = {
        figure.start for figure, label in traced if label and evidence.is_calendar_inference(figure, today)
    }
    if not inferred_offsets and all(label not in (None, CUSTOMER_LABEL) for _, label in traced):
        report.sources = {report.get_text(figure): label for figure, label in traced if label}
        return report
    lexicon = evidence.lexicon
    text = SegmentedText(answer, lexicon)
    sourced = []
    conflicts: dict[int, str] = {}  # by the figure's offset
    for figure, label in traced:
        if (
            label != TODAY_LABEL
            and figure.start in inferred_offsets
            and not _allows_inference(figure, text.get_context(figure), lexicon)
        ):
            label = None
        if label is None:
            context = text.get_context(figure)
            if is_exempt(figure, context, lexicon):
                continue
            label = evidence.find_query_source(figure) if _is_denied(context, lexicon) else None
        elif label == CUSTOMER_LABEL and (
            conflict := find_contradicting_field(figure, text.get_context(figure), evidence, lexicon)
        ):
            conflicts[figure.start] = conflict
            label = None
        if label is None:
            report.rejected.append(figure)
        else:
            sourced.append(figure)
            report.sources[report.get_text(figure)] = label
    if report.rejected:
        _verify_calculations(report, sourced, CalculationVerifier(text, evidence, lexicon))
    report.contradicting_fields = [conflicts[figure.start] for figure in report.rejected if figure.start in conflicts]
    return report


def add_calculated_sources(evidence: EvidenceIndex, sources: Mapping[str, str]) -> None:
    """Make the verified results among the `sources` of a delivered answer available to later answers."""
    for figure_text, label in sources.items():
        if label.startswith(CALCULATED_PREFIX):
            evidence.add_source(label, figure_text)


def _allows_inference(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    """Date arithmetic reaches many values, so it applies only where the wording suggests it."""
    if not figure.dates:  # "within 5 days" states a rule, not the interval between two dates
        return not lexicon.patterns[r"\b within [ ] (?: \d+ [ ]?<ranges>[ ]? )? $"].search(context.prefix)
    return lexicon.contains_word("deadline_words", context.sentence) or lexicon.contains_word(
        "periods", context.sentence
    )


def _is_denied(context: FigureContext, lexicon: Lexicon) -> bool:
    is_negated = lexicon.contains_word("negations", context.clause)
    return is_negated and not lexicon.contains_word("date_bounds", context.clause)


def _verify_calculations(report: FigureReport, sourced: list[Figure], verifier: CalculationVerifier) -> None:
    """Move the figures that arithmetic produces from `report.rejected` to `report.sources`."""
    pending = report.rejected[:MAX_CALCULATED_FIGURES]
    labels: dict[tuple[float | None, str], str] = {}  # by value and unit, since an answer may repeat a result
    # The second pass is for a total that precedes its computed parts.
    for _ in range(2):
        for figure in pending.copy():
            key = (figure.value, figure.unit)
            if key not in labels and (term := verifier.find_calculation(figure, sourced)):
                labels[key] = CALCULATED_PREFIX + term.expression
            if key in labels:
                report.sources[report.get_text(figure)] = labels[key]
                sourced.append(figure)
                pending.remove(figure)
        if not labels:
            break
    report.rejected[:MAX_CALCULATED_FIGURES] = pending
    terms = filter(None, (verifier.suggest_calculation(figure, sourced) for figure in pending))
    report.correct_results = [f"{term.expression} = {round(term.value, 6):.15g}" for term in dict.fromkeys(terms)]
