"""Embeddings from an OpenAI-compatible `/embeddings` endpoint."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import openai
from numpy.typing import NDArray

from ...errors import ModelError
from ...support.environment import read_environment
from ...support.proxies import get_proxy_options
from ..openai.credentials import OPENAI_URL, parse_address, parse_origin, redact_error_message

BATCH_SIZE = 10  # texts per request; DashScope rejects more
REQUEST_TIMEOUT = 60.0


class EndpointEncoder:
    """OPENAI_API_KEY is sent only to the origin of OPENAI_BASE_URL."""

    def __init__(self, model_name: str, base_url: str | None = None) -> None:
        variables = read_environment()
        configured_url = variables.get("OPENAI_BASE_URL", "").strip()
        api_key = variables.get("OPENAI_API_KEY", "").strip()
        if not (base_url or configured_url or api_key):
            raise ModelError(
                f"embedding_model {model_name!r} is neither a directory nor a hub name such as owner/model, "
                "and neither OPENAI_BASE_URL nor OPENAI_API_KEY is set"
            )
        configured_url = configured_url or OPENAI_URL
        self._is_anonymous = parse_origin(base_url or configured_url) != parse_origin(configured_url)
        self._address = parse_address(base_url or configured_url, "" if self._is_anonymous else api_key)
        self._model_name = model_name

    def encode_texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return one vector per text. The client lives for one call, so no connection is shared across `fork`."""
        address = self._address
        rows: list[list[float]] = []
        try:
            with openai.OpenAI(
                base_url=address.url,
                api_key="unused",
                default_query=address.query,
                timeout=REQUEST_TIMEOUT,
                http_client=openai.DefaultHttpxClient(**get_proxy_options()),
            ) as client:
                for start in range(0, len(texts), BATCH_SIZE):
                    rows += self._request_batch(client, texts[start : start + BATCH_SIZE])
            return np.array(rows, np.float32).reshape(len(texts), len(rows[0]))
        except (openai.OpenAIError, ValueError, TypeError, AttributeError) as error:
            cause = redact_error_message(str(error), address.secrets)
            raise ModelError(f"embedding_model {self._model_name} at {address.url}: {cause}") from None

    def _request_batch(self, client: openai.OpenAI, texts: Sequence[str]) -> list[list[float]]:
        # The package adds headers from the environment, which belong with the configured key.
        omitted = set(client.default_headers) - {"Accept", "Content-Type"} if self._is_anonymous else set()
        headers: dict[str, str | openai.Omit] = dict.fromkeys(omitted, openai.omit)
        headers["Authorization"] = self._address.authorization or openai.omit
        response = client.embeddings.create(
            model=self._model_name,
            input=[text or " " for text in texts],  # the API rejects an empty string
            encoding_format="float",
            extra_headers=headers,
        )
        if len(response.data) != len(texts):
            raise ValueError(f"the response has {len(response.data)} embeddings for {len(texts)} texts")
        return [item.embedding for item in sorted(response.data, key=lambda item: item.index)]
