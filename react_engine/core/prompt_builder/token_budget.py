"""Tracks a dialogue's share of the context window, and plans compactions. All sizes are estimated token counts.

A compaction is due when less than an eighth of the window is left for the output. It frees a third of the budget, so
that it is rare. The budget goes, in this order, to the open message, the last five results, the latest exchanges and
the summary. Only the first two may use the output's share, and the window is never exceeded.
"""

from __future__ import annotations

from typing import NamedTuple

from ..protocol import Protocol
from .compaction import HistorySummary, SummaryEntry, estimate_tokens

DEFAULT_CONTEXT_WINDOW = 128_000  # for a model that reports none, until a request overflows
MIN_DIALOGUE_TOKENS = 1024  # an overflow never shrinks the window below the prefix plus this
MIN_LAST_MESSAGE_TOKENS = 256  # the open message is never truncated below this
SUMMARY_HEADER_TOKENS = 60  # a summary's title, the date line and the acknowledgement


class CompactionPlan(NamedTuple):
    """The fields of a `Compacted` event."""

    keep: int
    summary: str
    limit: int | None


class TokenBudget:
    __slots__ = (
        "_compaction_threshold",
        "_estimate_error",
        "_exchange_sizes",
        "_fixed_tokens",
        "_hard_limit",
        "_opening_tokens",
        "_soft_limit",
        "_used_tokens",
    )

    def __init__(self, window_tokens: int, prefix_tokens: int, opening_tokens: int, is_configured: bool) -> None:
        """`opening_tokens` is the part of the first message that every summary repeats."""
        self._fixed_tokens = prefix_tokens + opening_tokens
        available_tokens = window_tokens - self._fixed_tokens
        if is_configured and available_tokens < window_tokens // 3:
            # A prefix that nearly fills the `window` setting implies that the model's real window is larger.
            available_tokens = window_tokens
        self._hard_limit = max(available_tokens, window_tokens // 4)
        self._soft_limit = self._hard_limit - window_tokens // 8
        self._compaction_threshold = self._soft_limit
        self._opening_tokens = opening_tokens
        self._used_tokens = -opening_tokens
        self._estimate_error = 0  # by how much the server's last count exceeded the estimate
        self._exchange_sizes: list[int] = []

    def get_request_size(self, open_tokens: int) -> int:
        return self._fixed_tokens + self._used_tokens + open_tokens

    def add_exchange(self, token_count: int) -> None:
        self._exchange_sizes.append(token_count)
        self._used_tokens += token_count

    def calibrate_estimate(self, server_token_count: int, open_tokens: int) -> None:
        """A count below the estimate is ignored, because the server may have truncated the request."""
        error = server_token_count - self._fixed_tokens - self._used_tokens - open_tokens
        self._estimate_error = max(min(error, self._hard_limit // 2), 0)

    def reset_sizes(self, exchange_sizes: list[int]) -> None:
        self._exchange_sizes = exchange_sizes
        self._used_tokens = sum(exchange_sizes) - self._opening_tokens
        # Content that could not be compacted must not trigger another compaction immediately.
        self._compaction_threshold = min(max(self._soft_limit, self._used_tokens * 5 // 4), self._hard_limit)

    def needs_compaction(self, open_tokens: int) -> bool:
        return self._used_tokens + open_tokens + self._estimate_error > self._compaction_threshold

    def plan_compaction(
        self, open_tokens: int, has_overflowed: bool, summary: HistorySummary, protocol: Protocol
    ) -> CompactionPlan | None:
        """Return None if nothing would shrink. `has_overflowed` means that the server rejected the request's size."""
        initial_tokens = self._used_tokens + open_tokens
        hard_limit = self._hard_limit - self._estimate_error
        target_tokens = (self._soft_limit - self._estimate_error) * 2 // 3
        if has_overflowed:
            hard_limit = min(hard_limit, initial_tokens * 2 // 3)
            target_tokens = min(target_tokens, initial_tokens // 2)
        open_limit = max(hard_limit * 3 // 4 if self._exchange_sizes else hard_limit, MIN_LAST_MESSAGE_TOKENS)
        if not self._exchange_sizes:
            return CompactionPlan(0, "", open_limit) if initial_tokens > open_limit + SUMMARY_HEADER_TOKENS else None
        is_truncated = open_tokens > open_limit
        open_tokens = min(open_tokens, open_limit)

        min_summary_tokens = hard_limit // 12
        free_tokens = hard_limit - open_tokens - SUMMARY_HEADER_TOKENS - min_summary_tokens
        kept_count, kept_tokens = self._select_exchanges(target_tokens // 2 - open_tokens, free_tokens, summary)
        results = summary.get_recent_results(kept_count)
        while results and kept_tokens + _count_result_tokens(results) > free_tokens:
            del results[0]
        verbatim_tokens = kept_tokens + _count_result_tokens(results)
        summary_limit = max(
            target_tokens - open_tokens - verbatim_tokens,
            min(target_tokens // 3, free_tokens + min_summary_tokens - verbatim_tokens),
        )
        text = summary.render_summary(kept_count, results, summary_limit, protocol)
        if open_tokens + kept_tokens + estimate_tokens(text) + SUMMARY_HEADER_TOKENS >= initial_tokens:
            return None
        return CompactionPlan(kept_count, text, open_limit if is_truncated else None)

    def _select_exchanges(self, target_tokens: int, free_tokens: int, summary: HistorySummary) -> tuple[int, int]:
        """Return the number and the total size of the latest exchanges to keep. The first may exceed the target."""
        kept_count = 0
        kept_tokens = 0
        for size in reversed(self._exchange_sizes[1:]):
            if kept_count and kept_tokens + size > target_tokens:
                break
            if kept_tokens + size + _count_result_tokens(summary.get_recent_results(kept_count + 1)) > free_tokens:
                break
            kept_count += 1
            kept_tokens += size
        return kept_count, kept_tokens


def _count_result_tokens(results: list[SummaryEntry]) -> int:
    return sum(estimate_tokens(entry.line) for entry in results)
