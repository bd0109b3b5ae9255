"""Reports the progress of indexing: as a progress bar if standard error is a terminal, and in the log."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DISPLAY_DELAY = 2.0  # seconds; shorter work shows no progress bar

logger = logging.getLogger(__name__)


@contextmanager
def track_progress(description: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Yield a function that adds to the completed count. The log gets one record for each tenth of `total`."""
    if not total:
        yield lambda count: None
        return
    from tqdm import tqdm

    completed = 0

    def advance(count: int) -> None:
        nonlocal completed
        if 10 * (completed + count) // total > 10 * completed // total:
            logger.info("%s: %d of %d %ss", description, completed + count, total, unit)
        completed += count
        progress_bar.update(count)

    with tqdm(desc=description, total=total, unit=unit, delay=DISPLAY_DELAY, disable=None) as progress_bar:
        yield advance
