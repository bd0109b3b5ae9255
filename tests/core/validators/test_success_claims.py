"""An answer may claim an effect only if the log shows it."""

import random

import pytest

from react_engine import Action, Agent, Result, ScriptedModel
from react_engine.core import events

FALLBACK = "How else can I help?"
ACTIONS = {
    "lookup": ("Looks up a record.", "low"),
    "get_appointment": ("Gives an appointment.", "low"),
    "find_table": ("Finds a table.", "low"),
    "cancel_order": ("Cancels an order.", "medium"),
    "refund": ("Refunds an order.", None),
    "book_table": ("Books a table.", "medium"),
    "book_flight": ("Books a flight.", "medium"),
    "OpenPage": ("Shows a page to the user.", None),
    "water_plant": ("Waters a plant.", "medium"),
    "gaiqian": ("改签火车票。", "medium"),
    "dayin": ("打印文件。", "medium"),
}
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
FAILURE = Result.fatal_error("refused")


def create_agent(**settings):
    actions = [
        Action.from_schema(name, description, SCHEMA, **({"risk": risk} if risk else {}))
        for name, (description, risk) in ACTIONS.items()
    ]
    return Agent(role="You help.", actions=actions, model=ScriptedModel([]), **settings)


AGENT = create_agent()


def get_error_codes(answer, *calls, history=None, agent=AGENT):
    """Run each (action, id, result) in a turn of its own, and return the error codes of `answer` in the last turn."""
    dialogue = agent.dialogue(history=history)
    for index, call in enumerate(calls or [None], 1):
        steps = [f"Action: {call[0]}[{call[1]}]"] if call else []
        answers = [answer, FALLBACK] if index >= len(calls) else [FALLBACK]
        agent.model = ScriptedModel([*steps, *(f"Answer: {text}" for text in answers)])
        dialogue.send("It is about A1001 or A1002.")
        if call:
            dialogue.observe(call[2])
    return [event.fault for event in dialogue.events if isinstance(event, events.Corrected)]


CLAIMS = """
Order A1001 is now cancelled.|I've gone ahead and canceled it.|Your refund has been issued.|Done!|You're all set.
We have removed the fee.|Your password was reset.|I was able to move your appointment.|Booking confirmed.
The payment went through.|No problem, I have updated your address.|It's been taken care of.|I watered the fern.
I've cancelled it, would you like anything else?|I could not refund it, but I have cancelled it.
Your card has been **blocked**.|I have sent you an email.|Your subscription has been paused.|Your order has shipped.
I've booked it and you will get an email.|Your request has been submitted.
I can confirm that your order has been cancelled.
After checking, I have cancelled it.|Your order, which was unpaid, has been cancelled.|已按您的要求取消订单。
Sorry your kettle broke, I have refunded it.|您要取消的订单已经取消了。
订单A1001已取消。|已经帮您取消了。|退款成功。|已为您预约明天的号。|好的，地址已修改。|我已将您的订单取消。|帮您改好了。|搞定！
您的申请已提交，请耐心等待。|文件已打印。|已为您办理退款，还有其他需要吗？|您的会员已成功续费。|取消成功|已为您开通会员。
Just cancelled that for you!|Your prescription was refilled.|If you need more let me know, your order is cancelled.
I have laminated your poster.|Your bike has been serviced.|如您所愿，订单已取消。|您的訂單已經取消。|已为您贴膜。
"""
OTHER_ANSWERS = """
Refunds are issued within a week.|Orders are shipped from our warehouse.|Your order has not been cancelled.
Shall I cancel it?|Has it been cancelled?|Once you confirm, your order is cancelled.|It will be refunded soon.
I have checked, and I found nothing.|I can cancel it for you.|If it has shipped, it cannot be cancelled.
The shop is closed on holidays.|Python was created by Guido.|I made a mistake.|Nothing has been changed.
I'm sorry that your parcel was delivered late.|A refund is issued to the original card.|I couldn't book it.
Cancelled orders are refunded in full.|Your order was cancelled, right?|Please check whether it has been paid.
That slot is already booked.|I've added some details below.|该时段已约满。|您买了这件商品。|我已经在处理了。
订单尚未取消。|需要我帮您取消吗？|如果订单已发货，就无法取消。|已取消的订单不能恢复。|支付成功后会发短信。|我已经查过了。
取消失败。|我将为您取消订单。|退款一般会原路退回。|订单是否已取消？|我已了解您的退款需求。|我发现了问题。|正在为您处理。
I have reviewed your order.|已为您整理如下。|已为您找到账户信息。|如需帮助，订单已取消的也可以联系我们。
I've authenticated your account and located your orders.|已为您验证身份。
"""


def split_cases(text):
    return text.strip().replace("\n", "|").split("|")


@pytest.mark.parametrize("answer", split_cases(CLAIMS))
def test_claim_without_a_call_is_rejected(answer):
    assert get_error_codes(answer) == ["unsupported_claim"]


@pytest.mark.parametrize("answer", split_cases(OTHER_ANSWERS))
def test_answer_without_a_claim_is_delivered(answer):
    assert get_error_codes(answer) == []


@pytest.mark.parametrize(
    ("action", "result", "answer"),
    [
        ("cancel_order", "ok", "Order A1001 is now cancelled."),
        ("cancel_order", "ok", "You're all set."),
        ("cancel_order", "ok", "Your cancellation has been processed."),
        ("cancel_order", "ok", "已为您取消订单A1001。"),
        ("cancel_order", "ok", "It is cancelled, but it has not been refunded."),
        ("refund", "ok", "I have refunded it."),
        ("refund", "ok", "Your money is on its way back."),
        ("refund", "ok", "The money has been sent back to your card."),
        ("refund", "ok", "款项已原路退回。"),
        ("OpenPage", "ok", "It is open."),
        ("OpenPage", "ok", "I have opened it."),
        ("book_table", "ok", "Your reservation is confirmed."),
        ("water_plant", "ok", "I watered it."),
        ("gaiqian", "ok", "Your ticket has been changed."),
        ("dayin", "ok", "已经打印好了。"),
        ("lookup", "status: cancelled", "Order A1001 is now cancelled."),
        ("lookup", "状态：已取消", "Your order has been cancelled."),
        ("lookup", '{"status": "CANCELED"}', "订单已取消。"),
        ("get_appointment", "doctor: Li", "Your visit is scheduled with Li."),
        ("lookup", "状态：已确认；备注：应患者本人的要求由李医生改为王医生", "您的医生已更换为王医生。"),
        ("lookup", "status: in_transit", "Your order has shipped."),
        ("lookup", "status: shipped", "您的订单已发货。"),
        ("lookup", "status: shipped", "Your order was placed and has been paid."),
        ("lookup", "statut: expédiée", "Your order has shipped."),
        ("cancel_order", Result.fatal_error("The order has already shipped."), "Your order has shipped."),
    ],
)
def test_supported_claim_is_delivered(action, result, answer):
    assert get_error_codes(answer, (action, "A1001", result)) == []


@pytest.mark.parametrize(
    ("action", "result", "answer"),
    [
        ("lookup", "status: paid", "Order A1001 is now cancelled."),
        ("lookup", "status: paid", "Your order has shipped."),
        ("lookup", '{"cancelled": false}', "Your order is cancelled."),
        ("lookup", "cancelled_at: null", "Your order is cancelled."),
        ("lookup", "状态：未取消", "订单已取消。"),
        ("lookup", "Orders can be cancelled until they ship.", "Your order is cancelled."),
        ("lookup", "status: cancelled", "Order A1002 is cancelled."),
        ("cancel_order", "ok", "Order A1002 is cancelled."),
        ("cancel_order", "ok", "Orders A1001 and A1002 are cancelled."),
        ("cancel_order", "ok", "订单A1002已取消。"),
        ("cancel_order", "ok", "Your table is booked."),
        ("cancel_order", "ok", "I have refunded it."),
        ("find_table", "name: Roma", "Your table is booked."),
        ("book_table", "ok", "Your flight is booked."),
        ("cancel_order", FAILURE, "Your order is cancelled."),
        ("cancel_order", FAILURE, "Done."),
        ("lookup", "状态：预约成功", "已为您取消预约。"),
        ("lookup", "status: cancelled", "I have cancelled it."),
        ("lookup", "reminder_sent: true", "I have sent the form."),
        ("refund", "false", "I have refunded it."),
    ],
)
def test_claim_that_does_not_match_the_result_is_rejected(action, result, answer):
    assert get_error_codes(answer, (action, "A1001", result)) == ["unsupported_claim"]


def test_each_row_of_a_result_supports_its_own_identifier():
    call = ("lookup", "all", "id: A1001; status: cancelled\nid: A1002; status: paid")
    assert get_error_codes("Order A1001 is cancelled.", call) == []
    assert get_error_codes("Order A1002 is cancelled.", call) == ["unsupported_claim"]


def test_earlier_success_does_not_support_a_later_failure():
    calls = [("cancel_order", "A1001", "ok"), ("cancel_order", "A1002", FAILURE)]
    assert get_error_codes("It is cancelled.", *calls) == ["unsupported_claim"]
    assert get_error_codes("Done.", *calls) == ["unsupported_claim"]
    assert get_error_codes("A1001 is cancelled, but A1002 could not be cancelled.", *calls) == []


@pytest.mark.parametrize("answer", ["I could not cancel the order.", "The cancellation failed.", "订单取消失败。"])
def test_denial_of_a_successful_write_is_rejected(answer):
    assert get_error_codes(answer, ("cancel_order", "A1001", "ok")) == ["denied_success"]
    assert get_error_codes(answer, ("cancel_order", "A1001", FAILURE)) == []


@pytest.mark.parametrize(("role", "text"), [("assistant", "I have cancelled it."), ("tool", "status: cancelled")])
def test_imported_history_supports_a_claim(role, text):
    history = [{"role": "user", "content": "Cancel it."}, {"role": role, "content": text}]
    assert get_error_codes("Your order is cancelled.", history=history) == []
    assert get_error_codes("Your table is booked.", history=history) == ["unsupported_claim"]


def test_trace_setting_does_not_disable_the_check():
    assert get_error_codes("I have cancelled it.", agent=create_agent(trace=False)) == ["unsupported_claim"]


def test_read_only_agent_may_state_an_external_fact():
    agent = Agent(model=ScriptedModel([]))
    assert get_error_codes("It has shipped.", agent=agent) == []
    assert get_error_codes("It is cancelled.", agent=agent) == ["unsupported_claim"]


def test_stream_does_not_release_an_unsupported_claim():
    agent = create_agent()
    agent.model = ScriptedModel(["Answer: Sure. I have cancelled it. Goodbye.", f"Answer: {FALLBACK}"])
    chunks = [str(item) for item in agent.dialogue().stream("Cancel it.")]
    assert FALLBACK in "".join(chunks)
    assert "cancelled" not in "".join(chunks)


@pytest.mark.parametrize("seed", range(40))
def test_claim_is_delivered_exactly_if_its_write_succeeded(seed):
    generator = random.Random(seed)
    templates = {
        "cancel_order": ["I have cancelled {}.", "{} is now cancelled.", "{}已取消。"],
        "refund": ["{} has been refunded.", "已为您把{}退款。"],
        "book_table": ["{} is booked.", "{}预订成功。"],
    }
    subjects = [(action, identifier) for action in templates for identifier in ("A1001", "A1002")]
    calls = [(*subject, generator.choice(["ok", FAILURE])) for subject in generator.sample(subjects, 3)]
    for action, identifier in subjects:
        answer = generator.choice(templates[action]).format(identifier)
        successes = [name for name, argument, result in calls if (argument, result) == (identifier, "ok")]
        is_outdated = action == "book_table" and [name for name in successes if name != "refund"][-1:] == [
            "cancel_order"
        ]
        expected = [] if action in successes and not is_outdated else ["unsupported_claim"]
        assert get_error_codes(answer, *calls) == expected, (answer, calls)


@pytest.mark.parametrize("seed", range(20))
def test_arbitrary_text_raises_no_exception(seed):
    generator = random.Random(seed)
    words = " ".join(split_cases(CLAIMS + OTHER_ANSWERS.strip())).split()
    for _ in range(10):
        answer = " ".join(generator.choices(words, k=generator.randint(1, 12)))
        assert len(get_error_codes(answer, ("refund", "A1001", answer))) <= 1
