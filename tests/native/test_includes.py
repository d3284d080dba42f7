"""No C file depends on itself through others."""

import re
from graphlib import CycleError, TopologicalSorter

from support.processes import ROOT


def circle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def c_graph(folder):
    """A header and the source file of the same name are one unit."""
    graph = {}
    for path in folder.rglob("*.[ch]"):
        unit = path.resolve().with_suffix("")
        for name in re.findall(r'^\s*#\s*include "(.+)"', path.read_text(), re.MULTILINE):
            header = path.parent / name if (path.parent / name).exists() else folder / name
            graph.setdefault(unit, set()).update({header.resolve().with_suffix("")} - {unit})
    return graph


def test_c_files_form_no_circle():
    graph = c_graph(ROOT / "native")
    assert "store" in {unit.name for unit in graph[ROOT.resolve() / "native/string_tensor"]}
    assert circle_in(graph) is None


def test_a_circle_through_c_source_files_is_found(tmp_path):
    (tmp_path / "a.c").write_text('#include "a.h"\n#include "b.h"')
    (tmp_path / "b.c").write_text('#include "a.h"')
    assert {unit.name for unit in circle_in(c_graph(tmp_path))} == {"a", "b"}
