"""The `extract` command, which extracts a task's fields from files into JSON Lines or CSV."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .console import choose_model, format_json_line, model_option, print_notice

if TYPE_CHECKING:
    from ..extraction import Extractor
    from ..extraction.documents import Document
    from ..extraction.results_file import ResultsFile


@click.command("extract")
@click.argument("task")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    "-o",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .jsonl or .csv file to append to.",
)
@click.option("--text", "text_key", metavar="KEY", default="text", help="A row's column or key. Default: text.")
@click.option("--id", "id_key", metavar="KEY", help="Default: id, or else the row's number.")
@click.option("--concurrency", type=click.IntRange(1, 256), help="Texts at once. Default: 4; 1 with a local model.")
@click.option("--retry-failed", is_flag=True, help="Retry the texts that failed in --out.")
@click.option("--reuse", is_flag=True, help="Show the latest success, text and all, as an example for the next.")
@click.option("--record", type=click.Path(file_okay=False), help="Record the logs in this directory, for replay.")
@model_option
def extract_command(
    task: str,
    paths: tuple[Path, ...],
    output_path: Path | None,
    text_key: str,
    id_key: str | None,
    concurrency: int | None,
    retry_failed: bool,
    model: str | None,
    **options: Any,
) -> None:
    """Extract a task's fields from text files, directories, JSON Lines or CSV.

    TASK is a file, a directory or a bundled name. With --out, the same command resumes after an interruption. Exits 1
    if a text failed or was not processed.
    """
    from ..extraction import Extractor
    from ..extraction.batch import index_documents_by_key
    from ..extraction.documents import read_documents
    from ..extraction.results_file import ResultsFile
    from ..extraction.task_file import read_task

    arguments = read_task(task, None, {key: value for key, value in options.items() if value})
    extractor = Extractor(**arguments)
    if not (documents := index_documents_by_key(extractor, read_documents(paths, text_key, id_key))):
        raise click.UsageError("the input files contain no texts")
    if output_path and output_path.suffix.lower() not in (".jsonl", ".ndjson", ".csv"):
        raise click.BadParameter("its name must end in .jsonl or .csv", param_hint="--out")
    results_file = (
        ResultsFile(output_path, list(extractor.task.output_schema.schema["properties"])) if output_path else None
    )
    previous_statuses = {
        key: status for key, status in (results_file.statuses if results_file else {}).items() if key in documents
    }
    previous_statuses = {
        key: status for key, status in previous_statuses.items() if status == "done" or not retry_failed
    }
    status_counts = Counter(previous_statuses.values())
    pending_documents = {key: document for key, document in documents.items() if key not in previous_statuses}
    if results_file and pending_documents and (unrelated_count := len(results_file.statuses.keys() - documents.keys())):
        print_notice(
            f"{output_path} already has {unrelated_count:,} results for other texts or another schema."
            " New results are appended."
        )
    if pending_documents:
        if model or arguments["model"] is None:  # last, so that a file error is reported before a long download
            extractor.model = choose_model(model)
        _run_with_progress(
            extractor,
            pending_documents,
            results_file,
            status_counts,
            concurrency or (1 if hasattr(extractor.model, "threads") else 4),
        )
    status_counts["still to do"] = len(documents) - status_counts.total()
    summary = ", ".join(f"{count:,} {status}" for status, count in sorted(status_counts.items()) if count)
    print_notice(f"{summary}{f' ({len(previous_statuses):,} from an earlier run)' if previous_statuses else ''}.")
    if previous_statuses and not pending_documents:
        print_notice("To extract them again, as after changing the prompt or the model, give another --out.")
    raise SystemExit(int(status_counts["done"] < len(documents)))


def _run_with_progress(
    extractor: Extractor[Any],
    pending_documents: Mapping[str, Document],
    results_file: ResultsFile | None,
    status_counts: Counter[str],
    concurrency: int,
) -> None:
    import asyncio

    from tqdm import tqdm

    from ..extraction.batch import run_batch

    total = len(pending_documents) + status_counts.total()
    is_progress_hidden = not sys.stderr.isatty()
    with tqdm(
        total=total, initial=status_counts.total(), unit=" texts", leave=False, disable=is_progress_hidden
    ) as progress_bar:

        def write_result(record: Mapping[str, Any]) -> None:
            progress_bar.clear()
            if results_file:
                results_file.write_record(record)
            else:
                click.echo(format_json_line(record))
            status_counts[record["status"]] += 1
            progress_bar.update()
            progress_bar.refresh()

        def print_model_error(document: Document, error: Exception) -> None:
            progress_bar.clear()
            print_notice(f"error: {document.id}: {error}", "red")

        asyncio.run(run_batch(extractor, pending_documents, write_result, print_model_error, concurrency))
