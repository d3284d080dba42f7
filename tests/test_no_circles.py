"""No Python module, and no C file, depends on itself through others."""

import ast
import re
from graphlib import CycleError, TopologicalSorter

import pytest

from support.processes import ROOT

PACKAGES = {
    **{path.parent.name: path.parent for path in ROOT.glob("*/tensorsoak*/__init__.py")},
    "tensorsoak.dashboards": ROOT / "dashboards",
    "benchmarks": ROOT / "benchmarks",
}


def circle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def python_graph(packages):
    """Counts every import: also those inside a function, or under TYPE_CHECKING."""
    paths = {
        ".".join([name, *path.relative_to(folder).with_suffix("").parts]): path
        for name, folder in packages.items()
        for path in folder.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in paths}
    return {
        name.removesuffix(".__init__"): set(imported_by(name, path, modules))
        for name, path in paths.items()
    }


def imported_by(name, path, modules):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = name.split(".")[: -node.level] if node.level else []
            source = ".".join(filter(None, [*parents, node.module]))
            for alias in node.names:
                submodule = f"{source}.{alias.name}"
                yield submodule if submodule in modules else source


def c_graph(folder):
    """A header and the source file of the same name are one unit."""
    graph = {}
    for path in folder.rglob("*.[ch]"):
        unit = path.resolve().with_suffix("")
        for name in re.findall(r'^\s*#\s*include "(.+)"', path.read_text(), re.MULTILINE):
            header = path.parent / name if (path.parent / name).exists() else folder / name
            graph.setdefault(unit, set()).update({header.resolve().with_suffix("")} - {unit})
    return graph


def test_python_modules_form_no_circle():
    graph = python_graph(PACKAGES)
    assert "tensorsoak.runtime.scopes" in graph["tensorsoak.runtime.tensor"]
    assert circle_in(graph) is None


def test_c_files_form_no_circle():
    graph = c_graph(ROOT / "native")
    assert "store" in {unit.name for unit in graph[ROOT.resolve() / "native/string_tensor"]}
    assert circle_in(graph) is None


@pytest.mark.parametrize(
    "way_back",
    [
        "import package.a",
        "from package import a",
        "from . import a",
        "from package import exported",
        "if TYPE_CHECKING:\n    from package.a import A",
        "def late():\n    from .a import A",
    ],
)
def test_a_python_circle_is_found(tmp_path, way_back):
    (tmp_path / "__init__.py").write_text("from package.a import exported")
    (tmp_path / "a.py").write_text("from package.b import B")
    (tmp_path / "b.py").write_text(way_back)
    assert "package.b" in circle_in(python_graph({"package": tmp_path}))


def test_a_circle_through_c_source_files_is_found(tmp_path):
    (tmp_path / "a.c").write_text('#include "a.h"\n#include "b.h"')
    (tmp_path / "b.c").write_text('#include "a.h"')
    assert {unit.name for unit in circle_in(c_graph(tmp_path))} == {"a", "b"}
