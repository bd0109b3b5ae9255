"""A model behind any OpenAI-compatible endpoint.

The constructor only reads the settings. The first call imports the `openai` package and reports a missing setting.
An instance is safe to share between threads, tasks and event loops.
"""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator, Generator, Mapping
from typing import TYPE_CHECKING, Any

from ...core.completion import Completion, Message
from ...errors import ModelError, UsageError
from ...support.environment import read_environment
from .credentials import OPENAI_URL, parse_address, redact_error_message
from .endpoint import EndpointState
from .error_classifier import RequestFailure
from .retry import run_model_call

if TYPE_CHECKING:
    from .transport import Transport

_HINTS_BY_STATUS = {401: "check OPENAI_API_KEY", 404: "check MODEL_NAME and OPENAI_BASE_URL, which usually ends in /v1"}


class OpenAIModel:
    """`name`, `base_url` and `api_key` default to MODEL_NAME, OPENAI_BASE_URL and OPENAI_API_KEY.

    - `api_key=""` sends no credentials, regardless of the environment.
    - `client`: your own sync or async `openai` client, including Azure's, instead of `base_url` and `api_key`.
    - `extra_body`: fields for every request. They override the engine's.
    - `constrain`: False sends no grammar or schema; True probes every server for grammar support, not only known ones.
    - `timeout`: the read timeout in seconds, after which the request is retried.
    - `retries`: the maximum number of retries after a transient failure, within the turn's deadline.
    """

    constrains = True

    def __init__(
        self,
        name: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        client: Any = None,
        *,
        extra_body: Mapping[str, Any] | None = None,
        constrain: bool | None = None,
        timeout: float = 120.0,
        retries: int = 3,
    ) -> None:
        if client is not None and (base_url or api_key):
            raise UsageError("client cannot be combined with base_url or api_key: set them on the client")
        if client is not None and not hasattr(client, "post"):
            raise UsageError(f"client must be one of the openai package's clients, not {type(client).__name__}")
        if timeout <= 0 or retries < 0:
            raise UsageError(f"timeout must be above 0 and retries at least 0, not {timeout=} and {retries=}")
        try:
            extra_fields = json.loads(json.dumps(dict(extra_body or {})))
        except (TypeError, ValueError) as error:
            raise UsageError(f"extra_body must be a JSON object: {error}") from None
        environment = read_environment() if not name or (client is None and (not base_url or api_key is None)) else {}
        self.name = (name or environment.get("MODEL_NAME", "")).strip()
        self._base_url = str(base_url or environment.get("OPENAI_BASE_URL", "")).strip()
        self._api_key = (environment.get("OPENAI_API_KEY", "") if api_key is None else api_key).strip()
        self._client = client
        self._is_anonymous = api_key == ""
        self._endpoint = EndpointState(self.name, extra_fields, constrain, timeout, retries, self._describe_failure)
        self._transport: Transport | None = None

    def __repr__(self) -> str:
        return f"OpenAIModel({self.name!r})"

    @property
    def context_window(self) -> int | None:
        """The server's context window in tokens. It is None before the first call, or if the server does not tell."""
        return self._endpoint.context_window

    def complete(self, messages: list[Message], **options: Any) -> Completion:
        (completion,) = self._get_transport().run_flow(run_model_call(self._endpoint, messages, options, stream=False))
        assert isinstance(completion, Completion)
        return completion

    async def acomplete(self, messages: list[Message], **options: Any) -> Completion:
        flow = run_model_call(self._endpoint, messages, options, stream=False)
        (completion,) = [item async for item in self._get_transport().arun_flow(flow)]
        assert isinstance(completion, Completion)
        return completion

    def stream(self, messages: list[Message], **options: Any) -> Generator[str | Completion]:
        """Yield text chunks, then a `Completion` with empty text. Closing the generator closes the connection."""
        return self._get_transport().run_flow(run_model_call(self._endpoint, messages, options, stream=True))

    def astream(self, messages: list[Message], **options: Any) -> AsyncGenerator[str | Completion]:
        return self._get_transport().arun_flow(run_model_call(self._endpoint, messages, options, stream=True))

    def load(self) -> None:
        """Validate the settings and import the `openai` package before the first call. No request is sent."""
        self._get_transport()

    def _get_transport(self) -> Transport:
        if self._transport is None:
            self._validate_settings()
            address = None if self._client else parse_address(self._base_url or OPENAI_URL, self._api_key)
            from .transport import Transport

            self._transport = Transport(address, self._client, self._is_anonymous)
        return self._transport

    def _validate_settings(self) -> None:
        missing_names = [] if self.name else ["MODEL_NAME"]
        if not (self._client or self._base_url or self._api_key):
            missing_names.append("OPENAI_BASE_URL or OPENAI_API_KEY (most gateways need both)")
        if missing_names:
            raise ModelError(
                f"no model is configured: set {', and '.join(missing_names)} in the environment or in .env; "
                "or set LOCAL_MODEL_PATH to run a model in this process"
            )

    def _describe_failure(self, failure: RequestFailure) -> str:
        if client := self._client:
            address = parse_address(str(client.base_url), "")
            secret_headers = [value for name, value in client.default_headers.items() if _is_secret_header(name)]
            keys = [key for key in (client.api_key, *secret_headers) if isinstance(key, str)]
        else:
            address = parse_address(self._base_url or OPENAI_URL, self._api_key)
            keys = []
        hint = f" ({_HINTS_BY_STATUS[failure.status]})" if failure.status in _HINTS_BY_STATUS and not client else ""
        return f"{self.name} at {address.url}: {redact_error_message(str(failure), (*address.secrets, *keys))}{hint}"


def _is_secret_header(header: str) -> bool:
    return any(word in header.lower() for word in ("auth", "key", "token", "secret"))
