import logging
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from react_engine import Agent, ScriptedModel
from react_engine.core.results import Call
from react_engine.documents import reader
from react_engine.errors import FileError
from react_engine.handlers.search import files, index, knowledge_base, vectors
from react_engine.handlers.search.knowledge_base import KnowledgeBase
from react_engine.support.environment import get_cache_directory


@pytest.fixture
def directory(write_files):
    return write_files({"returns.md": "Goods can be returned.", "more/Shipping.TXT": "Parcels leave daily."})


def run_background_update(base, run_search):
    base._next_scan_time = 0
    run_search(base, "anything")
    for thread in threading.enumerate():
        if thread.name == knowledge_base.THREAD_NAME:
            thread.join()


def test_edits_are_visible_to_the_next_query(directory, run_search):
    base = KnowledgeBase(directory)
    assert run_search(base, "goods").text
    (directory / "returns.md").write_text("Zebras stay.")
    (directory / "copy.md").write_text("Zebras stay.")
    (directory / "more/Shipping.TXT").unlink()
    assert [run_search(base, query).text for query in ("goods", "zebra", "parcel")] == ["", "Zebras stay.", ""]


def test_large_directory_is_scanned_in_the_background_but_hits_are_checked(directory, run_search, monkeypatch):
    monkeypatch.setattr(knowledge_base, "MAX_FOREGROUND_FILES", 0)
    monkeypatch.setattr(knowledge_base, "SCAN_INTERVAL", 3600)
    base = KnowledgeBase(directory)
    base.refresh_index()
    (directory / "new.md").write_text("Zebras stay.")
    assert run_search(base, "zebra").text == ""
    run_background_update(base, run_search)
    assert run_search(base, "zebra").text == "Zebras stay."
    (directory / "new.md").write_text("Zebras go.")
    assert run_search(base, "zebra").text == "Zebras go."


def test_only_changed_files_are_read(directory, monkeypatch):
    KnowledgeBase(directory).refresh_index()
    read_names = []
    monkeypatch.setattr(index, "read_passages", lambda path: read_names.append(path.name) or ([], []))
    (directory / "returns.md").write_text("New.")
    KnowledgeBase(directory).refresh_index()
    assert read_names == ["returns.md"]


def test_only_changed_passages_are_encoded(write_files, create_encoder):
    KnowledgeBase(write_files({"a.csv": "q,a\nPets?,No.\nWifi?,Yes."}), create_encoder()).refresh_index()
    encoder = create_encoder()
    KnowledgeBase(write_files({"a.csv": "q,a\nPets?,Dogs only.\nWifi?,Yes."}), encoder).refresh_index()
    assert encoder.encoded_texts == ["Pets?: Dogs only.", "Pets?"]


@pytest.mark.parametrize("killed_function", ["index.read_passages", "encoder.encode"])
def test_indexing_resumes_after_a_kill(write_files, create_encoder, run_search, caplog, killed_function):
    directory = write_files({f"{number}.md": f"Room{number} rules." for number in range(6)})
    code = f"""if True:
        import os, pathlib, runpy
        from react_engine.handlers.search import index, knowledge_base, vectors
        encoder = runpy.run_path({str(Path(__file__).with_name("conftest.py"))!r})["StubEncoder"]()
        index.COMMIT_INTERVAL = 0
        vectors.PASSAGES_PER_COMMIT = 1
        original = {killed_function}
        {killed_function} = lambda x, **kw: os._exit(9) if "4.md" in str(x) or "Room4" in str(x) else original(x, **kw)
        knowledge_base.KnowledgeBase(pathlib.Path("knowledge"), encoder).refresh_index()
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    base = KnowledgeBase(directory, create_encoder())
    with caplog.at_level(logging.INFO):
        assert base.refresh_index() == []
    assert ("Reading: 2 of 2 files" if "index" in killed_function else "Encoding: 2 of 2 passages") in caplog.text
    assert [run_search(base, f"room{number}", 1).text for number in (0, 5)] == ["Room0 rules.", "Room5 rules."]


def test_unreadable_files_are_reported_and_logged_once(directory, write_files, run_search, caplog):
    write_files({"old.txt": "退货".encode("gbk"), "terms.doc": "x", "logo.png": "x", ".drafts/a.md": "zebra"})
    base = KnowledgeBase(directory)
    assert run_search(base, "goods").text
    assert run_search(base, "zebra").text == ""
    assert caplog.text.count("old.txt") == caplog.text.count("terms.doc") == 1
    encoding_error, type_error = KnowledgeBase(directory).refresh_index()
    assert "old.txt:1: the file is not UTF-8" in str(encoding_error)
    assert "terms.doc: unsupported file type" in str(type_error)
    with pytest.raises(FileError, match="does not exist"):
        KnowledgeBase(directory / "absent").refresh_index()


def test_file_is_indexed_once_the_missing_extra_is_installed(write_files, run_search, monkeypatch):
    pytest.importorskip("lxml")
    directory = write_files({"help.html": "<p>Zebras stay.</p>"})
    with monkeypatch.context() as patch:
        for module in (reader, files):
            patch.setattr(module, "is_reader_installed", lambda suffix: False)
        (error,) = KnowledgeBase(directory).refresh_index()
    assert "help.html: .html files need the `documents` extra" in str(error)
    assert run_search(directory, "zebra").text == "Zebras stay."


def test_encoder_failure_is_reported_and_full_text_is_used(directory, create_encoder, run_search, monkeypatch):
    monkeypatch.setattr(knowledge_base, "ENCODER_RETRY_INTERVAL", 0)
    base = KnowledgeBase(directory, create_encoder({"packages": "parcels"}))
    base.encoder.is_failing = True
    (error,) = base.refresh_index()
    assert "only full-text search is available: the endpoint is unreachable" in str(error)
    assert [run_search(base, query).text for query in ("parcels", "packages")] == ["Parcels leave daily.", ""]
    base.encoder.is_failing = False
    assert run_search(base, "packages").text == "Parcels leave daily."


def test_changed_vector_dimensions_fall_back_to_full_text(directory, create_encoder, run_search, caplog):
    base = KnowledgeBase(directory, create_encoder())
    base.refresh_index()
    base.encoder.dimensions = 100
    assert run_search(base, "parcels").text == "Parcels leave daily."
    assert "returns 100 dimensions, but the index has 384" in caplog.text


def test_many_new_passages_are_encoded_in_the_background(directory, create_encoder, run_search, monkeypatch):
    monkeypatch.setattr(knowledge_base, "MAX_FOREGROUND_PASSAGES", 1)
    monkeypatch.setattr(knowledge_base, "SCAN_INTERVAL", 3600)
    base = KnowledgeBase(directory, create_encoder({"packages": "parcels"}))
    assert [run_search(base, query).text for query in ("parcels", "packages")] == ["Parcels leave daily.", ""]
    run_background_update(base, run_search)
    assert run_search(base, "packages").text == "Parcels leave daily."


def test_hamming_prefilter_finds_the_nearest_passage(write_files, create_encoder, run_search, monkeypatch):
    monkeypatch.setattr(vectors, "HAMMING_CANDIDATES", 5)
    directory = write_files({"a.md": "\n\n".join(f"item{number} stock{number}" for number in range(200))})
    base = KnowledgeBase(directory, create_encoder({"widget": "item137"}))
    base.refresh_index()
    assert run_search(base, "widget", 1).text == "item137 stock137"
    write_files({"a.md": ""})
    assert run_search(base, "widget").text == ""


@pytest.mark.parametrize("corrupt", [Path.unlink, lambda path: path.write_bytes(b"junk" * 999)])
@pytest.mark.parametrize("has_encoder", [False, True])
def test_deleted_or_corrupt_index_is_rebuilt(directory, create_encoder, run_search, corrupt, has_encoder):
    base = KnowledgeBase(directory, create_encoder() if has_encoder else None)
    base.refresh_index()
    corrupt(*get_cache_directory().glob("search/*"))
    assert run_search(base, "goods").text == "Goods can be returned."


def test_processes_share_an_index(directory):
    code = """if True:
        import pathlib, sys
        from react_engine.handlers.search.knowledge_base import KnowledgeBase
        for number in range(15):
            word = sys.argv[1] + str(number)
            pathlib.Path("knowledge", word + ".md").write_text(word)
            assert KnowledgeBase(pathlib.Path("knowledge")).search(word, 1)[0].citation.text == word
    """
    workers = [subprocess.Popen([sys.executable, "-c", code, name]) for name in "xyz"]
    assert [worker.wait() for worker in workers] == [0, 0, 0]


def test_small_model_brings_the_default_encoder_and_extractive_answers(write_agent, create_encoder, monkeypatch):
    encoder = create_encoder({"packages": "parcels"})
    monkeypatch.setattr("react_engine.models.embedding.encoder.get_encoder", lambda name: encoder)
    action = "---\ncall: Search[query]\nhandler: search\n---\nSearches."
    agent = Agent.load(write_agent({"actions/a.md": action, "knowledge/a.md": "Parcels leave."}), ScriptedModel([]))
    handler = agent.spec.actions["Search"].handler
    call = Call({"query": "packages"}, {}, "", None)
    assert handler(call).text == ""
    small_model = ScriptedModel([])
    small_model.is_small = True
    agent.model = small_model
    assert "Parcels leave." in encoder.encoded_texts
    assert handler(call).text == "Parcels leave."
    assert handler(call).retrieval.is_extractive
