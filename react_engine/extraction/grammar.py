"""GBNF grammars for the plan, notes and object stages of an extraction."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from itertools import islice

import regex

from ..core.grammar.builder import (
    GrammarBuilder,
    format_alternatives,
    format_literal,
    format_repetition,
    wrap_in_quotes,
)
from ..core.schema.normalization import split_nullable
from ..core.values import Schema, to_json

MAX_QUOTED_WORDS = 4000  # for a longer document, only validation enforces grounding
MAX_NOTE_LENGTH = 200  # characters
MAX_NOTES = 50

# Each CJK or Thai character and each punctuation mark is a separate word, because a value may end before it.
_WORD = regex.compile(r"(\s*)([^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+|\S)")


class DocumentGrammarBuilder(GrammarBuilder):
    def __init__(self, document: str) -> None:
        super().__init__()
        self._document = document

    def build_json_rule(self, schema: Schema, pattern: str | None = None) -> str:
        if schema.get("grounded") and not schema.keys() & {"enum", "pattern"} and self.span_rule:
            return self.add_rule(wrap_in_quotes(self.span_rule))
        if not (schema.get("pattern", "^$").startswith("^") and schema.get("pattern", "$").endswith("$")):
            schema = {key: value for key, value in schema.items() if key != "pattern"}  # it may match anywhere
        return super().build_json_rule(schema, pattern)

    @cached_property
    def span_rule(self) -> str | None:
        """A rule that matches any contiguous span of the document's words, escaped as in a JSON string."""
        words = _WORD.findall(self._document)
        if not 0 < len(words) <= MAX_QUOTED_WORDS:
            return None
        # Group by first character, so that the sampler tracks a few dozen branches instead of one per word.
        suffixes_by_initial: dict[str, dict[str, None]] = {}
        continuation = '""'
        for space, word in reversed(words):
            suffix_rule = self.add_rule(f"{_format_string_fragment(word[1:])} {continuation}")
            suffixes_by_initial.setdefault(word[0], {})[suffix_rule] = None
            continuation = f"({_format_string_fragment(' ' + word[0] if space else word[0])} {suffix_rule})?"
        return self.add_rule(
            " | ".join(
                f"{_format_string_fragment(initial)} {format_alternatives(suffix_rules)}"
                for initial, suffix_rules in suffixes_by_initial.items()
            )
        )


def _format_string_fragment(fragment: str) -> str:
    return format_literal(to_json(fragment)[1:-1].replace("<", "\\u003c"))


def build_object_grammar(schema: Schema, document: str) -> str:
    grammar = DocumentGrammarBuilder(document)
    return grammar.render_grammar(grammar.build_json_rule(schema))


def build_plan_grammar(schema: Schema, templates: Mapping[str, str]) -> str:
    """Match a comma-separated list of field names, or the `none` template."""
    name = format_alternatives(map(format_literal, schema["properties"]))
    max_repetitions = min(len(schema["properties"]), MAX_NOTES) - 1
    more_names = format_repetition(f'(", " {name})', 0, max_repetitions)
    return GrammarBuilder().render_grammar(f"{name} {more_names} | {format_literal(templates['none'])}")


def build_notes_grammar(schema: Schema) -> str:
    """Match one `name: note` line per field."""
    lines = (
        f'{format_literal(name)} ": " solid linechar{{0,{MAX_NOTE_LENGTH}}}'
        for name in islice(schema["properties"], MAX_NOTES)
    )
    return GrammarBuilder().render_grammar(' "\\n" '.join(lines))


def build_quotes_grammar(schema: Schema, document: str, templates: Mapping[str, str]) -> str:
    """Match notes for a sparse schema: a quote, then its field name.

    If the field name came first, a small model would invent a quote for it.
    """
    grammar = DocumentGrammarBuilder(document)
    fields = schema["properties"]
    quote = wrap_in_quotes(grammar.span_rule or f"quotedchar{{1,{MAX_NOTE_LENGTH}}}")
    line = grammar.add_rule(
        f"{quote} {format_literal(templates['link'])} {format_alternatives(map(format_literal, fields))}"
    )
    max_line_count = min(
        sum(3 if split_nullable(subschema)[0].get("type") == "array" else 1 for subschema in fields.values()), MAX_NOTES
    )
    more_lines = format_repetition(f'("\\n" {line})', 0, max_line_count - 1)
    return grammar.render_grammar(f"{line} {more_lines} | {format_literal(templates['none'])}")


def order_fields_by_notes(schema: Schema, notes: str, templates: Mapping[str, str]) -> Schema:
    """Return `schema` with the fields named in `notes` first, in the order of the notes."""
    fields = schema["properties"]
    names = (line.rpartition(templates["link"])[2].strip() for line in notes.splitlines())
    return {**schema, "properties": {**{name: fields[name] for name in names if name in fields}, **fields}}
