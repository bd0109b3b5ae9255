"""Parses quantities, in digits and in words.

"One" and 一 are quantities only before a unit, and other short Chinese numerals only before a unit or a classifier.
"""

from __future__ import annotations

from re import Match

from ..lexicon import Lexicon
from .figure import Figure, FigureKey
from .numerals import parse_number_words
from .units import IDENTIFIER_TAG, UNITLESS_TAG, build_quantity_figure

DIGITS_PATTERN = r"""(?=[\d.]) (?P<number> (?: \d{1,3} (?:[,'\u2009\u202f]\d{3}){1,9} (?!\d) | \d+ )
      (?:\.\d+)? (?:e[-+]\d\d?(?!\d))? | (?<![\w.])\.\d+ )
    (?: (?P<ordinal> <ordinal_endings> ) \b
      | [ ]? (?P<scale> <en:scales>\b | (?!<zh:units>) (?:<zh:floors_after>)? [<han:scales>]{1,2} \d?(?![\d.]) ) )?"""
ENGLISH_NUMBER_PATTERN = r"""(?<![a-z]) (?<![a-z]_) (?: <en:numbers> | <en:scales> ) (?!_?[a-z])
    (?: [ -] (?: <en:joiners>[ ] | <en:point>[ ] )? (?: <en:numbers> | <en:scales> ) (?![a-z]) ){0,20}"""
CHINESE_NUMBER_PATTERN = r"""
    (?: (?P<percent> <percent_before> ) | (?P<over> [<han:numbers><han:scales>]{1,4} ) <fraction> )?
    (?P<number> [<han:numbers><han:scales>] (?: (?!<zh:units>) [<han:numbers><han:scales>] ){0,30}
      (?: <zh:point> [<han:numbers>]{1,8} [<han:scales>]{0,2} )? | (?<=<fraction>) \d{1,9} (?:\.\d{1,9})? )"""
ARTICLE_PATTERN = r"(?<![a-z]) (?P<article> <articles> ) (?![a-z]) (?= [ ]? <units> )"

_LABEL = r"""(?: (?<![a-z])<en:labels> | <zh:labels> | \# ) [ :="'*<han:copulas>]* $"""
_EXACT_DIGITS = 15  # of a float


def parse_digits(match: Match[str], lexicon: Lexicon) -> list[Figure]:
    number_text = match["number"]
    scale = match["scale"]
    canonical_text = (
        number_text if number_text.isdecimal() else lexicon.patterns[r"[,'\u2009\u202f]"].sub("", number_text)
    )
    if len(canonical_text.partition(".")[0]) > _EXACT_DIGITS:
        return [Figure(*match.span(), [canonical_text], [canonical_text, *build_suffix_keys(canonical_text)])]
    value = float(canonical_text)
    precision = 10.0 ** -min(len(canonical_text.partition(".")[2]), _EXACT_DIGITS)
    if scale:
        scale = scale.lstrip("".join(lexicon.words["floors_after"]))
        for word in [scale] if scale.isascii() else scale:
            if word.isdecimal():  # 1万2
                precision /= 10
                value += int(word) * precision
            else:
                value = round(value * lexicon.number_values[word], 6)
                precision = precision * lexicon.number_values[word]
    figure = build_quantity_figure(match.string, *match.span(), value, precision, lexicon)
    if not scale and figure.unit not in ("percent", "tenths", "discount") and figure.value == value:
        figure.canonical_text = canonical_text if canonical_text.isascii() else figure.canonical_text
    if match["ordinal"]:
        figure.required_keys.append(("date", None, None, int(value)))
        figure.provided_keys = [(UNITLESS_TAG, value), figure.required_keys[-1]]
    elif number_text.isdecimal() and not scale and figure.unit in ("", "count", "year") and figure.value == value:
        _add_identifier_keys(figure, match, lexicon)
    return [figure]


def build_suffix_keys(number: str) -> list[FigureKey]:
    """Return the keys of the truncated and masked forms of `number`: "ending in 8000", 138****8000."""
    return [("tail", number[-4:]), ("masked", number[:3], number[-4:])] if len(number) > 5 else []


def _add_identifier_keys(figure: Figure, match: Match[str], lexicon: Lexicon) -> None:
    """Bare digits may also be an order number, a year or the end of a card number."""
    number = match["number"]
    text = match.string
    start = match.start()
    prefix = text[max(start - 24, 0) : start]
    word = prefix.rstrip(' *":').rpartition(" ")[2].lstrip('*("{')
    if word in lexicon.words["numbered"] and figure.unit != "year":  # "size 8" is an index, not a count
        identifier = (IDENTIFIER_TAG, figure.value)
        figure.required_keys = [figure.value, identifier]
        figure.provided_keys = [identifier, (UNITLESS_TAG, figure.value)]
        figure.unit = "name"
    if word.isalpha() and figure.unit != "year":  # iPhone 15, which may also be written as one word
        figure.required_keys.append(("named", word, number))
        figure.provided_keys.append(("named", word, number))
    if len(number) > 2:
        figure.provided_keys += [number, *build_suffix_keys(number)]
        figure.required_keys.append(number)
    if number[0] == "0" and len(number) > 1:
        figure.required_keys = [number] if len(number) > 2 else figure.required_keys
        figure.value = None
    if len(number) == 4 and figure.unit in ("", "year", "name"):
        figure.required_keys.append(("date", int(number), None, None))
        figure.provided_keys.append(("date", int(number), None, None))
        if lexicon.patterns["<tails>"].search(prefix) or text.startswith(lexicon.words["tails_after"], match.end()):
            figure.required_keys.append(("tail", number))
            figure.canonical_text = ""
            figure.rounding_range = None
    is_long = len(number) > 6 and not number.endswith("000")
    is_labelled = len(number) > 2 and lexicon.patterns[_LABEL].search(prefix)
    if figure.unit in ("", "name") and (is_long or is_labelled or figure.value is None):
        figure.canonical_text = ""
        figure.rounding_range = None


def parse_english_number(match: Match[str], lexicon: Lexicon) -> list[Figure]:
    """A run of number words may hold several numbers: "between three and five"."""
    values = lexicon.number_values
    scales = lexicon.data["scales"]
    runs: list[list[Match[str]]] = [[]]
    previous = ""
    is_fractional = False
    for token in lexicon.patterns["[a-z]+"].finditer(match.string, *match.span()):
        word = token[0]
        if word in values:
            continues_number = (
                is_fractional
                or word in scales
                or previous in scales
                or values.get(previous, 20) >= 20 > 2 * values[word]
            )
            if not continues_number:
                runs.append([])
            previous = word
        elif word in lexicon.words["point"]:
            is_fractional = True
        else:
            previous = previous if previous in scales else "zero"
            continue
        runs[-1].append(token)
    figures = []
    for run in filter(None, runs):
        value, precision = parse_number_words([token[0] for token in run], lexicon)
        figure = build_quantity_figure(match.string, run[0].start(), run[-1].end(), value, precision, lexicon)
        if value <= 1 and len(run) == 1 and figure.unit in ("", "count"):
            figure.required_keys = []
            figure.provided_keys = [(UNITLESS_TAG, value)]
        figures.append(figure)
    return figures


def parse_chinese_number(match: Match[str], lexicon: Lexicon) -> list[Figure]:
    number = match["number"]
    scales = lexicon.data["scales"]
    value, precision = (float(number), 1.0) if number[0].isdecimal() else parse_number_words(number, lexicon)
    if match["over"]:
        denominator = parse_number_words(match["over"], lexicon)[0] or 1
        share = build_quantity_figure(
            match.string, *match.span(), round(100 * value / denominator, 9), 1, lexicon, "percent"
        )
        share.provided_keys += [(UNITLESS_TAG, value), (UNITLESS_TAG, denominator)]
        share.parts = [Figure(*match.span(), [part], []) for part in (value, denominator)]
        return [share]
    figure = build_quantity_figure(
        match.string, *match.span(), value, precision, lexicon, "percent" if match["percent"] else ""
    )
    # Adjacent digits are a range: 两三天, 三五天, 二三十元.
    pair = lexicon.patterns["[<han:numbers>]{2}"].search(number)
    if (
        pair
        and figure.unit not in ("", "discount")
        and not lexicon.patterns["[<han:numbers>]{3} | <point>"].search(number)
    ):
        low, high = (lexicon.number_values[digit] for digit in pair[0])
        if 0 < low < high <= low + 2:
            bounds = (parse_number_words(number.replace(pair[0], digit), lexicon)[0] for digit in pair[0])
            parts = [build_quantity_figure(match.string, *match.span(), each, 1, lexicon) for each in bounds]
            return [Figure(*match.span(), [number], [], parts)]
    if number[0] in scales and value > 19:  # 百货, 万能
        requires_source = figure.unit == "money"
    elif len(number) == 1:
        requires_source = bool(figure.unit) and (value > 1 or figure.unit not in ("count", "tenths"))
    else:
        requires_source = bool(figure.unit) or len(number) > 2 or any(character in scales for character in number)
    if not requires_source:
        figure.required_keys = []
        figure.canonical_text = figure.canonical_text if figure.unit else ""
        figure.provided_keys = figure.provided_keys if value > 1 else [(UNITLESS_TAG, value)]
    if len(number) > 3 and not any(character in scales for character in number):  # spelled digit by digit
        identifier = "".join(str(lexicon.number_values.get(character, ".")) for character in number)
        figure.required_keys += [identifier, ("tail", identifier)]
        figure.provided_keys.append(identifier)
    return [figure]


def parse_article(match: Match[str], lexicon: Lexicon) -> list[Figure]:
    figure = build_quantity_figure(
        match.string, *match.span(), float(lexicon.data["articles"][match["article"]]), 1, lexicon
    )
    figure.required_keys = []
    figure.canonical_text = ""
    return [figure] if figure.unit not in ("", "count") else []
