"""Selects what the host's validators see: only a call or an answer that the engine's own validators accept."""

from __future__ import annotations

from copy import deepcopy

from . import events
from .call_inputs import build_native_arguments
from .proposal import Proposal
from .states import ACTING
from .turn_controller import TurnController
from .validators.action_call import validate_call


def build_proposal(turn: TurnController, now: float) -> Proposal | None:
    dialogue = turn.dialogue
    spec = turn.agent.spec
    draft = dialogue.final_event
    if isinstance(draft, events.Drafted):
        model_text = draft.answer.removesuffix(draft.engine_text)
        if turn.answer_validator.validate_answer(model_text, spec.get_local_date(now)).violation:
            return None
        return Proposal(dialogue.header.id, deepcopy(dialogue.host.context), answer=draft.answer)
    if dialogue.state is not ACTING:
        return None
    pending = dialogue.current_call
    is_superseded = dialogue.mid_turn_message_count and not pending.is_approved
    if is_superseded or validate_call(turn.validation_context, pending.call, spec.get_local_date(now)):
        return None
    action = spec.actions[pending.call.action]
    args = build_native_arguments(turn.agent, action, deepcopy(pending.call.args))
    return Proposal(dialogue.header.id, deepcopy(dialogue.host.context), action.name, args)
