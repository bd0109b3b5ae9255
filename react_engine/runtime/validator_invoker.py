"""Runs the host's validators on a call or an answer that has passed the engine's own."""

from __future__ import annotations

import logging
import time
import traceback
from functools import partial
from typing import Any

from ..core.proposal import Proposal, Validator
from ..core.redaction import redact_secrets
from ..core.results import Call
from ..core.state_machine import StateMachine
from .effects import EffectGenerator
from .handler_invoker import RunHandler

logger = logging.getLogger("react_engine")


def invoke_validators(machine: StateMachine, secret_values: list[Any]) -> EffectGenerator[None]:
    """Record the first rejection. A validator that raises, times out or returns another type rejects."""
    proposal = machine.get_proposal(time.time())
    if proposal is None:
        return
    call = Call({}, {}, "", machine.spec.settings.timeout or None)
    for validator in machine.spec.validators:
        try:
            reason = yield RunHandler(partial(_call_validator, validator, proposal), call)
            if not (reason is None or isinstance(reason, str)):
                raise TypeError(f"a validator must return None or a str with the reason, not {type(reason).__name__}")
        except Exception:
            trace = redact_secrets(traceback.format_exc(), [*secret_values, *machine.secret_arguments])
            logger.error("Validator %s failed\n%s", getattr(validator, "__name__", type(validator).__name__), trace)
            reason = ""
        if reason is not None:
            machine.reject_proposal(time.time(), redact_secrets(reason, secret_values))
            return


def _call_validator(validator: Validator, proposal: Proposal, _: Call) -> object:
    return validator(proposal)
