import asyncio
import csv
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from react_engine import FileError, ModelError
from react_engine.cli import main
from react_engine.extraction.documents import Document, read_documents
from react_engine.extraction.results_file import ResultsFile


class EchoModel:
    """Stands in for a model: the text is the value."""

    def __init__(self):
        self.texts = []
        self.down = ()
        self.running = 0
        self.peak = 0

    async def complete(self, messages, **options):
        text = messages[-1]["content"].rpartition("Text: ")[2]
        self.texts.append(text)
        self.running += 1
        self.peak = max(self.peak, self.running)
        await asyncio.sleep(0)
        self.running -= 1
        if text in self.down:
            raise ModelError("down")
        return "Hm." if text == "bad" else json.dumps({"said": text})


@pytest.fixture
def model(monkeypatch):
    Path("echo.yaml").write_text("schema: {said: string}\nretries: 0")
    model = EchoModel()
    monkeypatch.setattr(import_module("react_engine.cli.extract"), "choose_model", lambda name: model)
    return model


def run_extract_command(texts, *arguments):
    Path("in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return CliRunner().invoke(main, ["extract", "echo.yaml", "in.jsonl", *arguments], catch_exceptions=False)


def read_echoed_texts(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        if name.endswith(".csv"):
            return [row["said"] for row in csv.DictReader(file)]
        return [(json.loads(line)["data"] or {"said": ""})["said"] for line in file]


def test_results_and_failures_are_printed(model):
    result = run_extract_command(["a", "bad", ""], "--concurrency", "1")
    done, failed, empty = map(json.loads, result.stdout.splitlines())
    assert (done["id"], done["status"], done["data"]) == ("in.jsonl#1", "done", {"said": "a"})
    assert (failed["status"], failed["raw"], failed["errors"]) == (
        "failed",
        "Hm.",
        {"*": "The reply held no JSON object."},
    )
    assert empty["errors"] == {"*": "the text is empty"}
    assert (result.exit_code, result.stderr) == (1, "1 done, 2 failed.\n")


def test_texts_run_concurrently_up_to_the_limit(model):
    assert run_extract_command("abcdefgh", "--concurrency", "3").exit_code == 0
    assert model.peak == 3


@pytest.mark.parametrize("output_name", ["out.jsonl", "out.csv"])
def test_second_run_processes_only_remaining_documents(model, output_name):
    texts = ["a", "b", "a", "bad"]
    model.down = ["b"]
    assert "2 done, 1 failed, 1 still to do" in run_extract_command(texts, "-o", output_name).stderr
    model.texts = []
    model.down = ()
    run_extract_command(texts, "-o", output_name)
    assert (model.texts, sorted(read_echoed_texts(output_name))) == (["b"], ["", "a", "a", "b"])
    run_extract_command(["changed", *texts[1:]], "-o", output_name, "--retry-failed")
    assert model.texts == ["b", "changed", "bad"]


@pytest.mark.parametrize("output_name", ["out.jsonl", "out.csv"])
def test_crash_at_any_byte_neither_loses_nor_duplicates_results(output_name):
    texts = {f"v1-{index:024}": text for index, text in enumerate(['中\n"文"', "b"])}
    path = Path(output_name)

    def resume_batch():
        file = ResultsFile(path, ["said"])
        for key, text in texts.items():
            if key not in file.statuses:
                file.write_record({"version": 1, "id": "x", "status": "done", "data": {"said": text}, "key": key})

    resume_batch()
    complete_content = path.read_bytes()
    for size in range(complete_content.index(b"\n") + 1 if output_name.endswith(".csv") else 0, len(complete_content)):
        path.write_bytes(complete_content[:size])
        resume_batch()
        assert read_echoed_texts(output_name) == list(texts.values()), size


def test_batch_stops_after_consecutive_model_errors(model):
    model.down = texts = [str(number) for number in range(50)]
    result = run_extract_command(texts, "--concurrency", "1")
    assert (result.exit_code, len(model.texts), result.stdout) == (1, 5, "")


@pytest.mark.parametrize(
    ("output_name", "content"), [("o.jsonl", '{"text": "mine"}'), ("o.jsonl", "x"), ("o.csv", "a,b")]
)
def test_unrelated_output_file_is_not_modified(model, output_name, content):
    Path(output_name).write_text(content)
    result = run_extract_command("a", "-o", output_name)
    assert (result.exit_code, Path(output_name).read_text()) == (2, content)
    assert f"{output_name}:1: this is not a result" in result.stderr


def test_csv_cannot_run_as_a_formula(model):
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "＝1+1"]
    run_extract_command([*formulas, "-12.5", 'a",=1'], "-o", "out.csv", "--concurrency", "1")
    assert read_echoed_texts("out.csv") == [*(f"'{item}" for item in formulas), "-12.5", 'a",=1']
    Path("ids.csv").write_text("id,text\n=A1,bad\n")
    CliRunner().invoke(main, ["extract", "echo.yaml", "ids.csv", "-o", "ids.out.csv"])
    assert '\n"\'=A1","failed"' in Path("ids.out.csv").read_text(encoding="utf-8")


def write_and_read_documents(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_documents([Path(name)], **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n007,"x, y;\nz"\n'),
        ("a.CSV", '\ufeffTickets of May\r\n\r\n ID ;Text\r\n;\r\n007;"x, y;\r\nz"\r\nID;Text\r\n'),
        ("a.tsv", 'text\tid\n"x, y;\nz"\t007\t\n'),
        ("a.jsonl", '\ufeff\r\n{"ID": "007", "Text": "x, y;\\nz"}\r\n\r\n'),
        ("a.json", '[\n {"id": "007",\n  "text": "x, y;\\nz"}\n]'),
    ],
)
def test_equivalent_input_formats_yield_same_document(name, content):
    assert write_and_read_documents(name, content) == [Document("007", "x, y;\nz")]


@pytest.mark.parametrize(
    ("name", "content", "expected_error"),
    [
        ("a.csv", "id,body\n1,x", "a.csv:1: no row names a column 'text'"),
        ("a.csv", "text\nok\nx, y", "a.csv:3: more cells"),
        ("a.csv", "id,text\n1,x\ny", "a.csv:3: the row ends before"),
        ("a.csv", 'id,text\n1,"x\n2,y', "a.csv:2: not valid CSV"),
        ("a.csv", "text,Text\n1,2", "a.csv:1: two columns"),
        ("a.jsonl", '{"text": "x"}\n{"text": ', "a.jsonl:2: not JSON"),
        ("a.jsonl", '{"text": "x"}\n\n{"body": "y"}', "a.jsonl:3: there is no 'text' among body"),
        ("a.jsonl", '{"text": ["x"]}', "a.jsonl:1: 'text' must be text"),
        ("a.txt", "ok\n合同".encode("gbk"), "a.txt:2: the file is not UTF-8"),
    ],
)
def test_bad_input_names_file_line_and_cause(name, content, expected_error):
    with pytest.raises(FileError) as exception_info:
        write_and_read_documents(name, content)
    assert str(exception_info.value).startswith(expected_error)


@given(st.lists(st.text(' ,;"\n\t中x', min_size=1), min_size=1), st.sampled_from(",;\t"))
def test_csv_module_output_round_trips(texts, delimiter):
    with open("a.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    assert [item.text.strip() for item in read_documents([Path("a.csv")])] == [text.strip() for text in texts]


def test_directory_expands_to_its_text_files():
    Path("in/.git").mkdir(parents=True)
    for name in ("b.md", "a.TXT", "c.png", ".git/d.txt"):
        Path("in", name).write_text(name)
    assert read_documents([Path("in")]) == [("in/a.TXT", "a.TXT"), ("in/b.md", "b.md")]


SCRIPTED_COMMAND = """
import json, sys
from importlib import import_module
from react_engine.cli import main

class FixedOutputModel:
    gold = {row["text"]: row["fields"] for row in map(json.loads, open("gold.jsonl", encoding="utf-8"))}
    def complete(self, messages, **options):
        return json.dumps(self.gold[messages[-1]["content"].rpartition("\\u6587\\u672c\\uff1a")[2]], ensure_ascii=False)

import_module("react_engine.cli.extract").choose_model = lambda name: FixedOutputModel()
main()
"""
CONSOLES = {"gbk": {"PYTHONIOENCODING": "gbk"}, "ascii": {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}}


@pytest.mark.parametrize("encoding", CONSOLES)
@pytest.mark.parametrize("source", ["own", "crosswoz"])
def test_chinese_output_is_intact_under_gbk_console_and_c_locale(request, source, encoding):
    rows = [{"id": "甲", "text": "我想去𠮷野家😀吃饭", "fields": {"名称": "𠮷野家😀"}}]
    if source == "crosswoz":
        lines = (request.getfixturevalue("shared") / "data/extraction_zh.jsonl").read_text("utf-8").splitlines()
        rows = list(map(json.loads, lines))
    for name in ("gold.jsonl", "输入.jsonl"):
        Path(name).write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), "utf-8")
    fields = "".join(
        f"  {name}: {{type: any, optional: true}}\n"
        for name in {column for record in rows for column in record["fields"]}
    )
    Path("任务.yaml").write_text(f"language: zh\nwindow: 8192\nschema:\n{fields}", "utf-8")
    command = [sys.executable, "-c", SCRIPTED_COMMAND, "extract", "任务.yaml", "输入.jsonl", "--record", "日志"]
    options = {"env": os.environ | CONSOLES[encoding], "capture_output": True, "check": True}
    printed = subprocess.run(command, **options).stdout.decode(encoding)
    subprocess.run([*command, "-o", "结果.jsonl"], **options)
    for output in (printed, Path("结果.jsonl").read_text("utf-8")):
        actual = {item["id"]: item["data"] for item in map(json.loads, output.splitlines())}
        assert {id: {column: value for column, value in data.items() if value} for id, data in actual.items()} == {
            row["id"]: row["fields"] for row in rows
        }
    assert len(list(Path("日志").iterdir())) == 2 * len(rows)
