"""Validation of the model's action calls and answers."""
