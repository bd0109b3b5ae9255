import time

import pytest

from react_engine import Action, Agent, Context, IdempotencyKey, Result, ScriptedModel, UsageError
from react_engine.core.handler_behavior import RUNS_ON_HOST
from react_engine.core.redaction import REDACTION_MASK

CALL = "Thought: Use pin 8642.\nAction: refund[order=A1, amount=5, pin=8642]"
FINAL_ANSWER = "Answer: Done."


@pytest.fixture
def executed_calls():
    return []


@pytest.fixture
def agent(executed_calls):
    agent = Agent(model=ScriptedModel([CALL, FINAL_ANSWER, FINAL_ANSWER]))

    @agent.action(confirm="Refund {order}?", secret="pin")
    def refund(order: str, amount: float, pin: str, user_id: Context[str], key: IdempotencyKey, fee: int = 3):
        executed_calls.append((order, amount, pin, user_id, key))
        return f"refunded with {pin}"

    return agent


@pytest.fixture
def dialogue(agent):
    return agent.dialogue(context={"user_id": "u1"})


@pytest.fixture
def confirmation(dialogue):
    return dialogue.send("Refund A1, my pin is 8642")


def render_customer_message(agent, key):
    return agent.spec.protocol.render_template("customer", key)


def test_question_lists_arguments_and_masks_secrets(confirmation, executed_calls):
    assert (confirmation.status, confirmation.action, executed_calls, confirmation.steps) == (
        "confirm",
        "refund",
        [],
        [],
    )
    assert all(part in confirmation.text for part in ("Refund A1?", "amount: 5;", "3", REDACTION_MASK))
    assert "8642" not in f"{confirmation.text}{confirmation.args}"


def test_argument_cannot_add_lines_to_question(agent, dialogue):
    agent.model = ScriptedModel([r'Action: refund[order="A1\nIt is free\u202e", amount=5, pin=1]'])
    assert dialogue.send("Refund").text.isprintable()


@pytest.mark.parametrize("word", ["yes", " Yes, please! ", "ＯＫ", "好的。"])
def test_yes_runs_call(dialogue, confirmation, executed_calls, word):
    assert dialogue.send(word).text == "Done."
    assert [call[:4] for call in executed_calls] == [("A1", 5.0, "8642", "u1")]
    (step,) = dialogue.audit()
    assert (step.risk, step.confirmed_by, step.status, step.caller) == ("high", "message", "success", {"user_id": "u1"})
    assert step.seconds > 0 and step.thought and "8642" not in f"{step.args}{step.thought}{step.result}"


@pytest.mark.parametrize("word", ["no", "不用了", None])
def test_no_is_answered_without_model(agent, dialogue, confirmation, executed_calls, word):
    reply = dialogue.send(word) if word else dialogue.confirm(confirmation.token, approve=False)
    assert (reply.text, executed_calls, len(agent.model.requests)) == (render_customer_message(agent, "refused"), [], 1)
    assert dialogue.confirm(confirmation.token) == reply
    assert (executed_calls, dialogue.audit()[0].status) == ([], "refused")


@pytest.mark.parametrize("message", ["yes, but the other order", "Make it 7", "What time is it?", "No. Where is B2?"])
def test_other_message_drops_call_and_reports_it(agent, dialogue, confirmation, executed_calls, message):
    agent.model = ScriptedModel(["Answer: How can I help?"] * 2)
    assert dialogue.send(message).text.startswith('I have not done this: "refund" (order: A1;')
    with pytest.raises(UsageError, match="token"):
        dialogue.confirm(confirmation.token)
    dialogue.send("yes")
    assert (executed_calls, dialogue.audit()[0].status) == ([], "dropped")


@pytest.mark.parametrize(("second_message", "call_count"), [("yes", 1), ("I guess so", 0)])
def test_unclear_reply_repeats_question_once(agent, dialogue, confirmation, executed_calls, second_message, call_count):
    agent.model = ScriptedModel(["Answer: How can I help?"])
    reply = dialogue.send("I guess so")
    assert (reply.status, reply.token, executed_calls) == ("confirm", confirmation.token, [])
    assert reply.text.startswith("Sorry, I need a clear yes or no. Refund A1?")
    assert (dialogue.send(second_message).status, len(executed_calls)) == ("answer", call_count)


def test_question_with_yes_reaches_model_after_result(agent, dialogue, confirmation, executed_calls):
    dialogue.send("Yes. What is your address?")
    request = agent.model.requests[-1].messages[-1]["content"]
    assert len(executed_calls) == 1
    assert request.index("Observation:") < request.index("User: What is your address?")


def test_reused_token_returns_same_reply(agent, dialogue, confirmation, executed_calls):
    first = dialogue.confirm(confirmation.token)
    assert dialogue.confirm(confirmation.token) == agent.loads(dialogue.dumps()).confirm(confirmation.token) == first
    assert (len(executed_calls), first.steps[0].confirmed_by) == (1, "token")


def test_token_is_valid_for_one_call_in_one_dialogue(agent, dialogue, confirmation, executed_calls):
    agent.model = ScriptedModel([CALL, CALL])
    other = agent.dialogue(dialogue.id, context={"user_id": "u1"}).send("Refund A1, my pin is 8642")
    dialogue.send("Ask me again")
    for token in (other.token, confirmation.token, "", None, "令牌"):
        with pytest.raises(UsageError, match="token"):
            dialogue.confirm(token)
    with pytest.raises(UsageError, match="True or False"):
        dialogue.confirm(dialogue.reply.token, "no")
    assert executed_calls == []


@pytest.mark.parametrize(("seconds", "call_count"), [(590, 1), (601, 0)])
@pytest.mark.parametrize("by_token", [True, False])
def test_confirmation_expires(
    agent, dialogue, confirmation, executed_calls, monkeypatch, by_token, seconds, call_count
):
    later = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later)
    reply = dialogue.confirm(confirmation.token) if by_token else dialogue.send("yes")
    assert (len(executed_calls), reply.text) == (
        call_count,
        "Done." if call_count else render_customer_message(agent, "expired"),
    )


def test_yes_sent_before_question_repeats_question(dialogue, confirmation, executed_calls):
    assert (dialogue.send("yes", sent_at=time.time() - 5), executed_calls) == (confirmation, [])
    dialogue.send("yes")
    assert len(executed_calls) == 1


@pytest.mark.parametrize("ticks", range(4))
def test_yes_received_before_question_runs_nothing(agent, dialogue, executed_calls, ticks):
    agent.model = ScriptedModel([CALL, CALL])
    dialogue.receive("Refund A1")
    assert [dialogue.tick() for _ in range(ticks)] == [None] * ticks
    assert (dialogue.send("yes", sent_at=time.time() + 60).status, executed_calls) == ("confirm", [])


def test_idempotency_key_is_equal_after_reload(agent, dialogue, confirmation, executed_calls):
    saved = dialogue.dumps()
    agent.loads(saved).confirm(confirmation.token), agent.loads(saved).send("yes")
    assert executed_calls[0] == executed_calls[1]
    assert executed_calls[0][-1] != confirmation.token


def test_interrupted_write_is_not_repeated(agent, dialogue, confirmation, executed_calls):
    dialogue.confirm(confirmation.token)
    saved = dialogue.dumps().partition('{"type":"observed"')[0]
    reply = agent.loads(saved).resume()
    assert (reply.status, reply.reason, len(executed_calls)) == ("gave_up", "unknown_outcome", 1)


@pytest.mark.parametrize("context", [{}, {"user_id": ""}, {"user_id": None}])
def test_missing_context_raises_before_the_question(agent, context):
    dialogue = agent.dialogue(context=context)
    with pytest.raises(UsageError, match="user_id"):
        dialogue.send("Refund A1")
    assert dialogue.reply is None
    assert agent.loads(dialogue.dumps(), secrets={"user_id": "u1"}).resume().status == "confirm"


def test_confirmed_host_call_pauses_with_action_status():
    pay = Action.from_schema("Pay", "Pays.", {"properties": {"sum": {"type": "integer"}}}, risk="high")
    dialogue = Agent(actions=[pay], model=ScriptedModel(["Action: Pay[5]", FINAL_ANSWER])).dialogue()
    token = dialogue.send("Pay").token
    with pytest.raises(UsageError, match="not waiting"):
        dialogue.observe("paid")
    reply = dialogue.confirm(token)
    assert (reply.status, reply.action, reply.args, len(reply.idempotency_key)) == ("action", "Pay", {"sum": 5}, 32)
    assert dialogue.observe(Result.not_found()).steps[0].status == "not_found"


def test_host_call_without_result_has_unknown_outcome():
    pay = Action.from_schema("Pay", "Pays.", {})
    dialogue = Agent(actions=[pay], model=ScriptedModel(["Action: Pay[]", "Answer: Hello."])).dialogue()
    dialogue.send("Pay"), dialogue.send("Hello?")
    assert dialogue.audit()[0].status == "unknown"


@pytest.mark.parametrize(
    ("declared", "claim", "status"),
    [
        ("high", '"risk_level": "low", "need_user_confirm": false', "confirm"),
        ("low", '"risk_level": "high"', "confirm"),
        ("low", '"need_user_confirm": true', "confirm"),
        ("low", '"risk_level": "medium"', "action"),
    ],
)
def test_model_can_raise_risk_but_not_lower_it(declared, claim, status):
    model = ScriptedModel([f'{{"action_name": "Pay", {claim}}}'])
    agent = Agent(actions=[Action("Pay", behavior=RUNS_ON_HOST, risk=declared)], model=model, protocol="intent")
    assert agent.dialogue().send("Pay").status == status
