"""Finds, converts and runs GGUF models with the `local` extra."""
