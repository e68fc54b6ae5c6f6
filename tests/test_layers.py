"""Imports point one way."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import gpukselect

ROOT = Path(gpukselect.__file__).parent
# Each may import only those before it.
LAYERS = [
    *("words", "options", "data", "compiled", "progress", "backends", "files", "partitions"),
    *("sweep", "criteria", "decision", "model", "predict", "labeling", "findings", "curves"),
    *("summary", "saving", "plots", "report", "result", "select", "metrics", "estimator"),
    *("cli", "__main__"),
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
    assert ("gpukselect.select", "gpukselect.sweep.sweep") in edges
    assert [edge for edge in edges if layer(edge[1]) > layer(edge[0])] == []


def test_no_imports_form_a_cycle():
    graph = {module: set(imported(module)) for module in MODULES}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)
