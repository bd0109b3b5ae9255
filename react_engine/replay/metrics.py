"""Aggregate metrics. Only counters are kept, so memory does not grow with the number of dialogues."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple

from ..core import events
from .differences import ComparisonResult
from .steps import MODEL_STEP, RESULT_STEP, ReplayStep


class Rate(NamedTuple):
    numerator: int
    denominator: int

    @property
    def ratio(self) -> float | None:
        return self.numerator / self.denominator if self.denominator else None

    def __str__(self) -> str:
        return (
            f"{self.numerator / self.denominator:.1%} ({self.numerator:,}/{self.denominator:,})"
            if self.denominator
            else "-"
        )


# The counter keys of each rate's numerator and denominator.
RATE_DEFINITIONS = {
    "same": ("same", "dialogues"),
    "task_success": ("successes", "dialogues"),
    "format_errors": ("format", "replies"),
    "wrong_arguments": ("wrong", "calls"),
    "skipped_steps": ("skipped", "expected"),
    "invented_figures": ("invented", "answers"),
    "repaired_by_one_retry": ("repaired", "errors"),
    "breaker_trips": ("tripped", "dialogues"),
}


class ReplayMetrics:
    """The metrics of one model, or of the recorded outputs."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.counts: Counter[str] = Counter()
        self.breaker_counts: Counter[str] = Counter()
        self.violation_counts: Counter[str] = Counter()
        self.seconds = 0.0

    def add_run(self, steps: list[ReplayStep], comparison: ComparisonResult) -> None:
        counts = self.counts
        model_steps = [step for step in steps if step.kind == MODEL_STEP]
        for step in model_steps:
            kind = step.correction and step.correction.kind
            counts["calls"] += isinstance(step.parsed_event, events.Called) or kind == "arguments"
            if isinstance(step.parsed_event, events.Drafted):
                counts["answers"] += 1
                counts["invented"] += step.has_ungrounded_figures
            if step.correction:
                self.violation_counts[step.correction.fault] += 1
                counts["format"] += kind == "format"
                counts["wrong"] += kind in ("arguments", "grounding")
        self._add_repairs(steps)
        breakers = [step.breaker for step in steps if step.breaker]
        self.breaker_counts.update(breakers)
        token_counts = [step.input_event.usage.total_tokens for step in model_steps if step.input_event.usage]
        is_timed = any(step.input_event.seconds for step in model_steps)
        self.seconds += (
            sum(step.input_event.seconds for step in steps if step.kind in (MODEL_STEP, RESULT_STEP)) if is_timed else 0
        )
        counts.update(
            dialogues=1,
            same=comparison.difference is None,
            successes=comparison.success,
            replies=len(model_steps),
            wrong=comparison.wrong_argument_count,
            expected=comparison.expected_call_count,
            skipped=comparison.skipped_call_count,
            tripped=bool(breakers),
            tokens=sum(token_counts),
            counted=bool(token_counts),
            timed=is_timed,
        )

    def _add_repairs(self, steps: list[ReplayStep]) -> None:
        """Count consecutive rejected outputs as one error, and only if a retry followed."""
        is_in_error_run = False
        for step, retry in pairwise(steps):
            if step.correction and not is_in_error_run and retry.kind == MODEL_STEP:
                self.counts["errors"] += 1
                self.counts["repaired"] += not retry.correction
            is_in_error_run = step.correction is not None

    @property
    def rates(self) -> dict[str, Rate]:
        return {
            name: Rate(int(self.counts[numerator]), self.counts[denominator])
            for name, (numerator, denominator) in RATE_DEFINITIONS.items()
        }

    @property
    def means(self) -> dict[str, float | None]:
        """Means per dialogue, over the dialogues that have the value."""
        counts = self.counts
        sums = {
            "steps": (counts["replies"], counts["dialogues"]),
            "tokens": (counts["tokens"], counts["counted"]),
            "seconds": (self.seconds, counts["timed"]),
        }
        return {f"mean_{name}": total / count if count else None for name, (total, count) in sums.items()}

    @property
    def format_rate(self) -> Rate:
        return Rate(self.counts["replies"] - self.counts["format"], self.counts["replies"])

    def meets_format_rate(self, min_rate: float) -> bool:
        ratio = self.format_rate.ratio
        return ratio is not None and ratio >= min_rate

    def format_table(self, min_rate: float) -> dict[str, str]:
        cells = {name: str(rate) for name, rate in self.rates.items()}
        cells |= {name: "-" if mean is None else f"{mean:,.1f}" for name, mean in self.means.items()}
        cells["format_rate"] = str(self.format_rate)
        rows = {name.replace("_", " ").capitalize(): cell for name, cell in cells.items()}
        return rows | {f"Go at {min_rate * 100:g}%?": "go" if self.meets_format_rate(min_rate) else "no-go"}

    def to_json(self, min_rate: float) -> dict[str, Any]:
        rates = {**self.rates, "format_rate": self.format_rate}
        return {
            "model": self.name,
            **{
                name: {"count": rate.numerator, "of": rate.denominator, "rate": rate.ratio}
                for name, rate in rates.items()
            },
            **self.means,
            "breakers": dict(self.breaker_counts),
            "corrections": dict(self.violation_counts),
            "go": self.meets_format_rate(min_rate),
        }
