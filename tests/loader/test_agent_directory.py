import datetime
import json
import sys
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from react_engine import Agent, FileError, ScriptedModel, UsageError
from react_engine.core.compiled_agent import CompiledAgent
from react_engine.core.results import Call
from react_engine.handlers.search.index import SearchIndex
from react_engine.support.environment import read_environment

SQL = {"agent.md": "---\ndatabase: shop.sql\n---\nYou help.", "shop.sql": "CREATE TABLE t (id);"}
DONE = "Answer: Done."


def format_action_file(*lines, body="Does it."):
    return "\n".join(["---", *lines, "---", body])


def load_agent(directory, *replies, **settings):
    return Agent.load(directory, ScriptedModel(replies), **settings)


GET, HOST = "call: Get[id]", "handler: host"
EXAMPLE = "Does it.\n## Example\nUser: Get 12\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Just words.", "1: an action file starts with front matter"),
        ("---\ncall: Get[id]\nDoes it.", "1: the front matter is not closed"),
        (format_action_file(HOST), "2: the key 'call' is missing"),
        (format_action_file("call: Get[id, id]"), "2: call must look like"),
        (format_action_file(GET, "handlr: sql", "query: SELECT 1"), "3: unknown key 'handlr': did you mean 'handler'"),
        (format_action_file(GET, "handler: sqll"), "3: .*did you mean 'sql'"),
        (format_action_file(GET, "query: SELECT 1"), "3: the key 'query' needs a `handler`"),
        (format_action_file(GET, HOST, "risk: high", "Risk: low"), "5: the key 'risk' is given twice"),
        (format_action_file(GET, HOST, "risk: hihg"), "4: .*did you mean 'high'"),
        (format_action_file(GET, HOST, "timeout: -1"), "4: timeout must be 0 or more"),
        (format_action_file(GET, HOST, "confirm: Sure: {id}?"), "4: not valid YAML"),
        (format_action_file(GET, HOST, "confirm: Get {di}?"), "4: .*unknown parameter 'di'"),
        (format_action_file(GET, HOST, "confirm: Get {id:.2f}?"), "4: .*nothing after the name"),
        (format_action_file(GET, HOST, "confirm: false"), "4: confirm is the question"),
        (format_action_file(GET, HOST, "risk: low", "confirm: Sure?"), "5: .*never be asked"),
        (format_action_file(GET, HOST, "context: [id]"), "4: id comes from the host"),
        (format_action_file(GET, HOST, "context: user_id, shop"), "4: context must be a name, or a list"),
        (format_action_file(GET, HOST, "when: {says: '('}"), "4: says is not a regular expression"),
        (format_action_file(GET, HOST, "when: {says: [a, '(']}"), "4: an item of says is not a regular expression"),
        (format_action_file(GET, HOST, "when: {says: []}"), "4: says needs a pattern in each item"),
        (format_action_file(GET, HOST, "params:", "  id:", "    pattern: ‘a+’"), "6: pattern stands in curly quotes"),
        (format_action_file(GET, HOST, "params:", "  di: integer"), "5: unknown parameter 'di'"),
        (format_action_file(GET, HOST, "params:", "  id: {grounde: true}"), "5: .*did you mean 'grounded'"),
        (format_action_file(GET, HOST, "params:", "  id: {grounded: maybe}"), "5: grounded must be true or false"),
        (format_action_file(GET, HOST, "params:", "  id: intger"), "5: .*did you mean 'integer'"),
        (format_action_file(GET, HOST, "params:", "  id:", "    enum: a, b"), "6: enum must be a list"),
        (format_action_file(GET, HOST, "params:", "  id: {enum: [a], default: b}"), "5: the default of id breaks"),
        (format_action_file(GET, HOST, "params:", "  id: {type: date, min: 3}"), "5: min and max are for"),
        (format_action_file(GET, HOST, "params: " + "[" * 40 + "]" * 40), "4: nested more than 32"),
        (format_action_file(GET, "handler: sql", "query: SELECT :id, :user_id"), "4: unknown parameter 'user_id'"),
        (
            format_action_file(GET, "handler: sql", "query:", "  a: SELECT 1", "  b: SELECT 1; SELECT 2"),
            "6: .*one statement",
        ),
        (format_action_file(GET, "handler: http", "url: http://{id}/a"), "4: .*cannot hold a placeholder"),
        (
            format_action_file(GET, "handler: http", "url: ${NO_SUCH_URL}/a"),
            "4: the environment variable NO_SUCH_URL is not set",
        ),
        (format_action_file("handler: mcp", "confirm: Sure?"), "3: confirm does not apply"),
        (format_action_file(GET, "handler: search"), "2: there is no folder"),
        (format_action_file("call: Get[a, b]", "handler: ask"), "2: .*exactly one parameter"),
        (format_action_file(GET, "function: absent_module:get"), "3: cannot load absent_module:get"),
        (format_action_file(GET, HOST, body="## Example\nAction: Get[1]"), "6: an example starts with a `User:`"),
        (
            format_action_file(GET, HOST, body=EXAMPLE + "Thought: Hm.\nAction: Get[1, 2"),
            "9: this example would be refused",
        ),
        (format_action_file(GET, HOST, body=EXAMPLE + "Action: Gett[12]"), "8: .*Gett"),
        (
            format_action_file(GET, HOST, body=EXAMPLE + "Action: Get[12]\nAnswer: Ok."),
            "9: an `Observation:` line is missing",
        ),
        (format_action_file(GET, HOST, "params: {id: integer}", body=EXAMPLE + "Action: Get[x]"), "9: this example"),
        (
            format_action_file(GET, HOST, "params: {id: {grounded: true}}", body=EXAMPLE + "Action: Get[13]"),
            "9: this example",
        ),
        (format_action_file(GET, HOST, body="退货").encode("gbk"), "5: the file is not UTF-8"),
        (format_action_file(GET, HOST).encode("utf-16"), "1: the file is not UTF-8"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_action_file_error_names_line_and_cause(write_agent, text, cause):
    with pytest.raises(FileError, match=rf"get\.md:{cause}"):
        load_agent(write_agent(SQL | {"actions/get.md": text}))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("max_step: 3", "did you mean 'max_steps'"),
        ("max_steps: 0", "above 0"),
        ("strict: perhaps", "true or false"),
        ("timezone: Mars/Base", "unknown timezone"),
        ("language: fr", "unknown language"),
        ("protocol: intnet", "did you mean 'intent'"),
        ("database: shop.db", "must be an .sql file"),
        ("database: sqlite:///absent.db", "no database file"),
    ],
)
def test_settings_error_names_line_and_cause(write_agent, line, cause):
    files = (
        {"actions/get.md": format_action_file(GET, "handler: sql", "query: SELECT :id")} if "database" in line else {}
    )
    with pytest.raises(FileError, match=rf"agent\.md:3: .*{cause}"):
        load_agent(write_agent({"agent.md": format_action_file("trace: no", line), **files}))


def test_every_broken_file_is_reported_at_once(write_agent):
    good = format_action_file(GET, HOST)
    with pytest.raises(FileError, match=r"b\.md:2: another file already defines Get\n.*c\.md:1"):
        load_agent(write_agent({"actions/a.md": good, "actions/b.md": good, "actions/c.md": "Words"}))


def test_invalid_database_script_fails_load(write_agent):
    files = {
        "shop.sql": "SELECT 1;\nCREATE TABEL t;",
        "actions/a.md": format_action_file(GET, "handler: sql", "query: SELECT :id"),
    }
    with pytest.raises(FileError, match=r"shop\.sql:2"):
        load_agent(write_agent(SQL | files))


def test_editor_temporary_files_are_ignored(write_agent):
    names = ["Get.MD", ".#get.md", "~$get.md", "get.md~", ".ipynb_checkpoints/get.md"]
    assert list(
        load_agent(write_agent({f"Actions/{name}": format_action_file(GET, HOST) for name in names})).spec.actions
    ) == ["Get"]


def test_bom_and_crlf_are_accepted(write_agent):
    text = format_action_file(
        GET, "", HOST, "risk: high", body=EXAMPLE + "Action: Get[12]\nObservation: 好\nAnswer: Ok."
    )
    plain = load_agent(write_agent({"actions/get.md": text})).spec
    odd = "\ufeff\n" + text.replace("risk: high", "Risk:\xa0HIGH  ").replace("\n", "\r\n")
    other = load_agent(write_agent({"actions/get.md": odd})).spec
    assert other.actions == plain.actions
    assert CompiledAgent(other).prompt_prefix == CompiledAgent(plain).prompt_prefix


def test_yaml_scalars_are_not_implicitly_typed(write_agent):
    params = ["params:", "  no: {enum: [no, 0042, 1.50, on], default: 0042}", "  amount: decimal"]
    text = format_action_file("call: Pay[amount, no]", HOST, *params, "confirm: Pay ${amount} for {no}?")
    agent = load_agent(write_agent({"actions/pay.md": text}), "Action: Pay[19.90]")
    assert agent.spec.actions["Pay"].params_by_name["no"].schema["enum"] == ["no", "0042", "1.50", "on"]
    assert agent.dialogue().send("Pay").text.startswith("Pay $19.90 for 0042?")


def test_host_action_receives_defaults(write_agent):
    text = format_action_file("call: Get[id, size]", HOST, "params: {size: {type: integer, default: 5}}")
    reply = load_agent(write_agent({"actions/get.md": text}), "Action: Get[a]").dialogue().send("Hi")
    assert reply.args == {"id": "a", "size": 5}


def test_local_function_receives_typed_arguments(write_agent):
    params = """params:
      day: date
      sum: decimal
      tags: {items: integer}
      who: {fields: {name: string}}
      gift: {default: no, type: boolean}"""
    files = {
        "tools.py": "def book(**args):\n    return repr(args)",
        "actions/book.md": format_action_file("call: Book[day, sum, tags, who, gift]", params, "function: tools:book"),
    }
    agent = load_agent(write_agent(files), 'Action: Book[2027/3/1, 1.10, [1, 2], {"name": "007"}]', DONE)
    args = {"day": datetime.date(2027, 3, 1), "sum": Decimal("1.10"), "tags": [1, 2], "who": {"name": "007"}}
    assert agent.dialogue().send("Hi").steps[0].result == repr({**args, "gift": False})


@pytest.mark.parametrize(
    ("lines", "risk"),
    [
        (["handler: sql", "query: SELECT :id"], "low"),
        (["handler: sql", "query: DELETE FROM t WHERE id = :id"], "high"),
        (["handler: sql", "query: {a: SELECT 1, b: DELETE FROM t}"], "high"),
        (["handler: sql", "query: DELETE FROM t", "risk: medium"], "medium"),
        (["handler: http", "url: http://127.0.0.1/{id}"], "low"),
        (["handler: http", "url: http://127.0.0.1/{id}", "method: delete"], "high"),
        ([HOST, "confirm: Sure?"], "high"),
    ],
)
def test_write_defaults_to_high_risk(write_agent, lines, risk):
    assert (
        load_agent(write_agent(SQL | {"actions/get.md": format_action_file(GET, *lines)})).spec.actions["Get"].risk
        == risk
    )


class EchoRequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        seen = [self.path, self.headers["x-key"], self.headers["x-token"]]
        self.server.seen.append([*seen, json.loads(self.rfile.read(int(self.headers["content-length"])))])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(" ".join(seen).encode())

    def log_message(self, *_):
        pass


def test_http_action_confines_path_and_masks_secrets(write_agent):
    text = format_action_file(
        *["call: Note[id, text]", "context: user_id", "secrets: [token]", "risk: medium", "handler: http"],
        *["method: POST", "url: ${SHOP}/users/{user_id}/orders/{id}", "headers:", "  X-Key: ${SHOP_KEY}"],
        *["  X-Token: {token}", "body:", "  text: {text}", "  zip: 00417", "  rush: true"],
    )
    with HTTPServer(("127.0.0.1", 0), EchoRequestHandler) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            Path(".env").write_text(f"SHOP=http://127.0.0.1:{server.server_port}\nSHOP_KEY=sesame-1")
            agent = load_agent(
                write_agent({"actions/a.md": text}), "Action: Note[../admin, a]", "Action: Note[A?, 好]", DONE
            )
            dialogue = agent.dialogue(context={"user_id": "ann"}, secrets={"token": "sesame-2"})
            assert [step.status for step in dialogue.send("Hi").steps] == ["fatal_error", "success"]
        finally:
            server.shutdown()
    body = {"text": "好", "zip": "00417", "rush": True}
    assert server.seen == [["/users/ann/orders/A%3F", "sesame-1", "sesame-2", body]]
    assert "sesame" not in f"{dialogue.dumps()}{agent.model.requests}{agent.spec}"


def test_mcp_tools_become_actions(write_agent):
    pytest.importorskip("mcp")
    command = json.dumps([sys.executable, str(Path(__file__).parents[1] / "handlers/mcp_server.py")])
    text = format_action_file("handler: mcp", f"command: {command}", "tools: [stock]", "context: [product]")
    agent = load_agent(write_agent({"actions/stock.md": text}), "Action: stock[]", DONE)
    dialogue = agent.dialogue(context={"product": "kettle"})
    assert (list(agent.spec.actions), agent.spec.actions["stock"].params) == (["stock"], ())
    assert dialogue.confirm(dialogue.send("Hi").token).steps[0].result == "in stock: 42"


def test_reference_to_removed_action_is_a_warning(write_agent, caplog):
    text = format_action_file(
        GET, HOST, "when: {after: Old}", body=EXAMPLE + "Action: Old[12]\nObservation: ok\nAction: Get[12]"
    )
    assert load_agent(write_agent({"actions/get.md": text})).spec.examples == []
    assert "get.md:4: unknown action 'Old'" in caplog.text and "get.md:9: " in caplog.text


def test_unused_context_is_a_warning(write_agent):
    text = format_action_file(GET, "context: [user_id]", "handler: sql", "query: SELECT * FROM t WHERE id = :id")
    (warning,) = Agent.read_directory(write_agent(SQL | {"actions/get.md": text}), {}).warnings
    assert "get.md:5: user_id is declared but never used" in str(warning)


def test_knowledge_is_indexed_before_the_first_question(write_agent, monkeypatch, caplog):
    pages = {"knowledge/a.md": "七天内可以退货。", "knowledge/old.txt": "退货".encode("gbk")}
    agent = load_agent(
        write_agent(pages | {"actions/search.md": format_action_file("call: Search[query]", "handler: search")})
    )
    assert caplog.text.count("old.txt:1: the file is not UTF-8") == 1
    monkeypatch.setattr(SearchIndex, "_write_file", lambda *_: pytest.fail("indexed during a call"))
    assert agent.spec.actions["Search"].handler(Call({"query": "退货"}, {}, "", 30)).text == "七天内可以退货。"


def test_settings_come_from_the_file_the_environment_and_the_caller(write_agent, monkeypatch):
    monkeypatch.setenv("STEPS", "5")
    directory = write_agent(
        {"agent.md": format_action_file("max_steps: ${STEPS}", "language: ${TONGUE:-zh}", "window: ${UNSET}")}
    )
    settings = load_agent(directory, window=9000).spec.settings
    assert (settings.max_steps, settings.language, settings.window) == (5, "zh", 9000)


def test_agent_is_found_by_path_or_name(write_agent, tmp_path):
    directory = write_agent({})
    assert load_agent(directory / "agent.md").directory.path == load_agent("bot").directory.path == directory
    with pytest.raises(UsageError, match="did you mean 'after_sales'"):
        load_agent("aftersales")
    with pytest.raises(FileError, match=r"no agent\.md"):
        load_agent(tmp_path)


def test_dotenv_file_is_read(monkeypatch):
    monkeypatch.setenv("GIVEN", "by the host")
    Path(".env").write_bytes('\ufeffmodel_name = "通义"\r\n\r\nexport GIVEN=x # note\r\n'.encode())
    assert (read_environment()["MODEL_NAME"], read_environment()["GIVEN"]) == ("通义", "by the host")
    Path(".env").write_text("A=1\n\n\nKEY: sesame")
    with pytest.raises(FileError, match=r"\.env:4: expected NAME=value$"):
        read_environment()


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        (["context: [me]", "query:", "  a: SELECT :me", "  b: SELECT 1"], "get.md:7: me is declared but never used"),
        (["query: SELECT * FROM t WHERE id LIKE '%:id%'"], "get.md:4: :id is not bound inside quotes"),
    ],
)
def test_each_statement_is_checked_for_unbound_names(write_agent, lines, warning):
    (found,) = Agent.read_directory(
        write_agent(SQL | {"actions/get.md": format_action_file(GET, "handler: sql", *lines)}), {}
    ).warnings
    assert warning in str(found)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("confirm: 取消 order #{id}?", "from its # on"),
        ("confirm: Call line #2", "from its # on"),
        ('params: {id: {pattern: "\\d{9}"}}', "single quotes"),
        ("\trisk: low", "not tabs"),
        ("confirm: {id} ok?", "starts with a brace"),
    ],
)
def test_yaml_syntax_error_has_matching_hint(write_agent, line, hint):
    with pytest.raises(FileError, match=f"get.md:4: .*{hint}"):
        load_agent(write_agent({"actions/get.md": format_action_file(GET, "handler: host #no code", line)}))


def test_action_file_with_other_suffix_is_a_warning(write_agent):
    (warning,) = Agent.read_directory(write_agent({"actions/get.md.txt": format_action_file(GET, HOST)}), {}).warnings
    assert "get.md.txt: it is not read" in str(warning)
