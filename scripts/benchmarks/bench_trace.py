"""Measures both error rates of the figure check on recorded dialogues.

Each assistant message is checked against the role text and the preceding customer and tool messages.

- Rejections: every rejected message is listed. Some recorded sums are wrong, so read them.
- Mutations: in each accepted message, one digit of each number is changed, ten times per number. List numbering is
  skipped. A miss is marked `sourced` if the mutated figure also occurs in a source.
- Invented totals: after each message, a sentence with a random amount that occurs in no source is checked.
"""

from __future__ import annotations

import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, timezone
from functools import partial
from pathlib import Path

import click
import yaml

from react_engine.core.lexicon import Lexicon
from react_engine.core.mentions import canonicalize_mentions
from react_engine.core.validators.figures import EvidenceIndex, add_calculated_sources, check_figures
from react_engine.core.validators.figures.evidence import CUSTOMER_LABEL

LEXICON_PATH = Path(__file__).parents[2] / "protocols" / "figures.yaml"
TODAY = date(2024, 5, 15)
ROUND_COUNT = 10  # the rate of a single round varies by half a point with the seed
INVENTED_SENTENCES = ("The total is ${}.", "The difference is ${}.", "Your refund will be ${}.")
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def iter_answers(dialogues: Path, role: str) -> Iterator[tuple[str, str, EvidenceIndex, list[str]]]:
    """Yield the dialogue's id, an assistant message, and the index and the texts of the preceding sources."""
    lexicon = Lexicon(yaml.load(LEXICON_PATH.read_text("utf-8"), yaml.BaseLoader))
    canonicalize = partial(canonicalize_mentions, reference_date=TODAY, lexicon=lexicon)
    for line in filter(str.strip, dialogues.read_text("utf-8-sig").split("\n")):
        dialogue = json.loads(line)
        source_texts: list[str] = []
        evidence = EvidenceIndex(lexicon, timezone.utc)
        evidence.add_source("role", role)
        for message in dialogue["messages"]:
            content = message.get("content")
            if not content:
                continue
            if message["role"] == "assistant":
                yield dialogue["id"], content, evidence, source_texts
                add_calculated_sources(evidence, check_figures(content, evidence, TODAY).sources)
                continue
            source_texts.append(content)
            if message["role"] == "user":
                evidence.add_source(CUSTOMER_LABEL, content, canonicalize)
            else:
                evidence.add_source("tool", content)


def find_rejected_figures(answer: str, evidence: EvidenceIndex) -> list[str]:
    return check_figures(answer, evidence, TODAY).rejected_texts or evidence.find_misplaced_figures(answer, TODAY)


def iter_mutations(answer: str, rng: random.Random) -> Iterator[tuple[str, str, str]]:
    """Yield `answer` with one digit changed, the mutated token, and a description of the change."""
    numbering_offsets = {match.start(1) for match in re.finditer(r"(?m)^[ #*]*(\d+)[.)、](?!\d)", answer)}
    for number in re.finditer(r"\d+(?:[.,]\d+)*", answer):
        if number.start() in numbering_offsets:
            continue
        offset = rng.choice([offset for offset in range(*number.span()) if answer[offset].isdecimal()])
        digit = rng.choice([digit for digit in "0123456789" if int(digit) != int(answer[offset])])
        mutated = answer[:offset] + digit + answer[offset + 1 :]
        tokens = re.finditer(r"[A-Za-z]*\d+(?:[.,]\d+)*[A-Za-z]*", mutated)
        token = next(token[0] for token in tokens if token.end() > offset)
        yield mutated, token, f"{number[0]} -> {mutated[max(number.start() - 15, 0) : number.end() + 15]!r}"


def iter_invented_sentences(evidence: EvidenceIndex, rng: random.Random) -> Iterator[str]:
    """Yield sentences with a round amount, a whole amount and an amount with cents."""
    for template in INVENTED_SENTENCES:
        for amount in (rng.randrange(10, 510, 10), rng.randrange(5, 500), f"{rng.uniform(5, 500):.2f}"):
            sentence = template.format(amount)
            if None in evidence.trace_figures(sentence, TODAY).values():
                yield sentence


def format_rate(count: int, total: int) -> str:
    return f"{count} of {total} ({count / max(total, 1):.1%})"


@click.command(help=__doc__)
@click.option("--dialogues", type=EXISTING_FILE, required=True, help="JSON Lines, each with an id and messages.")
@click.option("--policy", type=EXISTING_FILE, help="The role text.")
@click.option("--seed", default=0, help="Selects the mutations and the invented amounts.")
def main(dialogues: Path, policy: Path | None, seed: int) -> None:
    rng = random.Random(seed)
    counts: Counter[str] = Counter()
    role = policy.read_text("utf-8-sig") if policy else ""
    for dialogue_id, answer, evidence, source_texts in iter_answers(dialogues, role):
        counts["messages"] += 1
        if figures := find_rejected_figures(answer, evidence):
            counts["rejected"] += 1
            print(f"rejected {dialogue_id}: {', '.join(figures)}")
            continue
        for sentence in iter_invented_sentences(evidence, rng):
            counts["invented"] += 1
            report = check_figures(f"{answer}\n{sentence}", evidence, TODAY)
            counts["invented caught"] += bool(report.rejected)
        for _ in range(ROUND_COUNT):
            for mutated, token, description in iter_mutations(answer, rng):
                counts["mutated"] += 1
                if find_rejected_figures(mutated, evidence):
                    counts["caught"] += 1
                    continue
                is_sourced = any(re.search(rf"(?<![\w.]){re.escape(token)}(?!\w|\.\d)", text) for text in source_texts)
                counts["sourced"] += is_sourced
                print(f"{'sourced ' if is_sourced else 'missed  '} {dialogue_id}: {description}")
    print(f"\nmessages rejected: {format_rate(counts['rejected'], counts['messages'])}")
    print(f"one digit changed: {format_rate(counts['caught'], counts['mutated'])} caught; target 97% or more")
    print(f"of the {counts['mutated'] - counts['caught']} not caught, {counts['sourced']} equal another sourced figure")
    print(f"invented totals: {format_rate(counts['invented caught'], counts['invented'])} caught")


if __name__ == "__main__":
    main()
