"""The events of the dialogue log.

Each records an input, or a decision made at that time. Nothing is recomputed when a log is loaded, so a log stays
valid when its agent changes. `at` is Unix time.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .citations import Citations, Retrieval
from .completion import Usage
from .redaction import REDACTION_MASK, redact_secrets
from .results import Outcome, TextEnum, WriteSignal


class Status(TextEnum):
    ANSWER = "answer"
    QUESTION = "question"
    CONFIRM = "confirm"
    ACTION = "action"
    HANDOFF = "handoff"
    PENDING_APPROVAL = "pending_approval"
    GAVE_UP = "gave_up"


class ReportPolicy(TextEnum):
    """When a report is part of the reply."""

    ALWAYS = "always"
    UNLESS_STATED = "unless_stated"  # omitted if the model's validated answer reports the success
    UNLESS_ANSWERED = "unless_answered"  # omitted if the model answers


@dataclass(frozen=True, slots=True)
class Header:
    """The first line of a log, which identifies the dialogue."""

    id: str
    agent: str
    seed: str  # random; tokens and idempotency keys derive from it, so they are equal in every worker
    context: Mapping[str, Any] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)
    timezone: str | None = None  # the customer's, if it differs from the agent's


# Not frozen, which would triple the cost of construction. An event is never changed once it is in the log.
@dataclass(slots=True)
class Event:
    at: float


@dataclass(slots=True)
class Imported(Event):
    """A message from another chatbot's history. `role` is user, assistant or tool."""

    role: str
    text: str
    action: str | None = None  # of the call that a tool result belongs to
    args: Mapping[str, Any] | None = None


@dataclass(slots=True)
class Received(Event):
    """A customer message was queued."""

    text: str
    message_id: str | None = None
    sent_at: float | None = None


@dataclass(slots=True)
class Taken(Event):
    """The oldest queued message starts a turn. If it `continues` the previous request, the two are joined."""

    continues: bool = False


@dataclass(slots=True)
class Staged(Event):
    """An extraction enters a stage: init, plan, reason, struct, validate, and last done or failed."""

    stage: str


@dataclass(slots=True)
class Generated(Event):
    """The model's raw output.

    `prompt` is the fingerprint of the prompt prefix, and `offered` the next steps that the request listed.
    """

    text: str
    finish_reason: str = "stop"
    usage: Usage | None = None
    seconds: float = 0.0
    model: str = ""
    prompt: str = ""
    offered: tuple[str, ...] = ()


@dataclass(slots=True)
class Called(Event):
    """The output proposes a call.

    `drift` lists the tolerated format deviations, `risk` is the model's own estimate, and `secret` names the arguments
    to mask.
    """

    thought: str | None
    action: str
    args: Mapping[str, Any]
    drift: tuple[str, ...] = ()
    risk: str = "low"
    secret: tuple[str, ...] = ()

    @property
    def shown_args(self) -> Mapping[str, Any]:
        return {name: REDACTION_MASK if name in self.secret else value for name, value in self.args.items()}

    def redact(self, text: str) -> str:
        """Mask this call's secret arguments in `text`."""
        return redact_secrets(text, [self.args.get(name) for name in self.secret])


@dataclass(slots=True)
class Drafted(Event):
    """The output proposes an answer."""

    thought: str | None
    answer: str
    drift: tuple[str, ...] = ()
    engine_text: str = ""  # the suffix of `answer` that the engine substituted, such as quoted sentences
    citations: Citations = ()


@dataclass(slots=True)
class Deferred(Event):
    """The output defers the answer to the next one, as its protocol allows. `message` requests that answer."""

    message: str


@dataclass(slots=True)
class Corrected(Event):
    """The last output was rejected, and `message` tells the model why.

    `kind` is format, arguments, grounding, condition, repeat or figure; `fault` is the error code.
    """

    kind: str
    fault: str
    message: str


@dataclass(slots=True)
class Warned(Event):
    """A circuit breaker is about to trip."""

    breaker: str
    message: str


@dataclass(slots=True)
class Tripped(Event):
    """A circuit breaker tripped. The model gets one more call, in which it may only answer."""

    breaker: str
    message: str


@dataclass(slots=True)
class Checked(Event):
    """The call's preconditions hold. `variables` are the columns that its messages, rules and handler use."""

    variables: Mapping[str, Any]


@dataclass(slots=True)
class Refused(Event):
    """A precondition failed, or with `is_error` could not be evaluated. The call did not run.

    `message` is for the customer. `evidence` is the part that counts as a source, if that differs.
    """

    message: str
    evidence: str | None = None
    is_error: bool = False


@dataclass(slots=True)
class Held(Event):
    """The call awaits the customer's confirmation."""

    token: str
    risk: str


@dataclass(slots=True)
class Approved(Event):
    """The held call was confirmed. `by` is token or message; a message is dequeued.

    `follow_up` is the question or request that came with the yes.
    """

    by: str
    follow_up: str = ""


@dataclass(slots=True)
class Declined(Event):
    """The held call will not run. `by` is token or message; `why` is refused or expired."""

    by: str
    why: str


@dataclass(slots=True)
class Reminded(Event):
    """The confirmation question is repeated: the oldest waiting message predates it, or `is_unclear`."""

    is_unclear: bool = False


@dataclass(slots=True)
class Dispatched(Event):
    """The call passed validation. `to` is handler, customer or host. `defaults` override the arguments for a host."""

    to: str
    risk: str = "low"
    defaults: Mapping[str, Any] | None = None
    risk_declared: bool = True
    call_id: str | None = None  # set if the schema or the defaults change the canonical identity


@dataclass(slots=True)
class Started(Event):
    """The handler is about to run. A log that ends here was interrupted inside the handler."""


@dataclass(slots=True)
class Observed(Event):
    """The call's result. `evidence` is the part that counts as a source, if that differs from `text`."""

    status: Outcome
    text: str
    seconds: float = 0.0
    evidence: str | None = None
    retrieval: Retrieval | None = None
    signal: WriteSignal = WriteSignal.SUCCESS
    variables: Mapping[str, Any] | None = None  # as the write's transaction read them, if they differ from `Checked`


@dataclass(slots=True)
class Reported(Event):
    """The engine's report of a write, which precedes the next reply. `outcome` is None if the call did not run."""

    action: str
    text: str
    outcome: Outcome | None = None
    policy: ReportPolicy = ReportPolicy.ALWAYS


@dataclass(slots=True)
class Concluded(Event):
    """The engine ends the turn with its own text, without the model."""

    status: Status
    text: str
    reason: str | None = None


@dataclass(slots=True)
class Replied(Event):
    """The reply to the customer. `figures` maps each figure in it to its source."""

    status: Status
    text: str
    reason: str | None = None
    figures: Mapping[str, str] | None = None


@dataclass(slots=True)
class Compacted(Event):
    """From here on, the model sees its last `keep` exchanges verbatim and `summary` in place of the earlier ones.

    With no summary, all exchanges stay. With a `limit`, the open message is truncated to that many tokens.
    """

    keep: int
    summary: str
    limit: int | None = None


# The host's inputs, and what results from them


@dataclass(slots=True)
class Notified(Event):
    """Something happened outside the dialogue."""

    text: str
    event_id: str | None = None


@dataclass(slots=True)
class FactsChanged(Event):
    """`facts` replaces the earlier facts."""

    facts: Mapping[str, Any]


@dataclass(slots=True)
class ContextChanged(Event):
    """`context` replaces the earlier context. `by` is host or action; `verified` names the keys that actions set."""

    by: str
    context: Mapping[str, Any]
    verified: tuple[str, ...] = ()
    is_new_customer: bool = False


@dataclass(slots=True)
class Aborted(Event):
    """An input of the host ends the turn. A pending call does not run."""


@dataclass(slots=True)
class HandoffStarted(Event):
    """An operator takes over."""


@dataclass(slots=True)
class Forwarded(Event):
    """The oldest queued message is dequeued for the operator."""


@dataclass(slots=True)
class OperatorReplied(Event):
    text: str
    message_id: str | None = None


@dataclass(slots=True)
class HandoffEnded(Event):
    """The model takes over again."""


@dataclass(slots=True)
class ApprovalRequested(Event):
    """The call is set aside until an approver decides. A repeated `token` means that it was already waiting."""

    token: str
    risk: str


@dataclass(slots=True)
class ApprovalResolved(Event):
    """The approver's decision. It suspends a pending call. An approved call follows as a new `Called`."""

    token: str
    approve: bool
    approver: str


@dataclass(slots=True)
class Resumed(Event):
    """The call that `ApprovalResolved` suspended is pending again."""


@dataclass(slots=True)
class Vetoed(Event):
    """A validator of the host rejected the call or the answer. A `Corrected` follows."""

    reason: str


@dataclass(slots=True)
class Resized(Event):
    """From here on, requests fit `window` tokens, which the model reported or an overflow implied."""

    window: int
