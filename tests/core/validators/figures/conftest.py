from datetime import timedelta, timezone
from pathlib import Path

import pytest
import yaml

from react_engine.core.lexicon import Lexicon
from react_engine.core.validators.figures import EvidenceIndex

LEXICON_PATH = Path(__file__).parents[4] / "protocols" / "figures.yaml"


@pytest.fixture(scope="session")
def build_evidence():
    """build_evidence("a", "b") returns the index of a dialogue in UTC+8, whose sources are labelled s0 and s1."""
    lexicon = Lexicon(yaml.load(LEXICON_PATH.read_text("utf-8"), yaml.BaseLoader))

    def build_index(*texts):
        result = EvidenceIndex(lexicon, timezone(timedelta(hours=8)))
        for number, text in enumerate(texts):
            result.add_source(f"s{number}", text)
        return result

    return build_index
