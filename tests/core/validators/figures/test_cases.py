from datetime import date
from pathlib import Path

import pytest

from react_engine.core.validators.figures import check_figures

TODAY = date(2027, 1, 2)


def load_cases(expected_marker):
    source = ""
    for line in Path(__file__).with_name("cases.txt").read_text("utf-8").splitlines():
        marker, _, text = line.replace("\\n", "\n").partition(" ")
        if marker == "<":
            source = text
        elif marker == expected_marker:
            yield pytest.param(source, text, id=line[2:40])


@pytest.mark.parametrize(("source", "answer"), list(load_cases("0")))
def test_idiom_yields_no_figure(build_evidence, source, answer):
    assert build_evidence(source).trace_figures(answer, TODAY) == {}


@pytest.mark.parametrize(("source", "answer"), list(load_cases("+")))
def test_sourced_figure_is_traced(build_evidence, source, answer):
    assert check_figures(answer, build_evidence(source), TODAY).rejected_texts == []


@pytest.mark.parametrize(("source", "answer"), list(load_cases("-")))
def test_unsourced_figure_is_untraced(build_evidence, source, answer):
    assert check_figures(answer, build_evidence(source), TODAY).rejected
