"""Exact arithmetic on expressions as people and models write them.

- Nothing is passed to `eval`. The text is parsed into postfix operations, which are evaluated as fractions.
- A non-terminating result has 28 significant digits. Halves round away from zero, as on an invoice.
- `200 - 10%` takes a tenth of 200, as a desk calculator does. `10 % 3` is a remainder.
- Length, nesting and size are limited, so every expression is evaluated or rejected in bounded time.
"""

from __future__ import annotations

import math
import operator
import re
import unicodedata
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation, Overflow
from fractions import Fraction
from typing import Literal

from ..errors import UsageError

MAX_LENGTH = 4000
MAX_DEPTH = 50
MAX_DIGITS = 100  # before the decimal point
_MAX_BITS = 2000  # a longer denominator is rounded
_SIGNIFICANT_DIGITS = 28

# Operands that convert units, and so need no source: halves, weeks, years, days, hours, percent, kilo, kibi.
UNIT_CONSTANTS = frozenset(map(Decimal, (0, 1, 2, 7, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600)))

CalculationErrorCode = Literal["division_by_zero", "too_large", "bad_expression"]


class CalculationError(UsageError, ValueError):
    """An expression cannot be evaluated. `error_code` is the cause."""

    def __init__(self, error_code: CalculationErrorCode) -> None:
        super().__init__(error_code)
        self.error_code = error_code


def calculate(expression: str) -> Decimal:
    """Evaluate an expression such as `15% of $1,299.00`."""
    stack: list[Fraction] = []
    try:
        for name, argument_count in _ExpressionParser(expression).postfix_operations:
            if argument_count:
                stack[-argument_count:] = [_enforce_size_limit(_OPERATIONS[name](*stack[-argument_count:]))]
            else:
                stack.append(_enforce_size_limit(Fraction(name)))
    except ZeroDivisionError:
        raise CalculationError("division_by_zero") from None
    except Overflow:
        raise CalculationError("too_large") from None
    except InvalidOperation:  # the root of a negative number
        raise CalculationError("bad_expression") from None
    return _to_normalized_decimal(stack[0])


def extract_operands(expression: str) -> list[str]:
    """Return the numbers of `expression` with their separators and percent signs, or [] if it cannot be parsed."""
    try:
        return _ExpressionParser(expression).literals
    except CalculationError:
        return []


def _to_decimal(value: Fraction, digits: int) -> Decimal:
    return Context(digits, ROUND_HALF_UP).divide(value.numerator, value.denominator)


def _to_normalized_decimal(value: Fraction) -> Decimal:
    is_terminating = 10**MAX_DIGITS % value.denominator == 0
    whole_digits = len(str(abs(int(value))))
    text = f"{_to_decimal(value, 2 * MAX_DIGITS if is_terminating else max(_SIGNIFICANT_DIGITS, whole_digits + 2)):f}"
    return Decimal(text.rstrip("0").rstrip(".") if "." in text else text)


def _enforce_size_limit(value: Fraction) -> Fraction:
    if abs(value) >= 10**MAX_DIGITS:
        raise CalculationError("too_large")
    return value if value.denominator.bit_length() <= _MAX_BITS else round(value, 3 * MAX_DIGITS)


def _compute_power(base: Fraction, exponent: Fraction) -> Fraction:
    bits = max(base.numerator.bit_length(), base.denominator.bit_length())
    if not base or (exponent.denominator == 1 and bits * abs(exponent) <= 10 * _MAX_BITS):
        return base ** (exponent.numerator if base else (exponent > 0) - (exponent < 0))
    # More digits than `_to_normalized_decimal` treats as terminating, so that sqrt(2)^2 evaluates to 2.
    context = Context(MAX_DIGITS + 40, Emin=-MAX_DIGITS, Emax=MAX_DIGITS)
    result = context.power(_to_decimal(base, context.prec), _to_decimal(exponent, context.prec))
    return Fraction(Context(MAX_DIGITS + 20).plus(result))


def _round_half_up(value: Fraction, digits: Fraction = Fraction(0)) -> Fraction:
    if digits.denominator != 1 or abs(digits) > MAX_DIGITS:
        raise CalculationError("bad_expression")
    scale = Fraction(10) ** int(digits)
    return math.floor(abs(value) * scale + Fraction(1, 2)) / scale * (-1 if value < 0 else 1)


_OPERATIONS: dict[str, Callable[..., Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": lambda a, b: Fraction(a // b),
    "mod": operator.mod,
    "^": _compute_power,
    "negate": operator.neg,
    "%": lambda a: a / 100,
    "+%": lambda a, rate: a * (1 + rate),
    "-%": lambda a, rate: a * (1 - rate),
    "off": lambda rate, a: a * (1 - rate),
    "abs": abs,
    "sqrt": lambda a: _compute_power(a, Fraction(1, 2)),
    "floor": lambda a: Fraction(math.floor(a)),
    "ceil": lambda a: Fraction(math.ceil(a)),
    "round": _round_half_up,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "sum": lambda *values: sum(values, Fraction(0)),
}
_MAX_ARGUMENT_COUNTS = {"abs": 1, "sqrt": 1, "floor": 1, "ceil": 1, "round": 2}
_OPERATOR_ALIASES = {"×": "*", "x": "*", "·": "*", "of": "*", "的": "*", "÷": "/", "−": "-", "–": "-", "**": "^"}
_OPERATOR_WORDS = {
    "multiplied by": "*", "times": "*", "divided by": "/", "plus": "+", "minus": "-",
    "乘以": "*", "乘": "*", "除以": "/", "加上": "+", "加": "+", "减去": "-", "减": "-",
}  # fmt: skip
_CURRENCY = r"(?:us|hk)?[$¥€£₹₩]|usd|eur|gbp|cny|rmb|元"
_TOKEN = rf"""(?ax) \s* (?:
    (?P<number> (?: [1-9]\d{{0,2}} (?:,\d{{3}})+ (?!\d) | \d+ | (?=\.\d) ) (?:\.\d+)? (?:e[-+]?\d+)? )
  | (?P<mod> (?<=\S)%(?=[\d(]) | (?<=\s)%\s+(?=[\d(]) )
  | (?P<currency> {_CURRENCY} )
  | (?P<sign> \*\* | // | round|min|max|abs|sqrt|sum|floor|ceil|mod|off|of | \S ) )"""


def _tokenize_expression(expression: str) -> list[str]:
    if len(expression) > MAX_LENGTH:
        raise CalculationError("too_large")
    # NFKC alone would turn 5² into 52.
    text = re.sub("[⁰¹²³⁴-⁹]+", r"^\g<0>", expression)
    text = unicodedata.normalize("NFKC", text).lower().strip().rstrip("=? ")
    text = re.sub("|".join(_OPERATOR_WORDS), lambda match: _OPERATOR_WORDS[match[0]], text)
    # In max(100,200) the comma separates arguments. In max(1,200, 900) only a comma with a space does.
    has_spaced_commas = ", " in text
    tokens: list[str] = []
    enclosing_functions = [""]
    for match in re.finditer(_TOKEN, text):
        token = "mod" if match["mod"] else match["number"] or match["sign"]
        if token in ("(", "["):
            enclosing_functions.append(enclosing_functions[-1] if token == "[" else "".join(tokens[-1:]))
        elif token in (")", "]") and len(enclosing_functions) > 1:
            enclosing_functions.pop()
        follows_currency = text[match.start() - 1] in "$¥€£₹₩"
        if (
            match["number"]
            and enclosing_functions[-1] in ("min", "max", "sum")
            and not (has_spaced_commas or follows_currency or ",0" in token)
        ):
            tokens += re.split("(,)", token)
        elif token:
            tokens.append(_OPERATOR_ALIASES.get(token, token))
    return tokens


class _ExpressionParser:
    """Recursive descent. Each postfix operation is an operator and its arity, or a number and 0."""

    def __init__(self, expression: str) -> None:
        self.postfix_operations: list[tuple[str, int]] = []
        self.literals: list[str] = []
        self._remaining_tokens = ["", *reversed(_tokenize_expression(expression))]
        self._depth = 0
        self._parse_sum()
        self._expect_token("")

    def _accept_token(self, *tokens: str) -> str | None:
        return self._remaining_tokens.pop() if self._remaining_tokens[-1] in tokens else None

    def _expect_token(self, token: str) -> None:
        if self._accept_token(token) is None:
            raise CalculationError("bad_expression")

    def _parse_sum(self) -> bool:
        """Like the other parse methods, return whether the parsed expression is a bare percentage."""
        is_percentage = self._parse_product()
        while sign := self._accept_token("+", "-"):
            is_right_percentage = self._parse_product()
            self.postfix_operations.append((sign + "%" if is_right_percentage and not is_percentage else sign, 2))
            is_percentage = is_percentage and is_right_percentage
        return is_percentage

    def _parse_product(self) -> bool:
        is_percentage = self._parse_unary()
        while sign := self._accept_token("*", "/", "//", "mod", "off"):
            if sign == "off" and not is_percentage:
                raise CalculationError("bad_expression")
            self._parse_unary()
            self.postfix_operations.append((sign, 2))
            is_percentage = False
        return is_percentage

    def _parse_unary(self) -> bool:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise CalculationError("too_large")
        if sign := self._accept_token("+", "-"):
            is_percentage = self._parse_unary()
            if sign == "-":
                self.postfix_operations.append(("negate", 1))
        else:
            is_percentage = self._parse_atom()
            if self._accept_token("^"):
                self._parse_unary()
                self.postfix_operations.append(("^", 2))
                is_percentage = False
        self._depth -= 1
        return is_percentage

    def _parse_atom(self) -> bool:
        is_percentage = False
        if self._accept_token("("):
            is_percentage = self._parse_sum()
            self._expect_token(")")
        elif name := self._accept_token("min", "max", "sum", *_MAX_ARGUMENT_COUNTS):
            self._parse_function_call(name)
        else:
            self._parse_number()
        if self._accept_token("%"):
            self.postfix_operations.append(("%", 1))
            return True
        return is_percentage

    def _parse_number(self) -> None:
        token = self._remaining_tokens.pop()
        if not re.match(r"\.?[0-9]", token):
            raise CalculationError("bad_expression")
        if abs(int(token.partition("e")[2] or 0)) > MAX_DIGITS:
            raise CalculationError("too_large")
        self.postfix_operations.append((token.replace(",", ""), 0))
        self.literals.append(token + "%" if self._remaining_tokens[-1] == "%" else token)

    def _parse_function_call(self, name: str) -> None:
        self._expect_token("(")
        has_brackets = self._accept_token("[")
        self._parse_sum()
        argument_count = 1
        literal_count = len(self.literals)
        while self._accept_token(","):
            self._parse_sum()
            argument_count += 1
        if has_brackets:
            self._expect_token("]")
        self._expect_token(")")
        if argument_count > _MAX_ARGUMENT_COUNTS.get(name, argument_count):
            raise CalculationError("bad_expression")
        if name == "round":
            del self.literals[literal_count:]
        self.postfix_operations.append((name, argument_count))
