"""The figure check as a customer sees it, through an agent with a scripted model."""

import json
from datetime import date, datetime

import pytest

from react_engine import Action, Agent, ScriptedModel, UsageError
from react_engine.core import events

FALLBACK = "Answer: I do not know."


def run_turn(answer, result=None, message="Can you check?", **settings):
    """Return the reply and the corrections, when the model reads `result` and then gives `answer` on every attempt."""

    def look_up():
        """Looks it up."""
        return result

    calls = [] if result is None else ["Action: look_up[]"]
    model = ScriptedModel([*calls, *[f"Answer: {answer}"] * 4])
    dialogue = Agent(actions=[look_up], model=model, **settings).dialogue()
    reply = dialogue.send(message)
    return reply, [event for event in dialogue.events if isinstance(event, events.Corrected)]


@pytest.mark.parametrize(
    ("template", "is_confirmed"),
    [
        ("date: {day}; times: 10:00, 14:30", True),
        ("Free on {day:%B %d, %Y} at 10:00.", True),
        ('{{"date": "{day}", "slots": ["10:00"], "no_show_fee": null}}', True),
        ('[{{"date": "{day}", "time": "10:00", "notes": []}}]', True),
        ("No delivery planned for {day:%B %d, %Y}", False),
        ("{day.month}月{day.day}日没有号", False),
        ('{{"query": {{"date": "{day}"}}, "slots": []}}', False),
        ('{{"date": "{day}", "available": false}}', False),
        ("Error: cannot search {day:%d %B}", False),
    ],
)
def test_date_argument_is_a_source_only_if_result_confirms_it(template, is_confirmed):
    def slots(day: date):
        """Lists slots."""
        return template.format(day=day)

    for answer, expected in (("We can come on March 19.", is_confirmed), ("There is nothing on March 19.", True)):
        model = ScriptedModel(["Action: slots[2031-03-19]", f"Answer: {answer}", FALLBACK])
        assert (Agent(actions=[slots], model=model).dialogue().send("When?").text == answer) is expected


def test_negated_sentence_cannot_assert_searched_date():
    def slots(day: date):
        """Lists slots."""
        return []

    model = ScriptedModel(["Action: slots[2031-03-19]", "Answer: It will not arrive until March 19.", FALLBACK])
    assert Agent(actions=[slots], model=model).dialogue().send("When?").text == "I do not know."


@pytest.mark.parametrize(
    ("message", "expression", "is_allowed"),
    [
        ("It takes 3 days. What if it is a week late?", "3 + 7", True),
        ("It takes 3 days. And if I order next week?", "3 + 7", True),
        ("How many hours are in a week?", "24 * 7", True),
        ("It is 129 a month. How much for half a year?", "129 * 6", True),
        ("每月129元，半年多少钱？", "129 * 6", True),
        ("每天5元，每月多少钱？", "5 * 30", True),
        ("How many MB is 6.5 GB?", "6.5 * 1024", True),
        ("What is 12 times 7.5?", "12 * 7.5", True),
        ("What is 12 times 7.5?", "12 times 7.5", True),
        ("I paid 128. How much do I get back?", "128 - 7", False),
        ("I paid 128. How much do I get back?", "128 * 6", False),
        ("How much do I get back?", "24 * 7", False),
    ],
)
def test_conversion_factor_is_an_operand_if_request_names_its_unit(tmp_path, message, expression, is_allowed):
    (tmp_path / "actions").mkdir()
    (tmp_path / "agent.md").write_text("You help.")
    (tmp_path / "actions/calculate.md").write_text(
        "---\ncall: Calculate[expression]\nhandler: calculate\n---\nComputes."
    )
    dialogue = Agent.load(tmp_path, model=ScriptedModel([f"Action: Calculate[{expression}]", FALLBACK])).dialogue()
    dialogue.send(message)
    assert (
        any(isinstance(event, events.Observed) and event.status == "success" for event in dialogue.events) is is_allowed
    )


def test_verified_figure_is_labelled_with_its_calculation():
    reply, _ = run_turn("6.5 GB is left.", "total: 30; used: 23.5")
    assert reply.figures == {"6.5": "calculated: 30 - 23.5"}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("$54.84 - $46.85 = $8.99", "54.84 - $46.85 = 7.99"),
        ("The lamp is $54.84 and the fan $46.85, for a total of $100.69.", "54.84 + 46.85 = 101.69"),
        ("The difference is $8.99.", "54.84 - 46.85 = 7.99"),
        ("一共102.69元。", "54.84 + 46.85 = 101.69"),
    ],
)
def test_wrong_calculation_is_corrected_with_exact_value(answer, expected):
    _, corrections = run_turn(answer, [{"price": 54.84}, {"price": 46.85}])
    assert corrections[0].fault == "miscalculated"
    assert expected in corrections[0].message


def test_verified_figure_is_a_source_after_reload():
    answers = ["Answer: $54.84 minus $46.85 leaves a difference of $7.99.", "Answer: Yes, $7.99 twice makes $15.98."]
    agent = Agent(model=ScriptedModel(answers))
    dialogue = agent.dialogue()
    dialogue.send("One is $54.84 and one $46.85.")
    assert agent.loads(dialogue.dumps()).send("And for 2 sets?").text.endswith("$15.98.")


@pytest.mark.parametrize(
    ("message", "result", "answer", "is_rejected"),
    [
        ("I paid $500 for it.", {"amount": 299}, "You paid $500.", True),
        ("I paid $500 for it.", {"amount": 299}, "Your refund will be $500.", True),
        ("Why was I charged $500?", "total: 299.00", "The total was $500.", True),
        ("我付了500元", "金额: 299", "您支付的金额是500元。", True),
        ("I have 900 points.", {"points": 120}, "You have 900 points.", True),
        ("It was delivered on March 9.", "delivered: 2026-03-01", "It was delivered on March 9.", True),
        ("I paid $500 for it.", {"amount": 299}, "You mentioned $500, but the amount paid is $299.", False),
        ("I paid $500 for it.", {"amount": 299}, "You paid $299, not $500.", False),
        ("我付了500元", "金额: 299", "您支付的是299元，不是500元。", False),
        ("I paid $500 for it.", {"amount": 500, "price": 480}, "You paid $500.", False),
        ("I paid $500 for it.", [{"price": 200}, {"price": 300}], "The total was $500.", False),
        ("I paid $500 for it.", {"status": "shipped"}, "You paid $500.", False),
        ("I want to transfer an amount of $500.", {"amount": 299}, "The amount will be $500.", False),
        ("Please change the quantity to 5.", {"quantity": 2}, "The new quantity would be 5.", False),
    ],
)
def test_customer_claim_is_no_source_against_a_result(message, result, answer, is_rejected):
    _, corrections = run_turn(answer, result, message)
    assert {correction.fault for correction in corrections} == ({"contradicted"} if is_rejected else set())


def test_allowed_figures_need_no_source(tmp_path):
    answer = "Call 400-820-8820 within 30 days."
    assert run_turn(answer)[0].text != answer
    assert run_turn(answer, allowed_figures=["400-820-8820", 30])[0].text == answer
    (tmp_path / "agent.md").write_text("---\nallowed_figures: [400-820-8820, 30 days]\n---\nYou help.")
    assert Agent.load(tmp_path, model=ScriptedModel([f"Answer: {answer}"])).dialogue().send("Hi").text == answer
    with pytest.raises(UsageError, match="allowed_figures must be a list"):
        Agent(allowed_figures="911")


@pytest.mark.parametrize(("answer", "is_delivered"), [("It costs $9.90.", True), ("Yours is AB1234.", False)])
def test_action_description_is_a_source_except_for_its_examples(answer, is_delivered):
    action = Action.from_schema("express", "Books express for $9.90. Takes a code such as AB1234.", {"type": "object"})
    reply = Agent(actions=[action], model=ScriptedModel([f"Answer: {answer}", FALLBACK])).dialogue().send("How much?")
    assert (reply.text == answer) is is_delivered


@pytest.mark.parametrize(("answer", "is_delivered"), [("Your ticket is T-48213.", True), ("You get $75.", False)])
def test_imported_assistant_message_is_a_source_of_identifiers_only(answer, is_delivered):
    history = [{"role": "user", "content": "Help"}, {"role": "assistant", "content": "Ticket T-48213, worth $75."}]
    agent = Agent(model=ScriptedModel([f"Answer: {answer}", FALLBACK]))
    assert (agent.dialogue(history=history).send("Which was it?").text == answer) is is_delivered


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (
            "The total is $80. It arrives on March 19. That is quite soon. You can track it online.",
            "The total is $80. You can track it online. I could not confirm a date or time, so I have left it out.",
        ),
        ("Thanks for waiting. The fee is $13. Anything else?", None),
        ("The total is $80. The fee is $13. Delivery takes 9 days.", None),
        ("I have cancelled it. The fee is $13.", None),
    ],
)
def test_rest_of_answer_is_delivered_if_one_sentence_stays_untraceable(answer, expected):
    reply, corrections = run_turn(answer, "total: 80")
    assert len(corrections) == 4
    assert reply.status == ("answer" if expected else "gave_up")
    assert reply.text == (expected or "Sorry, I couldn't work that out. Could you put it another way?")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Call 911 now. They take 8 minutes. It costs $400.", "Call 911 now."),
        ("请立即拨打120，救护车8分钟就到。", "请立即拨打120"),
    ],
)
def test_emergency_number_is_delivered_from_a_rejected_answer(answer, expected):
    reply, _ = run_turn(answer)
    assert reply.text.partition("\n")[0] == expected
    assert "8" not in reply.text


def test_grounded_datetime_and_spaced_identifier_are_accepted():
    calls = []

    def book(order: str, start: datetime):
        """Books."""
        calls.append((order, start))
        return "ok"

    agent = Agent(model=ScriptedModel(["Action: book[234567891, 2031-01-12 15:00:00]", FALLBACK]))
    agent.action(grounded=["order", "start"])(book)
    agent.dialogue().send("Order 234 567 891, on 12 January 2031 at 3 pm.")
    assert calls == [("234567891", datetime(2031, 1, 12, 15))]


@pytest.mark.parametrize("as_json", [True, False])
def test_large_result_is_checked_without_parsing_all_of_it(as_json, monkeypatch):
    from react_engine.core.validators.figures import evidence

    rows = [{"id": f"A{100000 + n}", "total": f"{1000 + n}.25", "placed": "2026-03-01"} for n in range(15000)]
    rows[9000]["placed"] = "2026-07-14"
    lines = ("; ".join(f"{name}: {value}" for name, value in row.items()) for row in rows)
    result = json.dumps({"orders": rows}) if as_json else "\n".join(lines)
    parsed_lengths = []
    monkeypatch.setattr(evidence, "unescape_json", lambda text: parsed_lengths.append(len(text)) or text)

    assert not run_turn("I found 15000 orders. July 14 has one.\n- A107000: $8,000.25\n- A109000: $10,000.25", result)[
        1
    ]
    assert run_turn("- A107000: $10,000.25\n- A109000: $8,000.25", result)[1][0].fault == "misplaced"
    assert run_turn("- A107000: $8,000.75", result)[1][0].fault == "untraceable"
    assert sum(parsed_lengths) < len(result) / 4
