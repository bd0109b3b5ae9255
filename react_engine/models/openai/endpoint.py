"""The settings of one model and what is known about its server. All of the model's calls share this state."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...support.forks import ProcessLocal
from .capabilities import ASSUMED_CONTEXT_WINDOW, ServerCapabilities
from .compatibility import SKIP_GRAMMAR_ONCE, Fallbacks
from .error_classifier import RequestFailure

logger = logging.getLogger(__name__)


@dataclass
class EndpointState:
    name: str
    extra_body: Mapping[str, Any]
    constrain: bool | None
    timeout: float
    retries: int
    describe_failure: Callable[[RequestFailure], str]
    fallbacks: Fallbacks = frozenset()
    capabilities: ServerCapabilities | None = None  # None until GET /models has been answered
    reported_window: int | None = None  # tokens, from discovery or from an overflow error
    truncates_silently: bool = False
    grammar_field: str | None = None
    is_probed: bool = False
    failed_discovery_count: int = 0
    discovery_lock: ProcessLocal[threading.Lock] = field(default_factory=lambda: ProcessLocal(threading.Lock))
    _fallback_lock: ProcessLocal[threading.Lock] = field(default_factory=lambda: ProcessLocal(threading.Lock))

    @property
    def context_window(self) -> int | None:
        return self.reported_window or (ASSUMED_CONTEXT_WINDOW if self.truncates_silently else None)

    def save_fallbacks(self, fallbacks: Fallbacks) -> None:
        with self._fallback_lock.get():
            new_fallbacks = fallbacks - self.fallbacks - {SKIP_GRAMMAR_ONCE}
            self.fallbacks |= new_fallbacks
        for fallback in sorted(new_fallbacks):
            logger.info("%s: enabled compatibility fallback: %s", self.name, fallback)
