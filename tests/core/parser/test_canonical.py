import re

from hypothesis import given, settings
from hypothesis import strategies as st

from react_engine import Agent, FormatError, ScriptedModel

TEXT = st.lists(st.sampled_from([*"a1,=[]{}\"'“ \t\n\u3000\x1c*", "Answer:", "```", "None"]), max_size=5).map("".join)


def create_parser():
    agent = Agent(model=ScriptedModel([]))
    for name, function in {"none": lambda: 0, "one": lambda a: 0, "two": lambda a, b=1: 0}.items():
        agent.action(function, name=name)
    return agent.compiled.parser


FAST_PATH_PARSER = create_parser()
FULL_PARSER = create_parser()
FULL_PARSER.__dict__["_canonical"] = re.compile("(?!)")


def try_parse(parser, *args):
    try:
        return parser.parse_output(*args)
    except FormatError as error:
        return str(error)


@settings(max_examples=600)
@given(TEXT, st.sampled_from(["none", "one", "two", "Finish", "One", None]), TEXT, st.sampled_from(["stop", "length"]))
def test_fast_path_matches_full_parser(thought, name, remainder, finish_reason):
    text = f"Thought: {thought}\n" + (f"Action: {name}[{remainder}]" if name else f"Answer: {remainder}")
    assert try_parse(FAST_PATH_PARSER, text, finish_reason) == try_parse(FULL_PARSER, text, finish_reason)
