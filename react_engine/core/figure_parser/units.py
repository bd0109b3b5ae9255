"""Builds the figure of a number from its unit and the adjacent words.

- A number keeps its unit: "5 hours" supports neither "5 days" nor "$5", but it does support "300 minutes".
  A bare number supports any unit, unless its field name implies one, as `weight_kg` and `fee` do.
- Signs are ignored: a refund of -20 supports "20".
- A rounded figure is supported by any value that rounds to it at the precision shown. Zeros before the point
  count as exact, unless the figure is hedged ("about 1,700") or scaled ("1.7 thousand").
"""

from __future__ import annotations

from ..lexicon import TIME_UNITS, Lexicon
from .figure import Figure, FigureKey

# Tags for a value whose unit was dropped. Periods have their own, because they are frequent in policies.
UNITLESS_TAG = "some"
PERIOD_TAG = "period"
MONEY_TAG = "money"
FIELD_TAG = "field"
IDENTIFIER_TAG = "name"  # "size: 500" may be millilitres, but not days or dollars

_SUFFIX_PATTERN = r"""[*_]{0,2} (?P<floor> <floors_after> )? (?P<half> [ ]<en:half> | .<zh:half>(?=[^\W\d]) )? [ -]?
    (?: (?P<unit> <en:units>(?![a-z]) | <zh:units> ) (?P<more> <zh:half> | \d(?![\d.]) | [<han:numbers>](?!\w) )?
      | (?P<plural> (?! <not_plurals>\b ) [a-z]{2,20}[a-rtv-z]s\b ) )?
    [ ]? (?P<hedge> <hedges_after> )?"""
# In `price_per_kg` and `sales_30_days`, the last word is not the unit of the value.
_FIELD_UNIT = r"(?: (?<![a-z]) (?<!per[_ ]) (?<!\d[_ ]) <en:field_units> | <zh:field_units> ) $"
_RANGE = r"[ ]? <ranges> [ ]? (?P<upper> \d[\d,.]{0,15} | [<han:numbers><han:scales>]{1,8} | <en:numbers>\b )"


def build_quantity_figure(
    text: str, start: int, end: int, value: float, precision: float, lexicon: Lexicon, unit: str = ""
) -> Figure:
    """`precision` is the value of one unit in the last digit written."""
    words = lexicon.words
    pattern = lexicon.patterns[_SUFFIX_PATTERN]
    prefix = text[start - 16 if start > 16 else 0 : start].rstrip(' *":')
    suffix = pattern.match(text, end)
    assert suffix  # every part of the pattern is optional
    floor, half, word, fraction, plural, hedge = suffix.groups()
    if prefix.endswith(words["currencies"]):
        unit = "money"
        prefix = prefix.rstrip("".join(sign for sign in words["currencies"] if len(sign) == 1) + " *")
    elif word:
        unit = unit or lexicon.units[word]
        if unit == "times" and text[end] == " ":  # 2 x Desk Lamp, 30 x 20
            unit = "count"
    elif plural and value <= 100 and precision == 1:
        unit = unit or "count"
    elif text[end : end + 9].lstrip().startswith(words["ranges"]):  # 3 to 5 days
        upper = lexicon.patterns[_RANGE].match(text, end)
        upper_suffix = upper and pattern.match(text, upper.end())
        unit = unit or lexicon.units.get(upper_suffix["unit"] if upper_suffix else "", "")
        if upper and unit and upper["upper"] == text[start:end]:  # "7 to 7 days" is no range
            return Figure(start, upper.end(), [("range", value)], [("range", value)])

    is_field = not unit and ":" in text[max(start - 3, 0) : start]
    if is_field and (field_name := lexicon.patterns[_FIELD_UNIT].search(prefix)):
        unit = lexicon.data["field_units"][field_name[0]]

    if half or (fraction in words["half"] and unit != "count"):
        value = value + 0.5
        precision = 0.1
        end = suffix.end("half" if half else "more")
    elif fraction and word in words["tenths_follow"]:  # 九块九
        value = round(value + int(lexicon.number_values.get(fraction, fraction)) / 10, 6)
        precision = 0.1
        end = suffix.end("more")

    canonical_text = str(int(value)) if value % 1 == 0 else f"{value:.9f}".rstrip("0").rstrip(".")
    figure = Figure(start, end, [value], [value], (), value, canonical_text, unit)
    if unit in ("percent", "tenths", "discount"):
        figure.end = suffix.end("unit") if word else end
        _set_percentage_keys(figure, value)
    elif unit and unit != "count":
        sizes = lexicon.data["sizes"].get(unit, {unit: 1})
        amounts: list[FigureKey] = [(kind, round(value * float(size), 9)) for kind, size in sizes.items()]
        figure.required_keys += (
            amounts if unit in TIME_UNITS or unit == "money" else [*amounts, (IDENTIFIER_TAG, value)]
        )
        tag = PERIOD_TAG if unit in TIME_UNITS else MONEY_TAG if unit == "money" else UNITLESS_TAG
        figure.provided_keys = [*amounts, (tag, value)]
        if is_field:  # an answer may repeat the field without a unit
            figure.provided_keys.append((FIELD_TAG, value))
    else:
        figure.required_keys.append((UNITLESS_TAG, value))
        if not unit:
            figure.required_keys += [(MONEY_TAG, value), (FIELD_TAG, value)]
        if unit:
            figure.provided_keys = [(UNITLESS_TAG, value)]
        elif prefix.endswith(words["minor_units"]):
            figure.provided_keys += [("money", round(value / 100, 9)), (UNITLESS_TAG, round(value / 100, 9))]
        elif precision < 1 and prefix.endswith(words["prices"]):
            figure.unit = "money"
            figure.provided_keys = [(MONEY_TAG, value)]
        elif is_field and prefix.endswith(words["measure_fields"]):
            figure.provided_keys = [(UNITLESS_TAG, value), (IDENTIFIER_TAG, value)]
            if precision == 1:  # otherwise the rounding range of $17 would include a stock of 17
                figure.unit = "count"
    if text[end : end + 2].lstrip().startswith(words["day_marks"]):
        figure.required_keys.append(("date", None, None, value))
        figure.provided_keys.append(("date", None, None, value))
    if value and word in words["short_scales"]:  # $4k is 4,000, but in 4K and 5 m the letter may be a unit
        scale = int(lexicon.data["short_scales"][word])
        scaled_value = round(value * scale, 6)
        keys: list[FigureKey] = [scaled_value, ("money", scaled_value)]
        figure.parts = [
            Figure(
                start,
                suffix.end("unit"),
                keys,
                keys,
                (),
                scaled_value,
                f"{scaled_value:.0f}" if unit == "money" else "",
            )
        ]
        if unit == "money" or precision < 1 or value >= 10:
            figure.parts[0].rounding_range = (
                scaled_value - precision * scale / 2,
                scaled_value + precision * scale / 2,
            )

    is_lower_bound = floor or prefix.endswith(words["floors"]) or text[end - 2 : end - 1] in words["floors_after"]
    is_approximate = is_lower_bound or hedge or prefix.endswith(words["hedges"])
    while is_approximate and value and precision >= 1 and value % (precision * 10) == 0:
        precision *= 10
    # A small integer has no rounding range, because an unrelated value would often fall in it.
    if unit not in ("discount", "tenths") and (
        is_approximate or precision != 1 or value >= 10 or unit in ("money", "percent")
    ):
        upper_margin = 0.999 if unit == "money" and precision == 0.01 else 0.5  # a fraction of a cent may be dropped
        figure.rounding_range = (
            (value, value + precision) if is_lower_bound else (value - precision / 2, value + precision * upper_margin)
        )
    return figure


def _set_percentage_keys(figure: Figure, value: float) -> None:
    """Set the keys of 35%, 三成 or 八折, which is both 80% paid and 20% off."""
    percent = value if figure.unit == "percent" or value > 10 else value * 10
    percents = [percent, 100 - percent] if figure.unit == "discount" else [percent]
    shares: list[FigureKey] = [("share", round(each / 100, 12)) for each in percents]
    unitless_values = [round(each / scale, 12) for each in percents for scale in (100, 1)]
    figure.required_keys = [*shares, *unitless_values]
    figure.provided_keys = [*shares, *((UNITLESS_TAG, each) for each in (value, *unitless_values))]
    figure.canonical_text = figure.canonical_text + "%" if figure.unit == "percent" else str(unitless_values[0])
