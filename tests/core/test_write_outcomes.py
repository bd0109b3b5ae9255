"""A reply agrees with what a write returned, and with the earlier writes of the dialogue."""

from decimal import Decimal

import pytest

from react_engine import Agent, IdempotencyKey, Result, ScriptedModel

CANCEL = "Action: cancel_booking[B1042]"
READ = "Action: get_booking[B1042]"
FALLBACK = "Anything else?"
SUCCESS_MESSAGE = "Booking B1042 is cancelled."
DENIAL = "Sorry, I couldn't cancel it."


def create_model(*outputs):
    outputs = [*outputs, *[FALLBACK] * 3]
    return ScriptedModel([text if text.startswith("Action") else f"Answer: {text}" for text in outputs])


def confirm_cancellation(result, *outputs, **options):
    """Return a dialogue in which cancel_booking has returned or raised `result`."""
    agent = Agent(model=create_model(READ, CANCEL, *outputs))

    @agent.action(risk="high", **options)
    def cancel_booking(code: str):
        """取消预订。"""
        if isinstance(result, Exception):
            raise result
        return result

    agent.action(lambda code: {"status": "confirmed", "deposit": "paid"}, name="get_booking", risk="low")
    dialogue = agent.dialogue()
    dialogue.send("Cancel B1042")
    dialogue.send("yes")
    return dialogue


@pytest.mark.parametrize(
    "result",
    [
        {"status": "rejected"},
        {"状态": "失败"},
        {"cancelled": False},
        {"success": 0},
        {"success": "false"},
        {"code": 500, "msg": "取消失败"},
        {"code": 200, "data": {"status": "declined"}},
        '{"ok": false}',
        (False, "too late"),
        "余额不足",
        "预订取消失败",
        "Cancellation failed.",
        "Already checked in, so it cannot be cancelled.",
    ],
    ids=repr,
)
def test_failure_value_is_reported_as_failed(result):
    text = confirm_cancellation(result, DENIAL).reply.text
    assert text.startswith("This did not go through")
    assert text.endswith(DENIAL)


@pytest.mark.parametrize(
    "result",
    [Result.success("Cancellation failed."), {"status": "cancelled"}, {"code": 0}, (True, "ok"), "预订已取消"],
    ids=repr,
)
def test_denial_of_explicit_success_is_rejected(result):
    reply = confirm_cancellation(result, DENIAL, success_message=SUCCESS_MESSAGE).reply
    assert reply.text == f"{SUCCESS_MESSAGE} {FALLBACK}"


@pytest.mark.parametrize(
    "result",
    [None, 0, {"code": 482, "locker": 7}, "Window closed", "Cancelled. The fee cannot be refunded."],
    ids=repr,
)
def test_value_without_signal_is_success_unless_answer_reports_failure(result):
    assert confirm_cancellation(result, DENIAL, success_message=SUCCESS_MESSAGE).reply.text == DENIAL
    assert confirm_cancellation(result, success_message=SUCCESS_MESSAGE).reply.text.startswith(SUCCESS_MESSAGE)


@pytest.mark.parametrize(("name", "argument"), [("reject_claim", "C7"), ("set_status", "rejected")])
def test_requested_rejection_is_success(name, argument):
    agent = Agent(model=create_model(f"Action: {name}[{argument}]"))
    agent.action(lambda value: {"status": "rejected"}, name=name, risk="medium")
    assert agent.dialogue().send("Reject C7").steps[0].status == "success"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("I have cancelled it.", "I have cancelled it."),
        ("Your deposit has been paid.", "{report} Your deposit has been paid."),
        ("Your booking is confirmed.", "{report} Anything else?"),
        ("Your booking is still active.", "{report} Anything else?"),
        ("您的预订仍然有效。", "{report} Anything else?"),
        ("Your other booking is still active.", "{report} Your other booking is still active."),
    ],
)
def test_only_claim_of_the_write_replaces_default_report(answer, expected):
    report = confirm_cancellation(True).reply.text.removesuffix(f" {FALLBACK}")
    assert report.startswith("This is done")
    assert confirm_cancellation(True, answer).reply.text == expected.format(report=report)


@pytest.mark.parametrize(
    ("answer", "is_kept"),
    [("I have now cancelled your booking.", False), ("It was cancelled but your deposit is forfeited.", True)],
)
def test_answer_is_dropped_only_without_new_content(answer, is_kept):
    text = confirm_cancellation(True, answer, success_message=SUCCESS_MESSAGE).reply.text
    assert text == (f"{SUCCESS_MESSAGE} {answer}" if is_kept else SUCCESS_MESSAGE)


@pytest.mark.parametrize(("result", "expected"), [(True, "already been done"), (TimeoutError(), "may already have")])
def test_repeated_confirmation_mentions_earlier_call(result, expected):
    dialogue = confirm_cancellation(result)
    dialogue = dialogue.agent.loads(dialogue.dumps())
    dialogue.agent.model = create_model(CANCEL)
    assert expected in dialogue.send("try again").text
    assert dialogue.send("no").text.startswith("I have not submitted this again")


@pytest.mark.parametrize(
    ("outputs", "is_delivered"),
    [
        (["It was not cancelled."], False),
        (["Nothing has changed."], False),
        (["预订没有取消。"], False),
        (["I couldn't confirm the cancellation."], True),
        (["I can't tell whether it was cancelled."], True),
        ([READ, "It was not cancelled."], True),
    ],
)
def test_denial_after_unknown_outcome_needs_a_read(outputs, is_delivered):
    dialogue = confirm_cancellation(TimeoutError(), *outputs)
    assert dialogue.send("Did it work?").text == (outputs[-1] if is_delivered else FALLBACK)


def create_payment_dialogue(results, *amounts):
    """Return a dialogue whose model pays each of `amounts`, and the idempotency keys that the handler receives."""
    keys = []
    agent = Agent(model=create_model(*(f"Action: pay_bill[{amount}]" for amount in amounts)))

    @agent.action(risk="medium")
    def pay_bill(amount: Decimal, key: IdempotencyKey, currency: str = "EUR"):
        """Pays a bill."""
        keys.append(key)
        return results[len(keys) - 1]

    return agent.dialogue(), keys


@pytest.mark.parametrize(("amount", "is_retry"), [("12.5", True), ("12.500, EUR", True), ("125", False)])
def test_only_identical_call_reuses_key_and_supersedes_report(amount, is_retry):
    dialogue, keys = create_payment_dialogue([Result.retryable_error(), True], "12.50", amount)
    text = dialogue.send("Pay 12.50 and 125").text
    assert (keys[0] == keys[1]) is is_retry
    assert ("did not go through" not in text) is is_retry


def test_mid_turn_message_does_not_allow_repeated_write():
    dialogue, keys = create_payment_dialogue([True, True], "12.50", "12.5", "12.5")
    dialogue.receive("Pay 12.50")
    while not keys:
        dialogue.tick()
    dialogue.send("thanks")
    assert len(keys) == 1


def test_write_does_not_support_claim_of_another_write():
    answers = ["I have renewed it and booked you.", "处方已续开。"]
    agent = Agent(model=create_model(answers[1], "Action: renew_prescription[]", *answers))
    agent.action(lambda: True, name="renew_prescription", description="续开处方。", risk="medium")
    agent.action(lambda: True, name="book_visit", risk="medium")
    reply = agent.dialogue().send("Renew it")
    assert [step.action for step in reply.steps if step.action] == ["renew_prescription"]
    assert reply.text == answers[1]


@pytest.mark.parametrize(("result", "is_supported"), [("Cancellation rejected.", False), ("Cancelled.", True)])
@pytest.mark.parametrize("is_reloaded", [False, True])
def test_result_of_write_with_no_declared_risk_decides_later_claim(result, is_supported, is_reloaded):
    agent = Agent(model=create_model(CANCEL, "One moment.", SUCCESS_MESSAGE))
    agent.action(lambda code: result, name="cancel_booking")
    dialogue = agent.dialogue()
    dialogue.send("Cancel B1042")
    if is_reloaded:
        dialogue = agent.loads(dialogue.dumps())
    assert dialogue.send("Well?").text == (SUCCESS_MESSAGE if is_supported else FALLBACK)
