"""Parses the numbers, dates, times and identifiers of a text. Shared by the figure check and `mentions`."""
