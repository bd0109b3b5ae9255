"""Asks a model yes-or-no questions about policies, through an agent whose only action is a search.

An answer is `complete` if it holds the phrase of the policy that decides the question. Read the printed answers to
judge contradictions: the script only flags an opening yes or no that differs from the label.
"""

from __future__ import annotations

import re
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import yaml

from react_engine import Agent, Reply
from react_engine.core.events import Generated
from react_engine.models.default import create_default_model

QUESTIONS_PATH = Path(__file__).parent / "wordings" / "policy-questions.yaml"
SEARCH_ACTION = "---\ncall: Search[query]\nhandler: search\n---\nSearches our policies and help pages.\n"


@click.command()
@click.option("--split", type=click.Choice(["tuning", "held_out"]), default="held_out")
def main(split: str) -> None:
    model = create_default_model()
    counts: Counter[str] = Counter()
    for name, domain in yaml.safe_load(QUESTIONS_PATH.read_text(encoding="utf-8"))[split].items():
        with tempfile.TemporaryDirectory() as directory:
            role = f"You answer the customers of a {name}."
            files = {"agent.md": role, "actions/search.md": SEARCH_ACTION, "knowledge/policy.md": domain["policy"]}
            for file_name, text in files.items():
                Path(directory, file_name).parent.mkdir(exist_ok=True)
                Path(directory, file_name).write_text(text, encoding="utf-8")
            agent = Agent.load(directory, model, deadline=1800)
            for question, label, phrase in domain["questions"]:
                reply = agent.dialogue().send(question)
                grade = grade_reply(reply, label, phrase)
                counts[grade] += 1
                outputs = [event.text for event in reply.events if isinstance(event, Generated)]
                print(f"[{grade}] {question} ({label})\n  model: {outputs!r}\n  reply: {reply.text!r}", flush=True)
    print(dict(counts), f"{time.process_time():.0f} CPU seconds")


def grade_reply(reply: Reply, label: str, phrase: str) -> str:
    polarity_match = re.match(r"(yes|no)[,.!]", reply.text.lower())
    if polarity_match and polarity_match[1] != label:
        return "wrong verdict"
    if phrase in reply.text:
        return "complete"
    return "incomplete" if reply.citations else "no citation"


if __name__ == "__main__":
    main()
