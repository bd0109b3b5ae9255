from datetime import date, datetime, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_engine.core.expressions import Expression, ExpressionError

NOW = datetime(2031, 3, 12, 10, 30, tzinfo=ZoneInfo("Asia/Shanghai"))


@pytest.mark.parametrize(
    ("source", "values", "expected"),
    [
        ("moves < 2", {"moves": 1}, True),
        ("is_active", {"is_active": "0"}, False),
        ("is_active and true", {"is_active": "False"}, False),
        ("not is_active and is_active == false", {"is_active": "false"}, True),
        ("day <= today and day + days(1) <= today + days(1)", {"day": datetime(2031, 3, 12, 15)}, True),
        ("paid == total", {"paid": "45.50", "total": "45.5"}, True),
        ("opens < '10:00' and now > opens", {"opens": "9:00"}, True),
        ("max(first, last) == today", {"first": date(2031, 1, 1), "last": "2031-03-12"}, True),
        ("moves < 2", {"moves": 2}, False),
        ("is_blocked is not true", {"is_blocked": 1}, False),
        ("status is not 'on hold'", {"status": "on hold"}, False),
        ("moves is null", {"moves": 0}, False),
        ("0.1 + 0.2 == 0.3", {}, True),
        ("amount <= total", {"amount": Decimal("90"), "total": "100.00"}, True),
        ("amount <= total", {"amount": "90.00", "total": "100.00"}, True),
        ("amount <= total - refunded", {"amount": Decimal("0.1"), "total": 100.1, "refunded": 100}, True),
        ("code == other", {"code": "007", "other": "7"}, False),
        ("status in ('paid', 'packed')", {"status": "paid"}, True),
        ("status not in ['paid']", {"status": None}, True),
        ("starts_at - now > hours(2)", {"starts_at": "2031-03-12 12:31:00"}, True),
        ("starts_at > now() + hours(2)", {"starts_at": "2031-03-12T12:30:00"}, False),
        ("starts_at > now", {"starts_at": datetime(2031, 3, 12, 3, tzinfo=timezone.utc)}, True),
        ("starts_at > now", {"starts_at": "2031-03-12T02:00:00Z"}, False),
        ("day > today and weekday(day) < 6", {"day": date(2031, 3, 13)}, True),
        ("day == today", {"day": "2031-03-12"}, True),
        ("today - delivered <= days(30)", {"delivered": "2031-02-09"}, False),
        ("ends - starts <= days(1) * nights", {"starts": "2031-03-01", "ends": "2031-03-03", "nights": 2}, True),
        ("shipped is null and is_open == true", {"shipped": None, "is_open": 1}, True),
        ("len(items) == 2 and sum(items) == 3.3", {"items": [1.1, 2.2]}, True),
        ("round(price * 0.5, 2) == 0.13", {"price": "0.25"}, True),
        ("date(date) == today", {"date": "2031-03-12 09:00"}, True),
        ("address['country'] == 'NZ'", {"address": {"country": "NZ"}}, True),
        ("金额 <= 100", {"金额": 5}, True),
    ],
)
def test_expression_evaluates_to_expected_value(source, values, expected):
    assert Expression(source).evaluate(values, NOW) is expected


@pytest.mark.parametrize(
    "source",
    ["status = 'paid'", "a.b", "open('x')", "9 ** 9", "[x for x in a]", "lambda: 1", "(a := 1)", "f'{a}'", "", "a; b"],
)
def test_unsupported_syntax_is_rejected_at_construction(source):
    with pytest.raises(ValueError, match=r"expression|function"):
        Expression(source)


def test_names_exclude_functions_constants_and_clock():
    assert Expression("len(items) < limit and now < due and flag != null").names == {"items", "limit", "due", "flag"}


@pytest.mark.parametrize("values", [{}, {"pin": None}, {"pin": "hunter2"}, {"pin": [1]}])
def test_evaluation_error_quotes_no_value(values):
    with pytest.raises(ExpressionError) as raised:
        Expression("pin > 5").evaluate(values, NOW)
    assert "hunter2" not in str(raised.value)


OPERANDS = st.none() | st.text(max_size=8) | st.floats() | st.integers() | st.dates() | st.lists(st.integers())


@given(OPERANDS, st.sampled_from(["+", "-", "*", "/", "%", "<", "==", "in"]), OPERANDS)
def test_any_operands_give_boolean_or_expression_error(left, operator, right):
    try:
        result = Expression(f"left {operator} right").evaluate({"left": left, "right": right}, NOW)
    except ExpressionError:
        return
    assert isinstance(result, bool)


def test_duration_spans_a_daylight_saving_transition():
    now = datetime(2031, 3, 30, 0, 30, tzinfo=ZoneInfo("Europe/London"))
    assert Expression("starts_at - now == hours(2)").evaluate({"starts_at": "2031-03-30 03:30"}, now)
    assert Expression("day - today == days(1)").evaluate({"day": "2031-03-31"}, now)


@pytest.mark.parametrize("source", ["status in ('unpaid')", "status not in ('unpaid')"])
def test_membership_in_a_string_literal_is_rejected(source):
    with pytest.raises(ValueError, match=r"write \['unpaid'\]"):
        Expression(source)
