import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_pytest(*arguments):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "react_engine.pytest_plugin", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment).stdout


def test_dialogues_run_with_existing_suite(shop):
    shop.write_file("dialogues/passing.md", shop.transcript)
    shop.write_file("dialogues/failing.md", f"{shop.transcript}Expect: never calls Status\n")
    shop.write_file("dialogues/export.csv", "id,role,text\na,user,Hi\na,bot,Hello.\nb,nobody,Hi\n")
    shop.write_file("dialogues/README.md", "About these.")
    Path("tests").mkdir()
    Path("tests/test_own.py").write_text("def test_own():\n    assert True\n")
    Path("pytest.ini").write_text("[pytest]\ntestpaths = tests\nreplay_paths = shop\n")
    output = run_pytest()
    assert "2 failed, 3 passed" in output
    assert "+ Actual: calls Status[1234]" in output
    assert "export.csv:4: unknown role" in output
    assert "= 1 passed" in run_pytest("tests")


def test_handlers_option_runs_real_handlers(shop):
    shop.write_file("dialogues/order.md", shop.transcript)
    Path("status").write_text("lost")
    assert "the result is now different" in run_pytest("--replay=shop", "--replay-handlers")
