"""Pairs of series that differ in one respect, and lie on either side of a verdict."""

import numpy as np
import pytest

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.verdict.leaks import find_leak

X = np.linspace(0, 1, 800)
TWO_TEETH = 300 + 100 * (X % 0.6)


def ramp(start, stop=1.0):
    return np.clip((X - start) / (stop - start), 0, 1)


def verdict(mebibytes, times=None):
    times = np.arange(len(mebibytes), dtype=float) if times is None else times
    return find_leak(Series("rss", times, mebibytes * 2.0**20, Role.MEMORY, Unit.BYTES)).verdict


CASES = {
    "a climb through the last sixth": (300 + 30 * ramp(0.84), "leak"),
    "a late climb that is one slow step": (300 + 60 * ramp(0.8, 0.85), "inconclusive"),
    "a climb that stops early": (300 + 60 * ramp(0.1, 0.6), "clean"),
    "a climb that stops late": (300 + 60 * ramp(0.1, 0.72), "inconclusive"),
    "three stairs": (100 + 30.0 * np.searchsorted([0.35, 0.5, 0.8], X), "leak"),
    "six uneven rises": (np.cumsum([100, 50, 15, 50, 15, 50.0]), "leak"),
    "six even rises": (100 + 50 * np.arange(6.0), "leak"),
    "five even rises": (100 + 50 * np.arange(5.0), "inconclusive"),
    "19 flat samples": (np.full(19, 300.0), "inconclusive"),
    "20 flat samples": (np.full(20, 300.0), "clean"),
    "a sawtooth that starts late": (300 + 150 * (np.maximum(X - 0.3, 0) % 0.24), "clean"),
    "a last step of about the threshold": (100 + 6 * (X > 0.92), "clean"),
    "a last step of twice the threshold": (100 + 10 * (X > 0.92), "inconclusive"),
    "a surge in the last five samples": (300 + 40 * ramp(0.994), "inconclusive"),
    "teeth that collapse": (100 + 200 * (6 * X % 1), "leak"),
    "teeth that fall by a third": (400 + 200 * (6 * X % 1), "clean"),
    "one fall to the start": (TWO_TEETH + 12 * (abs(X - 0.3) < 0.002), "leak"),
    "one fall to near the start": (TWO_TEETH + 9 * (X >= 0.6), "inconclusive"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_shape_gets_its_verdict(name):
    series, expected = CASES[name]
    assert verdict(series) == expected


@pytest.mark.parametrize(("resumes_at", "expected"), [(600, "inconclusive"), (200, "clean")])
def test_an_outage_may_not_be_most_of_the_run(resumes_at, expected):
    times = np.r_[np.arange(100.0), resumes_at + np.arange(100.0)]
    assert verdict(np.full(200, 300), times) == expected
