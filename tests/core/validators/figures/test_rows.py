import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

TODAY = date(2027, 4, 20)
ORDERS = "\n".join(
    f"id: {name}; item: {item}; quantity: {quantity}; total: {total}; placed: {placed}"
    for name, item, quantity, total, placed in [
        ("A1001", "lamp", 1, "80.00", "2027-03-01"),
        ("A1002", "kettle", 2, "45.50", "2027-03-05"),
        ("A1003", "fan", 3, "35.00", "2027-03-09"),
    ]
)
VARIANTS = json.dumps(
    {
        "product_id": "7000001",
        "variants": {
            name: {"item_id": name, "options": {"battery": battery, "rating": rating}, "price": price}
            for name, battery, rating, price in [
                ("8000001", "4 hours", "IPX4", 210.5),
                ("8000002", "6 hours", "IPX4", 230.25),
                ("8000003", "8 hours", "IPX7", 260.75),
            ]
        },
    }
)
LAYOUTS = [
    "- {}: ${}",
    "1. Order {} cost ${}.",
    "| {} | {} |",
    "1. **Order {}**\n   - Total: ${}",
    "Order {}\n  Total: ${}",
    "- {}, exchangeable: ${}, thanks",
    "**Order {}**\n- Total: ${}\n",
    "一、订单{}，共{}元",
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("totals", "misplaced"),
    [(("80.00", "45.50"), []), (("80.00", "35.00"), ["35.00"]), (("45.50", "80.00"), ["45.50", "80.00"])],
)
def test_list_item_with_figure_of_other_row_is_misplaced(build_evidence, layout, totals, misplaced):
    answer = "\n".join(map(layout.format, ["A1001", "A1002"], totals))
    assert build_evidence(ORDERS).find_misplaced_figures(answer, TODAY) == misplaced


@pytest.mark.parametrize(
    ("answer", "misplaced"),
    [
        ("- 4 hours, IPX4 (ID 8000001)\n- 8 hours, IPX4 (ID 8000002)", ["8"]),
        ("- 4 hours, IPX4 (ID 8000001)\n- 8 hours, IPX4 (ID 8000003)", ["IPX4"]),
        ("- A1001, placed on March 1\n- A1002, placed on March 9", ["March 9"]),
    ],
)
def test_nested_fields_codes_and_dates_are_matched_to_rows(build_evidence, answer, misplaced):
    assert build_evidence(ORDERS, VARIANTS).find_misplaced_figures(answer, TODAY) == misplaced


def test_single_row_result_is_identified_by_call_arguments(build_evidence):
    evidence = build_evidence()
    evidence.add_source("Lookup[123456789]", "status: paid; total: 80.00")
    evidence.add_source("Lookup[234567891]", "status: shipped; total: 45.50")
    assert evidence.find_misplaced_figures("- 123456789: $80\n- 234567891: $80", TODAY) == ["80"]


@pytest.mark.parametrize(
    "answer",
    [
        "A1001 has shipped, and the other one cost $45.50.",
        "- A1001: $45.50",
        "- A1001: $80.00, and the kettle $45.50\n- A1002: $45.50, and the kettle $45.50",
        "- A1001: a refund of $80.00\n- A1002: a voucher worth $35.00",
        "- A1001: 1 day\n- A1002: 2 parcels\n- A1003: 2 parcels",
        "- Exchange 8000001 for 4 hours, IPX7\n- Exchange 8000002 for 8 hours, IPX7",
        "- 8000001 → $230.25\n- 8000002 → $260.75",
        "- 8000001换成6小时的\n- 8000002换成8小时的",
        "- IPX4, $210.50\n- IPX4, $230.25\n- IPX7, $260.75",
        "- Product 7000001, $210.50\n- Product 7000001, $230.25",
    ],
)
def test_reference_to_other_row_is_not_misplaced(build_evidence, answer):
    assert build_evidence(ORDERS, VARIANTS).find_misplaced_figures(answer, TODAY) == []


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("The fee is $35.00.", "- A1001: $35.00 fee\n- A1003: $35.00 fee"),
        ("45.50", "- A1001: $45.50\n- A1002: $45.50"),
        ("Delivery takes 4 days.", "- A1001: arrives March 5\n- A1002: arrives March 9"),
        ("id: A1004; placed: 2027-04-20", "- A1001: open on April 20\n- A1004: open on April 20"),
    ],
)
def test_figure_with_unstructured_source_is_not_misplaced(build_evidence, source, answer):
    assert build_evidence(ORDERS, source).find_misplaced_figures(answer, TODAY) == []


def test_updated_row_supports_old_and_new_values(build_evidence):
    evidence = build_evidence(ORDERS, "id: A1002; total: 35.00")
    assert evidence.find_misplaced_figures("- A1001: $80.00\n- A1002: $35.00", TODAY) == []


CELLS = st.tuples(*[st.integers(0, 30)] * 3)


@given(st.lists(CELLS, min_size=2, max_size=6), st.sampled_from(LAYOUTS), st.booleans(), st.data())
def test_correct_list_has_no_misplaced_figure(build_evidence, cells, layout, as_json, data):
    rows = [{"id": f"A{1001 + n}", "price": a, "total": b, "tax": c} for n, (a, b, c) in enumerate(cells)]
    lines = ("; ".join(f"{key}: {value}" for key, value in row.items()) for row in rows)
    columns = st.sampled_from(["price", "total", "tax"])
    answer = "\n".join(layout.format(row["id"], row[data.draw(columns)]) for row in data.draw(st.permutations(rows)))
    assert build_evidence(json.dumps(rows) if as_json else "\n".join(lines)).find_misplaced_figures(answer, TODAY) == []


@given(st.lists(CELLS, min_size=2, max_size=6), st.sampled_from(LAYOUTS), st.data())
def test_row_supports_nested_values(build_evidence, cells, layout, data):
    rows = [
        {"id": f"A{1001 + n}", "total": a, "items": [{"price": b}], "fares": {"flex": {"total": c}}}
        for n, (a, b, c) in enumerate(cells)
    ]
    answer = "\n".join(
        layout.format(f"A{1001 + n}", data.draw(st.sampled_from(own_values))) for n, own_values in enumerate(cells)
    )
    assert build_evidence(json.dumps(rows)).find_misplaced_figures(answer, TODAY) == []
