"""From what the tracers report to the verdict, on made-up snapshots."""

import re

import numpy as np
import pytest

from tensorsoak_judge.model.recording import Recording, Role, Series, Unit
from tensorsoak_judge.report.result import JudgeResult
from tensorsoak_judge.report.summary import as_text
from tensorsoak_judge.sources.process.allocations.trace import Trace
from tensorsoak_judge.sources.process.allocations.traced_series import with_allocations
from tensorsoak_judge.verdict.comparison import compare_runs
from tensorsoak_judge.verdict.overall import judge

KIB, MIB = 1 << 10, 1 << 20
TIMES = np.arange(0.0, 60, 0.5)


def judged(sites, resident=None, seen=TIMES, earlier=(), program="python a.py", closed_at=60):
    """`sites` gives the live bytes of each (line, function) at a time."""

    def total(now):
        return sum(live(now) for live in sites.values())

    trace = Trace(7)
    for now in seen:
        amounts = [(("a.py", *site), live(now)) for site, live in sites.items()]
        trace.add(now, {"bytes": {"total": MIB + total(now), "amounts": amounts, "stacks": []}})
    trace.closed_at = closed_at
    values = np.array([50 * MIB + (resident or total)(now) for now in TIMES])
    name = f'memory_bytes{{pid="7",program="{program}"}}'
    memory = Series(name, TIMES, values, Role.MEMORY, Unit.BYTES, "pid 7", restarts=())
    old = [found.series for found in earlier]
    recording = with_allocations(Recording([memory]), [trace], {7: "python3.11"}, old)
    return compare_runs(judge(recording), earlier)


def result(*arguments, **options):
    return JudgeResult.of(judged(*arguments, **options))


def steady(rate):
    return lambda now: rate * now


def test_the_fastest_site_is_first_and_a_full_buffer_is_none():
    found = result(
        {
            (1, "slow"): steady(20 * KIB),
            (2, "fast"): steady(40 * KIB),
            (3, "buffer"): lambda now: min(now, 10) * 50 * MIB,
            (4, "holder"): steady(80),
        }
    )
    assert [(site.function, site.rate_per_second) for site in found.sites] == [
        ("fast", pytest.approx(40 * KIB)),
        ("slow", pytest.approx(20 * KIB)),
    ]
    assert [site.function for site in found.sites[0].grows_with] == ["holder"]


def test_the_text_names_the_three_fastest_sites_and_counts_the_rest():
    text = as_text(judged({(n, f"leak{n}"): steady(n * 20 * KIB) for n in range(1, 6)}))
    assert re.findall(r"^Leak: a.py:(\d)", text, re.MULTILINE) == ["5", "4", "3"]
    assert "Slower sites that also leak: 2." in text


def test_growth_over_many_small_sites_advises_a_flag_that_exists():
    found = result({(line, "small"): steady(4 * KIB) for line in range(60)})
    assert [one.cause for one in found.unaccounted] == ["spread"]
    assert "lower --min-growth" in found.next_step


def test_many_warm_ups_do_not_crowd_out_a_small_leak():
    caches = {(line, "cache"): lambda now: min(now, 25) * MIB for line in range(2, 16)}
    found = result({(1, "leak"): steady(20 * KIB), **caches})
    assert [site.function for site in found.sites] == ["leak"]


def test_a_site_that_only_replaces_another_is_not_called_a_leak():
    found = result({(1, "refill"): steady(MIB), (2, "fill"): lambda now: (60 - now) * MIB})
    assert (found.verdict, found.sites) == ("inconclusive", [])


def test_a_slow_import_before_a_leak_is_not_unaccounted_for():
    found = result({(1, "leak"): steady(MIB)}, resident=lambda now: (now + 8 * min(now, 20)) * MIB)
    assert (len(found.sites), found.unaccounted) == (1, [])


def test_growth_beside_a_site_is_unaccounted_for():
    found = result({(1, "leak"): steady(20 * KIB)}, resident=steady(MIB))
    assert (len(found.sites), [one.cause for one in found.unaccounted]) == (1, ["unseen"])


@pytest.mark.parametrize(("rate", "verdict"), [(300 * KIB, "inconclusive"), (MIB, "leak")])
def test_growth_outside_v8s_heap_must_outdo_its_young_generation(rate, verdict):
    trace, heap = Trace(7), {"total": MIB, "amounts": [], "stacks": []}
    for now in TIMES:
        trace.add(now, {"bytes": heap, "outside_heap": MIB + rate * now, "heap_sizing": 32 * MIB})
    name = 'memory_bytes{pid="7",program="node a.js"}'
    memory = Series(
        name, TIMES, MIB + rate * TIMES, Role.MEMORY, Unit.BYTES, "pid 7", heap_sizing=1
    )
    assert judge(with_allocations(Recording([memory]), [trace], {7: "node"}, [])).verdict == verdict


@pytest.mark.parametrize(
    ("seen", "closed_at", "resident", "verdict"),
    [
        (TIMES[:60], 30, steady(0), "inconclusive"),
        (TIMES[80:], 60, steady(30 * KIB), "inconclusive"),
        (TIMES[:0], 1, steady(0), "inconclusive"),
        (TIMES[30:], 60, steady(0), "clean"),
        (TIMES[:60], 60, steady(0), "clean"),
    ],
    ids=["lost", "late", "never", "in the warm-up", "while it only waits"],
)
def test_a_gap_in_the_tracing_is_said(seen, closed_at, resident, verdict):
    found = result({(1, "level"): lambda now: MIB}, resident, seen, closed_at=closed_at)
    assert found.verdict == verdict
    assert any("has no sites from" in note for note in found.notes)


@pytest.mark.parametrize(
    ("sites", "program", "outcome"),
    [
        ({(9, "leak"): steady(50 * KIB)}, "python a.py", "still_leaks"),
        ({(9, "leak"): lambda now: KIB}, "python a.py", "fixed"),
        ({}, "python a.py", "fixed"),
        ({}, "python b.py", "inconclusive"),
    ],
    ids=["moved", "level", "gone", "another program"],
)
def test_sites_are_compared_by_file_and_function(sites, program, outcome):
    (earlier,) = judged({(1, "leak"): steady(MIB)}).attributions
    (comparison,) = judged(sites, earlier=[earlier.found], program=program).comparison
    assert comparison.outcome == outcome
