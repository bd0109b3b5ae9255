"""Each scenario runs in a new interpreter, so that its children exit normally and run their finalizers."""

import json
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from textwrap import dedent

import httpx2
import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform has no fork")

PRELUDE = """
import gc, os, signal, sys, threading
from react_engine.core.results import Call
signal.alarm(60)

def run_in_child(function):
    if not (pid := os.fork()):
        signal.alarm(30)
        function()
        gc.collect()
        sys.exit(0)
    assert os.waitpid(pid, 0)[1] == 0

def assert_separate_connections(get_connection_id):
    parent_id = get_connection_id()
    def check_child():
        assert get_connection_id() == get_connection_id() != parent_id
    run_in_child(check_child)
    run_in_child(lambda: None)
    assert get_connection_id() == parent_id

CALL = Call({}, {}, "key", 20)
"""

WSGI_APPLICATION = """
import json, os, uuid
from react_engine import Agent

class Model:
    def complete(self, messages, **options):
        return f"Action: {'Address' if 'address' in messages[-1]['content'] else 'Owner'}[]"

agent = Agent.load("bot", model=Model(), database=os.environ["DATABASE"], store=os.environ["STORE"])

def run_dialogue(user_id):
    dialogue = agent.dialogue(uuid.uuid4().hex, context={"user_id": user_id})
    return [dialogue.send(text).text for text in ("My address?", "Who am I?")]

run_dialogue("preload")

def application(environ, start_response):
    start_response("200 OK", [])
    return [json.dumps([os.getpid(), run_dialogue(environ["PATH_INFO"][1:])]).encode()]
"""


class EchoHandler(BaseHTTPRequestHandler):
    """Keeps connections alive. /port and chat completions return the client's port; other paths are echoed."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        self.send_text(str(self.client_address[1]) if self.path == "/port" else f"address of {self.path[1:]}")

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        choice = {"message": {"content": str(self.client_address[1])}, "finish_reason": "stop"}
        self.send_text(json.dumps({"choices": [choice]}))

    def send_text(self, text):
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), EchoHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def run_scenario(code, *arguments):
    command = [sys.executable, "-W", "error::ResourceWarning", "-W", "ignore::DeprecationWarning", "-c"]
    process = subprocess.run([*command, PRELUDE + dedent(code), *arguments], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")


def test_http_handler_uses_one_connection_per_process(server_url):
    code = """
        from react_engine.handlers.http.handler import HttpHandler
        assert_separate_connections(lambda: int(HttpHandler(sys.argv[1] + "/port")(CALL).text))
    """
    run_scenario(code, server_url)


@pytest.mark.parametrize("call", ["model.complete(messages)", "submit_awaitable(model.acomplete(messages)).result()"])
def test_model_uses_one_connection_per_process(server_url, call):
    code = f"""
        from react_engine import OpenAIModel
        from react_engine.support.threads import submit_awaitable
        model = OpenAIModel("m", sys.argv[1], "")
        messages = [dict(role="user", content="Hello")]
        assert_separate_connections(lambda: int({call}.text))
    """
    run_scenario(code, server_url)


@pytest.mark.parametrize(
    ("variable", "function"),
    [
        ("TEST_POSTGRES_URL", "pg_backend_pid"),
        ("TEST_MYSQL_URL", "connection_id"),
        ("TEST_MYSQL8_URL", "connection_id"),
    ],
)
def test_sql_handler_and_store_use_one_connection_per_process(service, variable, function):
    code = f"""
        from pathlib import Path
        from react_engine.handlers.sql.handler import ActionDatabase, SqlHandler
        from react_engine.store import SqlStore
        query = "SELECT {function}() AS n"
        handler = SqlHandler(ActionDatabase(sys.argv[1], Path()), query)
        assert_separate_connections(lambda: int(handler(CALL).text.removeprefix("n: ")))
        store = SqlStore(sys.argv[1])
        assert_separate_connections(lambda: store._database.run_read(lambda c: c.exec_driver_sql(query).scalar()))
    """
    run_scenario(code, service(variable))


def test_each_process_starts_its_own_mcp_server():
    pytest.importorskip("mcp")
    code = """
        import json
        from react_engine.handlers.mcp.handler import McpServer
        handler = McpServer(command=[sys.executable, sys.argv[1]]).create_handler("inspect")
        assert_separate_connections(lambda: json.loads(handler(CALL))["pid"])
    """
    run_scenario(code, str(Path(__file__).parent / "handlers" / "mcp_server.py"))


def test_child_can_write_to_a_sqlite_store_that_was_in_a_transaction_at_the_fork():
    code = """
        import time
        from react_engine import Agent, ScriptedModel
        agent = Agent("You help.", model=ScriptedModel(["Answer: Hello."] * 2), store="sqlite:///store.db")
        started = threading.Event()
        def hold_transaction(connection):
            started.set()
            time.sleep(0.3)
        threading.Thread(target=agent.store._database.run_write, args=[hold_transaction]).start()
        started.wait()
        run_in_child(lambda: agent.dialogue("child").send("Hi"))
        agent.dialogue("parent").send("Hi")
        assert {summary.id for summary in agent.store.dialogues()} == {"child", "parent"}
    """
    run_scenario(code)


def test_child_can_search_although_the_parent_held_the_lock(tmp_path):
    (tmp_path / "returns.md").write_text("Returns are free.")
    code = """
        from pathlib import Path
        from react_engine.handlers.search.handler import SearchHandler
        from react_engine.handlers.search.knowledge_base import KnowledgeBase
        search = SearchHandler(KnowledgeBase(Path()))
        def check_search():
            assert "free" in search(Call({"query": "returned"}, {}, "key", 5)).text
        check_search()
        with search.knowledge_base._sync_lock.get():
            run_in_child(check_search)
    """
    run_scenario(code)


def test_child_neither_closes_nor_finalizes_an_inherited_value():
    code = """
        from react_engine.support.forks import ProcessLocal
        reader, writer = os.pipe()
        class Resource:
            def __del__(self, write=os.write, writer=writer):
                write(writer, b"finalized ")
        local = ProcessLocal(Resource, close=lambda _: os.write(writer, b"closed "))
        local.get()
        run_in_child(lambda: None)
        os.write(writer, b"parent: ")
        del local
        assert os.read(reader, 99) == b"parent: closed finalized "
    """
    run_scenario(code)


@pytest.mark.parametrize("variable", [None, "TEST_POSTGRES_URL", "TEST_PGBOUNCER_URL", "TEST_MYSQL8_URL"])
def test_preloaded_gunicorn_workers_return_only_each_users_data(service, server_url, write_agent, tmp_path, variable):
    dialogue_count = int(os.environ.get("TEST_FORK_DIALOGUES", "40"))
    action = "---\ncall: {}\ncontext: [user_id]\nterminal: true\n{}\n---\nLooks it up."
    write_agent(
        {
            "actions/address.md": action.format("Address", f"handler: http\nurl: {server_url}/{{user_id}}"),
            "actions/owner.md": action.format("Owner", "handler: sql\nquery: SELECT :user_id AS owner"),
        }
    )
    (tmp_path / "wsgi.py").write_text(WSGI_APPLICATION)
    (tmp_path / "shop.db").touch()
    database = service(variable) if variable else f"sqlite:///{tmp_path / 'shop.db'}"
    environment = {**os.environ, "DATABASE": database, "STORE": database, "HOME": str(tmp_path)}
    user_ids = [f"user-{index}" for index in range(dialogue_count)]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = f"--preload --workers 2 --threads 2 --log-level warning --bind fd://{listener.fileno()} wsgi"
        command = [sys.executable, "-m", "gunicorn", *options.split()]
        base_url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()]) as gunicorn:
            try:
                with (
                    httpx2.Client(headers={"connection": "close"}, timeout=60) as client,
                    ThreadPoolExecutor(8) as pool,
                ):
                    responses = list(pool.map(lambda user_id: client.get(f"{base_url}/{user_id}").json(), user_ids))
            finally:
                gunicorn.terminate()
    assert [replies for _, replies in responses] == [[f"address of {user}", f"owner: {user}"] for user in user_ids]
    assert len({pid for pid, _ in responses}) == 2
