import tracemalloc

import numpy as np
import pytest

from tensorsoak.api.fault_routes import arming
from tensorsoak.faults.model_reload import PROBE
from tensorsoak.runtime import strings
from tensorsoak.training.settings import Settings
from tensorsoak.training.simulation import Simulation


def test_a_fixed_reload_never_serves_a_stale_graph(bench):
    simulation = bench()
    fault = simulation.put("model_reload", variant="fixed", every_steps=1)
    for scale in (1, 2, 0.5):
        fault.saved = fault.saved * scale + 0.01
        expected = PROBE
        for layer in fault.saved:
            expected = np.tanh(expected @ layer[:-1] + layer[-1])
        assert simulation.steps(1).failure is None
        np.testing.assert_allclose(fault.prediction, expected, atol=1e-3)
    assert (fault.globals.names, fault.globals.graphs) == ({}, {})


def test_clearing_the_names_alone_serves_a_stale_graph(bench):
    simulation = bench()
    fault = simulation.put("model_reload", every_steps=1)
    simulation.steps(1)
    fault.globals.names.clear()
    assert simulation.steps(1).failure.kind == "disposed"


def overrun_failure(bench, seed):
    simulation = bench(seed=seed)
    simulation.put("string_overrun", every_steps=2, options="é" * 20)
    assert simulation.steps(200).failure is None
    (id,) = (each.first for each in simulation.census().ranges if each.first)
    failure = simulation.steps(300).failure
    assert failure.message == (
        f"the string tensor with ID {id}, made by fault/string_overrun at step 2,"
        " was written 16 bytes past its end"
    )
    return failure


def test_an_overrun_shows_only_at_a_later_seeded_collection(bench):
    steps = [overrun_failure(bench, seed).step for seed in (1, 1, 2, 3)]
    assert steps[0] == steps[1]
    assert len(set(steps)) == 3


def test_a_disarmed_overrun_never_fails_the_run(bench):
    simulation = bench()
    simulation.put("string_overrun", every_steps=1)
    simulation.steps(50)
    simulation.disarm("string_overrun")
    simulation.put("string_overrun", every_steps=1, variant="fixed")
    assert simulation.steps(500).failure is None


def test_the_fixed_write_is_refused_and_then_made_whole(bench):
    simulation = bench()
    fault = simulation.put("string_overrun", every_steps=1, variant="fixed", options="名" * 999)
    assert simulation.steps(500).failure is None
    assert fault.refused_writes >= 3
    assert strings.read(fault.options) == "名" * 999


def test_counting_native_bytes_bounds_the_sawtooth(bench):
    peaks = {}
    for variant in ("finalizer", "fixed"):
        simulation = bench()
        simulation.put("dropped_tensors", variant=variant, collect_every_steps=2000)
        counts = [simulation.steps(10).native - 17 for _ in range(400)]
        assert counts[200:].count(0) >= 1
        peaks[variant] = max(counts)
    assert peaks == {"finalizer": 2000 // 5 - 2, "fixed": 2**18 // 8192 - 2}


def test_a_stall_stops_the_steps_and_the_other_faults_until_it_is_disarmed(bench):
    simulation = bench()
    simulation.put("ownerless_handles", every_steps=1)
    simulation.put("stall", steps_left=100)
    stalled = simulation.steps(500)
    assert (stalled.state, stalled.step, stalled.native) == ("running", 100, 17 + 101)
    assert simulation.advance() > 0  # it rests, and does not spin
    simulation.disarm("stall")
    assert simulation.steps(10).step == 110


@pytest.mark.parametrize("steps_left", [1, 100])
def test_the_fixed_comparison_crosses_the_boundary(bench, steps_left):
    simulation = bench()
    fault = simulation.put("stall", variant="fixed", steps_left=steps_left)
    assert simulation.steps(300).step == 300
    assert fault.sent == 2**32 + 300 - steps_left


def test_tiny_finalizer_tensors_count_all_their_host_memory_toward_the_limit():
    simulation = Simulation(Settings())
    tiny = {"variant": "finalizer", "every_steps": 1, "tensor_bytes": 8}
    arming("dropped_tensors", tiny | {"collect_every_steps": 5000})(simulation)
    tracemalloc.start()
    try:
        for step in range(1, 5001):
            counted = simulation.run.backend.store.host_bytes
            simulation.run.faults.on_step(step)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 0.75 * counted < peak < counted
