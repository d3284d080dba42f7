"""Taking out a smooth cycle, such as a day's load, so that all of the series is floor again.

It is sought in the slopes between blocks, where a step or a restart is one outlier and a leak is
a constant.
"""

import numpy as np

from tensorsoak_judge.recording import Floats
from tensorsoak_judge.verdict.points import MAD_TO_SIGMA, Points

BLOCKS = 100
REPEATS = np.arange(3.5, 16, 0.1)
HARMONICS = np.array([1, 2])
TREND_DEGREE = 4
# The share of the slopes' variance that a cycle must explain.
CONVINCING = 0.6


def without_cycle(samples: Points) -> Points:
    if len(samples) < BLOCKS:
        return samples
    share = (samples.times - samples.times[0]) / samples.span
    starts = np.linspace(0, len(samples), BLOCKS, endpoint=False).astype(int)
    sizes = np.diff(starts, append=len(samples))
    at = np.add.reduceat(share, starts) / sizes
    gaps = np.diff(at)
    slopes = np.diff(np.add.reduceat(samples.values, starts) / sizes) / gaps
    trend = np.vander(at[1:] - 0.5, TREND_DEGREE + 1)

    def fit(repeats: float, usable: Floats) -> tuple[Floats, Floats]:
        design = np.hstack([np.diff(_waves(at, repeats), axis=0) / gaps[:, None], trend])
        weights = np.linalg.lstsq(design * usable[:, None], slopes * usable, rcond=None)[0]
        return weights[: 2 * len(HARMONICS)], slopes - design @ weights

    # A block that straddles an outage has no slope to speak of.
    regular = gaps < 2 * np.median(gaps)
    usable = regular * _inliers(slopes - np.median(slopes))
    detrended = usable * (
        slopes - trend @ np.linalg.lstsq(trend * usable[:, None], slopes * usable, rcond=None)[0]
    )
    phasors = np.exp(2j * np.pi * np.outer(REPEATS, at[1:] - gaps / 2))
    power = np.abs((phasors * detrended).sum(axis=1)) ** 2
    if usable.sum() < BLOCKS / 3 or 2 * power.max() <= CONVINCING / 2 * usable.sum() * (
        detrended @ detrended
    ):
        return samples
    repeats = float(REPEATS[power.argmax()])
    for reach in (0.15, 0.03, 0.006):
        usable = regular * _inliers(fit(repeats, usable)[1])
        nearby = repeats + np.linspace(-reach, reach, 11)
        repeats = nearby[np.argmin([np.sum((fit(one, usable)[1] * usable) ** 2) for one in nearby])]
    weights, residual = fit(repeats, usable)
    waves = np.diff(_waves(at, repeats) @ weights) / gaps
    left, before = (residual * usable) ** 2, ((residual + waves) * usable) ** 2
    if left.sum() > (1 - CONVINCING) * before.sum():
        return samples
    # A wave that fits only part of the series would be put into the rest.
    for part in np.array_split(np.flatnonzero(usable), 5):
        if np.std((slopes - waves)[part]) > 1.1 * np.std(slopes[part]):
            return samples
    return Points(samples.times, samples.values - _waves(share, repeats) @ weights)


def _waves(at: Floats, repeats: float) -> Floats:
    angles = 2 * np.pi * repeats * np.outer(at, HARMONICS)
    return np.hstack([np.sin(angles), np.cos(angles)])


def _inliers(deviations: Floats) -> Floats:
    sizes = np.abs(deviations)
    return np.asarray(sizes <= 3 * MAD_TO_SIGMA * np.median(sizes), dtype=float)
