import json
from contextlib import suppress
from decimal import Decimal, localcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_engine.core.arithmetic import CalculationError, calculate, extract_operands


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0.1 + 0.2", "0.3"),
        ("1/3*3", "1"),
        ("2/3", "0.6666666666666666666666666667"),
        ("1.50 * 1000", "1500"),
        ("2^100", str(2**100)),
        ("0 * -1", "0"),
        ("15% of 299", "44.85"),
        ("299 * 15%", "44.85"),
        ("299的15%", "44.85"),
        ("200 - 10%", "180"),
        ("200 + 10% + 10%", "242"),
        ("200 * (1 - 10%)", "180"),
        ("200 * (100% - 10%)", "180"),
        ("200 - 10% of 50", "195"),
        ("15% off $200", "170"),
        ("10 % 3", "1"),
        ("$1,299.00 - ¥99 + 1元 =", "1201"),
        ("（１，２００＋３４）×２÷４＝", "617"),
        ("3 x 4", "12"),
        ("2**3^2", "512"),
        ("-2^2", "-4"),
        ("2^-2", "0.25"),
        ("5²", "25"),
        ("-7 // 2", "-4"),
        ("1e3 + .5", "1000.5"),
        ("round(2.675, 2)", "2.68"),
        ("round(-2.5)", "-3"),
        ("round(1,234.567,2)", "1234.57"),
        ("max(100,200)", "200"),
        ("max(1,200, 900)", "1200"),
        ("sum(1,000,2,000)", "3000"),
        ("min($1,200,$1,300)", "1200"),
        ("sum([1, 2, 3]) + abs(-4)", "10"),
        ("sqrt(2)^2", "2"),
        ("8^(1/3)", "2"),
        ("round(1000 * (1 + 0.05/365)^3650, 2)", "1648.66"),
        ("+".join(["1"] * 1500), "1500"),
    ],
    ids=lambda value: value[:30],
)
def test_expression_evaluates_to_expected_value(expression, expected):
    assert str(calculate(expression)) == expected


@pytest.mark.parametrize(
    ("error_code", "expressions"),
    [
        ("division_by_zero", ["1/0", "1//0", "5 % 0", "0^-1", "1/(0.1+0.2-0.3)"]),
        ("too_large", ["9**9**9", "1e999999999", "(" * 500 + "1" + ")" * 500, "-" * 999 + "1", "1" * 10**6, "9" * 200]),
        ("bad_expression", ["", "1 +", "2 3", "(1", "1,23", "1.2.3", "sqrt(-1)", "abs(1, 2)", "__import__('os')"]),
        ("bad_expression", ["15% 299", "round(1, 0.5)", "1½", "price * 2", "1+1=2", "max()", "5 off 20"]),
    ],
)
def test_invalid_expression_raises_error_code(error_code, expressions):
    for expression in expressions:
        with pytest.raises(CalculationError) as caught:
            calculate(expression)
        assert caught.value.error_code == error_code, expression[:30]


def test_result_is_independent_of_decimal_context():
    with localcontext() as context:
        context.prec = 2
        assert str(calculate("1234.5 / 2")) == "617.25"


def test_extract_operands_returns_literals():
    assert extract_operands("round(15% of $1,299.00, 2) / 0") == ["15%", "1,299.00", "0"]
    assert extract_operands("1 +") == []


TOKENS = [*"0129.,()[]%+-*/^e$ ", "**", "//", " of ", "round(", "sqrt(", "max(", "1e99", "1e-99"]


@given(st.lists(st.sampled_from(TOKENS)).map("".join) | st.text())
def test_arbitrary_text_returns_decimal_or_raises_calculation_error(expression):
    with suppress(CalculationError):
        assert calculate(expression).is_finite()


@given(*[st.decimals(-(10**6), 10**6, places=3)] * 3)
def test_result_matches_decimal_arithmetic(a, b, c):
    assert calculate(f"{a:,} - {b} * {c}") == a - b * c


def test_gsm8k_expressions_match_recorded_results(shared):
    rows = [json.loads(line) for line in (shared / "data/gsm8k_calc.jsonl").read_text("utf-8").splitlines()]
    assert len(rows) == 500
    for row in rows:
        assert calculate(row["expression"]) == pytest.approx(Decimal(str(row["value"])), rel=Decimal("1e-6")), row
