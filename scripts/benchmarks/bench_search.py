"""Measures search: ranking quality on FAQ data sets, and cost on a synthetic corpus."""

from __future__ import annotations

import json
import math
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import click
import numpy as np

from react_engine.handlers.search.knowledge_base import KnowledgeBase
from react_engine.models.embedding import DEFAULT_EMBEDDING_MODEL, TextEncoder, get_encoder

TOP_K = 3
PASSAGES_PER_FILE = 100

Ranker = Callable[[str], Sequence[int]]  # maps a question to entry indexes, best first


@click.group()
@click.pass_context
def main(context: click.Context) -> None:
    if "BENCH_DIRECTORY" not in os.environ:
        os.environ["BENCH_DIRECTORY"] = context.with_resource(tempfile.TemporaryDirectory())
    os.environ["REACT_ENGINE_CACHE"] = os.path.join(os.environ["BENCH_DIRECTORY"], "cache")


@main.command("faq")
@click.argument("directory", type=click.Path(exists=True, path_type=Path))
@click.option("--embedding-model", default=DEFAULT_EMBEDDING_MODEL)
def measure_ranking(directory: Path, embedding_model: str) -> None:
    """Print top-3 accuracy for each NAME.jsonl and NAME.corpus.jsonl. Weights were tuned on even-numbered questions."""
    encoder = get_encoder(embedding_model)
    outcomes: dict[tuple[str, str], dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for corpus_path in sorted(directory.glob("*.corpus.jsonl")):
        name = corpus_path.name.partition(".")[0]
        entries = defaultdict(list)
        for entry in read_rows(corpus_path):
            entries[entry["kb"]].append(entry)
        rankers = {key: create_rankers(rows, encoder) for key, rows in entries.items()}
        for number, row in enumerate(read_rows(directory / f"{name}.jsonl")):
            for method, rank in rankers[row["kb"]].items():
                found = {entries[row["kb"]][index]["id"] for index in rank(row["question"])}
                for split in ("all", "held out" if number % 2 else "tuning"):
                    if row["gold"]:
                        outcomes[method, split][name].append(bool(found.intersection(row["gold"])))
                    else:
                        outcomes[method, split]["not_found"].append(not found)
    for (method, split), by_name in sorted(outcomes.items()):
        rejections = by_name.pop("not_found", [])
        rates = {name: statistics.mean(values) for name, values in by_name.items()}
        columns = "  ".join(f"{name} {rate:.1%}" for name, rate in rates.items())
        mean = statistics.mean(rates.values())
        print(f"{method:11}{split:9}{columns}  mean {mean:.1%}  not_found {sum(rejections)}/{len(rejections)}")


def read_rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def create_rankers(entries: Sequence[dict[str, Any]], encoder: TextEncoder) -> dict[str, Ranker]:
    """Each entry is a Markdown section that ends in a marker with its index."""
    sections = [
        (entry["title"], f"{' '.join(entry['alternates'])} {(entry['answer'] or '')[:400]} ref{index}x".strip())
        for index, entry in enumerate(entries)
    ]
    directory = Path(tempfile.mkdtemp(dir=os.environ["BENCH_DIRECTORY"]))
    (directory / "faq.md").write_text("".join(f"## {title}\n{body}\n\n" for title, body in sections), encoding="utf-8")
    texts = [f"{title}: {body}" for title, body in sections]
    vectors = encoder.encode(texts)
    return {
        "plain BM25": create_bm25_ranker(texts),
        "encoder": lambda question: np.argsort(-vectors @ encoder.encode([question])[0])[:TOP_K].tolist(),
        "full text": create_search_ranker(KnowledgeBase(directory)),
        "hybrid": create_search_ranker(KnowledgeBase(directory, encoder)),
    }


def create_search_ranker(knowledge_base: KnowledgeBase) -> Ranker:
    def rank_entries(question: str) -> list[int]:
        texts = [hit.citation.text for hit in knowledge_base.search(question, TOP_K) if hit.is_relevant]
        return [int(index) for index in re.findall(r"ref(\d+)x", " ".join(texts))]

    knowledge_base.refresh_index()
    return rank_entries


def create_bm25_ranker(texts: Sequence[str]) -> Ranker:
    """BM25 with k1 = 1.2 and b = 0.75, on lowercase words and on Chinese unigrams and bigrams."""

    def count_terms(text: str) -> Counter[str]:
        terms = Counter(re.findall(r"[a-z0-9]+|[\u4e00-\u9fff]", text.lower()))
        return terms + Counter("".join(pair) for run in re.findall(r"[\u4e00-\u9fff]+", text) for pair in pairwise(run))

    documents = list(map(count_terms, texts))
    lengths = np.array([document.total() for document in documents])
    saturation = 1.2 * (0.25 + 0.75 * lengths / lengths.mean())

    def rank_entries(question: str) -> list[int]:
        scores = np.zeros(len(documents))
        for term in count_terms(question):
            counts = np.array([document[term] for document in documents])
            frequency = np.count_nonzero(counts)
            scores += (
                math.log(1 + (len(documents) - frequency + 0.5) / (frequency + 0.5)) * counts / (counts + saturation)
            )
        return [index for index in np.argsort(-scores, kind="stable")[:TOP_K].tolist() if scores[index]]

    return rank_entries


class RandomEncoder(TextEncoder):
    """A stub that returns random unit vectors, so that the figures exclude the cost of encoding."""

    generator = np.random.default_rng(0)

    def encode(self, texts: Sequence[str], use_cache: bool = True) -> Any:
        vectors = self.generator.standard_normal((len(texts), 384), np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def create_text_generator(language: str) -> Callable[[int], str]:
    """Return a function that generates a text of so many words, from 30,000 words with a Zipf distribution."""
    generator = random.Random(0)
    if language == "zh":
        alphabet = [chr(0x4E00 + index) for index in range(3_000)]
        words = ["的", "了", "是", *("".join(generator.choices(alphabet, k=2)) for _ in range(30_000))]
    else:
        invented = ("".join(generator.choices("abcdefghiklmnoprstuw", k=6)) for _ in range(30_000))
        words = ["the", "of", "and", "to", "a", "in", "is", "you", "for", "it", *invented]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    separator = "" if language == "zh" else " "
    return lambda word_count: separator.join(generator.choices(words, cum_weights=weights, k=word_count))


@main.command("scale")
@click.argument("passage_count", type=int)
@click.option("--language", type=click.Choice(["en", "zh"]), default="en")
def measure_scale(passage_count: int, language: str) -> None:
    """Print CPU time and peak memory for synthetic passages of 45 words, with random vectors from a stub encoder."""
    agent_directory = Path(os.environ["BENCH_DIRECTORY"])
    for name in ("knowledge", "actions"):
        (agent_directory / name).mkdir()
    (agent_directory / "agent.md").write_text("You help.")
    (agent_directory / "actions/search.md").write_text("---\ncall: Search[query]\nhandler: search\n---\nSearches.")
    generate_text = create_text_generator(language)
    for number in range(passage_count // PASSAGES_PER_FILE):
        sections = (f"## {generate_text(5)}\n{generate_text(40)}\n" for _ in range(PASSAGES_PER_FILE))
        (agent_directory / f"knowledge/{number}.md").write_text("".join(sections), encoding="utf-8")
    for label in ("first load", "indexed load"):
        subprocess.run([sys.executable, __file__, "load", label, language], check=True)
    print(f"index file {sum(path.stat().st_size for path in agent_directory.glob('cache/search/*')) >> 20} MB")


@main.command("load", hidden=True)
@click.argument("label")
@click.argument("language")
def measure_load(label: str, language: str) -> None:
    """Runs in a new process, so that the load time includes interpreter start and imports."""
    from react_engine import Agent, ScriptedModel
    from react_engine.core.results import Call
    from react_engine.models.embedding import encoder

    encoder.get_encoder = RandomEncoder
    os.environ["EMBEDDING_MODEL"] = "stub"
    handler = Agent.load(os.environ["BENCH_DIRECTORY"], ScriptedModel([])).spec.actions["Search"].handler
    load_seconds = time.process_time()
    generate_text = create_text_generator(language)
    durations = []
    for number in range(300):
        call = Call({"query": generate_text(2 + number % 12)}, {}, "", None)
        started = time.thread_time()
        handler(call)
        durations.append(1000 * (time.thread_time() - started))
    print(
        f"{label}: {load_seconds:.2f} s; peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB; "
        f"search median {statistics.median(durations):.1f} ms, p95 {statistics.quantiles(durations, n=20)[-1]:.1f} ms, "
        f"max {max(durations):.1f} ms"
    )


if __name__ == "__main__":
    main()
