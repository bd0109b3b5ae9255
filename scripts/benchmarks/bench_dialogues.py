"""Puts four requests in a row to the bundled after_sales agent, on the model in .env or else the default local one.

Each round shuffles the requests into new dialogues. A request is met if its last reply is an answer that matches
`says`, and not `never`. The others are missed, or given up with an apology, and their transcripts are printed.
"""

import random
import re
import time
from collections import Counter
from pathlib import Path
from typing import Any

import click
import yaml

from react_engine import Agent, Dialogue
from react_engine.cli.console import choose_model
from react_engine.core import events

REQUESTS = Path(__file__).parents[1] / "benchmarks" / "wordings" / "dialogues.yaml"
IN_A_ROW = 4


def score_request(dialogue: Dialogue, request: dict[str, Any]) -> str:
    *_, reply = [dialogue.send(message) for message in request["user"]]
    if reply.status == "gave_up":
        return "given up"
    says, never = (re.search(request.get(key, "(?!)"), reply.text, re.IGNORECASE) for key in ("says", "never"))
    return "met" if reply.status == "answer" and says and not never else "missed"


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(["tuning", "held-out", "unanswerable"]))
@click.option("--rounds", default=2)
@click.option("--model", help="As for `react-engine chat`.")
@click.option("--grammar/--no-grammar", default=True, help="Without it, the model is as if behind a plain gateway.")
@click.option("--thoughts/--no-thoughts", default=None, help="In place of the agent's own setting.")
def main(name: str, rounds: int, model: str | None, grammar: bool, thoughts: bool | None) -> None:
    requests = yaml.safe_load(REQUESTS.read_text("utf-8"))[name]
    chat_model = choose_model(model)
    settings = {"constrain": grammar, "deadline": 3600} | ({} if thoughts is None else {"thoughts": thoughts})
    results = []
    violations = Counter[str]()
    started = time.monotonic()
    for seed in range(rounds):
        order = random.Random(seed).sample(requests, len(requests))
        for start in range(0, len(order), IN_A_ROW):
            # Loading the agent restocks its shop. A cancellation goes last, so that every other request finds it so.
            dialogue = Agent.load("after_sales", model=chat_model, **settings).dialogue(context={"user_id": "u1001"})
            for request in sorted(order[start : start + IN_A_ROW], key=lambda request: "yes" in request["user"]):
                before = len(dialogue.events)
                results.append(score_request(dialogue, request))
                if results[-1] != "met":
                    lines = (
                        event.text
                        for event in dialogue.events[before:]
                        if type(event) in (events.Received, events.Generated)
                    )
                    print(*lines, sep="\n", end="\n\n", flush=True)
            violations.update(event.fault for event in dialogue.events if isinstance(event, events.Corrected))
    seconds = (time.monotonic() - started) / len(results)
    print(f"{dict(Counter(results))}; {seconds:.1f} s a request; corrections: {dict(violations) or 'none'}")


if __name__ == "__main__":
    main()
