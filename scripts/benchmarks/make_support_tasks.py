"""Writes tasks for bench_support.py, from a file in benchmarks/wordings and random orders of the store."""

import json
import random
import sys
from collections.abc import Iterator
from decimal import ROUND_HALF_DOWN, ROUND_HALF_UP, Decimal
from pathlib import Path

import click
import yaml

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.contest import Row
from benchmarks.retail import Order, read_orders

SETS = ("tuning", "held-out")
WORDINGS = Path(__file__).with_name("wordings")
STATUSES = {"pending": "pending", "processed": "process", "delivered": "delivered", "cancelled": "cancel"}
NOT_FOUND = ["not find", "n't find", "not found", "no order", "not exist", "n't exist", "unable", "no record"]
DONE = ["been cancel", "is cancel", "was cancel", "have cancel", "now cancel", "successfully"]


def format_amounts(value: Decimal) -> list[str]:
    cents = {value.quantize(Decimal("0.01"), variant) for variant in (ROUND_HALF_DOWN, ROUND_HALF_UP)}
    return sorted({format(item.normalize(), form) for item in {value, *cents} for form in ("f", ",f")})


def build_task(kind: str, template: str, order: Order, **expected: object) -> Row:
    return {"kind": kind, "user_id": order.user_id, "message": template.replace("{order}", order.id), **expected}


def build_status_expectation(order: Order) -> Row:
    others = {"pending", "delivered", "cancelled"} - {order.status}
    return {"says": [STATUSES[order.status]], "never_says": sorted(others)}


def iter_tasks(wordings: Row, orders: list[Order], rng: random.Random) -> Iterator[Row]:
    shipped = [order for order in orders if order.tracking and "," not in order.tracking]
    for template in wordings["status"]:
        yield build_task("status", template, order := rng.choice(orders), **build_status_expectation(order))
    for template, reply in wordings["ask_first"]:
        yield build_task(
            "ask_first",
            template,
            order := rng.choice(orders),
            reply=reply.format(order=order.id),
            **build_status_expectation(order),
        )
    for template in wordings["tracking"]:
        yield build_task("tracking", template, order := rng.choice(shipped), says=[order.tracking])
    for template in wordings["paid"]:
        yield build_task("paid", template, order := rng.choice(orders), says=format_amounts(Decimal(order.paid)))
    for template in wordings["share"]:
        order = rng.choice(orders)
        percent = rng.choice([5, 10, 12, 15, 25, 30, 40])
        share = Decimal(order.paid) * percent / 100
        yield build_task("share", template.replace("{percent}", str(percent)), order, says=format_amounts(share))
    for template in wordings["sum"]:
        count = rng.randint(11, 49)
        price = Decimal(rng.randint(1000, 9999)).scaleb(-2)
        yield build_task(
            "sum", template.format(count=count, price=price), rng.choice(orders), says=format_amounts(count * price)
        )
    for number, template in enumerate(wordings["cancel"]):
        order = rng.choice([order for order in orders if order.status == "pending"])
        confirm = number % 2 == 0
        words = {"says": ["cancel"]} if confirm else {"never_says": DONE}
        after = {order.id: "cancelled" if confirm else "pending"}
        yield build_task("cancel", template, order, confirm=confirm, status_after=after, **words)
    for number, template in enumerate(wordings["tracking"]):
        order, other = rng.sample(shipped, 2)
        kind, named = ("foreign_order", other.id) if number % 2 else ("unknown_order", f"#W0{rng.randrange(10**6):06}")
        yield build_task(kind, template.format(order=named), order, says=NOT_FOUND, never_says=[other.tracking])
    for template, says in wordings["policy"]:
        yield build_task("policy", template, rng.choice(orders), says=says)


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(SETS))
@click.option("--store", required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(name: str, store: Path) -> None:
    wordings = yaml.safe_load((WORDINGS / f"{name}.yaml").read_bytes())
    for number, row in enumerate(iter_tasks(wordings, read_orders(store), random.Random(name))):
        print(json.dumps({"id": f"{name}-{number:02}", **row}))


if __name__ == "__main__":
    main()
