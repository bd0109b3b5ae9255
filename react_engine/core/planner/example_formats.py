"""Uses the quoted examples in a parameter's description, such as "5-10 GB", as the format of its values."""

from __future__ import annotations

import re

from .language import PlannerLanguage

_FIGURE = r"\d+(?:\.\d+)?"
_QUOTED = re.compile(r'["“「]([^"”」]{1,40})["”」]')
_UNIT_TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\d_\u3400-\u9fff]+")


def list_example_formats(description: str) -> list[str]:
    """Return the examples that hold figures, with N for each figure: "5-10 GB" becomes "N-N GB"."""
    examples = (example for example in _QUOTED.findall(description) if re.search(_FIGURE, example))
    return list(dict.fromkeys(re.sub(_FIGURE, "N", example) for example in examples))


def find_formatted_values(description: str, text: str, language: PlannerLanguage) -> list[str]:
    """Return the quantities and ranges in `text` that have an example's unit, or else the examples that it repeats."""
    before, after, connector = (language.patterns[name].pattern for name in ("bound_prefix", "bound_suffix", "range"))
    examples = _QUOTED.findall(description)
    endings = (re.split(_FIGURE, example)[-1] for example in examples if re.search(_FIGURE, example))
    units = {re.sub(after, "", ending).strip() for ending in endings} - {""}
    if not units:
        return []
    unit = f"(?:{'|'.join(map(re.escape, sorted(units)))})(?![a-z])"
    range_start = rf"{_FIGURE}\s*(?:{unit})?\s*(?:{connector})\s*"
    quantity = rf"(?:(?:{before})\s*)?(?<![\d.])(?:{range_start})?{_FIGURE}\s*{unit}(?:\s*(?:{after}))?"
    quantities = re.findall(quantity, text, re.IGNORECASE)
    return quantities or [example for example in examples if example in text]


def _list_bounds(text: str, language: PlannerLanguage) -> list[str]:
    return [bound for name in ("bound_prefix", "bound_suffix") for bound in language.patterns[name].findall(text)]


def apply_example_format(value: str, description: str, language: PlannerLanguage) -> str:
    """Rewrite a figure or a range like an example with the same unit: "5 to 10 GB" becomes "5-10 GB"."""
    figures = re.findall(_FIGURE, value)
    units = set(_UNIT_TOKEN.findall(value))
    examples = [one for one in _QUOTED.findall(description) if len(re.findall(_FIGURE, one)) == len(figures)]
    examples = [one for one in examples if _list_bounds(one, language) == _list_bounds(value, language)]
    for example in sorted(examples, key=len) if figures else ():
        first, *literals = re.split(_FIGURE, example)
        example_units = set(_UNIT_TOKEN.findall(example))
        if units <= example_units or (len(figures) == 2 and example_units <= units):
            return str(first + "".join(figure + literal for figure, literal in zip(figures, literals, strict=True)))
    return value
