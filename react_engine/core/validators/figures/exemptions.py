"""The figures that need no source, because they state no fact of the customer's case.

Each rule needs positive evidence in the figure's own sentence. Without it, the figure must be traced.
"""

from __future__ import annotations

from collections.abc import Callable

from ...figure_parser.figure import Figure
from ...lexicon import Lexicon
from .conversions import iter_conversion_factors
from .sentences import FigureContext

MAX_MODEL_NUMBER_DIGITS = 3  # "iPhone 15" and "S24" are product names, but "W4817420" is a record's identifier
MAX_UNITLESS_QUESTION_VALUE = 99  # "Is it an iPhone 15?" is exempt, but "Is 450 too much?" is not

_LONG_PERIODS = ("day", "workday", "week", "month", "year")
_DURATIONS = ("second", "minute", "hour", *_LONG_PERIODS)
_RATING_BOUNDS = (0, 1, 5, 10)
_LIST_MARKER = r"[\W\d_]*"
_IMPERATIVE = rf"""(?: ^{_LIST_MARKER} | :[ *]* ) (?: <instruction_lead_ins> [ ] )*
    (?: <en:operation_verbs> \b (?! : | [ ]<noun_markers>\b ) | (?<=[a-z][ ]) (?P<gerund> [a-z]+ ) ing\b )"""
_OPEN_IMPERATIVE = rf"""{_LIST_MARKER} (?: <instruction_lead_ins> [ ] )*
    (?! <non_verbs>\b ) [a-z]+ (?<![^s]s) (?<!ed) (?<!ing) (?<!ly) [ ]"""
_RANGE = r"out[ ]of[ ]\d | \d\d? (?: [ ]?\([^)]{1,30}\) )? [ ]? 分? (?: <ranges> | <joiners> ) [ ]? \d\d?"
_MONEY_LABEL = r"(?<![a-z]) <money_words> (?: [ ]is | [ ]of | <copulas> )? [ ]? $"
_MEASUREMENT_SUFFIX = r"(?: [ ]? <ranges> [ ]? [\d.]+ )? [ ]? (?: <measurement_suffixes> | <units> (?![a-z]) )"
_SINGLE_UNIT = r"(?: \b(?:an?|one|1|per|each|every)[ ] | (?<!\d)[一1每] [ ]? ) (?P<unit> <units> ) (?![a-z])"


def is_exempt(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    is_unitless = figure.kind == "quantity" and not figure.unit
    is_likely_amount = is_unitless and lexicon.contains_word("money_words", context.clause)
    rules = _FORM_RULES if is_likely_amount else _FORM_RULES + _SENTENCE_RULES
    return any(rule(figure, context, lexicon) for rule in rules)


def is_emergency_number(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    spelled = lexicon.patterns[r"(?<![\d-]) \d-\d-\d (?![\d-])"].search(context.clause)  # 9-1-1
    is_spelled = spelled and spelled.start() <= len(context.prefix) < spelled.end()
    digits = "".join(filter(str.isalnum, spelled[0] if spelled and is_spelled else context.text))
    if {digits, *figure.required_keys}.isdisjoint(lexicon.words["emergency_numbers"]):
        return False
    # In "911 dispatchers" the parser infers a count, so only a listed unit disqualifies the number.
    if figure.unit not in ("", "count") or lexicon.patterns[r"[ ]? <zh:units>"].match(context.suffix):
        return False
    if lexicon.patterns[_MONEY_LABEL].search(context.prefix):
        return False
    if lexicon.contains_word("emergency_words", context.sentence):
        return True
    is_possessed = lexicon.patterns[r"(?<![a-z]) <definite_words> [ ]? $"].search(context.prefix)
    if is_possessed or lexicon.patterns[r"[ ]? <money_words> (?![a-z])"].match(context.suffix):
        return False
    is_business = lexicon.contains_word("business_words", context.prefix)
    if is_business or lexicon.contains_word("case_terms", context.prefix[-12:]):
        return False
    return lexicon.contains_word("call_verbs", context.sentence.partition(context.text)[0] or context.suffix)


def _may_be_amount(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    """Whether nothing shows what a number measures. Amounts are often written without a currency: "send 500"."""
    if figure.kind != "quantity" or figure.unit or lexicon.patterns[_MEASUREMENT_SUFFIX].match(context.suffix):
        return False
    if lexicon.patterns[r"(?<![a-z]) (?: <numbered> | <menu_verbs> ) \W* $"].search(context.prefix):
        return False
    return not any(lexicon.contains_word(name, context.clause) for name in ("level_nouns", "scale_nouns"))


def _is_emergency_condition(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    """Match the threshold in "Call 911 if the pain lasts more than 15 minutes"."""
    if figure.kind != "quantity" or not lexicon.contains_word("conditionals", context.prefix):
        return False
    return bool(lexicon.patterns[r"<call_verbs> [ ]? <emergency_numbers> (?!\d)"].search(context.sentence))


def _is_technical_term(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    if figure.kind == "amount" or lexicon.contains_word("allowance_words", context.clause):
        return False
    start = len(context.prefix)
    terms = lexicon.patterns["(?<![a-z0-9]) <regex:technical_terms>"].finditer(context.clause)
    return any(term.start() <= start and start + len(context.text) <= term.end() for term in terms)


def _is_instruction(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    """Match "Unplug it for 30 seconds", but not "Wait 3 days" or "Wait 10 minutes for the refund"."""
    is_level = figure.unit == "percent" and lexicon.contains_word("level_nouns", context.clause)
    if not (figure.kind == "quantity" or is_level) or figure.unit in _LONG_PERIODS:
        return False
    if figure.unit in ("mg", "mcg") or lexicon.patterns[r"[ ]? <dose_nouns>"].match(context.suffix):
        return False
    if lexicon.contains_word("case_terms", context.sentence) or _may_be_amount(figure, context, lexicon):
        return False
    if figure.unit not in _DURATIONS and lexicon.contains_word("duration_verbs", context.prefix):
        return False
    if lexicon.patterns["<zh:operation_verbs>"].search(context.clause):
        return not lexicon.contains_word("statement_markers", context.clause)
    imperative = lexicon.patterns[_IMPERATIVE].search(context.prefix)
    if not imperative or lexicon.patterns[r": | \b<statement_words>\b"].search(context.prefix, imperative.end()):
        return False
    stem = imperative["gerund"]
    return not stem or not {stem, stem[:-1], stem + "e"}.isdisjoint(lexicon.words["operation_verbs"])


def _is_timed_imperative(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    """Match seconds or minutes after a verb outside `operation_verbs`: "Arrive 10 minutes early"."""
    if figure.unit not in ("second", "minute") or lexicon.contains_word("statement_words", context.clause):
        return False
    patterns = lexicon.patterns
    is_chinese_request = patterns[rf"{_LIST_MARKER} <request_openers>"].match(context.prefix)
    if is_chinese_request and lexicon.contains_word("statement_markers", context.clause):
        return False
    if lexicon.contains_word("earliness_words", context.clause):
        return bool(is_chinese_request or patterns[_OPEN_IMPERATIVE + r"(?: <hedges> [ ] )? $"].match(context.prefix))
    if lexicon.contains_word("case_terms", context.sentence) or lexicon.contains_word("dose_nouns", context.sentence):
        return False
    with_object = patterns[_OPEN_IMPERATIVE + r"<object_openers> \b [^:]* \b for [ ] (?: <hedges> [ ] )? $"]
    return bool(is_chinese_request or with_object.match(context.prefix))


def _is_format_hint(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    if figure.kind == "quantity":
        length = lexicon.patterns[r"(?: [ ]?<ranges>[ ]?\d+ )? [ -]? (?P<noun> <length_nouns> ) (?![a-z])"]
        if match := length.match(context.suffix):
            # 位 also counts people, as in 前面还有3位.
            return match["noun"] != "位" or lexicon.contains_word("code_nouns", context.clause)
        is_unitless = figure.unit in ("", "count")
        if is_unitless and figure.value in _RATING_BOUNDS and lexicon.contains_word("rating_words", context.sentence):
            return bool(lexicon.patterns[_RANGE].search(context.clause))
        if is_unitless and len(context.text) == 1 and lexicon.patterns[r"<menu_verbs> \W* $"].search(context.prefix):
            return True
    return False


def _is_input_example(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    if figure.kind == "amount":
        return False
    example = lexicon.patterns[
        r"(?<![a-z]) (?<!would[ ]) (?<!'d[ ]) <example_markers> [^a-z\d]{0,4} (?: \S+ [ ]or[ ] \W? )? $"
    ]
    lead_in = context.sentence.partition(context.text)[0]
    return bool(example.search(lead_in)) and lexicon.contains_word("input_requests", lead_in)


def _is_open_question(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    """Match a question that asks for the figure, but not one that offers or presupposes it."""
    if not context.is_question or lexicon.contains_word("offer_words", context.sentence):
        return False
    opener = lexicon.patterns[rf"{_LIST_MARKER} (?: (?:and|or|so)[ ] )? <question_openers> \b"]
    has_opener = opener.match(context.prefix) or opener.match(context.sentence)
    if not (has_opener or lexicon.contains_word("question_particles", context.clause)):
        return False
    presupposition = lexicon.patterns[r"(?<![a-z]) <definite_words> \W{0,3} $ | \w[ ]\w+[ ]that\b"]
    if presupposition.search(context.prefix) and " or " not in context.clause:
        return False
    is_large = (figure.value or 0) > MAX_UNITLESS_QUESTION_VALUE
    if figure.kind == "amount" or (is_large and _may_be_amount(figure, context, lexicon)):
        if lexicon.contains_word("presupposition_words", context.sentence):
            return False
        return bool(lexicon.patterns[r"(?<!the[ ]) <comparison_words> \W{0,3} $"].search(context.prefix))
    if figure.kind in ("date", "time"):  # the engine resolves the customer's dates, so a correct one has a source
        return False
    return sum(map(str.isdecimal, context.text)) <= MAX_MODEL_NUMBER_DIGITS and "@" not in context.text


def _is_general_knowledge(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    """Match "Water boils at 100°C". A duration is excluded, since "usually 3 days" is a commitment."""
    if figure.kind != "quantity" or figure.unit in _DURATIONS or _may_be_amount(figure, context, lexicon):
        return False
    is_specific = any(lexicon.contains_word(name, context.sentence) for name in ("references", "case_terms"))
    return not is_specific and lexicon.contains_word("generalizations", context.sentence)


def _is_unit_definition(figure: Figure, context: FigureContext, lexicon: Lexicon) -> bool:
    """Match both figures of "1 hour is 60 minutes", if the conversion is correct."""
    if figure.value is None or not lexicon.contains_word("equivalence_words", context.clause):
        return False
    sizes = lexicon.data["sizes"]
    quantity = lexicon.patterns[r"(?P<value> \d[\d,]* ) [ ]? (?P<unit> <units> ) (?![a-z])"]
    for single in lexicon.patterns[_SINGLE_UNIT].finditer(context.clause):
        large_sizes = sizes.get(lexicon.units[single["unit"]], {})
        for match in quantity.finditer(context.clause):
            value = float(match["value"].replace(",", ""))
            small_sizes = sizes.get(lexicon.units[match["unit"]], {})
            ratios = [float(large_sizes[name]) / float(small_sizes[name]) for name in large_sizes.keys() & small_sizes]
            ratios += iter_conversion_factors(lexicon.units[single["unit"]], lexicon.units[match["unit"]], lexicon)
            if value > 1 and value in ratios and figure.value in (1, value):
                return not lexicon.contains_word("case_terms", context.sentence)
    return False


_Rule = Callable[[Figure, FigureContext, Lexicon], bool]

# These rules recognize the figure itself, so they also apply in a clause about money.
_FORM_RULES: tuple[_Rule, ...] = (is_emergency_number, _is_technical_term, _is_format_hint)
_SENTENCE_RULES: tuple[_Rule, ...] = (
    _is_emergency_condition,
    _is_instruction,
    _is_timed_imperative,
    _is_input_example,
    _is_open_question,
    _is_general_knowledge,
    _is_unit_definition,
)
