import socket
import threading
from contextlib import ExitStack, closing

import openai
import pytest
import uvicorn

from react_engine import Agent, ScriptedModel
from react_engine.serve import create_app
from react_engine.serve.marks import unmark


@pytest.fixture(autouse=True)
def clear_environment(monkeypatch):
    monkeypatch.delenv("REACT_ENGINE_API_KEY", raising=False)
    monkeypatch.delenv("REACT_ENGINE_STORE", raising=False)


class ChatServer:
    """The `after_sales` agent behind a real server, with a scripted model and the OpenAI client."""

    def __init__(self, stack, model=None, api_key="", **options):
        self.model = model or ScriptedModel([])
        self.agent = Agent.load("after_sales", self.model, "sqlite:///dialogues.db")
        stack.enter_context(closing(self.agent.store))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(create_app(self.agent, api_key, **options), log_config=None, ws="none")
        self.server = uvicorn.Server(config)
        self.thread = threading.Thread(target=self.server.run, args=([listener],))
        self.thread.start()
        stack.callback(self.stop)
        client = openai.OpenAI(base_url=f"{self.url}/v1", api_key=api_key or "none", max_retries=0, timeout=30)
        self.client = stack.enter_context(client)

    def stop(self):
        self.server.should_exit = True
        self.thread.join()

    def queue_outputs(self, *lines):
        self.model.replies.extend(f"Thought: I go on.\n{line}" if isinstance(line, str) else line for line in lines)

    def create_chat(self, messages=(), **options):
        return Chat(self.client, messages, options)

    def start_confirmation(self, **options):
        chat = self.create_chat(**options)
        self.queue_outputs("Action: Lookup[order_status, 456789123]", "Action: CancelOrder[456789123]")
        assert "cancel order 456789123?" in chat.send_message("Cancel order 456789123.")
        assert chat.status == "confirm"
        return chat

    @property
    def cancellation_count(self):
        """The number of `CancelOrder` executions in all dialogues."""
        summaries = self.agent.store.dialogues()
        steps = [step for summary in summaries for step in self.agent.dialogue(summary.id, summary.context).audit()]
        return sum(step.action == "CancelOrder" and step.result is not None for step in steps)


class Chat:
    """A front end that only resends its history."""

    def __init__(self, client, messages, options):
        self.client = client
        self.messages = [dict(message) for message in messages]
        self.options = options

    def send_message(self, text):
        """Send `text` and return the reply without its continuation token."""
        self.messages.append({"role": "user", "content": text})
        response = self.client.chat.completions.create(model="any", messages=self.messages, **self.options)
        if self.options.get("stream"):
            chunks = list(response)
            content = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
            extra = chunks[-1].react_engine
        else:
            content = response.choices[0].message.content
            extra = response.react_engine
        self.messages.append({"role": "assistant", "content": content})
        self.status = extra["status"]
        self.id = extra["dialogue_id"]
        return unmark(content)[0]

    def copy(self, **options):
        return Chat(self.client, self.messages, {**self.options, **options})


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *arguments, **options: ChatServer(stack, *arguments, **options)


@pytest.fixture
def served(serve):
    return serve()
