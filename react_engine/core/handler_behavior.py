"""How the engine treats the calls of one kind of handler. Each handler declares this once, next to its factory."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Executor = Literal["handler", "customer", "host"]


@dataclass(frozen=True, slots=True)
class HandlerBehavior:
    executor: Executor = "handler"  # who produces the result; the customer does so by answering a question
    is_calculator: bool = False  # the argument is an arithmetic expression, whose operands must be grounded
    forwards_user_text: bool = False  # another model reads the argument as the customer's text, so it must be grounded
    may_echo_arguments: bool = True  # the result may repeat the arguments, which then do not count as a source


RUNS_IN_PROCESS = HandlerBehavior()
RUNS_ON_HOST = HandlerBehavior("host")
ASKS_CUSTOMER = HandlerBehavior("customer")
