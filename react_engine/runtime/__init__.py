"""Runs the machine: the loop, written once, and the thin sync and async drivers that carry out its effects."""
