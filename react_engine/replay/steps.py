"""The common representation of every recording and replay.

A step is one input of the state machine, with the events that it caused before the next input.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..core import events
from .expectations import Expectation

USER_STEP = "user"
MODEL_STEP = "model"
RESULT_STEP = "result"
CONFIRMATION_STEP = "verdict"
HISTORY_STEP = "history"
HOST_STEP = "host"
LOG_SOURCE = "log"
TRANSCRIPT_SOURCE = "transcript"
MESSAGES_SOURCE = "messages"

_STEP_KINDS = {
    events.Received: USER_STEP,
    events.Generated: MODEL_STEP,
    events.Observed: RESULT_STEP,
    events.Imported: HISTORY_STEP,
    events.Approved: CONFIRMATION_STEP,
    events.Declined: CONFIRMATION_STEP,
    events.Notified: HOST_STEP,
    events.FactsChanged: HOST_STEP,
    events.ContextChanged: HOST_STEP,
    events.HandoffStarted: HOST_STEP,
    events.OperatorReplied: HOST_STEP,
    events.HandoffEnded: HOST_STEP,
    events.ApprovalResolved: HOST_STEP,
}

MODEL_ERROR = "model_error"  # as the reason of a `Concluded` event


@dataclass(slots=True, eq=False)
class ReplayStep:
    kind: str
    input_event: Any
    line: int = 0
    timestamp: float = 0.0  # the time at which the input was processed, or 0 if it was not recorded
    # In a log, the type of the preceding event. It locates a message that arrived between two ticks.
    previous_event_type: type[events.Event] | None = None
    previous_event_count: int = 0  # the events of that type since the previous input

    parsed_event: events.Called | events.Drafted | None = None
    correction: events.Corrected | None = None
    breaker: str | None = None
    executor: str | None = None  # the receiver of the call that was dispatched in this step
    precedes_model_error: bool = False  # the next model call failed, and the engine ended the turn
    reply: events.Replied | None = None
    veto: events.Vetoed | None = None
    precondition_events: tuple[events.Checked | events.Refused, ...] = ()
    verified_context: Mapping[str, Any] | None = None  # the context after a result that `sets_context`
    approval_token: str | None = None  # of the approval that the step requested

    expectations: tuple[Expectation, ...] = ()
    recorded_step: ReplayStep | None = None  # of a replayed step: the recorded step that supplied its input
    has_ungrounded_figures: bool = False  # the step is an answer with an untraceable figure

    @property
    def call(self) -> events.Called | None:
        """The call, if it passed validation."""
        return self.parsed_event if isinstance(self.parsed_event, events.Called) and not self.correction else None

    @property
    def refusal(self) -> events.Refused | None:
        return next((event for event in self.precondition_events if isinstance(event, events.Refused)), None)

    def convert_to_user_message(self) -> None:
        """Convert an `Observation:` that holds the customer's reply to a question, as action examples allow."""
        self.kind = USER_STEP
        self.input_event = events.Received(0, self.input_event.text)


@dataclass(slots=True)
class Recording:
    path: Path
    source_format: str
    steps: list[ReplayStep]
    line: int = 1
    last_line: int = 1
    list_index: int | None = None  # the index in a JSON array of dialogues; None if it has lines of its own
    id: str = ""
    agent: str = ""
    origin: str = ""  # the author of the model outputs
    day: date | None = None
    context: Mapping[str, Any] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)
    header: events.Header | None = None
    is_extraction: bool = False
    raw_json: Any = None  # of an imported dialogue: the JSON value that contains it
    notes: list[str] = field(default_factory=list)
    expectations: tuple[Expectation, ...] = ()  # assertions on the whole dialogue
    skipped: Mapping[str, int] = field(default_factory=dict)  # the messages and parts that were not read, by kind

    @property
    def name(self) -> str:
        return f"{self.path}#{self.id}" if self.id else str(self.path)


def is_input_event(event: events.Event) -> bool:
    if type(event) not in _STEP_KINDS:  # the usual case, and the cheapest test
        return False
    if isinstance(event, (events.Approved, events.Declined)):
        return event.by == "token"
    return not isinstance(event, events.ContextChanged) or event.by == "host"


def count_trailing_events(log: Sequence[events.Event]) -> int:
    """Count the events since the last input that have the type of the last event."""
    outputs = takewhile(lambda event: not is_input_event(event), reversed(log))
    return sum(type(event) is type(log[-1]) for event in outputs)


def apply_event(steps: list[ReplayStep], event: events.Event, line: int = 0) -> None:
    """Append an input event as a new step. Record any other event in the last step."""
    event_type = type(event)
    if event_type is events.Aborted:  # replaying the host input that follows causes it again
        return
    if is_input_event(event):
        steps.append(ReplayStep(_STEP_KINDS[event_type], event, line, event.at))
        return
    step = steps[-1]
    step.timestamp = event.at
    if event_type in (events.Taken, events.Started):  # frequent, and they set nothing else
        return
    if isinstance(event, (events.Called, events.Drafted)):
        step.parsed_event = event
    elif isinstance(event, events.Replied):
        step.reply = event
    elif isinstance(event, events.Dispatched):
        step.executor = event.to
    elif isinstance(event, events.Corrected):
        step.correction = event
        step.has_ungrounded_figures = event.kind == "figure"
    elif isinstance(event, (events.Checked, events.Refused)):
        step.precondition_events += (event,)
        if isinstance(event, events.Refused):  # also possible after the dispatch, in the write's transaction
            step.executor = None
    elif isinstance(event, events.ContextChanged):
        step.verified_context = event.context
    elif isinstance(event, events.Vetoed):
        step.veto = event
    elif isinstance(event, events.ApprovalRequested):
        step.approval_token = event.token
    elif isinstance(event, events.Tripped):
        step.breaker = event.breaker
    elif isinstance(event, events.Concluded):
        step.precedes_model_error = event.reason == MODEL_ERROR


def is_approval(confirmation: ReplayStep) -> bool:
    """An approval that arrived after the token expired counts as an approval."""
    return isinstance(confirmation.input_event, events.Approved) or confirmation.input_event.why == "expired"


def group_turns(steps: Iterable[ReplayStep]) -> list[list[ReplayStep]]:
    """Split `steps` at each user message. History belongs to the turn that follows it."""
    turns: list[list[ReplayStep]] = []
    for step in steps:
        if not turns or (step.kind in (USER_STEP, HISTORY_STEP) and turns[-1][-1].kind != HISTORY_STEP):
            turns.append([])
        turns[-1].append(step)
    return turns


def iter_executed_calls(
    steps: Iterable[ReplayStep], question_actions: Container[str] = ()
) -> Iterator[tuple[ReplayStep, events.Called]]:
    """Yield each call that ran, with the step that proposed it. Questions count only for `question_actions`."""
    proposal = None
    for step in steps:
        if isinstance(step.parsed_event, events.Called):
            proposal = (step, step.parsed_event)
        if proposal and step.executor and (step.executor != "customer" or proposal[1].action in question_actions):
            yield proposal


def get_last_reply(turn: Sequence[ReplayStep]) -> events.Replied | None:
    return next((step.reply for step in reversed(turn) if step.reply), None)
