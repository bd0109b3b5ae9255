"""CPU time of the token mask for the bundled agent's grammars, in xgrammar and llguidance.

    pip install xgrammar llguidance
    python scripts/benchmarks/bench_grammar.py [--tokenizer NAME]

It runs no model. Scripted dialogues supply each step's grammar and a valid output, and the mask is computed before
each token of that output. The exit status is 1 if a mean exceeds 1 ms.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import time
from collections.abc import Iterator
from typing import Any

from react_engine import Agent, ScriptedModel
from react_engine.core.parser.base import ParsedOutput
from react_engine.support.paths import PROMPTS_DIRECTORY

MAX_MEAN_MILLISECONDS = 1.0
DIALOGUES = {
    "Where is my order 123456789?": [
        ParsedOutput(
            "The customer gave an order number, so I look up its status.",
            "Lookup",
            {"key": "order_status", "value": "123456789"},
        ),
        ParsedOutput("I have the status.", answer="Your order is on its way. Is there anything else that I can do?"),
    ],
    "退货政策是什么？": [
        ParsedOutput("客户询问退货政策，我先搜索知识库。", "Search", {"query": "退货政策"}),
        ParsedOutput("我已经查到了。", answer="商品完好并且保留原包装就可以退货。请问还有什么可以帮您？"),
    ],
}


class XGrammarEngine:
    name = "xgrammar"

    def __init__(self, tokenizer: Any) -> None:
        import xgrammar

        self._xgrammar = xgrammar
        self._compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo.from_huggingface(tokenizer), max_threads=1)
        self._bitmask = xgrammar.allocate_token_bitmask(1, len(tokenizer))

    def compile_grammar(self, grammar: str) -> None:
        self._matcher = self._xgrammar.GrammarMatcher(self._compiler.compile_grammar(grammar))

    def compute_mask(self) -> None:
        self._matcher.fill_next_token_bitmask(self._bitmask)

    def accept_token(self, token: int) -> bool:
        return self._matcher.accept_token(token)


class LLGuidanceEngine:
    name = "llguidance"

    def __init__(self, tokenizer: Any) -> None:
        import llguidance.hf
        import llguidance.numpy

        self._llguidance = llguidance
        self._tokenizer = llguidance.hf.from_tokenizer(tokenizer)
        self._bitmask = llguidance.numpy.allocate_token_bitmask(1, len(tokenizer))

    def compile_grammar(self, grammar: str) -> None:
        self._matcher = self._llguidance.LLMatcher(self._tokenizer, self._llguidance.grammar_from("gbnf", grammar))

    def compute_mask(self) -> None:
        self._llguidance.numpy.fill_next_token_bitmask(self._matcher, self._bitmask)

    def accept_token(self, token: int) -> bool:
        return self._matcher.consume_token(token)


class GrammarRecorder(ScriptedModel):
    constrains = True

    def __init__(self) -> None:
        super().__init__([])
        self.steps: list[tuple[str, str]] = []

    def complete(self, messages: Any, **options: Any) -> Any:
        self.steps.append((options["constraint"].grammar(), self.replies[0]))
        return super().complete(messages, **options)


def collect_steps(protocol: str) -> list[tuple[str, str]]:
    """Return the grammar and the output of each step of `DIALOGUES`."""
    model = GrammarRecorder()
    agent = Agent.load(PROMPTS_DIRECTORY / "after_sales", model, protocol=protocol)
    for message, outputs in DIALOGUES.items():
        model.replies.extend(agent.compiled.parser.format_output(output) for output in outputs)
        agent.dialogue(context=agent.spec.settings.demo).send(message)
    return model.steps


def measure_masks(engine: Any, tokens: list[int]) -> Iterator[float]:
    for index, token in enumerate(tokens):
        start_time = time.process_time()
        engine.compute_mask()
        yield (time.process_time() - start_time) * 1000
        if not engine.accept_token(token):
            raise SystemExit(f"{engine.name} rejected token {index} of a valid output")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM3-3B", help="a hub name or a directory")
    arguments = parser.parse_args()
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(arguments.tokenizer)
    print(f"vocabulary: {len(tokenizer):,} tokens")
    means = []
    for engine in (XGrammarEngine(tokenizer), LLGuidanceEngine(tokenizer)):
        for protocol in ("react", "intent"):
            mask_times: list[float] = []
            compile_times = []
            for grammar, output in collect_steps(protocol):
                start_time = time.process_time()
                engine.compile_grammar(grammar)
                compile_times.append((time.process_time() - start_time) * 1000)
                mask_times += measure_masks(engine, tokenizer.encode(output, add_special_tokens=False))
            means.append(statistics.mean(mask_times))
            print(
                f"{engine.name:<10} {protocol:<6} {len(mask_times)} tokens: mean {means[-1]:.3f} ms, "
                f"max {max(mask_times):.2f} ms; compilation {statistics.mean(compile_times):.0f} ms per grammar"
            )
    return int(max(means) > MAX_MEAN_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main())
