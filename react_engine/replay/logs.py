"""Parses the engine's event log into steps with line numbers."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from ..core import event_codec, events
from ..core.states import INITIAL, get_next_state
from ..errors import FileError
from .steps import LOG_SOURCE, MODEL_STEP, Recording, apply_event, count_trailing_events, is_input_event


def parse_log(path: Path, lines: Sequence[tuple[int, str]]) -> Recording | FileError:
    line_number, text = lines[0]
    state = INITIAL
    log: list[events.Event] = []
    try:
        header = event_codec.decode_header(text)
        recording = Recording(path, LOG_SOURCE, [], line_number, lines[-1][0], None, header.id, header=header)
        recording.agent = Path(header.agent).name  # only the name, so that a log cannot select code to load
        steps = recording.steps
        for line_number, text in lines[1:]:
            event = event_codec.decode_event(text)
            step_count = len(steps)
            event_type = type(event)
            next_state = get_next_state(state, event_type)
            if next_state is None or not (steps or is_input_event(event)):
                raise ValueError(f"{event_type.__name__.lower()} cannot happen in the state {state}")
            apply_event(steps, event, line_number)
            if len(steps) > step_count and log:
                steps[-1].previous_event_type = type(log[-1])
                steps[-1].previous_event_count = count_trailing_events(log)
            state = next_state
            log.append(event)
            recording.is_extraction |= event_type is events.Staged
    except json.JSONDecodeError as error:
        # A last line truncated by a crash was never acknowledged, so it is ignored.
        if text.endswith("\n") or line_number != lines[-1][0] or len(lines) == 1:
            return FileError(path, line_number, f"not JSON: {error.msg}")
    except (ValueError, TypeError, RecursionError) as error:
        return FileError(path, line_number, str(error))
    if not steps:
        return FileError(path, line_number, "the log has no events")
    recording.context = header.context
    recording.facts = header.facts
    recording.origin = ", ".join(
        {step.input_event.model: None for step in steps if step.kind == MODEL_STEP and step.input_event.model}
    )
    return recording
