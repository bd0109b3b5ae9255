"""A server that filters the whole request rejects a flagged text once, and not in every later turn."""

import pytest

from react_engine import Agent, Completion

FLAGGED = "forbiddenword"
ANSWER = "Thought: I know.\nAnswer: Hello."


class FilteringModel:
    def __init__(self, *outputs):
        self.outputs = list(outputs)
        self.accepted_request = ""

    def complete(self, messages, **options):
        if FLAGGED in str(messages):
            return Completion("", "content_filter")
        self.accepted_request = str(messages)
        return self.outputs.pop(0) if self.outputs else ANSWER


def find_rejected_turns(dialogue, *messages):
    return [index for index, text in enumerate(messages) if dialogue.send(text).reason == "content_filter"]


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("flagged_count", [1, 2, 4])
def test_only_flagged_messages_are_rejected(language, flagged_count):
    model = FilteringModel()
    dialogue = Agent(model=model, language=language).dialogue()
    messages = ["I am Ada", *[FLAGGED] * flagged_count, "Sorry", FLAGGED, "Where is it?"]
    assert find_rejected_turns(dialogue, *messages) == [i for i, text in enumerate(messages) if text == FLAGGED]
    assert all(text in model.accepted_request for text in ("I am Ada", "Sorry", "Where is it?"))
    assert FLAGGED in dialogue.dumps()


def test_flagged_result_is_withheld_but_its_call_is_not():
    model = FilteringModel("Action: lookup[reviews]")
    agent = Agent(model=model)
    agent.action(lambda topic: FLAGGED, name="lookup")
    assert find_rejected_turns(agent.dialogue(), "Show the reviews", "Hello") == [0]
    assert "lookup[reviews]" in model.accepted_request


@pytest.mark.parametrize("output", [f"Answer: I see {FLAGGED}.", f"Action: lookup[{FLAGGED}]"])
def test_flagged_model_output_is_withheld_after_second_rejection(output):
    model = FilteringModel(ANSWER, output)
    agent = Agent(model=model)
    agent.action(lambda topic: "Found.", name="lookup")
    assert len(find_rejected_turns(agent.dialogue(), "I am Ada", "One", "Two", "Three", "Four", "Five")) == 2
    assert "I am Ada" in model.accepted_request


def test_flagged_imported_history_is_withheld_in_same_turn():
    history = [{"role": "user", "content": FLAGGED}, {"role": "assistant", "content": "Sorry."}]
    assert find_rejected_turns(Agent(model=FilteringModel()).dialogue(history=history), "Hi", "Again") == []


def test_imported_history_is_restored_if_new_message_was_flagged():
    model = FilteringModel()
    dialogue = Agent(model=model).dialogue(history=[{"role": "user", "content": "I am Ada"}])
    assert find_rejected_turns(dialogue, FLAGGED, "Sorry") == [0]
    assert "I am Ada" in model.accepted_request


def test_flagged_message_stays_withheld_after_reopening_and_compaction():
    agent = Agent(model=FilteringModel(), window=2048)
    dialogue = agent.dialogue()
    dialogue.send(FLAGGED)
    reopened = agent.loads(dialogue.dumps())
    assert find_rejected_turns(reopened, *["The parcel is late. " * 30] * 30) == []
    assert '"compacted"' in reopened.dumps()
