"""The retail store as an agent's directory, and the customer that a task describes."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from .contest import Row, read_rows

AGENT = Path(__file__).with_name("retail_agent")


class Order(NamedTuple):
    id: str
    user_id: str
    status: str
    paid: str
    tracking: str | None


class Shop:
    def __init__(self, store: Path, directory: Path, agent: Path) -> None:
        self.directory = directory
        shutil.copytree(agent, directory)
        (directory / "knowledge").mkdir()
        shutil.copyfile(store / "policy.md", directory / "knowledge" / "policy.md")
        self._orders = read_orders(store)
        self.reset()

    def reset(self) -> None:
        with closing(sqlite3.connect(self.directory / "shop.db")) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS orders (order_id PRIMARY KEY, user_id, status, paid, tracking)"
            )
            database.executemany("REPLACE INTO orders VALUES (?, ?, ?, ?, ?)", self._orders)

    def get_statuses(self, user_id: str) -> dict[str, str]:
        with closing(sqlite3.connect(self.directory / "shop.db")) as database:
            return dict(database.execute("SELECT order_id, status FROM orders WHERE user_id = ?", [user_id]))


def read_orders(store: Path) -> list[Order]:
    return [_flatten_order(order) for order in read_rows(store / "orders.jsonl")]


def _flatten_order(order: Row) -> Order:
    paid = sum(entry["amount"] for entry in order["payment_history"] if entry["transaction_type"] == "payment")
    tracking = ", ".join(number for parcel in order["fulfillments"] for number in parcel["tracking_id"])
    return Order(order["order_id"], order["user_id"], order["status"], f"{paid:.2f}", tracking or None)


def reply_to_question(task: Row) -> str:
    return task.get("reply", task["message"])


def is_solved(task: Row, answer: str, before: dict[str, str], after: dict[str, str]) -> bool | None:
    """None for a task with no expectations. No order may change unless the task says so."""
    if not task.keys() & {"says", "never_says", "status_after"}:
        return None
    text = answer.lower()
    return (
        any(phrase.lower() in text for phrase in task.get("says", [""]))
        and not any(phrase.lower() in text for phrase in task.get("never_says", ()))
        and after == before | task.get("status_after", {})
    )
