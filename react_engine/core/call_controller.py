"""The ACTING and WAITING_FOR_OBSERVATION states: a call's validation, confirmation, dispatch and result."""

from __future__ import annotations

from hmac import compare_digest
from typing import Literal

from ..errors import UsageError
from . import events
from .actions import RISK_LEVELS, Action
from .approval_gate import find_queued_token, needs_approval, request_approval
from .call_identity import compute_call_id, is_id_action_dependent
from .call_inputs import convert_argument_times
from .circuit_breakers import trip_breaker
from .citations import Retrieval
from .confirmation import Confirmation, Decision
from .dialogue_state import FAILURE_OUTCOMES
from .events import Status
from .labels import humanize_name
from .outcomes import classify_value
from .precondition_gate import apply_precondition_result
from .preconditions import PreconditionResult
from .questions import format_question, get_requested_field
from .results import FINAL_OUTCOMES, Outcome, Result, to_text
from .sources import find_whole_matches
from .template_keys import CustomerKey, NoticeKey
from .turn_controller import UNKNOWN_OUTCOME, TurnController
from .turn_state import PendingCall
from .validators.action_call import validate_call, validate_incomplete_call
from .validators.grounding import extract_evidence
from .validators.violation import Violation
from .values import iter_scalar_strings, replace_lone_surrogates
from .verified_context import extract_context_values

MAX_RESULT_LENGTH = 2**20  # characters; the model is shown less, but all of it is stored and traced


class CallController:
    __slots__ = ("_agent", "_dialogue", "_spec", "_turn")

    def __init__(self, turn: TurnController) -> None:
        self._turn = turn
        self._agent = turn.agent
        self._spec = turn.agent.spec
        self._dialogue = turn.dialogue

    @property
    def action(self) -> Action:
        """The pending call's action, or a placeholder if it was removed from the agent in the meantime."""
        name = self._dialogue.current_call.call.action
        return self._spec.actions.get(name) or Action(name)

    @property
    def is_read_only(self) -> bool:
        return self._dialogue.current_call.risk == "low" and self.action.is_read_only

    # Dispatch

    def dispatch_call(self, now: float) -> bool:
        """Validate the pending call, then dispatch or hold it. Return True if its preconditions must be evaluated."""
        dialogue = self._dialogue
        pending = dialogue.current_call
        call = pending.call
        if dialogue.mid_turn_message_count and not pending.is_approved:
            dialogue.apply_event(events.Taken(now, continues=True))
            return False
        action = self.action
        is_incomplete = not pending.is_approved and bool(action.get_missing_params(call.args))
        validate = validate_incomplete_call if is_incomplete else validate_call
        if violation := validate(self._turn.validation_context, call, self._spec.get_local_date(now)):
            self.reject_call(now, violation)
            return False
        if is_incomplete:
            dialogue.apply_event(events.Dispatched(now, "customer"))
            return False
        if not action.preconditions:
            self._hold_or_dispatch(now, action)
        return bool(action.preconditions)

    def record_precondition_result(self, now: float, result: PreconditionResult) -> None:
        if apply_precondition_result(self._turn, now, self.action, result):
            self._hold_or_dispatch(now, self.action)

    def _hold_or_dispatch(self, now: float, action: Action) -> None:
        dialogue = self._dialogue
        pending = dialogue.current_call
        call = pending.call
        risk = "low" if action.executor == "customer" else max(action.risk, call.risk, key=RISK_LEVELS.index)
        if queued_token := find_queued_token(dialogue, action):
            request_approval(self._turn, now, action, queued_token)
            return
        if risk == "high" and not pending.is_approved:
            dialogue.apply_event(events.Held(now, dialogue.compute_call_digest("token"), risk))
            return
        if needs_approval(self._turn, now, action):
            request_approval(self._turn, now, action, dialogue.compute_call_digest("approval"))
            return
        defaults = None
        if action.executor == "host":
            arguments = action.apply_defaults(convert_argument_times(self._turn.agent, action, call.args))
            defaults = {
                name: value for name, value in arguments.items() if (name, value) not in call.args.items()
            } or None
        is_risk_declared = action.risk_declared or risk != "low"
        stored_id = None
        if is_id_action_dependent(call.args, action):
            stored_id = compute_call_id(call.action, call.args, action)
        dialogue.apply_event(events.Dispatched(now, action.executor, risk, defaults, is_risk_declared, stored_id))

    def reject_call(self, now: float, violation: Violation) -> None:
        """Drop the pending call and tell the model why. A customer who confirmed it is told too."""
        report = self._report_not_done(now) if self._dialogue.current_call.is_approved else None
        self._turn.record_violation(now, violation, report)

    # Pauses

    def pause_dialogue(self, now: float) -> None:
        """Log the reply that asks the customer or the host for input."""
        pending = self._dialogue.current_call
        if pending.confirmation_request:
            self._ask_for_confirmation(now, "confirm_how")
        elif pending.executor == "customer":
            question = format_question(self.action, pending.call.args, self._spec)
            self._turn.emit_reply(now, Status.QUESTION, question)
        else:
            text = self._agent.customer_messages.render_message("working")
            self._dialogue.apply_event(events.Replied(now, Status.ACTION, text))

    def process_message(self, now: float) -> None:
        """Process the oldest queued message of a paused dialogue."""
        pending = self._dialogue.current_call
        if pending.confirmation_request:
            self._process_confirmation_message(now)
        elif pending.executor == "host":
            self._abandon_host_call(now)
        else:
            # A message with no value for the requested field is a change of subject.
            is_ask_action = self.action.executor == "customer"
            pattern = self._spec.field_patterns.get(get_requested_field(pending.call.args)) if is_ask_action else None
            text = self._dialogue.inbox[0].message.text
            is_answer = pattern is None or bool(find_whole_matches(pattern, text))
            self._dialogue.apply_event(events.Taken(now, continues=is_answer))

    def _abandon_host_call(self, now: float) -> None:
        """The customer has written again, and the host has not passed the call's result."""
        action = self.action
        call = self._dialogue.current_call.call
        text = self._spec.protocol.render_template("outcomes", "unknown")
        self._dialogue.apply_event(events.Observed(now, Outcome.UNKNOWN, text, evidence=""))
        if action.risk != "low":
            report = self._agent.customer_messages.report_outcome(now, action, call, Outcome.UNKNOWN, "")
            self._dialogue.apply_event(report)
        self._dialogue.apply_event(events.Taken(now))

    # Confirmation

    def confirm_by_token(self, now: float, token: str, approve: bool) -> None:
        pending = self._dialogue.pending_call
        request = pending.confirmation_request if pending else None
        if not request or not compare_digest(request.token.encode(), str(token).encode(errors="replace")):
            raise UsageError(f"the token matches no call that awaits confirmation in {self._dialogue.header.id!r}")
        self._resolve_confirmation(now, approve, "token")

    def _ask_for_confirmation(self, now: float, template_key: CustomerKey) -> None:
        messages = self._agent.customer_messages
        question = messages.format_confirmation(
            self.action, self._dialogue.current_call.call, self._dialogue.current_call.variables
        )
        if earlier := self._get_earlier_result():
            question = messages.join_sentences([messages.describe_earlier_write(earlier), question])
        self._turn.emit_reply(now, Status.CONFIRM, messages.render_message(template_key, question=question))

    def _get_earlier_result(self) -> events.Observed | None:
        """Return the result of a write that is identical to the pending call and took effect, or may have."""
        call = self._dialogue.current_call.call
        return self._dialogue.write_results.get(compute_call_id(call.action, call.args, self.action))

    def _process_confirmation_message(self, now: float) -> None:
        dialogue = self._dialogue
        pending = dialogue.current_call
        event_index, message = dialogue.inbox[0]
        confirmation = self._parse_confirmation(message.text)
        decision = confirmation.decision
        # With timestamps in whole seconds, a message from the question's own second counts as earlier.
        sent_at = min(message.at, message.sent_at or message.at)
        predates_question = event_index < pending.question_index or sent_at < pending.question_time
        if decision is Decision.YES and predates_question:
            dialogue.apply_event(events.Reminded(now))
            self._ask_for_confirmation(now, "confirm_how")
        elif decision is Decision.YES:
            self._resolve_confirmation(now, True, "message", confirmation.follow_up)
        elif decision is Decision.NO and not confirmation.follow_up:
            self._resolve_confirmation(now, False, "message")
        elif decision is Decision.UNCLEAR and not pending.is_reminded:
            dialogue.apply_event(events.Reminded(now, is_unclear=True))
            self._ask_for_confirmation(now, "confirm_again")
        else:
            report = self._report_not_done(now)
            dialogue.apply_event(events.Taken(now))
            dialogue.apply_event(report)

    def _parse_confirmation(self, text: str) -> Confirmation:
        action = self.action
        call = self._dialogue.current_call.call
        question = self._agent.customer_messages.format_confirmation(
            action, call, self._dialogue.current_call.variables
        )
        action_text = f"{humanize_name(action.name)} {action.description}"
        values = iter_scalar_strings(list(action.apply_defaults(call.args).values()))
        return self._spec.protocol.parse_confirmation(text, question, action_text, values)

    def _resolve_confirmation(self, now: float, approve: bool, source: str, follow_up: str = "") -> None:
        dialogue = self._dialogue
        if approve and now - dialogue.current_call.question_time <= self._spec.settings.confirm_within:
            dialogue.apply_event(events.Approved(now, source, follow_up))
            return
        reason: Literal["expired", "refused"] = "expired" if approve else "refused"
        has_unknown_outcome = any(result.status is Outcome.UNKNOWN for result in dialogue.write_results.values())
        # The usual sentence says that nothing has changed.
        if dialogue.turn.writes or has_unknown_outcome or self._get_earlier_result():
            text = self._report_not_done(now).text
        else:
            text = self._agent.customer_messages.render_message(reason)
        dialogue.apply_event(events.Declined(now, source, reason))
        dialogue.apply_event(events.Concluded(now, Status.ANSWER, text))

    def _report_not_done(self, now: float) -> events.Reported:
        call = self._dialogue.current_call.call
        return self._agent.customer_messages.report_not_done(now, self.action, call, self._get_earlier_result())

    # Results

    def record_interruption(self, now: float, cause: NoticeKey, seconds: float = 0.0) -> None:
        """Record that the handler timed out or was interrupted. Only a declared read may be retried."""
        outcome = Outcome.RETRYABLE_ERROR if self.is_read_only else Outcome.UNKNOWN
        self.record_result(now, Result(outcome, self._spec.protocol.render_template("notices", cause)), seconds)

    def record_result(self, now: float, value: object, seconds: float = 0.0) -> None:
        action = self.action
        dialogue = self._dialogue
        pending = dialogue.current_call
        result = classify_value(value, action, pending.call.args, self._spec.protocol)
        result, context_values = extract_context_values(action, pending.call.args, result, dialogue.host.context)
        observation = self._build_observation(now, action, pending, result, seconds)
        dialogue.apply_event(observation)
        if context_values:
            dialogue.apply_event(dialogue.host.build_verified_context(now, context_values))
        if observation.status is Outcome.UNKNOWN:
            self._end_with_unknown_outcome(now, action)
        else:
            self._continue_after_result(action, pending, observation)

    def _build_observation(
        self, now: float, action: Action, pending: PendingCall, result: Result, seconds: float
    ) -> events.Observed:
        call = pending.call
        text = result.text if len(result.text) <= MAX_RESULT_LENGTH else f"{result.text[:MAX_RESULT_LENGTH]}…"
        text = replace_lone_surrogates(text)
        outcome = result.status
        if action.terminal and outcome is Outcome.SUCCESS:
            outcome = Outcome.HANDOFF if action.terminal == "handoff" else Outcome.TERMINAL
        attempt_count = 1
        if outcome is Outcome.RETRYABLE_ERROR:
            attempt_count += sum(key == (call.action, call.args) for key, _ in self._dialogue.turn.calls)
        rendered_text = self._agent.feedback.render_result(outcome, text, result.notice, attempt_count)

        evidence = text
        if pending.is_approved and outcome in (Outcome.SUCCESS, Outcome.TERMINAL):  # the arguments took effect
            evidence = f"{text}\n{to_text(call.shown_args)}"
            if variables := result.variables or pending.variables:
                evidence = f"{evidence}\n{to_text(variables)}"
        elif action.behavior.may_echo_arguments:
            evidence = extract_evidence(text, call.args, outcome in FAILURE_OUTCOMES, self._spec.lexicon)
        retrieval = result.retrieval
        if retrieval and self._spec.settings.extractive_answers is not None:
            retrieval = Retrieval(retrieval.passages, self._spec.settings.extractive_answers)
        stored_evidence = None if evidence == rendered_text else evidence
        return events.Observed(
            now,
            outcome,
            rendered_text,
            seconds,
            stored_evidence,
            retrieval,
            result.signal,
            None if result.variables == pending.variables else result.variables,
        )

    def _continue_after_result(self, action: Action, pending: PendingCall, observation: events.Observed) -> None:
        dialogue = self._dialogue
        now = observation.at
        outcome = observation.status
        text = observation.text
        is_final = outcome in FINAL_OUTCOMES
        if action.risk != "low" and (not is_final or action.success_message):
            variables = observation.variables or pending.variables
            dialogue.apply_event(
                self._agent.customer_messages.report_outcome(now, action, pending.call, outcome, text, variables)
            )
        if dialogue.follow_up and outcome is Outcome.TERMINAL:  # the model still has that request to answer
            dialogue.apply_event(events.Reported(now, action.name, text, Outcome.SUCCESS))
        elif is_final:
            status = Status.ANSWER if outcome is Outcome.TERMINAL else Status.HANDOFF
            dialogue.apply_event(events.Concluded(now, status, text))
            return
        self._turn.apply_circuit_breakers(now)

    def _end_with_unknown_outcome(self, now: float, action: Action) -> None:
        text = self._agent.customer_messages.render_message("unknown")
        if action.risk != "low":
            self._dialogue.apply_event(events.Concluded(now, Status.GAVE_UP, text, UNKNOWN_OUTCOME))
        else:  # it may be a read with no declared risk, so the model may still say what it has found
            self._dialogue.apply_event(events.Reported(now, action.name, text, Outcome.UNKNOWN))
            self._dialogue.apply_event(trip_breaker(now, UNKNOWN_OUTCOME, self._spec.protocol))
