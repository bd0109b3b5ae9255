"""Each contestant, with its default settings, as a function that runs one dialogue and returns the answer.

Without a URL, the model's replies are precomputed in the process, so only the contestant's own cost is measured.
"""

from collections.abc import Callable, Iterable
from itertools import cycle
from types import SimpleNamespace
from typing import Any

from . import task

DialogueRunner = Callable[[], Any]


def _build_canned_completer(replies: Iterable[Any], is_async: bool) -> Callable[..., Any]:
    reply_cycle = cycle(replies)

    async def complete_async(*_: Any, **__: Any) -> Any:
        return next(reply_cycle)

    return complete_async if is_async else lambda *_, **__: next(reply_cycle)


def create_engine_runner(url: str | None, steps: int, is_async: bool) -> DialogueRunner:
    from react_engine import Agent, OpenAIModel

    replies = (task.build_message(step, steps, native=False)["content"] for step in range(steps + 1))
    model = (
        OpenAIModel("mock", url, "key") if url else SimpleNamespace(complete=_build_canned_completer(replies, is_async))
    )
    agent = Agent(task.ROLE, task.build_actions(is_async), model, max_steps=40)

    async def run_dialogue() -> str:
        return (await agent.dialogue().asend(task.QUESTION)).text

    return run_dialogue if is_async else lambda: agent.dialogue().send(task.QUESTION).text


def create_agno_runner(url: str | None, steps: int, is_async: bool, **clients: Any) -> DialogueRunner:
    from agno.agent import Agent
    from agno.models.openai.like import OpenAILike
    from openai.types.chat import ChatCompletion

    if not url:
        replies = [ChatCompletion(**task.build_completion(step, steps, native=True)) for step in range(steps + 1)]
        chat = SimpleNamespace(completions=SimpleNamespace(create=_build_canned_completer(replies, is_async)))
        clients = dict.fromkeys(("client", "async_client"), SimpleNamespace(chat=chat, is_closed=lambda: False))
    model = OpenAILike(id="mock", base_url=url, api_key="key", **clients)
    agent = Agent(model=model, tools=task.build_actions(is_async), telemetry=False)

    async def run_dialogue() -> str:
        return (await agent.arun(task.QUESTION)).content

    return run_dialogue if is_async else lambda: agent.run(task.QUESTION).content


def create_agno_aiohttp_runner(url: str | None, steps: int, is_async: bool) -> DialogueRunner:
    """On the engine's async transport. In sync calls both have the same one already."""
    import openai

    client = openai.AsyncOpenAI(base_url=url, api_key="key", http_client=openai.DefaultAioHttpClient())
    return create_agno_runner(url, steps, is_async, async_client=client)


CONTESTANTS = {
    "engine": create_engine_runner,
    "agno": create_agno_runner,
    "agno_on_aiohttp": create_agno_aiohttp_runner,
}
