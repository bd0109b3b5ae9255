"""The definition of an action, from which the prompt, the parser, the validators and the grammar are compiled."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import regex

from ..errors import FormatError, UsageError
from . import values
from .expressions import Expression
from .handler_behavior import RUNS_IN_PROCESS, RUNS_ON_HOST, Executor, HandlerBehavior
from .parameters import Param, create_violation_error
from .placeholders import parse_placeholders
from .preconditions import Precondition, get_variable_names
from .results import Handler
from .schema.normalization import simplify_parameters, upgrade_schema
from .schema.validation import SchemaValidator, has_argument_constraints
from .settings import format_unknown_name
from .values import Schema

RISK_LEVELS = ("low", "medium", "high")
UNKNOWN_VALUE = "?"  # as an argument, it makes the engine ask the customer
NAME_PATTERN = r"[^\W\d][\w.-]*"

_NAME_SEPARATORS = regex.compile(r"[\\_.\s-]")


def normalize_name(name: str) -> str:
    """Return `name` in lower case, without separators."""
    return _NAME_SEPARATORS.sub("", name).casefold()


@dataclass(frozen=True)
class Conditions:
    """The `when` key. Its patterns are searched for in the customer's current request."""

    after: tuple[str, ...] = ()  # actions that must have succeeded, for the same grounded values
    says: regex.Pattern[str] | None = None
    unless: regex.Pattern[str] | None = None
    due: regex.Pattern[str] | None = None  # on a match, the action comes before any other step
    once: bool = False  # in a turn, for the same grounded values
    soft: bool = False  # all but `after` only narrow what a constrained model is offered


@dataclass(frozen=True)
class Action:
    name: str
    params: tuple[Param, ...] = ()
    description: str = ""
    handler: Handler | None = None
    behavior: HandlerBehavior = RUNS_IN_PROCESS
    risk: str = "low"
    confirm: str | None = None
    terminal: str | None = None  # "answer" or "handoff": a success ends the turn
    timeout: float | None = None  # None for the agent's, 0 for none
    context: tuple[str, ...] = ()
    redacted_values: tuple[str, ...] = field(default=(), repr=False)  # keys from the environment, masked in its results
    when: Conditions | None = None
    questions: Mapping[str, str] = field(default_factory=dict)
    success_message: str | None = None
    requests: tuple[str, ...] = ()  # sample requests, for routing
    risk_declared: bool = False  # by the author, or by a handler that knows whether it writes
    validator: SchemaValidator | None = field(default=None, compare=False, repr=False)  # of all arguments together
    nullable: tuple[str, ...] = ()  # parameters that the schema requires and allows to be null
    requires_approval: bool | str = False  # a str is an expression
    preconditions: Sequence[Precondition] = ()  # the constructor also accepts mappings with the keys of an action file
    handler_inputs: frozenset[str] = frozenset()  # the names that the handler's statement or request refers to
    sets_context: Mapping[str, str] = field(default_factory=dict)  # result field by context key; or a list of names

    def __post_init__(self) -> None:
        self._normalize_business_rules()
        if not regex.fullmatch(NAME_PATTERN, self.name):
            raise UsageError(f"{self.name!r} cannot be an action's name")
        if self.risk not in RISK_LEVELS:
            raise UsageError(f"{self.name}: risk must be low, medium or high, not {self.risk!r}")
        if self.requires_approval and self.risk == "low":  # its start must be committed, and its outcome reported
            object.__setattr__(self, "risk", "medium")
        if cast(object, self.terminal) is True:
            object.__setattr__(self, "terminal", "answer")
        if self.terminal not in (None, False, "answer", "handoff"):
            raise UsageError(f"{self.name}: terminal must be True, False or 'handoff'")
        if self.timeout is not None and not self.timeout >= 0:
            raise UsageError(f"{self.name}: timeout must be a number of seconds, or 0 for none")
        if self.confirm is not None:
            validate_confirmation_template(self.confirm, self.risk, self.template_names)
        if isinstance(self.requests, str) or not all(isinstance(request, str) for request in self.requests):
            raise UsageError(f"{self.name}: requests must be a list of sample requests")
        if self.success_message is not None:
            check_template("success_message", self.success_message, self.template_names)

    def _normalize_business_rules(self) -> None:
        items = [self.preconditions] if isinstance(self.preconditions, (str, Mapping)) else self.preconditions
        preconditions = (item if isinstance(item, Precondition) else Precondition.from_mapping(item) for item in items)
        object.__setattr__(self, "preconditions", tuple(preconditions))
        keys: Any = [self.sets_context] if isinstance(self.sets_context, str) else self.sets_context
        if not isinstance(keys, Mapping):
            object.__setattr__(self, "sets_context", {key: key for key in keys})
        if self.sets_context and (self.executor == "customer" or self.behavior.forwards_user_text):
            raise UsageError(f"{self.name}: sets_context cannot take values that a customer or a model writes")
        if shared_keys := self.sets_context.keys() & set(self.context):
            raise UsageError(f"{self.name}: {min(shared_keys)} cannot be in both context and sets_context")

    @classmethod
    def from_schema(cls, name: str, description: str, schema: Schema, **options: Any) -> Action:
        """Create an action from the JSON Schema of its arguments. With no `handler`, the host runs it."""
        upgraded = upgrade_schema(schema)
        try:
            simplified = simplify_parameters(upgraded)
            if "required" in upgraded:  # the model cannot supply a name that has no property
                upgraded["required"] = [key for key in upgraded["required"] if key in simplified["properties"]]
            if has_argument_constraints(upgraded):
                options["validator"] = SchemaValidator(upgraded)
                options["validator"].check_schema()
        except UsageError as error:
            raise UsageError(f"{name}: {error}") from None
        required = simplified.get("required", ())
        params = [
            Param.from_schema(key, subschema, key in required)
            for key, subschema in simplified.get("properties", {}).items()
        ]
        options["nullable"] = tuple(param.name for param in params if param.name in required and not param.required)
        params.sort(key=lambda param: not param.required)
        options.setdefault("behavior", RUNS_IN_PROCESS if "handler" in options else RUNS_ON_HOST)
        return cls(name, tuple(params), description, **resolve_risk(options))

    @cached_property
    def approval_expression(self) -> Expression | None:
        return Expression(self.requires_approval) if isinstance(self.requires_approval, str) else None

    @cached_property
    def executor(self) -> Executor:
        return self.behavior.executor

    @property
    def template_names(self) -> list[str] | None:
        """The placeholders that `confirm` and `success_message` may use, or None if they are unknown before a call."""
        variable_names = get_variable_names(self.preconditions)
        return None if variable_names is None else [*self.params_by_name, *variable_names]

    @cached_property
    def confirmed_variable_names(self) -> set[str]:
        return parse_placeholders(self.confirm or "").difference(self.params_by_name)

    @cached_property
    def pinned_variable_names(self) -> set[str]:
        """The variables on which a confirmation or an approval depends."""
        approval_names = self.approval_expression.names if self.approval_expression else ()
        return self.confirmed_variable_names.union(approval_names).difference(self.params_by_name, self.context)

    @cached_property
    def logged_variable_names(self) -> set[str]:
        names = self.pinned_variable_names | parse_placeholders(self.success_message or "") | self.handler_inputs
        return names - {"idempotency_key"}

    def list_params_checked_against(self, prerequisite: Action | None) -> list[Param]:
        """Return the grounded parameters whose values `prerequisite`, an action in `after`, must have been given.

        They have the name or pattern of one of its parameters. If none has, it is the first grounded parameter.
        """
        grounded_params = [param for param in self.params if param.grounded]
        if prerequisite is None or not prerequisite.params:
            return []
        patterns = {param.pattern.pattern for param in prerequisite.params if param.pattern}
        shared_params = [
            param
            for param in grounded_params
            if param.name in prerequisite.params_by_name or (param.pattern and param.pattern.pattern in patterns)
        ]
        return shared_params or grounded_params[:1]

    def get_prerequisite_values(self, prerequisite: Action | None, args: Mapping[str, Any]) -> set[str]:
        params = self.list_params_checked_against(prerequisite)
        return set(values.iter_scalar_strings([args.get(param.name) for param in params]))

    @cached_property
    def is_read_only(self) -> bool:
        """Whether a call may be retried or replayed. An undeclared risk is low, but the call may have effects."""
        return self.risk == "low" and self.risk_declared

    @cached_property
    def params_by_name(self) -> dict[str, Param]:
        return {param.name: param for param in self.params}

    @cached_property
    def required_param_count(self) -> int:
        return sum(param.required for param in self.params)

    @cached_property
    def secret_param_names(self) -> tuple[str, ...]:
        return tuple(param.name for param in self.params if param.secret)

    def can_ask_for(self, param: Param) -> bool:
        return param.required and not (param.is_selector or self.behavior.is_calculator or self.executor == "customer")

    def get_missing_params(self, args: Mapping[str, Any]) -> list[Param]:
        """Return the parameters that the customer must be asked for. `bind_arguments` omits a `?` argument."""
        if args.keys() >= self.params_by_name.keys():
            return []
        return [param for param in self.params if param.name not in args and self.can_ask_for(param)]

    def mark_missing_arguments(self, args: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return `args` with `?` for each missing argument, in the order of the parameters."""
        missing_params = self.get_missing_params(args)
        if not missing_params:
            return args
        marked = {**args, **{param.name: UNKNOWN_VALUE for param in missing_params}}
        return {name: marked[name] for name in (*self.params_by_name, *args) if name in marked}

    def get_grounded_values(self, args: Mapping[str, Any]) -> set[str]:
        """Return the values of the grounded arguments, which identify the subject of a call."""
        return set(values.iter_scalar_strings([args.get(param.name) for param in self.params if param.grounded]))

    def bind_arguments(self, positional: Sequence[Any], named: Sequence[tuple[str, Any]] = ()) -> dict[str, Any]:
        """Return the coerced arguments by parameter name. Raise FormatError if they do not fit the signature."""
        if len(positional) > len(self.params):
            raise FormatError("too_many_arguments", action=self.name)
        arguments = dict(zip(self.params_by_name, positional, strict=False))
        for name, value in named:
            if name not in self.params_by_name or name in arguments:
                error_code = "repeated_argument" if name in arguments else "unknown_argument"
                raise FormatError(error_code, action=self.name, name=name[:60])
            arguments[name] = value
        args = {}
        for param in self.params:
            value = arguments.get(param.name)
            if value in (UNKNOWN_VALUE, "？"):
                if self.can_ask_for(param):
                    continue
                value = None
            if value is None or values.is_null(value) or (isinstance(value, values.UnquotedString) and not value):
                if param.required:
                    raise FormatError("missing_argument", action=self.name, name=param.name)
                continue
            try:
                args[param.name] = param.coerce_value(value)
            except ValueError:
                raise FormatError("bad_argument", action=self.name, name=param.name) from None
        if self.executor == "customer":
            return {name: self._resolve_question_field(name, value) for name, value in args.items()}
        return args

    def _resolve_question_field(self, name: str, requested_field: Any) -> Any:
        """Match the requested field to a key of `questions`, so that `Order ID` selects `order_id`."""
        if not (normalized_name := normalize_name(str(requested_field))):
            raise FormatError("missing_argument", action=self.name, name=name)
        matches = (field for field in self.questions if normalize_name(field) == normalized_name)
        return requested_field if str(requested_field) in self.questions else next(matches, requested_field)

    def validate_arguments(self, args: Mapping[str, Any]) -> None:
        """Raise FormatError. Names are checked again, since the action may have changed while the call was pending."""
        if unknown_names := args.keys() - self.params_by_name.keys():
            raise FormatError("unknown_argument", action=self.name, name=min(unknown_names))
        for param in self.params:
            if param.name not in args:
                if param.required:
                    raise FormatError("missing_argument", action=self.name, name=param.name)
            elif error := param.find_error(args[param.name]):
                raise FormatError(error.fault, action=self.name, **error.details)
        if self.validator and (violations := self.validator.find_violations({**dict.fromkeys(self.nullable), **args})):
            error = create_violation_error(violations[0], *(() if violations[0].path else (self.name,)))
            raise FormatError(error.fault, action=self.name, **error.details)

    def apply_defaults(self, args: Mapping[str, Any]) -> Mapping[str, Any]:
        if len(args) == len(self.params):
            return args
        completed = {param.name: args.get(param.name, param.default) for param in self.params}
        return {name: value for name, value in completed.items() if value is not None}


def validate_confirmation_template(question: object, risk: str, names: Collection[str] | None) -> None:
    if not isinstance(question, str) or question.lower() in ("true", "false", "yes", "no"):
        raise UsageError("confirm is the question to ask; whether one is asked is set by risk")
    if risk != "high":
        raise UsageError("the question in confirm would never be asked: only a high risk is confirmed")
    check_template("confirm", question, names)


def validate_approval_rule(rule: object, input_names: Collection[str], variable_names: Collection[str] | None) -> None:
    """Raise UsageError unless `rule` is a bool, or an expression over `input_names` and `variable_names`."""
    if isinstance(rule, bool):
        return
    if not isinstance(rule, str):
        raise UsageError(f"requires_approval must be true, false or an expression, not {rule!r}")
    try:
        Expression(rule).validate_names(input_names, variable_names)
    except ValueError as error:
        raise UsageError(f"requires_approval: {error}") from None


def check_template(key: str, template: object, names: Collection[str] | None) -> None:
    """Raise UsageError unless `template` is text whose placeholders are all in `names`. None allows any name."""
    if not isinstance(template, str) or not template.strip():
        raise UsageError(f"{key} must be a sentence for the customer, not {template!r}")
    try:
        placeholders = parse_placeholders(template)
        if names is not None and (undefined := placeholders.difference(names)):
            raise ValueError(format_unknown_name("parameter", min(undefined), names))
    except ValueError as error:
        raise UsageError(f"{key}: {error}") from None


def resolve_risk(options: Mapping[str, Any]) -> dict[str, Any]:
    """Add `risk` and `risk_declared` to an action's options. `confirm` and `success_message` imply a write."""
    implied_risk = "high" if options.get("confirm") or options.get("success_message") else "low"
    return {"risk": implied_risk, "risk_declared": "risk" in options, **options}
