"""Extracts the figures of a text.

Rules run from the most specific to the most general, and each masks its matches, so that the 31 of a date is not
also parsed as a quantity. A rule runs only if the text has a word of its category. Every pattern is bounded or
anchored at the start of a token, so extraction takes linear time.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from re import Match

from ..lexicon import Lexicon
from . import dates, identifiers, quantities
from .figure import Figure, FigureKey
from .units import PERIOD_TAG, UNITLESS_TAG

LIST_ITEM_PATTERN = r"""
    (?m: ^[ \t>#*_|]{0,12} (?: \(?\d{1,2} (?:[.)](?!\d)|、) | [<han:numbers><han:scales>]{1,2}、 ) )"""
_INLINE_ITEM = r"(?: (?<![^\s:;。,，；]) \(? | (?m:^)\|[ ]? ) (\d\d?) (?: [.)、](?!\d) | [ ]?\| )"
_IMPLIED = r"""(?<![a-z]) (?: <en:implied> | <en:implied_weekdays> | <en:implied_hours> | <en:relative_days> ) (?![a-z])
    | <zh:implied> | <zh:implied_weekdays> | <zh:implied_hours> | <zh:relative_days>"""
_MASK_CHARACTER = "\0"

ExtractionRule = Callable[[Match[str], Lexicon], "list[Figure] | None"]


@cache
def _get_half_width_table() -> dict[int, int]:
    # Not the full-width comma, which separates clauses: 100，200 is two numbers.
    table = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if code != 0xFF0C}
    return table | {0xA0: 32, 0x3000: 32, 0x2011: ord("-"), 0x130: ord("i")}


def normalize_text(text: str, lexicon: Lexicon) -> str:
    """Convert `text` to lowercase and half width, preserving every index."""
    if not text.isascii():
        text = lexicon.patterns["(?<=[０-９])，(?=[０-９]{3})"].sub(",", text).translate(_get_half_width_table())
    return text.lower()


def extract_figures(original_text: str, lexicon: Lexicon, *, is_source: bool) -> list[Figure]:
    """If `is_source`, also extract implied values, such as 2 for "both", and skip no idioms with digits."""
    categories = lexicon.detect_categories(
        original_text if original_text.isascii() else normalize_text(original_text, lexicon)
    )
    if not categories or (not is_source and categories <= {"implied", "period", "marked", "hour"}):
        return []
    text = normalize_text(original_text, lexicon)
    figures: list[Figure] = []

    def apply_rule(template: str, rule: ExtractionRule) -> None:
        nonlocal text
        segments = []
        position = 0
        for match in lexicon.patterns[template].finditer(text):
            parsed_figures = rule(match, lexicon) if match.start() >= position else None
            if parsed_figures is not None:
                figures.extend(parsed_figures)
                end = max(match.end(), parsed_figures[-1].end if parsed_figures else 0)
                segments += [text[position : match.start()], _MASK_CHARACTER * (end - match.start())]
                position = end
        if segments:
            text = "".join(segments) + text[position:]

    has_digits = "digits" in categories
    has_english = "english" in categories
    has_chinese = "chinese" in categories
    if "implied" in categories:
        figures += [_parse_implied_figure(match, lexicon) for match in lexicon.patterns[_IMPLIED].finditer(text)]
    if "email" in categories:
        apply_rule(identifiers.EMAIL_PATTERN, identifiers.parse_email)
    if has_digits or has_chinese:
        apply_rule(LIST_ITEM_PATTERN, _skip_match)
    if not is_source:
        if has_digits:
            apply_rule(_INLINE_ITEM, _build_numbering_rule(text, lexicon))
            apply_rule("<idioms:digits>", _skip_match)
        if has_english:
            apply_rule(r"\b<idioms:english>", _skip_match)
    if has_chinese:
        apply_rule("<idioms:chinese>", _skip_match)
    if has_digits and lexicon.patterns[r"\d[-/.]\d"].search(text):
        apply_rule(dates.ISO_DATE_PATTERN, dates.parse_iso_date)
        apply_rule(dates.NUMERIC_DATE_PATTERN, dates.parse_numeric_date)
    if "month" in categories:
        parse_named_date = partial(
            dates.parse_named_month_date, original_text="" if original_text.islower() else original_text
        )
        apply_rule(dates.DAY_FIRST_PATTERN, parse_named_date)
        apply_rule(dates.MONTH_FIRST_PATTERN, parse_named_date)
    if "weekday" in categories:
        apply_rule(dates.WEEKDAY_PATTERN, dates.parse_weekday)
    if has_digits and lexicon.patterns[r"\d:\d"].search(text):
        apply_rule(dates.CLOCK_TIME_PATTERN, dates.parse_time)
    if "marked" in categories and (has_digits or has_chinese):
        apply_rule(dates.CHINESE_DATE_PATTERN, partial(dates.parse_named_month_date, original_text=""))
        apply_rule(dates.CHINESE_HOUR_PATTERN, dates.parse_time)
    if "hour" in categories and (has_digits or has_english):
        apply_rule(dates.HOUR_PATTERN, dates.parse_time)
    if has_digits:
        if is_source:
            figures += map(dates.parse_timestamp, lexicon.patterns[dates.TIMESTAMP_PATTERN].finditer(text))
        apply_rule(identifiers.MASKED_NUMBER_PATTERN, identifiers.parse_masked_number)
        if lexicon.patterns[r"\d (?: [-_]?[a-z] | (?<=[a-z_-]\d) )"].search(text):
            apply_rule(identifiers.CODE_PATTERN, identifiers.parse_code)
        if lexicon.patterns[r"\d (?: [-) ][ (]?\d | \.\d{1,4}\.\d )"].search(text):
            apply_rule(identifiers.GROUPED_DIGITS_PATTERN, identifiers.parse_grouped_digits)
        if has_chinese:
            apply_rule(r"(?=<percent_before>)" + quantities.CHINESE_NUMBER_PATTERN, quantities.parse_chinese_number)
        apply_rule(quantities.DIGITS_PATTERN, quantities.parse_digits)
    if has_english:
        apply_rule(quantities.ENGLISH_NUMBER_PATTERN, quantities.parse_english_number)
    if has_chinese:
        apply_rule(quantities.CHINESE_NUMBER_PATTERN, quantities.parse_chinese_number)
    if is_source and ("period" in categories or "implied" in categories):
        apply_rule(quantities.ARTICLE_PATTERN, quantities.parse_article)
    if len(figures) > 1:
        figures.sort(key=lambda figure: figure.start)
    if "weekday" in categories:
        _pair_weekdays(figures)
    if not is_source:
        for figure in figures:
            if figure.unit == "times" and original_text[figure.end + 1 : figure.end + 6].lstrip(" *")[:1].isupper():
                figure.unit = "count"  # 2x Desk Lamp, but not 2x zoom
                figure.required_keys.append((UNITLESS_TAG, figure.value))
            elif (
                "period" in categories
                and figure.required_keys
                and figure.value is not None
                and figure.unit in ("", "count")
            ):
                figure.required_keys.append((PERIOD_TAG, figure.value))  # Days left: 7
    return figures


def _pair_weekdays(figures: list[Figure]) -> None:
    """A weekday next to a date must match that date."""
    for index, figure in enumerate(figures):
        if figure.weekday is not None:
            neighbors = [other for other in figures[max(index - 1, 0) : index + 2] if other.dates and other.dates[0][2]]
            figure.adjacent_dates = [
                other for other in neighbors if max(other.start - figure.end, figure.start - other.end) <= 2
            ]
            if figure.adjacent_dates:
                figure.required_keys = [
                    ("weekday", figure.weekday, *day[1:]) for other in figure.adjacent_dates for day in other.dates
                ]
                figure.provided_keys += figure.required_keys


def _skip_match(match: Match[str], lexicon: Lexicon) -> list[Figure]:
    return []


def _build_numbering_rule(text: str, lexicon: Lexicon) -> ExtractionRule:
    """Within a line, "1) … 2) …" is numbering only if it counts up from 1."""
    sequence_offsets: list[int] = []
    item_offsets: set[int] = set()
    for match in lexicon.patterns[_INLINE_ITEM].finditer(text):
        if match[1] == "1":
            sequence_offsets = []
        if int(match[1]) == len(sequence_offsets) + 1:
            sequence_offsets.append(match.start())
        item_offsets.update(sequence_offsets if len(sequence_offsets) > 1 else ())
    return lambda match, lexicon: [] if match.start() in item_offsets else None


def _parse_implied_figure(match: Match[str], lexicon: Lexicon) -> Figure:
    word = match[0]
    data = lexicon.data
    keys: list[FigureKey] = [("weekday", int(day)) for day in data["implied_weekdays"].get(word, ())]
    if word in data["implied"]:
        value = float(data["implied"][word])
        keys += [(UNITLESS_TAG, value), ("share", value)] if value else [value]
    if word in data["implied_hours"]:
        keys += dates.build_time_keys(int(data["implied_hours"][word]), 0, None)
    if word in data["relative_days"]:
        keys.append(("relative", int(data["relative_days"][word])))
    return Figure(*match.span(), [], keys)
