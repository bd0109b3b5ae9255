"""An agent as an OpenAI-compatible chat endpoint. It needs the `serve` extra."""

from .app import create_app

__all__ = ["create_app"]
