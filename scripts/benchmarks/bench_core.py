"""Measures the parser, the breakers, typed arguments and loading. No model is involved; times are CPU time."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections import Counter
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.bfcl import to_json_schema
from react_engine import Action, Agent, FormatError, ScriptedModel
from react_engine.core.compiled_agent import CompiledAgent
from react_engine.core.parameters import Param
from react_engine.core.parser.base import ParsedOutput
from react_engine.core.results import Call

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

# An opening, a piece that is repeated to fill the reply, and an ending.
WORST_CASE_OUTPUTS = [
    *(("", filler, "") for filler in ("a", " ", "\n", "*", "退", "<think>", "</think> ", "</s> ", "{ ", "Thought:\n")),
    *(("Action: Lookup[", filler, "]") for filler in ("[", "a,", ',"', ",'a", ",“", " ", "\\", "1,", "a=", ", ")),
    *(("Action: Search[{", filler, "}]") for filler in ("'a': 1, ", "(", "'", '"\\', ", ")),
    *(("Answer: a", filler, "") for filler in ("\nAction: Search[", "\n```", "\nAction: Search\nAction Input: {", " ")),
    *(('{"thought": ', filler, "}") for filler in ('"a" ', "[", " '", "\\", '"a": 1, ', "//")),
    ("", "Action: None\n", ""),
    ("Action:", " ", "x"),
]


@click.group(help=__doc__)
def main():
    pass


def read_rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def create_parsing_agent(actions, **settings):
    return Agent(actions=actions, model=ScriptedModel([]), **settings)


def measure_cpu_seconds(function, number=1, repeat=5):
    return min(timeit.repeat(function, timer=time.process_time, number=number, repeat=repeat)) / number


@main.command("parse")
def measure_parsing():
    """The time for a typical output, and its growth on worst-case outputs."""
    actions = [Action("Search", (Param("query"),)), Action("Lookup", (Param("key"), Param("value")))]
    usual = {
        "one argument": ParsedOutput("This is a general question.", "Search", {"query": "return policy"}),
        "two arguments": ParsedOutput("I look up that order.", "Lookup", {"key": "order_status", "value": "123456789"}),
        "an answer": ParsedOutput("The status explains it.", answer="Your order has not shipped: it is not paid yet."),
    }
    for protocol in ("react", "intent"):
        agent = create_parsing_agent(actions, protocol=protocol)
        for name, step in usual.items():
            text = agent.compiled.parser.format_output(step)
            print(f"{protocol}, {name}: {measure_cpu_seconds(lambda: agent.parse(text), 2000, 15) * 1e6:.1f} µs")  # noqa: B023
        timed = [
            (_measure_parse_time(agent, shape, 10**6), _measure_parse_time(agent, shape, 4 * 10**6), shape)
            for shape in WORST_CASE_OUTPUTS
        ]
        slowest, _, shape = max(timed)
        growth, max_growth = max((large / small, shape) for small, large, shape in timed if small > 0.02)
        print(f"{protocol}, {len(timed)} replies of 1 MB: at worst {slowest:.2f} s {shape!r}")
        print(f"{protocol}, 4 MB: at worst {growth:.1f} times as long {max_growth!r}")


def _measure_parse_time(agent, shape, size):
    text = shape[0] + shape[1] * (size // len(shape[1])) + shape[2]

    def parse_output():
        with suppress(FormatError):
            agent.parse(text)

    return measure_cpu_seconds(parse_output, repeat=2)


def count_stopped_runs(path, **settings):
    """By outcome: how many runs there are, and in how many a breaker fires."""
    model = _RecordedRun()
    action = Action("Do", (Param("text"),), handler=lambda call: model.observation, timeout=0)
    agent = Agent(actions=[action], model=model, max_steps=1000, trace=False, window=10**6, **settings)
    total = Counter()
    stopped = Counter()
    for run in read_rows(path):
        model.steps = (step for step in run["steps"] if step["observation_kind"] != "final")
        total[run["outcome"]] += 1
        stopped[run["outcome"]] += agent.dialogue().send(run["question"]).reason is not None
    return total, stopped


class _RecordedRun:
    """Makes a run's calls in order, ignoring warnings."""

    def complete(self, messages, **options):
        if (step := next(self.steps, None)) is None:
            return "Answer: Goodbye."
        self.observation = step["observation"]
        return f"Action: Do[{json.dumps(step['action'])}]"


@main.command("breakers")
@click.argument("traces", type=FILE)
def measure_breakers(traces):
    """Published ReAct runs, fed through the machine with no effective step limit."""
    total, stopped = count_stopped_runs(traces)
    for outcome, count in sorted(total.items()):
        print(f"{outcome}: {stopped[outcome]} of {count} stopped ({stopped[outcome] / count:.1%})")


def bfcl_round_trip(path, protocol):
    """The number of accepted calls, and those that do not come back as they were written."""
    count = 0
    mismatches = []
    for row in read_rows(path):
        actions = [
            Action.from_schema(f["name"], f["description"], to_json_schema(f["parameters"])) for f in row["functions"]
        ]
        spec = create_parsing_agent(actions, protocol=protocol, strict=True).spec
        compiled = CompiledAgent(spec)
        assert compiled.prompt_prefix
        for answer in row["answers"]:
            for args in _expand_accepted_calls(answer["arguments"]):
                count += 1
                try:
                    parsed = compiled.parser.parse_output(
                        compiled.parser.format_output(ParsedOutput("t", answer["name"], args))
                    )
                    spec.actions[parsed.action].validate_arguments(parsed.args)
                    if not _is_same_value(
                        parsed.args, {name: value for name, value in args.items() if value is not None}
                    ):
                        mismatches.append(f"{row['id']}: {args} came back as {parsed.args}")
                except FormatError as error:
                    mismatches.append(f"{row['id']}: {error}: {args.get(error.details.get('name'))!r}")
    return count, mismatches


def _expand_accepted_calls(arguments):
    """Enough calls for every accepted value to be in one."""
    calls = [_pick_value(arguments, turn) for turn in range(max(map(len, arguments.values()), default=1))]
    return list({json.dumps(call): call for call in calls}.values())


def _pick_value(value, turn):
    if isinstance(value, dict):
        picked = {key: options[turn % len(options)] for key, options in value.items() if options}
        return {key: _pick_value(item, turn) for key, item in picked.items() if item != ""}
    return [_pick_value(item, turn) for item in value] if isinstance(value, list) else value


def _is_same_value(actual, sent):
    """Equal, and of one type, but that a whole number may come back as the float that was declared."""
    if isinstance(sent, dict):
        return (
            isinstance(actual, dict)
            and actual.keys() == sent.keys()
            and all(_is_same_value(actual[key], sent[key]) for key in sent)
        )
    if isinstance(sent, list):
        return isinstance(actual, list) and len(actual) == len(sent) and all(map(_is_same_value, actual, sent))
    return actual == sent and (type(actual) is type(sent) or (type(actual), type(sent)) == (float, int))


@main.command("bfcl")
@click.argument("data", type=FILE)
def measure_bfcl(data):
    """Declares every function, writes each accepted call, and reads it back strictly."""
    for protocol in ("react", "intent"):
        count, mismatches = bfcl_round_trip(data, protocol)
        print(
            f"{protocol}: {count - len(mismatches)} of {count} ({1 - len(mismatches) / count:.2%})",
            *mismatches,
            sep="\n  ",
        )


@main.command("load")
@click.option("--actions", default=200)
@click.option("--pages", default=10_000)
def measure_loading(actions, pages):
    """A synthetic agent. Each page has three paragraphs of 60 words, drawn by Zipf's law; half are Chinese."""
    generator = random.Random(0)
    english = ["".join(generator.choices("abcdefghilmnoprstu", k=generator.randint(3, 9))) for _ in range(30_000)]
    chinese = ["".join(chr(0x4E00 + generator.randrange(3000)) for _ in range(2)) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, 30_001)))

    def generate_words(number, count):
        return (" " * (number % 2)).join(
            generator.choices(english if number % 2 else chinese, cum_weights=weights, k=count)
        )

    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["REACT_ENGINE_CACHE"] = temporary_directory
        directory = Path(temporary_directory)
        files = {
            "agent.md": "---\ndatabase: shop.sql\n---\nYou help.",
            "shop.sql": "CREATE TABLE t (id TEXT, user_id TEXT);",
            "actions/search.md": "---\ncall: Search[query]\nhandler: search\n---\nSearches.",
        }
        for n in range(1, actions):
            files[f"actions/{n}.md"] = (
                f"---\ncall: Get{n}[id]\nparams:\n  id: {{pattern: 'A{n}-\\d+', grounded: true}}\ncontext: [user_id]\n"
                "handler: sql\nquery: SELECT id FROM t WHERE id = :id AND user_id = :user_id\n---\nReads a row.\n"
                f"## Example\nUser: A{n}-1?\nThought: I read.\nAction: Get{n}[A{n}-1]\nObservation: ok\nAnswer: Fine."
            )
        for n in range(pages):
            files[f"knowledge/{n}.md"] = "\n\n".join(
                [f"# {generate_words(n, 3)}", *(generate_words(n, 60) for _ in range(3))]
            )
        for name, text in files.items():
            (directory / name).parent.mkdir(exist_ok=True)
            (directory / name).write_text(text, encoding="utf-8")
        code = "import sys, react_engine; react_engine.Agent.load(sys.argv[1]).spec.preamble"
        for name in ("first load, with indexing", "later load"):
            started = sum(os.times()[2:4])
            subprocess.run([sys.executable, "-c", code, temporary_directory], check=True)
            print(f"{name}, in a new process: {sum(os.times()[2:4]) - started:.2f} s")
        spec = Agent.load(directory).spec
        times = []
        for n in range(400):
            call = Call({"query": generate_words(n, generator.randint(1, 6))}, {}, "", None)
            started = time.thread_time()
            spec.actions["Search"].handler(call)
            times.append((time.thread_time() - started) * 1000)
        cuts = statistics.quantiles(times, n=100)
        print(f"400 searches: median {cuts[49]:.1f} ms, 99th percentile {cuts[98]:.1f} ms, worst {max(times):.1f} ms")


if __name__ == "__main__":
    main()
