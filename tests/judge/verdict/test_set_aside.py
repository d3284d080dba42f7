"""Growth in whatever is set aside, such as a short segment, is never clean."""

from dataclasses import replace

import numpy as np
import pytest
from benchmarks.processes import quick_verdict
from benchmarks.series_generator import FAMILIES, generate

import tensorsoak_judge
from support.processes import DATA
from support.verdicts import judge
from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.verdict.leaks import find_leak

MIB = 2**20
HEALTHY = [name for name, family in FAMILIES.items() if not family.leak]


def judged(name, **options):
    return tensorsoak_judge.judge(DATA / f"inputs/{name}.csv", **options)


def memory(mebibytes):
    times = 30.0 * np.arange(len(mebibytes))
    return Series("rss", times, MIB * np.asarray(mebibytes, float), Role.MEMORY, Unit.BYTES)


def with_start_time(*segments):
    series = memory(np.concatenate(segments))
    starts = np.concatenate([np.full(len(part), 1e9 + 1000 * n) for n, part in enumerate(segments)])
    return [series, Series("start", series.times, starts, Role.START_TIME)]


@pytest.mark.parametrize(
    "name", ["crash_loop_with_label", "steps_survive_restarts", "steps_reset_each_epoch"]
)
def test_neither_a_label_nor_a_progress_counter_hides_a_leak(name):
    assert judged(name).verdict == "leak"


def test_a_few_collapses_of_a_heap_may_be_restarts():
    (found,) = judged("short_runs_each_leaking").series
    assert (found.verdict, "if the falls are restarts" in found.reason) == ("inconclusive", True)


def test_partial_drops_do_not_hide_where_a_leak_began():
    (found,) = judged("two_partial_drops").series
    assert found.onset == 0
    assert found.rate_per_second == pytest.approx(1166e6 / 399, rel=0.05)


def test_a_series_that_still_rises_near_its_limit_has_not_met_it():
    (found,) = judged("near_the_limit", limit="8GiB").series
    assert found.seconds_to_limit == pytest.approx(20 * 3600, rel=0.05)


def test_steady_growth_below_the_threshold_is_called_steady():
    found = find_leak(memory(100 + np.linspace(0, 6, 200)))
    assert (found.verdict, found.reason[:14]) == ("inconclusive", "grows steadily")


def test_levels_that_step_up_at_each_restart_are_not_clean():
    judgement = judge(with_start_time(*(np.full(40, 200 + 50 * n) for n in range(8))))
    assert [found.verdict for found in judgement.series] == ["inconclusive"]
    assert "ends higher after each" in judgement.series[0].reason


@pytest.mark.parametrize("samples", [4, 12, 100])
def test_a_steady_climb_after_a_restart_is_no_warm_up_unless_one_was_seen(samples):
    settled, climb = np.full(200, 1000), np.linspace(100, 900, samples)
    assert judge(with_start_time(settled, climb)).series[0].verdict == "inconclusive"
    warmed_up = np.r_[np.linspace(100, 1000, samples + 1), settled]
    assert judge(with_start_time(warmed_up, climb)).series[0].verdict == "clean"


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("family", HEALTHY)
def test_a_steady_leak_well_above_the_detectable_rate_never_stays_clean(family, seed):
    series = generate(family, seed).series
    found = find_leak(series)
    rate = found.detectable_rate_per_second or 100 * MIB / series.times[-1]
    for factor in (3, 10, 100):
        leaking = replace(series, values=series.values + factor * rate * series.times)
        assert quick_verdict(leaking) != "clean"


@pytest.mark.parametrize("seed", range(30))
def test_a_leak_that_is_split_over_segments_is_never_clean(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.multinomial(600, rng.dirichlet(np.ones(rng.integers(2, 40)))) + 2
    rate, base = rng.uniform(0.1, 3), rng.uniform(50, 500)
    segments = [base + rate * np.arange(n) + rng.normal(0, 0.2, n) for n in lengths]
    assert judge(with_start_time(*segments)).series[0].verdict != "clean"
