"""The known servers: their context window, and the request fields that apply a constraint."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from ...core.completion import Constraint
from .compatibility import DISABLE_GRAMMAR, GRAMMAR_FIELDS, SKIP_GRAMMAR_ONCE, USE_JSON_OBJECT, Fallbacks, omit_field
from .effects import RequestBody

# The default of Ollama on small machines and of LM Studio. Both truncate a longer request without an error.
ASSUMED_CONTEXT_WINDOW = 4096
# In the order: vLLM and SGLang, OpenRouter, Groq, Mistral, llama.cpp (inside `meta`).
_CONTEXT_WINDOW_KEYS = ("max_model_len", "context_length", "context_window", "max_context_length", "n_ctx")


class ServerCapabilities(NamedTuple):
    name: str = ""
    grammar_fields: tuple[str, ...] = ()  # the candidates to probe
    extra_fields: tuple[tuple[str, object], ...] = ()  # added to every request
    # The server ends a stream with [DONE] when another request arrives, and closes it instead of sending an error.
    has_unreliable_streams: bool = False
    truncates_silently: bool = False
    context_window: int | None = None  # tokens, as the server reports them


UNKNOWN_SERVER = ServerCapabilities()
LLAMA_CPP = ServerCapabilities("llama.cpp", ("grammar",))
OLLAMA = ServerCapabilities("Ollama", truncates_silently=True)
_CAPABILITIES_BY_OWNER = {
    "llamacpp": LLAMA_CPP,
    "library": OLLAMA,
    "organization_owner": ServerCapabilities("LM Studio", truncates_silently=True),
    "vllm": ServerCapabilities("vLLM", ("structured_outputs",)),
    "sglang": ServerCapabilities("SGLang", ("ebnf",)),
    # The default repeat_penalty of 1.1 penalizes copying an identifier.
    "me": ServerCapabilities("llama-cpp-python", ("grammar",), (("repeat_penalty", 1.0),), has_unreliable_streams=True),
}


def identify_server(listing: bytes, model_name: str) -> ServerCapabilities:
    """`listing` is the body of GET /models. A single-model server accepts any `model_name`."""
    try:
        models = {model["id"]: model for model in json.loads(listing)["data"]}
        matches = [models[name] for name in _list_aliases(model_name) if name in models][:1]
        (owner,) = {model.get("owned_by") for model in matches or models.values()}
        server = _CAPABILITIES_BY_OWNER.get(owner, UNKNOWN_SERVER)
        if not matches and len(models) > 1:
            return server
        (model,) = matches or models.values()
        if server is UNKNOWN_SERVER and _is_ollama_model(model):
            return OLLAMA
        return server._replace(context_window=_find_context_window(model) or _find_context_window(model.get("meta")))
    except (ValueError, TypeError, LookupError, RecursionError):
        return UNKNOWN_SERVER


def _list_aliases(model_name: str) -> tuple[str, ...]:
    return model_name, f"{model_name}:latest"  # Ollama's default tag


def _is_ollama_model(model: dict[str, Any]) -> bool:
    """Outside its library, Ollama lists a model as `owner/name:tag` or `host/owner/name:tag`."""
    name_match = re.fullmatch(r"(?:[^/]+/)?([^/]+)/[^/]+:[^/]+", model["id"])
    return bool(name_match and name_match[1] == model.get("owned_by") and not _find_context_window(model))


def _find_context_window(fields: Any) -> int | None:
    values = map(fields.get, _CONTEXT_WINDOW_KEYS) if isinstance(fields, dict) else ()
    return next((value for value in values if type(value) is int and value > 0), None)


def parse_llama_cpp_window(body: bytes) -> int | None:
    """`body` is from GET /props. Its `n_ctx` is the context window of one slot."""
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        return _find_context_window(json.loads(body)["default_generation_settings"])
    return None


def parse_ollama_window(body: bytes, model_name: str) -> int | None:
    """`body` is from GET /api/ps, which lists the loaded models."""
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        models = json.loads(body)["models"]
        return _find_context_window(
            next((model for model in models if model["name"] in _list_aliases(model_name)), None)
        )
    return None


def get_fields_to_probe(server: ServerCapabilities, constrain: bool | None) -> tuple[str, ...]:
    return server.grammar_fields or (GRAMMAR_FIELDS if constrain else ())


def build_grammar_fields(field: str, grammar: str) -> RequestBody:
    return {field: {"grammar": grammar} if field == "structured_outputs" else grammar}


def build_constraint_fields(constraint: Constraint, grammar_field: str | None, fallbacks: Fallbacks) -> RequestBody:
    if constraint.grammar and grammar_field and DISABLE_GRAMMAR not in fallbacks and SKIP_GRAMMAR_ONCE not in fallbacks:
        return build_grammar_fields(grammar_field, constraint.grammar())
    if not constraint.schema or omit_field("response_format") in fallbacks:
        return {}
    if USE_JSON_OBJECT in fallbacks:
        return {"response_format": {"type": "json_object"}}
    schema = {"name": "reply", "schema": dict(constraint.schema())}
    return {"response_format": {"type": "json_schema", "json_schema": schema}}
