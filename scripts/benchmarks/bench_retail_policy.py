"""Does an agent made of files alone enforce the retail policy? The model is scripted, so this measures only the rules.

Each task's gold actions must leave the rows that the reference policy leaves. Each violating call must be refused
before any confirmation, with that rule's message. Exits 1 otherwise.
"""

import json
import random
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.contest import Row, read_rows
from benchmarks.retail_policy import ADDRESS_FIELDS, REQUIRED_STATUSES, RetailStore
from react_engine import Agent, Dialogue, Reply, ScriptedModel

AGENT_DIRECTORY = Path(__file__).with_name("retail_policy_agent")
MESSAGES_BY_RULE = {
    "own orders only": "among yours",
    "allowed status": "Only a",
    "one modification": "Only a",
    "items of the order": "not in the order",
    "same product": "same product",
    "available": "not available",
    "own payment method": "not in your profile",
    "refund method": "A refund goes to",
    "different payment method": "already paid",
    "gift card balance": "gift card has only",
}


class Shop:
    """The agent with its own database, and the reference store that it must stay equal to."""

    def __init__(self, data_directory: Path, directory: Path) -> None:
        shutil.copytree(AGENT_DIRECTORY, directory)
        self.store = RetailStore(data_directory / "retail_store")
        self.database_path = directory / "store.db"
        self.store.write_database(self.database_path)
        self.model = ScriptedModel([])
        self.agent = Agent.load(directory, self.model)

    def propose_call(self, dialogue: Dialogue, name: str, args: Row) -> Reply:
        """The customer states the arguments, and the model proposes the call. It never passes `user_id`."""
        values = [args[param.name] for param in self.agent.spec.actions[name].params]
        call = f"Action: {name}{json.dumps(values)}"
        self.model.replies.clear()
        self.model.replies.extend([call, "Answer: Can I help with anything else?"])
        return dialogue.send(f"Please {name.replace('_', ' ')}: {json.dumps(values)}")

    def verify_user(self, dialogue: Dialogue, user_id: str) -> Reply:
        return self.propose_call(dialogue, "find_user_id_by_email", {"email": self.store.users[user_id]["email"]})

    def run_call(self, dialogue: Dialogue, user_id: str, name: str, args: Row) -> tuple[str | None, bool]:
        """Return the rule that the call violates, and whether the agent agreed with the reference."""
        rule = self.store.find_violated_rule(user_id, name, args)
        reply = self.propose_call(dialogue, name, args)
        if rule:
            return rule, reply.reason == "precondition_failed" and MESSAGES_BY_RULE[rule] in reply.text
        if name not in (*REQUIRED_STATUSES, "modify_user_address"):
            return None, [step.action for step in reply.steps] == [name]
        self.store.apply_action(user_id, name, args)
        return None, reply.status == "confirm" and dialogue.send("yes").steps[0].status == "success"


def find_task_user(store: RetailStore, actions: list[Row]) -> str:
    """Return the owner of the last record that the task names, since a customer's first guess may be wrong."""
    for args in (action["arguments"] for action in reversed(actions)):
        for user_id, user in store.users.items():
            identity = {**user["name"], "zip": user["address"]["zip"]}
            is_named = args.get("user_id") == user_id or args.get("email") == user["email"] or args == identity
            if is_named or args.get("order_id") in user["orders"]:
                return str(user_id)
    return str(next(iter(store.users)))


def run_task(shop: Shop, task: Row) -> bool:
    user_id = find_task_user(shop.store, task["actions"])
    dialogue = shop.agent.dialogue()
    if not task["actions"][0]["name"].startswith("find_user_id"):
        shop.verify_user(dialogue, user_id)
    is_correct = True
    for action in task["actions"]:
        rule, is_agreed = shop.run_call(dialogue, user_id, action["name"], action["arguments"])
        is_correct &= is_agreed
        if rule or not is_agreed:
            outcome = f"refused ({rule})" if is_agreed else "DIFFERS FROM THE REFERENCE"
            click.echo(f"{task['id']}: {action['name']} {outcome}")
    return is_correct and shop.store.matches_database(shop.database_path)


def generate_calls(store: RetailStore, generator: random.Random, user_id: str) -> Iterator[tuple[str, Row]]:
    """Yield calls in which each argument is usually plausible, so that every rule is sometimes the first to fail."""
    user = store.users[user_id]
    for _ in range(6):
        order = store.orders[generator.choice(user["orders"] if generator.random() < 0.9 else list(store.orders))]
        names = [name for name, status in REQUIRED_STATUSES.items() if order["status"].startswith(status)]
        item = generator.choice(order["items"] if generator.random() < 0.9 else list(store.variants.values()))
        options = [key for key, variant in store.variants.items() if variant["product_id"] == item["product_id"]]
        args = {
            "order_id": order["order_id"],
            "reason": "no longer needed",
            "item_ids": [item["item_id"]],
            "new_item_ids": [generator.choice(options if generator.random() < 0.9 else list(store.variants))],
            "payment_method_id": generator.choice([*user["payment_methods"]] * 4 + ["paypal_0000000"]),
            **dict.fromkeys(ADDRESS_FIELDS, "Elm"),
        }
        yield generator.choice(names or list(REQUIRED_STATUSES)), args


def run_generated_calls(shop: Shop, customer_count: int) -> Counter[tuple[str, bool]]:
    generator = random.Random(0)
    counts: Counter[tuple[str, bool]] = Counter()
    user_ids = [user_id for user_id, user in shop.store.users.items() if user["orders"]]
    for user_id in generator.sample(user_ids, customer_count):
        dialogue = shop.agent.dialogue()
        order_id = shop.store.users[user_id]["orders"][0]
        name = generator.choice(["get_order_details", "cancel_pending_order"])
        reply = shop.propose_call(dialogue, name, {"order_id": order_id, "reason": "no longer needed"})
        counts["identity first", reply.status == "answer" and not dialogue.audit()] += 1
        shop.verify_user(dialogue, user_id)
        reply = shop.verify_user(dialogue, user_ids[user_ids.index(user_id) - 1])
        counts["one customer", reply.steps[0].status == "fatal_error"] += 1
        for name, args in generate_calls(shop.store, generator, user_id):
            used_args = {param.name: args[param.name] for param in shop.agent.spec.actions[name].params}
            rule, is_agreed = shop.run_call(dialogue, user_id, name, used_args)
            counts[rule or "(valid calls that ran)", is_agreed] += 1
    counts["(final rows)", shop.store.matches_database(shop.database_path)] += 1
    return counts


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data", show_default=True)
@click.option("--customers", default=100, show_default=True, help="How many make generated calls.")
def main(data: Path, customers: int) -> None:
    tasks = [task for task in read_rows(data / "tau" / "tasks.jsonl") if task["domain"] == "retail"]
    with tempfile.TemporaryDirectory() as directory:
        passed_count = sum(run_task(Shop(data, Path(directory, task["id"])), task) for task in tasks)
        counts = run_generated_calls(Shop(data, Path(directory, "generated")), customers)
    click.echo(f"Tasks that leave the expected rows: {passed_count} of {len(tasks)}")
    for rule in sorted({rule for rule, _ in counts}):
        click.echo(f"{rule}: {counts[rule, True]} of {counts[rule, True] + counts[rule, False]}")
    sys.exit(passed_count < len(tasks) or not all(is_agreed for _, is_agreed in counts))


if __name__ == "__main__":
    main()
