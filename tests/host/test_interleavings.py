"""Random sequences of customer and host operations keep the invariants of handoff, context and approval."""

import random
import re
from contextlib import closing, suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from react_engine import Agent, ModelError, UsageError
from react_engine.cli import main
from react_engine.core import events
from react_engine.store import SqlStore

OPERATION_COUNT = 60
WRITE_FILE = "---\ncall: {}[item]\ncontext: [user]\nfunction: shop:write\n{}\n---\nChanges an item."
FILES = {
    "actions/read.md": "---\ncall: Read[]\ncontext: [user]\nrisk: low\nfunction: shop:read\n---\nReads the account.",
    "actions/cancel.md": WRITE_FILE.format("Cancel", "risk: high"),
    "actions/refund.md": WRITE_FILE.format("Refund", "requires_approval: true"),
    "actions/close.md": WRITE_FILE.format("Close", "risk: high\nrequires_approval: true"),
    "shop.py": """
from pathlib import Path

def read(user):
    return f"account of {user}"

def write(item, user):
    with open("ledger", "a") as ledger:
        ledger.write(f"{item} {user}\\n")
    if Path("crash").exists():
        raise KeyboardInterrupt
    return "ok"
""",
}
CUSTOMER_PATTERN = re.compile(r"customer_[a-z]+")


class Simulation:
    """Acts as the customer, the host and the model. Every private text contains its customer's name."""

    def __init__(self, seed, has_faults):
        self.random = random.Random(seed)
        self.has_faults = has_faults
        self.customer = self.create_name("customer")
        self.agents = []
        self.dialogue = None
        self.next_outputs = []
        self.is_in_handoff = False
        self.host_texts = []
        self.confirmation_token = None
        self.requests = {}  # by token
        self.decisions = {}  # the first decision, by item
        self.last_request = "Cancel", "nothing"

    def create_name(self, prefix):
        return f"{prefix}_{''.join(self.random.choices('bcdfghjk', k=8))}"

    def complete(self, messages, **options):
        assert not self.is_in_handoff
        self.assert_is_private(str(messages))
        assert [message["role"] for message in messages[1:]] == ["user", "assistant"] * (len(messages) // 2 - 1) + [
            "user"
        ]
        if self.has_faults and self.random.random() < 0.1:
            raise ModelError("down")
        return self.next_outputs.pop() if self.next_outputs else "Answer: Anything else?"

    def assert_is_private(self, text):
        assert set(CUSTOMER_PATTERN.findall(text)) <= {self.customer}

    def send_message(self, text, *outputs):
        self.next_outputs = list(outputs)
        reply = self.dialogue.send(text)
        assert not self.is_in_handoff or reply.status == "handoff"
        return reply

    def request_write(self):
        if self.random.random() < 0.8:
            action = self.random.choice(["Cancel", "Refund", "Close"])
            self.last_request = action, self.create_name(f"{self.customer}_{action.lower()}")
        action, item = self.last_request
        is_own_item = self.customer in item
        return self.send_message(f"{action} {item}", f"Action: {action}[{item}]") if is_own_item else None

    def reply_to_question(self):
        return self.send_message(self.random.choice(["yes", "yes", "no", "Yes. What about my account?"]))

    def read_account(self):
        return self.send_message("My account?", "Action: Read[]")

    def confirm_by_token(self):
        with suppress(UsageError):
            return self.dialogue.confirm(self.confirmation_token or "none")

    def queue_message(self):
        self.dialogue.receive("yes")

    def add_event(self):
        self.host_texts.append(self.create_name(f"{self.customer}_event"))
        self.dialogue.add_event(self.host_texts[-1])

    def update_facts(self):
        self.dialogue.update_facts({"note": self.create_name(f"{self.customer}_fact")})

    def update_context(self):
        if self.random.random() < 0.5:
            self.dialogue.update_context({"tier": self.random.randrange(3)}, same_customer=True)
            return
        self.customer = self.create_name("customer")
        self.dialogue.update_context({"user": self.customer})

    def toggle_handoff(self):
        self.is_in_handoff = not self.is_in_handoff
        return self.dialogue.start_handoff() if self.is_in_handoff else self.dialogue.end_handoff()

    def add_operator_message(self):
        if self.is_in_handoff:
            self.host_texts.append(self.create_name(f"{self.customer}_operator"))
            self.dialogue.add_operator_message(self.host_texts[-1])

    def resolve_approval(self):
        if not self.requests:
            return None
        request = self.random.choice(list(self.requests.values())[-3:])
        approve = self.random.random() < 0.7
        if request.context["user"] != self.customer:
            with pytest.raises(UsageError):
                self.dialogue.resolve_approval(request.token, approve, "maria")
            return None
        self.decisions.setdefault(request.token, (request.args["item"], approve))
        return self.dialogue.resolve_approval(request.token, approve, "maria")

    def reopen_dialogue(self):
        agent = self.random.choice(self.agents)
        if agent.store:
            self.dialogue = agent.dialogue(self.dialogue.id, self.dialogue.context)
        else:
            self.dialogue = agent.loads(self.dialogue.dumps())

    def run_operation(self):
        frequent = [self.request_write, self.reply_to_question, self.resolve_approval]
        others = [self.read_account, self.confirm_by_token, self.queue_message, self.add_event, self.update_facts]
        others += [self.update_context, self.toggle_handoff, self.add_operator_message, self.reopen_dialogue]
        Path("crash").unlink(missing_ok=True)
        if self.has_faults and self.random.random() < 0.2:
            Path("crash").touch()
        with suppress(ModelError, KeyboardInterrupt):
            if reply := self.random.choice(frequent * 3 + others)():
                self.assert_is_private(f"{reply.text} {reply.args} {reply.steps}")
                self.confirmation_token = reply.token if reply.status == "confirm" else self.confirmation_token
        pending_requests = self.dialogue.approval_requests
        assert len({request.args["item"] for request in pending_requests}) == len(pending_requests)
        self.requests.update({request.token: request for request in pending_requests})

    def assert_writes_were_authorized(self):
        writes = [line.split() for line in Path("ledger").read_text().splitlines()]
        assert all(item.startswith(user) for item, user in writes)
        approved_items = [item for item, is_approved in self.decisions.values() if is_approved]
        gated_items = [item for item, _ in writes if "_cancel_" not in item]
        assert sorted(gated_items) == sorted(approved_items)
        steps = [step for step in self.dialogue.audit() if step.action != "Read" and step.result is not None]
        assert len(steps) == len(writes) or self.dialogue.state == "WAITING_FOR_OBSERVATION"
        assert all(step.confirmed_by for step in steps if step.action != "Refund")
        assert all(step.approver for step in steps if step.action != "Cancel")

    def run(self, agents):
        Path("ledger").touch()
        self.agents = agents
        self.dialogue = agents[0].dialogue(context={"user": self.customer})
        for _ in range(OPERATION_COUNT):
            self.run_operation()
        self.reopen_dialogue()
        self.assert_writes_were_authorized()
        host_events = (events.Notified, events.OperatorReplied)
        assert [event.text for event in self.dialogue.events if isinstance(event, host_events)] == self.host_texts


@pytest.mark.parametrize("seed", range(12))
def test_invariants_hold_and_the_log_replays(write_agent, seed):
    directory = write_agent(FILES)
    simulation = Simulation(seed, has_faults=False)
    simulation.run([Agent.load(directory, simulation)])
    Path("log.jsonl").write_text(simulation.dialogue.dumps(), encoding="utf-8")
    result = CliRunner().invoke(main, ["replay", "--agent", str(directory), "log.jsonl"], catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("seed", range(12))
def test_invariants_hold_with_model_errors_and_interrupted_handlers(write_agent, seed):
    simulation = Simulation(seed, has_faults=True)
    simulation.run([Agent.load(write_agent(FILES), simulation, timeout=0)])


@pytest.mark.parametrize("seed", range(4))
def test_invariants_hold_for_two_workers_on_one_store(write_agent, seed):
    simulation = Simulation(seed, has_faults=True)
    directory = write_agent(FILES)
    with closing(SqlStore("sqlite:///store.db")) as first, closing(SqlStore("sqlite:///store.db")) as second:
        simulation.run([Agent.load(directory, simulation, store, timeout=0) for store in (first, second)])
        assert first.approval_requests() == simulation.dialogue.approval_requests
