"""For each fault: broken does harm, fixed does not, and disarmed has no effect."""

import tracemalloc

import pytest

from tensorsoak import Policy
from tensorsoak.faults.catalog import FAULTS

GAUGES = {"logical": 100, "native": 100, "live": 100, "native_bytes": 1e6, "host_bytes": 1e6}
LEAKS = {
    "dropped_tensors": {"logical", "native", "live", "native_bytes"},
    "ownerless_handles": {"native", "live", "native_bytes"},
    "function_cache": {"native_bytes"},
    "model_reload": {"host_bytes"},
}
SOONER = {"string_overrun": {"min_calls": 3, "max_calls": 9}, "stall": {"steps_left": 300}}


def one_second(simulation):
    """The gauges that grow plainly in a second's worth of handles."""
    before = after = simulation.snapshot()
    while after.handles_allocated < before.handles_allocated + 20_000:
        after = simulation.steps(100)
        assert after.failure is None
    return {g for g, plain in GAUGES.items() if getattr(after, g) - getattr(before, g) >= plain}


def held(snapshot):
    return [getattr(snapshot, gauge) for gauge in GAUGES if gauge != "native_bytes"]


@pytest.mark.parametrize("name", LEAKS)
def test_a_broken_leak_shows_in_its_own_gauges_and_stays_until_a_reset(bench, name):
    simulation = bench(policy=Policy.FIXED)
    fresh = simulation.snapshot()
    simulation.put(name)
    assert one_second(simulation) == LEAKS[name]
    leaked = simulation.snapshot()

    simulation.disarm(name)
    assert one_second(simulation) == set()
    disarmed = simulation.snapshot()
    assert held(disarmed) == held(leaked)
    assert disarmed.native_bytes >= leaked.native_bytes
    assert disarmed.faults[name].fired == leaked.faults[name].fired > 0

    simulation.reset()
    after = simulation.snapshot()
    assert (held(after), after.native_bytes) == (held(fresh), fresh.native_bytes)
    assert after.faults[name] == (None, 0, leaked.faults[name].fired, None, False)


@pytest.mark.parametrize("policy", list(Policy))
def test_all_fixed_variants_together_do_their_work_and_no_harm(bench, policy):
    simulation = bench(policy=policy)
    for name in FAULTS:
        simulation.put(name, variant="fixed", **SOONER.get(name, {}))
    assert one_second(simulation) == set()
    for name in FAULTS:
        simulation.disarm(name)
    after = simulation.snapshot()
    assert all(state.fired for state in after.faults.values())
    assert (after.logical, after.native, after.live, after.function_instances) == (17, 17, 17, 0)


@pytest.mark.parametrize("name", LEAKS)
def test_every_leak_ends_at_the_limit_and_at_the_same_step(bench, name):
    failures = []
    for _ in range(2):
        simulation = bench(memory_limit=2 << 20)
        simulation.put(name)
        after = simulation.steps(5000)
        assert after.native_bytes + after.host_bytes <= 2 << 20
        failures.append(after.failure)
    assert failures[0] == failures[1]
    assert failures[0].kind == "out_of_memory"


def test_the_forensics_name_the_native_leaks(bench):
    simulation = bench()
    for name in LEAKS:
        simulation.put(name, every_steps=10)
    simulation.steps(1000)
    census = simulation.census()
    assert {(s.site, s.op): (s.entries, s.unowned_entries) for s in census.sites} == {
        ("fault/dropped_tensors", "square"): (100, 0),
        ("fault/ownerless_handles", "upload"): (100, 100),
        ("trainer/setup", "upload"): (17, 0),
    }
    assert (census.functions.instances, census.functions.released) == (100, 100)


def test_the_reload_leak_is_real_heap_and_bends_at_the_cache_size(bench):
    simulation = bench()
    simulation.put("model_reload", every_steps=1, cache_size=50)
    tracemalloc.start()
    heap, accounted = [], []
    for _ in range(3):
        accounted.append(simulation.steps(50).host_bytes)
        heap.append(tracemalloc.get_traced_memory()[0])
    simulation.reset()
    after_reset = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert accounted == pytest.approx(heap, rel=0.25)
    assert heap[0] > 4 * (heap[2] - heap[1]) > 4 * 50 * 5000
    assert after_reset < heap[2] / 10
