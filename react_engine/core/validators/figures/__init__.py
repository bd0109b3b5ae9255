"""The `trace` check: a number, date, time or identifier that an answer states as a fact must have a source."""

from .checker import FigureReport, add_calculated_sources, check_figures
from .evidence import EvidenceIndex

__all__ = ["EvidenceIndex", "FigureReport", "add_calculated_sources", "check_figures"]
