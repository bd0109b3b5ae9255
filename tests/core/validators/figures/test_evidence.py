import random
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_engine.core.validators.figures import evidence as module

TODAY = date(2027, 1, 2)


def test_trace_maps_original_text_to_source_label(build_evidence):
    evidence = build_evidence("order W123", "paid: 1734.4; share: 15%")
    assert evidence.trace_figures("On January 2, w123 cost １,734.40 less 15%, not 99.", TODAY) == {
        "January 2": "today",
        "w123": "s0",
        "１,734.40": "s1",
        "15%": "s1",
        "99": None,
    }


def test_number_is_untraced_if_any_occurrence_is_unsupported(build_evidence):
    assert build_evidence("5 hours").trace_figures("It takes 5 days, or 5 hours.", TODAY) == {"5": None}


def test_source_added_after_trace_is_indexed(build_evidence):
    evidence = build_evidence("nothing")
    assert evidence.trace_figures("It is 420.54.", TODAY) == {"420.54": None}
    evidence.add_source("sum", "420.539")
    assert evidence.trace_figures("It is 420.54.", TODAY) == {"420.54": "sum"}


@pytest.mark.parametrize(
    ("source", "supported", "unsupported"),
    [
        ("fifteen percent", ["15", "15%", "0.15", ".15"], ["16", "1.5"]),
        ("打八折", ["0.8", "80%", "20%", "0.2"], ["0.7"]),
        ("35% of $1,299.00", ["0.35", "1299", "1,299.00"], ["0.65", "299"]),
        ("half of it, for 30 days", ["0.5", "50%", "30"], ["5"]),
        ("due: 2027-01-20", ["18"], ["19", "", "many"]),
    ],
)
def test_operand_requires_source(build_evidence, source, supported, unsupported):
    evidence = build_evidence(source)
    assert [number for number in supported + unsupported if evidence.supports_operand(number, TODAY)] == supported


def test_recent_numbers_lists_quantities_newest_first(build_evidence):
    evidence = build_evidence(
        "35% off, or 八折", "order: 123456789; paid: $1,065.93; on: 2027-03-31 10:30; zip: 85034; sku: A12"
    )
    assert evidence.list_recent_numbers(10) == ["1065.93", "35%", "0.8"]
    evidence.add_source("s2", "paid 299 for two lamps at 35%")
    assert evidence.list_recent_numbers(4) == ["299", "2", "35%", "1065.93"]


def test_source_is_parsed_lazily_and_cached(build_evidence, monkeypatch):
    parsed_texts = []
    monkeypatch.setattr(module, "unescape_json", lambda text: parsed_texts.append(text) or text)
    evidence = build_evidence(*(f"paid: {number}.25" for number in range(1000)))
    evidence.trace_figures("Thank you.", TODAY)
    evidence.trace_figures("You paid 999.25.", TODAY)
    assert parsed_texts == ["paid: 999.25"]
    evidence.trace_figures("You paid 5000.", TODAY)
    parsed_texts.clear()
    assert evidence.trace_figures("You paid 6000, not 3.25.", TODAY) == {"6000": None, "3.25": "s3"}
    assert parsed_texts == []


FRAGMENTS = [
    *'0123456789,.:-/%$#*+()[]{}"\\ \n_@xtkİ²٣１，一二两十百万亿点半年月日号分折块天周',
    *["2027-03-31", "9999-12-31 23:59:59", "12:30", " may ", " march ", "one ", "hundred ", "point ", "and ", " pm"],
    *[" utc", "+08:00", "百分之", "分之", "about ", " days", "first", "monday", "1798761600", "e+99", "明天", "下午"],
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


@given(TEXTS | st.text(), TEXTS | st.text())
def test_trace_accepts_arbitrary_text(build_evidence, source, answer):
    evidence = build_evidence(source)
    assert all(figure in answer for figure in evidence.trace_figures(answer, TODAY))
    assert len(evidence.list_recent_numbers(3)) <= 3


def test_answer_equal_to_source_is_traced(build_evidence):
    lines = Path(__file__).with_name("cases.txt").read_text("utf-8").splitlines()
    for text in (line[2:].replace("\\n", "\n") for line in lines if line.startswith(("+", "-"))):
        assert None not in build_evidence(text).trace_figures(text, TODAY).values(), text


def test_mutated_digit_is_untraced(build_evidence):
    rng = random.Random(0)
    for _ in range(300):
        figure = rng.choice(["{}{}{}.{}{}", "W{}{}{}{}{}", "1{},{}{}{}.{}", "555-{}{}-{}{}{}1"]).format(
            *rng.sample("123456789", 5)
        )
        index = rng.choice([index for index, character in enumerate(figure) if character.isdigit()])
        changed = (
            figure[:index]
            + rng.choice([digit for digit in "0123456789" if digit != figure[index]])
            + figure[index + 1 :]
        )
        assert None in build_evidence(f"value: {figure}").trace_figures(f"It is {changed}.", TODAY).values(), (
            figure,
            changed,
        )
