import pytest

from react_engine import Agent, FileError, ScriptedModel
from react_engine.core.placeholders import parse_placeholders
from react_engine.loader.protocol_file import load_protocol
from react_engine.support.paths import PROTOCOLS_DIRECTORY

STATUS = "---\ncall: status\nhandler: reply\ntext: shipped\n---\nThe order's state."


def load_agent(write_agent, text, *replies, **settings):
    directory = write_agent({"mine.yaml": text, "actions/status.md": STATUS})
    return Agent.load(directory, ScriptedModel(replies), protocol="mine.yaml", **settings)


@pytest.mark.parametrize("name", ["react", "intent", "need_data"])
def test_both_languages_have_same_template_keys(name):
    def get_template_keys(language):
        templates = load_protocol(name, language, PROTOCOLS_DIRECTORY).templates
        return {
            (section, key): parse_placeholders(text)
            for section in templates
            for key, text in templates[section].items()
        }

    assert get_template_keys("en") == get_template_keys("zh")


def test_need_data_prefixes_can_be_overridden(write_agent):
    text = (PROTOCOLS_DIRECTORY / "need_data/protocol.yaml").read_text(encoding="utf-8")
    text = text.replace("NO_EXTERNAL_DATA_NEEDED", "直接回答").replace("NEED_EXTERNAL_DATA", "查数据")
    reply = load_agent(write_agent, text, "查数据：status", "已发货。", language="zh").dialogue().send("订单呢")
    assert (reply.text, reply.steps[0].result) == ("已发货。", "shipped")


def test_scalar_is_accepted_as_list(write_agent):
    text = "stop: END\nreserved: []\nend_tokens: []\nnames: {finish: Done}\nconfirmation: {yes: Oui!}"
    agent = load_agent(write_agent, text, "Action: Done[a < b]")
    assert agent.dialogue().send("Hi").text == "a < b"
    assert agent.model.requests[0].options["stop"] == ["END"]
    decisions = [agent.spec.protocol.parse_confirmation(word, "", "", ()).decision.name for word in ("oui", "no")]
    assert decisions == ["YES", "NO"]


def test_new_language_falls_back_to_english(write_agent):
    spec = load_agent(write_agent, "fr: {customer: {apology: Désolé.}}", language="fr").spec
    assert spec.protocol.render_template("customer", "apology") == "Désolé."
    assert spec.protocol.templates["turn"] == load_protocol("react", "en", PROTOCOLS_DIRECTORY).templates["turn"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("version: 2", "version 1"),
        ("prefixs: {}", "did you mean 'prefixes'"),
        ("prefixes: {action: DO}", "'answer' is missing"),
        ("prefixes: {action: DO, answer: ':'}", "cannot be empty"),
        ("syntax: intent", "extends: intent"),
        ("colon: no", "unknown colon"),
        ("keywords: {notfound: gone}", "did you mean 'not_found'"),
        ("keywords: {not_found: '(gone'}", "not a regular expression"),
        ("keywords: {not_found: 'gone|'}", "matches any text"),
        ("en: {customer: {apolgy: Sorry.}}", "did you mean 'apology'"),
        ("en: {customer: {apology: 'Sorry, {question}'}}", "unknown placeholder 'question'"),
    ],
)
def test_protocol_error_names_line_and_cause(write_agent, line, cause):
    with pytest.raises(FileError, match=rf"mine\.yaml:2: .*{cause}"):
        load_agent(write_agent, f"extends: react\n{line}")
