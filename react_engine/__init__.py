"""A dependable agent loop for any chat model, with no native tool calling."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .agent import Agent as Agent
    from .core.actions import Action as Action
    from .core.arithmetic import calculate as calculate
    from .core.audit import Step as Step
    from .core.citations import Citation as Citation
    from .core.completion import Completion as Completion
    from .core.completion import Usage as Usage
    from .core.events import Status as Status
    from .core.proposal import Proposal as Proposal
    from .core.reply import Reply as Reply
    from .core.results import Result as Result
    from .core.states import State as State
    from .core.stream_events import Retraction as Retraction
    from .core.stream_events import Text as Text
    from .dialogue import Dialogue as Dialogue
    from .errors import ContextOverflowError as ContextOverflowError
    from .errors import EngineError as EngineError
    from .errors import ExtractionError as ExtractionError
    from .errors import FileError as FileError
    from .errors import FormatError as FormatError
    from .errors import ModelError as ModelError
    from .errors import StoreError as StoreError
    from .errors import UsageError as UsageError
    from .extraction import Extraction as Extraction
    from .extraction import Extractor as Extractor
    from .extraction import Grounded as Grounded
    from .extraction import aextract as aextract
    from .extraction import extract as extract
    from .handlers.functions import Context as Context
    from .handlers.functions import IdempotencyKey as IdempotencyKey
    from .models.local import LocalModel as LocalModel
    from .models.openai.model import OpenAIModel as OpenAIModel
    from .models.scripted import ScriptedModel as ScriptedModel

# Each name loads when first used, so that the command line starts at once.
_EXPORTS_BY_MODULE = {
    "agent": "Agent",
    "core.actions": "Action",
    "core.arithmetic": "calculate",
    "core.citations": "Citation",
    "core.completion": "Completion Usage",
    "core.events": "Status",
    "core.audit": "Step",
    "core.proposal": "Proposal",
    "core.reply": "Reply",
    "core.results": "Result",
    "core.states": "State",
    "core.stream_events": "Retraction Text",
    "dialogue": "Dialogue",
    "errors": "ContextOverflowError EngineError ExtractionError FileError FormatError ModelError StoreError UsageError",
    "extraction": "Extraction Extractor Grounded aextract extract",
    "handlers.functions": "Context IdempotencyKey",
    "models.local": "LocalModel",
    "models.openai.model": "OpenAIModel",
    "models.scripted": "ScriptedModel",
}
_MODULE_BY_EXPORT = {name: module for module, names in _EXPORTS_BY_MODULE.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_BY_EXPORT)

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_BY_EXPORT:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f".{_MODULE_BY_EXPORT[name]}", __name__), name)
        return value

    def __dir__() -> list[str]:
        return __all__


logging.getLogger(__name__).addHandler(logging.NullHandler())
