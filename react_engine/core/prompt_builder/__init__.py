"""Builds the messages of a model request within the token budget."""
