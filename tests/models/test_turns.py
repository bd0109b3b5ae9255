"""Complete turns over HTTP, for each kind of server response."""

import asyncio

import pytest

from react_engine import Agent, ModelError

CALL = "Thought: I look.\nAction: lookup[A1]"
ANSWER = "Thought: I know.\nAnswer: It has shipped. Anything else?"
REPLY_TEXT = "It has shipped. Anything else?"


@pytest.fixture
def handler_calls():
    return []


@pytest.fixture
def create_dialogue(stub, handler_calls):
    def create_dialogue(*responses, **settings):
        agent = Agent(model=stub.create_model(*responses), **settings)
        agent.action(lambda order: handler_calls.append(order) or "shipped, " * 100, name="lookup")
        return agent.dialogue()

    return create_dialogue


@pytest.fixture(params=["send", "asend", "stream", "astream"])
def send_message(request):
    async def collect_chunks(stream):
        return [chunk async for chunk in stream]

    def send_message(dialogue, text="Where is A1?"):
        result = getattr(dialogue, request.param)(text)
        if request.param == "asend":
            asyncio.run(result)
        elif request.param != "send":
            assert (
                "".join(result if request.param == "stream" else asyncio.run(collect_chunks(result)))
                == dialogue.reply.text
            )
        return dialogue.reply

    return send_message


def test_text_after_action_is_discarded_without_stop_sequence(stub, create_dialogue, send_message, handler_calls):
    continued_output = stub.build_completion(f"{CALL}\nObservation: lost\nAnswer: It is lost. Sorry.")
    reply = send_message(
        create_dialogue(
            stub.build_error(400, "Unsupported parameter: 'stop'"), continued_output, stub.build_completion(ANSWER)
        )
    )
    assert (reply.text, handler_calls) == (REPLY_TEXT, ["A1"])
    assert "lost" not in str(stub.bodies[-1])


@pytest.mark.parametrize("send_message", ["stream", "astream"], indirect=True)
def test_connection_is_closed_after_complete_action(stub, create_dialogue, send_message):
    def generate_endless_body():
        yield stub.build_events(stub.build_delta(CALL))[1]
        while not stub.stopped.wait(0.002):
            yield stub.build_events(stub.build_delta("\nand on"))[1]

    assert (
        send_message(create_dialogue(lambda _: (200, generate_endless_body(), {}), stub.build_completion(ANSWER))).text
        == REPLY_TEXT
    )
    assert stub.disconnected.wait(5)


@pytest.mark.parametrize("send_message", ["stream", "astream"], indirect=True)
def test_broken_stream_is_retried(stub, create_dialogue, send_message):
    def generate_broken_body():
        yield stub.build_events(stub.build_delta("Answer: It has shipped. Any"))[1]
        stub.stopped.wait(0.02)
        yield stub.build_events({"error": {"message": "Upstream gone", "code": 502}})[1]

    def build_response(body):
        return 200, generate_broken_body(), {}

    assert send_message(create_dialogue(build_response, stub.build_completion(ANSWER))).text == REPLY_TEXT
    with pytest.raises(ModelError, match="Upstream gone"):
        send_message(create_dialogue(build_response))


def test_null_content_gets_correction(stub, create_dialogue, send_message):
    assert send_message(create_dialogue(stub.build_completion(None), stub.build_completion(ANSWER))).text == REPLY_TEXT
    assert "Correction:" in stub.bodies[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("fields", [{"refusal": "I will not."}, {"finish_reason": "content_filter"}])
def test_refusal_ends_turn_with_apology(stub, create_dialogue, send_message, fields):
    reply = send_message(create_dialogue(stub.build_completion(None, **fields), apology="Sorry."))
    assert (reply.status, reply.reason, reply.text, len(stub.post_requests)) == (
        "gave_up",
        "content_filter",
        "Sorry.",
        1,
    )


def test_overflow_is_retried_with_shorter_request(stub, create_dialogue, send_message):
    calls = [stub.build_completion(f"Action: lookup[A{n}]") for n in range(6)]
    overflow = stub.build_error(400, "Too long", code="context_length_exceeded")
    assert send_message(create_dialogue(*calls, overflow, stub.build_completion(ANSWER))).text == REPLY_TEXT
    assert len(str(stub.bodies[-1])) < 0.8 * len(str(stub.bodies[-2]))


def test_turn_resumes_after_model_error(stub, create_dialogue, send_message, handler_calls):
    dialogue = create_dialogue(stub.build_completion(CALL), stub.build_error(429, "Slow down"))
    with pytest.raises(ModelError, match="429"):
        send_message(dialogue)
    stub.responses = [stub.build_completion(ANSWER)]
    assert (dialogue.resume().text, handler_calls) == (REPLY_TEXT, ["A1"])


def test_retry_delay_beyond_deadline_fails_immediately(stub, create_dialogue, send_message):
    with pytest.raises(ModelError, match="429"):
        send_message(create_dialogue(stub.build_error(429, "Slow down", {"retry-after": "100"}), deadline=60))
    assert len(stub.post_requests) == 1
