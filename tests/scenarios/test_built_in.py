"""Every built-in scenario in full, with its cure. Too slow for `make test`; CI runs it."""

import json

import pytest

from support.processes import run_cli
from tensorsoak.faults.catalog import FAULTS

pytestmark = pytest.mark.slow

DIAGNOSES = {
    "healthy": None,
    "forecast": None,
    "rollover": "native_leak",
    "rollover --policy fixed": None,
    "collision": "crash",
    "collision --policy fixed": None,
    "hot-patch": None,
    "cliff": "crash",
    "dropped_tensors": "logical_leak",
    "dropped_tensors --variant finalizer": None,
    "ownerless_handles": "native_leak",
    "function_cache": "native_bytes_leak",
    "model_reload": "host_leak",
    "string_overrun": "crash",
    "stall": "stall",
    **{f"{name} --variant fixed": None for name in FAULTS},
}


@pytest.mark.parametrize("arguments", DIAGNOSES)
def test_it_goes_as_expected(arguments):
    soak = run_cli("soak", *arguments.split(), "--json")
    result = json.loads(soak.stdout)
    assert (soak.returncode, result["diagnosis"]) == (0, DIAGNOSES[arguments]), result["reason"]


@pytest.mark.timeout(600)
def test_the_wrap_comes_without_touching_the_counter():
    result = json.loads(run_cli("soak", "natural-rollover", "--json", timeout=590).stdout)
    assert (result["passed"], result["diagnosis"]) == (True, "native_leak"), result["reason"]
    assert result["forensics"]["ranges"][0]["first_hex"] == "0x80000000"
