"""The window's modules depend on one another in one direction only."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[2]


def import_graph():
    """Every import counts, also those inside functions and under TYPE_CHECKING."""
    paths = {
        ".".join(("fcm_seg", *path.relative_to(ROOT).with_suffix("").parts)): path
        for path in (ROOT / "ui").rglob("*.py")
    }
    graph = {name.removesuffix(".__init__"): set() for name in paths}
    for name, path in paths.items():
        imported = graph[name.removesuffix(".__init__")]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                members = (f"{source}.{alias.name}" for alias in node.names)
                imported |= {member if member in graph else source for member in members}
    return {name: imported & graph.keys() for name, imported in graph.items()}


def test_there_is_no_import_cycle():
    order = list(TopologicalSorter(import_graph()).static_order())  # raises CycleError, naming the cycle
    assert order.index("fcm_seg.ui.project.review") < order.index("fcm_seg.ui.window")


def test_no_part_imports_the_main_window():
    exporters = {"fcm_seg.ui", "fcm_seg.ui.window"}
    users = {name for name, imported in import_graph().items() if imported & exporters}
    assert users == {"fcm_seg.ui", "fcm_seg.ui.launch"}
