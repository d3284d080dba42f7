import numpy as np
import pytest
from benchmarks.processes import quick_verdict
from benchmarks.series_generator import FAMILIES, generate

from support.verdicts import judge
from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.verdict.findings import Verdict
from tensorsoak_judge.verdict.leaks import find_leak
from tensorsoak_judge.verdict.thresholds import Thresholds

MIB = 2**20
T = np.arange(1000.0)
NOISE = np.random.default_rng(0).normal(0, 0.5, len(T))
SAWTOOTH = 0.8 * (T % 70)
CYCLE = 40 * np.sin(2 * np.pi * T / 250)


def memory(added, times=T):
    return Series("rss", times, MIB * (300 + added + NOISE[: len(times)]), unit=Unit.BYTES)


def ramp(start, rate=0.1):
    return rate * np.maximum(T - start, 0)


HEALTHY = {
    "flat": 0 * T,
    "warm-up": 200 * (1 - np.exp(-T / 120)),
    "cache": 0.4 * np.minimum(T, 500),
    "sawtooth": SAWTOOTH,
    "step": 60.0 * (T > 680),
    "bursts, the last unfinished": 80.0 * (T % 240 > 200) + 80.0 * (T > 975),
    "cycle": CYCLE,
    "restart": 100 * (1 - np.exp(-(T % 880) / 80)),
    "decline": -0.1 * T,
    "step down": -60.0 * (T > 500),
    "one bad scrape": -300.0 * (T == 800),
    "too small to matter": ramp(0, 0.003),
}
# What is added, when it begins, and its rate in MiB a second.
LEAKING = {
    "steady": (ramp(0), 0, 0.1),
    "late": (ramp(820), 820, 0.1),
    "staircase": (10 * (T // 100), 100, 0.1),
    "under a sawtooth": (SAWTOOTH + ramp(400), 400, 0.1),
    "under a cycle": (CYCLE + ramp(0, 0.03), 0, 0.03),
    "after a warm-up": (HEALTHY["warm-up"] + ramp(600), 600, 0.1),
    "cut by a restart": (0.1 * (T % 600), 0, 0.1),
    "with one bad scrape": (ramp(0) - 300.0 * (T == 950), 0, 0.1),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_shapes_are_clean(name):
    assert find_leak(memory(HEALTHY[name])).verdict is Verdict.CLEAN


@pytest.mark.parametrize("name", LEAKING)
def test_a_leak_is_found_with_its_onset_and_rate(name):
    added, onset, rate = LEAKING[name]
    finding = find_leak(memory(added))
    assert finding.verdict is Verdict.LEAK
    assert finding.onset == pytest.approx(onset, abs=30)
    assert finding.rate_per_second == pytest.approx(rate * MIB, rel=0.1)


def test_a_leak_that_stopped_is_clean_and_says_how_far_it_rose():
    values = MIB * (300 + np.clip(T - 200, 0, 400) / 2)
    finding = find_leak(Series("rss", T, values, unit=Unit.BYTES))
    assert finding.verdict is Verdict.CLEAN
    assert finding.reason.startswith("rises by 200 MiB, then levels off")


@pytest.mark.parametrize(
    "added",
    [60.0 * (T > 900), ramp(960, 2), np.minimum(ramp(0), 75)],
    ids=["late step", "late surge", "late halt"],
)
def test_a_change_too_recent_to_read_is_inconclusive(added):
    assert find_leak(memory(added)).verdict is Verdict.INCONCLUSIVE


@pytest.mark.parametrize("count", [0, 1, 2, 19])
def test_too_few_samples_are_inconclusive(count):
    assert find_leak(memory(0, T[:count])).verdict is Verdict.INCONCLUSIVE


def test_two_clusters_of_samples_are_inconclusive():
    assert find_leak(memory(0, np.r_[T[:15], 1e5 + T[:15]])).verdict is Verdict.INCONCLUSIVE


@pytest.mark.parametrize("noise", [1, 20])
def test_a_leak_of_twice_the_detectable_rate_is_detected(noise):
    rate = find_leak(memory(noise * NOISE)).detectable_rate_per_second / MIB
    assert find_leak(memory(noise * NOISE + 2 * rate * T)).verdict is Verdict.LEAK
    assert find_leak(memory(noise * NOISE + rate / 4 * T)).verdict is Verdict.CLEAN


def test_the_thresholds_say_what_matters():
    assert find_leak(memory(ramp(0)), Thresholds(min_bytes=200 * MIB)).verdict is Verdict.CLEAN
    count = Series("sockets", T, T // 100, unit=Unit.COUNT)
    assert find_leak(count).verdict is Verdict.CLEAN
    assert find_leak(count, Thresholds(min_count=3)).verdict is Verdict.LEAK


@pytest.mark.parametrize("level", [0, 17, -4.5, 1e15])
def test_a_constant_is_clean_even_with_no_threshold(level):
    series = Series("value", T, np.full(len(T), float(level)))
    assert find_leak(series, Thresholds(min_bytes=0, min_count=0)).verdict is Verdict.CLEAN


@pytest.mark.parametrize("scale", [1 / 1024, 1, 1024, MIB])
def test_a_series_with_no_unit_is_judged_alike_at_any_scale(scale):
    def verdict(growth):
        return find_leak(Series("mem", T, scale * (400 + NOISE + growth * T / 1000))).verdict

    assert (verdict(2), verdict(12)) == (Verdict.CLEAN, Verdict.LEAK)


def test_the_time_left_counts_from_the_last_sample():
    def left(limit):
        return find_leak(memory(ramp(0)), Thresholds(limit=limit * MIB)).seconds_to_limit

    assert left(500) == pytest.approx(1000, rel=0.03)
    assert left(350) == 0


def test_a_faint_leak_under_a_wide_cycle_is_found():
    assert find_leak(memory(CYCLE + ramp(0, 0.02))).verdict is Verdict.LEAK


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_generated_series_meet_the_accuracy_target():
    verdicts = {True: [], False: []}
    for family in FAMILIES:
        for seed in range(150):
            example = generate(family, seed)
            verdicts[example.onset is not None].append(quick_verdict(example.series))
    leaking, healthy = verdicts[True], verdicts[False]
    assert leaking.count(Verdict.LEAK) >= 0.93 * len(leaking)
    assert leaking.count(Verdict.CLEAN) <= 0.02 * len(leaking)
    assert healthy.count(Verdict.LEAK) <= 0.02 * len(healthy)
    assert healthy.count(Verdict.CLEAN) >= 0.9 * len(healthy)


@pytest.mark.parametrize("restarted_for", [0, 7200])
def test_a_minute_of_runaway_after_a_day_of_calm_is_a_leak(restarted_for):
    times = np.arange(0, 86_460.0 + restarted_for, 5)
    added = np.clip(times - 86_400, 0, None) * 14e6 * (times < 86_460)
    started = Series("start", times, 1e9 * (times >= 86_460), Role.START_TIME)
    (found,) = judge([Series("rss", times, 180e6 + added, unit=Unit.BYTES), started]).series
    assert found.verdict is Verdict.LEAK
    assert found.onset == pytest.approx(86_400, abs=10)
    assert found.rate_per_second == pytest.approx(14e6, rel=0.1)
