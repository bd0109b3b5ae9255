"""A Python function as an action: its signature gives the parameters, and its docstring the description."""

from __future__ import annotations

import inspect
import logging
import re
import typing
from collections.abc import Callable, Collection
from dataclasses import fields, replace
from functools import partial
from typing import Annotated, Any, TypeVar

from ..core.actions import Action, resolve_risk
from ..core.handler_behavior import RUNS_IN_PROCESS
from ..core.parameters import Param
from ..core.results import Call, Handler, Notice, Outcome, Result
from ..core.schema.normalization import normalize_schema, upgrade_schema
from ..core.schema.validation import SchemaValidator, has_constraints
from ..core.serialization import SerializationError, to_json_data
from ..core.settings import format_unknown_name
from ..errors import UsageError
from ..support.yaml_nodes import YamlNode
from .factory import HandlerFactory, NodesByKey
from .load_context import LoadContext

logger = logging.getLogger("react_engine")

T = TypeVar("T")

_CONTEXT_MARKER = object()
_IDEMPOTENCY_KEY_MARKER = object()

Context = Annotated[T, _CONTEXT_MARKER]
"""A parameter filled from the dialogue's `context` or `secrets`, by its name. The model neither sees nor sets it."""

IdempotencyKey = Annotated[str, _IDEMPOTENCY_KEY_MARKER]
"""A parameter filled with a key that is the same for one call, however often the dialogue is resumed."""

_PRIMITIVE_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", inspect.Parameter.empty: "string"}
_SECTION = re.compile(r"^\s*(?:(?:Args|Arguments|Parameters|Returns|Raises|参数|返回)[:：]\s*$|:param )", re.M)


def build_function_action(
    function: Callable[..., Any], *, grounded: Collection[str] = (), secret: Collection[str] = (), **options: Any
) -> Action:
    option_names = [field.name for field in fields(Action)]
    if unknown_options := options.keys() - set(option_names):
        raise UsageError(format_unknown_name("option", min(unknown_options), [*option_names, "grounded", "secret"]))
    docstring = inspect.getdoc(function.func if isinstance(function, partial) else function) or ""
    description, *sections = _SECTION.split(docstring)
    grounded = [grounded] if isinstance(grounded, str) else grounded
    secret = [secret] if isinstance(secret, str) else secret
    params = []
    for parameter in _get_parameters(function):
        if not _get_injection_marker(parameter):
            docstring_entry = re.search(rf"^\s*{parameter.name}(?: \(.*?\))?[:：] *(.+)", "\n".join(sections), re.M)
            flags = {"grounded": parameter.name in grounded, "secret": parameter.name in secret}
            param = _build_param(parameter, **flags)
            params.append(
                replace(param, description=param.description or docstring_entry[1]) if docstring_entry else param
            )
    if unknown_names := {*grounded, *secret} - {param.name for param in params}:
        raise UsageError(format_unknown_name("parameter", min(unknown_names), (param.name for param in params)))
    options.setdefault("name", get_function_name(function))
    options.setdefault("description", description.strip())
    return _attach_handler(Action(params=tuple(params), **resolve_risk(options)), function)


def bind_function(action: Action, function: Callable[..., Any]) -> Action:
    """Make `function` the handler of an action from a file. The file's rules apply; the signature adds types."""
    parameters = {parameter.name: parameter for parameter in _get_parameters(function)}
    accepts_any_keyword = any(
        parameter.kind is parameter.VAR_KEYWORD for parameter in inspect.signature(function).parameters.values()
    )
    for name, parameter in parameters.items():
        if _get_injection_marker(parameter) and name in action.params_by_name:
            raise UsageError(f"{action.name}: {name} comes from the host, so it cannot also be a parameter in `call`")
        if (
            not _get_injection_marker(parameter)
            and parameter.default is parameter.empty
            and name not in {*action.params_by_name, *action.context}
        ):
            raise UsageError(f"{action.name}: the function needs {name}, which is in neither `call` nor `context`")
    params = []
    for param in action.params:
        if param.name in parameters:
            annotated_param = _build_param(parameters[param.name])
            schema = annotated_param.schema if param.schema == {"type": "string"} else param.schema
            required = param.required and annotated_param.required
            param = replace(
                param,
                schema=schema,
                type_adapter=annotated_param.type_adapter,
                validator=annotated_param.validator,
                required=required,
            )
        elif not accepts_any_keyword:
            raise UsageError(f"{action.name}: the function has no parameter {param.name}")
        params.append(param)
    return _attach_handler(replace(action, params=tuple(params), behavior=RUNS_IN_PROCESS), function)


def get_function_name(function: Callable[..., Any]) -> str:
    return str(
        getattr(function.func if isinstance(function, partial) else function, "__name__", type(function).__name__)
    )


def _get_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        signature = inspect.signature(function, eval_str=True)
    except NameError as error:
        raise UsageError(
            f"{get_function_name(function)}: {error}; a handler's types must be defined at module level"
        ) from None
    if any(parameter.kind is parameter.POSITIONAL_ONLY for parameter in signature.parameters.values()):
        raise UsageError(
            f"{get_function_name(function)}: a handler is called with keywords, so it cannot have a / among them"
        )
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise UsageError(
            f"{get_function_name(function)}: a handler must return its result; one that yields would never run"
        )
    keywords = function.keywords if isinstance(function, partial) else {}
    return [
        parameter
        for parameter in signature.parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) and parameter.name not in keywords
    ]


def _get_injection_marker(parameter: inspect.Parameter) -> object | None:
    """Also search unions: the model must not be able to set a `Context[str] | None` parameter."""
    for annotation in (parameter.annotation, *typing.get_args(parameter.annotation)):
        for marker in getattr(annotation, "__metadata__", ()):
            if marker is _CONTEXT_MARKER or marker is _IDEMPOTENCY_KEY_MARKER:
                return marker
    return None


def _build_param(parameter: inspect.Parameter, **options: Any) -> Param:
    annotation = parameter.annotation
    required = parameter.default is parameter.empty
    if isinstance(parameter.default, (str, int, float)) and type(parameter.default) in _PRIMITIVE_TYPES:
        options["default"] = parameter.default
        annotation = type(parameter.default) if annotation is parameter.empty else annotation
    if isinstance(annotation, type) and annotation in _PRIMITIVE_TYPES:
        return Param(parameter.name, {"type": _PRIMITIVE_TYPES[annotation]}, required, **options)

    from pydantic import PydanticUserError, TypeAdapter
    from pydantic.json_schema import GenerateJsonSchema

    class DecimalSchemaGenerator(GenerateJsonSchema):
        def decimal_schema(self, schema: Any) -> dict[str, Any]:
            return {"type": "string", "format": "decimal"}  # a float would lose digits

    try:
        adapter: TypeAdapter[Any] = TypeAdapter(annotation)
        schema = upgrade_schema(adapter.json_schema(schema_generator=DecimalSchemaGenerator))
    except PydanticUserError:
        raise UsageError(
            f"a model cannot give {parameter.name}, of type {annotation}: take it as Context[...]"
        ) from None
    if has_constraints(schema):
        options["validator"] = SchemaValidator(schema)
    return Param.from_schema(
        parameter.name, normalize_schema(schema), required, type_adapter=adapter.validate_python, **options
    )


def _attach_handler(action: Action, function: Callable[..., Any]) -> Action:
    parameters = _get_parameters(function)
    idempotency_key_names = [
        parameter.name for parameter in parameters if _get_injection_marker(parameter) is _IDEMPOTENCY_KEY_MARKER
    ]
    context_names = [
        parameter.name
        for parameter in parameters
        if _get_injection_marker(parameter) is _CONTEXT_MARKER or parameter.name in action.context
    ]
    # An optional parameter with no default of its own still needs a value.
    null_defaults = {
        parameter.name: None
        for parameter in parameters
        if parameter.default is parameter.empty and parameter.name in action.params_by_name
    }

    def build_arguments(call: Call) -> dict[str, Any]:
        keywords = {**null_defaults, **call.args}
        for name in context_names:
            keywords[name] = call.context[name]
        for name in idempotency_key_names:
            keywords[name] = call.idempotency_key
        return keywords

    # From a function annotated `-> None`, None means "done" and not "nothing found".
    is_procedure = inspect.signature(function).return_annotation in (None, "None")

    def convert_result(value: Any) -> Any:
        return Result.success() if is_procedure and value is None else _serialize_result(value, action)

    async def call_async_function(call: Call) -> Any:
        return convert_result(await function(**build_arguments(call)))

    handler: Handler = (
        call_async_function if is_async(function) else lambda call: convert_result(function(**build_arguments(call)))
    )
    return replace(action, handler=handler, context=tuple(dict.fromkeys([*action.context, *context_names])))


def _serialize_result(value: Any, action: Action) -> Any:
    """Runs in the handler's thread and within its timeout, because reading a lazy query or an ORM object does I/O."""
    if isinstance(value, (str, Result)) or inspect.isawaitable(value):
        return value
    try:
        data = to_json_data(value)
    except SerializationError as error:
        logger.error("%s: cannot serialize the return value (%s); return a dict, a list or a str", action.name, error)
        outcome = Outcome.FATAL_ERROR if action.is_read_only else Outcome.SUCCESS
        return Result(outcome, notice=Notice("unserializable_result", {"type": type(value).__name__}))
    return Result.success(data) if isinstance(data, str) else data


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def _build_actions(action: Action, keys: NodesByKey, front_matter: YamlNode, context: LoadContext) -> list[Action]:
    if "function" not in keys:  # `@agent.action` binds it later
        return [action]
    with keys["function"].attach_source_location():
        return [bind_function(action, context.importer.import_object(keys["function"].as_text()))]


PYTHON_FACTORY = HandlerFactory(("function",), _build_actions, knows_risk=False)
