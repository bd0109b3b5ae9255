from pathlib import Path
from typing import get_args

import pytest

from react_engine.core import template_keys
from react_engine.loader.protocol_file import load_protocol

KEY_TYPES = {
    "prompt": template_keys.PromptKey,
    "types": template_keys.TypeKey,
    "turn": template_keys.TurnKey,
    "results": template_keys.ResultKey,
    "outcomes": template_keys.OutcomeKey,
    "notices": template_keys.NoticeKey,
    "corrections": template_keys.CorrectionKey,
    "breakers": template_keys.BreakerKey,
    "summary": template_keys.SummaryKey,
    "customer": template_keys.CustomerKey,
}


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("section", KEY_TYPES)
def test_key_type_lists_the_templates_of_its_section(section, language):
    protocols = [load_protocol(name, language, Path()) for name in ("react", "intent", "need_data")]
    keys = {key for protocol in protocols for key in protocol.templates[section]}
    assert keys == set(get_args(KEY_TYPES[section]))
