import json
from contextlib import closing

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode

from react_engine import Agent, Completion, ModelError, ScriptedModel, Usage
from react_engine.otel import instrument
from react_engine.store import SqlStore

CALL = Completion("Thought: I look.\nAction: find[Larkspur, 8642]", "stop", Usage(100, 10, 60))
ANSWER = Completion("Thought: Found.\nAnswer: It is in Heron Bay.", "stop", Usage(120, 8))
QUESTION = "Where is Larkspur? My PIN is 8642."


@pytest.fixture
def exporter():
    return InMemorySpanExporter()


@pytest.fixture
def provider(exporter):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider


@pytest.fixture
def create_agent(provider):
    def create_traced_agent(*outputs, risk="low", store=None, content=False):
        agent = Agent(model=ScriptedModel(outputs), store=store, name="shop")

        @agent.action(name="find", risk=risk, secret=["pin"])
        def find(place: str, pin: str) -> str:
            """Find a place."""
            return {"Larkspur": f"Heron Bay, says {pin}"}[place]

        instrument(agent, provider, content)
        return agent

    return create_traced_agent


def list_span_names(exporter):
    return [span.name for span in exporter.get_finished_spans()]


def serialize_spans(exporter):
    return "".join(span.to_json() for span in exporter.get_finished_spans())


async def test_turn_span_is_child_of_callers_span(create_agent, provider, exporter):
    with provider.get_tracer("host").start_as_current_span("request") as request:
        await create_agent(CALL, ANSWER).dialogue("d").asend(QUESTION)
    assert list_span_names(exporter) == [
        "chat scripted",
        "execute_tool find",
        "chat scripted",
        "invoke_agent shop",
        "request",
    ]
    *children, root, _ = exporter.get_finished_spans()
    assert root.parent.span_id == request.get_span_context().span_id
    for child in children:
        assert child.parent.span_id == root.context.span_id
        assert root.start_time - 10**6 <= child.start_time <= child.end_time <= root.end_time
    assert [child.kind for child in children] == [SpanKind.CLIENT, SpanKind.INTERNAL, SpanKind.CLIENT]
    assert dict(root.attributes) == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": "custom",
        "gen_ai.conversation.id": "d",
        "gen_ai.agent.name": "shop",
        "gen_ai.usage.input_tokens": 220,
        "gen_ai.usage.output_tokens": 18,
        "gen_ai.usage.cache_read.input_tokens": 60,
        "react_engine.status": "answer",
    }


def test_content_is_not_traced_by_default(create_agent, exporter):
    create_agent("Action: Larkspur[", CALL, ANSWER).dialogue(context={"user": "ann"}, facts={"tier": "gold"}).send(
        QUESTION
    )
    for word in ("Larkspur", "Heron", "PIN", '"ann"', "gold", "I look"):
        assert word not in serialize_spans(exporter)
    assert [event.name for event in exporter.get_finished_spans()[-1].events] == ["react_engine.corrected"]


def test_content_uses_convention_attributes_and_omits_secrets(create_agent, exporter):
    pytest.importorskip("opentelemetry.sdk.version", minversion="1.41")  # older conventions lack some attributes
    from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

    create_agent("Action: find[Larkspur, 8642", CALL, ANSWER, content=True).dialogue().send(QUESTION)
    attributes = [pair for span in exporter.get_finished_spans() for pair in span.attributes.items()]
    assert {name for name, _ in attributes if name.startswith("gen_ai")} <= set(
        map(str, vars(gen_ai_attributes).values())
    )
    assert not [value for name, value in attributes if "8642" in str(value) and not name.endswith(".id")]
    last = dict(attributes)
    assert json.loads(last["gen_ai.tool.call.arguments"])["place"] == "Larkspur"
    part = {"type": "text", "content": "It is in Heron Bay."}
    assert json.loads(last["gen_ai.output.messages"]) == [
        {"role": "assistant", "parts": [part], "finish_reason": "stop"}
    ]


def test_failures_set_error_status(create_agent, exporter):
    with pytest.raises(ModelError):
        create_agent("Thought: I look.\nAction: find[Nowhere, 8642]", ModelError("down")).dialogue().send(
            "Nowhere 8642"
        )
    failed = [span for span in exporter.get_finished_spans() if span.status.status_code is StatusCode.ERROR]
    assert {span.name: span.attributes["error.type"] for span in failed} == {
        "execute_tool find": "fatal_error",
        "invoke_agent shop": "ModelError",
    }


def test_each_operation_is_reported_once_by_its_worker(create_agent, exporter):
    with closing(SqlStore("sqlite://")) as store:
        create_agent(CALL, risk="high", store=store).dialogue("d").send(QUESTION)
        assert list_span_names(exporter) == ["chat scripted", "invoke_agent shop"]
        exporter.clear()
        for _ in range(2):
            create_agent(ANSWER, risk="high", store=store).dialogue("d").send("yes", "m")
    assert list_span_names(exporter) == ["execute_tool find", "chat scripted", "invoke_agent shop"]
    assert exporter.get_finished_spans()[-1].events[0].name == "react_engine.approved"


def test_failing_observer_does_not_affect_reply_or_print(create_agent, exporter, capsys):
    agent = create_agent(CALL, ANSWER)
    agent.observers.insert(0, lambda *_: 1 / 0)
    assert agent.dialogue().send(QUESTION).status == "answer"
    assert (len(list_span_names(exporter)), capsys.readouterr()) == (4, ("", ""))
