import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from react_engine import Agent, Citation, LocalModel, ScriptedModel
from react_engine.cli import chat, main
from react_engine.core.citations import find_unsourced_addresses
from react_engine.core.results import Call
from react_engine.loader.protocol_file import load_citation_lexicon

BORROWING = "Members can borrow ten books. Loans last three weeks. Reference books cannot be borrowed."
PRINTING = "Colour is available. The first five pages are free. After that, each costs $0.10."
FILES = {
    "actions/search.md": "---\ncall: Search[query]\nhandler: search\n---\nSearches the rules.",
    "actions/loan.md": "---\ncall: GetLoan\nhandler: reply\ntext: 'title: Dune; branch: Harbour'\n---\nGets the loan.",
    "knowledge/rules.md": (
        f"# Borrowing\n{BORROWING}\n"
        f"# Printing\n{PRINTING}\n"
        "# Renewals\nRenew at https://library.test/Renew or write to desk@library.test.\n"
        "# 自习室\n自习室可以预约。每次两小时。但周末不开放。"
    ),
    "knowledge/faq.csv": "Question,Answer\nCan I bring a guide dog?,Yes. It may stay with you.",
}
UNCERTAIN = "I don't know for certain. This is the closest that I found:\n\n"
NO_ANSWER = "I don't know: I could not find an answer to that."


@pytest.fixture
def start_dialogue(write_agent):
    def start(*outputs, **settings):
        return Agent.load(write_agent(FILES), ScriptedModel(list(outputs)), **settings).dialogue()

    return start


def format_search(query):
    return f"Action: Search[{json.dumps(query, ensure_ascii=False)}]"


def test_reply_cites_only_the_passage_that_it_uses(start_dialogue):
    dialogue = start_dialogue(format_search("loans, colour"), "Answer: A loan lasts three weeks.", "Answer: Goodbye!")
    reply = dialogue.send("How long is a loan?")
    assert "Printing" in reply.steps[0].result
    assert reply.text == "A loan lasts three weeks."
    assert reply.citations == (Citation("rules.md", "Borrowing", None, BORROWING),)
    assert dialogue.agent.loads(dialogue.dumps()).events == dialogue.events
    assert dialogue.send("Bye").citations == ()


def test_declining_answer_has_no_citation(start_dialogue):
    dialogue = start_dialogue(format_search("borrow"), "Answer: I couldn't find whether members can borrow laptops.")
    assert dialogue.send("Can I borrow a laptop?").citations == ()


def test_terminal_search_cites_its_result(write_agent):
    action = FILES["actions/search.md"].replace("handler:", "terminal: true\nhandler:")
    agent = Agent.load(write_agent(FILES | {"actions/search.md": action}), ScriptedModel([format_search("dog")]))
    assert [citation.file for citation in agent.dialogue().send("Dogs?").citations] == ["faq.csv"]


@pytest.mark.parametrize(
    ("question", "draft", "expected_text"),
    [
        (
            "Can I borrow an atlas?",
            "Yes, members can borrow ten books.",
            f"Borrowing: {BORROWING}",
        ),
        (
            "Are pages free?",
            "Yes, all 500 are.",
            f"Printing: {PRINTING}",
        ),
        ("Are pages free?", "Five pages are free.", f"Printing: {PRINTING}"),
        ("Can I bring my pet dog?", "Yes.", "Can I bring a guide dog?\nYes. It may stay with you."),
        ("周六可以预约自习室吗", "可以，自习室可以预约。", "自习室: 自习室可以预约。每次两小时。但周末不开放。"),
        ("Is colour available?", "I don't know.", f"Printing: {PRINTING}"),
        (
            "Do you sell colour pencils?",
            "The rules do not mention pencils.",
            f"{UNCERTAIN}Printing: {PRINTING}",
        ),
        (
            "自习室有打印机和插座吗",
            "我这里没有这项信息。",
            f"{UNCERTAIN}自习室: 自习室可以预约。每次两小时。但周末不开放。",
        ),
        ("Is there parking?", "Yes, behind the building.", NO_ANSWER),
    ],
)
def test_extractive_answer_consists_of_source_sentences(start_dialogue, question, draft, expected_text):
    dialogue = start_dialogue(format_search(question), f"Answer: {draft}", extractive_answers=True)
    items = list(dialogue.stream_events(question))
    assert items[-1].text == expected_text
    assert [item.text for item in items if type(item).__name__ in ("Text", "Retraction")] == [expected_text]
    assert bool(items[-1].citations) == (expected_text != NO_ANSWER)


@pytest.mark.parametrize(
    ("question", "rule", "exception"),
    [
        (
            "Does the plan cover everything?",
            "The plan covers annual vaccines. ",
            "Dental surgery is charged separately.",
        ),
        ("猫每天多少钱", "猫每天50元。", "春节期间价格翻倍。"),
    ],
)
def test_extractive_answer_includes_exception_without_keyword(write_agent, question, rule, exception):
    directory = write_agent(FILES | {"knowledge/rules.md": rule + exception})
    model = ScriptedModel([format_search(question), f"Answer: {rule}"])
    assert Agent.load(directory, model, extractive_answers=True).dialogue().send(question).text == rule + exception


def test_check_names_internal_columns_and_exits_0(write_agent):
    directory = write_agent(FILES | {"knowledge/faq.csv": "Customer asks,What we say,Internal notes\nOpen?,Yes,Stall"})
    for _ in range(2):  # the second run reads the warning from the index
        result = CliRunner().invoke(main, ["check", str(directory)])
        assert result.exit_code == 0
        assert "faq.csv:1: internal columns are left out of search: 'Internal notes'" in result.output


def test_extractive_answer_keeps_sentences_about_other_results(start_dialogue):
    draft = "Answer: Dune is from the Harbour branch. You can borrow it for ever."
    dialogue = start_dialogue("Action: GetLoan[]", format_search("loans last"), draft, extractive_answers=True)
    text = dialogue.send("Which branch is my loan from, and how long does it last?").text
    assert text.startswith("Dune is from the Harbour branch.\n\nBorrowing: ")
    assert "Loans last three weeks." in text
    assert "for ever" not in text


def test_follow_up_without_a_search_is_extractive_but_small_talk_is_not(start_dialogue):
    outputs = [format_search("loans"), "Answer: Three weeks.", "Answer: Yes, you can.", "Answer: You are welcome."]
    dialogue = start_dialogue(*outputs, extractive_answers=True)
    dialogue.send("How long do loans last?")
    assert dialogue.send("Reference ones too?").text == f"Borrowing: {BORROWING}"
    assert dialogue.send("Thanks").text == "You are welcome."


def test_answers_are_extractive_by_default_only_for_a_local_model(start_dialogue):
    handler = start_dialogue().agent.spec.actions["Search"].handler
    results = [handler(Call({"query": "loans"}, {}, "", None, model=model)) for model in (LocalModel(), object())]
    assert [result.retrieval.is_extractive for result in results] == [True, False]


def test_model_is_told_to_say_that_it_does_not_know(start_dialogue):
    (step,) = start_dialogue(format_search("parking"), "Answer: I don't know.").send("Parking?").steps
    assert step.status == "not_found"
    assert "you do not know" in step.result


def test_invented_url_is_corrected_and_never_streamed(start_dialogue):
    outputs = ["Answer: See https://library.test/extend. It is easy.", "Answer: See https://library.test/Renew."]
    items = list(start_dialogue(format_search("renew"), *outputs).stream_events("How do I renew?"))
    assert [item.fault for item in items if type(item).__name__ == "Corrected"] == ["unsourced_address"]
    assert not any("extend" in item.text for item in items if type(item).__name__ == "Text")
    assert items[-1].text == "See https://library.test/Renew."


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("See [this](https://shop.test/Help/) or WWW.shop.test/Help, or https://shop.test.", []),
        ("请访问https://shop.test/Help，或写信给Care@shop.test。", []),
        ("Use Node.js, ASP.NET or notes.txt. Give an address such as name@example.com.", []),
        (
            "See https://shop.test/help or https://shop.test/Help/more.",
            ["https://shop.test/help", "https://shop.test/Help/more"],
        ),
        ("See bit.ly/abc, t.me/shop or forms.gle/x1.", ["bit.ly/abc", "t.me/shop", "forms.gle/x1"]),
        ("Node.js/React, 2.5mg/day, a.m./p.m. and $5 incl.tax/month.", []),
        ("Write to are@shop.test or support@example.com!", ["are@shop.test", "support@example.com"]),
        ("See shop.com/returns or https://shop.test.other.test", ["shop.com/returns", "https://shop.test.other.test"]),
    ],
)
def test_addresses_need_a_source(answer, expected):
    sources = ['{"url": "https:\\/\\/shop.test\\/Help#top", "note": "Mail:\\ncare@shop.test"}']
    assert find_unsourced_addresses(answer, sources, load_citation_lexicon()) == expected


@pytest.mark.parametrize(
    ("text", "expected_count"),
    [
        ("It costs $4.90, e.g. for Mr. Lee. It is due at 5 p.m. Monday.", 2),
        ("This is\nNot allowed. That is.", 2),
        ("Note. These are excluded:\n1. Food.\n2. Plants.", 2),
        ("可以。不行！", 2),
    ],
)
def test_sentence_boundaries(text, expected_count):
    assert len(load_citation_lexicon().split_sentences(text)) == expected_count


@given(st.text(".!? \n-1。Aa中"))
def test_sentences_concatenate_to_the_text(text):
    assert "".join(load_citation_lexicon().split_sentences(text)) == text


def test_citations_appear_in_chat_and_in_the_replay_report(write_agent, monkeypatch, tmp_path):
    directory = str(write_agent(FILES | {"agent.md": "---\nextractive_answers: true\n---\nYou help."}))
    monkeypatch.setattr(chat, "choose_model", lambda *_, load: ScriptedModel([format_search("loans"), "Answer: Yes."]))
    result = CliRunner().invoke(main, ["chat", directory, "--record", "logs"], input="Loans?\n")
    assert "Source: rules.md, Borrowing" in result.output
    result = CliRunner().invoke(main, ["ask", "Loans?", "--agent", directory, "--json"])
    assert json.loads(result.stdout)["citations"][0]["heading"] == "Borrowing"
    result = CliRunner().invoke(main, ["replay", "logs", "--agent", directory, "--html", "report.html"])
    assert result.exit_code == 0, result.output
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("rules.md, Borrowing") == 2


def test_citations_appear_in_the_server_response(start_dialogue):
    pytest.importorskip("starlette")
    from react_engine.serve.openai_format import ResponseBuilder, TurnResult

    reply = start_dialogue(format_search("loans"), "Answer: Loans last three weeks.").send("Loans?")
    body = ResponseBuilder("bot").build_completion(reply.text, TurnResult(reply, "id"))
    assert body["react_engine"]["citations"] == [{"file": "rules.md", "heading": "Borrowing", "page": None}]


def test_search_command_shows_the_ranking(write_agent, monkeypatch):
    monkeypatch.setenv("EMBEDDING_MODEL", "none")
    directory = str(write_agent(FILES))
    result = CliRunner().invoke(main, ["search", directory, "borrow reference books"])
    assert result.exit_code == 0
    assert "1. rules.md, Borrowing\n   score " in result.stdout
    assert f"[returned]\n   {BORROWING}" in result.stdout
    result = CliRunner().invoke(main, ["search", directory, "parking"])
    assert result.exit_code == 1
    assert "not_found: no passage has a keyword of the query" in result.stdout


def test_check_names_an_unreadable_file(write_agent):
    result = CliRunner().invoke(main, ["check", "-q", str(write_agent(FILES | {"knowledge/fees.xls": "x"}))])
    assert result.exit_code == 1
    assert "fees.xls: unsupported file type" in result.stderr
