"""Every sentence is true of the samples."""

import re
from dataclasses import replace

import numpy as np
import pytest
from benchmarks.series_generator import FAMILIES, generate
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.support.units import parse_duration, parse_size
from tensorsoak_judge.verdict.leaks import find_leak
from tensorsoak_judge.verdict.thresholds import Thresholds

MIB = 2**20


@st.composite
def walks(draw):
    """Straight pieces between any levels, which no family of the generator has."""
    levels = draw(st.lists(st.integers(0, 2000), min_size=2, max_size=12))
    times = np.arange(draw(st.integers(1, 300)), dtype=float)
    values = np.interp(times, np.linspace(0, times[-1], len(levels)), levels)
    noise = np.random.default_rng(len(times)).normal(
        0, draw(st.sampled_from([0, 1, 20])), len(times)
    )
    return Series("rss", times, np.abs(values + noise) * MIB, Role.MEMORY, Unit.BYTES)


GENERATED = st.builds(generate, st.sampled_from(list(FAMILIES)), st.integers(0, 9999), st.just(300))


@pytest.mark.slow
@pytest.mark.timeout(900)
@settings(max_examples=200)
@given(walks() | GENERATED.map(lambda example: example.series))
def test_what_a_finding_says_is_true_of_its_samples(series):
    found = find_leak(series, Thresholds(limit=2.0**40))
    times, values = series.times, series.values
    if amount := re.search(r"(?:grows|rises) by ([\d.,]+ \w+)", found.reason):
        # Three figures are shown.
        assert 0 < parse_size(amount[1].replace(",", "")) <= 1.005 * np.ptp(values)
    if found.verdict == "leak":
        assert times[0] <= found.onset < times[-1]
        assert found.rate_per_second > 0
    if level := re.search(r"levels off after (.*)", found.reason):
        since = parse_duration(level[1])
        assert np.sum(times > since) >= 4
        # The stretch after it comes down, to its very last third, to about where it began.
        after = values[times >= since * 1.02]
        assert after[-len(after) // 3 :].min() - after[0] < 5 * MIB + 0.1 * np.ptp(values) or (
            np.diff(values).min() < -0.3 * np.ptp(values)
        )
    if found.verdict == "clean":
        leaking = replace(series, values=values + found.detectable_rate_per_second * times)
        assert find_leak(leaking).verdict == "leak"
    if found.verdict == "inconclusive":
        assert re.search(r": (watch|take|sample|cut|raise|let|look|record) ", found.reason)


def test_a_level_before_a_restart_is_not_said_of_the_whole_run():
    times = np.arange(103.0)
    values = np.interp(times, np.linspace(0, 102, 10), [0, 0, 57, 0, 0, 0, 19, 19, 25, 19])
    found = find_leak(Series("rss", times, values * MIB, Role.MEMORY, Unit.BYTES))
    assert found.reason.startswith("has no steady growth")


@pytest.mark.parametrize("dropped", range(4))
def test_the_time_to_the_limit_does_not_hang_on_the_last_sample(dropped):
    times = np.arange(1000.0 - dropped)
    sawtooth = Series("heap", times, MIB * (400 + 0.4 * times + 90 * (times % 10)), unit=Unit.BYTES)
    peak_now = 400 + 0.4 * times[-1] + 810
    left = find_leak(sawtooth, Thresholds(limit=3000 * MIB)).seconds_to_limit
    assert left == pytest.approx((3000 - peak_now) / 0.4, rel=0.08)
