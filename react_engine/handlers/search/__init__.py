"""The `search` handler."""
