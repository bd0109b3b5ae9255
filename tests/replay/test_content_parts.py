"""A `messages` file is read whatever the shape of its content parts, or rejected with the cause."""

import json

import pytest


def replay_messages(shop, *contents):
    roles = ["user", "assistant"] * len(contents)
    messages = [{"role": role, "content": content} for role, content in zip(roles, contents, strict=False)]
    return shop.run_replay(shop.write_file("dialogues/chat.json", json.dumps({"messages": messages})))


@pytest.mark.parametrize(("answer", "exit_code"), [("Hello.", 0), ("That is $63.", 1)])
def test_text_under_value_key_is_checked(shop, answer, exit_code):
    assert replay_messages(shop, "Hi", [{"type": "text", "value": answer}]).exit_code == exit_code


@pytest.mark.parametrize(("action_name", "exit_code"), [("Status", 0), ("Removed", 1)])
def test_tool_use_blocks_are_replayed(shop, action_name, exit_code):
    call = {"type": "tool_use", "id": "a", "name": action_name, "input": {"order_id": "1234"}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": "total: 45.50"}
    assert replay_messages(shop, "Order 1234?", [call], [result], "It is $45.50.").exit_code == exit_code


@pytest.mark.parametrize(
    ("content", "cause"),
    [([{"kind": "speech", "words": "Hello."}], "message 2: content part 1"), ([], "no step to replay")],
)
def test_unreadable_content_exits_2_with_cause(shop, content, cause):
    result = replay_messages(shop, "Hi", content)
    assert result.exit_code == 2
    assert cause in result.output
