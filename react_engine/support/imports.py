"""Imports the Python objects that a user's files refer to as `module:name`."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any


class ObjectImporter:
    """A module in `directory` takes precedence over an installed one, and is executed once for each importer."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._modules: dict[str, ModuleType] = {}

    def import_object(self, reference: str) -> Any:
        module_name, _, attribute = reference.partition(":")
        try:
            if module_name not in self._modules:
                self._modules[module_name] = self._import_module(module_name)
            return getattr(self._modules[module_name], attribute)
        except Exception as error:
            raise ValueError(f"cannot load {reference} (module:name): {type(error).__name__}: {error}") from error

    def _import_module(self, module_name: str) -> ModuleType:
        path = self._directory.joinpath(*module_name.split(".")).with_suffix(".py")
        if not path.is_file():
            return importlib.import_module(module_name)
        spec = importlib.util.spec_from_file_location(f"react_engine_agent_{abs(hash(path.resolve()))}", path)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        sys.modules[spec.name] = module
        spec.loader.exec_module(module)
        return module
