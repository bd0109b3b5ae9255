import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, model_validator

from react_engine import Completion, ContextOverflowError, Extractor, ScriptedModel
from react_engine.core.prompt_builder.compaction import estimate_tokens
from react_engine.extraction import Conflict
from react_engine.extraction.chunking import split_into_chunks
from react_engine.extraction.merge import ChunkResult, merge_chunk_results, select_candidates
from react_engine.replay import Replay

FILLER = "The supplier shall keep its records in good order, and show them on request. " * 12


class Terms(BaseModel):
    parties: list[str]
    law: str
    summary: str | None = None


class ContractModel:
    """Stands in for a model: it finds values by pattern in the text that it is sent, and has a window."""

    def __init__(self, window=4096, resolution="{}", summaries=False):
        self.window = window
        self.resolution = resolution
        self.summaries = summaries
        self.texts = []
        self.disputes = []

    def complete(self, messages, **options):
        if sum(estimate_tokens(item["content"]) for item in messages) > self.window:
            raise ContextOverflowError("too long")
        text = messages[-1]["content"].rpartition("Text: ")[2]
        if "one document" in text:
            self.disputes.append(text)
            return self.resolution
        self.texts.append(text)
        law = re.search(r"laws of (\w+)", text)
        summary = f"Part {len(self.texts)}. {FILLER[:300]}" if self.summaries else None
        return json.dumps({"parties": re.findall(r"Party: (\w+)", text), "law": law and law[1], "summary": summary})


def build_contract(first="Party: Alder", last="Party: ALDER. Party: Birch. The laws of Ontario govern.", sections=180):
    return "\n\n".join([first, *(f"Section {index}\n{FILLER}" for index in range(sections)), last])


@pytest.mark.parametrize("window", [4096, 2000])
def test_a_contract_of_ten_windows_yields_a_fact_from_its_last_page(window):
    """At 2000 the server's window is smaller than the setting says, which only its refusals tell."""
    text = build_contract()
    model = ContractModel(window)
    assert len(text) / 4 > 10 * 4096
    result = Extractor(Terms, model).run(text)
    assert (result.value, result.conflicts) == (Terms(parties=["Alder", "Birch"], law="Ontario"), [])
    assert "".join("".join(model.texts).split()) == "".join(text.split())
    assert window < 4096 or all(chunk.startswith("Section") for chunk in model.texts[1:])


@pytest.mark.parametrize(
    ("resolution", "chosen"), [('{"law": "ontario"}', "Ontario"), ('{"law": "Mars"}', "Texas"), ("No idea", "Texas")]
)
def test_conflict_is_resolved_by_model_and_reported(resolution, chosen):
    model = ContractModel(resolution=resolution)
    result = Extractor(Terms, model).run(build_contract(first="Organised under the laws of Texas", sections=20))
    assert result.conflicts == [Conflict("law", ["Texas", "Ontario"], chosen)]
    assert result.value.law == chosen
    assert "The laws of Ontario govern" in model.disputes[0]


def test_extract_warns_of_a_conflict_without_quoting_the_document(caplog):
    Extractor(Terms, ContractModel()).extract(build_contract(first="The laws of Texas", sections=20))
    assert "differ on law" in caplog.text
    assert "Texas" not in caplog.text


def test_summaries_are_joined_in_rounds_that_fit_the_window():
    model = ContractModel(resolution=json.dumps({"summary": f"All. {FILLER[:100]}"}), summaries=True)
    result = Extractor(Terms, model).run(build_contract(sections=270))
    assert result.value.summary.startswith("All.")
    assert len(model.disputes) > 1
    assert all(f"Part {index + 1}." in "".join(model.disputes) for index in range(len(model.texts)))


def test_field_missing_from_every_chunk_fails_with_merged_data():
    result = Extractor(Terms, ContractModel()).run(build_contract(last="", sections=20))
    assert result.errors == {"law": "Field required"}
    assert json.loads(result.raw) == {"parties": ["Alder"]}


def test_model_validators_run_only_after_merge():
    class Party(BaseModel):
        name: str
        vat: str | None

    class Deal(BaseModel):
        seller: Party | None = None
        buyer: Party | None = None

        @model_validator(mode="after")
        def require_party(self):
            if not (self.seller or self.buyer):
                raise ValueError("name a party")
            return self

    model = ScriptedModel(["{}", '{"seller": {"name": "Alder"}, "buyer": {"name": null}}', *["{}"] * 9])
    assert Extractor(Deal, model).extract(build_contract(sections=20)) == Deal(seller=Party(name="Alder", vat=None))


def test_failed_chunk_fails_extraction():
    result = Extractor(Terms, ScriptedModel(['{"law": "Texas"}', "Hm."]), retries=0).run(build_contract(sections=20))
    assert (result.value, result.raw) == (None, "Hm.")


def test_truncated_output_splits_text():
    model = ScriptedModel([Completion('{"parties": ["A", ', "length"), '{"parties": ["A"]}', '{"law": "Peru"}', "{}"])
    assert Extractor(Terms, model).extract(build_contract(sections=4)) == Terms(parties=["A"], law="Peru")


def test_window_too_small_for_any_chunk_raises_model_error():
    with pytest.raises(ContextOverflowError):
        Extractor(Terms, ContractModel(window=100)).run(build_contract(sections=20))


def test_chunk_and_conflict_logs_replay(tmp_path):
    extractor = Extractor(Terms, ContractModel(resolution='{"law": "Ontario"}'), record=tmp_path / "logs")
    result = extractor.run(build_contract(first="The laws of Texas", sections=20))
    assert [run.status for (run,) in Replay([tmp_path / "logs"], extractor)] == ["same"] * len(result.logs)


def test_objects_merge_field_by_field_and_lists_lose_only_duplicates():
    chunks = [
        {"seller": {"name": "Alder Inc.", "vat": None}, "lines": [{"a": "x", "b": 1}], "paid": False},
        {"seller": {"name": "ALDER INC", "vat": "7"}, "lines": [{"b": 1, "a": "X"}, {"a": "x", "b": 2}], "paid": True},
    ]
    data, conflicts = merge_chunk_results([ChunkResult(chunk, "") for chunk in chunks])
    assert data["seller"] == {"name": "Alder Inc.", "vat": "7"}
    assert data["lines"] == [{"a": "x", "b": 1}, {"a": "x", "b": 2}]
    assert {path: [item.value for item in chunk_results] for path, chunk_results in conflicts.items()} == {
        ("paid",): [False, True]
    }


def test_grounded_value_is_preferred_in_conflict():
    grounded_result = ChunkResult("New York", "the laws of NEW\nYORK")
    assert select_candidates([ChunkResult("Delaware", "records"), grounded_result]) == [grounded_result]


def test_chinese_is_split_at_its_articles():
    articles = [f"第{index}条 {'乙方应当妥善保管货物。' * 20}\n" for index in "一二三"]
    assert split_into_chunks("".join(articles), 300) == articles


@given(
    st.lists(st.sampled_from(["word ", "Stop. ", "\n", "\n\n", "# Head\n", "合同。", "x" * 300])), st.integers(20, 200)
)
def test_chunks_concatenate_to_text_and_fit_token_limit(segments, token_limit):
    chunks = split_into_chunks("".join(segments), token_limit)
    assert "".join(chunks) == "".join(segments)
    assert max(map(estimate_tokens, chunks)) <= token_limit * 1.5 + 8
