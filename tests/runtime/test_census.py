from tensorsoak import Runtime
from tensorsoak.runtime import ops
from tensorsoak.runtime.census import take_census
from tensorsoak.runtime.runtime import backend_of


def test_the_longest_ranges_are_kept_and_the_rest_is_totalled():
    runtime = Runtime("legacy")
    for id in range(0, 2000, 2):
        runtime.jump(id)
        ops.upload(runtime.tensor(1))
    runtime.jump(2**31 - 3)
    backend_of(runtime).fast_forward(503)
    census = take_census(backend_of(runtime))
    leak = census.ranges[0]
    assert (leak.first_hex, leak.last_hex, leak.unowned_entries) == (
        "0x80000000",
        "0x800001f3",
        500,
    )
    assert len(census.ranges) == 32
    assert (census.ranges_omitted.rows, census.ranges_omitted.entries) == (969, 969)
    assert (census.table.entries, census.table.unowned_entries) == (1500, 500)


def test_ages_and_orphans():
    runtime = Runtime("workaround")
    store = backend_of(runtime).store
    for store.step in (0, 901, 990, 991, 1000):
        ops.upload(runtime.tensor(1))
    runtime.jump(2)
    ops.upload(runtime.tensor(1))
    census = take_census(backend_of(runtime))
    assert [(age.from_steps, age.entries) for age in census.ages] == [(0, 2), (10, 2), (1000, 1)]
    assert [(orphan.id, orphan.step) for orphan in census.orphans.newest] == [(2, 1000)]
