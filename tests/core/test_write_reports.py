"""The customer learns the outcome of every write from the engine, whatever the model does next."""

import time
import urllib.error

import httpx2
import pytest

from react_engine import Action, Agent, Context, IdempotencyKey, ModelError, Result, ScriptedModel, UsageError
from react_engine.core.redaction import REDACTION_MASK

CALL = "Action: book_room[B12, 2]"
CALL_TEXT = '"book room" (room: B12; nights: 2)'
SMALL_TALK = "Answer: Anything else?"


def create_dialogue(replies, outcomes=("booked",), settings=None, **options):
    """Return a dialogue and the list of idempotency keys that its handler receives."""
    keys = []
    agent = Agent(model=ScriptedModel(replies), **(settings or {}))

    @agent.action(**options)
    def book_room(room: str, nights: int, key: IdempotencyKey):
        """Books a room."""
        outcome = outcomes[min(len(keys), len(outcomes) - 1)]
        keys.append(key)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome() if callable(outcome) else outcome

    return agent.dialogue(), keys


def confirm_booking(dialogue, message="yes"):
    assert dialogue.send("Book B12 for 2 nights").status == "confirm"
    return dialogue.send(message)


def test_default_report_names_action_and_arguments():
    dialogue, _ = create_dialogue([CALL, SMALL_TALK], risk="high")
    assert confirm_booking(dialogue).text == f"This is done: {CALL_TEXT}. Anything else?"


def test_default_report_is_omitted_when_answer_states_success():
    dialogue, _ = create_dialogue([CALL, "Answer: I have booked B12."], risk="high")
    assert confirm_booking(dialogue).text == "I have booked B12."


def test_success_message_implies_confirmation_and_is_always_shown():
    dialogue, _ = create_dialogue([CALL, SMALL_TALK], success_message="{room} is yours for {nights} nights.")
    assert confirm_booking(dialogue).text == "B12 is yours for 2 nights. Anything else?"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("I have booked B12.", "B12 is yours."),
        ("It is booked for 2 nights.", "B12 is yours. It is booked for 2 nights."),
    ],
)
def test_answer_that_only_restates_success_message_is_omitted(answer, expected):
    dialogue, _ = create_dialogue([CALL, f"Answer: {answer}"], success_message="{room} is yours.")
    assert confirm_booking(dialogue).text == expected


def test_success_message_rejects_undefined_placeholder():
    with pytest.raises(UsageError, match="success_message: unknown parameter 'rom'"):
        create_dialogue([], success_message="{rom} is yours.")


@pytest.mark.parametrize(
    "outcome",
    [
        False,
        {"error": "sold out"},
        {"success": False, "room": "B12"},
        {"errcode": 40001},
        {"status": "failed"},
        Result.not_found(),
        ValueError("sold out"),
        ConnectionRefusedError(),
        urllib.error.HTTPError("", 409, "", None, None),
    ],
    ids=repr,
)
def test_failed_write_is_reported(outcome):
    dialogue, _ = create_dialogue([CALL, SMALL_TALK], [outcome], risk="high")
    assert confirm_booking(dialogue).text == f"This did not go through: {CALL_TEXT}. Anything else?"


@pytest.mark.parametrize("outcome", [None, True, 0, {"error": None}, {"errcode": 0, "errmsg": "ok"}, {"errors": []}])
def test_write_without_error_is_success(outcome):
    dialogue, _ = create_dialogue([CALL, SMALL_TALK], [outcome], risk="high")
    assert confirm_booking(dialogue).steps[0].status == "success"


@pytest.mark.parametrize(
    ("outcome", "status"),
    [
        (None, "not_found"),
        (False, "success"),
        ({"error": "no such room"}, "fatal_error"),
        ({"device": "washer", "error": "E4"}, "success"),
        ({"status": "failed"}, "success"),
        (ConnectionResetError(), "fatal_error"),
    ],
)
def test_read_result_is_classified(outcome, status):
    dialogue, _ = create_dialogue([CALL, SMALL_TALK], [outcome], risk="low")
    reply = dialogue.send("Is B12 free for 2 nights?")
    assert (reply.steps[0].status, reply.text) == (status, "Anything else?")


def test_function_annotated_none_succeeds():
    def ring_bell() -> None:
        """Rings the bell."""

    agent = Agent(actions=[ring_bell], model=ScriptedModel(["Action: ring_bell[]", SMALL_TALK]))
    assert agent.dialogue().send("Ring").steps[0].status == "success"


def create_wrapped_error():
    error = RuntimeError("payment failed")
    error.__cause__ = httpx2.ReadTimeout("")
    return error


@pytest.mark.parametrize("options", [{"risk": "medium"}, {}])
@pytest.mark.parametrize(
    "error",
    [
        httpx2.ReadTimeout(""),
        ConnectionResetError(),
        urllib.error.HTTPError("", 502, "", None, None),
        create_wrapped_error(),
    ],
    ids=repr,
)
def test_error_after_request_gives_unknown_outcome_and_keeps_key(error, options):
    dialogue, keys = create_dialogue([CALL, CALL], [error, "booked"], **options)
    assert dialogue.send("Book B12 for 2 nights").reason == "unknown_outcome"
    dialogue = dialogue.agent.loads(dialogue.dumps())
    dialogue.agent.model = ScriptedModel([CALL, SMALL_TALK] * 2)
    dialogue.send("Try again")
    dialogue.send("Book it a second time")
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(("options", "call_count"), [({}, 1), ({"risk": "low"}, 2)])
def test_only_declared_read_is_retried_after_timeout(options, call_count):
    dialogue, keys = create_dialogue([CALL, CALL, SMALL_TALK], [TimeoutError(), "free"], **options)
    dialogue.send("B12 for 2 nights")
    assert (len(keys), len(set(keys))) == (call_count, 1)


def test_successful_retry_supersedes_failure_report():
    dialogue, _ = create_dialogue([CALL, CALL, SMALL_TALK], [Result.retryable_error(), "booked"], risk="medium")
    assert dialogue.send("Book B12 for 2 nights").text == f"This is done: {CALL_TEXT}. Anything else?"


@pytest.mark.parametrize(
    ("replies", "reason"), [([ModelError("HTTP 429")], "model_error"), (["?"] * 4, "format_errors")]
)
def test_model_failure_after_write_ends_in_report(replies, reason):
    dialogue, _ = create_dialogue([CALL, *replies], risk="high")
    reply = confirm_booking(dialogue)
    assert (reply.status, reply.reason) == ("answer", reason)
    assert reply.text == f"This is done: {CALL_TEXT}. If you asked for anything else, please ask again."


def test_deadline_after_write_ends_in_report():
    dialogue, _ = create_dialogue([CALL], [lambda: time.sleep(0.6)], {"deadline": 0.5}, risk="high")
    assert confirm_booking(dialogue).text.startswith("This is done")


def test_missing_context_after_write_ends_in_report():
    dialogue, _ = create_dialogue([CALL, "Action: get_points[]", SMALL_TALK], risk="high")

    @dialogue.agent.action
    def get_points(user_id: Context[str]):
        """Reads the points."""

    assert confirm_booking(dialogue).text.startswith("This is done")


def test_first_write_is_reported_before_second_confirmation():
    dialogue, _ = create_dialogue([CALL, "Action: book_room[B12, 3]"], risk="high")
    reply = confirm_booking(dialogue)
    assert reply.status == "confirm"
    assert reply.text.startswith(f"This is done: {CALL_TEXT}. Shall I")
    assert dialogue.send("no").text == 'I have not done this: "book room" (room: B12; nights: 3).'


def test_stream_equals_reply_after_write():
    dialogue, _ = create_dialogue([CALL, "Answer: Enjoy your stay. Anything else?"], risk="medium")
    assert "".join(dialogue.stream("Book B12 for 2 nights")) == dialogue.reply.text
    assert dialogue.reply.text.startswith("This is done")


def test_read_after_write_is_not_a_repeat():
    states = ["free"]
    model = ScriptedModel(
        ["Action: get_state[]", "Action: hold[]", "Action: get_state[]", "Action: hold[]", SMALL_TALK]
    )
    agent = Agent(model=model)
    agent.action(lambda: states[-1], name="get_state")
    agent.action(lambda: states.append("held"), name="hold", risk="medium")
    steps = agent.dialogue().send("Hold it").steps
    assert [step.result for step in steps if step.action == "get_state"] == states == ["free", "held"]


def test_host_write_without_result_is_reported_as_unknown():
    pay = Action.from_schema("Pay", "Pays.", {}, risk="medium")
    dialogue = Agent(actions=[pay], model=ScriptedModel(["Action: Pay[]", SMALL_TALK])).dialogue()
    dialogue.send("Pay")
    assert dialogue.send("Hello?").text.startswith("I can't tell whether this went through")


def test_chinese_report_uses_descriptions_as_labels():
    schema = {"properties": {"room": {"type": "string", "description": "房间号，如 A1"}}}
    action = Action.from_schema("BookRoom", "预订房间。需要先查询。", schema, risk="medium")
    agent = Agent(
        actions=[action], model=ScriptedModel(["Action: BookRoom[B12]", "Answer: 还有别的需要吗？"]), language="zh"
    )
    dialogue = agent.dialogue()
    dialogue.send("订 B12")
    assert dialogue.observe("ok").text == "已完成“预订房间”（房间号：B12）。还有别的需要吗？"


@pytest.mark.parametrize("is_streamed", [False, True])
def test_secret_argument_is_masked_in_answer(is_streamed):
    card = "4111111111111111"
    agent = Agent(
        model=ScriptedModel([f"Action: get_limit[{card}]", f"Answer: The card {card} is valid. Anything else?"])
    )
    agent.action(lambda card: "valid", name="get_limit", secret=["card"])
    dialogue = agent.dialogue()
    text = "".join(dialogue.stream(f"Check {card}")) if is_streamed else dialogue.send(f"Check {card}").text
    assert text == f"The card {REDACTION_MASK} is valid. Anything else?"
    assert card not in dialogue.reply.figures
