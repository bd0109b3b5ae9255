"""Authenticates a request and identifies its customer.

Customer context comes only from the headers of a host that has the API key. If no key is configured, only loopback
clients are accepted, and they all get the agent's `demo` context.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from hmac import compare_digest
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request

from ..core.agent_spec import AgentSpec
from ..support.environment import read_environment

API_KEY_VARIABLE = "REACT_ENGINE_API_KEY"


@dataclass(frozen=True, slots=True)
class Caller:
    context: Mapping[str, Any]
    facts: Mapping[str, str]
    secrets: Mapping[str, str] = field(repr=False)
    conversation_id: str
    idempotency_key: str


def get_configured_api_key() -> str:
    return read_environment().get(API_KEY_VARIABLE, "").strip()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def authenticate_request(request: Request, api_key: str) -> None:
    headers = request.headers
    if api_key:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not compare_digest(token.strip().encode("latin-1"), api_key.encode()):
            raise HTTPException(401, "the API key is missing or invalid", {"WWW-Authenticate": "Bearer"})
        return
    # Reject browser requests: they have an Origin header or, after DNS rebinding, a Host that is not loopback.
    host = re.sub(r":\d+$", "", headers.get("host", "")).strip("[]")
    if "origin" in headers or not (is_loopback(host) and request.client and is_loopback(request.client.host)):
        raise HTTPException(403, f"until {API_KEY_VARIABLE} is set, web pages and other machines are refused")


def identify_caller(request: Request, spec: AgentSpec, is_authenticated: bool) -> Caller:
    headers = {name: request.headers.getlist(name) for name in request.headers}
    keys_by_header_name = {to_header_name(name): name for name in get_required_context_keys(spec)}

    def get_header(header: str) -> str:
        first_value, *other_values = headers.get(header, [""])
        if other_values:  # a proxy may have appended its header to one that the customer sent
            raise HTTPException(400, f"the header {header} is given twice")
        try:
            return first_value.encode("latin-1").decode().strip()
        except UnicodeDecodeError:
            raise HTTPException(400, f"the header {header} is not UTF-8") from None

    def get_prefixed_headers(prefix: str) -> dict[str, str]:
        names = [header.removeprefix(prefix) for header in headers if header.startswith(prefix)]
        return {
            keys_by_header_name.get(name, name.replace("-", "_")): text
            for name in names
            if (text := get_header(prefix + name))
        }

    context = get_prefixed_headers("x-context-")
    facts = get_prefixed_headers("x-fact-")
    secrets = get_prefixed_headers("x-secret-")
    if not is_authenticated and (context or facts or secrets):
        raise HTTPException(403, f"context is taken only from a host that has the API key: set {API_KEY_VARIABLE}")
    effective_context = context if is_authenticated else spec.settings.demo
    return Caller(effective_context, facts, secrets, get_header("x-conversation-id"), get_header("idempotency-key"))


def get_required_context_keys(spec: AgentSpec) -> set[str]:
    return {name for action in spec.actions.values() for name in action.context}


def to_header_name(name: str) -> str:
    return name.lower().replace("_", "-")
