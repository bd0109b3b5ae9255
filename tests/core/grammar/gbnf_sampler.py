"""Generates seeded random strings from a GBNF grammar."""

import random
import re
from functools import cache

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\[(?:[^\]\\]|\\.)*\]|\{\d+(?:,\d*)?\}|[A-Za-z0-9-]+|\S')
CHARACTER = r"\\x..|\\u....|\\U.{8}|\\.|."
EDGE_CASE_CHARACTERS = "anulNoe01 ,，:：=\"'“”\\/[](){}【】（）<>|*`#.-%退货😀\n\t\u3000\u2028\x85\ufeff"
REPETITION_BOUNDS = {"?": (0, 1), "*": (0, 6), "+": (1, 6)}
MAX_DEPTH = 24


def unescape_character(character):
    if len(character) > 2:
        return chr(int(character[2:], 16))
    return {"\\n": "\n", "\\t": "\t", "\\r": "\r"}.get(character, character[-1])


@cache
def list_class_members(token):
    """Return the range endpoints and edge case characters that belong to a character class."""
    pairs = re.findall(f"({CHARACTER})(?:-({CHARACTER}))?", token[1:-1].removeprefix("^"))
    ranges = [(unescape_character(low), unescape_character(high or low)) for low, high in pairs]
    candidates = {*EDGE_CASE_CHARACTERS, *(endpoint for pair in ranges for endpoint in pair)}
    is_negated = token.startswith("[^")
    return sorted(char for char in candidates if any(low <= char <= high for low, high in ranges) != is_negated)


def parse_alternatives(tokens):
    """Return a list of sequences of [atom, min_count, max_count]."""
    alternatives = [[]]
    for token in tokens:
        if token == ")":
            break
        if token == "|":
            alternatives.append([])
        elif token in REPETITION_BOUNDS:
            alternatives[-1][-1][1:] = REPETITION_BOUNDS[token]
        elif token[0] == "{":
            low, comma, high = token[1:-1].partition(",")
            alternatives[-1][-1][1:] = int(low), min(int(high or 999), int(low) + 6) if comma else int(low)
        else:
            alternatives[-1].append([parse_alternatives(tokens) if token == "(" else token, 1, 1])
    return alternatives


def generate_samples(grammar, sample_count):
    definitions = (line.split(" ::= ", 1) for line in grammar.split("\n") if line)
    rules = {name: parse_alternatives(iter(TOKEN.findall(body))) for name, body in definitions}
    generator = random.Random(0)

    def expand_atom(atom, depth):
        if isinstance(atom, list):
            sequence = generator.choice(atom)
            counts = [
                (item, low if depth > MAX_DEPTH else generator.randint(low, high)) for item, low, high in sequence
            ]
            return "".join(expand_atom(item, depth + 1) for item, count in counts for _ in range(count))
        if atom[0] == '"':
            return "".join(map(unescape_character, re.findall(CHARACTER, atom[1:-1])))
        return generator.choice(list_class_members(atom)) if atom[0] == "[" else expand_atom(rules[atom], depth)

    return [expand_atom("root", 0) for _ in range(sample_count)]
