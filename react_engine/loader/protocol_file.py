"""Reads a protocol: `protocol.yaml`, a file or a section for each language, and whatever it `extends`."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ..core.citations import CitationLexicon
from ..core.compiled_agent import PARSER_CLASSES
from ..core.confirmation import ConfirmationLexicon
from ..core.lexicon import Lexicon
from ..core.placeholders import parse_placeholders
from ..core.protocol import Protocol
from ..core.settings import format_unknown_name
from ..core.validators.approval_claims import ApprovalLexicon
from ..core.validators.success_claims import ClaimLexicon
from ..core.write_signals import OutcomeLexicon
from ..errors import UsageError
from ..support.paths import PROTOCOLS_DIRECTORY
from ..support.yaml_nodes import YamlNode, get_required_node, read_yaml

VERSION = "1"
NEVER_MATCH_PATTERN = "(?!)"

_ROLES = ("thought", "action", "input", "observation", "answer", "user")
_EXTRA_PLACEHOLDERS = {"corrections": ("form",), "action": ("name", "risk")}  # by section or key
_MERGED_KEYS = ("names", "keywords")  # key by key; any other replaces its parent's whole


def load_protocol(name: str, language: str, base_directory: Path) -> Protocol:
    """`name` is a bundled protocol, or a file or directory relative to `base_directory`."""
    if name.lower() in _list_bundled_protocols():
        return _load_bundled_protocol(name.lower(), language)
    path = base_directory / name
    if not path.exists():
        raise UsageError(format_unknown_name("protocol", name, _list_bundled_protocols()))
    return _read_protocol_file(path / "protocol.yaml" if path.is_dir() else path, path.stem, language)


@cache
def _load_bundled_protocol(name: str, language: str) -> Protocol:
    return _read_protocol_file(PROTOCOLS_DIRECTORY / name / "protocol.yaml", name, language)


@cache
def load_lexicon() -> Lexicon:
    return Lexicon(read_yaml(PROTOCOLS_DIRECTORY / "figures.yaml").to_python())


@cache
def load_confirmation_lexicon() -> ConfirmationLexicon:
    return ConfirmationLexicon(read_yaml(PROTOCOLS_DIRECTORY / "confirmation.yaml").to_python())


@cache
def load_citation_lexicon() -> CitationLexicon:
    stop_words = read_yaml(PROTOCOLS_DIRECTORY / "search.yaml").to_python()["stop_words"]
    patterns = read_yaml(PROTOCOLS_DIRECTORY / "citations.yaml").to_python()
    return CitationLexicon(patterns, " ".join(stop_words.values()).split())


@cache
def load_claim_lexicon() -> ClaimLexicon:
    return ClaimLexicon(read_yaml(PROTOCOLS_DIRECTORY / "claims.yaml").to_python())


@cache
def load_approval_lexicon() -> ApprovalLexicon:
    return ApprovalLexicon(read_yaml(PROTOCOLS_DIRECTORY / "approvals.yaml").to_python())


@cache
def load_outcome_lexicon() -> OutcomeLexicon:
    return OutcomeLexicon(read_yaml(PROTOCOLS_DIRECTORY / "outcomes.yaml").to_python())


def _read_protocol_file(path: Path, name: str, language: str) -> Protocol:
    root = read_yaml(path)
    languages = [key.lower() for key in root.as_mapping() if len(key.partition("-")[0]) == 2]
    keys = root.as_fields([*_KEY_PARSERS, "extends", "prefixes", "aliases", *languages])
    language_path = path.with_name(f"{language}.yaml")
    language_node = keys.get(language) or (read_yaml(language_path) if language_path.is_file() else None)
    config: dict[str, Any] = {key: parse_node(keys[key]) for key, parse_node in _KEY_PARSERS.items() if key in keys}
    if path == PROTOCOLS_DIRECTORY / "react" / "protocol.yaml":
        if language_node is None:
            raise UsageError(format_unknown_name("language", language, ["en", "zh"]))
        config["markup"] = read_yaml(PROTOCOLS_DIRECTORY / "markup.yaml").to_python()
        config.update({key: keys[key].to_python() for key in ("prefixes", "aliases")})
        config["load_claim_lexicon"] = load_claim_lexicon
        config["load_approval_lexicon"] = load_approval_lexicon
        config["load_outcome_lexicon"] = load_outcome_lexicon
        config["load_citation_lexicon"] = load_citation_lexicon
        return Protocol(name, config, language_node.to_python(), load_confirmation_lexicon)

    # A protocol that brings a new language falls back on English for what it leaves out.
    parent_name = keys["extends"].as_choice(_list_bundled_protocols()) if "extends" in keys else "react"
    parent = _load_bundled_protocol(
        parent_name,
        "en" if language_node and not (PROTOCOLS_DIRECTORY / "react" / language_path.name).is_file() else language,
    )
    is_bundled = path.parent.parent == PROTOCOLS_DIRECTORY
    if config.get("syntax", parent.config["syntax"]) != parent.config["syntax"] and not is_bundled:
        raise keys["syntax"].build_error(
            "a syntax comes with its corrections: write `extends: intent` or `extends: react`"
        )
    config = {**parent.config, **config, **{key: {**parent.config[key], **config.get(key, {})} for key in _MERGED_KEYS}}
    if "prefixes" in keys:
        prefixes = keys["prefixes"].as_fields(_ROLES)
        for role in ("action", "answer"):
            get_required_node(prefixes, role, keys["prefixes"])
        config["prefixes"] = {role: _parse_label(node) for role, node in prefixes.items()}
    if "aliases" in keys:
        aliases = keys["aliases"].as_fields(config["prefixes"])
        config["aliases"] = {role: [_parse_label(item) for item in node.as_list()] for role, node in aliases.items()}
    templates_by_section = {section: dict(templates) for section, templates in parent.templates.items()}
    for section, node in language_node.as_fields(templates_by_section).items() if language_node else ():
        for key, template in node.as_mapping().items():
            if not is_bundled:
                _check_template(template, section, key, parent)
            templates_by_section[section][key] = template.as_raw_text()
    return Protocol(name, config, templates_by_section, load_confirmation_lexicon)


def _check_template(template: YamlNode, section: str, key: str, parent: Protocol) -> None:
    """A template may use only the placeholders of the template that it overrides."""
    if key not in parent.templates[section]:
        raise template.build_error(format_unknown_name("key", key, parent.templates[section]))
    originals = (
        protocol.templates[section].get(key, "") for protocol in (parent, _load_bundled_protocol("react", "en"))
    )
    allowed_placeholders = set().union(
        *map(parse_placeholders, originals), _EXTRA_PLACEHOLDERS.get(section) or _EXTRA_PLACEHOLDERS.get(key, ())
    )
    with template.attach_source_location():
        if unknown_names := parse_placeholders(template.as_raw_text()) - allowed_placeholders:
            cause = format_unknown_name("placeholder", min(unknown_names), sorted(allowed_placeholders))
            raise ValueError(f"{cause}; write a brace itself twice")


def _parse_version(node: YamlNode) -> str:
    if node.as_text() != VERSION:
        raise node.build_error(f"this release reads protocols of version {VERSION}")
    return VERSION


def _parse_label(node: YamlNode) -> str:
    if not (label := node.as_text().rstrip(":： ")):
        raise node.build_error("a prefix cannot be empty")
    return label


def _parse_patterns(node: YamlNode) -> list[str]:
    """Reject a pattern that matches the empty string, because it would match any text."""
    for item in node.as_list():
        if item.as_pattern().match(""):
            raise item.build_error("this pattern matches any text")
    return list(node.as_text_list()) or [NEVER_MATCH_PATTERN]


def _build_list_parser(parse_node: Callable[[YamlNode], Any], *keys: str) -> Callable[[YamlNode], Any]:
    return lambda node: {key: parse_node(value) for key, value in node.as_fields(keys).items()}


_KEY_PARSERS: dict[str, Callable[[YamlNode], Any]] = {
    "version": _parse_version,
    "syntax": lambda node: node.as_choice(PARSER_CLASSES),
    "colon": lambda node: node.as_choice(["required", "optional"]),
    "answers": lambda node: node.as_choice(["prefixed", "plain"]),
    "reserved": lambda node: [_parse_label(item) for item in node.as_list()],
    "stop": lambda node: [item.as_raw_text() for item in node.as_list()],
    "end_tokens": _parse_patterns,
    "names": _build_list_parser(YamlNode.as_text_list, "finish", "none"),
    "keywords": _build_list_parser(_parse_patterns, "not_found", "retryable_error", "fatal_error"),
    "confirmation": _build_list_parser(YamlNode.as_text_list, "yes", "no"),
}


@cache
def _list_bundled_protocols() -> list[str]:
    return sorted(path.parent.name for path in PROTOCOLS_DIRECTORY.glob("*/protocol.yaml"))
