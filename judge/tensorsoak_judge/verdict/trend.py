"""How far a curve of blocks climbs, from a share of its length to its end."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensorsoak_judge.model.recording import Floats
from tensorsoak_judge.verdict.envelope import RECENT


def gain(curve: Floats, since: float) -> float:
    return float(curve[-1] - _tail(curve, since)[0])


def repeated_gain(curve: Floats, since: float, step: float) -> float:
    """The gain without its largest step, which is a rise within that share of the curve."""
    tail, width = _tail(curve, since), _width(curve, step)
    return gain(curve, since) - float((tail[width:] - tail[:-width]).max())


def climbs(curve: Floats, since: float, bar: float, step: float) -> bool:
    """Without its largest step, it outpaces a line that gains `bar` over the whole life."""
    blocks = len(_tail(curve, since)) - 1 - _width(curve, step)
    return repeated_gain(curve, since, step) > bar * blocks / len(curve)


def usual_rise(lows: Floats) -> float:
    """How far the usual level of the last two fifths tops that of the first half."""
    fifth = round(RECENT * len(lows))
    usual = np.sort(sliding_window_view(lows, fifth))[:, fifth // 2]
    return float(usual[-fifth:].max() - usual[: len(lows) // 2 - fifth + 1].max())


def late_rise(lows: Floats) -> float:
    """How far the last tenth tops every tenth before it."""
    tenth = round(RECENT / 2 * len(lows))
    means = sliding_window_view(lows, tenth).mean(axis=1)
    return float(means[-1] - means[:-tenth].max())


def least_quarterly_rise(lows: Floats) -> float:
    """The least by which the usual level of a quarter tops that of the quarter before."""
    return float(np.diff([np.median(quarter) for quarter in np.array_split(lows, 4)]).min())


def _tail(curve: Floats, since: float) -> Floats:
    return curve[round(since * len(curve)) :]


def _width(curve: Floats, step: float) -> int:
    return max(1, round(step * len(curve)))
