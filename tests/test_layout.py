"""Imports run one way."""

import ast

import pytest

from support.processes import ROOT

MAY_IMPORT = {
    "service/tensorsoak/runtime": {"runtime"},
    "service/tensorsoak/training": {"training", "runtime"},
    "service/tensorsoak/faults": {"faults", "runtime", "strict_model"},
    "service/tensorsoak/fidelity": {"fidelity", "runtime", ""},
    "service/tensorsoak/api": {"api", "training", "faults", "runtime", "strict_model", ""},
}
# Every reader turns bytes into text in the same way.
MAY_ALSO_IMPORT = {
    "service/tensorsoak/fidelity": {
        "tensorsoak_judge.support.text",
        "tensorsoak_judge.support.errors",
    },
}


def imports(folder):
    found = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                found.add(node.module)
            elif isinstance(node, ast.Import):
                found.update(alias.name for alias in node.names)
    return {name for name in found if name.startswith("tensorsoak")}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_layer_imports_only_what_is_below_it(folder):
    names = imports(folder) - MAY_ALSO_IMPORT.get(folder, set())
    assert {[*name.split("."), ""][1] for name in names} <= MAY_IMPORT[folder]
    assert {name.split(".")[0] for name in names} == {"tensorsoak"}
    assert ("tensorsoak.runtime._native" in names) == folder.endswith("runtime")


def test_the_load_generator_imports_nothing_of_the_service():
    assert {name.split(".")[0] for name in imports("loadgen")} == {
        "tensorsoak_loadgen",
        "tensorsoak_judge",
    }


def test_the_judge_stands_alone():
    assert {name.split(".")[0] for name in imports("judge")} == {"tensorsoak_judge"}
