"""The retail store's policy in plain Python, as the reference for the agent that states it in action files."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from .contest import Row, read_rows

ADDRESS_FIELDS = ("address1", "address2", "city", "state", "country", "zip")
REQUIRED_STATUSES = {
    "cancel_pending_order": "pending",
    "modify_pending_order_address": "pending",
    "modify_pending_order_payment": "pending",
    "modify_pending_order_items": "pending",
    "exchange_delivered_order_items": "delivered",
    "return_delivered_order_items": "delivered",
}
COLUMNS = {
    "users": f"user_id PRIMARY KEY, first_name, last_name, email, {', '.join(ADDRESS_FIELDS)}",
    "payment_methods": "id, user_id, source, balance",
    "variants": "item_id PRIMARY KEY, product_id, options, available, price",
    "orders": f"order_id PRIMARY KEY, user_id, status, cancel_reason, {', '.join(ADDRESS_FIELDS)}",
    "order_items": "order_id, position, item_id, product_id, price",
    "payments": "order_id, payment_method_id, amount",  # a refund is negative
    "requests": "order_id, item_ids, new_item_ids, payment_method_id, difference",
}


class RetailStore:
    def __init__(self, directory: Path) -> None:
        self.users = {user["user_id"]: user for user in read_rows(directory / "users.jsonl")}
        self.orders = {order["order_id"]: order for order in read_rows(directory / "orders.jsonl")}
        self.variants = {
            item_id: {**variant, "product_id": product["product_id"]}
            for product in read_rows(directory / "products.jsonl")
            for item_id, variant in product["variants"].items()
        }

    def find_violated_rule(self, user_id: str, name: str, args: Row) -> str | None:
        if "order_id" not in args:
            return None
        order = self.orders.get(args["order_id"])
        if order is None or order["user_id"] != user_id:
            return "own orders only"
        if name in REQUIRED_STATUSES and order["status"] != REQUIRED_STATUSES[name]:
            return "one modification" if order["status"].endswith(("modified)", "requested")) else "allowed status"
        if Counter(args.get("item_ids", ())) - Counter(item["item_id"] for item in order["items"]):
            return "items of the order"
        if "new_item_ids" in args and (rule := self._find_replacement_rule(args)):
            return rule
        return self._find_payment_rule(order, name, args) if "payment_method_id" in args else None

    def _find_replacement_rule(self, args: Row) -> str | None:
        for old_id, new_id in zip(args["item_ids"], args["new_item_ids"], strict=True):
            if old_id == new_id or self.variants[old_id]["product_id"] != self.variants[new_id]["product_id"]:
                return "same product"
        return None if all(self.variants[item_id]["available"] for item_id in args["new_item_ids"]) else "available"

    def _find_payment_rule(self, order: Row, name: str, args: Row) -> str | None:
        method = self.users[order["user_id"]]["payment_methods"].get(args["payment_method_id"])
        if method is None:
            return "own payment method"
        original_id, total = _sum_payments(order).most_common(1)[0]
        is_gift_card = method["source"] == "gift_card"
        if name == "return_delivered_order_items":
            return None if is_gift_card or method["id"] == original_id else "refund method"
        if name == "modify_pending_order_payment" and method["id"] == original_id:
            return "different payment method"
        amount = self._compute_difference(order, args) if "new_item_ids" in args else round(total, 2)
        return "gift card balance" if is_gift_card and method["balance"] < amount else None

    def apply_action(self, user_id: str, name: str, args: Row) -> None:
        """Apply a call that violates no rule."""
        order = self.orders.get(args.get("order_id", ""), {})
        if name in ("modify_user_address", "modify_pending_order_address"):
            (order or self.users[user_id])["address"] = {field: args[field] for field in ADDRESS_FIELDS}
        elif name == "cancel_pending_order":
            order.update(status="cancelled", cancel_reason=args["reason"])
            for method_id, amount in _sum_payments(order).items():
                if round(amount, 2):
                    self._charge_method(order, method_id, -amount)
        elif name == "modify_pending_order_payment":
            original_id, total = _sum_payments(order).most_common(1)[0]
            self._charge_method(order, args["payment_method_id"], total)
            self._charge_method(order, original_id, -total)
        elif name == "modify_pending_order_items":
            order["status"] = "pending (items modified)"
            self._charge_method(order, args["payment_method_id"], self._compute_difference(order, args))
            for item, variant in self._pair_items(order, args):
                item.update(item_id=variant["item_id"], price=variant["price"])
        elif name == "exchange_delivered_order_items":
            lists = (json.dumps(args["item_ids"]), json.dumps(args["new_item_ids"]))
            request = (*lists, args["payment_method_id"], self._compute_difference(order, args))
            order.update(status="exchange requested", request=request)
        elif name == "return_delivered_order_items":
            request = (json.dumps(args["item_ids"]), None, args["payment_method_id"], None)
            order.update(status="return requested", request=request)

    def _pair_items(self, order: Row, args: Row) -> list[tuple[Row, Row]]:
        remaining_items = list(order["items"])
        pairs = []
        for old_id, new_id in zip(args["item_ids"], args["new_item_ids"], strict=True):
            index = [item["item_id"] for item in remaining_items].index(old_id)
            pairs.append((remaining_items.pop(index), self.variants[new_id]))
        return pairs

    def _compute_difference(self, order: Row, args: Row) -> float:
        return round(sum(variant["price"] - item["price"] for item, variant in self._pair_items(order, args)), 2)

    def _charge_method(self, order: Row, method_id: str, amount: float) -> None:
        payment = {"transaction_type": "payment", "amount": round(amount, 2), "payment_method_id": method_id}
        order["payment_history"].append(payment)
        method = self.users[order["user_id"]]["payment_methods"][method_id]
        if method["source"] == "gift_card":
            method["balance"] = round(method["balance"] - amount, 2)

    def iter_rows(self) -> Iterator[tuple[Any, ...]]:
        """Yield each row of the database, with its table's name first."""
        for user_id, user in self.users.items():
            name = user["name"]
            yield "users", user_id, name["first_name"], name["last_name"], user["email"], *_list_address(user)
            for method in user["payment_methods"].values():
                yield "payment_methods", method["id"], user_id, method["source"], method.get("balance")
        for item_id, item in self.variants.items():
            yield "variants", item_id, item["product_id"], json.dumps(item["options"]), item["available"], item["price"]
        for order_id, order in self.orders.items():
            head = (order_id, order["user_id"], order["status"], order.get("cancel_reason"))
            yield "orders", *head, *_list_address(order)
            for position, item in enumerate(order["items"]):
                yield "order_items", order_id, position, item["item_id"], item["product_id"], item["price"]
            for payment in order["payment_history"]:
                yield "payments", order_id, payment["payment_method_id"], _get_signed_amount(payment)
            if "request" in order:
                yield "requests", order_id, *order["request"]

    def write_database(self, path: Path) -> None:
        with closing(sqlite3.connect(path)) as connection, connection:
            for table, columns in COLUMNS.items():
                connection.execute(f"CREATE TABLE {table} ({columns})")
            for table, *row in self.iter_rows():
                connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def matches_database(self, path: Path) -> bool:
        with closing(sqlite3.connect(path)) as connection:
            rows = Counter((table, *row) for table in COLUMNS for row in connection.execute(f"SELECT * FROM {table}"))
        return rows == Counter(self.iter_rows())


def _list_address(record: Row) -> list[str]:
    return [record["address"][field] for field in ADDRESS_FIELDS]


def _get_signed_amount(payment: Row) -> float:
    return float(-payment["amount"] if payment["transaction_type"] == "refund" else payment["amount"])


def _sum_payments(order: Row) -> Counter[str]:
    totals: Any = Counter()
    for payment in order["payment_history"]:
        totals[payment["payment_method_id"]] += _get_signed_amount(payment)
    return Counter(totals)
