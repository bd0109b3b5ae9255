"""One turn of a dialogue that is kept in SQLite and opened by its id, for each contestant.

A turn has one call and an answer, from a scripted model in the process. Every contestant gives its model the whole
history, except `agno_last_3`, which keeps agno's default of three turns.
"""

import time
from collections.abc import Callable
from functools import partial
from itertools import count
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, NamedTuple

TURN_COUNTS = (10, 100, 1000)
SAMPLE_COUNT = 7
DIALOGUE_ID = "customer-1"


class Turn(NamedTuple):
    order_id: str
    question: str
    answer: str


TurnRunner = Callable[[Turn], str]


def find_order(order_id: str) -> str:
    """Finds an order.

    Args:
        order_id: The order's id.
    """
    return f"status: shipped; item: kettle; total: {int(order_id[1:])}.50"


def build_turn(number: int) -> Turn:
    order_id = f"A{number:05}"
    return Turn(order_id, f"What did order {order_id} cost?", f"Order {order_id} has shipped, and cost ${number}.50.")


def create_engine_runner(path: str, history: list[Turn], is_cached: bool = True) -> TurnRunner:
    from react_engine import Agent
    from react_engine.store import SqlStore

    script: list[str] = []
    model = SimpleNamespace(complete=lambda messages, **options: script.pop(0))
    store = SqlStore(f"sqlite:///{path}")
    agent = Agent(actions=[find_order], model=model, store=store)

    def run_turn(turn: Turn) -> str:
        script.append(f"Thought: I need the order.\nAction: find_order[{turn.order_id}]")
        script.append(f"Thought: I have the total.\nAnswer: {turn.answer}")
        return agent.dialogue(DIALOGUE_ID).send(turn.question).text

    def run_uncached_turn(turn: Turn) -> str:
        store.machine_cache.clear_entries()
        return run_turn(turn)

    for turn in history:
        run_turn(turn)
    return run_turn if is_cached else run_uncached_turn


def create_agno_runner(path: str, history: list[Turn], history_length: int | None = 10_000) -> TurnRunner:
    from agno.agent import Agent
    from agno.db.sqlite import SqliteDb
    from agno.models.openai.like import OpenAILike
    from openai.types.chat import ChatCompletion

    script: list[dict[str, Any]] = []

    def create_completion(**_: Any) -> ChatCompletion:
        choice: Any = {"index": 0, "message": {"role": "assistant", **script.pop(0)}, "finish_reason": "stop"}
        return ChatCompletion(id="1", object="chat.completion", created=1, model="mock", choices=[choice])

    chat = SimpleNamespace(completions=SimpleNamespace(create=create_completion))
    client: Any = SimpleNamespace(chat=chat, is_closed=lambda: False)
    model = OpenAILike(id="mock", api_key="key", client=client)
    create_agent = partial(Agent, model=model, tools=[find_order], db=SqliteDb(db_file=path), telemetry=False)

    def run_turn(agent: Agent, turn: Turn) -> str:
        function = {"name": "find_order", "arguments": f'{{"order_id": "{turn.order_id}"}}'}
        script.append({"tool_calls": [{"id": turn.order_id, "type": "function", "function": function}]})
        script.append({"content": turn.answer})
        return str(agent.run(turn.question, session_id=DIALOGUE_ID).content)

    seeding_agent = create_agent()  # it reads no history, which saves time and stores the same runs
    for turn in history:
        run_turn(seeding_agent, turn)
    return partial(run_turn, create_agent(add_history_to_context=True, num_history_runs=history_length))


def create_langgraph_runner(path: str, history: list[Turn]) -> TurnRunner:
    import sqlite3

    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    from langgraph.checkpoint.sqlite import SqliteSaver

    class ScriptedChatModel(GenericFakeChatModel):
        def bind_tools(self, *_: Any, **__: Any) -> Any:
            return self

    def build_messages(turn: Turn) -> list[Any]:
        call = {"id": turn.order_id, "name": "find_order", "args": {"order_id": turn.order_id}}
        result = ToolMessage(find_order(turn.order_id), tool_call_id=turn.order_id)
        return [HumanMessage(turn.question), AIMessage("", tool_calls=[call]), result, AIMessage(turn.answer)]

    script: list[Any] = []
    model = ScriptedChatModel(messages=(script.pop(0) for _ in count()))
    checkpointer = SqliteSaver(sqlite3.connect(path, check_same_thread=False))
    agent = create_agent(model, [find_order], checkpointer=checkpointer)
    config: Any = {"configurable": {"thread_id": DIALOGUE_ID}}

    def run_turn(turn: Turn, earlier_messages: tuple[Any, ...] = ()) -> str:
        question, call, _, answer = build_messages(turn)
        script.extend([call, answer])
        return str(agent.invoke({"messages": [*earlier_messages, question]}, config)["messages"][-1].content)

    # Each checkpoint holds every message, so playing the history turn by turn would write gigabytes.
    run_turn(history[-1], tuple(message for turn in history[:-1] for message in build_messages(turn)))
    return run_turn


RUNNER_FACTORIES: dict[str, Callable[[str, list[Turn]], TurnRunner]] = {
    "engine": create_engine_runner,
    "engine_uncached": partial(create_engine_runner, is_cached=False),
    "agno": create_agno_runner,
    "agno_last_3": partial(create_agno_runner, history_length=None),
    "langgraph": create_langgraph_runner,
}


def measure_stored_turn(url: str, name: str) -> dict[str, float]:
    figures = {}
    for turn_count in TURN_COUNTS:
        turns = [build_turn(number) for number in range(1, turn_count + SAMPLE_COUNT)]
        costs = []
        with TemporaryDirectory() as directory:
            run_turn = RUNNER_FACTORIES[name](f"{directory}/dialogues.db", turns[:-SAMPLE_COUNT])
            for turn in turns[-SAMPLE_COUNT:]:
                start = time.process_time()
                answer = run_turn(turn)
                costs.append((time.process_time() - start) * 1e3)
                if answer != turn.answer:
                    raise SystemExit(f"the turn ended with {answer!r}")
        figures[f"CPU per stored turn, {turn_count:,} turns (ms)"] = median(costs)
    return figures
