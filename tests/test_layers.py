"""Imports point one way."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import gpukselect

ROOT = Path(gpukselect.__file__).parent
# Each may import only those before it.
LAYERS = [
    *("messages", "io", "data", "backends", "partitions", "kmeans", "criteria", "decision"),
    *("result", "select", "metrics", "estimator", "cli", "__main__"),
]
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path
    for path in ROOT.rglob("*.py")
    if path.stem != "__init__"
}


def imported(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from MODULES.keys() & {base, *(f"{base}.{name.name}" for name in node.names)}


def layer(module):
    return LAYERS.index(module.split(".")[1])


def test_no_module_imports_a_later_layer():
    edges = [(module, other) for module in MODULES for other in imported(module)]
    assert ("gpukselect.select", "gpukselect.partitions.opening") in edges
    assert [edge for edge in edges if layer(edge[1]) > layer(edge[0])] == []


def test_no_imports_form_a_cycle():
    graph = {module: set(imported(module)) for module in MODULES}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)


def test_no_two_modules_share_a_name():
    names = [path.name for path in MODULES.values()]
    assert sorted(names) == sorted(set(names))
