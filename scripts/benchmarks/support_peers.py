"""LangChain's and LlamaIndex's ReAct agents and a plain loop, on the engine's own model, handlers and examples.

Each gets the examples as chat turns in its own format, which is how a small model follows them best.
"""

import asyncio
import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from react_engine import Action, Agent
from react_engine.core.compiled_agent import CompiledAgent
from react_engine.core.events import Called, Drafted, Observed, Received
from react_engine.core.results import Call, Outcome

from .contest import Row
from .retail import reply_to_question

Tool = Callable[[str], str]
Turn = tuple[str, str]


def build_tools(agent: Agent, task: Row) -> dict[str, Tool]:
    """The agent's actions as plain functions, with the customer's replies and confirmations built in."""

    def build_tool(action: Action) -> Tool:
        def run_tool(value: str) -> str:
            if action.executor == "customer":
                return reply_to_question(task)
            if action.risk == "high" and not task.get("confirm"):
                return "The user did not confirm, so nothing was done."
            values = [item.strip(" '\"\n") for item in str(value).split(",", len(action.params) - 1)]
            if len(values) < len(action.params) or values[0] not in action.params[0].schema.get("enum", values):
                return f"Wrong input. {describe_action(action)}"
            args = dict(zip(action.params_by_name, values, strict=True))
            result = action.handler(Call(args, {"user_id": task["user_id"]}, "", None))
            return agent.compiled.feedback.render_result(Outcome(result.status), result.text, result.notice)

        return run_tool

    return {name: build_tool(action) for name, action in agent.spec.actions.items()}


def describe_action(action: Action) -> str:
    inputs = (" or ".join(param.schema.get("enum", [param.name])) for param in action.params)
    return f"{action.description} Input: {', '.join(inputs)}"


def build_examples(agent: Agent, question: str, call: Callable[[Called], str], answer: str) -> list[Turn]:
    turns = []
    for events in agent.spec.examples:
        for event in events:
            if isinstance(event, Called):
                turns.append(("assistant", f"Thought: {event.thought}\n{call(event)}"))
            elif isinstance(event, Drafted):
                turns.append(("assistant", f"Thought: {event.thought}\n{answer}: {event.answer}"))
            elif isinstance(event, (Received, Observed)):
                turns.append(("user", (question if event is events[0] else "Observation: ") + event.text))
    return turns


def _format_argument(call: Called) -> str:
    return ", ".join(call.args.values())


def _build_messages(turns: list[Turn]) -> list[dict[str, str]]:
    return [{"role": role, "content": content} for role, content in turns]


def run_plain_loop(agent: Agent, task: Row) -> str:
    functions = build_tools(agent, task)
    spec = replace(agent.spec, settings=replace(agent.spec.settings, thoughts=True))
    turns = [
        ("system", CompiledAgent(spec).prompt_prefix.messages[0]["content"]),
        *build_examples(agent, "", lambda call: f"Action: {call.action}[{_format_argument(call)}]", "Answer"),
        ("user", task["message"]),
    ]
    for _ in range(agent.spec.settings.max_steps):
        text = agent.model.complete(_build_messages(turns), stop=["\nObservation:"]).text
        step = re.search(r"^(?:Action: (\w+)\[(.*?)\]|Answer: (.*))", text, re.M | re.S)
        if step and step[3]:
            return step[3]
        result = functions[step[1]](step[2]) if step and step[1] in functions else "Write an Action or an Answer."
        if step and step[1] in functions and agent.spec.actions[step[1]].terminal:
            return result
        turns += [("assistant", text), ("user", f"Observation: {result}")]
    return ""


def run_langchain(agent: Agent, task: Row) -> str:
    from langchain_classic.agents import AgentExecutor, create_react_agent
    from langchain_classic.agents.mrkl.prompt import FORMAT_INSTRUCTIONS, PREFIX
    from langchain_core.prompts import ChatPromptTemplate
    from langchain_core.runnables import RunnableLambda
    from langchain_core.tools import Tool as LangChainTool

    def complete(prompt: Any, stop: list[str]) -> str:
        roles = {"human": "user", "ai": "assistant", "system": "system"}
        turns = [(roles[message.type], message.content) for message in prompt.to_messages()]
        return agent.model.complete(_build_messages(turns), stop=stop).text

    actions = agent.spec.actions
    tools = [
        LangChainTool(name, run, describe_action(actions[name]), return_direct=bool(actions[name].terminal))
        for name, run in build_tools(agent, task).items()
    ]
    example_turns = build_examples(
        agent, "Question: ", lambda c: f"Action: {c.action}\nAction Input: {_format_argument(c)}", "Final Answer"
    )
    system = "\n\n".join([agent.spec.role, PREFIX, "{tools}", FORMAT_INSTRUCTIONS])
    prompt = ChatPromptTemplate([("system", system), *example_turns, ("user", "Question: {input}\n{agent_scratchpad}")])
    executor = AgentExecutor(
        agent=create_react_agent(RunnableLambda(complete), tools, prompt),
        tools=tools,
        max_iterations=agent.spec.settings.max_steps,
        handle_parsing_errors=True,
        stream_runnable=False,
    )
    return executor.invoke({"input": task["message"]})["output"]


def run_llamaindex(agent: Agent, task: Row) -> str:
    from llama_index.core.agent.workflow import ReActAgent
    from llama_index.core.llms import ChatMessage, ChatResponse, LLMMetadata, MockLLM
    from llama_index.core.tools import FunctionTool
    from llama_index.core.workflow.errors import WorkflowRuntimeError

    class AgentModel(MockLLM):
        @property
        def metadata(self) -> LLMMetadata:
            return LLMMetadata(context_window=8192, is_chat_model=True)

        async def achat(self, messages: list[ChatMessage], **_: object) -> ChatResponse:
            text = agent.model.complete(
                _build_messages([(item.role.value, item.content or "") for item in messages])
            ).text
            return ChatResponse(message=ChatMessage(role="assistant", content=text))

    def format_call(event: Called) -> str:
        return f"Action: {event.action}\nAction Input: {json.dumps({'value': _format_argument(event)})}"

    async def run_agent() -> str:
        actions = agent.spec.actions
        tools = [
            FunctionTool.from_defaults(
                run, name, describe_action(actions[name]), return_direct=bool(actions[name].terminal)
            )
            for name, run in build_tools(agent, task).items()
        ]
        history = [
            ChatMessage(role=role, content=text) for role, text in build_examples(agent, "", format_call, "Answer")
        ]
        react = ReActAgent(tools=tools, llm=AgentModel(), system_prompt=agent.spec.role, streaming=False)
        steps = agent.spec.settings.max_steps
        return (await react.run(task["message"], chat_history=history, max_iterations=steps + 1)).response.content or ""

    try:
        return asyncio.run(run_agent())
    except WorkflowRuntimeError:  # its step limit
        return ""


PEERS = {"plain": run_plain_loop, "langchain": run_langchain, "llamaindex": run_llamaindex}
