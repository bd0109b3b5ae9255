"""Measures whether `replay --handlers` of the bundled dialogues detects faults, and accepts harmless rewordings.

    python scripts/benchmarks/bench_replay_faults.py

Each mutation is one text replacement in a copy of the bundled English agent. It counts as detected if the agent still
loads and a dialogue differs.
"""

from __future__ import annotations

import logging
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from react_engine.replay import Replay
from react_engine.support.paths import PROMPTS_DIRECTORY


class Mutation(NamedTuple):
    description: str
    file_name: str
    old_text: str
    new_text: str


CANCEL = "actions/cancel_order.md"
COMPLAINT = "actions/record_complaint.md"
COUPON = "actions/check_coupon.md"
LOOKUP = "actions/lookup.md"
SEARCH = "actions/search.md"
HANDOFF = "actions/transfer_to_human.md"
ORDERS = "knowledge/orders.md"
RETURNS = "knowledge/returns.md"

FAULTS = [
    Mutation("query: misspelled table", CANCEL, "UPDATE orders", "UPDATE ordres"),
    Mutation("query: wrong value written", CANCEL, "SET status = 'cancelled'", "SET status = 'delivered'"),
    Mutation("query: write matches every order", CANCEL, "WHERE order_id = :order_id", "WHERE :order_id IS NOT NULL"),
    Mutation("query: read ignores the owner", LOOKUP, "user_id = :user_id", ":user_id IS NOT NULL"),
    Mutation("query: columns swapped in insert", COMPLAINT, "(user_id, summary)", "(summary, user_id)"),
    Mutation("query: column dropped", COUPON, "SELECT status, discount, expires", "SELECT status, discount"),
    Mutation("precondition: lookup not required", CANCEL, "after: Lookup", "once: true"),
    Mutation("precondition: wrong action required", CANCEL, "after: Lookup", "after: CheckCoupon"),
    Mutation("precondition: shipped order cancellable", CANCEL, "'paid')", "'paid', 'shipped')"),
    Mutation("precondition: unpaid order not cancellable", CANCEL, "'pending_payment', ", ""),
    Mutation("risk: no confirmation", CANCEL, "risk: high\nconfirm:", "risk: medium\n# confirm:"),
    Mutation("risk: needless confirmation", COMPLAINT, "risk: medium", "risk: high"),
    Mutation("risk: handoff does not end the turn", HANDOFF, "terminal: handoff\n", ""),
    Mutation("schema: pattern too short", LOOKUP, r"pattern: '\d{9}'", r"pattern: '\d{8}'"),
    Mutation("schema: argument not grounded", LOOKUP, "grounded: true", "grounded: false"),
    Mutation(
        "schema: required parameter added",
        COUPON,
        "call: CheckCoupon[coupon_code]",
        "call: CheckCoupon[coupon_code, shop]",
    ),
    Mutation("schema: selector renamed", LOOKUP, "  logistics:", "  parcel:"),
    Mutation("knowledge: return period changed", RETURNS, "within 30 days", "within 3 days"),
    Mutation("knowledge: warranty changed", RETURNS, "24-month", "12-month"),
    Mutation("knowledge: shipping fee changed", ORDERS, "$4.90", "$49.00"),
]
REWORDINGS = [
    Mutation("role", "agent.md", "Keep answers short.", "Be brief and friendly."),
    Mutation("action description", LOOKUP, "Reads one of the user's orders", "Fetches an order of this customer"),
    Mutation("parameter description", LOOKUP, "the nine-digit order number", "an order number of nine digits"),
    Mutation("confirmation question", CANCEL, "confirm: Shall I cancel", "confirm: Do you want me to cancel"),
    Mutation("success message", CANCEL, "I have cancelled order {order_id}.", "Order {order_id} has been cancelled."),
    Mutation("question", "actions/ask_for.md", "What is your order number?", "Could you give me the order number?"),
    Mutation("handoff text", HANDOFF, "I am passing you to a colleague", "I am connecting you with a colleague"),
    Mutation("example", SEARCH, "Thought: The policy answers it.", "Thought: That passage has the answer."),
    Mutation(
        "equivalent query",
        COUPON,
        "code = :coupon_code AND user_id = :user_id",
        "user_id = :user_id AND code = :coupon_code",
    ),
    Mutation(
        "retrieved passage", RETURNS, "You can return an item within 30 days", "Items may be returned within 30 days"
    ),
]
# Written after the bundled dialogues were extended to detect `FAULTS`. No dialogue was changed for these.
HELD_OUT_FAULTS = [
    Mutation("query: inner join", LOOKUP, "LEFT JOIN", "JOIN"),
    Mutation("query: coupon of any owner", COUPON, "AND user_id = :user_id", "AND :user_id IS NOT NULL"),
    Mutation("query: reference offset", COMPLAINT, "1000 + id", "100 + id"),
    Mutation("query: write ignores the owner", CANCEL, "user_id = :user_id", ":user_id IS NOT NULL"),
    Mutation("risk: write declared low", COMPLAINT, "risk: medium", "risk: low"),
    Mutation("schema: order id too long", CANCEL, r"\d{9}", r"\d{10}"),
    Mutation("schema: coupon not grounded", COUPON, "grounded: true", "grounded: false"),
    Mutation("knowledge: payment method removed", ORDERS, "credit cards, debit cards and bank", "debit cards and bank"),
    Mutation("knowledge: rule reversed", ORDERS, "Coupons cannot be exchanged", "Coupons can be exchanged"),
    Mutation("knowledge: repairs charged", RETURNS, "under warranty are free", "under warranty are chargeable"),
]
HELD_OUT_REWORDINGS = [
    Mutation("heading", RETURNS, "## Return window", "## Return period"),
    Mutation("passive voice", ORDERS, "One coupon can be used for each order", "You can use one coupon per order"),
    Mutation("figure format", RETURNS, "costs $6.", "costs $6.00."),
    Mutation("synonym", RETURNS, "original packaging", "original box"),
    Mutation("sample request", LOOKUP, "Where is my order?", "Where has my order got to?"),
]
MUTATION_SETS = {
    "faults": FAULTS,
    "rewordings": REWORDINGS,
    "held-out faults": HELD_OUT_FAULTS,
    "held-out rewordings": HELD_OUT_REWORDINGS,
}


def find_differing_dialogues(mutation: Mutation | None) -> list[str]:
    with tempfile.TemporaryDirectory() as temporary_directory:
        agent_directory = shutil.copytree(PROMPTS_DIRECTORY / "after_sales", Path(temporary_directory) / "agent")
        if mutation:
            path = agent_directory / mutation.file_name
            text = path.read_text("utf-8")
            if mutation.old_text not in text:
                raise ValueError(f"{mutation.file_name} does not contain {mutation.old_text!r}")
            path.write_text(text.replace(mutation.old_text, mutation.new_text), "utf-8")
        replay = Replay(agent=agent_directory, handlers=True)
        return [run.recording.path.stem for (run,) in replay if run.difference]


def main() -> None:
    logging.disable()
    if dialogue_names := find_differing_dialogues(None):
        raise SystemExit(f"the unchanged agent differs in {dialogue_names}")
    for title, mutations in MUTATION_SETS.items():
        results = [find_differing_dialogues(mutation) for mutation in mutations]
        for mutation, dialogue_names in zip(mutations, results, strict=True):
            print(f"  {mutation.description}: {', '.join(dialogue_names[:3]) or 'not detected'}")
        print(f"{sum(map(bool, results))} of {len(mutations)} {title} detected")


if __name__ == "__main__":
    main()
