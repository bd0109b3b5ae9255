import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from react_engine import Agent, ScriptedModel

MARKUP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'> ]]> 你好"
SCRIPT = Path(__file__).parents[2] / "scripts" / "replay.py"


@pytest.fixture
def mixed_shop(shop):
    shop.write_file("dialogues/good.md", shop.transcript)
    shop.write_file("dialogues/odd.md", f'---\norigin: "{MARKUP}"\n---\nUser: {MARKUP} \x1b[2J\nAnswer: {MARKUP} $95')
    shop.write_file("dialogues/unreadable.json", "{")
    return shop


def test_junit_report_counts_failures_and_errors(mixed_shop):
    mixed_shop.run_replay(mixed_shop.path, "--junit", "out.xml")
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert MARKUP in suite.find("testcase/failure").text


def test_script_escapes_output_on_gbk_console(mixed_shop):
    environment = {**os.environ, "PYTHONIOENCODING": "gbk"}
    process = subprocess.run([sys.executable, SCRIPT, mixed_shop.path], capture_output=True, env=environment)
    assert process.returncode == 2
    assert "你好 \\x1b[2J" in process.stdout.decode("gbk")
    assert b"unreadable.json:1: not JSON" in process.stderr


def test_offline_replay_skips_heavy_imports():
    transcript = Path(SCRIPT).parents[1] / "prompts/after_sales/dialogues/order_status.md"  # it asserts no rows
    command = [sys.executable, "-X", "importtime", SCRIPT, transcript]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "react_engine.replay.player" in imported
    assert not imported & {"openai", "pydantic", "sqlalchemy", "jinja2", "tqdm", "asyncio"}


def test_secret_argument_is_masked_in_all_reports(shop):
    shop.write_file(
        "actions/login.md", "---\ncall: Login[pin]\nparams: {pin: {secret: true}}\nhandler: host\n---\nSigns in."
    )
    agent = Agent.load(shop.path, ScriptedModel(["Action: Login[hunter22]"]), record=shop.path / "dialogues")
    agent.dialogue().send("It is hunter22")
    (shop.path / "actions/login.md").unlink()
    outputs = [
        shop.run_replay(shop.path, "--junit", "out.xml", "--html", "out.html", *extra_arguments).output
        for extra_arguments in ([], ["--json"])
    ]
    for text in [*outputs, *(Path(name).read_text(encoding="utf-8") for name in ("out.xml", "out.html"))]:
        assert "Login" in text and "hunter22" not in text


@pytest.mark.parametrize(
    "arguments",
    [
        ["--set", "max_step=1"],
        ["--set", "max_steps=x"],
        ["--repeat", "2"],
        ["--html", "no/a.html"],
        ["--agent", "no"],
        ["--junit", "a.jsonl"],
    ],
)
def test_bad_options_exit_2(shop, arguments):
    shop.write_file("dialogues/a.md", shop.transcript)
    assert shop.run_replay(shop.path, *arguments).exit_code == 2


@pytest.mark.parametrize(("rate", "exit_code"), [("70%", 1), ("70", 1), ("0.7", 1), ("50%", 0)])
def test_offline_format_rate_is_enforced_only_if_specified(shop, rate, exit_code):
    path = shop.write_file("dialogues/a.md", "User: Hi\nRaw: Hm.\nExpect: corrected\nAnswer: Hi.")
    assert (shop.run_replay(path).exit_code, shop.run_replay(path, "--min-format-rate", rate).exit_code) == (
        0,
        exit_code,
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_browser_escapes_markup_and_filters_dialogues(mixed_shop):
    from playwright.sync_api import sync_playwright

    mixed_shop.run_replay(mixed_shop.path, "--html", "out.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path("out.html").absolute().as_uri())
        assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 1, 0]
        assert MARKUP in page.locator("dd.User").first.inner_text()
        assert len(requests) == 1

        def get_visible_names():
            return page.locator(".dialogue:visible summary b").all_inner_texts()

        assert get_visible_names() == ["odd.md", "good.md"]
        page.fill("#words", "你好")
        assert get_visible_names() == ["odd.md"]
        page.fill("#words", "")
        page.select_option("#status", "same")
        assert get_visible_names() == ["good.md"]
        browser.close()


def test_html_groups_dialogues_by_cause_and_lists_unanswered_searches(shop):
    shop.write_file("actions/find.md", "---\ncall: Policies[query]\nhandler: search\n---\nSearches the policies.\n")
    shop.write_file("knowledge/hours.md", "# Hours\nWe open at nine.\n")
    search = "Action: Policies[parking]\nObservation: [not_found]\nAnswer: I do not know."
    for index, question in enumerate(["Is there parking?", "is there  parking?"]):
        shop.write_file(f"dialogues/search{index}.md", f"User: {question}\n{search}")
    for price in (95, 96, 97):
        shop.write_file(f"dialogues/{price}.md", f"User: Price?\nAnswer: ${price}.")
    shop.write_file("dialogues/order.md", shop.transcript)
    shop.run_replay(shop.path, "--html", "out.html")
    page = Path("out.html").read_text("utf-8")
    assert re.findall(r'<summary><span class="badge (\w+)">(\d+)</span>([^<]+)', page) == [
        ("different", "3", "it is now corrected (untraceable)"),
        ("attention", "2", "search found nothing"),
        ("same", "1", "no problem found"),
    ]
    assert "<td>2</td><td>Is there parking?</td>" in page
