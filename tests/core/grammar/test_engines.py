"""xgrammar and llguidance, which vLLM and SGLang use, compile every kind of grammar and agree on its language."""

import pytest
from pydantic import BaseModel

from react_engine import Agent, Extractor, Grounded, ScriptedModel
from react_engine.core.planner.prompts import build_arguments_grammar
from react_engine.core.planner.slots import Slot
from react_engine.support.paths import PROMPTS_DIRECTORY
from tests.core.grammar.gbnf_sampler import generate_samples
from tests.core.grammar.test_grammars import PROTOCOLS, SCHEMAS, build_grammar, create_machine, create_typed_agent
from tests.extraction.test_grammar import TEXT, Line, Sale

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # from importing torch

BYTE_TOKENS = [*(bytes([value]) for value in range(256)), b"<eos>"]
EOS_TOKEN = 256


class SingleField(BaseModel):
    name: Grounded | None = None


class ByteTokenizer:
    tokens = BYTE_TOKENS
    eos_token_id = EOS_TOKEN
    bos_token_id = None
    special_token_ids = (EOS_TOKEN,)

    def __call__(self, text):
        return list(text if isinstance(text, bytes) else text.encode())


def compile_with_xgrammar(grammar):
    xgrammar = pytest.importorskip("xgrammar")
    tokenizer = xgrammar.TokenizerInfo(BYTE_TOKENS, stop_token_ids=[EOS_TOKEN])
    compiled_grammar = xgrammar.GrammarCompiler(tokenizer, max_threads=1).compile_grammar(grammar)

    def is_accepted(text):
        matcher = xgrammar.GrammarMatcher(compiled_grammar)
        return all(map(matcher.accept_token, [*text.encode(), EOS_TOKEN]))

    return is_accepted


def compile_with_llguidance(grammar):
    llguidance = pytest.importorskip("llguidance")
    tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(ByteTokenizer()))
    initial_matcher = llguidance.LLMatcher(tokenizer, llguidance.grammar_from("gbnf", grammar), log_level=0)
    assert not initial_matcher.is_error(), initial_matcher.get_error()

    def is_accepted(text):
        matcher = initial_matcher.deep_copy()
        return all(map(matcher.consume_token, text.encode())) and matcher.is_accepting()

    return is_accepted


@pytest.fixture(params=[compile_with_xgrammar, compile_with_llguidance], ids=["xgrammar", "llguidance"])
def compile_grammar(request):
    return request.param


def assert_language(compile_grammar, grammar, sample_count=30):
    is_accepted = compile_grammar(grammar)
    for sample in generate_samples(grammar, sample_count):
        assert is_accepted(sample), sample
        assert not is_accepted(sample + "\x00"), sample
        assert not is_accepted("<think>" + sample), sample


def collect_grammars(model):
    constraints = [request.options.get("constraint") for request in model.requests]
    return [constraint.grammar() for constraint in constraints if constraint and constraint.grammar]


def create_constrained_model(*outputs):
    model = ScriptedModel(outputs)
    model.constrains = True
    return model


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("schema_name", SCHEMAS)
def test_grammar_of_each_parameter_type(compile_grammar, protocol, schema_name):
    assert_language(compile_grammar, build_grammar(create_machine(create_typed_agent(protocol, [schema_name]), "Hi")))


@pytest.mark.parametrize("protocol", ["react", "intent"])
@pytest.mark.parametrize("message", ["Hello", "订单123456789到哪了？", "What is 15% of 299?"])
def test_grammar_of_bundled_agent(compile_grammar, protocol, message):
    agent = Agent.load(PROMPTS_DIRECTORY / "after_sales", ScriptedModel([]), protocol=protocol)
    assert_language(compile_grammar, build_grammar(create_machine(agent, message)))


@pytest.mark.parametrize("reason", [False, True, "split"])
@pytest.mark.parametrize("schema", [Sale, Line, SingleField])
def test_grammars_of_extraction(compile_grammar, schema, reason):
    model = create_constrained_model("", "", "")
    Extractor(schema, model, retries=0, reason=reason).run(TEXT)
    assert collect_grammars(model)
    for grammar in collect_grammars(model):
        assert_language(compile_grammar, grammar)


def test_grammar_of_planner_arguments(compile_grammar):
    actions = create_typed_agent("react", SCHEMAS).spec.actions
    for action in (action for name, action in actions.items() if name.startswith("Do2")):
        slots = [
            Slot(action.params[0], "text"),
            Slot(action.params[1], "enum", candidates={"退货": "", 7: ""}),
        ]
        assert_language(compile_grammar, build_arguments_grammar(slots), 10)


def test_grammar_of_long_document(compile_grammar):
    model = create_constrained_model("")
    text = " ".join(f"Item {number} is sold." for number in range(150))
    Extractor(Line, model, retries=0).run(text)
    is_accepted = compile_grammar(collect_grammars(model)[0])
    assert is_accepted('{"name": "sold. Item 71", "count": 1}')
    assert not is_accepted('{"name": "Item 150", "count": 1}')


@pytest.mark.parametrize(
    ("step", "is_valid"),
    [
        ("Action: Do0_text[退货 policy]", True),
        ('Action: Do0_text["a: \\"b\\" < 5"]', True),
        ('Action: Do0_serial["A-1a_b"]', True),
        ("Action: Do0_day[2028-02-29]", True),
        ("Answer: 好的。\nIt costs < 5.", True),
        ("Action: Do0_text[택배 ქართული]", True),
        ("Action: Do0_text[null]", False),
        ("Action: Do0_text[a：b]", False),
        ("Action: Do0_text[\u3000]", False),
        ('Action: Do0_serial["a-1a_b"]', False),
        ("Action: Do0_day[2027-02-29]", False),
        ("Action: Do0_single[[1, 2]]", False),
        ("Action: Unknown[a]", False),
        ("Answer: \u1680", False),
        ("Answer: Hi <think>", False),
    ],
)
def test_accepted_and_rejected_outputs(compile_grammar, step, is_valid):
    agent = create_typed_agent("react", ["text", "serial", "day", "single"])
    is_accepted = compile_grammar(build_grammar(create_machine(agent, "Hi")))
    assert is_accepted(f"Thought: I know.\n{step}") == is_valid
    assert not is_accepted(f"Thought: {'a' * 300}\n{step}")
