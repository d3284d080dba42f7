"""How far a curve of blocks climbs, from a share of its length to its end."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensorsoak_judge.model.recording import Floats

# Where the later parts of a segment begin, as shares of its length.
LATER_HALF, LAST_TWO_FIFTHS, LAST_THIRD, LAST_QUARTER, LAST_FIFTH = 0.5, 0.6, 0.7, 0.75, 0.8
LAST_MOMENT = 0.95


def time_at(times: Floats, share: float) -> float:
    return float(times[0] + share * (times[-1] - times[0]))


def index_at(times: Floats, share: float) -> int:
    return int(times.searchsorted(time_at(times, share)))


def gain(curve: Floats, since: float) -> float:
    return float(curve[-1] - _tail(curve, since)[0])


def repeated_gain(curve: Floats, since: float, step_width: float) -> float:
    """The gain without its largest step, which is a rise within that share of the curve."""
    tail, width = _tail(curve, since), _blocks(curve, step_width)
    return gain(curve, since) - float((tail[width:] - tail[:-width]).max())


def climbs(curve: Floats, since: float, threshold: float, step_width: float) -> bool:
    """Without its largest step, it is steeper than a line that gains `threshold` in all."""
    blocks = len(_tail(curve, since)) - 1 - _blocks(curve, step_width)
    return repeated_gain(curve, since, step_width) > threshold * blocks / len(curve)


def median_rise(lows: Floats) -> float:
    """How far the running median's peak in the last two fifths tops its peak in the first half."""
    fifth = round(len(lows) / 5)
    medians = np.sort(sliding_window_view(lows, fifth))[:, fifth // 2]
    return float(medians[-fifth:].max() - medians[: len(lows) // 2 - fifth + 1].max())


def late_rise(lows: Floats) -> float:
    """How far the mean of the last tenth tops that of every tenth before it."""
    tenth = round(len(lows) / 10)
    means = sliding_window_view(lows, tenth).mean(axis=1)
    return float(means[-1] - means[:-tenth].max())


def least_quarterly_rise(lows: Floats) -> float:
    """The least by which the median of a quarter tops that of the quarter before."""
    return float(np.diff([np.median(quarter) for quarter in np.array_split(lows, 4)]).min())


def _tail(curve: Floats, since: float) -> Floats:
    return curve[round(since * len(curve)) :]


def _blocks(curve: Floats, share: float) -> int:
    return max(1, round(share * len(curve)))
