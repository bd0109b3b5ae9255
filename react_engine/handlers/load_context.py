"""The resources that the handler factories of one agent share while its directory is loaded."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import FileError
from ..support.imports import ObjectImporter
from ..support.yaml_nodes import YamlNode

if TYPE_CHECKING:
    from .sql.database import ActionDatabase

# Prepares a handler before its first call, and returns the files that it had to skip.
Initializer = Callable[[], list[FileError]]


@dataclass
class LoadContext:
    directory: Path
    database_source: str | None = field(repr=False)
    database_node: YamlNode  # the location of database errors
    embedding_model: str | None = field(default=None, repr=False)
    initializers: dict[object, Initializer] = field(default_factory=dict)
    warnings: list[FileError] = field(default_factory=list)

    @cached_property
    def importer(self) -> ObjectImporter:
        return ObjectImporter(self.directory)

    @cached_property
    def database(self) -> ActionDatabase:
        from .sql.database import ActionDatabase

        if not self.database_source:
            raise ValueError("a query needs `database` in agent.md: a URL, or an .sql file")
        self.initializers["database"] = self._open_database
        with self.database_node.attach_source_location():
            return ActionDatabase(self.database_source, self.directory)

    def _open_database(self) -> list[FileError]:
        with self.database_node.attach_source_location():
            self.database.get_engine()
        return []
