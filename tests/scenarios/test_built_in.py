"""The built-in scenarios and cures that test_drill.py does not run, each in full."""

import json

import pytest

from support.processes import run_cli
from tensorsoak.faults.catalog import FAULTS

pytestmark = [pytest.mark.slow, pytest.mark.waits]

CURES = [
    "rollover --policy fixed",
    "collision --policy fixed",
    "dropped_tensors --variant finalizer",
    *(f"{name} --variant fixed" for name in FAULTS),
]


@pytest.mark.parametrize("arguments", CURES)
def test_a_cure_is_clean(arguments):
    soak = run_cli("soak", *arguments.split(), "--json")
    result = json.loads(soak.stdout)
    assert (soak.returncode, result["verdict"]) == (0, "clean"), result["reason"]


@pytest.mark.timeout(600)
def test_the_wrap_comes_without_touching_the_counter():
    result = json.loads(run_cli("soak", "natural-rollover", "--json", timeout=590).stdout)
    assert (result["passed"], result["diagnosis"]) == (True, "native_leak"), result["reason"]
    assert result["forensics"]["ranges"][0]["first_hex"] == "0x80000000"
