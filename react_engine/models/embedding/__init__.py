"""Text encoders. Importing this package loads no model and no numerical library."""

from .encoder import DEFAULT_EMBEDDING_MODEL, TextEncoder, get_encoder, resolve_encoder

__all__ = ["DEFAULT_EMBEDDING_MODEL", "TextEncoder", "get_encoder", "resolve_encoder"]
