"""The files that the docs show work as they stand, and the docs' tables leave nothing out."""

import re
import threading
from dataclasses import fields
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from click.testing import CliRunner

from react_engine import Agent, ScriptedModel
from react_engine.cli import main
from react_engine.core.settings import Settings
from react_engine.handlers.dispatch_table import DISPATCH_TABLE
from react_engine.subagents import create_subagent_factories


def read_page(name):
    return (Path(__file__).parents[2] / "docs" / name).read_text(encoding="utf-8")


def extract_code_blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", read_page(name), re.M | re.S)


def test_tutorial_runs(monkeypatch):
    assert CliRunner().invoke(main, ["init", "shop"]).exit_code == 0
    with open("shop/shop.sql", "a") as script:
        script.write(extract_code_blocks("actions.md", "sql")[0])
    for name, text in zip(["gift_card", "stock"], extract_code_blocks("actions.md", "markdown"), strict=True):
        Path(f"shop/actions/{name}.md").write_text(text)
    exec(extract_code_blocks("actions.md", "python")[0], {})
    Path("api/stock").mkdir(parents=True)
    Path("api/stock/kettle").write_text('{"in_stock": 14}')
    calls = {
        "GiftCardBalance[GC4821]": "success",
        "GiftCardBalance[GC9930]": "not_found",
        "CheckStock[kettle]": "success",
    }
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="api")) as server:
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            monkeypatch.setenv("STOCK_URL", f"http://127.0.0.1:{server.server_port}")
            assert CliRunner().invoke(main, ["check", "-q", "shop"]).stderr == ""
            model = ScriptedModel([*(f"Action: {call}" for call in calls), "Answer: $37.50 is left, and we have 14."])
            dialogue = Agent.load("shop", model).dialogue(context={"user_id": "u1001"})
            reply = dialogue.send("What is left on GC4821 and GC9930? Is the kettle in stock?")
        finally:
            server.shutdown()
    assert ([step.status for step in reply.steps], reply.status) == (list(calls.values()), "answer")


def test_http_example_loads(write_agent):
    directory = write_agent({"actions/refund.md": f"---\n{extract_code_blocks('actions.md', 'yaml')[1]}---\nRefunds."})
    assert Agent.load(directory, ScriptedModel([])).spec.actions["Refund"].risk == "high"


def test_protocol_example_loads(write_agent):
    files = {
        "routing.yaml": extract_code_blocks("protocols.md", "yaml")[0],
        "actions/a.md": "---\ncall: hours\nhandler: reply\n---",
    }
    model = ScriptedModel(["FETCH: hours", "All day.", "DIRECT\nBye."])
    dialogue = Agent.load(write_agent(files), model, protocol="routing.yaml").dialogue()
    assert [dialogue.send(text).text for text in ("When?", "Bye")] == ["All day.", "Bye."]
    assert "Action:" not in model.requests[0].messages[0]["content"]


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"^\| `(\w+)` \| ?`?(.*?)`? \|", read_page("agents.md"), re.M))
    assert list(listed) == [field.name for field in fields(Settings)]
    for name, default in listed.items():
        assert getattr(Settings(), name) in (None, {}, ()) or str(getattr(Settings(), name)).lower() == default


def test_every_handler_and_its_keys_are_described():
    text = read_page("actions.md").partition("\n## Handlers")[2]
    for name, handler in (DISPATCH_TABLE | create_subagent_factories(None, None)).items():
        section = re.search(rf"^### [^\n]*`{name}`.*?^##", text, re.M | re.S)[0]
        assert all(re.search(rf"`{key}\b|^{key}:", section, re.M) for key in handler.keys), name
