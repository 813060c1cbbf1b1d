import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import fcm_seg

ENGINE = Path(fcm_seg.__file__).parent


def imports_in(path):
    """(module, name) for every import, also those inside functions or for type checkers only."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ((node.module, alias.name) for alias in node.names)


def test_the_engine_has_no_import_cycles():
    modules = {
        ".".join(path.relative_to(ENGINE.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ENGINE.rglob("*.py")
    }
    graph = {
        module: {f"{home}.{name}" if f"{home}.{name}" in modules else home for home, name in imports_in(path)}
        for module, path in modules.items()
    }
    order = list(TopologicalSorter(graph).static_order())  # a CycleError names the cycle
    assert order.index("fcm_seg.files.export") < order.index("fcm_seg.segmentation.result")


def test_editors_see_the_same_public_names_as_programs():
    typed = {name: home for home, name in imports_in(ENGINE / "__init__.py") if home.startswith("fcm_seg.")}
    assert sorted(typed) == sorted(fcm_seg.__all__)
    for name, home in typed.items():
        assert getattr(fcm_seg, name) is getattr(import_module(home), name)


def test_importing_the_package_loads_nothing_else():
    script = "import sys, fcm_seg; print(*(m for m in sys.modules if m.startswith(('fcm_seg.', 'numpy'))))"
    assert not subprocess.check_output([sys.executable, "-c", script], text=True).strip()
