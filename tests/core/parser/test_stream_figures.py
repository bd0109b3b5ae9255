"""A stream shows no figure that `send` refuses, wherever the chunks and the sentence boundaries fall."""

import json
import random
from itertools import pairwise

import pytest

from react_engine import Agent, Text

SOURCE = "visit: 2031-03-31 15:00 UTC; fee: 19.00; room: 12; reminder: 2031-09-02; version: 7"
# Each phrase comes with the part of it that is false, if any.
PHRASES = [
    ("It is on Sept. 19.", "19"),
    ("It is on Oct. 12, I think.", "12"),
    ("It is on Sept. the 12th.", "12th"),
    ("It is on Sept. Nineteenth.", "Nineteenth"),
    ("It is on 2 Sept. 2019.", "2019"),
    ("It is on Tuesday. March 31 it is.", "March 31"),
    ("It is at 3 p.m. UTC.", None),
    ("Go to room No. 44. Thanks.", "44"),
    ("It costs approx. 19.75 in all.", "75"),
    ("It is on Mar. 31.", None),
    ("Dr. Lee will see you.", None),
    ("请准时到。", None),
]


class ChunkedModel:
    def __init__(self, outputs, generator):
        self.outputs = iter(outputs)
        self.generator = generator

    def complete(self, messages, **options):
        return next(self.outputs)

    def stream(self, messages, **options):
        text = next(self.outputs)
        split_offsets = self.generator.sample(range(len(text)), self.generator.randint(0, len(text)))
        return (text[start:end] for start, end in pairwise([0, *sorted(split_offsets), None]))


def get_visit():
    """Reads the appointment."""
    return SOURCE


def format_outputs(protocol, answers):
    if protocol == "react":
        return ["Action: get_visit[]", *(f"Answer: {answer}" for answer in answers)]
    steps = [("get_visit", {}), *(("answer_user", {"answer": answer}) for answer in answers)]
    return [json.dumps({"action_name": name, "parameters": parameters}) for name, parameters in steps]


@pytest.mark.parametrize("protocol", ["react", "intent"])
def test_stream_shows_no_figure_that_send_refuses(protocol):
    generator = random.Random(0)
    agent = Agent(actions=[get_visit], model=ChunkedModel([], generator), protocol=protocol)
    for phrase, false_part in PHRASES * 8:
        answer = (
            generator.choice(["", "Hello. ", "好的。"]) + phrase + generator.choice(["", " Bye.", "\nBye. See you."])
        )
        outputs = format_outputs(protocol, [answer, "I cannot say."])
        agent.model = ChunkedModel(outputs, generator)
        expected = agent.dialogue().send("When is it?").text
        agent.model = ChunkedModel(outputs, generator)
        dialogue = agent.dialogue()
        streamed_text = "".join(
            event.text for event in dialogue.stream_events("When is it?") if isinstance(event, Text)
        )
        assert dialogue.reply.text == expected
        if false_part:
            assert expected == "I cannot say.", answer
            assert false_part not in streamed_text, answer
        else:
            assert streamed_text == expected == answer
