"""Each constant of the method, with a series on either side of it."""

import numpy as np
import pytest

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.verdict import envelope as floor
from tensorsoak_judge.verdict import growth, leaks
from tensorsoak_judge.verdict import segments as lives
from tensorsoak_judge.verdict.overall import judge_series

X = np.linspace(0, 1, 800)


def ramp(start, stop=1.0):
    return np.clip((X - start) / (stop - start), 0, 1)


def verdict(mebibytes, times=None):
    times = np.arange(len(mebibytes), dtype=float) if times is None else times
    return judge_series(Series("rss", times, mebibytes * 2.0**20, Role.MEMORY, Unit.BYTES)).verdict


STAIRS = 100 + 30.0 * np.searchsorted([0.35, 0.5, 0.8], X)
DOUBLINGS = 20 + 2 ** np.floor(np.log2(X / 0.6 + 0.001) + 6)
LATE_TEETH = 300 + 150 * (np.maximum(X - 0.3, 0) % 0.24)
TWO_TEETH = 300 + 100 * (X % 0.6)
# The module, the constant, another value, a series, its verdict, and its verdict with that value.
CASES = [
    (floor, "BLOCKS", 10, 300 + 30 * ramp(0.84), "leak", "inconclusive"),
    (growth, "STEP", 0.25, np.cumsum([100, 50, 15, 50, 15, 50.0]), "leak", "inconclusive"),
    (growth, "SLOW_STEP", 0.025, 300 + 60 * ramp(0.8, 0.85), "inconclusive", "leak"),
    (growth, "RECENT", 0.05, 300 + 60 * ramp(0.1, 0.6), "clean", "inconclusive"),
    (growth, "THIRD", 0.55, STAIRS, "leak", "inconclusive"),
    (growth, "MIN_SAMPLES", 10, np.full(19, 300.0), "inconclusive", "clean"),
    (lives, "MIN_SAMPLES_OF_LEAK", 7, 100 + 50 * np.arange(6.0), "leak", "inconclusive"),
    (growth, "PACE", 0.05, 300 + 60 * ramp(0.1, 0.72), "inconclusive", "leak"),
    (growth, "DOUBLING", 2.5, DOUBLINGS, "leak", "inconclusive"),
    (growth, "SWING_SHARE", 0, LATE_TEETH, "clean", "inconclusive"),
    (growth, "LATE_RISE", 1, 100 + 6 * (X > 0.92), "clean", "inconclusive"),
    (lives, "COLLAPSE", 0.2, 100 + 200 * (6 * X % 1), "leak", "clean"),
    (lives, "NEAR_THE_START", 0.2, TWO_TEETH + 9 * (X >= 0.6), "inconclusive", "leak"),
    (lives, "ALONE", 0.1, TWO_TEETH + 12 * (abs(X - 0.3) < 0.002), "leak", "inconclusive"),
    (lives, "LATITUDE", 1, TWO_TEETH + 9 * (X >= 0.6), "inconclusive", "clean"),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[1])
def test_a_constant_decides_a_case(case, monkeypatch):
    module, name, other, series, expected, otherwise = case
    assert verdict(series) == expected
    monkeypatch.setattr(module, name, other)
    assert verdict(series) == otherwise


def test_the_longest_outage_decides_a_case(monkeypatch):
    times = np.r_[np.arange(100.0), 600 + np.arange(100.0)]
    assert verdict(np.full(200, 300), times) == "inconclusive"
    monkeypatch.setattr(leaks, "LONGEST_OUTAGE", 0.8)
    assert verdict(np.full(200, 300), times) == "clean"
