"""The `{name}` placeholders of a template."""

from __future__ import annotations

import string


def parse_placeholders(template: str) -> set[str]:
    """Return the placeholder names. Raise ValueError for an unmatched brace or a format specification."""
    fields = [field for field in string.Formatter().parse(template) if field[1] is not None]
    for _, name, format_spec, conversion in fields:
        if format_spec or conversion:
            raise ValueError(f"write {{{name}}} with nothing after the name, and a brace itself twice")
    return {str(field[1]) for field in fields}
