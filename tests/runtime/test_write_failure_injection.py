"""With a failure at any step around a confirmed write, the handler runs once at most and replies match the log."""

import random
import re
from pathlib import Path

import pytest

from react_engine import Agent, EngineError, ModelError, StoreError
from react_engine.store import SqlStore

README = Path(__file__).parents[2] / "README.md"
SUCCESS_TEXT = "Your refund is on its way."
FALSE_ANSWERS = ["Answer: I have refunded it.", "Answer: Sorry, the refund failed."]
FAILURE_POINT_COUNT = 14  # more than the failure points of one dialogue


class ProcessInterrupt(BaseException):
    """Stands for a signal or a cancellation."""


class FailureInjector:
    """Fails at the point with index `failure_index`, and at later ones at random."""

    def __init__(self, failure_index, seed):
        self.remaining_count = failure_index
        self.random = random.Random(seed * 100 + failure_index)

    def check(self, *errors):
        self.remaining_count -= 1
        if self.remaining_count == -1 or (self.remaining_count < 0 and self.random.random() < 0.15):
            raise self.random.choice([*errors, ProcessInterrupt()])


class UnreliableModel:
    """Proposes the refund for the request, and afterwards writes anything at all."""

    def __init__(self, injector):
        self.injector = injector

    def complete(self, messages, **options):
        self.injector.check(ModelError("HTTP 429"), ConnectionError())
        if not any("Action: refund" in message["content"] for message in messages[1:]):
            return "Action: refund[A17]"
        return self.injector.random.choice([*FALSE_ANSWERS, "Answer: Anything else?", "?"])


class UnreliableStore:
    def __init__(self, store, injector):
        self.store = store
        self.injector = injector

    def __getattr__(self, name):
        return getattr(self.store, name)

    def claim(self, header, known):
        self.injector.check(StoreError("down"))
        lease = self.store.claim(header, known)
        return lease and UnreliableLease(lease, self.injector)


class UnreliableLease:
    def __init__(self, lease, injector):
        self.lease = lease
        self.injector = injector

    def __getattr__(self, name):
        return getattr(self.lease, name)

    def commit(self, events, **options):
        self.injector.check(StoreError("failed before the commit"))
        self.lease.commit(events, **options)
        self.injector.check(StoreError("failed after the commit"))


def create_agent(injector, effects, store=None):
    agent = Agent(model=UnreliableModel(injector), store=store)

    @agent.action(confirm="Refund {order_id}?", success_message=SUCCESS_TEXT)
    def refund(order_id: str):
        """Refunds an order."""
        injector.check(ValueError("declined"), TimeoutError())
        effects.append(order_id)
        injector.check(ConnectionResetError(), TimeoutError())
        return "refunded"

    return agent


def run_dialogue(send_message, get_audit, effects):
    replies = []
    for text in ["Refund A17", *["yes"] * 5]:
        try:
            replies.append(send_message(text))
        except (EngineError, ProcessInterrupt):
            continue
        if SUCCESS_TEXT in replies[-1] or "I have refunded" in replies[-1]:
            assert effects
        if "did not go through" in replies[-1] or "not done" in replies[-1]:
            assert not effects
    statuses = [step.status for step in get_audit()]
    assert len(effects) <= 1
    assert statuses.count("success") <= len(effects)
    assert not effects or {"success", "unknown", "pending"} & set(statuses)
    return replies, statuses


@pytest.mark.parametrize("seed", range(6))
def test_readme_snippet_runs_write_at_most_once(seed):
    snippet = re.search(r"^saved.*?^print", README.read_text("utf-8"), re.M | re.S)[0].removesuffix("print")
    for failure_index in range(FAILURE_POINT_COUNT):
        effects = []
        namespace = {"agent": create_agent(FailureInjector(failure_index, seed), effects)}
        exec(snippet, namespace)
        replies, statuses = run_dialogue(
            lambda text, namespace=namespace: namespace["on_message"]("u1", text),
            lambda namespace=namespace: namespace["agent"].loads(namespace["saved"]["u1"]).audit(),
            effects,
        )
        if "success" in statuses:
            assert sum(SUCCESS_TEXT in reply for reply in replies) == 1
            assert not any("refund failed" in reply for reply in replies if SUCCESS_TEXT in reply)


@pytest.mark.parametrize("seed", range(3))
def test_stored_dialogue_runs_write_at_most_once(seed, tmp_path):
    store = SqlStore(f"sqlite:///{tmp_path}/dialogues.db")
    for failure_index in range(2 * FAILURE_POINT_COUNT):
        effects = []
        injector = FailureInjector(failure_index, seed)
        agent = create_agent(injector, effects, UnreliableStore(store, injector))
        dialogue_id = str(failure_index)
        run_dialogue(
            lambda text, agent=agent, dialogue_id=dialogue_id: agent.dialogue(dialogue_id).send(text).text,
            agent.dialogue(dialogue_id).audit,
            effects,
        )
    store.close()
