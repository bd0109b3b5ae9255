"""What chat front ends send besides the customer's text: background requests and attachments."""

import openai
import pytest

from react_engine.serve.openai_format import MAX_TEXT

COMPLAINT = "Action: RecordComplaint[The courier was rude]"
REQUEST = "I want to complain: the courier was rude"


def create_photo(size):
    return {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64," + "A" * size}}


@pytest.mark.parametrize(
    "messages",
    [
        [("user", f"Classify this.\n<chat_history>\nUSER: {REQUEST}\n</chat_history>")],
        [("system", "Be brief."), ("user", f"user: {REQUEST}\nassistant: Noted.\n\nDonne un titre.")],
        [("user", f"<user>\n{REQUEST}\n</user>\n<assistant>\nNoted.\n</assistant>")],
        [("system", f"Name this.\n||>User:\n{REQUEST}")],
        [("system", "Write a short title for the conversation."), ("user", REQUEST)],
        [("user", REQUEST), ("assistant", "Noted."), ("user", "Generate a brief title for our conversation.")],
        [("user", REQUEST), ("assistant", "Noted."), ("user", "请为这段对话生成一个标题")],
        [("user", REQUEST), ("assistant", "Noted."), ("system", "Condense the above.")],
    ],
)
def test_background_request_runs_no_action_and_is_not_stored(served, messages):
    served.queue_outputs(COMPLAINT, "Answer: Rude courier")
    messages = [{"role": role, "content": content} for role, content in messages]
    response = served.client.chat.completions.create(model="any", messages=messages)
    assert response.choices[0].message.content == "Rude courier"
    assert "RecordComplaint[The courier was rude] returned" not in str(served.model.requests[-1].messages)
    assert not served.agent.store.dialogues()


def test_title_request_keeps_pending_confirmation(served):
    chat = served.start_confirmation()
    served.queue_outputs("Answer: Cancelling an order")
    chat.copy().send_message("Please write a title that sums up this chat.")
    served.queue_outputs("Answer: Anything else?")
    chat.send_message("yes")
    assert served.cancellation_count == 1


@pytest.mark.parametrize(
    "text",
    [
        "Summarize our conversation and email it to me",
        "Change the title of my order",
        "User: ann\nPlan: gold",
        "Create a ticket with the title 'the chat is down'",
        "请取消刚才聊天里订的主题房",
    ],
)
def test_customer_message_is_not_a_background_request(served, text):
    served.queue_outputs("Answer: Tell me more.")
    served.create_chat().send_message(text)
    assert len(served.agent.store.dialogues()) == 1


@pytest.mark.parametrize("content", [[create_photo(8)], [{"type": "text", "text": "Look"}, create_photo(3_000_000)]])
def test_photo_gets_reply_and_dialogue_continues(served, content):
    served.queue_outputs("Answer: Please describe it.", "Answer: I am sorry to hear that.")
    chat = served.create_chat()
    assert chat.send_message(content) == "Please describe it."
    dialogue_id = chat.id
    assert chat.send_message("It is dented") == "I am sorry to hear that."
    assert chat.id == dialogue_id
    assert "base64" not in str(served.model.requests)


def test_text_over_limit_is_rejected(served):
    with pytest.raises(openai.APIStatusError, match="text of the messages is longer"):
        served.create_chat([{"role": "assistant", "content": "a" * MAX_TEXT}]).send_message("Hello")
