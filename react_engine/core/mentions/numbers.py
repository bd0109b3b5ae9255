"""Resolves quantities in digits and in words. The spellings are those of the figure check."""

from __future__ import annotations

from ..figure_parser.extractor import extract_figures
from ..figure_parser.figure import flatten_figures
from ..figure_parser.numerals import parse_number_words
from ..lexicon import Lexicon
from .scanner import Scanner

INTEGER = r"""(?: (?<![a-z\d.]) \d{1,4} | \b (?: <count_words> | <en:numbers> (?: [ -]<en:numbers> )? ) \b
    | (?<![<han:numbers><han:scales>]) [<han:numbers><han:scales>]{1,5} )"""


def parse_integer(text: str, lexicon: Lexicon) -> int:
    """Return the value of a match of `INTEGER`."""
    if text.isdecimal():
        return int(text)
    if text in lexicon.data["count_words"]:
        return int(lexicon.data["count_words"][text])
    return int(parse_number_words(text.replace("-", " ").split() if text.isascii() else text, lexicon)[0])


def scan_numbers(scanner: Scanner) -> None:
    scanner.apply_rule(
        "number",
        r"(?<![a-z]) <count_words> (?! [a-z] | [ ]<en:scales> )",
        lambda match, _: [scanner.get_value("count_words", match[0])],
    )
    # The prefix stops the extractor from skipping a reply such as "2." as list numbering.
    prefix = "= "
    content = scanner.unmatched.strip(" .!。")
    for figure in flatten_figures(extract_figures(prefix + scanner.unmatched, scanner.lexicon, is_source=True)):
        start = figure.start - len(prefix)
        end = figure.end - len(prefix)
        if figure.canonical_text:
            scanner.add_mention("number", (start, end), [figure.canonical_text.rstrip("%")])
        elif figure.value is not None and scanner.unmatched[start:end] == content and not content.isascii():
            scanner.add_mention("number", (start, end), [int(figure.value)])  # a lone numeral, such as 两
