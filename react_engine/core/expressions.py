"""Side-effect-free expressions in Python syntax, evaluated by `simpleeval`, for the rules in an action file.

Numbers are decimals, so 0.1 + 0.2 == 0.3. Text next to a number or a date is converted to that type, because SQLite
and JSON store both as text.
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Collection, Mapping
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from typing import Any

from .settings import format_unknown_name

_CONSTANTS = {"true": True, "false": False, "null": None}
_BOOLEAN_TEXTS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}
_DECIMAL_TEXT = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")  # a leading zero marks an identifier
_TIME_TEXT = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?")
_CLOCK_NAMES = ("now", "today")
_COMPARISONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,  # not identity: SQLite returns true as 1, and equal strings may be distinct objects
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
}
_ALLOWED_NODES = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Load, ast.Call, ast.List, ast.Tuple, ast.Subscript, ast.IfExp),
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.USub, ast.BinOp, ast.Compare),
    *(ast.In, ast.NotIn, *_COMPARISONS, *_ARITHMETIC),
)


class ExpressionError(Exception):
    """An expression cannot be evaluated. The message quotes no value, since one may be a secret."""


class Expression:
    def __init__(self, source: str) -> None:
        """Raise ValueError if `source` is not an expression, or uses an unsupported construct."""
        self.source = " ".join(source.splitlines()).strip()
        try:
            self._tree = ast.parse(self.source, mode="eval")
        except (SyntaxError, RecursionError) as error:
            raise ValueError(f"{self.source!r} is not an expression such as `status == 'paid'`: {error}") from None
        nodes = list(ast.walk(self._tree))
        for node in nodes:
            _validate_node(node, self.source)
        callees = {node.func for node in nodes if isinstance(node, ast.Call)}
        names = {node.id for node in nodes if isinstance(node, ast.Name) and node not in callees}
        self.names = frozenset(names.difference(_CONSTANTS, _CLOCK_NAMES))
        self._tree.body = _wrap_conditions(self._tree.body, is_condition=True)

    def validate_names(self, input_names: Collection[str], variable_names: Collection[str] | None) -> None:
        """Raise ValueError for an undefined or ambiguous name. `variable_names` is None if the columns are unknown."""
        if variable_names is None:
            return
        if unknown_names := self.names.difference(input_names, variable_names):
            raise ValueError(format_unknown_name("name", min(unknown_names), [*input_names, *variable_names]))
        if ambiguous_names := self.names.intersection(input_names, variable_names):
            name = min(ambiguous_names)
            raise ValueError(f"{name} is both a column and a parameter or context value; rename it with AS")

    def evaluate(self, values: Mapping[str, Any], now: datetime) -> bool:
        """Raise ExpressionError on failure. A value with no time zone is read in the zone of `now`."""
        from simpleeval import EvalWithCompoundTypes, InvalidExpression

        if missing_names := self.names - values.keys():
            raise ExpressionError(f"{self.source!r}: {format_unknown_name('name', min(missing_names), values)}")
        zone = now.tzinfo
        clock = {"now": now, "today": now.date()}
        functions: dict[str, Any] = {name: partial(function, zone) for name, function in _FUNCTIONS.items()}
        functions |= {"now": lambda: now, "today": now.date, "bool": _to_boolean}
        evaluator = EvalWithCompoundTypes(_build_operators(zone), functions, {**_CONSTANTS, **clock, **values})
        try:
            return bool(evaluator.eval(self.source, self._tree.body))
        except (InvalidExpression, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            types = ", ".join(f"{name} is {type(values[name]).__name__}" for name in sorted(self.names))
            raise ExpressionError(f"{self.source!r} raised {type(error).__name__} ({types})") from None

    def __repr__(self) -> str:
        return f"Expression({self.source!r})"


def _wrap_conditions(node: ast.expr, is_condition: bool) -> ast.expr:
    """Wrap each operand that is used as a condition in a call of `_to_boolean`."""
    if isinstance(node, ast.BoolOp):
        return ast.BoolOp(node.op, [_wrap_conditions(value, is_condition) for value in node.values])
    for name, child in ast.iter_fields(node):
        if isinstance(child, ast.expr):
            is_negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
            setattr(node, name, _wrap_conditions(child, is_negated or name == "test"))
        elif isinstance(child, list):
            child[:] = [_wrap_conditions(item, False) if isinstance(item, ast.expr) else item for item in child]
    return ast.Call(ast.Name("bool", ast.Load()), [node], []) if is_condition else node


def _to_boolean(value: Any) -> bool:
    if not isinstance(value, str):
        return bool(value)
    text = value.strip().lower()
    return bool(Decimal(text)) if _DECIMAL_TEXT.fullmatch(text) else _BOOLEAN_TEXTS.get(text, bool(text))


def _validate_node(node: ast.AST, source: str) -> None:
    if not isinstance(node, _ALLOWED_NODES):
        raise ValueError(f"{source!r} uses the Python construct {type(node).__name__}, which an expression cannot")
    if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) not in (*_FUNCTIONS, *_CLOCK_NAMES):
        raise ValueError(format_unknown_name("function", name, [*_FUNCTIONS, *_CLOCK_NAMES]))
    if isinstance(node, ast.Compare):
        # ('unpaid') is a string, not a tuple, and it contains 'paid'.
        for comparison, operand in zip(node.ops, node.comparators, strict=True):
            if isinstance(comparison, (ast.In, ast.NotIn)) and isinstance(operand, ast.Constant):
                raise ValueError(f"{source!r} needs a list after `in`: write [{ast.unparse(operand)}]")


def _to_decimal(value: Any) -> Decimal:
    if isinstance(value, float):
        return Decimal(f"{value:.15g}")  # drops the binary rounding error of a sum that a database computed
    return Decimal(value)


def _to_datetime(zone: tzinfo | None, value: Any) -> datetime:
    if isinstance(value, str):
        value = datetime.fromisoformat(value.replace("Z", "+00:00"))
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float, Decimal))


def _unify_types(zone: tzinfo | None, left: Any, right: Any) -> tuple[Any, Any]:
    operands = (left, right)
    if left is None or right is None:
        return operands
    if any(isinstance(operand, (date, timedelta)) for operand in operands):
        left, right = (_to_datetime(zone, item) if isinstance(item, (str, date)) else item for item in operands)
        if all(map(_has_time_of_day, operands)):  # in one zone, Python would ignore a daylight saving transition
            return left.astimezone(timezone.utc), right.astimezone(timezone.utc)
        return _to_duration_factor(left), _to_duration_factor(right)
    if any(map(_is_number, operands)):
        return _to_decimal(left), _to_decimal(right)
    return operands


def _has_time_of_day(value: Any) -> bool:
    return isinstance(value, datetime) or (isinstance(value, str) and ":" in value)


def _to_duration_factor(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else value


def _parse_text_operands(zone: tzinfo | None, left: Any, right: Any) -> tuple[Any, Any]:
    """Read two texts as numbers, or else as dates. As text, '90.00' would be greater than '100.00'."""
    try:
        return Decimal(left), Decimal(right)
    except ArithmeticError:
        return _to_datetime(zone, left), _to_datetime(zone, right)


def _is_time(value: Any) -> bool:
    return isinstance(value, time) or (isinstance(value, str) and bool(_TIME_TEXT.fullmatch(value)))


def _to_time(zone: tzinfo | None, value: Any) -> time:
    if isinstance(value, time):
        return value
    if _is_time(value):
        return time.fromisoformat(value if value[2] == ":" else f"0{value}")
    if not _has_time_of_day(value):
        raise TypeError("the operand has no time of day")
    return _to_datetime(zone, value).time()


def _is_date(value: Any) -> bool:
    is_date_text = isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)
    return bool(is_date_text) or (isinstance(value, date) and not isinstance(value, datetime))


def _is_temporal(value: Any) -> bool:
    return isinstance(value, date) or (isinstance(value, str) and bool(re.match(r"\d{4}-\d\d-\d\d($|[T ]\d)", value)))


def _convert_compared_operands(zone: tzinfo | None, left: Any, right: Any, is_equality: bool) -> tuple[Any, Any]:
    operands = (left, right)
    if any(map(_is_time, operands)) and all(_is_time(item) or _is_temporal(item) for item in operands):
        return _to_time(zone, left), _to_time(zone, right)
    if any(map(_is_date, operands)) and all(map(_is_temporal, operands)):  # a date stands for the whole day
        return _to_datetime(zone, left).date(), _to_datetime(zone, right).date()
    if any(isinstance(item, bool) for item in operands):
        left, right = (_BOOLEAN_TEXTS.get(item.lower(), item) if isinstance(item, str) else item for item in operands)
    if not (isinstance(left, str) and isinstance(right, str)):
        return _unify_types(zone, left, right)
    is_decimal = all(map(_DECIMAL_TEXT.fullmatch, operands))
    return operands if is_equality and not is_decimal else _parse_text_operands(zone, left, right)


def _apply_operator(zone: tzinfo | None, function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if function in _COMPARISONS.values():
        return function(*_convert_compared_operands(zone, left, right, function in (operator.eq, operator.ne)))
    if isinstance(left, str) and isinstance(right, str):
        return function(*_parse_text_operands(zone, left, right))
    result = function(*_unify_types(zone, left, right))
    is_whole_day = isinstance(result, datetime) and result.time() == time() and any(map(_is_date, (left, right)))
    return result.date() if is_whole_day else result


def _contains_item(zone: tzinfo | None, item: Any, container: Any) -> bool:
    if isinstance(container, (list, tuple)):
        return any(_apply_operator(zone, operator.eq, item, member) for member in container)
    return item in container


def _build_operators(zone: tzinfo | None) -> dict[type, Callable[..., Any]]:
    return {
        **{node: partial(_apply_operator, zone, function) for node, function in (_COMPARISONS | _ARITHMETIC).items()},
        ast.In: partial(_contains_item, zone),
        ast.NotIn: lambda item, container: not _contains_item(zone, item, container),
        ast.Not: operator.not_,
        ast.USub: lambda value: -value if isinstance(value, timedelta) else -_to_decimal(value),
    }


def _round_half_up(value: Any, digit_count: int = 0) -> Decimal:
    return _to_decimal(value).quantize(Decimal(10) ** -digit_count, ROUND_HALF_UP)


def _list_numbers(arguments: tuple[Any, ...]) -> list[Decimal]:
    return [_to_decimal(item) for item in (arguments[0] if len(arguments) == 1 else arguments)]


def _select_extreme(select: Callable[[list[Any]], Any], zone: tzinfo | None, *arguments: Any) -> Any:
    """Implement `min` and `max` for numbers, dates, times and durations."""
    items = arguments[0] if len(arguments) == 1 else arguments
    if all(map(_is_temporal, items)):
        values: list[Any] = [_to_datetime(zone, item) for item in items]
    elif all(map(_is_time, items)):
        values = [_to_time(zone, item) for item in items]
    else:
        values = [item if isinstance(item, timedelta) else _to_decimal(item) for item in items]
    index = values.index(select(values))
    return values[index].date() if _is_date(items[index]) else values[index]


# Each takes the time zone first.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "days": lambda _, count: timedelta(days=float(count)),
    "hours": lambda _, count: timedelta(hours=float(count)),
    "minutes": lambda _, count: timedelta(minutes=float(count)),
    "date": lambda zone, value: _to_datetime(zone, value).date(),
    "datetime": _to_datetime,
    "weekday": lambda zone, value: _to_datetime(zone, value).isoweekday(),
    "hour": lambda zone, value: _to_datetime(zone, value).hour,
    "decimal": lambda _, value: _to_decimal(value),
    "abs": lambda _, value: abs(value if isinstance(value, timedelta) else _to_decimal(value)),
    "round": lambda _, *arguments: _round_half_up(*arguments),
    "min": partial(_select_extreme, min),
    "max": partial(_select_extreme, max),
    "sum": lambda _, *numbers: sum(_list_numbers(numbers)),
    "len": lambda _, value: len(value),
    "lower": lambda _, text: text.lower(),
}
