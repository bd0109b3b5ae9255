"""The task that every contestant plays: some calls to four actions, and then an answer with a figure to check."""

import json
from collections.abc import Callable
from typing import Any

ROLE = "Answer the customer."
QUESTION = "How long will the parcels that I ordered last week take to reach me?"
ANSWER = "The carrier expects them within three days."
THOUGHT = "I still lack one of the details."
ACTIONS = {
    "find_order": "Finds an order.",
    "track_parcel": "Tells where a parcel is.",
    "read_policy": "Reads the shop's policy.",
    "check_stock": "Tells what is in stock.",
}
RESULT_MARKER = "result-"  # the mock endpoint counts these to know the step


def build_actions(is_async: bool) -> list[Callable[..., Any]]:
    def build_action(name: str, description: str) -> Callable[..., Any]:
        def handle_sync(subject: str) -> str:
            label = f"{RESULT_MARKER}{subject.split()[-1]}"
            return f"{label}: it left the depot two hours ago, and is expected within three days."

        async def handle_async(subject: str) -> str:
            return handle_sync(subject)

        function = handle_async if is_async else handle_sync
        function.__name__ = function.__qualname__ = name
        function.__doc__ = f"{description}\n\nArgs:\n    subject: What to look for.\n"
        return function

    return [build_action(*action) for action in ACTIONS.items()]


def build_message(step: int, steps: int, native: bool) -> dict[str, Any]:
    """The model's reply, as a native tool call or in the engine's protocol."""
    name = list(ACTIONS)[step % len(ACTIONS)]
    subject = f"parcel {step + 1}"
    if not native:
        step_line = f"Action: {name}[{subject}]" if step < steps else f"Answer: {ANSWER}"
        return {"role": "assistant", "content": f"Thought: {THOUGHT}\n{step_line}"}
    if step >= steps:
        return {"role": "assistant", "content": ANSWER}
    function = {"name": name, "arguments": json.dumps({"subject": subject})}
    return {"role": "assistant", "tool_calls": [{"id": f"call_{step}", "type": "function", "function": function}]}


def build_completion(step: int, steps: int, native: bool) -> dict[str, Any]:
    reply = build_message(step, steps, native)
    choice = {"index": 0, "message": reply, "finish_reason": "tool_calls" if "tool_calls" in reply else "stop"}
    usage = {"prompt_tokens": 300, "completion_tokens": 20, "total_tokens": 320}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": "mock", "choices": [choice], "usage": usage}
