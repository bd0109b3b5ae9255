"""Concurrent extraction of many documents. Each result is reported with a key that lets a later run skip it."""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from ..errors import ModelError, UsageError
from .documents import Document
from .extractor import Extractor, validate_text
from .result import Extraction
from .results_file import RESULTS_VERSION, ResultRecord

MAX_CONSECUTIVE_FAILURES = 5  # the batch stops after this many consecutive `ModelError`s


def index_documents_by_key(extractor: Extractor[Any], documents: Iterable[Document]) -> dict[str, Document]:
    """The key hashes the schema, the document and its occurrence count, so changing any of them changes the key."""
    schema = json.dumps(extractor.task.output_schema.prompt_schema)
    occurrences = Counter[Document]()
    documents_by_key = {}
    for document in documents:
        occurrences[document] += 1
        content = json.dumps([schema, *document, occurrences[document]]).encode()
        documents_by_key[f"v{RESULTS_VERSION}-{hashlib.blake2b(content, digest_size=12).hexdigest()}"] = document
    return documents_by_key


async def run_batch(
    extractor: Extractor[Any],
    documents: Mapping[str, Document],
    on_result: Callable[[ResultRecord], None],
    on_model_error: Callable[[Document, ModelError], None],
    concurrency: int,
) -> None:
    """Call `on_result` or `on_model_error` for each document.

    A document whose model call fails has no result, so the next run retries it.
    """
    pending = iter(documents.items())
    failure_count = 0

    async def run_worker() -> None:
        nonlocal failure_count
        while failure_count < MAX_CONSECUTIVE_FAILURES and (item := next(pending, None)):
            key, document = item
            try:
                result = await _extract_document(extractor, document.text)
            except ModelError as error:
                failure_count += 1
                on_model_error(document, error)
            else:
                failure_count = 0
                on_result(_build_result_record(key, document, result))

    workers = [asyncio.ensure_future(run_worker()) for _ in range(concurrency)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.wait(workers)


async def _extract_document(extractor: Extractor[Any], text: str) -> Extraction[Any]:
    try:
        validate_text(text)
    except UsageError as error:
        return Extraction(errors={"*": str(error)})
    return await extractor.arun(text)


def _build_result_record(key: str, document: Document, result: Extraction[Any]) -> ResultRecord:
    has_failed = result.value is None
    record = {
        "version": RESULTS_VERSION,
        "id": document.id,
        "status": "failed" if has_failed else "done",
        "data": result.data,
    }
    extra = {
        "errors": result.errors,
        "conflicts": list(map(asdict, result.conflicts)),
        "raw": has_failed and result.raw,
    }
    return {**record, **{name: value for name, value in extra.items() if value}, "key": key}
