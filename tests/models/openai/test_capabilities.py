import asyncio
import json

import pytest

from react_engine.core.completion import Constraint
from react_engine.models.openai.discovery import PROBE_REPLY

MESSAGES = [{"role": "user", "content": "Hello"}]
GRAMMAR = 'root ::= "Hi"'
CONSTRAINT = Constraint(lambda: GRAMMAR)
SCHEMA = Constraint(schema=lambda: {"type": "object"})


def apply_probe_grammar(stub, field):
    return lambda body: stub.build_completion(PROBE_REPLY if PROBE_REPLY in json.dumps(body.get(field)) else "Hi")(body)


@pytest.mark.parametrize(
    ("owner", "field", "value"),
    [
        ("llamacpp", "grammar", GRAMMAR),
        ("me", "grammar", GRAMMAR),
        ("vllm", "structured_outputs", {"grammar": GRAMMAR}),
        ("sglang", "ebnf", GRAMMAR),
    ],
)
def test_grammar_is_sent_after_successful_probe(stub, request_completion, owner, field, value):
    model = stub.create_model(apply_probe_grammar(stub, field), owner=owner)
    assert (
        request_completion(model, constraint=CONSTRAINT).text
        == request_completion(model, constraint=CONSTRAINT).text
        == "Hi"
    )
    assert [body[field] for body in stub.bodies[1:]] == [value, value]
    assert stub.bodies[-1].get("repeat_penalty") == (1.0 if owner == "me" else None)
    assert stub.get_paths.count("/v1/models") == 1


@pytest.mark.parametrize("probe_outcome", ["ignores", "refuses", "thinks"])
def test_no_grammar_is_sent_after_failed_probe(stub, probe_outcome):
    probe = {
        "ignores": stub.build_completion("2"),
        "refuses": stub.build_error(400, "unknown field grammar"),
        "thinks": stub.build_completion("", reasoning_content=PROBE_REPLY),
    }[probe_outcome]
    model = stub.create_model(probe, stub.build_completion("Hi"), owner="llamacpp")
    model.complete(MESSAGES, constraint=CONSTRAINT)
    model.complete(MESSAGES, constraint=CONSTRAINT)
    assert ["grammar" in body for body in stub.bodies] == [True, False, False]


@pytest.mark.parametrize(("owner", "constrain"), [(None, None), ("openai", None), ("vllm", False)])
def test_unknown_servers_are_not_probed(stub, owner, constrain):
    stub.create_model(owner=owner, constrain=constrain).complete(MESSAGES, constraint=Constraint(pytest.fail))
    assert stub.bodies == [{"model": "m", "messages": MESSAGES}]


def test_constrain_true_probes_unknown_server(stub):
    stub.create_model(apply_probe_grammar(stub, "ebnf"), constrain=True).complete(MESSAGES, constraint=CONSTRAINT)
    assert stub.bodies[-1]["ebnf"] == GRAMMAR


async def test_concurrent_calls_share_one_probe(stub):
    model = stub.create_model(apply_probe_grammar(stub, "grammar"), owner="llamacpp")
    await asyncio.gather(*(model.acomplete(MESSAGES, constraint=CONSTRAINT) for _ in range(10)))
    assert [body["grammar"] for body in stub.bodies[1:]] == [GRAMMAR] * 10


def test_discovery_is_repeated_after_transient_failure(stub):
    stub.models_response = stub.build_error(503, "Loading model")
    model = stub.create_model(apply_probe_grammar(stub, "grammar"))
    model.complete(MESSAGES, constraint=CONSTRAINT)
    stub.create_model(owner="llamacpp")
    model.complete(MESSAGES, constraint=CONSTRAINT)
    assert stub.bodies[-1]["grammar"] == GRAMMAR


def test_discovery_stops_after_repeated_failures(stub):
    stub.models_response = stub.build_error(500, "Oops")
    model = stub.create_model()
    for _ in range(6):
        model.complete(MESSAGES)
    assert len(stub.get_paths) == 3


def test_rejected_grammar_is_skipped_for_one_call(stub):
    model = stub.create_model(
        stub.build_completion(PROBE_REPLY),
        stub.build_error(400, "Failed to parse"),
        stub.build_completion("Hi"),
        owner="llamacpp",
    )
    model.complete(MESSAGES, constraint=CONSTRAINT)
    model.complete(MESSAGES, constraint=CONSTRAINT)
    assert ["grammar" in body for body in stub.bodies] == [True, True, False, True]


@pytest.mark.parametrize(
    ("status", "message"), [(500, "Internal server error"), (200, "Failed to compile the grammar")]
)
def test_grammar_compilation_failure_is_retried_without_grammar(stub, request_completion, status, message):
    def reject_grammar(body):
        return stub.build_error(status, message) if "structured_outputs" in body else stub.build_completion("Hi")(body)

    model = stub.create_model(stub.build_completion(PROBE_REPLY), reject_grammar, owner="vllm", retries=0)
    assert request_completion(model, constraint=CONSTRAINT).text == "Hi"
    assert ["structured_outputs" in body for body in stub.bodies] == [True, True, False]


def test_rate_limited_request_keeps_its_grammar(stub):
    responses = [stub.build_completion(PROBE_REPLY), stub.build_error(429, "Slow down"), stub.build_completion("Hi")]
    stub.create_model(*responses, owner="sglang").complete(MESSAGES, constraint=CONSTRAINT)
    assert all("ebnf" in body for body in stub.bodies)


def test_grammar_applied_to_reasoning_is_disabled(stub):
    model = stub.create_model(
        stub.build_completion(PROBE_REPLY),
        stub.build_completion("", reasoning="Hi"),
        stub.build_completion("Hi"),
        owner="llamacpp",
    )
    assert [model.complete(MESSAGES, constraint=CONSTRAINT).text for _ in range(2)] == ["Hi", "Hi"]
    assert ["grammar" in body for body in stub.bodies] == [True, True, False, False]


@pytest.mark.parametrize("message", ["This response_format type is unavailable now", "Invalid request"])
def test_rejected_schema_falls_back_to_json_object_then_none(stub, message):
    model = stub.create_model(
        lambda body: stub.build_error(400, message) if "response_format" in body else stub.build_completion("{}")(body)
    )
    model.complete(MESSAGES, constraint=SCHEMA)
    model.complete(MESSAGES, constraint=SCHEMA)
    format_types = [body.get("response_format", {}).get("type") for body in stub.bodies]
    assert format_types == ["json_schema", "json_object", None, None]
    assert stub.bodies[0]["response_format"]["json_schema"]["schema"] == {"type": "object"}
