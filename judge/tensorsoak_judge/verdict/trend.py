"""Coarse looks at a life, which one deep trough or one early fall cannot sway."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensorsoak_judge.recording import Floats
from tensorsoak_judge.verdict.floor import RECENT, STEP, Floor

# A third of a life, once the first tenth is left to its start-up.
THIRD = (1 - 2 * STEP) / 3


def usual_levels(floor: Floor) -> Floats:
    """For each stretch of a fifth of the life, the median of its lows."""
    fifth = max(1, round(RECENT * len(floor.lows)))
    return np.sort(sliding_window_view(floor.lows, fifth))[:, fifth // 2]


def usual_rise(floor: Floor) -> float:
    """How far the usual level of the last two fifths tops that of the first half."""
    usual = usual_levels(floor)
    fifth = len(floor.lows) - len(usual) + 1
    return float(usual[-fifth:].max() - usual[: len(floor.lows) // 2 - fifth + 1].max())


def top_rise(floor: Floor) -> float:
    """How far the highest low of the last two fifths tops that of the first half."""
    lows = floor.lows
    return float(lows[-round(2 * RECENT * len(lows)) :].max() - lows[: len(lows) // 2].max())


def envelope_climbs(times: Floats, values: Floats) -> Floats:
    """The climb of the troughs, and of the peaks, into the second third and into the last."""
    starts = times[0] + np.ptp(times) * (1 - THIRD * np.array([3, 2, 1]))
    thirds = np.split(values, times.searchsorted(starts))[1:]
    if not all(map(len, thirds)):
        return np.zeros(1)
    return np.diff([np.quantile(third, [0, 1 - STEP]) for third in thirds], axis=0).ravel()
