import asyncio
import json
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_engine import Agent, Completion, ModelError, Reply, Retraction, ScriptedModel, Text, Usage
from react_engine.core.parser.base import BaseParser
from react_engine.core.parser.incremental import IncrementalParser

QUESTION = "Order 123456789 cost 299.50 yuan. Where is it?"
SAFE = "Thought: HIDDEN.\nAnswer: I cannot say."


def lookup(order_id: str) -> str:
    """Looks an order up."""
    return "shipped"


class ChunkedModel:
    """Streams each output in the listed chunks and records the chunks that were consumed."""

    def __init__(self, *outputs):
        self.replies = list(outputs)
        self.read = []
        self.closed = 0

    def complete(self, messages, **options):
        return "".join(self._next())

    def stream(self, messages, **options):
        try:
            for chunk in self._next():
                if isinstance(chunk, Exception):
                    raise chunk
                self.read.append(chunk)
                yield chunk
        finally:
            self.closed += 1

    def _next(self):
        return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]


def start_dialogue(model, **settings):
    return Agent(actions=[lookup], model=model, **settings).dialogue()


def collect_stream(dialogue):
    """Return the text that is visible after retractions, and all text that was ever emitted."""
    displayed_text = all_emitted = ""
    for event in dialogue.stream_events(QUESTION):
        if isinstance(event, Text):
            displayed_text = displayed_text + event.text
            all_emitted = all_emitted + event.text
        elif isinstance(event, Retraction):
            assert event.text == displayed_text
            displayed_text = ""
    assert isinstance(event, Reply)
    return displayed_text, all_emitted


def format_intent(answer, **options):
    fields = {"thought": "HIDDEN.", "action_name": "answer_user", "parameters": {"answer": answer}}
    return json.dumps(fields | {"risk_level": "low", "need_user_confirm": False}, **options)


@pytest.mark.parametrize(
    ("protocol", "form"),
    [
        ("react", "Thought: HIDDEN. Sure.\nAnswer: {}".format),
        ("react", "<think>\nAnswer: HIDDEN. No.\n</think>\n**Thought:** HIDDEN.\n**Answer:**\n{}".format),
        ("react", "Hmm.\nAnswer: HIDDEN. No.\n</think>\n思考：HIDDEN。\n回答：{}".format),
        ("need_data", "NO_EXTERNAL_DATA_NEEDED\n{}".format),
        ("intent", format_intent),
        ("intent", lambda answer: format_intent(answer, ensure_ascii=False, indent=1)),
    ],
)
@pytest.mark.parametrize(
    "sentences",
    [
        ["It has shipped.", " You paid 299.50.", ' Is "that" all?', " Bye now, and thank you"],
        ["已发货。", "您付了299.50元！", "还有别的事吗"],
        ["Two things 😀", "\n- be home", "\n- sign for it, please"],
    ],
)
def test_sentence_is_emitted_before_next_one_ends(protocol, form, sentences):
    model = ChunkedModel(form("".join(sentences)))
    stream = start_dialogue(model, protocol=protocol).stream(QUESTION)
    assert [(fragment, model.closed) for fragment in stream] == [
        *((sentence_text, 0) for sentence_text in sentences[:-1]),
        (sentences[-1], 1),
    ]


OPENINGS = ["", "Thought: HIDDEN.\n", "<think>HIDDEN.\nAnswer: HIDDEN. </think>\n", "HIDDEN.\n</think>\n", "```\n"]
PREFIXES = [
    "Answer: ",
    "Answer:",
    "**Answer:** ",
    "**Answer: ",
    "Final Answer:\n",
    "回答：",
    "Observation: x\nAnswer: ",
]
FRAGMENTS = [
    *["It shipped", "已发货", "299.50", " 123456789 ", " 77", "299.77", ".", ". ", "。", "! ", "\n", "\r\n", " ", "**"],
    *["\nThought: HIDDEN. ", "\n1. Thought: HIDDEN. ", "\n思考：HIDDEN。", "\nAction: lookup[HIDDEN]\nHIDDEN. "],
    *["\n<think>HIDDEN. </think>", "<|im_end|>HIDDEN. ", "\ud83d", "\n```\n", "\\", '"'],
]


@settings(max_examples=400)
@given(
    st.sampled_from(OPENINGS),
    st.sampled_from(PREFIXES),
    st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join),
    st.sampled_from(["react", "react", "intent"]),
    st.booleans(),
    st.sets(st.integers(0, 250)) | st.just(range(250)),
)
def test_unvalidated_text_is_never_emitted_for_any_chunking(opening, prefix, answer, protocol, strict, split_offsets):
    text, safe = (
        (opening + prefix + answer, SAFE)
        if protocol == "react"
        else (format_intent(answer), format_intent("I cannot say."))
    )
    chunks = [text[a:b] for a, b in pairwise([0, *sorted(split_offsets), None])]
    plain, streamed = (start_dialogue(ChunkedModel(chunks, safe), protocol=protocol, strict=strict) for _ in range(2))
    expected = plain.send(QUESTION).text
    displayed_text, all_emitted = collect_stream(streamed)
    assert displayed_text == streamed.reply.text == expected
    for secret in ("HIDDEN", "77"):
        # Inside a code fence or a JSON string, a prefix is the answer's own text.
        assert secret not in all_emitted or secret in expected or (protocol, secret) == ("intent", "HIDDEN")
    assert all_emitted.encode()


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_ungrounded_figure_is_never_emitted(size):
    outputs = ["Answer: It has shipped. It costs 77 yuan. Bye.", "Answer: Sorry. It has shipped."]
    assert collect_stream(start_dialogue(ScriptedModel(outputs, size))) == (
        "Sorry. It has shipped.",
        "It has shipped.Sorry. It has shipped.",
    )
    assert (
        "".join(start_dialogue(ScriptedModel(outputs, size)).stream(QUESTION))
        == "It has shipped.\nSorry. It has shipped."
    )


def test_corrected_answer_with_same_prefix_needs_no_retraction():
    dialogue = start_dialogue(
        ChunkedModel("Answer: It has shipped. It costs 77 yuan.", "Answer: It has shipped. It costs 299.50.")
    )
    assert "".join(dialogue.stream(QUESTION)) == dialogue.reply.text == "It has shipped. It costs 299.50."


def test_truncated_output_is_retracted():
    model = ScriptedModel([Completion("Answer: It has shipped. And", "length", Usage(5, 5)), SAFE])
    dialogue = start_dialogue(model)
    assert collect_stream(dialogue) == ("I cannot say.", "It has shipped.I cannot say.")
    assert dialogue.reply.usage == Usage(5, 5)


def test_failed_stream_is_retracted_and_resumable():
    dialogue = start_dialogue(ChunkedModel(["Answer: It has shipped. A", OSError()], SAFE))
    events = []
    with pytest.raises(ModelError):
        events.extend(dialogue.stream_events(QUESTION))
    assert events[-2:] == [Text("It has shipped."), Retraction("It has shipped.")]
    assert dialogue.resume().text == "I cannot say."


@pytest.mark.parametrize(
    ("protocol", "call", "answer"),
    [
        ("react", "Thought: See [1].\nAction: lookup[123456789]\n", SAFE),
        ("need_data", "NEED_EXTERNAL_DATA: lookup[123456789]\n", "I cannot say."),
        (
            "intent",
            '{"action_name": "lookup", "parameters": {"order_id": "123456789"}}',
            format_intent("I cannot say."),
        ),
    ],
)
def test_stream_is_closed_after_complete_action(protocol, call, answer):
    model = ChunkedModel(call + "Observation: lost\nAnswer: It is lost.", answer)
    dialogue = start_dialogue(model, protocol=protocol)
    assert "".join(dialogue.stream(QUESTION)) == "I cannot say."
    lookahead = "" if protocol == "intent" else "O"  # the next line could have been a second call
    assert ("".join(model.read), model.closed) == (call + lookahead + answer, 2)
    assert [step.args for step in dialogue.reply.steps] == [{"order_id": "123456789"}]


@pytest.mark.parametrize(
    "call", ["Action: lookup\nAction Input: a]\nb", "Action: lookup[a[1]\nb]", 'Action: lookup["a]\nb"]']
)
def test_multiline_action_is_consumed_completely(call):
    plain = start_dialogue(ChunkedModel(call, SAFE))
    streamed = start_dialogue(ChunkedModel(call, SAFE))
    collect_stream(streamed)
    assert [step.args for step in streamed.reply.steps] == [step.args for step in plain.send(QUESTION).steps]


def test_emission_waits_for_reasoning_end_after_implicit_opening_tag():
    first = "Hmm.</think>\n" + SAFE
    second = "Answer: HIDDEN. No.\nAction: lookup[1]\n</think>\nAnswer: Yes. Sure."
    dialogue = start_dialogue(ChunkedModel(first, second))
    dialogue.send("Hello")
    assert list(dialogue.stream(QUESTION)) == ["Yes.", " Sure."]
    assert not dialogue.reply.steps


def test_model_with_implicit_reasoning_gets_no_stop_sequence():
    dialogue = start_dialogue(model := ScriptedModel(["Hmm.</think>\n" + SAFE] * 2))
    dialogue.send("Hello")
    dialogue.send("Hello")
    assert ["stop" in request.options for request in model.requests] == [True, False]


@pytest.mark.parametrize("opening", ["<think>", "Thought: ", "Action: lookup[", "Answer: "])
def test_parse_count_is_bounded_for_long_output(monkeypatch, opening):
    parser = Agent(actions=[lookup], model=ChunkedModel()).compiled.parser
    read = []
    visible = BaseParser.strip_reasoning
    monkeypatch.setattr(
        BaseParser,
        "strip_reasoning",
        lambda self, text, deviations: read.append(len(text)) or visible(self, text, deviations),
    )
    incremental_parser = IncrementalParser(parser, False, bool)
    for chunk in [opening, *["a.b[c] "] * 30_000]:
        incremental_parser.feed_chunk(chunk)
    assert 0 < sum(read) < 20 * len(incremental_parser.text)


def test_an_answer_streams_after_long_reasoning():
    chunks = re.findall(r"\S+\s*", "<think>" + "Let me see. " * 5000 + "</think>\nAnswer: Yes. Sure. Bye.")
    assert list(start_dialogue(ChunkedModel(chunks)).stream(QUESTION)) == ["Yes.", " Sure.", " Bye."]


def test_endless_stream_is_truncated(monkeypatch):
    monkeypatch.setattr("react_engine.runtime.model_invoker.MAX_OUTPUT_LENGTH", 100)
    assert collect_stream(start_dialogue(ChunkedModel(iter(lambda: "and on ", None), SAFE)))[0] == "I cannot say."


class AsyncOnly:
    async def complete(self, messages, **options):
        raise AssertionError

    async def stream(self, messages, **options):
        for chunk in ["Answer: Yes. S", None, "ure."]:
            yield chunk


class NoStream:
    def complete(self, messages, **options):
        return "Answer: Yes. Sure."


@pytest.mark.parametrize(
    ("model", "fragments"),
    [
        (ChunkedModel("Answer: Yes. Sure."), ["Yes.", " Sure."]),
        (AsyncOnly(), ["Yes.", " Sure."]),
        (NoStream(), ["Yes. Sure."]),
    ],
)
def test_streaming_works_for_every_model_and_caller_type(model, fragments):
    async def read():
        return [fragment async for fragment in start_dialogue(model).astream(QUESTION)]

    assert list(start_dialogue(model).stream(QUESTION)) == asyncio.run(read()) == fragments


def test_template_replies_are_streamed():
    dialogue = start_dialogue(ChunkedModel("Action: refund[1]"))
    dialogue.agent.action(lookup, name="refund", risk="high")
    assert list(dialogue.stream(QUESTION, message_id=1)) == [dialogue.reply.text]
    assert dialogue.reply.status == "confirm"
    assert list(dialogue.stream(QUESTION, message_id=1)) == [dialogue.reply.text]


def test_streamed_events_match_log():
    dialogue = start_dialogue(ChunkedModel("Action: lookup[123456789]", SAFE))
    names = [type(event).__name__ for event in dialogue.stream_events(QUESTION)]
    steps = "Received Taken Generated Called Dispatched Started Observed Generated Drafted Text Reply"
    assert names == steps.split()
