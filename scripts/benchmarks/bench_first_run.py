"""Times the README's first command on empty caches, and then a second start. Linux only.

    python scripts/benchmarks/bench_first_run.py REVISION [--no-compiler]

The message is typed as soon as the prompt appears, so background loading counts towards the reply.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

MESSAGE = "My headphones haven't shipped"
PROMPT = b"You: "
MODEL_VARIABLES = ("LOCAL_MODEL_", "MODEL_NAME", "OPENAI_", "EMBEDDING_MODEL", "PYTHONPATH", "HF_HUB_CACHE")


class PhaseTimer:
    def __init__(self):
        self.wall_seconds = time.monotonic()
        self.cpu_seconds = self.read_cpu_seconds()

    @staticmethod
    def read_cpu_seconds(running_pid=None):
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        fields = Path(f"/proc/{running_pid}/stat").read_text().rpartition(")")[2].split() if running_pid else []
        return usage.ru_utime + usage.ru_stime + sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def report_phase(self, name, running_pid=None):
        wall_seconds = time.monotonic()
        cpu_seconds = self.read_cpu_seconds(running_pid)
        print(
            f"{name:<28} {wall_seconds - self.wall_seconds:7.1f} s {cpu_seconds - self.cpu_seconds:7.1f} CPU s"
            f"   load average {os.getloadavg()[0]:.1f}",
            flush=True,
        )
        self.wall_seconds = wall_seconds
        self.cpu_seconds = cpu_seconds


def read_until_prompt(process):
    output = b""
    while not output.endswith(PROMPT):
        if not (byte := process.stdout.read(1)):
            sys.exit(f"chat exited before its prompt: {output.decode()}")
        output += byte
    return output.removesuffix(PROMPT).decode()


def time_chat(label, options):
    timer = PhaseTimer()
    command = [".venv/bin/react-engine", "chat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **options) as process:
        read_until_prompt(process)
        timer.report_phase(f"{label}: prompt", process.pid)
        process.stdin.write(f"{MESSAGE}\n".encode())
        reply = read_until_prompt(process)
        timer.report_phase(f"{label}: reply", process.pid)
        print(" ", reply.partition("Agent: ")[2].strip() or "NO REPLY: the times are lower bounds", flush=True)
        process.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("--no-compiler", action="store_true", help="empty PATH, and install wheels only")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory)
        archive = root / "checkout.tar"
        subprocess.run(["git", "archive", "--output", archive, arguments.revision], check=True)
        shutil.unpack_archive(archive, root / "checkout")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(MODEL_VARIABLES)}
        for name in ("XDG_CACHE_HOME", "PIP_CACHE_DIR", "HF_HOME", "REACT_ENGINE_CACHE"):
            environment[name] = str(root / name)
        if arguments.no_compiler:
            environment |= {"PATH": str(root / "empty"), "PIP_ONLY_BINARY": ":all:"}
        options = {"cwd": root / "checkout", "env": environment}
        timer = PhaseTimer()
        subprocess.run([sys.executable, "-m", "venv", ".venv"], check=True, **options)
        subprocess.run([".venv/bin/pip", "install", "-q", "-e", ".[local]"], check=True, **options)
        timer.report_phase("install")
        time_chat("first start", options)
        time_chat("second start", options)


if __name__ == "__main__":
    main()
