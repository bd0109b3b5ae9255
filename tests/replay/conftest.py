import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from react_engine import Agent, ScriptedModel
from react_engine.cli import main

FILES = {
    "agent.md": "---\ndemo: {user_id: u1}\n---\nYou help with orders.\n",
    "actions/status.md": """---
call: Status[order_id]
params:
  order_id: {pattern: '\\d{4}', grounded: true}
context: [user_id]
risk: low
function: shop:status
---
Reads an order.
""",
    "actions/cancel.md": """---
call: Cancel[order_id]
risk: high
function: shop:cancel
---
Cancels an order.

## Example
User: Cancel 9999.
Thought: I read it.
Action: Status[9999]
Observation: paid
Thought: I cancel it.
Action: Cancel[9999]
""",
    "actions/note.md": "---\ncall: Note[text]\nrisk: medium\nfunction: shop:note\n---\nKeeps a note.\n",
    "actions/ship.md": "---\ncall: Ship[order_id]\nhandler: host\n---\nShips an order.\n",
    "actions/ask.md": "---\ncall: AskFor[field]\nhandler: ask\n---\nAsks the user.\n",
    "actions/calculate.md": "---\ncall: Calculate[expression]\nhandler: calculate\n---\nDoes arithmetic.\n",
    "shop.py": """
from pathlib import Path
from react_engine import Context

def status(order_id: str, user_id: Context[str]):
    return Path("status").read_text() if Path("status").exists() else "paid; total: 45.50"

def cancel(order_id: str):
    Path("risky").write_text(order_id)
    return "cancelled"

def note(text: str):
    Path("risky").write_text(text)
    return "noted"
""",
}

TRANSCRIPT = """User: Where is my order?
Thought: I ask.
Action: AskFor[order_id]
User: 1234
Thought: I read it.
Action: Status[1234]
Observation: paid; total: 45.50
Thought: I double it.
Action: Calculate[45.50 * 2]
Observation: 91
Thought: Done.
Answer: Double that is $91.
"""


class Shop:
    """A small agent in the test's working directory, with helpers that run the replay command."""

    path = Path("shop")
    transcript = TRANSCRIPT

    def write_file(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def edit_file(self, name, old, new):
        text = (self.path / name).read_text(encoding="utf-8")
        assert old in text
        self.write_file(name, text.replace(old, new))

    def create_dialogue(self, *steps, **settings):
        """Create a recording dialogue whose scripted model outputs `steps`."""
        agent = Agent.load(self.path, record=self.path / "dialogues", **settings)
        parser = Agent.load(self.path).compiled.parser
        replies = [agent.compiled.parser.format_output(parser.parse_output(f"Thought: So.\n{step}")) for step in steps]
        agent.model = ScriptedModel(replies)
        return agent.dialogue(context={"user_id": "u1"})

    def record_dialogue(self, **settings):
        steps = [line for line in TRANSCRIPT.splitlines() if line.startswith(("Action", "Answer"))]
        dialogue = self.create_dialogue(*steps, **settings)
        dialogue.send("Where is my order?")
        dialogue.send("1234")
        return next((self.path / "dialogues").glob("*.jsonl"))

    def run_replay(self, *arguments):
        return CliRunner().invoke(main, ["replay", *map(str, arguments)], catch_exceptions=False)

    def get_report(self, *arguments):
        result = self.run_replay("--json", *(arguments or [self.path]))
        report = json.loads(result.stdout)
        assert report["exit_code"] == result.exit_code
        return report

    def get_single_run(self, *arguments):
        (row,) = self.get_report(*arguments)["dialogues"]
        return row


@pytest.fixture
def shop():
    shop = Shop()
    for name, text in FILES.items():
        shop.write_file(name, text)
    return shop


@pytest.fixture(params=["transcript", "log"])
def recording_path(request, shop):
    return shop.record_dialogue() if request.param == "log" else shop.write_file("dialogues/order.md", TRANSCRIPT)
