"""The `mcp` handler."""
