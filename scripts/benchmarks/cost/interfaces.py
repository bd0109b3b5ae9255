"""The CPU time of each public interface, on a small and a large input. The model is scripted, and every guard is on.

Each case prepares its input in a directory, and returns the operation to time.
"""

import asyncio
import json
import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

Operation = Callable[[], object]

MAX_SAMPLE_COUNT = 50
SAMPLING_SECONDS = 1
WORDS = ("loan", "renewal", "branch", "reader", "card", "fine", "shelf", "hold", "notice", "archive", "room", "map")
SENTENCES = {
    "en": "Loan {id} is due on {due}, and its fine is ${fine}.",
    "zh": "借阅单{id}应于{due}归还，罚款{fine}元。",
}


class CyclingModel:
    """Repeats `outputs`. It builds each request's grammar, as a model with constrained decoding would."""

    constrains = True

    def __init__(self, outputs: list[str]) -> None:
        self._outputs = cycle(outputs)

    def complete(self, messages: Any, constraint: Any = None, **options: Any) -> str:
        assert constraint is None or constraint.grammar
        return next(self._outputs)

    def stream(self, messages: Any, **options: Any) -> list[str]:
        text = self.complete(messages, **options)
        return [text[start : start + 4] for start in range(0, len(text), 4)]


def build_loans(count: int) -> list[dict[str, Any]]:
    return [
        {
            "id": f"L{70000 + index}",
            "due": f"2031-03-{10 + index % 19}",
            "fine": (301 + 14 * index) / 100,
            "state": "open",
        }
        for index in range(count)
    ]


def build_prose(word_count: int) -> str:
    sentences = (" ".join(random.choices(WORDS, k=9)) for _ in range(word_count // 10))
    return " ".join(f"{sentence.capitalize()} {random.randrange(999)}." for sentence in sentences)


def create_agent(row_count: int, sentence_count: int, language: str = "en", **options: Any) -> Any:
    """Its model reads `row_count` loans, and reports `sentence_count` of them."""
    from react_engine import Agent

    loans = build_loans(row_count)
    answer = "\n".join(SENTENCES[language].format(**loan) for loan in random.sample(loans, sentence_count))
    model = CyclingModel(["Thought: I look.\nAction: list_loans[R4471]", f"Thought: I report.\nAnswer: {answer}"])
    agent = Agent("You help the readers of a library.", model=model, language=language, **options)
    agent.action(lambda reader: loans, name="list_loans", risk="low")
    return agent


def prepare_turn(directory: Path, method: str, row_count: int, sentence_count: int, language: str = "en") -> Operation:
    agent = create_agent(row_count, sentence_count, language)
    loop = asyncio.new_event_loop()

    def run_turn() -> None:
        dialogue = agent.dialogue()
        outcome = getattr(dialogue, method)("What do I owe? My card is R4471.")
        if method == "asend":
            loop.run_until_complete(outcome)
        elif method == "stream":
            list(outcome)
        assert "L7" in dialogue.reply.text, dialogue.reply

    return run_turn


def prepare_serve(directory: Path, message_count: int) -> Operation:
    import httpx2

    from react_engine.serve import create_app

    app = create_app(create_agent(3, 1, store=f"sqlite:///{directory}/dialogues.db"), api_key="")
    client = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://127.0.0.1")
    roles = cycle(["user", "assistant"])
    body = {"messages": [{"role": next(roles), "content": build_prose(30)} for _ in range(message_count)]}
    loop = asyncio.new_event_loop()
    return lambda: loop.run_until_complete(client.post("/v1/chat/completions", json=body)).raise_for_status()


def prepare_replay(directory: Path, turn_count: int) -> Operation:
    from react_engine.replay import Replay

    agent = create_agent(3, 1)
    dialogue = agent.dialogue()
    for _ in range(turn_count):
        dialogue.send("What do I owe? My card is R4471.")
    (directory / "dialogue.jsonl").write_text(dialogue.dumps(), encoding="utf-8")

    def run_replay() -> None:
        replay = Replay([directory], agent)
        list(replay)
        assert replay.exit_code == 0

    return run_replay


def prepare_extract(directory: Path, word_count: int) -> Operation:
    from pydantic import create_model

    from react_engine import Extractor, Grounded

    fields: Any = {"branch": (Grounded | None, None), "fine": (float | None, None)}
    extractor = Extractor(create_model("Notice", **fields), CyclingModel([json.dumps({"branch": "branch", "fine": 3})]))
    text = build_prose(word_count) + " The branch asks for $3."

    def run_extraction() -> None:
        assert extractor.run(text).value

    return run_extraction


def write_agent(directory: Path, action_count: int, page_count: int = 1) -> None:
    files = {
        "agent.md": "---\nembedding_model: none\n---\nYou help the readers of a library.",
        "actions/search.md": "---\ncall: Search[query]\nhandler: search\n---\nSearches the rules.\n",
    }
    for index in range(action_count):
        files[f"actions/service_{index}.md"] = (
            f"---\ncall: Service{index}[card]\nparams:\n  card: {{pattern: 'R\\d{{4}}', grounded: true}}\n"
            f"when:\n  says: service {index}\\b\nhandler: reply\ntext: Noted.\nterminal: true\n---\n"
            f"Requests service {index}.\n\n"
            f"## Example\nUser: I need service {index} for R1{index:03}\nAction: Service{index}[R1{index:03}]\n"
            "Observation: Noted.\nAnswer: Noted.\n"
        )
    for index in range(page_count):
        files[f"knowledge/page_{index}.md"] = "\n".join(f"# Rule {rule}\n{build_prose(50)}\n" for rule in range(10))
    for name, text in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")


def prepare_conditions(directory: Path, action_count: int) -> Operation:
    from react_engine import Agent

    write_agent(directory, action_count)
    agent = Agent.load(directory, CyclingModel(["Thought: I request it.\nAction: Service3[R4471]"]))

    def run_turn() -> None:
        assert agent.dialogue().send("I need service 3 by Friday. My card is R4471.").text == "Noted."

    return run_turn


def prepare_command(directory: Path, name: str, action_count: int, page_count: int) -> Operation:
    write_agent(directory, action_count, page_count)
    arguments = [name, str(directory), *(["renewal of a card"] if name == "search" else [])]
    return partial(subprocess.run, [sys.executable, "-m", "react_engine", *arguments], check=True, capture_output=True)


CASES: dict[str, tuple[Any, ...]] = {
    "`send`, 3 rows, 1 sentence": (prepare_turn, "send", 3, 1),
    "`send`, the same in Chinese": (prepare_turn, "send", 3, 1, "zh"),
    "`send`, 500 rows, 50 sentences": (prepare_turn, "send", 500, 50),
    "`send`, 12,000 rows, 50 sentences": (prepare_turn, "send", 12_000, 50),
    "`send`, 5 actions with conditions": (prepare_conditions, 5),
    "`send`, 500 actions with conditions": (prepare_conditions, 500),
    "`asend`, 3 rows, 1 sentence": (prepare_turn, "asend", 3, 1),
    "`stream`, 3 rows, 1 sentence": (prepare_turn, "stream", 3, 1),
    "`stream`, 500 rows, 50 sentences": (prepare_turn, "stream", 500, 50),
    "`stream`, the same in Chinese": (prepare_turn, "stream", 500, 50, "zh"),
    "`serve`, 1 message": (prepare_serve, 1),
    "`serve`, 1,999 messages": (prepare_serve, 1999),
    "`Replay`, 1 turn": (prepare_replay, 1),
    "`Replay`, 1,000 turns": (prepare_replay, 1000),
    "`extract`, 100 words": (prepare_extract, 100),
    "`extract`, 100,000 words": (prepare_extract, 100_000),
    "`react-engine search`, 10 passages": (prepare_command, "search", 0, 1),
    "`react-engine search`, 10,000 passages": (prepare_command, "search", 0, 1000),
    "`react-engine check`, 5 actions": (prepare_command, "check", 5, 1),
    "`react-engine check`, 500 actions": (prepare_command, "check", 500, 1),
}


def get_cpu_seconds() -> float:
    """Return the CPU time of this process and of its finished children."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + usage.ru_utime + usage.ru_stime


def measure_operation(operation: Operation) -> float:
    """Return the median milliseconds of the runs after the first, which imports modules and builds indexes."""
    operation()
    costs: list[float] = []
    while len(costs) < MAX_SAMPLE_COUNT and sum(costs) < SAMPLING_SECONDS:
        start = get_cpu_seconds()
        operation()
        costs.append(get_cpu_seconds() - start)
    return median(costs) * 1e3


def measure_interfaces(url: str, name: str) -> dict[str, float]:
    figures = {}
    for label, (prepare, *arguments) in CASES.items():
        random.seed(0)
        with TemporaryDirectory() as directory:
            figures[f"{label} (ms)"] = measure_operation(prepare(Path(directory), *arguments))
    return figures
