"""How often is an agent's first call right, on BFCL and with no examples?

Each contestant makes one model call with its own prompt and reads the reply with its own parser. A reply that it
cannot read is wrong, also where no call is wanted. Peers are imported only when they play.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import bfcl, contest
from benchmarks.contest import Row, format_ratio
from benchmarks.meter import Meter, run_metering_proxy

ROLE = "You are a helpful assistant."
# The user message of the structured-chat prompt, as LangChain documents it.
LANGCHAIN_HUMAN = "{input}\n\n{agent_scratchpad}\n\n(reminder to respond in a JSON blob no matter what)"


class UnparsableOutputError(Exception):
    """The contestant's parser refused the reply."""


def get_langchain_call(row: Row, meter: Meter) -> Row | None:
    """The structured-chat agent: LangChain's ReAct agent for tools with several arguments."""
    from langchain_classic.agents import create_structured_chat_agent
    from langchain_classic.agents.structured_chat.prompt import FORMAT_INSTRUCTIONS, PREFIX, SUFFIX
    from langchain_core.agents import AgentFinish
    from langchain_core.messages import SystemMessage
    from langchain_core.prompts import ChatPromptTemplate
    from langchain_core.tools import StructuredTool
    from langchain_openai import ChatOpenAI

    tools = [
        StructuredTool(name=f["name"], description=f["description"], args_schema=bfcl.to_json_schema(f["parameters"]))
        for f in row["functions"]
    ]
    # The documented prompt lives on LangChain's hub; these are the same words from the package.
    form = FORMAT_INSTRUCTIONS.format(tool_names="{tool_names}")
    system = "\n\n".join([PREFIX, "{tools}", form, SUFFIX.removesuffix(":.\nThought:")])
    case_messages = [SystemMessage(row["system"])] if row["system"] else []
    prompt = ChatPromptTemplate([*case_messages, ("system", system), ("human", LANGCHAIN_HUMAN)])
    agent = create_structured_chat_agent(ChatOpenAI(model=meter.model, base_url=meter.url, api_key="-"), tools, prompt)
    try:
        step = agent.invoke({"input": row["question"], "intermediate_steps": []})
    except ValueError as error:
        raise UnparsableOutputError from error
    if isinstance(step, AgentFinish):
        return None
    arguments = step.tool_input
    if isinstance(arguments, str):  # LangChain gives a bare string to the tool's first parameter
        names = [name for tool in tools if tool.name == step.tool for name in tool.args]
        arguments = dict.fromkeys(names[:1], arguments)
    return {"name": step.tool, "arguments": arguments}


def get_llamaindex_call(row: Row, meter: Meter) -> Row | None:
    """ReActAgent's first step, without the workflow that would go on to a second."""
    from llama_index.core.agent.workflow import ReActAgent
    from llama_index.core.llms import ChatMessage
    from llama_index.core.tools import FunctionTool, ToolMetadata
    from llama_index.llms.openai_like import OpenAILike
    from pydantic import BaseModel

    def tool(function: Row) -> FunctionTool:
        class Arguments(BaseModel):
            @classmethod
            def model_json_schema(cls, *_: object, **__: object) -> Row:
                return bfcl.to_json_schema(function["parameters"])

        return FunctionTool(lambda **_: None, ToolMetadata(function["description"], function["name"], Arguments))

    llm = OpenAILike(model=meter.model, api_base=meter.url, api_key="-", is_chat_model=True, timeout=600)
    agent = ReActAgent(tools=[tool(f) for f in row["functions"]], llm=llm, system_prompt=row["system"])
    messages = agent.formatter.format(agent.tools, [ChatMessage(role="user", content=row["question"])])
    reply = llm.chat(messages).message.content
    if not reply:
        raise UnparsableOutputError
    try:
        step = agent.output_parser.parse(reply)
    except (ValueError, SyntaxError) as error:
        raise UnparsableOutputError from error
    return None if step.is_done else {"name": step.action, "arguments": step.action_input}


def get_engine_call(row: Row, meter: Meter) -> Row | None:
    from react_engine import Action, Agent, OpenAIModel
    from react_engine.core.events import Called, Corrected, Drafted

    actions = [
        Action.from_schema(f["name"], f["description"], bfcl.to_json_schema(f["parameters"])) for f in row["functions"]
    ]
    model = OpenAIModel(meter.model, meter.url, "-")
    dialogue = Agent(role=row["system"] or ROLE, actions=actions, model=model, temperature=0, trace=False).dialogue()
    dialogue.receive(row["question"])
    dialogue.tick()
    dialogue.tick()
    step = next(event for event in dialogue.events if isinstance(event, Called | Drafted | Corrected))
    if isinstance(step, Corrected):
        raise UnparsableOutputError
    return {"name": step.action, "arguments": dict(step.args)} if isinstance(step, Called) else None


CONTESTANTS = {"langchain": get_langchain_call, "llamaindex": get_llamaindex_call, "engine": get_engine_call}


def run_case(first_call: Callable[[Row, Meter], Row | None], meter: Meter, row: Row) -> Row:
    try:
        call = first_call(row, meter)
    except UnparsableOutputError:
        return {"category": row["category"], "call": None, "verdict": "unreadable"}
    return {
        "category": row["category"],
        "call": call,
        "verdict": "right" if bfcl.is_correct_call(row, call) else "wrong",
    }


def compute_scores(lines: list[Row]) -> Row:
    groups = {"right": lines} | {name: [line for line in lines if line["category"] == name] for name in bfcl.CATEGORIES}
    cells = {
        name: format_ratio(sum(line["verdict"] == "right" for line in group_lines), len(group_lines))
        for name, group_lines in groups.items()
    }
    return {**cells, "unreadable": sum(line["verdict"] == "unreadable" for line in lines)}


@click.command(help=__doc__)
@contest.add_common_options(CONTESTANTS, rows=60, max_tokens=384)
@click.option("--seed", default=0, help="Orders the rows. For rows outside a sample, keep its seed and use --skip.")
def main(
    data: Path,
    base_url: str,
    model: str,
    names: tuple[str, ...],
    count: int,
    skip: int,
    max_tokens: int,
    out: Path,
    seed: int,
) -> None:
    rows = bfcl.shuffle_rows(contest.read_rows(data), seed)[skip : skip + count]
    with run_metering_proxy(base_url, model, max_tokens) as meter:
        for name in names:
            contest.run_contestant(name, partial(run_case, CONTESTANTS[name], meter), rows, meter, out)
    contest.print_table(contest.read_results(out, rows, model), compute_scores)


if __name__ == "__main__":
    main()
