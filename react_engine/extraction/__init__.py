"""Schema-driven extraction: text in, a validated Pydantic object out. It runs on the agents' own loop and log."""

from .extractor import Extractor, aextract, extract
from .merge import Conflict
from .output_schema import Grounded
from .result import Extraction

__all__ = ["Conflict", "Extraction", "Extractor", "Grounded", "aextract", "extract"]
