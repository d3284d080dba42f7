"""One quantity over time, and rough measures of its growth that rank it among others."""

import math
from array import array

import numpy as np

from tensorsoak_judge.model.recording import Floats


class Curve:
    """It is 0 until its first sample. A sample that repeats the one before takes no room."""

    def __init__(self) -> None:
        self._changes = array("d", (-1.0, 0.0))
        self.since = math.inf
        self.latest = 0.0

    def add(self, now: float, value: float) -> None:
        self.since = min(self.since, now)
        if value != self.latest:
            self._changes.extend((now, value))
            self.latest = value

    def values(self, times: Floats) -> Floats:
        changes = np.array(self._changes).reshape(-1, 2)
        return changes[:, 1].take(changes[:, 0].searchsorted(times, "right") - 1)


def lows_of(values: Floats, parts: int) -> Floats:
    """The least value in each of so many equal parts."""
    return np.array([part.min() for part in np.array_split(values, parts) if len(part)])


def repeated_rise(values: Floats) -> float:
    """The sum of its rises, without the largest."""
    return float(np.sort(np.maximum(np.diff(values), 0))[:-1].sum())


def growth_of(values: Floats) -> float:
    """It ranks curves: how far their lows rise after the first fifth, or at the very end."""
    lows = lows_of(values, 20)[4:]
    # The first is not misled by a release at the end, nor the second by a peak at the start.
    records, lasting = np.maximum.accumulate(lows), np.minimum.accumulate(lows[::-1])[::-1]
    late = values[-3:].min() - values[: len(values) * 9 // 10].max(initial=0)
    return max(repeated_rise(records), repeated_rise(lasting), float(late))
