"""Run the Python examples in the documentation, and validate its links."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("protocols/*/*.md")])
EXAMPLE_PATTERN = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```$", re.M | re.S)
CODE_FENCE_PATTERN = re.compile(r"^(`{3,}).*?^\1$", re.M | re.S)


class ConstantAnswerModel:
    def complete(self, messages, **options):
        return "Thought: I can answer.\nAnswer: Hello."


def get_page_id(page):
    return str(page.relative_to(ROOT))


def extract_anchors(page):
    headings = re.findall(r"^#+ (.*)", CODE_FENCE_PATTERN.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE_PATTERN.search(page.read_text("utf-8"))], ids=get_page_id
)
def test_python_examples_run_without_error(page, monkeypatch):
    monkeypatch.setattr("react_engine.agent.create_default_model", ConstantAnswerModel)
    user_inputs = iter(["Where is my order?"])
    text = page.read_text("utf-8")
    namespace = {"__name__": "example", "input": lambda *_: next(user_inputs, "")}
    for example in EXAMPLE_PATTERN.finditer(text):
        padding = "\n" * text.count("\n", 0, example.start(1))  # keeps traceback line numbers equal to the page's
        exec(compile(padding + example[1], str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_relative_links_and_anchors_exist(page):
    prose = re.sub(r"`[^`\n]*`", "", CODE_FENCE_PATTERN.sub("", page.read_text("utf-8")))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in extract_anchors(target), f"{path}#{anchor}"


def test_readme_links_to_every_page():
    linked_pages = set(re.findall(r"\]\((docs/[^)#]*)", (ROOT / "README.md").read_text("utf-8")))
    assert linked_pages == {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}
