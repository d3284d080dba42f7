"""Kinds of failure, on runs shaped like a soak's: seconds long, and sampled ten times a second."""

import numpy as np
import pytest

from support.verdicts import judge
from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.verdict.findings import Kind, Verdict
from tensorsoak_judge.verdict.thresholds import Thresholds

MIB = 2**20
TIMES = np.arange(150) / 10
UNITS = {
    Role.LOGICAL: Unit.COUNT,
    Role.NATIVE: Unit.COUNT,
    Role.LIVE: Unit.COUNT,
    Role.NATIVE_BYTES: Unit.BYTES,
    Role.MEMORY: Unit.BYTES,
}


def process(times=TIMES, target="", without=(), steps=None, **added):
    """A healthy service's series, with something added to those named."""
    healthy = {
        Role.LOGICAL: 17,
        Role.NATIVE: 17,
        Role.LIVE: 17,
        Role.NATIVE_BYTES: 190_000 + 4096 * np.minimum(times // 0.7, 3),
        Role.MEMORY: MIB * (75 - 2 * np.exp(-times)),
        Role.PROGRESS: 1000 * times if steps is None else steps,
        Role.FAILED: 0,
        Role.PAUSED: 0,
        Role.START_TIME: 1.7e9,
        Role.UP: 1,
    }
    return [
        Series(
            role.value,
            times,
            np.zeros(len(times)) + level + added.get(role.value, 0),
            role,
            UNITS.get(role, Unit.UNKNOWN),
            target,
        )
        for role, level in healthy.items()
        if role not in without
    ]


def ramp(rate, start=5.0, stop=np.inf, times=TIMES):
    return rate * np.clip(times - start, 0, stop - start)


def tensors(count, size=20_000, logical=False):
    """What that many more tensors add to each series."""
    count = np.floor(count)
    added = {"native": count, "live": count, "native_bytes": size * count}
    return added | {"memory": 1.1 * size * count, "logical": count * logical}


def kinds(series):
    return [symptom.kind for symptom in judge(series).symptoms]


def test_a_healthy_run_is_clean_and_lists_no_signals():
    judgement = judge(process())
    assert (judgement.verdict, judgement.symptoms) == (Verdict.CLEAN, ())
    assert [finding.series.role for finding in judgement.series] == list(UNITS)


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        (tensors(ramp(100), logical=True), [Kind.LOGICAL_LEAK]),
        (tensors(ramp(100)), [Kind.NATIVE_LEAK]),
        (tensors(ramp(300)) | {"logical": ramp(100)}, [Kind.LOGICAL_LEAK, Kind.NATIVE_LEAK]),
        ({"native_bytes": ramp(2e6), "memory": ramp(2.2e6)}, [Kind.NATIVE_BYTES_LEAK]),
        ({"memory": ramp(2e6)}, [Kind.HOST_LEAK]),
        (tensors(ramp(100)) | {"memory": ramp(20e6)}, [Kind.NATIVE_LEAK, Kind.HOST_LEAK]),
        ({"live": TIMES > 5}, [Kind.ORPHANS]),
        (tensors(ramp(100)) | {"native": 0}, [Kind.ORPHANS]),
    ],
)
def test_the_kind_follows_from_which_series_grow(added, expected):
    judgement = judge(process(**added))
    assert judgement.verdict is Verdict.LEAK
    assert [symptom.kind for symptom in judgement.symptoms] == expected
    assert judgement.symptoms[0].onset == pytest.approx(5, abs=0.4)


def test_a_constant_gap_between_the_counts_is_no_leak():
    assert judge(process(logical=500, live=3)).verdict is Verdict.CLEAN


def test_counts_read_at_different_moments_are_not_orphans():
    jitter = np.random.default_rng(0).integers(0, 4, len(TIMES))
    jitter[0], jitter[-5:] = 0, 2
    assert kinds(process(live=jitter)) == []


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_a_collector_that_starts_part_way_is_clean(seed):
    rng = np.random.default_rng(seed)
    seconds, period = rng.uniform(10, 28), rng.uniform(2, 5)
    times = np.arange(0, seconds, 0.1)
    times += rng.uniform(0, 0.03, len(times))
    garbage = ramp(2000, seconds * rng.uniform(0.2, 0.4), times=times) % (2000 * period)
    assert judge(process(times, **tensors(garbage, logical=True))).verdict is Verdict.CLEAN


def test_the_flat_after_a_failure_hides_no_leak_and_is_no_stall():
    series = process(failed=TIMES >= 8, steps=np.minimum(TIMES, 8), **tensors(ramp(100, stop=8)))
    judgement = judge(series)
    assert judgement.verdict is Verdict.FAILED
    assert [symptom.kind for symptom in judgement.symptoms] == [Kind.CRASH, Kind.NATIVE_LEAK]
    assert judgement.series[1].rate_per_second == pytest.approx(100, rel=0.05)


def test_a_crash_is_found_in_too_few_samples_for_a_leak():
    assert kinds(process(TIMES[:8], failed=TIMES[:8] > 0.55)) == [Kind.CRASH]


def test_a_new_start_time_is_a_crash_and_hides_no_leak_before_it():
    leaked = tensors(ramp(100, 2) * (TIMES < 6))
    assert kinds(process(start_time=7 * (TIMES >= 6), **leaked)) == [Kind.CRASH, Kind.NATIVE_LEAK]


@pytest.mark.parametrize(
    ("down", "expected"),
    [
        (TIMES > 14, [Kind.CRASH]),
        ((TIMES > 6) & (TIMES < 7), []),
        ((TIMES > 4) & (TIMES < 11), [Kind.CRASH]),
        (np.arange(150) % 7 >= 4, []),
        (TIMES < 8, []),
    ],
)
def test_only_a_sustained_outage_is_a_crash(down, expected):
    assert kinds(process(up=-1.0 * down)) == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (np.minimum(TIMES, 10), [Kind.STALL]),
        (0 * TIMES, [Kind.STALL]),
        (TIMES // 4, []),
        (TIMES % 6, []),
        (TIMES - ramp(1, 4, 9), []),
    ],
    ids=["stops", "never moves", "ticks rarely", "resets", "recovers"],
)
def test_a_stall_is_a_counter_that_stays_silent(steps, expected):
    assert kinds(process(steps=steps)) == expected


def test_a_pause_is_no_stall_and_hides_no_leak():
    series = process(paused=TIMES >= 8, steps=np.minimum(TIMES, 8), memory=ramp(2e6, 3, 8))
    assert kinds(series) == [Kind.HOST_LEAK]


def test_a_stall_hides_no_leak():
    series = process(steps=np.minimum(TIMES, 8), memory=ramp(2e6, 3, 8))
    assert kinds(series) == [Kind.STALL, Kind.HOST_LEAK]


def test_one_process_does_not_explain_anothers_leak():
    series = process(target="a", **tensors(ramp(100))) + process(target="b", memory=ramp(2e6))
    symptoms = judge(series).symptoms
    assert [(symptom.kind, symptom.target) for symptom in symptoms] == [
        (Kind.NATIVE_LEAK, "a"),
        (Kind.HOST_LEAK, "b"),
    ]


@pytest.mark.parametrize("unit", [Unit.COUNT, Unit.UNKNOWN])
def test_a_leak_in_a_series_of_unknown_kind_has_no_diagnosis(unit):
    judgement = judge([Series("value", TIMES, 200 + ramp(10), unit=unit)])
    assert (judgement.verdict, judgement.diagnosis) == (Verdict.LEAK, None)


def test_the_limit_is_for_bytes_unless_there_are_none():
    count = Series("count", TIMES, ramp(100), unit=Unit.COUNT)
    size = Series("size", TIMES, ramp(1e6), unit=Unit.BYTES)
    both = judge([count, size], Thresholds(limit=19.9e6)).series
    assert [finding.seconds_to_limit for finding in both] == [None, pytest.approx(10, rel=0.05)]
    (alone,) = judge([count], Thresholds(limit=1990)).series
    assert alone.seconds_to_limit == pytest.approx(10, rel=0.05)


def test_nothing_to_judge_is_inconclusive():
    assert judge([]).verdict is Verdict.INCONCLUSIVE
    assert judge(process(without=UNITS)).verdict is Verdict.INCONCLUSIVE
    assert judge(process(TIMES[:0])).verdict is Verdict.INCONCLUSIVE
    assert judge(process(TIMES[:1])).verdict is Verdict.INCONCLUSIVE


def test_counts_that_were_never_scraped_together_are_judged_apart():
    logical = Series("logical", TIMES, 0 * TIMES, Role.LOGICAL, Unit.COUNT)
    native = Series("native", TIMES + 100, 0 * TIMES, Role.NATIVE, Unit.COUNT)
    assert judge([logical, native]).verdict is Verdict.CLEAN
