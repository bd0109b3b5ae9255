"""Parses a large request in a child process, because decoding JSON holds the interpreter lock even in a thread.

The child reads the body from its standard input, and writes the pickled outcome. That is small: it has no attachments.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
from collections.abc import Sequence

from starlette.exceptions import HTTPException

from .openai_format import ChatRequest, count_json_values, parse_chat_request

# Up to these sizes, decoding takes about 20 ms or less.
MAX_IN_PROCESS_BYTES = 4 * 1024 * 1024
MAX_IN_PROCESS_VALUES = 100_000

_CHILD_CODE = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import run_child; run_child(sys.argv[1])"


def parse_large_request(chunks: Sequence[bytes], attachment_text: str) -> ChatRequest:
    """Like `parse_chat_request`, for a worker thread. `chunks` are the parts of the body."""
    if sum(map(len, chunks)) <= MAX_IN_PROCESS_BYTES and sum(map(count_json_values, chunks)) <= MAX_IN_PROCESS_VALUES:
        return parse_chat_request(b"".join(chunks), attachment_text)
    command = [sys.executable, "-c", _CHILD_CODE, attachment_text, *sys.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin
        process.stdin.writelines(chunks)
        output, _ = process.communicate()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, __name__)
    outcome = pickle.loads(output)
    if not isinstance(outcome, ChatRequest):
        raise HTTPException(*outcome)
    return outcome


def run_child(attachment_text: str) -> None:
    outcome: ChatRequest | tuple[int, str]
    try:
        outcome = parse_chat_request(sys.stdin.buffer.read(), attachment_text)
    except HTTPException as error:
        outcome = (error.status_code, error.detail)
    pickle.dump(outcome, sys.stdout.buffer)
