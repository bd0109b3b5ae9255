import subprocess
import sys
from pathlib import Path

BENCHMARK = Path(__file__).parents[2] / "scripts" / "benchmarks" / "bench_retail_policy.py"


def test_action_files_enforce_the_retail_policy(shared):
    command = [sys.executable, str(BENCHMARK), "--data", str(shared / "data"), "--customers", "20"]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stdout + process.stderr
