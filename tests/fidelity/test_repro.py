"""The expected figures were measured on real tfjs-node."""

import json

from support.processes import run_cli


def snapshots(program):
    by_policy = {}
    for line in run_cli("repro", program, "--json").stdout.splitlines():
        by_policy.setdefault((seen := json.loads(line))["policy"], []).append(seen)
    return by_policy


def test_only_legacy_leaks_at_the_rollover():
    runs = snapshots("rollover")
    assert {seen["logical"] for run in runs.values() for seen in run} == {0}
    assert [seen["native"] for seen in runs.pop("legacy")] == [0, 1, 57, 687, 1737]
    assert [run[-1]["live"] for run in runs.values()] == [0, 0, 0, 0]


def test_the_workaround_collides_and_the_cures_do_not():
    runs = snapshots("collision")
    errors = [seen["error"] for seen in runs["workaround"]]
    assert errors == [None, "kernel", "read_unknown_id", "delete_unknown_id"]
    last = runs["workaround"][-1]
    assert (last["logical"], last["native"], last["live"]) == (0, 1, 2)
    for cure in ("fixed", "pool", "wide"):
        assert {seen["error"] for seen in runs[cure]} == {None}
        assert runs[cure][-1]["live"] == 0


def test_the_table_says_that_pool_has_no_counter():
    rows = {row.split()[0]: row for row in run_cli("repro", "rollover").stdout.splitlines()}
    assert "no counter" in rows["pool"]
    assert "1737 leaked" in rows["legacy"]
