from contextlib import ExitStack, closing

import pytest

from react_engine import Agent, Context, ScriptedModel
from react_engine.store import SqlStore


class Bank:
    """Creates agents that share a scripted model and a list of the writes that ran."""

    def __init__(self, stack):
        self._stack = stack
        self.model = ScriptedModel([])
        self.writes = []

    def create_agent(self, store_url=None, **options):
        store = self._stack.enter_context(closing(SqlStore(store_url))) if store_url else None
        agent = Agent("You help a bank's customers.", model=self.model, store=store, name="bank", **options)

        @agent.action(risk="low")
        def get_balance(user_id: Context[str]) -> str:
            """Read the balance."""
            return {"ann": "balance: 7141.50", "bob": "balance: 86.20"}[user_id]

        @agent.action(risk="high")
        def cancel_card(card_id: str, user_id: Context[str]) -> str:
            """Cancel a card."""
            self.writes.append(("cancel_card", card_id, user_id))
            return "cancelled"

        @agent.action(requires_approval="amount > 100", grounded=["payment_id"])
        def refund_payment(payment_id: str, amount: int, user_id: Context[str]) -> str:
            """Refund a payment."""
            self.writes.append(("refund_payment", payment_id, user_id))
            return "refunded"

        @agent.action(risk="high", requires_approval=True)
        def close_account(user_id: Context[str]) -> str:
            """Close the account."""
            self.writes.append(("close_account", user_id))
            return "closed"

        return agent

    def open_dialogue(self, **options):
        return self.create_agent(**options).dialogue(context={"user_id": "ann"})

    def send_message(self, dialogue, text, *outputs, **options):
        self.model.replies.extend(outputs)
        reply = dialogue.send(text, **options)
        assert not self.model.replies
        return reply

    def request_refund(self, dialogue, payment_id="P-77"):
        return self.send_message(dialogue, f"Refund {payment_id}, $500", f"Action: refund_payment[{payment_id}, 500]")

    def request_cancellation(self, dialogue):
        return self.send_message(dialogue, "Cancel card C-42", "Action: cancel_card[C-42]")

    @property
    def last_prompt(self):
        return "\n".join(message["content"] for message in self.model.requests[-1].messages[1:])


@pytest.fixture
def bank():
    with ExitStack() as stack:
        yield Bank(stack)
