import random
import re
from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa

from react_engine import Agent, IdempotencyKey
from react_engine.store import SqlStore, schema
from react_engine.support.database_url import create_database_engine


@pytest.fixture(params=["sqlite", "TEST_POSTGRES_URL", "TEST_PGBOUNCER_URL", "TEST_MYSQL_URL", "TEST_MYSQL8_URL"])
def url(request, service, tmp_path):
    """The URL of a database that contains no dialogues."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'dialogues.db'}"
    address = service(request.param)
    engine = create_database_engine(address)
    with engine.begin() as connection:
        if sa.inspect(connection).has_table(schema.versions.name):
            for table in set(schema.metadata.sorted_tables) - {schema.versions}:
                connection.execute(table.delete())
    engine.dispose()
    return address


@pytest.fixture
def sql(url):
    """Execute a statement directly, bypassing the store."""
    engine = create_database_engine(url, poolclass=sa.NullPool)

    def execute_statement(statement):
        with engine.begin() as connection:
            result = connection.execute(statement)
            return result.all() if result.returns_rows else None

    return execute_statement


class Shop:
    """A scripted model and a factory of workers that share only a database and a list of refunds."""

    def __init__(self, stack):
        self._stack = stack
        self.refunds = []
        self.requests = []
        self.on_model_call = self.on_refund = lambda: None

    def complete(self, messages, **options):
        self.requests.append(messages)
        self.on_model_call()
        last_message = messages[-1]["content"]
        if "refunded" in last_message:
            return "Thought: Done.\nAnswer: It is refunded."
        if order := re.search(r"Refund (\d+)", last_message):
            return f"Thought: I refund it.\nAction: refund[{order[1]}]"
        name = "".join(random.choices("bcdfghjk", k=12))  # random, so that a repeated turn is detectable
        return f"Thought: I greet.\nAnswer: Hello {name}."

    def create_worker(self, url, name="shop", **options):
        store = self._stack.enter_context(closing(SqlStore(url, **options)))
        agent = Agent("You give refunds.", model=self, store=store, name=name)

        @agent.action(name="refund", risk="high")
        def refund(order_id: str, key: IdempotencyKey) -> str:
            """Refund an order."""
            self.refunds.append((order_id, key))
            self.on_refund()
            return "refunded"

        return agent


@pytest.fixture
def shop():
    with ExitStack() as stack:
        yield Shop(stack)


@pytest.fixture
def agent(shop, url):
    return shop.create_worker(url)
