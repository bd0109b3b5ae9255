import json
import math
import shutil
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_engine.core.results import Outcome
from react_engine.handlers.search import full_text
from react_engine.handlers.search.analyzer import get_analyzer
from react_engine.handlers.search.knowledge_base import KnowledgeBase

FILES = {
    "returns.md": "# Returns\n\nGoods can be returned within 30 days.\n\n## Refunds\n\nWe refund the card that paid.",
    "more/Shipping.TXT": "Parcels leave our café within two days.",
    "售后.markdown": "#退货\n\n签收后7天内可以退货。\n\n# 运费\n\n满99元包邮。\n\n# 保修\n\niPhone15保一年。",
}


@pytest.mark.parametrize(
    ("query", "expected_prefix"),
    [
        ("How long do I have for returning things?", "Returns: Goods"),
        ("payment", "Returns > Refunds: We refund"),
        ("ＲＥＦＵＮＤ", "Returns > Refunds"),
        ("shipment", "Parcels"),
        ("cafe", "Parcels"),
        ("退货", "退货: 签收"),
        ("请问怎么退？", "退货"),
        ("請問運費是多少", "运费"),
        ("买多少钱的东西可以包邮吗", "运费"),
        ("邮", "运费"),
        ("iphone 15 坏了", "保修"),
        ('NEAR(parcel* "OR ^body:', "Parcels"),
    ],
)
def test_best_passage_is_first(write_files, run_search, query, expected_prefix):
    assert run_search(write_files(FILES), query).text.startswith(expected_prefix)


@pytest.mark.parametrize("query", ["zebra", "what is it?", "今天天气怎么样", "货币", "的", "", '"*', "\0\ud83d", None])
@pytest.mark.parametrize("has_encoder", [False, True])
def test_unrelated_query_is_not_found(write_files, run_search, create_encoder, query, has_encoder):
    base = KnowledgeBase(write_files(FILES), create_encoder() if has_encoder else None)
    assert run_search(base, query).status is Outcome.NOT_FOUND


@given(query=st.text())
def test_any_query_is_treated_as_text(write_files, run_search, tmp_path, query):
    directory = tmp_path / "knowledge" if (tmp_path / "knowledge").exists() else write_files(FILES)
    assert run_search(directory, query).status in (Outcome.SUCCESS, Outcome.NOT_FOUND)


@pytest.mark.parametrize(
    ("written", "query"),
    [
        *product(["XR-200", "XR 200", "xr200"], repeat=2),
        ("WQ900TM4", "WQ-900TM4"),
        ("A-200", "a200"),
        ("ＸＲ２００", "xr‑200"),
        ("Wi-Fi", "wifi"),
    ],
)
def test_model_code_spellings_match(write_files, run_search, written, query):
    text = f"# XR-300\nOther.\n# ZT-200\nOther.\n# 200 XR\nOther.\n# {written}\nExpected."
    assert run_search(write_files({"a.md": text}), query, 1).text == f"{written}: Expected."


@pytest.mark.parametrize("pair", [("發票", "发票"), ("帳號", "账号"), ("維修", "维修"), ("裡面", "里面")])
def test_simplified_and_traditional_chinese_match(write_files, run_search, pair):
    for written, query in (pair, reversed(pair)):
        assert run_search(write_files({"a.md": written}), query).text == written


def test_alternative_wordings_are_indexed_but_not_returned(write_files, run_search, create_encoder):
    directory = write_files({"a.csv": "Question,Similar questions,Answer\nPets?,dog|hamster,No.\nWifi?,,Yes."})
    assert run_search(directory, "hamster").text == "Pets?: No."
    assert run_search(KnowledgeBase(directory, create_encoder({"puppy": "dog"})), "puppy").text == "Pets?: No."


@pytest.mark.parametrize("offset", [0.0, 2.0])
def test_threshold_holds_for_an_encoder_with_uniformly_high_cosines(write_files, run_search, create_encoder, offset):
    encoder = create_encoder({"reimbursement": "refunds"}, offset)
    base = KnowledgeBase(write_files(FILES), encoder)
    assert run_search(base, "reimbursement").text == "Returns > Refunds: We refund the card that paid."
    assert run_search(base, "zebra").status is Outcome.NOT_FOUND


def test_terms_too_frequent_to_rank_still_find_their_passage(write_files, run_search, monkeypatch):
    monkeypatch.setattr(full_text, "MAX_RANKED_MATCHES", 10)
    filler = "".join(f"Red {number}.\n\nBox {number}.\n\nLid {number}.\n\n" for number in range(200))
    directory = write_files({"z.md": filler + "A red box has a lid."})
    assert run_search(directory, "red box lid", 1).text == "A red box has a lid."


def test_query_term_weights():
    assert get_analyzer().parse_query("the fee 退货吗").weights == pytest.approx(
        {"the": 0.3, "fee": 1, "退": 1, "货": 1, "吗": 0.3, "退货": 0.25, "货吗": 0.075}
    )


def test_scores_follow_the_documented_formula(write_files, create_encoder):
    directory = write_files({"a.md": "# Fee\nfee list\n# Hours\nopen daily until late evening\n# Map\nfee"})
    encoder = create_encoder()
    hit = KnowledgeBase(directory, encoder).search("fee", 1)[0]
    frequency = 1 + 3.0
    expected_full_text = frequency * 2.2 / (frequency + 1.2 * (0.25 + 0.75 * 3 / (11 / 3)))
    query, whole_text = encoder.encode(["fee", "Fee: fee list"])
    expected_similarity = 0.5 * float(query @ whole_text) + 0.5 * 1.0
    assert hit.full_text_score == pytest.approx(expected_full_text)
    assert hit.similarity == pytest.approx(expected_similarity, abs=0.002)
    assert hit.score == pytest.approx(hit.similarity + 0.25 * expected_full_text)


@pytest.mark.parametrize(
    ("cosines", "expected_count"), [((0.275, 0.27), 0), ((0.285, 0.12), 2), ((0.9, 0.37), 2), ((0.9, 0.35), 1)]
)
def test_relevance_thresholds(write_files, create_encoder, cosines, expected_count):
    np = pytest.importorskip("numpy")
    axes = np.eye(64, dtype=np.float32)
    known = {"query": axes[0]}
    for text, cosine in zip(("first", "second"), cosines, strict=True):
        known[text] = cosine * axes[0] + math.sqrt(1 - cosine**2) * axes[1]
    encoder = create_encoder()
    encoder.encode = lambda texts, **_: np.stack([known.get(text, axes[2 + row]) for row, text in enumerate(texts)])
    hits = KnowledgeBase(write_files({"a.md": "first\n\nsecond"}), encoder).search("query", 2)
    assert sum(hit.is_relevant for hit in hits) == expected_count


def test_retail_policy_questions_find_their_answers(shared, tmp_path, run_search):
    (tmp_path / "knowledge").mkdir()
    shutil.copy(shared / "data/retail_store/policy.md", tmp_path / "knowledge")
    tasks = map(json.loads, (shared / "data/support_tasks.jsonl").read_text(encoding="utf-8").splitlines())
    results = [
        (task, run_search(tmp_path / "knowledge", task["message"], 3)) for task in tasks if task["kind"] == "policy"
    ]
    assert results
    assert [
        task["id"] for task, result in results if not any(word in result.text.lower() for word in task["says"])
    ] == []
