"""A long dialogue is reopened from a cached state machine, with the same results as from its log."""

import os

import pytest

from react_engine import Agent, UsageError
from react_engine.core.dialogue_state import DialogueState
from react_engine.support import machine_cache

TURN_COUNT = 15
CONTEXT = {"member": "m1"}


class RecordingModel:
    def complete(self, messages, **options):
        self.messages = messages
        return "Answer: Noted."


@pytest.fixture
def create_agent(tmp_path):
    agents = []

    def create():
        agents.append(Agent(model=RecordingModel(), store=f"sqlite:///{tmp_path}/dialogues.db"))
        return agents[-1]

    yield create
    for agent in agents:
        agent.store.close()


@pytest.fixture
def agent(create_agent):
    agent = create_agent()
    send_messages(agent.dialogue("d", CONTEXT))
    return agent


@pytest.fixture
def applied_events(monkeypatch):
    events = []
    apply_event = DialogueState.apply_event

    def record_event(state, event):
        events.append(event)
        apply_event(state, event)

    monkeypatch.setattr(DialogueState, "apply_event", record_event)
    return events


def send_messages(dialogue):
    for index in range(TURN_COUNT):
        dialogue.send(f"Note {index}", message_id=index)
    return dialogue


def test_reopened_dialogue_applies_only_new_events(agent, applied_events):
    agent.dialogue("d", CONTEXT).send("One more")
    assert applied_events[0].text == "One more"


def test_cached_machine_receives_events_of_another_worker(agent, create_agent):
    other_agent = create_agent()
    other_agent.dialogue("d", CONTEXT).send("From elsewhere")
    agent.dialogue("d", CONTEXT).send("From here")
    assert "From elsewhere" in str(agent.model.messages)
    assert agent.dialogue("d", CONTEXT).dumps() == agent.store.export("d")


def test_live_dialogues_do_not_share_machine(agent):
    first = agent.dialogue("d", CONTEXT)
    events = first.events
    agent.dialogue("d", CONTEXT).send("One more")
    assert first.events == events


def test_mutated_reply_does_not_reach_next_owner(agent):
    agent.dialogue("d", CONTEXT).send("One more", message_id="last").text = "Edited by the host."
    assert agent.dialogue("d", CONTEXT).send("One more", message_id="last").text == "Noted."


def test_dialogue_deleted_by_another_worker_starts_empty(agent, create_agent):
    create_agent().store.delete("d")
    agent.dialogue("d", CONTEXT).send("Hello")
    assert "Note 3" not in str(agent.model.messages)


def test_reused_id_with_equal_length_is_read_from_store(agent, create_agent):
    other_agent = create_agent()
    other_agent.store.delete("d")
    expected = send_messages(other_agent.dialogue("d", CONTEXT)).dumps()
    assert agent.dialogue("d", CONTEXT).dumps() == expected


def test_deletion_clears_cache(agent):
    assert agent.store.machine_cache.get_entry("d")
    agent.store.delete("d")
    assert agent.store.machine_cache.get_entry("d") is None


def test_another_context_cannot_open_cached_dialogue(agent):
    with pytest.raises(UsageError, match="another context"):
        agent.dialogue("d", {"member": "m2"}).send("Hello")


def test_previous_customer_cannot_open_cached_dialogue(agent):
    agent.dialogue("d", CONTEXT).update_context({"member": "m2"})
    with pytest.raises(UsageError, match="context"):
        agent.dialogue("d", CONTEXT).dumps()


def test_new_action_invalidates_cached_machine(agent):
    @agent.action
    def renew_loan(title: str):
        """Renews a loan."""

    agent.dialogue("d", CONTEXT).send("One more")
    assert "renew_loan" in str(agent.model.messages)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="requires fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_forked_child_has_empty_cache(agent):
    if (process_id := os.fork()) == 0:
        os._exit(int(agent.store.machine_cache.get_entry("d") is not None))
    assert os.waitpid(process_id, 0)[1] == 0


def test_least_recently_used_entry_is_evicted(agent, monkeypatch):
    cache = agent.store.machine_cache
    monkeypatch.setattr(machine_cache, "MAX_CACHE_BYTES", cache.get_entry("d").byte_count * 3 // 2)
    send_messages(agent.dialogue("e"))
    assert cache.get_entry("d") is None
    assert cache.get_entry("e")


def test_loads_of_latest_dump_applies_no_events(applied_events):
    agent = Agent(model=RecordingModel())
    saved = send_messages(agent.dialogue()).dumps()
    applied_events.clear()
    dialogue = agent.loads(saved)
    assert not applied_events
    dialogue.send("One more")
    assert Agent(model=RecordingModel()).loads(dialogue.dumps()).events == dialogue.events


def test_loads_of_same_text_returns_independent_dialogues():
    agent = Agent(model=RecordingModel())
    saved = send_messages(agent.dialogue()).dumps()
    first = agent.loads(saved)
    second = agent.loads(saved)
    first.send("One more")
    assert second.dumps() == saved
    second.send("Never saved")
    del first, second
    assert agent.loads(saved).dumps() == saved
    assert "Note 99" in agent.loads(saved.replace("Note 3", "Note 99")).dumps()
