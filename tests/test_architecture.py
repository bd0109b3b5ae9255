"""Structural rules that the layer contracts in setup.cfg cannot express."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

PACKAGE_DIRECTORY = Path(__file__).parent.parent / "react_engine"
IO_MODULES = {"asyncio", "os", "pathlib", "socket", "sqlite3", "subprocess", "threading", "time"}


def test_no_module_is_in_an_import_cycle():
    graph = grimp.build_graph("react_engine", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)  # raises CycleError, with the cycle


def test_core_imports_no_io_or_clock_module():
    for path in (PACKAGE_DIRECTORY / "core").rglob("*.py"):
        imports = [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Import)]
        assert not IO_MODULES & {alias.name for node in imports for alias in node.names}, path
